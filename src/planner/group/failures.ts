import { oneLine } from '../../base/text.js';
import { taskEvent, type Claim } from '../../ledger/claim.js';
import type { Progress } from '../../ledger/progress.js';
import { wayBack, type Failure } from '../../ledger/published.js';
import type { Hold } from '../../ledger/reasons.js';
import type { Members } from '../../model/fleet.js';
import { AS_IS, sameVersion } from '../../rollout/version.js';
import { isOneWay } from '../admission/platform.js';
import type { Draft } from '../draft.js';
import type { Facts, GroupView } from '../facts.js';
import { isRollingBack } from './direction.js';
import { moveGroup, restoreGroup } from './machine.js';

/** Enough for the cause, and short enough for hundreds of failures to fit in the ledger. */
const FAILURE_MESSAGE_LENGTH = 200;

/** Counts a claim's failure. It is kept in the ledger, so deleting the node does not undo it. */
export function recordFailure(draft: Draft, claim: Claim, { code, message }: Hold): void {
  draft.log(taskEvent(claim, { type: 'failed', reason: code, message }));
  const { node, nodeUid, group, to, attempt } = claim;
  if (!draft.ledger.groups.has(group)) {
    restoreGroup(draft, removedProgress(draft, { name: group, version: to, attempt }));
  }
  const failure = { node, nodeUid, reason: code, message };
  const rollbackFailure = rollbackFailureOf(claim, message);
  if (claim.rollback && moveGroup(draft, group, 'failRollback', rollbackFailure)) {
    draft.log({ type: 'halted', group, node, reason: 'RollbackFailed', message: rollbackFailure });
  } else if (sameVersion(to, draft.ledger.groups.get(group)?.version)) {
    addFailures(draft, group, [failure]);
  }
  // The failure of a Node that is still there follows it by its labels.
  const heir = draft.nodeOf(claim)
    ? undefined
    : (draft.groupOf({ name: node }) ?? draft.group(claim.heir ?? ''));
  if (heir && !claim.rollback && sameVersion(to, heir.progress.version))
    addFailures(draft, heir.group.name, [failure]);
}

/** A place for the failures of a group that is out of the file, until it is put back. */
export function removedProgress(
  { now }: Facts,
  known: Pick<Progress, 'name' | 'version' | 'attempt'> & Partial<Progress>,
): Progress {
  const blank = { halted: false, failures: [], promoted: [], reverted: [], nodeTimesMs: [] };
  return { ...blank, acceptedAt: now, ...known };
}

/** It stops every group, even once its own is out of the file, so it names the one to edit. */
export function rollbackFailureOf(
  { node, group, to }: Pick<Claim, 'node' | 'group' | 'to'>,
  cause: string,
): string {
  return `The rollback of ${node} in group ${group} to ${to} failed: ${cause}`;
}

/** A failed rollback as the group that takes it over tells it: that is now the one to edit. */
export function rollbackFailureIn(heir: string, from: Progress): string | undefined {
  return from.rollbackFailure?.replace(` in group ${from.name} `, () => ` in group ${heir} `);
}

export function addFailures(draft: Draft, name: string, added: readonly Failure[]): void {
  const failures = [...(draft.ledger.groups.get(name)?.failures ?? [])];
  for (const { node, nodeUid, reason, message } of added) {
    if (failureOf({ failures }, nodeUid)) continue;
    failures.push({ node, nodeUid, reason, message: oneLine(message, FAILURE_MESSAGE_LENGTH) });
  }
  draft.noteProgress(name, { failures });
  haltIfDue(draft, name);
}

export function failureOf(
  { failures }: Pick<Progress, 'failures'>,
  nodeUid: string,
): Failure | undefined {
  return failures.find((failure) => failure.nodeUid === nodeUid);
}

/** Halts at the threshold. Only a new attempt or version clears that, not a higher threshold. */
export function haltIfDue(draft: Draft, name: string): void {
  const view = draft.group(name);
  if (view && view.progress.failures.length >= view.group.haltAfterFailures) halt(draft, name);
}

export function halt(draft: Draft, name: string): void {
  const view = draft.group(name);
  if (!view || !moveGroup(draft, name, 'halt', undefined)) return;
  const { node, reason } = view.progress.failures.at(-1) ?? {};
  const { message } = haltHold(view);
  draft.log({ type: 'halted', group: name, node, to: view.progress.version, reason, message });
}

/** Says which node, why, and which edits would resume or revert. */
export function haltHold({ group, members, progress }: GroupView): Hold {
  const { name, version, attempt, failures } = progress;
  const last = failures.at(-1);
  const others = failures.length > 1 ? ` (and ${failures.length - 1} more)` : '';
  const cause = last ? `${last.node} failed${others}: ${last.message}` : 'a node failed';
  const target = version === AS_IS ? '' : ` on ${version}`;
  const orElse =
    target && last?.reason !== 'RebootIneffective' ? `, or ${wayOut(members, progress)}` : '';
  const goesBack =
    target &&
    !progress.rollbackFailure &&
    isRollingBack({ group, progress: { ...progress, halted: true } });
  const effect = goesBack ? '. Its updated nodes go back by themselves' : '';
  return {
    code: 'Halted',
    message: `Group ${name} is halted${target}, because ${cause}${effect}. Set attempt: ${attempt + 1} to resume${orElse}`,
  };
}

/** The version that a person may be told to go back to, after a failure that this would cure. */
export function offeredWayBack({ members, progress }: GroupView): string | undefined {
  const last = progress.failures.at(-1);
  const isCure = last && last.reason !== 'RebootIneffective' && !isOneWay(members);
  return isCure ? wayBack(progress) : undefined;
}

function wayOut(members: Members, progress: Progress): string {
  if (isOneWay(members)) return 'choose a newer version, since its hosts cannot go back';
  const proven = wayBack(progress);
  return proven ? `set version: "${proven}" to go back` : 'choose another version';
}
