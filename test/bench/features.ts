import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { DAY } from '../../src/base/duration.js';
import { createOrder } from '../../src/kube/order-store.js';
import { nodeName, ZONE, ZONES } from './large-fleet.js';
import type { Stage } from './stage.js';

/** How a large rollout is set up. */
export interface Setup {
  flags: string[];
  defaults: object;
  spec: object;
  /** How many nodes download, and how many boot. */
  downloads: number;
  boots: number;
  /** Called once the target has been accepted. */
  giveOrders: () => Promise<void>;
}

export async function plainUpdate(_: Stage, size: number): Promise<Setup> {
  return { flags: [], defaults: {}, spec: {}, downloads: size, boots: size, async giveOrders() {} };
}

const NO_SUCH_POD = [{ matchLabels: { app: 'none' } }];

/** Two zones are updated after an approval, with one node skipped, while the third is only rebooted. */
export async function everyFeature({ cluster }: Stage, size: number): Promise<Setup> {
  const url = await serveDesk(cluster.signal);
  const [gates, address] = ['gates.yaml', 'address'].map((name) => join(cluster.folder(), name));
  await writeFile(gates, JSON.stringify({ hooks: { desk: { http: { url } } } }));
  await writeFile(address, url);
  const inZones = (...values: string[]) => ({
    matchExpressions: [{ key: ZONE, operator: 'In', values }],
  });
  const defaults = {
    version: undefined,
    steerPods: true,
    pauseBetweenNodes: '1s',
    hooks: { around: ['desk'] },
    reboot: { whenRequired: true, maxUptime: '30d' },
    drain: {
      waitForPods: NO_SUCH_POD,
      ignorePods: NO_SUCH_POD,
      evictLast: [{ matchLabels: { app: 'service-1' } }],
      forceAfter: '10m',
    },
  };
  const groups = {
    workers: { selector: inZones(ZONES[0], ZONES[1]), version: '1.1.0', approval: 'required' },
    rebooted: { selector: inZones(ZONES[2]), reboot: { ...defaults.reboot, request: 'microcode' } },
  };
  return {
    flags: ['--gates', gates, '--notify-url-file', address, '--notify-each-node'],
    defaults,
    spec: { groups },
    downloads: size - Math.floor(size / ZONES.length) - 1,
    boots: size - 1,
    async giveOrders() {
      const until = new Date(Date.now() + DAY).toISOString();
      const author = { by: 'bench', reason: 'A benchmark' };
      for (const order of [
        { id: 'skip', order: 'skip', node: nodeName(0), until },
        { id: 'approve', order: 'approve', group: 'workers', version: '1.1.0' },
      ] as const)
        await createOrder(cluster.api, 'osroll', { ...order, ...author });
    },
  };
}

/** Passes every hook, and takes every notification. */
async function serveDesk(signal: AbortSignal) {
  const server = createServer((request, response) => {
    request.resume().on('end', () => response.end('{"outcome":"pass"}'));
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, signal }), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
