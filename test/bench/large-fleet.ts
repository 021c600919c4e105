import { runAgent } from '../../src/agent/agent.js';
import { NODES, PODS } from '../../src/kube/api.js';
import { inform } from '../../src/kube/informer.js';
import { ownNode } from '../../src/kube/own-node.js';
import type { NodeObject } from '../../src/model/objects.js';
import { systemClock } from '../../src/runtime/clock.js';
import { SimHost } from '../../src/fakes/host.js';
import { runInEveryBoot } from '../../src/fakes/machine.js';
import type { Stage } from './stage.js';

export const PODS_PER_NODE = 10;
export const ZONE = 'topology.kubernetes.io/zone';
export const ZONES = ['eu-central-1a', 'eu-central-1b', 'eu-central-1c'];
const WRITERS = 16;

export function nodeName(index: number) {
  return `ip-10-${Math.floor(index / 250)}-${index % 250}-17.eu-central-1.compute.internal`;
}

/** Nodes of about 7 KB with ten pods each. Their agents are real, and share this process and one watch. */
export async function addLargeFleet({ cluster }: Stage, size: number) {
  const { api, deps, signal } = cluster;
  const latest = new Map<string, NodeObject>();
  const watchers = new Map<string, (node: NodeObject) => void>();
  const hosts: SimHost[] = [];
  const listener = {
    put(node: NodeObject) {
      latest.set(node.metadata.name, node);
      watchers.get(node.metadata.name)?.(node);
    },
    remove() {},
    live() {},
  };
  void inform(deps, NODES, {}, listener, signal);

  function startAgent(name: string, host: SimHost) {
    const watch = (onChange: (node: NodeObject) => void, boot: AbortSignal) => {
      watchers.set(name, onChange);
      if (latest.has(name)) onChange(latest.get(name)!);
      return new Promise<void>((resolve) => boot.addEventListener('abort', () => resolve()));
    };
    const ports = { ...deps, platform: host, node: { ...ownNode(deps, name), watch } };
    void runInEveryBoot(host, (boot) => runAgent(ports, {}, boot), signal);
  }

  async function addNodes() {
    while (hosts.length < size) {
      const index = hosts.length;
      const name = nodeName(index);
      const host = new SimHost(systemClock, { name: `n${index}`, version: '1.0.0', bootMs: 1000 });
      hosts.push(host);
      await cluster.attach(host, { name, labels: nodeLabels(index) });
      await api.patch(NODES, { name, subresource: 'status' }, { status: { images: IMAGES } });
      startAgent(name, host);
      for (let slot = 0; slot < PODS_PER_NODE; slot++) await api.create(PODS, pod(index, slot));
    }
  }
  await Promise.all(Array.from({ length: WRITERS }, addNodes));
  return { hosts, latest };
}

const IMAGES = Array.from({ length: 24 }, (_, index) => ({
  names: [
    `registry.example.com/team-${index}/service@sha256:${String(index).padStart(64, 'c')}`,
    `registry.example.com/team-${index}/service:2027.${index}.0`,
  ],
  sizeBytes: 100_000_000 + index,
}));

function nodeLabels(index: number) {
  const zone = ZONES[index % ZONES.length];
  return {
    pool: 'workers',
    'kubernetes.io/arch': 'amd64',
    'node.kubernetes.io/instance-type': 'm7i.2xlarge',
    'topology.kubernetes.io/region': 'eu-central-1',
    [ZONE]: zone,
    'topology.ebs.csi.aws.com/zone': zone,
    'eks.amazonaws.com/capacityType': 'ON_DEMAND',
    'eks.amazonaws.com/nodegroup': 'workers',
  };
}

function pod(index: number, slot: number) {
  const app = `service-${(index * PODS_PER_NODE + slot) % 1000}`;
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${app}-7d4b9c8f6d` };
  const container = {
    name: 'app',
    image: `registry.example.com/${app}:2027.1.0`,
    env: Array.from({ length: 8 }, (_, at) => ({ name: `SETTING_${at}`, value: `value-${at}` })),
    ports: [{ containerPort: 8080 }],
    resources: { requests: { cpu: '100m', memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port: 8080 } },
  };
  return {
    metadata: {
      name: `${owner.name}-${index}-${slot}`,
      namespace: 'default',
      labels: { app, 'app.kubernetes.io/name': app, 'pod-template-hash': '7d4b9c8f6d' },
      ownerReferences: [{ ...owner, uid: `uid-of-${app}`, controller: true }],
    },
    spec: { nodeName: nodeName(index), containers: [container] },
  };
}
