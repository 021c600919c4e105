import { MINUTE, SECOND } from '../../base/duration.js';
import { selects, type GroupFile } from '../scenario/file.js';
import { haltOf, type Attempt } from './attempts.js';
import type { Period, Sample } from './history.js';
import type { NodeRecord } from './nodes.js';
import { DECISION_MS, STORING_MS, type Truth } from './truth.js';

// How far a version has come in a group, by the hosts and the clock. Each answer is the most that
// a controller could rightly believe, so a "no" is certain.

/** A node that is unhealthy for longer starts a soak again. */
const UNHEALTHY_LIMIT_MS = MINUTE;

export function membersOf(group: GroupFile, { samples }: Period): Sample[] {
  return samples.filter(({ labels }) => selects(group, labels));
}

/** The group, and the others of its pool from which it may have inherited in a re-cut. */
export function cutsOf({ files }: Truth, group: GroupFile): GroupFile[] {
  const zones = new Set([group.zone]);
  for (const { groups } of files.values()) {
    for (const { pool, zone } of groups) {
      if (pool === group.pool && (!zone || !group.zone)) zones.add(zone);
    }
  }
  return [...zones].map((zone) => Object.assign({}, group, { zone }));
}

/** When the file began to name the attempt's version. Raising `attempt` keeps the group's cohort. */
function namedAt({ attempts }: Truth, attempt: Attempt): number {
  const earlier = attempts.of(attempt.pool).filter(({ readAt }) => readAt <= attempt.readAt);
  const first = earlier[earlier.findLastIndex((is) => is.version !== attempt.version) + 1];
  return (first ?? attempt).readAt;
}

/** Whether a controller may have missed the node in its group when it accepted the target. */
export function mayBeLate(truth: Truth, { pool, version }: GroupFile, node: NodeRecord): boolean {
  const tries = truth.attempts.of(pool).filter((is) => is.version === version);
  // A lost ledger may have taken with it that another version was named in between.
  const attempt = truth.ledgerLostAt === undefined ? tries.at(-1) : tries[0];
  const seenAt = attempt ? truth.history.lastLookBefore(namedAt(truth, attempt)) : Infinity;
  return (node.former ?? node.created).at > seenAt;
}

/** The first time at which every node that the group had when the attempt began ran its version. */
function completionOf(truth: Truth, group: GroupFile, attempt: Attempt): number | undefined {
  const { history } = truth;
  const since = namedAt(truth, attempt);
  const seenAt = history.lastLookBefore(since);
  const isDone = ({ version }: Sample): boolean => version === attempt.version;
  const period = history.since(seenAt).find((is) => {
    const members = membersOf(group, is);
    return members.some(isDone) && members.every((one) => isDone(one) || one.joinedAt > seenAt);
  });
  return period && Math.max(period.at, since);
}

