import { describe, expect, it } from 'vitest';
import { Bench } from './bench.js';

const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' };

function slow(bench: Bench) {
  for (const name of Object.keys(bench.hosts)) bench.set(name, { busyAt: 'reboot-update' });
  return bench;
}

describe('budgets', () => {
  it.each([
    [3, 3],
    ['25%', 2],
    ['1%', 1],
  ])('take maxUnavailable: %s of 9 nodes as %i', (maxUnavailable, count) => {
    expect(slow(new Bench(9)).commit({ maxUnavailable }).cordoned()).toHaveLength(count);
  });

  it('never allow more claims than the ledger has room for', () => {
    const bench = slow(new Bench(1010)).commit({ maxUnavailable: '100%', predownload: false });
    expect(bench.cordoned()).toHaveLength(1000);
    expect(bench.why('n999')?.code).toBe('TotalBudgetFull');
  });

  it('count a node that is down for an unrelated reason', () => {
    const bench = new Bench(3).setReady('n3', false).commit();
    expect(bench.why('n1')).toMatchObject({
      code: 'BudgetFull',
      message: expect.stringMatching(/n3/),
    });
    expect(bench.why('n3')?.code).toBe('NodeNotReady');
    expect(bench.setReady('n3', true).settle().versions()).toEqual(['2', '2', '2']);
    expect(bench.mostOut).toBe(1);
  });

  it('hold when fifty nodes join in the same second', () => {
    const bench = new Bench(1).commit({ maxUnavailable: 2 });
    for (let index = 0; index < 50; index++) bench.addNode(`new${index}`);
    expect(bench.settle().who('updated')).toHaveLength(51);
    expect(bench.mostOut).toBe(2);
  });

  it('start no second node when the controller restarts while one is down', () => {
    const bench = slow(new Bench(2)).commit().setReady('n1', false).restart().wait('10m');
    expect(bench.who('started')).toEqual(['n1']);
  });

  it('are checked again between the claim and the cordon', () => {
    const bench = new Bench(2);
    bench.gates.calm = 'wait';
    bench.commit({ gates: { before: ['calm'] } }).setReady('n2', false);
    bench.gates.calm = 'pass';
    expect(bench.wait('1m').who('started')).toEqual([]);
    expect(bench.ledger.claims.size).toBe(0);
  });

  it('are checked again when a crash came between the decision to cordon and the write', () => {
    const bench = new Bench(2);
    bench.carriesOut = (effect) => effect.kind !== 'patch-node' || !effect.patch.spec;
    bench.commit().cordon('n2', true).restart().carriesOut = () => true;
    expect(bench.settle().cordoned()).toEqual(['n2']);
  });

  it('cap all groups together', () => {
    const bench = slow(
      new Bench(2).addNode('s1', { pool: 'system' }).addNode('s2', { pool: 'system' }),
    );
    const wide = { maxUnavailable: 2 };
    bench.commitGroups({ system: wide, workers: wide }, { maxUnavailableTotal: '75%' });
    expect(bench.cordoned()).toHaveLength(3);
    expect(bench.why('n2')?.code).toBe('TotalBudgetFull');
  });

  it('let one control-plane node out at a time, across groups', () => {
    const bench = new Bench(1)
      .addNode('a', CONTROL_PLANE)
      .addNode('b', { ...CONTROL_PLANE, pool: 'z' });
    slow(bench).commitGroups({ workers: { maxUnavailable: 5 }, z: {} });
    expect(bench.cordoned()).toEqual(['n1', 'a']);
    expect(bench.why('b')?.code).toBe('ControlPlaneBusy');
  });

  it('count a control-plane node that is down and in no group', () => {
    const bench = new Bench()
      .addNode('a', CONTROL_PLANE)
      .addNode('b', { ...CONTROL_PLANE, pool: 'z' });
    expect(bench.setReady('b', false).commit().why('a')?.code).toBe('ControlPlaneBusy');
  });

  it('disrupt one topology value at a time, which only a claim pins', () => {
    const bench = new Bench();
    for (const [name, zone] of Object.entries({ n1: 'b', n2: 'a', n3: 'a', n4: 'c' })) {
      bench.addNode(name, { zone });
    }
    slow(bench).setReady('n4', false).commit({ maxUnavailable: 4, topologyKey: 'zone' });
    expect(bench.cordoned()).toEqual(['n2', 'n3']);
    expect(bench.why('n1')).toMatchObject({
      code: 'TopologyBusy',
      message: expect.stringMatching(/zone=a/),
    });
    expect(bench.resume('n2').resume('n3').cordoned()).toEqual(['n1']);
  });

  it('free the slot, with no failure, when the autoscaler deletes a draining node', () => {
    const bench = new Bench(2).addPod('web', 'n1');
    bench.eviction = 'slow';
    bench.commit().deleteNode('n1').settle();
    expect(bench.story('n1')).toEqual(['staged', 'started', 'returned']);
    expect(bench.group()).toMatchObject({ state: 'Complete', failures: [] });
  });
});

