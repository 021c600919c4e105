import { setMaxListeners } from 'node:events';
import type { Installation } from '../ledger/ledger.js';
import type { Roster } from '../ledger/roster.js';
import { closedByHand } from '../model/hook-record.js';
import { assess } from '../planner/explain/rollout.js';
import { indexFleet } from '../planner/facts.js';
import type { World } from '../planner/input.js';
import { plan } from '../planner/plan.js';
import type { Snapshot } from '../render/status/snapshot.js';
import { withChild } from '../runtime/abort.js';
import { Backoff } from '../runtime/backoff.js';
import { sleep } from '../runtime/clock.js';
import { messageOf } from '../runtime/errors.js';
import { Wakeup } from '../runtime/wakeup.js';
import { SECOND } from '../base/duration.js';
import { Announcer } from './announcer.js';
import { Audit } from './audit.js';
import { ClusterCache } from './cache.js';
import { Executor } from './executor.js';
import { Grace } from './grace.js';
import { Deposed, LedgerKeeper } from './ledger-keeper.js';
import type { ControllerOptions } from './options.js';
import { OrderDesk } from './order-desk.js';
import type { ControllerPorts, ObservedObjects } from './ports.js';
import { SourceFollower } from './source-follower.js';

/** The longest sleep. It bounds the harm of a missed wake-up, and finds a deleted ledger. */
const RESYNC_MS = 30 * SECOND;
/** The rest after planning, per node in flight. Planning costs by those, so the load is level. */
const REST_PER_TASK_MS = 0.5;
const SHORTEST_REST_MS = 5;

/** Runs one term of leadership: until the abort, or until another leader has taken the ledger. */
export async function runController(
  ports: ControllerPorts,
  options: ControllerOptions,
  signal: AbortSignal,
): Promise<void> {
  const results = await withChild(signal, (over) => {
    // Each loop and each call under way listens, which is no leak.
    setMaxListeners(0, over.signal);
    const loops = new Controller(ports, options, over.signal).loops();
    // A loop that throws has a bug. The others are stopped, so that it cannot go unnoticed.
    return Promise.allSettled(loops.map((loop) => loop.finally(() => over.abort())));
  });
  for (const result of results) {
    if (result.status === 'rejected') throw result.reason;
  }
}

function installationOf(
  { gates, hooks }: ControllerPorts,
  options: ControllerOptions,
): Installation {
  const { identity, pod, file, maxDownloads, offlineForMs } = options;
  return {
    leader: identity,
    pod,
    gates: [...gates.names],
    hooks: hooks.offers.length > 0 ? [...hooks.offers] : undefined,
    maxDownloads,
    offlineForMs,
    file,
    gatesProblem: gates.fileProblem?.(),
  };
}

/** Gathers the planner's input, stores the ledger that it gives, and then carries its effects out. */
class Controller {
  private readonly wakeup: Wakeup;
  private readonly grace: Grace;
  private readonly cache: ClusterCache;
  private readonly keeper: LedgerKeeper;
  private readonly source: SourceFollower;
  private readonly audit: Audit;
  private readonly executor: Executor;
  private readonly announcer: Announcer;
  private readonly desk: OrderDesk | undefined;
  private installation: Installation;
  private inspected: ReadonlySet<string> = new Set();
  /** What the last census compared. The next is due when either changes, or at a resync. */
  private counted: { readonly roster?: Roster; readonly edition: number } | undefined;
  private lastResync = -Infinity;
  private ledgerProblem: string | undefined;
  /** Whether the stored ledger shows what this leader found in the source. */
  private isInformed = false;
  /** Whether the last plan had no current cache, and so recorded nothing. */
  private wasBlind = false;

