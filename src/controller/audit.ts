import type { RolloutEvent } from '../ledger/events.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Published } from '../ledger/published.js';
import { isTurnover, rosterAfter, type Roster } from '../ledger/roster.js';
import type { RolloutStatus } from '../planner/explain/status.js';
import { readStatusFile, STATUS_FILE } from '../render/status/status-file.js';
import { readRoster, rosterOf } from '../render/status/status-roster.js';
import { Backoff } from '../runtime/backoff.js';
import { sleep } from '../runtime/clock.js';
import { messageOf } from '../runtime/errors.js';
import { Wakeup } from '../runtime/wakeup.js';
import { MINUTE, SECOND } from '../base/duration.js';
import { oneLine } from '../base/text.js';
import { CommitPace, type CommitCause } from './commit-pace.js';
import type { LedgerKeeper } from './ledger-keeper.js';
import type { ControllerOptions } from './options.js';
import type { ControllerPorts, StatusTree } from './ports.js';
import { mostRecent, readRecentEvents, statusChange } from './status-commit.js';

/** How soon an idle controller notices that its branch was deleted or rewritten. */
const REFETCH_MS = 10 * MINUTE;
const FIRST_COUNT_WAIT_MS = 5 * MINUTE;
const LOST_RACES_TOLERATED = 5;
/** How many writes in a row must fail, each after a good fetch, to count as a refusal. */
const FAILURES_OF_A_REFUSAL = 5;

export interface AuditSubject {
  readonly keeper: LedgerKeeper;
  /** The status to publish. Nothing until the cluster has been loaded. */
  status(): RolloutStatus | undefined;
  /** Wakes the planner, which trims the ledger to the branch's cursor and logs any gap. */
  replan(): void;
}

/** Writes the ledger's events, and the status, to the status branch. */
export class Audit {
  readonly wakeup: Wakeup;
  branch: Published | undefined;
  /** As of the branch's cursor. Absent until the nodes have been counted. */
  roster: Roster | undefined;
  fetchedAt: number | undefined;
  problem: string | undefined;
  /** Whether this leader has yet failed, or found that the branch is up to date. */
  private hasOutcome = false;
  /** Whether a push was sent since `branch` was seen, and may have landed. */
  private mayHavePushed = false;
  private failuresAfterFetch = 0;
  /** The status file that `branch` and `roster` describe, if this leader wrote it. */
  private pushedText: string | undefined;
  private readonly pace: CommitPace;
  private readonly startedAt: number;
  private recent: RolloutEvent[] | undefined;
  private lastFetch = -Infinity;

  constructor(
    private readonly ports: ControllerPorts,
    private readonly options: ControllerOptions,
    private readonly subject: AuditSubject,
  ) {
    this.wakeup = new Wakeup(ports.clock);
    this.pace = new CommitPace(ports.clock, options);
    this.startedAt = ports.clock.monotonic();
  }

  /** Whether the repository answers, and its status branch still cannot be written. */
  get isRefused(): boolean {
    return this.failuresAfterFetch >= FAILURES_OF_A_REFUSAL;
  }

