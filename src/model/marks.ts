import type { Taint } from '../rollout/rollout.js';
import type { Labels } from '../rollout/selector.js';

export const CLAIMED_LABEL = 'osroll.dev/claimed';
export const LOAD_BALANCER_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
/** Records which of a Node's labels and taints osroll added for its group. */
export const OWNED_ANNOTATION = 'osroll.dev/owned';

/** An autoscaler or a Spot handler taints a node that is to go, and by then heeds no opt-out. */
export const REMOVAL_TAINTS: ReadonlySet<string> = new Set([
  'ToBeDeletedByClusterAutoscaler',
  'karpenter.sh/disrupted',
  'karpenter.sh/disruption',
  'aws-node-termination-handler/spot-itn',
  'aws-node-termination-handler/asg-lifecycle-termination',
  'cloud.google.com/impending-node-termination',
]);

/** These only echo a cordon or an outage, and Kubernetes removes them some time after it has ended. */
export const ECHO_TAINTS: ReadonlySet<string> = new Set(
  ['unschedulable', 'not-ready', 'unreachable', 'network-unavailable'].map(
    (state) => `node.kubernetes.io/${state}`,
  ),
);

/** A drained node is empty, which is just what an autoscaler looks for. */
export const AUTOSCALER_OPT_OUTS: Labels = {
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true',
};

/** Set by people: a whole number that sorts nodes within a topology value, lowest first. */
export const ORDER_ANNOTATION = 'osroll.dev/order';

/** Under `steerPods`, on nodes that are still to be drained. */
export const DUE_TAINT: Taint = { key: 'osroll.dev/due', effect: 'PreferNoSchedule' };

export const KARPENTER_POOL_LABEL = 'karpenter.sh/nodepool';

/** On a canary that keeps the opt-outs after its claim: a copy of `undo`, should the intent be removed. */
export const GUARD_ANNOTATION = 'osroll.dev/guard';
