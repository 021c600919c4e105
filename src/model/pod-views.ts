import type { Taint } from '../rollout/rollout.js';
import { LONGEST_ANNOTATION, type Labels, type Selector } from '../rollout/selector.js';
import {
  keyOf,
  type ObjectMeta,
  type PdbObject,
  type PodObject,
  type Toleration,
} from './objects.js';
import { rivalOf } from './rivals.js';
import { createdAt, isReady } from './views.js';

// What the rules need of pods and their budgets, and no more: a large cluster's worth is kept in memory.

export interface PodView {
  readonly name: string;
  readonly namespace: string;
  readonly uid: string;
  readonly node?: string;
  readonly createdAt: number;
  readonly labels: Labels;
  readonly annotations?: Labels;
  /** The UID of its controller. */
  readonly owner?: string;
  /** A mirror or DaemonSet pod, which has nowhere else to go. */
  readonly tiedToNode: boolean;
  /** Its DaemonSet, as `namespace/name`. */
  readonly daemonSet?: string;
  /** Absent where it has only those that every pod is given. */
  readonly tolerations?: readonly Toleration[];
  readonly phase: 'pending' | 'running' | 'finished';
  readonly ready: boolean;
  readonly terminating: boolean;
  /** When the grace period of a terminating pod ends. */
  readonly stopsBy?: number;
  /** Its controller makes the next pod only once this one is gone, as a StatefulSet does. */
  readonly isReplacedLate?: boolean;
  readonly hasEmptyDir: boolean;
  /** The other updater that it is. */
  readonly rival?: string;
  /** Its PersistentVolumeClaims, as `namespace/name`. */
  readonly volumeClaims?: readonly string[];
}

export interface PdbView {
  readonly name: string;
  readonly namespace: string;
  readonly resourceVersion: string;
  /** Absent: it selects no pod. */
  readonly selector?: Selector;
  readonly allowed: number;
  readonly letsUnreadyGo: boolean;
  /** All its pods are healthy, so it will never allow more than it does now. */
  readonly isWhole?: boolean;
}

const REPLACES_AT_ONCE = new Set(['ReplicaSet', 'ReplicationController', 'Job']);

export function toPodView({ metadata, spec, status }: PodObject): PodView {
  const owner = metadata.ownerReferences?.find((reference) => reference.controller);
  const volumes = spec?.volumes ?? [];
  const isMirror = metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;
  const isDaemon = owner?.kind === 'DaemonSet';
  return {
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    uid: metadata.uid ?? metadata.name,
    node: spec?.nodeName,
    createdAt: createdAt(metadata),
    labels: metadata.labels ?? {},
    annotations: isDaemon ? undefined : shortAnnotations(metadata),
    owner: owner?.uid,
    tiedToNode: isMirror || isDaemon,
    daemonSet: isDaemon ? `${metadata.namespace}/${owner.name}` : undefined,
    tolerations: isDaemon ? undefined : ownTolerations(spec),
    phase: podPhase(status?.phase),
    ready: isReady(status?.conditions),
    terminating: metadata.deletionTimestamp !== undefined,
    stopsBy: Date.parse(metadata.deletionTimestamp ?? '') || undefined,
    isReplacedLate: (owner && !REPLACES_AT_ONCE.has(owner.kind)) || undefined,
    hasEmptyDir: volumes.some((volume) => volume.emptyDir),
    rival: rivalOf({ metadata, spec }),
    volumeClaims: volumeClaimsOf({ metadata, spec }),
  };
}

/** Has a new view share what it has in common with a replica's, which is much of a cache's memory. */
export function shareWith(replica: PodView | undefined, pod: PodView): PodView {
  if (!replica?.owner || replica.owner !== pod.owner) return pod;
  const [common, own] = [replica, pod].map(
    ({ namespace, owner, labels, annotations, daemonSet, tolerations }) => ({
      namespace,
      owner,
      labels,
      annotations,
      daemonSet,
      tolerations,
    }),
  );
  return JSON.stringify(common) === JSON.stringify(own) ? Object.assign(pod, common) : pod;
}

export function toPdbView({ metadata, spec, status }: PdbObject): PdbView {
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  // The API server refuses evictions until the status has caught up with the spec.
  const isCurrent = (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  return {
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    selector: spec?.selector,
    allowed: isCurrent ? disruptionsAllowed : 0,
    isWhole: isCurrent && currentHealthy >= (status?.expectedPods ?? Infinity),
    letsUnreadyGo:
      spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
      (desiredHealthy > 0 && currentHealthy >= desiredHealthy),
  };
}

export const CORDON_TAINT: Taint = {
  key: 'node.kubernetes.io/unschedulable',
  effect: 'NoSchedule',
};

export function tolerates({ tolerations = [] }: PodView, taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

function ownTolerations({ tolerations = [] }: PodObject['spec'] = {}): Toleration[] | undefined {
  const own = tolerations.filter(
    ({ key }) => key !== 'node.kubernetes.io/not-ready' && key !== 'node.kubernetes.io/unreachable',
  );
  return own.length > 0 ? own : undefined;
}

function podPhase(phase: string | undefined): PodView['phase'] {
  if (phase === 'Succeeded' || phase === 'Failed') return 'finished';
  return phase === 'Pending' ? 'pending' : 'running';
}

/** The annotations that a selector can ask for. */
function shortAnnotations({ annotations = {} }: ObjectMeta): Labels | undefined {
  const short = Object.entries(annotations).filter(
    ([, value]) => value.length <= LONGEST_ANNOTATION,
  );
  return short.length > 0 ? Object.fromEntries(short) : undefined;
}

function volumeClaimsOf({ metadata, spec }: PodObject): string[] | undefined {
  const keys = (spec?.volumes ?? []).flatMap(({ name, persistentVolumeClaim, ephemeral }) => {
    const claim = ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName;
    return claim === undefined ? [] : [keyOf({ namespace: metadata.namespace, name: claim })];
  });
  return keys.length > 0 ? keys : undefined;
}