describe('nodes that are left alone', () => {
  it.each(['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'])(
    'include one that an autoscaler has chosen, whose deletion then halts nothing: %s',
    (key) => {
      const bench = new Bench(2).set('n1', { busyAt: 'reboot-update' });
      bench.patch('n1', { spec: { taints: [{ key, effect: 'NoSchedule' }] } }).commit();
      expect(bench.why('n1')?.code).toBe('NodeDeleting');
      bench.deleteNode('n1').settle();
      expect(bench.group()).toMatchObject({ state: 'Complete', failures: [] });
    },
  );

  it('include one that two groups match, with both named', () => {
    const bench = new Bench(1).commitGroups({ workers: {}, every: { selector: {} } });
    expect(bench.why('n1')).toMatchObject({
      code: 'GroupOverlap',
      message: expect.stringMatching(/every and workers/),
    });
    expect(bench.node('n1').intent).toBeUndefined();
  });

  it.each<[string, (bench: Bench) => unknown]>([
    ['NoAgent', (bench) => bench.annotate('n1', 'osroll.dev/report', null)],
    ['BadReport', (bench) => bench.annotate('n1', 'osroll.dev/report', '{"version": "--x"}')],
    ['ProtocolMismatch', (bench) => bench.report('n1', { protocols: [7] })],
    ['HostUnfit', (bench) => bench.report('n1', { unfit: 'status printed rubbish' })],
    ['NodeHeld', (bench) => bench.annotate('n1', 'osroll.dev/hold', '')],
    ['CordonedByOther', (bench) => bench.cordon('n1', true)],
  ])('hold completion up by name, and are not touched: %s', (code, spoil) => {
    const bench = new Bench(2);
    spoil(bench);
    const { resourceVersion } = bench.node('n1');
    bench.commit({ maxUnavailable: 2 }).wait('1h');
    expect(bench.node('n1').resourceVersion).toBe(resourceVersion);
    expect(bench.statusOf('n1')).toMatchObject({ state: 'LeftAlone', hold: { code } });
    expect(bench.group()?.hold?.message).toMatch(/^n1: /);
    expect(bench.who('updated')).toEqual(['n2']);
    expect(bench.who('completed')).toEqual([]);
  });
});

describe("the controller's own node", () => {
  function withController(bench: Bench) {
    bench.input.installation = { leader: 'a', pod: 'shop/osroll', gates: [], maxDownloads: 10 };
    return bench.addPod('osroll', 'n1').addPod('web', 'n1');
  }

  it('goes last, and the controller is the last pod to leave it', () => {
    const bench = withController(new Bench(3)).commit();
    expect(bench.who('updated')).toEqual(['n2', 'n3', 'n1']);
    expect(bench.evicted).toEqual(['web', 'osroll']);
  });

  it('is updated and uncordoned with the controller on it, when it is the only node', () => {
    const bench = withController(new Bench(1)).addPod('standby', 'n1', { owner: 'osroll-owner' });
    expect(bench.commit().who('updated')).toEqual(['n1']);
    expect(bench.evicted).toEqual(['web']);
    expect(bench.cordoned()).toEqual([]);
  });

  it.each([
    ['node.kubernetes.io/unschedulable', 'NoSchedule', ['web', 'osroll']],
    ['node.kubernetes.io/not-ready', 'NoSchedule', ['web', 'osroll']],
    ['node.kubernetes.io/unreachable', 'NoExecute', ['web', 'osroll']],
    ['node.kubernetes.io/network-unavailable', 'NoSchedule', ['web', 'osroll']],
    ['node.kubernetes.io/disk-pressure', 'NoSchedule', ['web']],
    ['example.com/gpu', 'NoSchedule', ['web']],
  ])('with %s:%s on the only other node, which is in service, loses %j', (key, effect, evicted) => {
    const bench = withController(new Bench(2)).patch('n2', { spec: { taints: [{ key, effect }] } });
    expect(bench.commit().who('updated')).toEqual(['n2', 'n1']);
    expect(bench.evicted).toEqual(evicted);
  });

  it('keeps a controller that the scheduler put back on it', () => {
    const bench = withController(new Bench(2));
    bench.eviction = 'slow';
    bench.commit().wait('5s').addPod('osroll', 'n1', { createdAt: bench.now }).removePod('web');
    expect(bench.settle().who('updated')).toEqual(['n2', 'n1']);
  });
});

it('starts 100 nodes in one pass, and the rest of a larger budget in the next', () => {
  const bench = new Bench(120);
  const { decide } = bench;
  const sizes = new Set<number>();
  bench.decide = (input) => {
    const decision = decide(input);
    sizes.add(decision.ledger.claims.size);
    return decision;
  };
  bench.carriesOut = () => false;
  bench.commit({ maxUnavailable: 120, predownload: false });
  expect([...sizes].filter(Boolean)).toEqual([100, 120]);
});
