import { randomBytes } from 'node:crypto';
import { SECOND } from '../base/duration.js';
import { hasStatus, type KubeApi, type KubeDeps } from '../kube/api.js';
import { createOrder, type NewOrder } from '../kube/order-store.js';
import { describeOrder, type Receipt, type Request } from '../ledger/orders.js';
import type { KubeObject } from '../model/objects.js';
import { factsOf } from '../planner/explain/rollout.js';
import type { Facts } from '../planner/facts.js';
import { objectionTo } from '../planner/orders/objections.js';
import { renderOutcome, whyUntaken } from '../render/status/orders.js';
import { sleep } from '../runtime/clock.js';
import { InputError } from '../runtime/errors.js';
import { withKube, type NamespacedKubeOptions } from './kube-options.js';
import { readCluster, readLedger, readStatus } from './live-cluster.js';

const POLL_MS = SECOND / 5;
const SELF_REVIEWS = {
  apiVersion: 'authentication.k8s.io/v1',
  kind: 'SelfSubjectReview',
  plural: 'selfsubjectreviews',
};

interface SelfReview extends KubeObject {
  status?: { userInfo?: { username?: string } };
}

export interface OrderOptions extends NamespacedKubeOptions {
  readonly reason?: string;
  readonly wait: number;
}

/** Checks an order, stores it, waits for the controller to take it, and says what follows. */
export function giveOrder(
  options: OrderOptions,
  requestOf: (facts: Facts) => Request,
): Promise<void> {
  const { namespace, reason } = options;
  return withKube(options, async (deps) => {
    const cache = await readCluster(deps.api);
    const stored = await readLedger(deps.api, namespace);
    if (!stored) {
      throw new InputError(
        `namespace ${namespace} has no ledger. If osroll is installed elsewhere, give --namespace`,
      );
    }
    const { fleet, workloads } = cache;
    const facts = factsOf({ ...stored, fleet, workloads }, deps.clock.now());
    const request = requestOf(facts);
    const objection = objectionTo(facts, request);
    if (objection) throw new InputError(objection);

    const id = `${request.order}-${randomBytes(4).toString('hex')}`;
    await store(deps.api, namespace, { ...request, id, by: await whoAmI(deps.api), reason });
    const taken = await untilTaken(deps, options, id);
    if (taken?.refused) throw new InputError(taken.refused);
    const sighting = await readStatus(deps, namespace, cache);
    if (taken) return void process.stdout.write(renderOutcome({ ...request, id }, sighting));
    throw new InputError(`order ${id} is stored, but ${whyUntaken(sighting)}`);
  });
}

async function whoAmI(api: KubeApi): Promise<string> {
  const { status } = await api.create<SelfReview>(SELF_REVIEWS, { metadata: { name: '' } });
  return status?.userInfo?.username ?? '';
}

async function store(api: KubeApi, namespace: string, order: NewOrder): Promise<void> {
  try {
    await createOrder(api, namespace, order);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const role = order.order === 'approve' ? 'osroll-approver' : 'osroll-on-call';
    throw new InputError(
      `${order.by} may not ${describeOrder(order)}; the role ${role} allows that. The API server said: ${error.message}`,
    );
  }
}

async function untilTaken(
  { api, clock }: KubeDeps,
  { namespace, wait }: OrderOptions,
  id: string,
): Promise<Receipt | undefined> {
  const deadline = clock.monotonic() + wait;
  const never = new AbortController().signal;
  for (;;) {
    const { ledger } = (await readLedger(api, namespace)) ?? {};
    const taken = ledger?.receipts?.find((receipt) => receipt.id === id);
    if (taken || clock.monotonic() >= deadline) return taken;
    await sleep(clock, POLL_MS, never);
  }
}
