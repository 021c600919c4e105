import { hasFailed, isCommitted, taskEvent, type Claim } from '../../ledger/claim.js';
import { Admission } from '../admission/admission.js';
import { restingSince } from '../admission/pace.js';
import { awaitsBranch } from '../admission/rollout.js';
import type { Draft } from '../draft.js';
import type { Facts } from '../facts.js';
import { recordFailure } from '../group/failures.js';
import { rememberDrained } from '../group/replacements.js';
import { settleHooks } from '../hooks/ending.js';
import { noteRebooted } from '../reboot/canary.js';
import type { After, Before } from '../stages.js';
import { activationLanded } from './evidence.js';
import { CLAIM_MACHINE, movesOf } from './machine.js';
import type { Outcome } from './outcome.js';
import { heldForMs } from './returning.js';
import { reclaimStrays, rememberStray } from './strays.js';

const NODE_TIMES_KEPT = 9;

/** Takes every claim as far as it can go now. */
export function advanceClaims(draft: Before<'claims'>): asserts draft is After<'claims'> {
  if (awaitsBranch(draft)) return;
  const admission = new Admission(draft);
  // Claims that can fail go first, so that a halt stops the others in this same pass.
  const claims = [...draft.ledger.claims.values()];
  const [first, rest]: [Claim[], Claim[]] = [[], []];
  for (const claim of claims) (canFail(draft, claim) ? first : rest).push(claim);
  for (const claim of [...first, ...rest]) advanceClaim(draft, claim, admission);
  reclaimStrays(draft);
}

/** Stores the moves of one claim. `first` is an outcome that its caller has already decided on. */
export function advanceClaim(
  draft: Draft,
  claim: Claim,
  admission: Admission,
  first?: Outcome,
): void {
  const setting = { facts: draft, admission, evictions: draft.evictions };
  for (const { before, outcome, after } of movesOf(setting, claim, first)) {
    for (const event of outcome.events ?? []) draft.log(taskEvent(before, event));
    draft.accept(outcome);
    if (after?.nodeUid !== before.nodeUid) draft.drop('claims', before.nodeUid);
    if (after && after !== before) draft.setClaim(after);
    if (after && outcome.kind === 'wait' && CLAIM_MACHINE[after.phase].watchesPods)
      draft.inspect(after.node);
    if (after?.endReason && outcome.kind === 'fail') recordFailure(draft, after, after.endReason);
    if (outcome.kind === 'end') close(draft, before, outcome);
  }
}

function close(
  draft: Draft,
  claim: Claim,
  { failure, events = [] }: Outcome & { kind: 'end' },
): void {
  if (failure) recordFailure(draft, claim, failure);
  const isUpdated = events.some(({ type }) => type === 'updated');
  const unfinished = failure || hasFailed(claim) ? 'failed' : 'returned';
  settleHooks(draft, claim, isUpdated ? 'updated' : unfinished);
  if (!draft.nodeOf(claim)) rememberStray(draft, claim);
  const view = draft.group(claim.group);
  if (view && claim.startedAt !== undefined) {
    rememberDrained(draft, view, claim);
    if (view.group.pauseBetweenNodesMs > 0) {
      draft.noteProgress(claim.group, { freedAt: [...restingSince(draft, view), draft.now] });
    }
  }
  const progress = draft.ledger.groups.get(claim.group);
  if (!progress || claim.recheck || !isUpdated) return;
  const nodeTimesMs = [...progress.nodeTimesMs, heldForMs(draft, claim)].slice(-NODE_TIMES_KEPT);
  draft.noteProgress(claim.group, { nodeTimesMs });
  if (claim.rebootOnly) noteRebooted(draft, claim);
}

function canFail(facts: Facts, claim: Claim): boolean {
  const node = facts.nodeOf(claim);
  return !node || isCommitted(claim) || activationLanded(claim, node, facts.now) !== undefined;
}