  /** The branch to plan with. A new or restored ledger must be compared with what the last push left. */
  branchFor({ journal }: Ledger): Published | undefined {
    const isCompared = journal.anchored && journal.inheritedThrough === undefined;
    return this.mayHavePushed && !isCompared ? undefined : this.branch;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, random } = this.ports;
    const { commitIntervalMs, pollMs } = this.options;
    const backoff = new Backoff(random, SECOND / 2, Math.max(SECOND, Math.min(pollMs, MINUTE)));
    let lostRaces = 0;
    while (!signal.aborted) {
      const { lastFetch } = this;
      const outcome = await this.write(signal).catch((error: unknown) => {
        this.failuresAfterFetch = this.lastFetch === lastFetch ? 0 : this.failuresAfterFetch + 1;
        this.report(messageOf(error));
        return 'failed' as const;
      });
      const { keeper } = this.subject;
      if (keeper.isOwned && this.forgeProblem !== keeper.ledger.journal.forgeProblem)
        this.subject.replan();
      lostRaces = outcome === 'behind' ? lostRaces + 1 : 0;
      if (lostRaces > LOST_RACES_TOLERATED) this.report('others keep pushing to the branch first');
      if (outcome === 'failed' || outcome === 'behind') {
        await sleep(clock, backoff.nextDelayMs(), signal);
        continue;
      }
      backoff.reset();
      if (outcome === 'pushed') await sleep(clock, commitIntervalMs, signal);
      await this.wakeup.wait(Math.min(pollMs, this.pace.waitMs()), signal);
    }
  }

  /** The ledger with this leader's problem in it, for commands that read only the cluster. */
  noteProblemIn(ledger: Ledger): Ledger {
    const pushProblem = this.problem && oneLine(this.problem);
    const { forgeProblem } = this;
    const { journal } = ledger;
    const isNoted = pushProblem === journal.pushProblem && forgeProblem === journal.forgeProblem;
    if (!this.hasOutcome || isNoted) return ledger;
    return { ...ledger, journal: { ...journal, pushProblem, forgeProblem } };
  }

  private get forgeProblem(): string | undefined {
    const problem = this.ports.statusBranch.forgeProblem?.();
    return problem && oneLine(problem);
  }

  private async write(signal: AbortSignal): Promise<'pushed' | 'behind' | 'idle'> {
    const { clock, stillLeader } = this.ports;
    const { keeper } = this.subject;
    // Until the ledger is owned, an earlier leader may push, which would look like a rewrite.
    if (!keeper.isOwned || !this.isDue()) return 'idle';
    const { tree, cursor: before } = await this.fetch();
    const time = clock.now();
    if (before === 0) this.recent = [];
    this.recent ??= await readRecentEvents(tree, time);

    const { anchored, inheritedThrough, pushedThrough, events: pending } = keeper.ledger.journal;
    const status = this.subject.status();
    // The planner must first have compared the ledger with this branch.
    const isCompared = anchored && inheritedThrough === undefined;
    if (!status || !isCompared || pushedThrough !== before) return 'idle';
    // Each step from here reads every node, so the watches get a turn in between.
    await sleep(clock, 0, signal);
    const cause = this.causeOfCommit(status, pending);
    // A branch begins with its first event, not with a status from before the source was read.
    if (!cause || (pending.length === 0 && before === 0)) {
      this.report(undefined);
      return 'idle';
    }

    const events = await Promise.all(pending.map((event) => this.withReview(event)));
    const cursor = events.at(-1)?.id ?? before;
    const recent = mostRecent([...this.recent, ...events]);
    const { cluster, heartbeatMs } = this.options;
    const roster = this.roster ? rosterAfter(this.roster, events) : this.firstRoster(status, time);
    await sleep(clock, 0, signal);
    const accepted = keeper.ledger.accepted?.manifest;
    const change = await statusChange(tree, {
      cluster,
      status,
      events,
      cursor,
      recent,
      time,
      accepted,
      roster,
      heartbeatMs,
    });
    if (signal.aborted || !stillLeader()) return 'idle';
    this.mayHavePushed = true;
    if ((await tree.commit(change)) === 'behind') return 'behind';
    this.recent = recent;
    this.pushedText = change.files.get(STATUS_FILE);
    this.pace.pushed(status, cause, time);
    const { groups, removedGroups, orders } = status;
    this.observe({ cursor, groups, removedGroups, orders }, roster);
    this.report(undefined);
    return 'pushed';
  }

  /** Adds the pull request and its approvers, only now, so that a slow forge delays no rollout. */
  private async withReview(event: RolloutEvent): Promise<RolloutEvent> {
    // Of a commit that was never the newest, only the `targeted` event tells.
    const origin =
      event.type === 'targeted' && event.author !== undefined ? event.targetCommit : undefined;
    const commit = event.type === 'accepted' ? event.sourceCommit : origin;
    return commit === undefined
      ? event
      : { ...event, ...(await this.ports.statusBranch.reviewOf?.(commit)) };
  }

  private causeOfCommit(
    status: RolloutStatus,
    pending: readonly RolloutEvent[],
  ): CommitCause | undefined {
    return !this.roster && this.firstRoster(status, 0) ? 'news' : this.pace.cause(status, pending);
  }

  /** The first count waits for the agents, or a new installation would log every node as joining. */
  private firstRoster({ nodes }: RolloutStatus, time: number): Roster | undefined {
    const hasWaited = this.ports.clock.monotonic() - this.startedAt > FIRST_COUNT_WAIT_MS;
    const isWhole = nodes.every(({ group, version }) => group === undefined || version);
    return isWhole || hasWaited ? rosterOf(nodes, time) : undefined;
  }

  private isDue(): boolean {
    const { events } = this.subject.keeper.ledger.journal;
    if (!this.branch || !this.hasOutcome || this.problem !== undefined) return true;
    const { cursor } = this.branch;
    const pending = events.filter(({ id }) => id > cursor);
    if (!pending.every(isTurnover)) return true;
    if (this.ports.clock.monotonic() - this.lastFetch > REFETCH_MS) return true;
    const status = this.subject.status();
    return !!status && this.causeOfCommit(status, pending) !== undefined;
  }

  private async fetch(): Promise<{ tree: StatusTree; cursor: number }> {
    const tree = await this.ports.statusBranch.fetch();
    const text = await tree.read(STATUS_FILE);
    this.lastFetch = this.ports.clock.monotonic();
    this.fetchedAt = this.ports.clock.now();
    if (this.branch && text !== undefined && text === this.pushedText) {
      if (this.mayHavePushed) this.subject.replan();
      this.mayHavePushed = false;
      return { tree, cursor: this.branch.cursor };
    }
    this.pushedText = undefined;
    const file = text === undefined ? undefined : readStatusFile(text);
    if (file?.kind === 'newer') {
      throw new Error(`${STATUS_FILE} has the newer format ${file.format}; run a newer release`);
    }
    this.pace.fetched(file?.kind === 'ok' ? file.head : undefined);
    if (file?.kind === 'ok') {
      if (file.published.cursor !== this.branch?.cursor) this.recent = undefined;
      return { tree, cursor: this.observe(file.published, readRoster(text ?? '', file.head)) };
    }
    // The ledger knows the cursor too, so a spoilt status file is simply written again.
    const { anchored, pushedThrough } = this.subject.keeper.ledger.journal;
    if (file && !anchored) {
      throw new Error(`${STATUS_FILE} is unreadable (${file.problem}); revert the edit to it`);
    }
    return { tree, cursor: this.observe({ cursor: file ? pushedThrough : 0, groups: [] }) };
  }

  private observe(branch: Published, roster?: Roster): number {
    this.branch = branch;
    this.mayHavePushed = false;
    this.roster = roster;
    this.subject.replan();
    return branch.cursor;
  }

  private report(problem: string | undefined): void {
    if (problem === undefined) this.failuresAfterFetch = 0;
    // The ledger may still show the last leader's problem.
    if (!this.hasOutcome) this.subject.replan();
    this.hasOutcome = true;
    if (problem === this.problem) return;
    if (problem === undefined) this.ports.log.info({}, 'the status branch can be written again');
    else this.ports.log.error({ error: problem }, 'cannot write the status branch');
    this.problem = problem;
    this.subject.replan();
  }
}
