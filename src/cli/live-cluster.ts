import { ClusterCache } from '../controller/cache.js';
import type { Listener } from '../controller/ports.js';
import {
  LEASES,
  NODES,
  PDBS,
  PODS,
  VOLUME_ATTACHMENTS,
  type KubeApi,
  type KubeDeps,
  type Resource,
  type Scope,
} from '../kube/api.js';
import { heldForMs, LEASE_NAME, liveLeader, type LeaseObject } from '../kube/lease.js';
import { configMapLedger } from '../kube/ledger-store.js';
import { listPages } from '../kube/list.js';
import { decodeLedger } from '../ledger/codec.js';
import { assess } from '../planner/explain/rollout.js';
import type { World } from '../planner/input.js';
import type { KubeObject } from '../model/objects.js';
import type { Sighting } from '../render/status/status-text.js';
import { InputError } from '../runtime/errors.js';
import { MINUTE } from '../base/duration.js';

const MAX_CLOCK_SKEW_MS = 5 * MINUTE;

export function emptyCache(): ClusterCache {
  return new ClusterCache({ node() {}, workload() {}, rollouts() {}, live() {} });
}

/** The cluster as the controller would see it, read once. */
export async function readCluster(api: KubeApi, podScope: Scope = {}): Promise<ClusterCache> {
  const cache = emptyCache();
  const listeners = cache.listeners();
  async function fill<T extends KubeObject>(
    resource: Resource,
    listener: Listener<T>,
    scope?: Scope,
  ): Promise<void> {
    for await (const { items } of listPages<T>(api, resource, scope)) {
      for (const object of items) listener.put(object);
    }
  }
  await Promise.all([
    fill(NODES, listeners.nodes),
    fill(PODS, listeners.pods, podScope),
    fill(PDBS, listeners.pdbs),
    fill(VOLUME_ATTACHMENTS, listeners.volumeAttachments),
  ]);
  return cache;
}

/** Nothing, if no controller has ever run in the namespace. */
export async function readLedger(
  api: KubeApi,
  namespace: string,
): Promise<Pick<World, 'ledger' | 'ledgerBytes'> | undefined> {
  const stored = await configMapLedger(api, namespace).read();
  if (!stored) return undefined;
  const decoded = decodeLedger(stored.text);
  if (decoded.kind === 'ok') {
    return { ledger: decoded.ledger, ledgerBytes: Buffer.byteLength(stored.text) };
  }
  const advice = decoded.kind === 'newer' ? '. Run the newer release of osroll that wrote it' : '';
  throw new InputError(
    `the ledger in namespace ${namespace} cannot be read: ${decoded.problem}${advice}`,
  );
}

/** What the planner makes of the cluster and the stored ledger, whether or not a controller runs. */
export async function readStatus(
  deps: KubeDeps,
  namespace: string,
  { fleet, workloads }: ClusterCache,
): Promise<Sighting> {
  const stored = await readLedger(deps.api, namespace);
  const time = deps.clock.now();
  const status = stored && assess({ ...stored, fleet, workloads }, time);
  const leader = await leaderIn(deps, namespace);
  if (status) {
    const { pushProblem, forgeProblem } = stored.ledger.journal;
    const { gatesProblem } = stored.ledger.installation;
    return { time, leader, status, pushProblem, forgeProblem, gatesProblem };
  }
  throw new InputError(
    leader === undefined
      ? `no controller is running in namespace ${namespace}, and it has no ledger. If osroll is installed elsewhere, give --namespace`
      : `the controller in namespace ${namespace} has not written its ledger yet, and moves nothing until it has. That takes under a minute; if it lasts, read the log of its pod`,
  );
}

/** The Lease's times are another machine's. Only where that leaves doubt is a renewal waited for. */
async function leaderIn(deps: KubeDeps, namespace: string): Promise<string | undefined> {
  const lease = await deps.api.get<LeaseObject>(LEASES, { name: LEASE_NAME, namespace });
  const ageMs = Math.abs(deps.clock.now() - Date.parse(lease?.spec?.renewTime ?? ''));
  if (lease && ageMs < heldForMs(lease)) return lease.spec?.holderIdentity;
  return ageMs < MAX_CLOCK_SKEW_MS ? liveLeader(deps, namespace) : undefined;
}
