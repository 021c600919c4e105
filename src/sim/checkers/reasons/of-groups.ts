import { MINUTE, SECOND } from '../../../base/duration.js';
import {
  chainOf,
  groupsSelecting,
  isExpedited,
  isFrozen,
  isOpen,
  nextOpening,
  openingAround,
  poolLabel,
  upstreamOf,
  type GroupFile,
} from '../../scenario/file.js';
import type { PeerStatus } from '../../scenario/peer.js';
import { awaitsVerdict } from '../../truth/nodes.js';
import { completedAt, mayBeLate, membersOf } from '../../truth/standing.js';
import { MAX_STALENESS_MS, STORING_MS, type Knowledge } from '../../truth/truth.js';
import { never, nodesOf, ofGroup, type Case, type GroupCase, type Predicate } from './case.js';

/** When each reason that stops the whole rollout is true. */
export const OF_THE_ROLLOUT = {
  // Until a new leader has read the source, the verdict of the last one stands.
  SourceInvalid: (given) => lastRead(given, 'reads')?.file.broken ?? true,
  SourceMissing: never,
  SourceUnverified: never,
  SourceStale(given) {
    const { truth } = given;
    const { at = -Infinity } = lastRead(given, 'reads') ?? {};
    const ageMs = truth.now().at - at + truth.clockSpreadMs;
    return truth.source === 'git' && ageMs > MAX_STALENESS_MS - STORING_MS;
  },
  // Reasons are judged only while every watch is current.
  CacheStale: never,
  LedgerRecovering({ truth, process }) {
    const { branchReadAt = -Infinity, termAt = 0 } = truth.controllers.get(process) ?? {};
    // A running leader finds a lost ledger at its next resync.
    const foundAt = Math.max(termAt, (truth.ledgerLostAt ?? 0) + MINUTE);
    const isAccepted = lastRead({ truth, process }, 'reads')?.file.broken === false;
    return branchReadAt <= foundAt || !isAccepted;
  },
  BacklogFull: never,
  RolloutHeld: ({ truth }) => truth.isHeld,
  RollbackFailed({ truth, file }) {
    const failed = [...truth.nodes.values()].flatMap(({ updates }) =>
      updates.filter((is) => is.failed),
    );
    return file.groups.some(
      ({ rollsBack, pool, version }) =>
        rollsBack &&
        (failed.some((update) => update.pool === pool && update.to !== version) ||
          [...truth.failedUncommitted.keys()].some((to) => to !== version)),
    );
  },
} satisfies Record<string, Predicate>;

/** When each reason that stops a group is true. */
export const OF_A_GROUP = {
  Paused: ofGroup(({ file, group }) => file.paused || group.paused),
  // Orders, approvals and skips have seeds of their own, in ../../orders.
  PausedByOrder: never,
  ApprovalPending: never,
  // A group may show the halt of another, whose node fills a budget that both share.
  Halted: ofGroup((given) => {
    const { truth, file, hold, group } = given;
    const quoted = truth.existing().find(({ name }) => name === hold.nodes?.[0]);
    const [other] = quoted ? groupsSelecting(file, quoted.state.labels) : [];
    return mayBeHalted(given, group) || (!!other && mayBeHalted(given, other));
  }),
  UnknownGate: never,
  // Every group of a seed has `mayBeEmpty`.
  GroupEmpty: never,
  DependencyEmpty: never,
  NodesReplaced({ truth, file }) {
    const isAbandoned = (group: GroupFile): boolean => {
      const members = membersOf(group, truth.history.current);
      return members.length > 0 && members.every(({ node }) => mayBeLate(truth, group, node));
    };
    const gone = [...truth.nodes.values()].filter(({ deleted, state }) => deleted && state.intent);
    return file.settings.includes('joinedNodes') ? file.groups.some(isAbandoned) : gone.length >= 3;
  },
  NodeMissing: ({ truth }) =>
    [...truth.nodes.values()].some(({ deleted, state, host, update }) => {
      // A claim outlives its Node's release until that is stored, and in a ledger that is restored.
      // One that only judges a failed node again shows on no Node at first.
      const mayBeOpen =
        !!update && (!update.isJudged || update.failed || truth.ledgerLostAt !== undefined);
      return deleted && (!!state.intent?.claim || mayBeOpen) && host.machineId !== undefined;
    }),
  DependencyPending: ofGroup((given) => {
    const chain = chainOf(given.file, given.group);
    return (
      chain.some((is) => is.followsPeer && !peerOf(given)?.promoted.includes(is.version)) ||
      chain.slice(1).some((group) => !isLongSettled({ ...given, group }))
    );
  }),
  DependencyHalted: ofGroup((given) => {
    const chain = chainOf(given.file, given.group);
    return (
      (chain.some(({ followsPeer }) => followsPeer) && !!peerOf(given)?.halted) ||
      chain.slice(1).some((upstream) => mayBeHalted(given, upstream))
    );
  }),
  DependencyReverted: ofGroup((given) =>
    chainOf(given.file, given.group).some(
      (group) =>
        (group.followsPeer && peerOf(given)?.reverted.includes(group.version)) ||
        upstreamOf(given.file, group).some((upstream) => hasLeft(given, upstream, group.version)),
    ),
  ),
  DependencyUnknown: ofGroup((given) => {
    const { truth, file, group } = given;
    const { at = -Infinity, status } = lastRead(given, 'peerReads') ?? {};
    const isUsable = status && truth.now().at - at < MAX_STALENESS_MS;
    return !isUsable && chainOf(file, group).some(({ followsPeer }) => followsPeer);
  }),
  CanaryPending: ofGroup((given) => {
    const { group, truth } = given;
    const hasArrived = membersOf(group, truth.history.current).some(
      ({ arrival }) => arrival?.to === group.version,
    );
    const isOnItsWay = [...truth.nodes.values()].some(
      (node) =>
        truth.groupNamed(node.state.intent?.claim?.group)?.pool === group.pool ||
        (node.update?.pool === group.pool && awaitsVerdict(node)),
    );
    const hasComeOnItsWay = nodesOf(given).some(({ state }) => state.intent?.claim);
    const isPending =
      isOnItsWay || hasComeOnItsWay || isRefused(given) || (hasArrived && !isLongAtRest(given));
    return group.canaries > 0 && isPending;
  }),
  Soaking: ofGroup((given) => {
    const { truth, group, process, hold } = given;
    const { branchReadAt = -Infinity, termAt = 0 } = truth.controllers.get(process) ?? {};
    // A ledger that may have been restored promotes nothing, and then no end is promised.
    const awaitsBranch = branchReadAt < termAt && hold.until === undefined;
    return completedAt(truth, group) !== undefined && (awaitsBranch || !isLongSettled(given));
  }),
  Frozen: ofGroup((given) => isClosed(given) && isFrozen(given.file, given.snapshot.time)),
  OutsideWindow: ofGroup((given) => isClosed(given) && !isFrozen(given.file, given.snapshot.time)),
  NoWindow: never,
  WindowTooShort: ofGroup(({ file, group, hold, snapshot: { time } }) => {
    if (!isOpen(file, group, time) || isExpedited(group, group.version, time)) return false;
    if (group.windows.length === 0) return hold.until === file.freeze?.to;
    const { start, end } = openingAround(file, group, time);
    return end - time < (end - start) / 2 && hold.until === nextOpening(file, group, end);
  }),
} satisfies Record<string, Predicate>;

