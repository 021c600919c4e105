import { describe, expect, it } from 'vitest';
import {
  DAEMON_SETS,
  DEPLOYMENTS,
  PDBS,
  PODS,
  STATEFUL_SETS,
  VOLUME_ATTACHMENTS,
  VOLUME_CLAIMS,
} from '../../src/kube/api.js';
import { inform } from '../../src/kube/informer.js';
import type { PodObject } from '../../src/model/objects.js';
import { toPodView } from '../../src/model/pod-views.js';
import { POD_SPEC, workload } from '../../src/sandbox/workload.js';
import { UNTENDED_ANNOTATION } from '../../src/fakes/pod-runner.js';
import { useSandbox, type TestCluster, type TestNode } from '../support/sandbox.js';
import { deployController } from '../support/sandbox/controller-pods.js';
import { deploy, protect, servingPods } from '../support/sandbox/workloads.js';

const newCluster = useSandbox({ controllerManager: true, scheduler: true, users: ['no-evictor'] });

/** Two nodes, with every pod of the workload on the first. */
async function withPodsOnFirstNode(replicas = 1, kind = DEPLOYMENTS) {
  const cluster = await newCluster();
  const first = await cluster.addNode();
  const pods = await deploy(cluster.api, 'web', replicas, kind);
  return { cluster, first, pods, second: await cluster.addNode() };
}

/** A pod without a controller, which no scheduler keeps off a cordoned node. */
function placePod({ api }: TestCluster, node: TestNode, name: string) {
  const spec = { ...POD_SPEC, nodeName: node.name };
  return api.create(PODS, { metadata: { name, namespace: 'default' }, spec });
}

