import type { Write } from '../../fakes/memory-api/store.js';
import type { SimHost } from '../../fakes/host.js';
import {
  FIELD_MANAGER,
  type NodeObject,
  type PdbObject,
  type PodObject,
} from '../../model/objects.js';
import { poolLabel } from '../scenario/file.js';
import { INTENT, isTrue, type Act, type NodeRecord, type NodeState, type Update } from './nodes.js';
import type { Truth } from './truth.js';

// Keeps the truth about each node in step with the writes to the API server.

export function newRecord(truth: Truth, host: SimHost, state: NodeState): NodeRecord {
  const { name, uid = '' } = state.object.metadata;
  const earlier = [...truth.nodes.values()].findLast((is) => is.host === host);
  const { updates = [], update } = earlier ?? {};
  // A pod can outlive its Node object.
  const daemon = truth.pods.has(earlier?.daemon?.uid) ? earlier?.daemon : undefined;
  const created = truth.now();
  const node = { name, uid, host, created, state, deleted: false, updates, update, daemon };
  truth.nodes.set(uid, node);
  return node;
}

export function beginUpdate(truth: Truth, { node, after: { intent, bootId } }: Act): void {
  const { host, daemon, claimedAt = truth.now().at } = node;
  const group = truth.groupNamed(intent?.claim?.group);
  const seenAt = truth.history.lastLookBefore(claimedAt);
  const update: Update = {
    claim: intent?.claim?.id ?? '',
    pool: group?.pool ?? '',
    from: host.version,
    to: intent?.target ?? '',
    claimedAt,
    hostBootId: intent?.bootId ?? host.bootId,
    kubeletBootId: bootId,
    daemon: (daemon?.readySince ?? Infinity) < seenAt ? daemon?.uid : undefined,
    verified: false,
    vetted: !group?.gates.includes('after'),
    uncordoned: false,
    erased: false,
    failed: false,
  };
  node.update = update;
  node.updates.push(update);
  const attempt = truth.attempts.current(update.pool);
  if (attempt?.version === update.to) attempt.updates.add(update);
}

export function followNode(
  truth: Truth,
  node: NodeRecord,
  after: NodeState,
  { before: old, after: object, manager }: Write<NodeObject>,
): void {
  const now = truth.now();
  const { state: before, update } = node;
  const isController = manager === FIELD_MANAGER;
  if (old && poolsOf(old) !== poolsOf(object)) {
    node.former = { ...now, labels: { ...node.former?.labels, ...before.labels } };
  }
  const [claim, claimBefore] = [after, before].map(({ intent }) => intent?.claim?.id);
  if (claim && claim !== claimBefore) node.claimedAt = now.at;
  if (before.cordoned !== after.cordoned) node.cordonIsOsrolls = isController && after.cordoned;
  node.state = after;
  node.deleted = !object;
  node.out =
    after.cordoned || !after.ready ? (node.out ?? { ...now, byOsroll: isController }) : undefined;
  if (node.out && !claim) node.out = { ...node.out, byOsroll: false };
  if (update && !isController) {
    update.uncordoned ||= before.cordoned && !after.cordoned;
    const isErased = !!object && object.metadata.annotations?.[INTENT] === undefined;
    for (const one of node.updates) one.erased ||= isErased;
  }
  if (update && claimBefore === update.claim && !claim) update.releasedAt = now.at;
  refresh(truth, node);
}

export function followPod(truth: Truth, { before, after }: Write<PodObject>): void {
  const { metadata, spec } = after ?? before ?? { metadata: { name: '' } };
  if (after) truth.pods.set(metadata.uid, after);
  else truth.pods.delete(metadata.uid);
  if (metadata.ownerReferences?.[0]?.kind !== 'DaemonSet') return;
  const node = truth.existing().find(({ name }) => name === spec?.nodeName);
  if (!node) return;
  const isReady = !!after && isTrue(after, 'Ready');
  const readySince = isReady ? (node.daemon?.readySince ?? truth.now().at) : undefined;
  node.daemon = after && { uid: metadata.uid ?? '', readySince };
  refresh(truth, node);
}

/** Each is named after its app. */
export function followPdb({ exhausted }: Truth, { after }: Write<PdbObject>): void {
  if (after?.status?.disruptionsAllowed) exhausted.delete(after.metadata.name);
  else exhausted.add(after?.metadata.name);
}

/** After any change to the record. */
export function refresh(truth: Truth, node: NodeRecord): void {
  const { update, host, state } = node;
  if (update) {
    const hasBooted = host.bootId !== update.hostBootId && state.bootId !== update.kubeletBootId;
    update.verified ||= hasBooted && state.ready && host.version === update.to;
  }
  truth.history.record(node, truth.now().at);
}

function poolsOf(object: NodeObject | undefined): string {
  return Object.keys(object?.metadata.labels ?? {})
    .filter((key) => key.startsWith(poolLabel('')))
    .join();
}