  constructor(
    private readonly ports: ControllerPorts,
    private readonly options: ControllerOptions,
    private readonly signal: AbortSignal,
  ) {
    const { identity } = options;
    const replan = (): void => this.wakeup.ring();
    this.installation = installationOf(ports, options);
    ports.gates.onChange?.(() => {
      this.installation = installationOf(ports, options);
      replan();
    });
    this.wakeup = new Wakeup(ports.clock);
    this.grace = new Grace(ports.clock, options.timeoutGraceMs);
    this.keeper = new LedgerKeeper(ports.ledger, identity, ports.log);
    this.executor = new Executor(ports, signal, replan);
    this.announcer = new Announcer(ports);
    this.desk = ports.orders && new OrderDesk(ports.orders, ports.log);
    this.cache = new ClusterCache({
      node: (name, isNews) => {
        if (this.executor.sawNode(name) || isNews) replan();
      },
      badIntent: (node, error) => ports.log.warn({ node, error }, 'ignoring a malformed intent'),
      workload: (node) => {
        if (node === undefined ? this.inspected.size > 0 : this.inspected.has(node)) replan();
      },
      daemon: replan,
      rollouts: () => {
        this.source.objectsChanged();
        replan();
      },
      live: (isLive) => {
        ports.log.info({}, isLive ? 'watching the cluster' : 'lost sight of the cluster');
        this.grace.restart({ wasWorking: !isLive && this.ledgerProblem === undefined });
        this.source.objectsChanged();
        replan();
      },
    });
    this.source = new SourceFollower(ports, options, this.cache, replan, () =>
      this.keeper.accepted(),
    );
    this.audit = new Audit(ports, options, {
      keeper: this.keeper,
      status: () => (this.cache.isLoaded ? assess(this.world(), ports.clock.now()) : undefined),
      replan,
    });
  }

  loops(): Promise<void>[] {
    const { signal, desk } = this;
    return [
      ...(desk ? [desk.run(() => this.wakeup.ring(), this.cache.awaitOrders(), signal)] : []),
      this.ports.cluster.watch(this.cache.listeners(), signal),
      this.source.run(signal),
      this.audit.run(signal),
      this.announcer.run(() => this.snapshot(), signal),
      this.run().finally(() => this.executor.stop()),
    ];
  }

  private async run(): Promise<void> {
    const { clock, random, log } = this.ports;
    const backoff = new Backoff(random, SECOND / 4, 5 * SECOND);
    while (!this.signal.aborted) {
      this.announcer.turn();
      try {
        const wakeAt = await this.reconcile();
        this.ledgerProblem = undefined;
        backoff.reset();
        await this.rest();
        await this.wakeup.wait(Math.max(0, Math.min(RESYNC_MS, wakeAt - clock.now())), this.signal);
      } catch (error) {
        const problem = messageOf(error);
        if (error instanceof Deposed) return log.warn({ error: problem }, 'no longer the leader');
        if (problem !== this.ledgerProblem) log.error({ error: problem }, 'cannot keep the ledger');
        this.grace.restart({ wasWorking: this.cache.isLive && this.ledgerProblem === undefined });
        this.ledgerProblem = problem;
        this.announcer.wakeup.ring();
        await sleep(clock, backoff.nextDelayMs(), this.signal);
      }
    }
  }