/** The API server's own count of requests to evict. */
async function evictionsSoFar({ plane }: TestCluster) {
  const metrics = String(await plane.request('GET', '/metrics'));
  const lines = metrics.matchAll(/^apiserver_request_total.*subresource="eviction".* (\d+)$/gm);
  return [...lines].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Gives a function that tells the fewest pods that have served at one time. */
async function watchServing(cluster: TestCluster, app: string, replicas: number) {
  const serving = new Set<string>();
  let fewest = replicas;
  function remove(key: string) {
    if (serving.delete(key)) fewest = Math.min(fewest, serving.size);
  }
  function put(object: PodObject) {
    const { name, ready, terminating } = toPodView(object);
    if (ready && !terminating) serving.add(`default/${name}`);
    else remove(`default/${name}`);
  }
  const scope = { labelSelector: `app=${app}` };
  void inform(cluster.deps, PODS, scope, { put, remove, live() {} }, cluster.signal);
  await expect.poll(() => serving.size).toBe(replicas);
  return () => fewest;
}

describe('a PodDisruptionBudget', () => {
  it('is kept through a whole rollout, and only DaemonSet pods see a reboot', async () => {
    const cluster = await newCluster({ podStartMs: 100, podStopMs: 100 });
    const nodes = await cluster.addNodes(3);
    await deploy(cluster.api, 'web', 6);
    await cluster.api.create(DAEMON_SETS, workload('logs', 0));
    await expect.poll(() => servingPods(cluster.api, 'logs')).toHaveLength(3);
    const daemons = await servingPods(cluster.api, 'logs');
    await protect(cluster.api, 'web', { maxUnavailable: 1 });
    const fewestServing = await watchServing(cluster, 'web', 6);
    const appsAtReboot = nodes.map(async (node) => {
      const reboot = node.host.hold('reboot');
      await reboot.reached;
      const pods = await node.pods().finally(() => reboot.release());
      return pods.map(({ metadata }) => metadata.labels?.app);
    });

    await cluster.repository.declare();
    cluster.startController();
    await cluster.untilEvent({ type: 'completed' });

    expect(await Promise.all(appsAtReboot)).toEqual([['logs'], ['logs'], ['logs']]);
    expect(fewestServing()).toBe(5);
    expect(await servingPods(cluster.api, 'logs')).toEqual(daemons);
    expect(cluster.recorder.mostOut).toBe(1);
  });

  it('that allows nothing is named, costs no cordon, and holds up no other node', async () => {
    const { cluster, first, second } = await withPodsOnFirstNode();
    await protect(cluster.api, 'web', { maxUnavailable: 0 });
    await cluster.repository.declare();
    cluster.startController();
    await cluster.untilEvent({ type: 'updated', node: second.name });
    await cluster.settle();

    expect(cluster.recorder.cordons).toEqual([second.name]);
    expect(await cluster.holdOf(first)).toMatchObject({
      code: 'PdbExhausted',
      message: expect.stringContaining('PodDisruptionBudget default/web'),
    });

    const budget = { name: 'web', namespace: 'default' };
    await cluster.api.patch(PDBS, budget, { spec: { maxUnavailable: 1 } });
    await cluster.untilEvent({ type: 'updated', node: first.name });
  });

  it('that runs out in mid-drain is not asked again until it frees up', async () => {
    const { cluster, first, second } = await withPodsOnFirstNode(2);
    await protect(cluster.api, 'web', { maxUnavailable: 1 });
    // The first pod's replacement has nowhere to go.
    await second.cordon();
    const before = await evictionsSoFar(cluster);
    await cluster.repository.declare({ maxUnavailable: 2 });
    cluster.startController();
    await expect.poll(() => first.pods()).toHaveLength(1);
    await cluster.settle();

    expect(await cluster.holdOf(first)).toMatchObject({ code: 'PdbExhausted' });
    // One eviction, which is repeated twice at most if it is slow.
    expect(await evictionsSoFar(cluster)).toBeLessThanOrEqual(before + 3);

    await second.patch({ metadata: { annotations: { 'osroll.dev/hold': 'stay' } } });
    await second.uncordon();
    await cluster.untilEvent({ type: 'updated', node: first.name });
    expect(await second.pods()).toHaveLength(2);
  });

  it('that shares a pod with another blocks the node, names both, and is not tried', async () => {
    const { cluster, first, second } = await withPodsOnFirstNode();
    await protect(cluster.api, 'web', { maxUnavailable: 1 }, 'one');
    await protect(cluster.api, 'web', { maxUnavailable: 1 }, 'two');
    const before = await evictionsSoFar(cluster);
    await cluster.repository.declare();
    cluster.startController();
    await cluster.untilEvent({ type: 'updated', node: second.name });
    await cluster.settle();

    expect(await cluster.repository.events({ type: 'blocked' })).toMatchObject([
      { node: first.name, message: expect.stringContaining('default/one and default/two') },
    ]);
    expect(await evictionsSoFar(cluster)).toBe(before);
    expect(cluster.recorder.cordons).toEqual([second.name]);

    await cluster.api.delete(PDBS, { name: 'two', namespace: 'default' });
    await cluster.untilEvent({ type: 'updated', node: first.name });
  });
});

describe('a drain', () => {
  it('that RBAC forbids names the missing right, and gives the node back unarmed', async () => {
    const { cluster, first, pods } = await withPodsOnFirstNode();
    const rbac = '/apis/rbac.authorization.k8s.io/v1';
    const metadata = { name: 'no-evictor' };
    await cluster.plane.request('POST', `${rbac}/clusterroles`, {
      metadata,
      rules: [
        { apiGroups: [''], resources: ['nodes', 'pods', 'configmaps', 'events'], verbs: ['*'] },
        {
          apiGroups: ['osroll.dev', 'policy'].concat(
            ['storage', 'coordination', 'apiextensions'].map((group) => `${group}.k8s.io`),
          ),
          resources: ['*'],
          verbs: ['*'],
        },
      ],
    });
    await cluster.plane.request('POST', `${rbac}/clusterrolebindings`, {
      metadata,
      roleRef: { kind: 'ClusterRole', ...metadata },
      subjects: [{ kind: 'User', ...metadata }],
    });
    await cluster.repository.declare();
    cluster.startController({ kubeconfig: await cluster.plane.userKubeconfig('no-evictor') });

    const returned = await cluster.untilEvent({ type: 'returned', node: first.name });

    expect(returned.reason).toBe('EvictionForbidden');
    expect(returned.message).toContain('"create" on "pods/eviction" in namespace default');
    expect(first.host).toMatchObject({ armed: undefined, boots: [] });
    expect(await first.isCordoned()).toBe(false);
    expect(await servingPods(cluster.api, 'web')).toEqual(pods);
  });

  it('is blocked by a pod without a controller, by name, until the file allows it', async () => {
    const cluster = await newCluster();
    const node = await cluster.addNode();
    await placePod(cluster, node, 'debug');
    await cluster.repository.declare();
    cluster.startController();

    expect(await cluster.untilEvent({ type: 'blocked' })).toMatchObject({
      reason: 'UnmanagedPod',
      message: expect.stringContaining('default/debug'),
    });
    expect(cluster.recorder.cordons).toEqual([]);

    await cluster.repository.declare({ drain: { evictUnmanaged: true } });
    await cluster.untilEvent({ type: 'updated' });
    expect(await node.pods()).toEqual([]);
  });

  it('does not evict a StatefulSet pod again that reappears on another node', async () => {
    const { cluster, first, second, pods } = await withPodsOnFirstNode(1, STATEFUL_SETS);
    await second.patch({ metadata: { annotations: { 'osroll.dev/hold': 'stay' } } });
    const before = await evictionsSoFar(cluster);
    await cluster.repository.declare();
    cluster.startController();
    await cluster.untilEvent({ type: 'updated', node: first.name });

    await expect
      .poll(() => servingPods(cluster.api, 'web'))
      .toMatchObject([{ name: pods[0].name, node: second.name }]);
    expect(await evictionsSoFar(cluster)).toBe(before + 1);
  });

  it('waits for evicted pods to stop, and then for their volumes to detach', async () => {
    const cluster = await newCluster();
    const { api } = cluster;
    const first = await cluster.addNode();
    const metadata = { name: 'db', namespace: 'default' };
    const resources = { requests: { storage: '1Gi' } };
    await api.create(VOLUME_CLAIMS, {
      metadata,
      spec: { volumeName: 'data', accessModes: ['ReadWriteOnce'], resources },
    });
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }];
    await api.create(PODS, { metadata, spec: { ...POD_SPEC, nodeName: first.name, volumes } });
    await expect.poll(() => first.pods()).toMatchObject([{ status: { phase: 'Running' } }]);
    const tend = (value: string | null) =>
      api.patch(PODS, metadata, { metadata: { annotations: { [UNTENDED_ANNOTATION]: value } } });
    await tend('');
    for (const name of ['data', 'leaked']) {
      const spec = {
        attacher: 'csi.example.com',
        nodeName: first.name,
        source: { persistentVolumeName: name },
      };
      await api.create(VOLUME_ATTACHMENTS, { metadata: { name }, spec });
    }
    await cluster.repository.declare({ drain: { gracePeriod: '7m', evictUnmanaged: true } });
    cluster.startController();

    await expect
      .poll(() => first.pods())
      .toMatchObject([{ metadata: { deletionGracePeriodSeconds: 420 } }]);
    await cluster.settle();
    expect(await cluster.holdOf(first)).toMatchObject({ code: 'PodsStopping' });

    await tend(null);
    await expect.poll(() => first.pods()).toEqual([]);
    await cluster.settle();
    expect(await cluster.holdOf(first)).toMatchObject({
      message: 'Waiting for data (default/db) to detach',
    });
    expect(first.host).toMatchObject({ armed: undefined, boots: [] });

    await api.delete(VOLUME_ATTACHMENTS, { name: 'data' });
    await cluster.untilEvent({ type: 'updated', node: first.name });
  });

  it('takes a pod that lands on the drained node before the reboot', async () => {
    const cluster = await newCluster();
    const node = await cluster.addNode();
    const arming = node.host.hold('perform');
    const reboot = node.host.hold('reboot');
    await cluster.repository.declare({ drain: { evictUnmanaged: true } });
    cluster.startController();
    await arming.reached;

    await placePod(cluster, node, 'late');
    arming.release();
    await reboot.reached;

    expect(await node.pods()).toEqual([]);
  });
});

