import { MINUTE, SECOND } from '../../../base/duration.js';
import type { PodObject } from '../../../model/objects.js';
import { appOf, mayStay } from '../../scenario/apps.js';
import {
  BLOCKING_LABEL,
  groupsSelecting,
  isControlPlane,
  isExpedited,
  isOpen,
  limitOf,
  ORDER,
  PAUSE_MS,
  poolLabel,
  selects,
  SPECIAL_APPS,
  TIER,
  ZONE_LABEL,
} from '../../scenario/file.js';
import { awaitsVerdict, isActivating, REPORT, type NodeRecord } from '../../truth/nodes.js';
import { mayBeLate } from '../../truth/standing.js';
import { STORING_MS } from '../../truth/truth.js';
import {
  never,
  nodesOf,
  ofGroup,
  ofNode,
  type Case,
  type NodeCase,
  type Predicate,
} from './case.js';
import type { Wait } from './past.js';

/** When each reason for which a node waits for a slot is true. */
export const OF_A_SLOT = {
  SlotResting: ofGroup(({ truth, past, group }) => {
    const restMs = truth.now().at - past.claimEndedAt(group) - truth.clockSpreadMs;
    return truth.has('pauseBetweenNodes') && restMs < PAUSE_MS + STORING_MS;
  }),
  BudgetFull: ofGroup((given) => {
    const { group, truth } = given;
    const out = outBesides(given).filter(
      ({ name, state, former, update }) =>
        selects(group, state.labels) ||
        (truth.refused.has(name) &&
          poolLabel(group.pool) in { ...former?.labels, ...state.labels }) ||
        truth.groupNamed(state.intent?.claim?.group)?.pool === group.pool ||
        update?.pool === group.pool,
    );
    return out.length >= limitOf(group.maxUnavailable, nodesOf(given).length);
  }),
  TotalBudgetFull(given) {
    const { file, truth } = given;
    const managed = truth.existing().filter((is) => groupsSelecting(file, is.state.labels)[0]);
    const limit = file.maxUnavailableTotal;
    return limit !== undefined && outBesides(given).length >= limitOf(limit, managed.length);
  },
  ControlPlaneBusy: ofNode(
    (given) =>
      isControlPlane(given.node.state.labels) &&
      outBesides(given).some(({ state }) => isControlPlane(state.labels)),
  ),
  TopologyBusy: ofNode((given) => {
    const zone = given.node.state.labels[ZONE_LABEL];
    const isElsewhere = (is: NodeRecord): boolean =>
      is.deleted || is.state.labels[ZONE_LABEL] !== zone;
    return !!given.group?.byZone && outBesides(given).some(isElsewhere);
  }),
  DownloadPending: ofNode(
    ({ node: { state } }) => !!state.report?.can.predownload || state.report?.state === 'busy',
  ),
  Queued: ofGroup(({ file, group, snapshot: { time } }) => {
    const isHurried = isExpedited(group, group.expedite?.version ?? '', time);
    return !(file.paused || group.paused) && (isOpen(file, group, time) || isHurried);
  }),
} satisfies Record<string, Predicate>;

/** When each reason for which a node is left alone, or kept by its pods, is true. */
export const OF_A_NODE = {
  NoGroup: ofNode(({ file, node }) => groupsSelecting(file, node.state.labels).length === 0),
  GroupOverlap: ofNode(({ file, node }) => groupsSelecting(file, node.state.labels).length > 1),
  NoAgent: ofNode(({ node }) => node.state.object.metadata.annotations?.[REPORT] === undefined),
  BadOrder: ofNode(
    ({ node }) => !/^-?\d+$/.test(node.state.object.metadata.annotations?.[ORDER] ?? '0'),
  ),
  JoinedLater: ofNode(
    ({ truth, file, group, node }) =>
      file.settings.includes('joinedNodes') && !!group && mayBeLate(truth, group, node),
  ),
  BadReport: never,
  ProtocolMismatch: never,
  AgentTooOld: ofNode(({ node }) => node.state.report?.protocols.includes(2) === false),
  CannotUpdate: ofNode(({ node }) => node.host.can.update === false),
  CannotGoBack: ofNode(({ node }) => node.host.can.goBack === false),
  HostUnfit: ofNode(({ truth, node }) => truth.troubledHosts.has(node.host) || !node.host.isUp),
  NodeSkipped: never,
  NodeHeld: ofNode(({ node }) => node.state.held),
  CordonedByOther: ofNode(({ node }) => node.state.cordoned && !node.cordonIsOsrolls),
  NodeNotReady: ofNode(({ node }) => !node.state.ready),
  NodeDeleting: ofNode(({ node }) => node.state.leaving),
  NodeDown: ofNode(({ truth, node }) => !!truth.history.sampleOf(node)?.ailing),
  // Only an agent's answer can show that a host is not armed.
  HostArmed: ofNode(({ node: { state } }) => {
    const { intent, report } = state;
    const isDisarmed = report?.id === intent?.id && report?.state === 'ready';
    return intent?.wanted === 'reset-state' && !isDisarmed;
  }),
  MetadataConflict: ofNode(({ node, group }) => {
    const tier = node.state.labels[TIER];
    return !!group?.tier && tier !== undefined && tier !== group.tier;
  }),

  BlockingPod: hasPod(({ metadata }) => BLOCKING_LABEL in (metadata.labels ?? {})),
  PdbExhausted: hasPod(({ metadata }, { truth }) => truth.exhausted.has(metadata.labels?.['app'])),
  PdbOverlap: never,
  UnmanagedPod: hasPod(({ metadata }) => !metadata.ownerReferences),
  EmptyDirPod: never,
} satisfies Record<string, Predicate>;

