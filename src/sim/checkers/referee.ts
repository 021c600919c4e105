import type { Write } from '../../fakes/memory-api/store.js';
import { CONFIG_MAPS, NODES, PDBS, PODS, ROLLOUTS } from '../../kube/api.js';
import { unpack, type ConfigMapObject } from '../../kube/ledger-store.js';
import type { RolloutEvent } from '../../ledger/events.js';
import {
  FIELD_MANAGER,
  type NodeObject,
  type PdbObject,
  type PodObject,
} from '../../model/objects.js';
import type { GateAnswer, GateCheck } from '../../planner/verdicts.js';
import type { Snapshot } from '../../render/status/snapshot.js';
import type { Program, SimCluster } from '../cluster.js';
import { HOLD } from '../scenario/file.js';
import type { Note } from '../situations.js';
import { tally } from '../tally.js';
import {
  beginUpdate,
  followNode,
  followPdb,
  followPod,
  newRecord,
  refresh,
} from '../truth/follower.js';
import { commits, readNode } from '../truth/nodes.js';
import type { Truth } from '../truth/truth.js';
import { auditTrail } from './audit-trail.js';
import { budget } from './budget.js';
import { census } from './census.js';
import type { Checker, CheckerFactory, LedgerState } from './checker.js';
import { doubt } from './doubt.js';
import { drained } from './drained.js';
import { evictions } from './evictions.js';
import { fairness } from './fairness.js';
import { halting } from './halting.js';
import { hooksClose } from './hooks-close.js';
import { ownership } from './ownership.js';
import { permission } from './permission.js';
import { progression } from './progression.js';
import { reasons } from './reasons.js';
import { roster } from './roster.js';
import { steering } from './steering.js';
import { stories } from './stories.js';
import { turns } from './turns.js';
import { verified } from './verified.js';
import { wayBack } from './way-back.js';
import { windowFit } from './window-fit.js';

const CHECKERS: readonly (readonly [rule: string, CheckerFactory])[] = [
  ['promise 1', budget],
  ['promise 2', permission],
  ['promise 2', windowFit],
  ['promise 3', drained],
  ['promise 4', verified],
  ['promise 5', halting],
  ['promise 6', ownership],
  ['promise 7', auditTrail],
  ['promise 7', stories],
  ['promise 7', roster],
  ['promise 8', doubt],
  ['promise 9', reasons],
  ['promise 10', progression],
  ['promise 11', wayBack],
  ['promise 12', hooksClose],
  ['settings', evictions],
  ['settings', turns],
  ['settings', steering],
  ['true failures', fairness],
];

const WATCHED = [NODES, PODS, PDBS, ROLLOUTS];

/** Follows every write to the API server, keeps the truth, and shows each step to the checkers. */
export class Referee {
  ledger: LedgerState | undefined;
  /** What a person would be shown now. */
  shown: Snapshot | undefined;
  private readonly checkers: Checker[];

  constructor(
    private readonly cluster: SimCluster,
    readonly truth: Truth,
    report: { readonly fail: (rule: string, message: string) => void; readonly note: Note },
    onlookers: readonly Checker[],
  ) {
    const { fail, note } = report;
    this.checkers = [
      ...onlookers,
      census(truth, note),
      ...CHECKERS.map(([rule, create]) => create(truth, (message) => fail(rule, message), note)),
    ];
    cluster.api.store.onWrite((write) => this.follow(write));
  }

  tell(step: (checker: Checker) => void): void {
    this.checkers.forEach(step);
  }

  gate(check: GateCheck, answer: GateAnswer): void {
    this.tell((checker) => checker.gate?.(check, answer));
    if (check.phase !== 'after') return;
    // The Node may have been deleted while the question was on its way.
    const node = [...this.truth.nodes.values()].findLast(
      ({ name, updates }) => name === check.node && updates.length > 0,
    );
    const update = node?.updates.findLast(({ to }) => to === check.to);
    if (!node || !update?.verified || answer.outcome !== 'pass') return;
    update.vetted = true;
    refresh(this.truth, node);
  }

  /** A snapshot is also a sign that its leader is at work. */
  snapshot({ process, api }: Program, snapshot: Snapshot): void {
    const { status, health } = snapshot;
    this.shown = snapshot;
    this.tell((checker) => checker.snapshot?.(process, snapshot));
    const isWorking = health.ledgerProblem === undefined && status.hold?.code !== 'CacheStale';
    if (!isWorking || !api.link.isUp) this.tell((checker) => checker.hindered?.());
    if (!isWorking || !WATCHED.every((resource) => api.isCurrent(resource))) return;
    this.truth.looked(process);
    this.tell((checker) => checker.look?.(process, snapshot));
  }

