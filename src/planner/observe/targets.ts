import { sameJson } from '../../base/same-json.js';
import { plural } from '../../base/text.js';
import { inForce } from '../../ledger/orders.js';
import type { Progress } from '../../ledger/progress.js';
import type { Members } from '../../model/fleet.js';
import { goalOf, isSameGoal } from '../../model/goal.js';
import { sameVersion } from '../../rollout/version.js';
import type { Draft } from '../draft.js';
import { haltIfDue, rollbackFailureIn } from '../group/failures.js';
import { cohortUnder, firstProven, newestMember } from '../group/history.js';
import {
  historyOf,
  inheritHalts,
  isTakenOver,
  passFailuresOn,
  predecessorsOf,
  type Predecessor,
} from '../group/lineage.js';
import { moveGroup, restoreGroup, targetGroup } from '../group/machine.js';
import { describeMetadata } from '../node/metadata.js';
import { followRequest } from '../reboot/request.js';
import type { After, Before } from '../stages.js';

/** Keeps each group's progress about the nodes, version and attempt that the file now asks for. */
export function followTargets(draft: Before<'targets'>): asserts draft is After<'targets'> {
  const { groups } = draft.index;
  recallSelectors(draft);
  const records = [...draft.ledger.groups.values()];
  const inherited = new Set<string>();
  for (const members of groups.values()) {
    const { name, selector } = members.group;
    const isRecut = !sameJson(draft.ledger.groups.get(name)?.selector, selector);
    const predecessors = isRecut ? predecessorsOf(draft, members, records) : [];
    if (isRecut) followSelector(draft, members, predecessors[0]);
    // The old target's proofs decide whether the new one is a way back. A new group has none yet.
    findProven(draft, members);
    followVersion(draft, members);
    findProven(draft, members);
    inheritHalts(draft, name, predecessors);
    for (const { record } of predecessors) inherited.add(record.name);
  }
  for (const record of records) {
    if (!groups.has(record.name)) followRemoval(draft, record, inherited.has(record.name));
  }
  // Before the attempts, so that raising one also clears what its group has just been passed.
  passFailuresOn(draft);
  for (const members of groups.values()) {
    followAttempt(draft, members);
    followMetadata(draft, members);
    haltIfDue(draft, members.group.name);
  }
  for (const view of draft.groups()) followRequest(draft, view);
}

/** Format 1 kept a group's selector only in the accepted file, which this pass may have replaced. */
function recallSelectors(draft: Draft): void {
  const { groups = {} } = draft.input.ledger.accepted?.manifest.spec ?? {};
  for (const { name, selector } of draft.input.ledger.groups.values()) {
    if (selector || !Object.hasOwn(groups, name)) continue;
    draft.noteProgress(name, { selector: groups[name]?.selector });
  }
}

function followSelector(draft: Draft, members: Members, main?: Predecessor<Progress>): void {
  const { name, selector, version } = members.group;
  const own = draft.ledger.groups.get(name);
  if (own) return draft.noteProgress(name, { selector, cohortUntil: cohortUnder(members, own) });
  const history = main && historyOf(main, name);
  if (!history) return;
  const keepsCohort = main.had === 'all' || members.group.joinedNodes === 'leave';
  const cohortUntil = keepsCohort ? history.cohortUntil : newestMember(members);
  restoreGroup(draft, {
    ...main.record,
    ...history,
    selector,
    cohortUntil,
    declared: undefined,
    rollbackFailure: rollbackFailureIn(name, main.record),
  });
  if (!sameVersion(history.version, version)) return;
  const message = `Takes over from group ${main.record.name}${history.halted ? ', with its halt' : ''}`;
  draft.log({
    type: 'targeted',
    group: name,
    from: history.previous,
    to: version,
    message,
    targetCommit: main.record.targetCommit,
  });
}

/** Failures outlive their group, so taking it out and putting it back clears no halt. */
function followRemoval(draft: Draft, progress: Progress, hasHeirs: boolean): void {
  const { name, failures, declared } = progress;
  if (failures.length === 0 || (hasHeirs && isTakenOver(draft, progress))) {
    draft.drop('groups', name);
    if (declared) draft.log({ type: 'labelled', group: name, message: 'No labels or taints' });
  } else if (hasHeirs) {
    moveGroup(draft, name, 'handOver', undefined);
  }
}

function findProven(draft: Draft, members: Members): void {
  const progress = draft.ledger.groups.get(members.group.name);
  const proven = progress && !progress.proven && firstProven(draft, progress, members);
  if (proven) moveGroup(draft, progress.name, 'prove', proven);
}

function followVersion(draft: Draft, members: Members): void {
  const { name, version } = members.group;
  const before = draft.ledger.groups.get(name);
  if (before && isSameGoal(goalOf(before), members.goal)) return;
  const { verdict } = draft.input.source ?? {};
  const origin = verdict?.state === 'valid' ? verdict.origins?.get(name) : undefined;
  const isOrdered = inForce(draft.ledger, 'rollback').some(
    (order) => order.group === name && sameVersion(order.to, version),
  );
  const setBy = isOrdered ? undefined : (origin ?? draft.ledger.accepted?.revision);
  const targetCommit = sameVersion(before?.version, version)
    ? before?.targetCommit
    : setBy?.sourceCommit;
  const progress = targetGroup(draft, members, targetCommit);
  const work = `${plural(members.offTarget.nodes.length, 'node')} of ${members.all.size} to move`;
  draft.log({
    type: 'targeted',
    group: name,
    from: before?.version ?? progress.previous,
    to: version,
    message: progress.goingBack ? `Going back: ${work}` : work,
    targetCommit,
    ...(origin && setBy && { author: origin.author, subject: origin.subject }),
  });
}

function followAttempt(draft: Draft, { group }: Members): void {
  const { attempt, name } = group;
  if (attempt > (draft.ledger.groups.get(name)?.attempt ?? Infinity))
    retryGroup(draft, name, attempt);
}

export function retryGroup(draft: Draft, name: string, attempt: number): void {
  moveGroup(draft, name, 'retry', attempt);
  const to = draft.ledger.groups.get(name)?.version;
  draft.log({ type: 'retried', group: name, to, message: `Attempt ${attempt}` });
}

function followMetadata(draft: Draft, { group, all }: Members): void {
  const declared = describeMetadata(group) || undefined;
  if (declared === draft.ledger.groups.get(group.name)?.declared) return;
  draft.noteProgress(group.name, { declared });
  const message = `${declared ?? 'No labels or taints'} on ${plural(all.size, 'node')}`;
  draft.log({ type: 'labelled', group: group.name, message });
}
