import type { Progress } from '../../ledger/progress.js';
import {
  publishedGroupSchema,
  wasGoingBack,
  wayBack,
  type Failure,
} from '../../ledger/published.js';
import { failureOn } from '../../model/views.js';
import { hasVersion } from '../../rollout/version-list.js';
import { sameVersion } from '../../rollout/version.js';
import type { Draft } from '../draft.js';
import type { Facts, GroupView } from '../facts.js';
import { isRollingBack } from '../group/direction.js';
import { addFailures, removedProgress, rollbackFailureOf } from '../group/failures.js';
import {
  cohortUnder,
  firstProven,
  historyForNewTarget,
  type Remembered,
} from '../group/history.js';
import { historyOf, inheritHalts, isTakenOver, predecessorsOf } from '../group/lineage.js';
import { restoreGroup, withoutTrust } from '../group/machine.js';
import { restoredRequest } from '../reboot/request.js';

/** Rebuilds the groups from the status branch and the Nodes. Above all, no halt may be lifted. */
export function restoreGroups(draft: Draft, remembered: readonly Remembered[]): void {
  const inherited = new Set<string>();
  for (const view of draft.groups()) {
    const { name } = view.group;
    const predecessors = predecessorsOf(draft, view.members, remembered);
    const own = remembered.find((other) => other.name === name);
    const history = own ? undefined : predecessors[0] && historyOf(predecessors[0], name);
    restoreProgress(draft, view, own ?? history);
    inheritHalts(draft, name, history ? predecessors.slice(1) : predecessors);
    for (const { record } of predecessors) inherited.add(record.name);
  }
  for (const published of remembered) {
    const { name, completedAt } = published;
    if (draft.group(name) || published.failures.length === 0) continue;
    if (inherited.has(name) && isTakenOver(draft, published)) continue;
    const { version, failures = [] } = draft.ledger.groups.get(name) ?? {};
    restoreGroup(
      draft,
      removedProgress(draft, { ...publishedGroupSchema.parse(published), completedAt }),
    );
    addFailures(draft, name, sameVersion(version, published.version) ? failures : []);
  }
}

function restoreProgress(draft: Draft, view: GroupView, published: Remembered | undefined): void {
  const { group, members } = view;
  let progress = published
    ? merged(view, {
        ...published,
        proven: published.proven ?? firstProven(draft, published, members),
      })
    : view.progress;
  progress = { ...progress, rebootRequest: restoredRequest(view.progress, published) };
  if (progress.halted) progress = { ...progress, ...withoutTrust(progress) };
  if (isRollingBack({ ...view, progress })) {
    progress = { ...progress, rollbackFailure: failedRollback(draft, progress) };
  }
  const isCurrent =
    published?.attempt === progress.attempt && sameVersion(published.version, group.version);
  restoreGroup(draft, progress);
  addFailures(draft, group.name, [
    ...(isCurrent ? published.failures : []),
    ...failuresOnNodes(draft, { ...view, progress }),
  ]);
}

/** The group's progress, with what the status branch knows better. */
function merged({ members, progress }: GroupView, published: Remembered): Progress {
  if (!sameVersion(published.version, progress.version)) {
    const { previous, promoted, reverted, proven, unsoaked, goingBack } = historyForNewTarget(
      published,
      members,
    );
    return { ...progress, previous, promoted, reverted, proven, unsoaked, goingBack };
  }
  // Without its completion, a late node's failure would roll the whole group back.
  const { previous, promoted, reverted, proven, unsoaked, completedAt, attempt, targetCommit } =
    published;
  const goingBack = wasGoingBack(published) || undefined;
  const cohortUntil = cohortUnder(members, published) ?? progress.cohortUntil;
  const restored = {
    ...progress,
    cohortUntil,
    previous,
    promoted,
    reverted,
    proven,
    unsoaked,
    goingBack,
    completedAt,
    targetCommit,
  };
  if (attempt < progress.attempt) return restored;
  return {
    ...restored,
    attempt,
    halted: published.halted || (progress.halted && attempt === progress.attempt),
  };
}

/** Failures that never reached Git. Each stays with its group, or with the heir of one that is gone. */
function failuresOnNodes(facts: Facts, { group, members, progress }: GroupView): Failure[] {
  return [...facts.input.fleet.nodes.values()].flatMap((node) => {
    const failure = failureOn(node);
    const { group: owner, target, attempt } = node.intent?.setback ?? {};
    if (!failure || owner === undefined) return [];
    const isOwn = owner === group.name || (!facts.group(owner) && members.all.has(node));
    if (!isOwn || !sameVersion(target, group.version) || attempt !== progress.attempt) return [];
    return [{ node: node.name, nodeUid: node.uid, reason: failure.code, message: failure.message }];
  });
}

/** The status branch does not list a failed rollback, but the node's intent shows it. */
function failedRollback({ input }: Facts, progress: Progress): string | undefined {
  for (const node of input.fleet.nodes.values()) {
    const { setback, moved } = node.intent ?? {};
    if (!failureOn(node) || setback?.group !== progress.name || !moved) continue;
    const { attempt, target, message } = setback;
    const ends = [moved.from, moved.to, wayBack(progress) ?? moved.from];
    const wasWayBack =
      !hasVersion([progress.version, ...progress.reverted], target) &&
      hasVersion(ends, progress.version) &&
      hasVersion(ends, target);
    if (wasWayBack && attempt === progress.attempt) {
      return rollbackFailureOf({ node: node.name, group: progress.name, to: target }, message);
    }
  }
  return undefined;
}
