import { expect, it } from 'vitest';
import { renderPlanText } from '../../src/render/plan/plan-text.js';
import { toPdbView, toPodView } from '../../src/model/pod-views.js';
import { rolloutFile } from '../support/sandbox/repository.js';
import { savedList, savedNode } from '../support/saved-nodes.js';
import { nodesOf, NOON, planFor, readSaved } from './support.js';

const app = (name: string) => [{ matchLabels: { app: name } }];

function cluster(allowed = 0) {
  const pods = ['db', 'helper', 'batch'].map((name) => ({
    ...toPodView({
      metadata: { name, namespace: 'shop', labels: { app: name } },
      spec: { nodeName: 'a' },
    }),
    owner: name,
    ready: true,
  }));
  const pdb = {
    name: 'db',
    namespace: 'shop',
    resourceVersion: '1',
    selector: app('db')[0],
    allowed,
    letsUnreadyGo: false,
  };
  return { ...nodesOf('a', 'b'), pods, pdbs: [pdb] };
}

it('names each workload that a setting would delete or leave running', () => {
  const drain = { forceAfter: '10m', ignorePods: app('helper'), waitForPods: app('batch') };
  const plan = planFor(rolloutFile({ drain }), cluster());
  expect(plan.warnings).toEqual([
    'workers: drain.ignorePods leaves shop/helper running through the reboot.',
    'workers: drain.forceAfter deletes shop/db after 10m, past a budget that allows nothing.',
  ]);
  expect(renderPlanText(plan)).toContain(plan.warnings[1]);
  expect(plan.moves.map(({ node }) => node)).toEqual(['a', 'b']);
  expect(planFor(rolloutFile({ drain }), cluster(1)).warnings[1]).toContain('if that stays shut');
});

it('moves a node under cordonFirst, and rests between nodes', () => {
  const file = rolloutFile({
    drain: { cordonFirst: app('db') },
    pauseBetweenNodes: '3h',
    steerPods: true,
  });
  const [first, second] = planFor(file, cluster()).moves;
  expect([first.node, first.start - NOON, second.start - first.end]).toEqual([
    'a',
    60_000,
    3 * 3_600_000,
  ]);
});

it('warns of a Karpenter pool whose new nodes would be chased', () => {
  const nodes = nodesOf(savedNode('a', { 'karpenter.sh/nodepool': 'general' }));
  expect(planFor(rolloutFile(), nodes).warnings).toEqual([expect.stringMatching(/Pin that image/)]);
  expect(planFor(rolloutFile({ joinedNodes: 'leave' }), nodes).warnings).toEqual([]);
});

it('sees in a saved list what it would see in the cluster, such as kured on a node', async () => {
  const metadata = { name: 'kured', namespace: 'kube-system' };
  const containers = [{ image: 'example.com/kured:1' }];
  const spec = { nodeName: 'a', containers, tolerations: [{ operator: 'Exists' }] };
  const pod = { kind: 'Pod', metadata, spec };
  const pdb = { kind: 'PodDisruptionBudget', metadata, spec: {}, status: { expectedPods: 0 } };
  const down = { type: 'Ready', status: 'False', lastTransitionTime: '2027-01-04T11:00:00Z' };
  const nodes = [savedNode('a'), { ...savedNode('b'), status: { conditions: [down] } }];
  const saved = await readSaved(JSON.stringify(savedList([...nodes, pod, pdb])));

  expect(saved).toEqual({ ...nodesOf(...nodes), pods: [toPodView(pod)], pdbs: [toPdbView(pdb)] });
  const plan = planFor(rolloutFile({ maxUnavailable: 2 }), saved);
  expect(renderPlanText(plan)).toContain('another updater may reboot this host: kured');
});
