import { decodeIntent, type Intent } from '../intent/intent.js';
import { HOLD_ANNOTATION, INTENT_ANNOTATION, REPORT_ANNOTATION } from '../intent/protocol.js';
import { decodeReport, type Report } from '../intent/report.js';
import { isFailure, isReasonCode, type Hold } from '../ledger/reasons.js';
import type { Taint } from '../rollout/rollout.js';
import type { Labels } from '../rollout/selector.js';
import { decodeHookRecord, HOOKS_ANNOTATION, type HookRecord } from './hook-record.js';
import {
  AUTOSCALER_OPT_OUTS,
  DUE_TAINT,
  GUARD_ANNOTATION,
  ORDER_ANNOTATION,
  OWNED_ANNOTATION,
  REMOVAL_TAINTS,
} from './marks.js';
import {
  FIELD_MANAGER,
  type NodeObject,
  type ObjectCondition,
  type ObjectMeta,
} from './objects.js';

// What the rules need of an object, and no more: a large cluster's worth is kept in memory.

export interface NodeView {
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly createdAt: number;
  readonly deleting: boolean;
  readonly labels: Labels;
  /** Only those that osroll reads or writes. */
  readonly annotations: Labels;
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
  /** The API server names another writer for the cordon. */
  readonly cordonedByOther: boolean;
  /** Ready, and without `NetworkUnavailable`. */
  readonly ready: boolean;
  /** Why it is not, and since when by the cluster's clock. */
  readonly outage?: { readonly isNetwork: boolean; readonly since?: number };
  readonly bootId: string;
  readonly machineId?: string;
  /** From `osroll.dev/order`. Absent without it, or if it is no whole number. */
  readonly order?: number;
  readonly intent?: Intent;
  readonly hookRecord?: HookRecord;
  readonly report?: Report;
  /** Why there is a report annotation but no report. */
  readonly reportProblem?: string;
}

const KEPT_ANNOTATIONS = [
  INTENT_ANNOTATION,
  REPORT_ANNOTATION,
  HOLD_ANNOTATION,
  GUARD_ANNOTATION,
  ORDER_ANNOTATION,
  OWNED_ANNOTATION,
  ...Object.keys(AUTOSCALER_OPT_OUTS),
];

export function toNodeView({ metadata, spec, status }: NodeObject): NodeView {
  const annotations: Record<string, string> = {};
  for (const key of KEPT_ANNOTATIONS) {
    const value = metadata.annotations?.[key];
    if (value !== undefined) annotations[key] = value;
  }
  const intent = annotations[INTENT_ANNOTATION];
  const reportText = annotations[REPORT_ANNOTATION];
  const report = reportText === undefined ? undefined : decodeReport(reportText);
  const cordoned = spec?.unschedulable === true;
  const order = annotations[ORDER_ANNOTATION] ?? '';
  const outage = outageOf(status?.conditions);
  return {
    name: metadata.name,
    uid: metadata.uid ?? metadata.name,
    resourceVersion: metadata.resourceVersion ?? '',
    createdAt: createdAt(metadata),
    deleting: metadata.deletionTimestamp !== undefined,
    labels: metadata.labels ?? {},
    annotations,
    taints: spec?.taints ?? [],
    cordoned,
    cordonedByOther: cordoned && isCordonManagedByOther(metadata),
    ready: !outage,
    outage,
    bootId: status?.nodeInfo?.bootID ?? '',
    // Machines that were cloned from one image can share their machine id.
    machineId: status?.nodeInfo?.systemUUID || status?.nodeInfo?.machineID || undefined,
    order: /^\s*[+-]?\d{1,15}\s*$/.test(order) ? Number(order) : undefined,
    intent: intent === undefined ? undefined : decodeIntent(intent).value,
    hookRecord: decodeHookRecord(metadata.annotations?.[HOOKS_ANNOTATION]),
    report: report?.value,
    reportProblem: report?.problem,
  };
}

/** False for a heartbeat, which changes only the resource version. */
export function nodeChanged(before: NodeView, after: NodeView): boolean {
  const differs = (key: string): boolean => before.annotations[key] !== after.annotations[key];
  if (KEPT_ANNOTATIONS.some(differs)) return true;
  const ignored = { resourceVersion: '', intent: undefined, report: undefined };
  return JSON.stringify({ ...before, ...ignored }) !== JSON.stringify({ ...after, ...ignored });
}

/** Out of service, whoever caused it. */
export function isOut(node: NodeView): boolean {
  return node.cordoned || !node.ready;
}

export function ownsCordon(node: NodeView): boolean {
  return node.cordoned && node.intent?.undo?.cordon === true && !node.cordonedByOther;
}

/** The failure that the node's intent records. */
export function failureOn({ intent }: NodeView): Hold | undefined {
  const { code, message = '' } = intent?.setback ?? {};
  return isReasonCode(code) && isFailure({ code }) ? { code, message } : undefined;
}

const CONTROL_PLANE_LABELS = ['control-plane', 'master', 'etcd'].map(
  (role) => `node-role.kubernetes.io/${role}`,
);

export function isControlPlane({ labels }: Pick<NodeView, 'labels'>): boolean {
  return CONTROL_PLANE_LABELS.some((label) => label in labels);
}

/** The taint by which something has said that it will remove the node. */
export function removalTaint({ taints }: NodeView): Taint | undefined {
  return taints.find(({ key }) => REMOVAL_TAINTS.has(key));
}

export function hasDueTaint({ taints }: NodeView): boolean {
  return taints.some(({ key }) => key === DUE_TAINT.key);
}

export function isMarkedForRemoval(node: NodeView): boolean {
  return node.deleting || removalTaint(node) !== undefined;
}

/** This sees through an uncordon and a new cordon that came between two looks at the Node. */
function isCordonManagedByOther({ managedFields = [] }: ObjectMeta): boolean {
  return managedFields.some(
    ({ manager, fieldsV1 }) =>
      manager !== FIELD_MANAGER && 'f:unschedulable' in (fieldsV1?.['f:spec'] ?? {}),
  );
}

export function createdAt({ creationTimestamp }: ObjectMeta): number {
  return creationTimestamp ? Date.parse(creationTimestamp) : 0;
}

export function isReady(conditions: readonly ObjectCondition[] = []): boolean {
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}

function outageOf(conditions: readonly ObjectCondition[] = []): NodeView['outage'] {
  const isNetwork = isReady(conditions);
  const cause = conditions.find(({ type, status }) =>
    isNetwork ? type === 'NetworkUnavailable' && status === 'True' : type === 'Ready',
  );
  if (isNetwork && !cause) return undefined;
  return { isNetwork, since: Date.parse(cause?.lastTransitionTime ?? '') || undefined };
}