/** When the group first completed on the version that it names. */
export function completedAt(truth: Truth, group: GroupFile): number | undefined {
  const times = truth.attempts
    .of(group.pool)
    .filter(({ version }) => version === group.version)
    .flatMap((attempt) => cutsOf(truth, group).map((cut) => completionOf(truth, cut, attempt)))
    .filter((time) => time !== undefined);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/**
 * It completed on the version without a later halt, or most of its nodes came on it. Allowance:
 * after a lost ledger osroll may see the nodes anew, and take those that it moved to have come on it.
 */
export function isProven(
  truth: Truth,
  group: GroupFile,
  version: string,
  { attempts = truth.attempts.of(group.pool), mayForget = truth.ledgerLostAt !== undefined } = {},
): boolean {
  const tries = attempts.filter((attempt) => attempt.version === version);
  return cutsOf(truth, group).some((cut) => {
    const sinceHalt = tries.slice(tries.findLastIndex((attempt) => haltOf(attempt, cut)) + 1);
    const hasCompleted = (attempt: Attempt): boolean => {
      const at = completionOf(truth, cut, attempt);
      return at !== undefined && at <= (attempt.endedAt ?? Infinity) + STORING_MS;
    };
    return sinceHalt.some(hasCompleted) || cameOn(truth, cut, version, mayForget);
  });
}

/** Whether the version that the group names was proven before the file named it this time. */
export function isGoingBack(truth: Truth, group: GroupFile): boolean {
  const { version, pool } = group;
  const attempts = truth.attempts.of(pool);
  const last = attempts.findLastIndex((attempt) => attempt.version === version);
  const left = attempts.findLastIndex((is, index) => index < last && is.version !== version);
  return isProven(truth, group, version, { attempts: attempts.slice(0, left + 1) });
}

function cameOn(truth: Truth, group: GroupFile, version: string, mayForget: boolean): boolean {
  const { history } = truth;
  const hadCompleted = (pool: string): boolean =>
    pool !== group.pool &&
    completedAt(truth, { ...group, pool, zone: undefined, version }) !== undefined;
  return history.periods.some((period, index) => {
    // The first fleet comes node by node, before any controller runs.
    if (history.periods[index + 1]?.at === 0) return false;
    const members = membersOf(group, period);
    // Nodes may have been moved in another group before they came to this one.
    const began = members.filter(({ node }) =>
      node.updates.some(
        ({ from, pool }, nth) => from === version && (nth === 0 || hadCompleted(pool)),
      ),
    );
    if (began.length > members.length / 2) return true;
    const count = (wanted: string): number =>
      members.filter((is) => (is.version ?? is.hostVersion) === wanted).length;
    const moved = members.filter(
      ({ arrival }) => arrival?.to === version && !arrival.erased,
    ).length;
    const came = count(version) - (mayForget ? 0 : moved);
    const rivals = members.map((is) => is.version ?? is.hostVersion).filter((is) => is !== version);
    return came > 0 && rivals.every((rival) => count(rival) <= came);
  });
}

interface Soak {
  readonly since: number;
  readonly durationMs: number;
  /** This many of the nodes that `counts` must run the version all along. */
  readonly nodes: number;
  counts(sample: Sample): boolean;
}

/**
 * Whether healthy nodes have run the group's version for a whole soak. Allowances: a break counts
 * only if a leader saw it for long enough to store it, and the controller's own clock times a soak.
 */
export function hasSoaked(truth: Truth, group: GroupFile, soak: Soak): boolean {
  const durationMs = soak.durationMs - truth.clockSpreadMs - DECISION_MS;
  const mayForget = truth.ledgerLostAt !== undefined || truth.clockSpreadMs > 0;
  const periods = truth.history.since(soak.since);
  let start: number | undefined;
  let unwellSince: number | undefined;
  let goneSince: number | undefined;

  return periods.some((period, index) => {
    const { at, firstLook, lastLook = 0 } = period;
    const end = periods[index + 1]?.at ?? truth.now().at;
    const onVersion = membersOf(group, period).filter(({ version }) => version === group.version);
    const counted = onVersion.filter((sample) => soak.counts(sample));
    const isWell =
      counted.filter(({ healthy }) => healthy).length >= soak.nodes &&
      onVersion.every(({ healthy, watched }) => healthy || !watched);
    if (isWell) {
      unwellSince = goneSince = undefined;
      start ??= Math.max(at, soak.since);
      return end - start >= durationMs;
    }
    if (start === undefined) return false;
    if (unwellSince === undefined && (firstLook ?? end) - start >= durationMs) return true;
    unwellSince ??= firstLook;
    goneSince = counted.length < soak.nodes ? (goneSince ?? firstLook) : undefined;
    const isBroken =
      lastLook - (goneSince ?? Infinity) > STORING_MS ||
      lastLook - (unwellSince ?? Infinity) > UNHEALTHY_LIMIT_MS + STORING_MS;
    if (isBroken && !mayForget) start = undefined;
    return false;
  });
}

/** Its canaries are nodes that osroll moved, and that passed their gates. */
export function haveCanariesSoaked(truth: Truth, group: GroupFile, durationMs: number): boolean {
  const counts = ({ arrival, vetted }: Sample): boolean => !!arrival && vetted;
  const soak = { since: 0, durationMs, nodes: group.canaries, counts };
  return cutsOf(truth, group).some((cut) => hasSoaked(truth, cut, soak));
}

/** Complete and soaked, or complete on the way back. */
export function hasEarnedPromotion(truth: Truth, group: GroupFile): boolean {
  const since = completedAt(truth, group);
  if (since === undefined) return false;
  const soak = { since, durationMs: group.soakSeconds * SECOND, nodes: 1, counts: () => true };
  return (
    cutsOf(truth, group).some((cut) => hasSoaked(truth, cut, soak)) || isGoingBack(truth, group)
  );
}
