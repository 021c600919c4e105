import { decodeUndo, type Intent, type Undo } from '../../intent/intent.js';
import { INTENT_ANNOTATION, REBOOT_PROTOCOL } from '../../intent/protocol.js';
import type { Claim } from '../../ledger/claim.js';
import {
  AUTOSCALER_OPT_OUTS,
  CLAIMED_LABEL,
  DUE_TAINT,
  GUARD_ANNOTATION,
  LOAD_BALANCER_LABEL,
} from '../../model/marks.js';
import type { NodePatch } from '../../model/objects.js';
import { hasDueTaint, ownsCordon, type NodeView } from '../../model/views.js';
import type { DrainPolicy, Taint } from '../../rollout/rollout.js';
import type { Labels } from '../../rollout/selector.js';

export type Request = Omit<Intent, 'protocol' | 'undo'>;

/** `keep` leaves the cordon as it is: it neither takes one nor lifts osroll's own. */
export type CordonState = 'in' | 'keep' | 'out' | 'out-of-load-balancers';

/**
 * The patch that gives a Node this intent and the marks that go with it, or nothing if it has them.
 * A mark and its entry in `undo` are written together, and a mark that was there before gets none.
 */
export function intentPatch(
  node: NodeView,
  request: Request,
  state: CordonState = 'in',
): NodePatch | undefined {
  const before = undoOf(node);
  const isExcluded =
    state === 'out-of-load-balancers' ||
    (state !== 'in' && before?.labels.includes(LOAD_BALANCER_LABEL));
  const labels = mark(node.labels, before?.labels, {
    ...(request.claim && { [CLAIMED_LABEL]: 'true' }),
    ...(isExcluded && { [LOAD_BALANCER_LABEL]: 'true' }),
  });
  const isKept = request.claim ?? request.guard;
  const annotations = mark(
    node.annotations,
    before?.annotations,
    isKept ? AUTOSCALER_OPT_OUTS : {},
    before?.restore ?? {},
  );
  const cordons = state !== 'in' && state !== 'keep' && !node.cordoned;
  const uncordons = state === 'in' && ownsCordon(node);
  const cordon = cordons || (ownsCordon(node) && !uncordons);

  const intent: Intent = {
    protocol: protocolFor(request),
    ...request,
    rebooted: request.rebooted ?? node.intent?.rebooted,
    maxUptimeSeconds: node.intent?.maxUptimeSeconds,
    undo: isKept
      ? {
          cordon,
          labels: labels.owned,
          annotations: annotations.owned,
          restore: annotations.restore,
        }
      : undefined,
  };
  const text = JSON.stringify(intent);
  const guard = request.guard ? JSON.stringify(intent.undo) : undefined;
  if (guard !== node.annotations[GUARD_ANNOTATION])
    (annotations.changes ??= {})[GUARD_ANNOTATION] = guard ?? null;
  const isUnchanged =
    text === node.annotations[INTENT_ANNOTATION] &&
    !cordons &&
    !labels.changes &&
    !annotations.changes;
  if (isUnchanged) return undefined;
  return {
    metadata: {
      resourceVersion: node.resourceVersion,
      labels: labels.changes,
      annotations: { ...annotations.changes, [INTENT_ANNOTATION]: text },
    },
    ...(cordons && { spec: { unschedulable: true, taints: withoutDueTaint(node) } }),
    ...(uncordons && { spec: { unschedulable: null } }),
  };
}

function undoOf({ intent, annotations }: NodeView): Undo | undefined {
  return intent?.undo ?? decodeUndo(annotations[GUARD_ANNOTATION]);
}

/** The Node's taints without that of `steerPods`, if it has that one. */
export function withoutDueTaint(node: NodeView): Taint[] | undefined {
  return hasDueTaint(node) ? node.taints.filter(({ key }) => key !== DUE_TAINT.key) : undefined;
}

/** The lowest that can say it, so that an agent which is downgraded meanwhile still follows. */
function protocolFor({ rebootOnly, wanted }: Request): number {
  return rebootOnly && wanted !== 'stabilize' && wanted !== 'reset-state' ? REBOOT_PROTOCOL : 1;
}

const MARK_KEYS = [CLAIMED_LABEL, LOAD_BALANCER_LABEL, ...Object.keys(AUTOSCALER_OPT_OUTS)];

/** The marks of osroll's kinds that someone else has put on the Node. */
export function foreignMarksOn(node: NodeView): string[] | undefined {
  const { labels, annotations } = node;
  const undo = undoOf(node);
  const own = [...(undo?.labels ?? []), ...(undo?.annotations ?? [])];
  const keys = MARK_KEYS.filter(
    (key) => (key in labels || key in annotations) && !own.includes(key),
  );
  return keys.length > 0 ? keys : undefined;
}

/** A claimed Node whose intent was removed or spoilt, with the record of osroll's marks rebuilt. */
export function withIntentRestored(node: NodeView, claim: Claim, policy?: DrainPolicy): NodeView {
  if (node.intent || !(CLAIMED_LABEL in node.labels)) return node;
  const excludes = policy?.loadBalancerDelayMs !== undefined;
  const own = MARK_KEYS.filter(
    (key) => !claim.foreignMarks?.includes(key) && (excludes || key !== LOAD_BALANCER_LABEL),
  );
  const isTooEarly = !claim.keptCordon && (claim.phase === 'gating' || claim.phase === 'opening');
  const undo = {
    // A cordon that has been lifted is on record too, or osroll would put it back at once.
    cordon:
      claim.startedAt !== undefined || (node.cordoned && !node.cordonedByOther && !isTooEarly),
    labels: own.filter((key) => key in node.labels),
    annotations: own.filter((key) => key in node.annotations),
  };
  return { ...node, intent: { protocol: 0, id: 'lost', wanted: 'stabilize', undo } };
}

interface Marks {
  readonly owned: string[];
  changes?: Record<string, string | null>;
  restore?: Record<string, string>;
}

/** With `replaced`, a mark that has another value is overwritten, and gets that value back later. */
function mark(
  present: Labels,
  ownedBefore: readonly string[] = [],
  wanted: Labels,
  replaced?: Labels,
): Marks {
  const marks: Marks = { owned: [] };
  for (const [key, value] of Object.entries(wanted)) {
    const isMissing = !(key in present);
    const other = replaced && present[key] !== value ? present[key] : undefined;
    if (isMissing || other !== undefined) (marks.changes ??= {})[key] = value;
    if (isMissing || ownedBefore.includes(key) || other !== undefined) marks.owned.push(key);
    const earlier = other ?? replaced?.[key];
    if (earlier !== undefined) (marks.restore ??= {})[key] = earlier;
  }
  for (const key of ownedBefore) {
    if (!(key in wanted) && key in present) (marks.changes ??= {})[key] = replaced?.[key] ?? null;
  }
  return marks;
}