/** When each step that a node is said to be in is truly under way. */
export const OF_A_STEP = {
  AgentPending: ofNode(({ node, truth }) => {
    const { intent, report } = node.state;
    const isAwaited = report?.id !== intent?.id || report?.state === 'busy';
    // The controller's next write, or the live check before it, may be what is late.
    return isAwaited || !!intent?.claim || truth.refused.has(node.name);
  }),
  GatePending: ofNode(({ node, truth, group }) => {
    const { gates = [] } = truth.groupNamed(node.state.intent?.claim?.group) ?? group ?? {};
    return gates.includes('before') || gates.includes('after');
  }),
  LoadBalancerDelay: ofNode(
    ({ node, group }) => node.state.cordoned && !!group?.leavesLoadBalancers,
  ),
  PodsStopping: ofNode(
    ({ truth, file, node }) =>
      !node.state.cordoned || truth.podsOn(node).some((pod) => !mayStay(pod, file)),
  ),
  PodsFinishing: hasPod(
    (pod, { truth }) => truth.has('waitForPods') && appOf(pod) === SPECIAL_APPS.waitForPods,
  ),
  VolumesAttached: never,
  BootPending: ofNode(({ node }) => isActivating(node.state) || node.updates.length > 0),
} satisfies Record<string, Predicate>;

/** When each trouble, which a node keeps showing for a while, has truly befallen it. */
export const OF_TROUBLE = {
  AgentSilent: ofNode((given) => hasWaited(given, 'unanswered', MINUTE)),
  DownloadFailed: ofNode(
    ({ truth, node: { host } }) => truth.troubledHosts.has(host) || host.boots.length > 0,
  ),
  DownloadTimeout: ofNode((given) => hasWaited(given, 'unfinished', MINUTE)),
  GateFailed: ofNode(({ past, node }) => past.had(node, 'before gate')),
  EvictionForbidden: never,
  PodsReturning: ofNode(({ past, node }) => past.longestMs(node, 'cordoned') > 0),
  DrainTimeout: ofNode((given) => hasWaited(given, 'cordoned', 2 * MINUTE)),
  WriteRefused: ofNode(({ truth, node }) => truth.refused.has(node.name)),
  Uncordoned: ofNode(({ past, node }) => past.had(node, 'uncordoned')),
  UnexpectedReboot: ofNode(({ node }) => node.host.boots.length > 0),
  TargetChanged: ofNode(({ node, group }) => node.state.intent?.target !== group?.version),

  // The checker of true failures has judged each of these when it was logged.
  ActivationFailed: hasFailed(({ truth, node }) => truth.troubledHosts.has(node.host)),
  FallbackBoot: hasFailed(({ node }) => node.host.boots.length > 0),
  RebootIneffective: hasFailed(({ node }) => node.host.keepsAsking),
  UpdateTimeout: hasFailed(({ node }) => node.updates.length > 0),
  AfterGateFailed: hasFailed(({ past, node }) => past.had(node, 'after gate')),
  NodeUnhealthy: hasFailed(({ node }) => node.updates.length > 0),
  NodeDeleted: ({ truth, past }) =>
    [...truth.nodes.values()].some((node) => node.deleted && past.had(node, 'failed')),
} satisfies Record<string, Predicate>;

/** The others that are out of service or claimed. A claim outlives its Node for a while. */
function outBesides({ truth, node: own }: Case): NodeRecord[] {
  return [...truth.nodes.values()].filter((node) => {
    const { state, deleted, name, update } = node;
    if (name === own?.name && !deleted) return false;
    const hasLostDaemon = !!update && !!truth.history.sampleOf(node)?.ailing;
    const isClaimed = !!state.intent?.claim || truth.refused.has(name);
    if (isClaimed) return true;
    return deleted ? awaitsVerdict(node) : state.cordoned || !state.ready || hasLostDaemon;
  });
}

function hasPod(isCause: (pod: PodObject, given: Case) => boolean): Predicate {
  return ofNode((given) => given.truth.podsOn(given.node).some((pod) => isCause(pod, given)));
}

function hasFailed(isCause: (given: NodeCase) => boolean): Predicate {
  return ofNode((given) => given.past.had(given.node, 'failed') && isCause(given));
}

/** Allowance: a timeout runs from the decision, by the controller's clock, and the write follows. */
function hasWaited({ past, node, truth }: NodeCase, what: Wait, timeoutMs: number): boolean {
  const waitedMs = past.longestMs(node, what) + truth.clockSpreadMs + 15 * SECOND;
  return waitedMs >= timeoutMs || truth.refused.has(node.name);
}
