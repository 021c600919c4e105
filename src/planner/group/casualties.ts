import { formatDuration, MINUTE } from '../../base/duration.js';
import type { Progress } from '../../ledger/progress.js';
import type { Failure } from '../../ledger/published.js';
import { isMarkedForRemoval, ownsCordon, type NodeView } from '../../model/views.js';
import { isLedgerTrusted } from '../admission/rollout.js';
import type { Draft } from '../draft.js';
import type { GroupView } from '../facts.js';
import { illness } from '../node/health.js';
import { rebootCanaries } from '../reboot/canary.js';
import type { After, Before } from '../stages.js';
import { addFailures, failureOf } from './failures.js';
import { moveGroup } from './machine.js';

/** A DaemonSet's pod that is not Ready for less than this may only be restarting. */
const POD_RESTART_MS = MINUTE;

type Ailing = NonNullable<Progress['ailing']>[number];

/** Watches moved nodes until the version has soaked, because dying later is failing. */
export function watchMovedNodes(draft: Before<'casualties'>): asserts draft is After<'casualties'> {
  if (!isLedgerTrusted(draft)) return;
  const { fleet, workloads } = draft.input;
  let suspects: NodeView[] | undefined;
  for (const view of draft.groups()) {
    const { members, progress } = view;
    const hasCanaries = rebootCanaries(progress).length > 0;
    if (!isOnTrial(progress) && !hasCanaries) {
      if (progress.ailing) draft.noteProgress(progress.name, { ailing: undefined });
    } else if (progress.ailing || hasCanaries || members.moved.nodes.length > 0) {
      suspects ??= [...workloads.pods.unreadyDaemons.names()].flatMap(
        (name) => fleet.nodes.get(name) ?? [],
      );
      watchGroup(draft, view, new Set([...members.out, ...suspects]));
    }
  }
}

function watchGroup(draft: Draft, view: GroupView, suspects: ReadonlySet<NodeView>): void {
  const { group, members, progress } = view;
  const known = new Map(progress.ailing?.map((entry) => [entry.nodeUid, entry]));
  const ailing: Ailing[] = [];
  const failures: Failure[] = [];
  for (const node of suspects) {
    if (draft.ledger.claims.has(node.uid) || !members.all.has(node) || !isWatched(view, node))
      continue;
    const complaint = illness(draft, node);
    const since = known.get(node.uid)?.since;
    const wasWell = since === undefined || (node.ready && draft.now < since + POD_RESTART_MS);
    if (!complaint || (wasWell && isExcused(node))) continue;
    const entry = known.get(node.uid) ?? { node: node.name, nodeUid: node.uid, since: draft.now };
    ailing.push(entry);
    const { updateMs } = group.timeouts;
    if (failureOf(progress, node.uid) || !draft.reached(draft.timeoutAt(entry.since + updateMs)))
      continue;
    const message = `For ${formatDuration(updateMs)} since its update, the node ${complaint}`;
    failures.push({ node: node.name, nodeUid: node.uid, reason: 'NodeUnhealthy', message });
  }
  for (const { node, nodeUid } of known.values()) {
    if (draft.nodeOf({ node, nodeUid }) || failureOf(progress, nodeUid)) continue;
    const message = 'The Node turned unhealthy after its update, and was deleted';
    failures.push({ node, nodeUid, reason: 'NodeDeleted', message });
  }

  const isSame = ailing.length === known.size && ailing.every(({ nodeUid }) => known.has(nodeUid));
  if (!isSame) draft.noteProgress(group.name, { ailing: ailing.length > 0 ? ailing : undefined });
  if (failures.length > 0) failMoved(draft, view, failures);
}

function isOnTrial({ goingBack, soak }: Progress): boolean {
  return !goingBack && soak?.doneAt === undefined;
}

function isWatched({ members, progress }: GroupView, node: NodeView): boolean {
  if (isOnTrial(progress) && members.wasMoved(node)) return true;
  return rebootCanaries(progress).some(({ nodeUid }) => nodeUid === node.uid);
}

/** Whoever removes or repairs the node chose it while it was well, so the version is not the cause. */
function isExcused(node: NodeView): boolean {
  return isMarkedForRemoval(node) || (node.cordoned && !ownsCordon(node));
}

function failMoved(
  draft: Draft,
  { group, progress }: GroupView,
  failures: readonly Failure[],
): void {
  for (const failure of failures) {
    const from = draft.nodeOf(failure)?.intent?.moved?.from ?? progress.previous;
    draft.log({ type: 'failed', group: group.name, from, to: group.version, ...failure });
  }
  const halts = progress.failures.length + failures.length >= group.haltAfterFailures;
  if (halts) moveGroup(draft, group.name, 'reopen', undefined);
  addFailures(draft, group.name, failures);
}
