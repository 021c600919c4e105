import { distinct } from '../../base/collections.js';
import { hasFailed, type Claim } from '../../ledger/claim.js';
import { isBlock, isFailure, REASONS, type Hold } from '../../ledger/reasons.js';
import type { NodeView } from '../../model/views.js';
import type { Admission } from '../admission/admission.js';
import { failedHold, leftAloneHold } from '../admission/node.js';
import { rolloutHold } from '../admission/rollout.js';
import type { Scope } from '../admission/rule.js';
import { CLAIM_MACHINE, movesOf } from '../claim/machine.js';
import { isAsked } from '../claim/request.js';
import { evictionsIn } from '../decision.js';
import type { Facts, GroupView } from '../facts.js';
import { goalFor } from '../group/direction.js';
import { haltHold } from '../group/failures.js';
import { syncMetadata } from '../node/metadata.js';
import { refusalOf } from '../node/refusal.js';
import { causesOf } from '../reboot/due.js';
import type { NodeState, NodeStatus } from './status.js';

const FREEING: Hold = { code: 'AgentPending', message: 'Freeing its slot' };

type Position = Pick<NodeStatus, 'state' | 'hold' | 'target'>;

/** Every node's state and the reason for it, by the steps and the rules that `plan` decides with. */
export function assessNodes(facts: Facts, admission: Admission): NodeStatus[] {
  const waits = new Map<string, Hold>();
  let evictions = 0;
  for (const claim of facts.ledger.claims.values()) {
    const last = [...movesOf({ facts, admission, evictions }, claim)].at(-1)?.outcome;
    if (last?.kind !== 'wait') continue;
    waits.set(claim.nodeUid, last.hold);
    evictions += evictionsIn(last);
  }
  return [...facts.input.fleet.nodes.values()]
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((node) => assessNode(facts, admission, node, waits.get(node.uid)));
}

function assessNode(
  facts: Facts,
  admission: Admission,
  node: NodeView,
  claimWait: Hold = FREEING,
): NodeStatus {
  const { name, uid, labels, ready, cordoned, report } = node;
  const view = facts.groupOf(node);
  const claim = facts.ledger.claims.get(uid);
  const position = claim
    ? { state: stateOfClaim(claim, node), hold: claimWait, target: claim.to }
    : view
      ? memberPosition(facts, admission, view, node)
      : outsiderPosition(facts, node);
  const causes = distinct([claim?.cause, ...(view ? causesOf(view, node) : [])]);
  return {
    name,
    uid,
    group: claim?.group ?? view?.group.name,
    version: report?.version,
    platform: report?.platform,
    available: report?.available,
    causes: causes.length > 0 ? causes : undefined,
    rebootRequired: report?.rebootRequired,
    bootedAt: report?.bootedAt,
    can: report?.can,
    labels,
    ready,
    cordoned,
    order: node.order,
    state: position.state,
    target: position.target,
    hold: refusalOf(facts, node)?.hold ?? position.hold,
  };
}

function stateOfClaim(claim: Claim, node: NodeView): NodeState {
  if (claim.endReason) return hasFailed(claim) ? 'Failed' : 'Returning';
  const { state } = CLAIM_MACHINE[claim.phase];
  return state === 'Activating' && isAsked(claim, node, 'reboot') ? 'Rebooting' : state;
}

/** No group selects the node, or two do, or there is no file to tell. */
function outsiderPosition(facts: Facts, node: NodeView): Position {
  const hold = facts.rollout ? undefined : rolloutHold(facts);
  if (hold) return { state: 'Waiting', hold };
  const isSelected = facts.index.groupsOf(node.name).length > 1;
  return { state: isSelected ? 'LeftAlone' : 'Unmanaged', hold: leftAloneHold(facts, node) };
}

function memberPosition(
  facts: Facts,
  admission: Admission,
  view: GroupView,
  node: NodeView,
): Position {
  const goal = goalFor(view, node);
  if (!goal) return restingPosition(facts, admission, view, node);
  const { hold, rule } = admission.check('claim', { view, goal, node });
  if (!hold || !rule) {
    return {
      state: 'Waiting',
      hold: { code: 'Queued', message: 'Waiting for its turn' },
      target: goal.version,
    };
  }
  return { state: rule.state ?? stateUnder(hold, rule.scope), hold, target: goal.version };
}

function stateUnder(hold: Hold, scope: Scope): NodeState {
  if (isFailure(hold)) return 'Failed';
  if (isBlock(hold)) return 'Blocked';
  if (hold.code === 'NodeSkipped') return 'LeftAlone';
  return scope === 'node' && REASONS[hold.code].needs === 'person' ? 'LeftAlone' : 'Waiting';
}

/** The node is not to be moved: it is on target, or a rollback leaves it where it is. */
function restingPosition(
  facts: Facts,
  admission: Admission,
  view: GroupView,
  node: NodeView,
): Position {
  const { members, progress } = view;
  const candidate = { view, goal: members.goal, node };
  const target = view.group.version;
  const failure = failedHold(facts, candidate);
  if (failure) return { state: 'Failed', hold: failure, target };
  if (!members.isOnTarget(node) || members.isUnverified(node)) {
    const hold = progress.halted ? haltHold(view) : admission.check('recheck', candidate).hold;
    return {
      state: 'Waiting',
      hold: hold ?? { code: 'Queued', message: 'Waiting to be checked again' },
      target,
    };
  }
  const { conflicts } = syncMetadata(node, view.group);
  if (conflicts.length === 0) return { state: 'UpToDate', target };
  const message = `Someone else has set another value for ${conflicts.join(', ')}`;
  return { state: 'UpToDate', hold: { code: 'MetadataConflict', message }, target };
}
