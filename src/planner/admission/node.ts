import { oneLine } from '../../base/text.js';
import { HOLD_ANNOTATION, negotiate, PROTOCOLS } from '../../intent/protocol.js';
import { isReasonCode, type Hold } from '../../ledger/reasons.js';
import { isSameGoal } from '../../model/goal.js';
import { ORDER_ANNOTATION } from '../../model/marks.js';
import { ownsCordon, removalTaint, type NodeView } from '../../model/views.js';
import type { Facts } from '../facts.js';
import { failureOf } from '../group/failures.js';
import { illness, isBroken } from '../node/health.js';
import { skipHold } from '../orders/holds.js';
import type { Candidate } from './rule.js';

/** Why osroll must not touch this node, whatever its group wants. */
export function leftAloneHold(facts: Facts, node: NodeView): Hold | undefined {
  const groups = facts.index.groupsOf(node.name);
  if (groups.length === 0) return { code: 'NoGroup', message: 'No group selects the node' };
  if (groups.length > 1) {
    const names = groups.map(({ name }) => name).join(' and ');
    return { code: 'GroupOverlap', message: `Groups ${names} each select the node` };
  }
  if (node.deleting) return { code: 'NodeDeleting', message: 'The Node is being deleted' };
  const removal = removalTaint(node);
  if (removal) {
    const message = `An autoscaler is removing the node: it has the taint ${removal.key}`;
    return { code: 'NodeDeleting', message };
  }
  const skipped = skipHold(facts, node);
  if (skipped) return skipped;
  const held = node.annotations[HOLD_ANNOTATION];
  if (held !== undefined) {
    const detail = oneLine(held) || 'no reason given';
    return { code: 'NodeHeld', message: `The node is held: ${detail}`, detail };
  }
  const order = node.annotations[ORDER_ANNOTATION];
  if (order !== undefined && node.order === undefined) {
    return {
      code: 'BadOrder',
      message: `${ORDER_ANNOTATION} is "${oneLine(order, 60)}", which is no whole number`,
    };
  }
  if (node.cordoned && !ownsCordon(node)) {
    return { code: 'CordonedByOther', message: 'Someone else has cordoned the node' };
  }
  return agentHold(node);
}

function agentHold({ report, reportProblem }: NodeView): Hold | undefined {
  if (reportProblem) {
    return {
      code: 'BadReport',
      message: `The agent's report cannot be read: ${reportProblem}`,
      detail: reportProblem,
    };
  }
  if (!report) return { code: 'NoAgent', message: 'No agent has reported from the node' };
  if (negotiate(report.protocols) === undefined) {
    const message = `The agent speaks protocol ${report.protocols.join(', ')}, the controller ${PROTOCOLS.join(', ')}`;
    return { code: 'ProtocolMismatch', message };
  }
  if (report.unfit !== undefined || !report.version || !report.bootId) {
    const message = `The host cannot be updated: ${report.unfit ?? 'its version is unknown'}`;
    return { code: 'HostUnfit', message, detail: report.unfit };
  }
  return undefined;
}

/** Holds a node that is not Ready, unless osroll's own update broke it: its way back must stay open. */
export function readinessHold(
  facts: Facts,
  { view, node }: Pick<Candidate, 'view' | 'node'>,
): Hold | undefined {
  if (node.ready || node.intent?.setback?.failed || isBroken(facts, view, node)) return undefined;
  return { code: 'NodeNotReady', message: `The node ${illness(facts, node)}` };
}

/** Holds a node that has failed on this goal in this attempt. Trying it again would be a reboot loop. */
export function failedHold(
  _: Facts,
  { view, node, goal }: Pick<Candidate, 'view' | 'node' | 'goal'>,
): Hold | undefined {
  const failure = isSameGoal(goal, view.members.goal) && failureOf(view.progress, node.uid);
  if (!failure) return undefined;
  const code = isReasonCode(failure.reason) ? failure.reason : 'ActivationFailed';
  return { code, message: failure.message };
}