  private follow(write: Write): void {
    const { resource, after } = write;
    if (resource === NODES) this.followNode(write);
    else if (resource === PODS) this.followPod(write);
    else if (resource === CONFIG_MAPS) this.followLedger(write);
    else if (resource === PDBS) this.followPdb(write);
    else if (resource === ROLLOUTS) {
      const isHeld = after?.metadata.annotations?.[HOLD] !== undefined;
      if (isHeld !== this.truth.isHeld) this.tell((checker) => checker.held?.(isHeld));
      this.truth.isHeld = isHeld;
    }
  }

  private followNode(write: Write<NodeObject>): void {
    const { truth } = this;
    const { name = '', uid = '' } = (write.after ?? write.before)?.metadata ?? {};
    const host = this.cluster.hosts.get(name);
    const before = truth.nodes.get(uid)?.state;
    const after = write.after ? readNode(write.after, before) : before;
    if (!after || !host) throw new Error(`the Node ${name} came from nowhere`);
    const node = truth.nodes.get(uid) ?? newRecord(truth, host, after);

    const { origin } = this.cluster.apiServer;
    if (write.manager === FIELD_MANAGER && origin && before) {
      const act = { ...origin, node, before, after };
      this.tell((checker) => checker.act?.(act));
      if (commits(act)) beginUpdate(truth, act);
    }
    followNode(truth, node, after, write);
    this.tell((checker) => checker.node?.(node, before, write.manager));
  }

  private followPod(write: Write<PodObject>): void {
    const { before, after, manager } = write;
    followPod(this.truth, write);
    this.tell((checker) => checker.pod?.(before, after));
    const { origin } = this.cluster.apiServer;
    if (manager !== FIELD_MANAGER || !origin) return;
    const node = this.truth.existing().find(({ name }) => name === before?.spec?.nodeName);
    if (node && before) this.tell((checker) => checker.evicted?.(node, origin, before));
  }

  private followPdb(write: Write<PdbObject>): void {
    const { after } = write;
    followPdb(this.truth, write);
    if (after) this.tell((checker) => checker.budget?.(after));
  }

  private followLedger({ after, manager }: Write<ConfigMapObject>): void {
    const before = this.ledger;
    const { origin } = this.cluster.apiServer;
    if (manager !== FIELD_MANAGER || !after || !origin) {
      const restored = after && manager === BACKUP_TOOL ? parseLedger(after) : undefined;
      this.ledger = restored;
      this.truth.ledgerLostAt = this.truth.now().at;
      return this.tell((checker) => checker.ledgerLost?.(restored));
    }
    const ledger = parseLedger(after);
    this.ledger = ledger;
    this.tell((checker) => checker.ledger?.(ledger, origin));
    for (const event of newEvents(before, ledger)) {
      this.tell((checker) => checker.event?.(event, origin));
      this.followEvent(event);
    }
  }

  private followEvent({ type, group, nodeUid = '', to }: RolloutEvent): void {
    const node = this.truth.nodes.get(nodeUid);
    const update = node?.updates.findLast((is) => is.to === to);
    if (!node || (type !== 'failed' && type !== 'updated')) return;
    if (!update) return tally(this.truth.failedUncommitted, to ?? '');
    update.isJudged = true;
    update.failed = type === 'failed';
    update.hasEverFailed ||= update.failed;
    update.vetted ||= !update.failed && !this.truth.groupNamed(group)?.gates.includes('after');
    refresh(this.truth, node);
  }
}

/** The manager of the write that restores a ledger. */
export const BACKUP_TOOL = 'backup-tool';

function parseLedger(object: ConfigMapObject): LedgerState {
  return JSON.parse(unpack(object)) as LedgerState;
}

/** When the ledger gives its events their final ids, they follow a `gap`, and are not new. */
function newEvents(before: LedgerState | undefined, { journal }: LedgerState): RolloutEvent[] {
  const { nextId = 0, events: known = [] } = before?.journal ?? {};
  const [first] = journal.events;
  const isRenumbered = first?.type === 'gap' && first.id > nextId;
  if (!isRenumbered) return journal.events.filter(({ id }) => id >= nextId);
  // A ledger that was read back has its keys in another order.
  const withoutId = (event: RolloutEvent): string =>
    JSON.stringify({ ...event, id: 0 }, Object.keys(event).sort());
  const old = new Set(known.map(withoutId));
  return journal.events.filter((event) => !old.has(withoutId(event)));
}
