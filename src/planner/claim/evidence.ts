import { hasReached, isCommitted, type Claim } from '../../ledger/claim.js';
import type { NewEvent } from '../../ledger/events.js';
import { isMarkedForRemoval, type NodeView } from '../../model/views.js';
import type { Facts } from '../facts.js';
import { rebootNotes } from '../reboot/due.js';
import { note, type Outcome } from './outcome.js';
import { answerTo, isAsked } from './request.js';

// What a claim must catch up with before its next step, whatever its phase.

/** A claim obeys the file as it is now, in the group that has its node if its own is gone. */
export function followFile(facts: Facts, claim: Claim, node: NodeView): Outcome | undefined {
  const home = facts.groupOf(node);
  const view = home?.group.name === claim.group ? home : (facts.group(claim.group) ?? home);
  const group = view?.group.name ?? claim.group;
  const heir = home?.group.name === group ? undefined : home?.group.name;
  const attempt = view && !claim.endReason ? view.progress.attempt : claim.attempt;
  const skipDrain = view ? view.group.drain.mode === 'skip' || undefined : claim.skipDrain;
  const doomed = claim.doomed ?? ((node.ready && isMarkedForRemoval(node)) || undefined);
  const isSame =
    group === claim.group &&
    heir === claim.heir &&
    attempt === claim.attempt &&
    !skipDrain === !claim.skipDrain &&
    doomed === claim.doomed;
  return isSame ? undefined : note({ group, heir, attempt, skipDrain, doomed });
}

/** Up to the commit point, a claim's boot serves whatever reboot its node has become due for. */
export function followReboots(facts: Facts, claim: Claim, node: NodeView): Outcome | undefined {
  const view = facts.group(claim.group);
  if (!view?.group.reboot || claim.endReason || isCommitted(claim)) return undefined;
  const { cause = claim.cause, request } = rebootNotes(view, node);
  const isSame =
    cause === claim.cause &&
    request?.text === claim.request?.text &&
    request?.since === claim.request?.since;
  return isSame ? undefined : note({ cause, request });
}

/** The Node shows the cordon. Only that is a start, so a cordon that is refused is never logged. */
export function cordonLanded(claim: Claim, node: NodeView, now: number): Outcome | undefined {
  const { startedAt, window } = claim;
  if (startedAt !== undefined || window === undefined || !node.intent?.undo?.cordon)
    return undefined;
  if (answerTo(claim, node, 'confirm')?.state !== 'ready') return undefined;
  const kind = claim.phase === 'confirming' ? 'advance' : 'note';
  return { kind, changes: { startedAt: now }, events: [{ type: 'started', window }] };
}

/** The Node shows the commit point. That counts even against a decision to give the node back. */
export function activationLanded(claim: Claim, node: NodeView, now: number): Outcome | undefined {
  if (isCommitted(claim)) return undefined;
  const hasLanded = isAsked(claim, node, 'perform') || answerTo(claim, node, 'perform');
  if (!hasLanded) return undefined;
  // A restored ledger may lack the steps that led here.
  const { startedAt = now, window } = claim;
  const events: NewEvent[] = [
    ...(claim.startedAt === undefined ? [{ type: 'started', window } as const] : []),
    ...(hasReached(claim, 'servicing') ? [] : [{ type: 'drained' } as const]),
  ];
  return { kind: 'activated', changes: { endReason: undefined, startedAt }, events };
}