  /** Plans once, stores the ledger and starts the effects. Gives the time to plan again. */
  private async reconcile(): Promise<number> {
    const { keeper, executor, announcer, ports } = this;
    const { clock } = ports;
    if (!keeper.isCurrent || clock.monotonic() - this.lastResync >= RESYNC_MS) {
      const isForeign = await keeper.load();
      // A restored ledger may bear this leader's name, and still lack what it has found since.
      this.isInformed &&= keeper.isOwned && !isForeign;
      if (isForeign) {
        // Its deadlines may have passed long ago, and a hook that has ended may be started again.
        this.grace.restart();
        executor.hooks.verdicts.clear();
      }
      announcer.events(keeper.ledger.journal);
      executor.forgetOldVerdicts();
      this.lastResync = clock.monotonic();
      this.counted = undefined;
    }
    if (this.signal.aborted || !ports.stillLeader()) return clock.now() + SECOND;

    const decidedAt = clock.monotonic();
    const source = this.source.reading();
    const cacheStale = !this.cache.isLive;
    const census = { roster: this.audit.roster, edition: this.cache.fleet.edition };
    const isCounted =
      census.roster === this.counted?.roster && census.edition === this.counted?.edition;
    const decision = plan({
      ...this.world(),
      cacheStale,
      now: clock.now(),
      timeoutsFrom: this.grace.endsAt(),
      installation: this.installation,
      source,
      held: this.cache.pauseAnnotation,
      orders: this.desk?.given,
      peers: this.source.peers.named,
      peerMatches: this.source.peers.matched,
      gitReadAt: ports.source ? this.source.readAt : this.audit.fetchedAt,
      roster: isCounted ? undefined : census.roster,
      branch: this.audit.branchFor(keeper.ledger),
      branchProblem: this.audit.problem,
      patchRefusals: executor.patchRefusals,
      gateVerdicts: executor.gateVerdicts,
      hookVerdicts: executor.hooks.verdicts,
      hooksClosed: closedByHand(this.cache.rollouts),
      evictionVerdicts: executor.evictionVerdicts,
      volumeVerdicts: executor.volumeVerdicts,
    });
    executor.verdictsRead();
    const { effects, wakeAt = Infinity, inspected } = decision;
    const ledger = this.audit.noteProblemIn(decision.ledger);
    this.inspected = new Set(inspected);
    // A new leader repeats a refusal, since `rejected` may be in the log of a pod that is gone.
    if (source && !this.isInformed && ledger.refusal && ledger.refusal === keeper.ledger.refusal) {
      ports.log.warn({ error: ledger.refusal.hold.message }, 'the source is still refused');
    }
    announcer.planned(clock.monotonic() - decidedAt);

    if (ledger !== keeper.ledger) {
      if (!(await keeper.save(ledger))) return clock.now();
      announcer.events(ledger.journal);
      announcer.wakeup.ring();
      this.audit.wakeup.ring();
      // What was decided may allow more: a trimmed ledger has room, a halted group stops others.
      this.wakeup.ring();
    }
    this.isInformed = source !== undefined;
    this.wasBlind = cacheStale;
    if (!cacheStale) this.counted = census;
    executor.start(effects, decidedAt);
    this.desk?.sweep(this.audit.branch);
    return wakeAt;
  }

  private async rest(): Promise<void> {
    const { claims, downloads } = this.keeper.ledger;
    const restMs = Math.min(SECOND, (claims.size + downloads.size) * REST_PER_TASK_MS);
    if (restMs >= SHORTEST_REST_MS) await sleep(this.ports.clock, restMs, this.signal);
  }

  private world(): World {
    const { ledger, bytes } = this.keeper;
    indexFleet({ fleet: this.cache.fleet, ledger });
    return { ledger, ledgerBytes: bytes, fleet: this.cache.fleet, workloads: this.cache.workloads };
  }

  private snapshot(): [Snapshot, ObservedObjects] | undefined {
    const { cache, keeper, source, audit, ledgerProblem } = this;
    // A new leader says nothing until it knows, or every restart would flip the conditions.
    const isStarting = !this.isInformed || (!audit.branch && audit.problem === undefined);
    if (!cache.isLoaded || (isStarting && ledgerProblem === undefined)) return undefined;
    // A leader that was frozen past its Lease has only old news.
    if (!this.ports.stillLeader()) return undefined;
    const time = this.ports.clock.now();
    const snapshot: Snapshot = {
      cluster: this.options.cluster,
      time,
      status: assess({ ...this.world(), cacheStale: this.wasBlind || !cache.isLive }, time),
      health: {
        sourceProblem: source.problem,
        sourceReadAt: source.readAt,
        auditProblem: audit.problem,
        isAuditRefused: audit.isRefused,
        ledgerProblem,
        gatesProblem: this.installation.gatesProblem,
        pendingEvents: keeper.ledger.journal.events.length,
        ledgerBytes: keeper.bytes,
      },
    };
    return [snapshot, { accepted: keeper.ledger.accepted?.manifest, rollouts: cache.rollouts }];
  }
}