describe('a controller that runs in a pod', () => {
  it('updates its own node last: it evicts itself, and its successor carries on', async () => {
    const cluster = await newCluster();
    const own = await cluster.addNode();
    const nodes = [own];
    await cluster.repository.declare({ version: '1.0.0' });
    const pods = await deployController(cluster, nodes);
    await cluster.untilEvent({ type: 'completed' });
    const other = await cluster.addNode();
    nodes.push(other);
    // Unlike a real kubelet, the stand-in removes a pod without waiting for its process.
    const reboot = own.host.hold('reboot');

    await cluster.repository.declare();
    await reboot.reached;
    await expect.poll(() => pods[0].process?.running).toBe(false);
    expect(await pods[0].process?.exited).toEqual({ code: 0, signal: null });
    reboot.release();
    await cluster.untilEvent({ type: 'completed', to: '1.1.0' });

    const updated = await cluster.repository.events({ type: 'updated' });
    expect(updated.map(({ node }) => node)).toEqual([other.name, own.name]);
    expect(pods.map(({ node }) => node)).toEqual([own.name, other.name]);
    expect(cluster.recorder.cordons).toEqual([other.name, own.name]);
  });

  it('stays through the reboot of the only node, and then uncordons it', async () => {
    const cluster = await newCluster();
    const node = await cluster.addNode();
    await deploy(cluster.api, 'web');
    await cluster.repository.declare();
    const pods = await deployController(cluster, [node]);

    await cluster.untilEvent({ type: 'completed' });

    expect(await cluster.repository.events({ type: 'updated' })).toHaveLength(1);
    expect(node.host.boots).toMatchObject([{ to: '1.1.0' }]);
    expect(pods).toHaveLength(1);
    await expect.poll(() => servingPods(cluster.api, 'web')).toMatchObject([{ node: node.name }]);
  });
});
