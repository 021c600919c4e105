import { formatTime } from '../../base/text.js';
import { isCommitted, type Claim } from '../../ledger/claim.js';
import { isReasonCode, REASONS, type Hold } from '../../ledger/reasons.js';
import { ownsCordon, type NodeView } from '../../model/views.js';
import { DEFAULT_TIMEOUTS } from '../../rollout/rollout.js';
import { dependencyHold } from '../admission/dependencies.js';
import { failedHold, leftAloneHold, readinessHold } from '../admission/node.js';
import { answerTo, isAsked } from '../claim/request.js';
import { isDisarmed } from '../claim/returning.js';
import type { Facts } from '../facts.js';
import { directionOf, goalFor } from '../group/direction.js';
import { illness } from '../node/health.js';
import { withIntentRestored } from '../node/intent-patch.js';
import { refusalOf } from '../node/refusal.js';
import { setbackOf } from '../node/setbacks.js';

/** Once may be bad luck. */
const SETBACKS_TO_STALL = 2;

/** A quick look that rules out nearly every node of a large cluster. */
export function mayBeStuck({ ready, cordoned, intent }: NodeView, hold: Hold | undefined): boolean {
  return (
    !ready ||
    cordoned ||
    !!intent?.claim ||
    !!intent?.setback ||
    (!!hold && REASONS[hold.code].needs === 'person')
  );
}

/** Why the node stays as it is until someone acts. */
export function stuckHold(facts: Facts, node: NodeView, hold: Hold | undefined): Hold | undefined {
  const refusal = refusalOf(facts, node);
  if (refusal?.isLasting) return refusal.hold;
  const claim = facts.ledger.claims.get(node.uid);
  const view = facts.groupOf(node);
  const { updateMs } = view?.group.timeouts ?? DEFAULT_TIMEOUTS;
  if (claim?.phase === 'disarming') return strandedHold(facts, claim, node, updateMs);
  if (claim && isCommitted(claim)) return undefined;

  const since = node.outage?.since;
  if (since !== undefined && facts.now >= since + updateMs) {
    return {
      code: 'NodeDown',
      message: `Since ${formatTime(since)}, the node ${illness(facts, node)}`,
    };
  }
  const isOwnCordon = ownsCordon(claim ? withIntentRestored(node, claim) : node);
  if (node.cordoned && !isOwnCordon && hold?.code !== 'NodeDeleting' && !node.deleting) {
    return { code: 'CordonedByOther', message: 'Someone else has cordoned the node' };
  }
  const to = view && goalFor(view, node)?.version;
  const setback = view && to ? setbackOf(node, { to, attempt: view.progress.attempt }) : undefined;
  // It stays stuck while it is tried again, or the condition would flap.
  if (
    setback?.retryAt !== undefined &&
    setback.count >= SETBACKS_TO_STALL &&
    (claim || isRetrying(hold))
  ) {
    const { code, message } = setback;
    return isReasonCode(code) && REASONS[code].stalls ? { code, message } : undefined;
  }
  if (!hold || claim || !REASONS[hold.code].stalls || REASONS[hold.code].setback === 'retried')
    return undefined;
  // An agent takes a while to start, after an installation or on a new node.
  const expectedFrom = Math.max(node.createdAt, view?.progress.acceptedAt ?? 0);
  return hold.code === 'NoAgent' && facts.now < expectedFrom + updateMs ? undefined : hold;
}

function isRetrying(hold: Hold | undefined): boolean {
  if (!hold) return false;
  return (
    REASONS[hold.code].setback === 'retried' ||
    hold.code === 'DownloadPending' ||
    hold.code === 'AgentPending'
  );
}

/** A node that keeps its claim because its host is not disarmed, or it is not healthy. */
function strandedHold(
  facts: Facts,
  claim: Claim,
  node: NodeView,
  limitMs: number,
): Hold | undefined {
  const answer = answerTo(claim, node, 'reset');
  const complaint = illness(facts, node, claim.daemons);
  const view = facts.groupOf(node);
  // A node may wait for the very group whose slot it keeps.
  const waits = view && directionOf(view) === 'forward' && dependencyHold(facts, view.group);
  const goal = view?.group.name === claim.group && !waits ? goalFor(view, node) : undefined;
  const next = view && goal && { view, goal, node };
  const isNext =
    next && !(failedHold(facts, next) ?? leftAloneHold(facts, node) ?? readinessHold(facts, next));
  if (isNext && isDisarmed(claim, node)) return undefined;

  const hasTimedOut = claim.endReason?.code === 'UpdateTimeout' && complaint !== undefined;
  if (!hasTimedOut && answer?.state !== 'error' && facts.now < claim.since + limitMs)
    return undefined;
  if (complaint)
    return { code: 'NodeDown', message: `After its update to ${claim.to}, the node ${complaint}` };
  // An agent that was never asked is not to blame.
  if (!isAsked(claim, node, 'reset')) return refusalOf(facts, node)?.hold;
  const words = answer?.message ?? 'the agent does not answer';
  return { code: 'HostArmed', message: `The host may still be armed for ${claim.to}: ${words}` };
}