function isClosed({ file, group, node, hold, snapshot: { time } }: GroupCase): boolean {
  // A claim that ends for this reason keeps the words, and not the time.
  const isEnding = !!node?.state.intent?.claim && hold.until === undefined;
  return !isOpen(file, group, time) && (isEnding || hold.until === nextOpening(file, group, time));
}

/** Enough hosts that have been in the pool have failed on its version, each for a true cause. */
function mayBeHalted({ truth }: Case, { pool, version, haltAfterFailures }: GroupFile): boolean {
  const failed = [...truth.nodes.values()].filter(
    ({ updates, state, former }) =>
      updates.some((update) => update.to === version && update.hasEverFailed) &&
      (updates.some((update) => update.pool === pool) ||
        poolLabel(pool) in { ...former?.labels, ...state.labels }),
  );
  return failed.length + (truth.failedUncommitted.get(version) ?? 0) >= haltAfterFailures;
}

function hasLeft({ truth }: Case, { pool, version }: GroupFile, left: string): boolean {
  return version !== left && truth.attempts.of(pool).some((attempt) => attempt.version === left);
}

/** In this term of the leader. */
function lastRead<Kind extends 'reads' | 'peerReads'>(
  { truth, process }: Pick<Case, 'truth' | 'process'>,
  kind: Kind,
): Knowledge[Kind][number] | undefined {
  const knowledge = truth.controllers.get(process);
  const read = knowledge?.[kind].at(-1);
  return knowledge && read && read.at >= knowledge.termAt ? read : undefined;
}

function peerOf(given: Case): PeerStatus | undefined {
  return lastRead(given, 'peerReads')?.status;
}

/** A claim whose writes are refused shows on no Node. */
function isRefused(given: GroupCase): boolean {
  return nodesOf(given).some(({ name }) => given.truth.refused.has(name));
}

/** All its nodes are well, and nothing has happened for longer than its soak: no soak is left. */
function isLongAtRest(given: GroupCase): boolean {
  const { truth, past, group, process } = given;
  const lastStir = Math.max(
    truth.controllers.get(process)?.termAt ?? 0,
    truth.controllers.get(process)?.informedAt ?? 0,
    truth.history.current.at,
    truth.newestReadAt,
    truth.ledgerLostAt ?? 0,
    past.soakRefusedAt,
  );
  const isWell = membersOf(group, truth.history.current).every(
    ({ ailing, claimed, node }) => !ailing && !claimed && !past.had(node, 'failed'),
  );
  const hasRelapse = nodesOf(given).some(
    ({ update, host }) => update?.to === group.version && host.version !== group.version,
  );
  const restMs = truth.now().at - lastStir - truth.clockSpreadMs;
  return (
    isWell && !hasRelapse && !isRefused(given) && restMs > group.soakSeconds * SECOND + 5 * MINUTE
  );
}

function isLongSettled(given: GroupCase): boolean {
  const isOnTarget = nodesOf(given).every(({ host }) => host.version === given.group.version);
  return isOnTarget && isLongAtRest(given);
}
