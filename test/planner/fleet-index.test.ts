import { expect, it } from 'vitest';
import { Fleet } from '../../src/model/fleet.js';
import { resolveRollout } from '../../src/rollout/resolve.js';
import { manifestOf, nodesOf } from '../forecast/support.js';
import { rolloutFile } from '../support/sandbox/repository.js';
import { savedNode } from '../support/saved-nodes.js';

it('keeps the latest view of each node in its place, as nodes change, move, finish and go', () => {
  const rollout = resolveRollout(manifestOf(rolloutFile({ topologyKey: 'zone' })));
  const fleet = new Fleet();
  fleet.follow(rollout, () => false);
  function put(name: string, zone: string, version = '1.0.0', order?: number) {
    fleet.put({ ...nodesOf(savedNode(name, { zone }, { version })).nodes[0], order });
  }
  function queue() {
    const { nodes } = fleet.indexFor(rollout, () => false).groups.get('workers')!.offTarget;
    for (const node of nodes) expect(node).toBe(fleet.nodes.get(node.name));
    return nodes.map(({ name }) => name).join('');
  }

  for (const name of 'dcbaeb') put(name, 'x');
  expect(queue()).toBe('abcde');
  put('a', 'y');
  put('d', 'x', '1.0.0', -1);
  expect(queue()).toBe('dbcea');
  put('c', 'x', '1.1.0');
  fleet.remove('e');
  expect(queue()).toBe('dba');
  put('c', 'x');
  expect(queue()).toBe('dbca');
});
