import { sameJson } from '../../base/same-json.js';
import type { PublishedGroup } from '../../ledger/published.js';
import type { Fleet, Members } from '../../model/fleet.js';
import { wasLastMove } from '../../model/goal.js';
import type { NodeView } from '../../model/views.js';
import { hasVersion, withoutVersion, withVersion } from '../../rollout/version-list.js';
import { AS_IS, sameVersion } from '../../rollout/version.js';
import type { Facts } from '../facts.js';

/** A group as the ledger or the status branch has it. */
export type Remembered = PublishedGroup & { readonly completedAt?: number };

/**
 * The proven versions of a group that has no list of them: a new one, or one that an older release
 * stored. Nothing while too few agents have reported to tell.
 */
export function firstProven(
  facts: Facts,
  group: Remembered,
  members: Members,
): string[] | undefined {
  const { version, halted, promoted, completedAt, goingBack } = group;
  let earlier = withoutVersion(promoted, version);
  const isProven = completedAt !== undefined || goingBack === true;
  if (earlier.length === 0) {
    const { majority, isDecided } = members.origins.poll(members.all.size);
    if (!isDecided && !isProven) return undefined;
    earlier = majority === undefined || wasTried(facts, group, members, majority) ? [] : [majority];
  }
  if (halted) return withoutVersion(earlier, version);
  return isProven ? withVersion(earlier, version) : earlier;
}

/** A version that osroll itself brought to a node is not one that it found there. */
function wasTried(
  { ledger }: Facts,
  { reverted }: Remembered,
  { all }: Members,
  version: string,
): boolean {
  if (hasVersion(reverted, version)) return true;
  const wasMovedTo = [...all].filter(({ intent }) => sameVersion(intent?.moved?.to, version));
  // Nodes that come from another group may have been moved on, or rolled back, from it since.
  const wasLeftUnproven = [...ledger.groups.values()].some(
    (other) =>
      isDiscredited(other, version) ||
      (hasVersion(other.unsoaked ?? [], version) && !hasVersion(other.proven ?? [], version)),
  );
  return (
    (wasMovedTo.length > 0 || wasLeftUnproven) &&
    [...all].every(
      ({ intent, report }) => intent?.moved !== undefined || !sameVersion(report?.version, version),
    )
  );
}

/** Whether the group has given the version up, or is halted on it. */
export function isDiscredited(group: PublishedGroup, version: string | undefined): boolean {
  return sameVersion(group.version, version) ? group.halted : hasVersion(group.reverted, version);
}

/** What a group's new version inherits from the one before. */
export function historyForNewTarget(
  before: PublishedGroup | undefined,
  members: Members,
): PublishedGroup {
  const { name, version, attempt, selector } = members.group;
  const fresh = { name, version, attempt, halted: false, failures: [], selector };
  if (!before) return { ...fresh, previous: commonestVersion(members), promoted: [], reverted: [] };

  const { promoted, reverted, proven } = before;
  const place = proven?.findIndex((other) => sameVersion(other, version)) ?? -1;
  const goingBack = place >= 0 && version !== AS_IS;
  const isGivenUp = goingBack || before.halted;
  const wasHeld = [...members.all].some((node) =>
    sameVersion(node.report?.version, before.version),
  );
  // Those above it are left behind, so that returning to one of them is a step forward again.
  const kept = goingBack ? proven?.slice(0, place + 1) : proven;
  const unsoaked = unsoakedAfter(before, members);
  const skipped = goingBack
    ? (unsoaked ?? []).filter((other) => !hasVersion(kept ?? [], other))
    : [];
  return {
    ...fresh,
    rebootRequest: before.rebootRequest,
    previous: goingBack || wasHeld ? before.version : before.previous,
    goingBack: goingBack || undefined,
    proven: kept,
    unsoaked,
    promoted: isGivenUp ? withoutVersion(promoted, before.version) : promoted,
    reverted: isGivenUp ? [...skipped, before.version].reduce(withVersion, reverted) : reverted,
  };
}

function unsoakedAfter(before: PublishedGroup, { all }: Members): string[] | undefined {
  const { version, promoted, goingBack, unsoaked } = before;
  if (goingBack || hasVersion(promoted, version)) return unsoaked;
  const wasBrought = [...all].some((node) => wasLastMove({ version }, node));
  return wasBrought ? withVersion(unsoaked ?? [], version) : unsoaked;
}

/**
 * When the last node of a new target's cohort was created. Under `joinedNodes: leave` the whole
 * cluster marks that moment, since the group may have no node yet.
 */
export function cohortEnd({ nodes }: Fleet, members: Members): number | undefined {
  if (members.group.joinedNodes !== 'leave') return newestMember(members);
  return newestOf(nodes.values()) ?? 0;
}

/** The cohort of a rollout that is under way takes in the nodes that a new selector brings. */
export function cohortUnder(members: Members, before: Remembered): number | undefined {
  const { selector, joinedNodes } = members.group;
  const { cohortUntil, completedAt } = before;
  const isClosed = completedAt !== undefined || joinedNodes === 'leave';
  if (cohortUntil === undefined || isClosed || sameJson(before.selector, selector))
    return cohortUntil;
  return Math.max(cohortUntil, newestMember(members) ?? cohortUntil);
}

/** When the group's newest node was created, which closes its cohort. */
export function newestMember({ all }: Members): number | undefined {
  return newestOf(all);
}

function newestOf(nodes: Iterable<NodeView>): number | undefined {
  let newest: number | undefined;
  for (const { createdAt } of nodes) newest = Math.max(createdAt, newest ?? createdAt);
  return newest;
}

function commonestVersion({ offTarget }: Members): string | undefined {
  const counts = new Map<string, number>();
  for (const { report } of offTarget.nodes) {
    if (report?.version) counts.set(report.version, (counts.get(report.version) ?? 0) + 1);
  }
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}
