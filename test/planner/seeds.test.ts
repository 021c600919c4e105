import { describe, expect, it } from 'vitest';
import { HOUR } from '../../src/base/duration.js';
import { emptyLedger } from '../../src/ledger/ledger.js';
import { Bench } from './bench.js';

// What seeds of the simulator have found. A seed takes another course on another commit.

describe('a host that is being armed, beside a pod that may stay', () => {
  const group = { drain: { ignorePods: [{ matchLabels: { app: 'helper' } }] } };

  function arming() {
    return new Bench(1)
      .addPod('helper', 'n1')
      .set('n1', { busyAt: 'perform-update' })
      .commit(group);
  }

  it('loses no pod while a lost ledger waits for the file', () => {
    const bench = arming();
    Object.assign(bench, { ledger: emptyLedger(), verdict: undefined });
    expect(bench.resume('n1').evicted).toEqual([]);
    expect([bench.commit(group).versions(), bench.evicted]).toEqual([['2'], []]);
  });

  it('is given back with its pod when its group leaves the file', () => {
    const bench = arming().commitGroups({ others: {} }).resume('n1');
    expect([bench.versions(), bench.evicted, bench.cordoned()]).toEqual([['1'], [], []]);
  });
});

it('stalls on a canary whose uncordon is refused, though the budget has room', () => {
  const bench = new Bench(2).set('n1', { refuses: ({ spec }) => spec?.unschedulable === null });
  bench.commit({ maxUnavailable: 2, canary: { nodes: 1, soak: '1m' } }).wait('1m');
  expect(bench.why('n2')?.code).toBe('CanaryPending');
  expect(bench.status().stall).toMatchObject({ code: 'WriteRefused', nodes: ['n1'] });
});

it('asks for the reboot again, not for the step before, when the intent is removed', () => {
  const bench = new Bench(1).set('n1', { busyAt: 'reboot-update' }).commit();
  const { id } = bench.node('n1').intent!;
  bench
    .set('n1', { stallsAt: 'perform-update' })
    .annotate('n1', 'osroll.dev/intent', null)
    .settle();
  expect(bench.node('n1').intent).toMatchObject({ id, wanted: 'reboot-update' });
});

describe('a stall', () => {
  it('names a node that is refused every write, once the others have had its turn to download', () => {
    const bench = new Bench(2).set('n1', { refuses: () => true });
    bench.input = { installation: { leader: 'leader', gates: [], maxDownloads: 1 } };
    bench.commit({ maxUnavailable: 2 }).wait('5m');
    expect(bench.versions()).toEqual(['1', '2']);
    expect(bench.status().stall).toMatchObject({ code: 'WriteRefused', nodes: ['n1'] });
  });

  it('names the dead node without which a soak cannot end', () => {
    const bench = new Bench().addNode('n1', {}, { version: '2' }).commit({ soak: '1h' });
    bench.setReady('n1', false).wait('2h');
    expect(bench.group()?.state).toBe('Soaking');
    expect(bench.status().stall).toMatchObject({ code: 'NodeDown', nodes: ['n1'] });
  });

  it('names a dead node that keeps a slot of the group that its new group waits for', () => {
    const bench = new Bench(2).set('n1', { boot: 'never-ready' });
    const groups = (version: string) => ({
      workers: { version },
      late: { version: '3', dependsOn: ['workers'], mayBeEmpty: true },
    });
    bench.commitGroups(groups('2')).wait('1h');
    bench.patch('n1', { metadata: { labels: { pool: 'late' } } });
    bench.commitGroups(groups('1')).wait('1h');
    expect(bench.group('late')?.hold?.code).toBe('DependencyPending');
    expect(bench.status().stall).toMatchObject({ code: 'NodeDown', nodes: ['n1'] });
  });
});

it('drains a node whose cordon is newer than the ledger that was restored', () => {
  const bench = new Bench(1).addPod('web', 'n1');
  bench.gates.health = 'wait';
  bench.input = { installation: { leader: 'leader', gates: ['health'], maxDownloads: 1 } };
  const { ledger, published } = bench.commit({ gates: { before: ['health'] } });
  Object.assign(bench, { gates: { health: 'pass' }, carriesOut: ({ kind }) => kind !== 'evict' });
  expect(bench.wait('10s').cordoned()).toEqual(['n1']);
  Object.assign(bench, { ledger, published, carriesOut: () => true });
  expect([bench.wait('10s').versions(), bench.evicted]).toEqual([['2'], ['web']]);
});

describe('a node that changes its group', () => {
  const groups = (workers: object, spare: object = {}) => ({
    workers,
    spare: { mayBeEmpty: true, ...spare },
  });
  const relabel = (bench: Bench) => bench.patch('n1', { metadata: { labels: { pool: 'spare' } } });

  it('does not prove there the version from which it was rolled back', () => {
    const bench = new Bench(2).set('n2', { boot: 'falls-back' });
    bench.commitGroups(groups({ onFailure: 'rollback' }, { paused: true }));
    expect(bench.node('n1').intent?.moved).toMatchObject({ from: '2', to: '1' });
    expect(relabel(bench).settle().group('spare')?.proven).toEqual([]);
  });

  it('does not prove there a version that its old group left untried', () => {
    const bench = new Bench(2);
    const canary = { nodes: 1, soak: '1h' };
    for (const version of ['2', '3'])
      bench.commitGroups(groups({ version, canary }, { version: '4', paused: true }));
    expect(bench.node('n1').intent?.moved).toMatchObject({ from: '2', to: '3' });
    expect(relabel(bench).settle().group('spare')?.proven).toEqual([]);
  });

  it('halts both groups if it is deleted during its update', () => {
    const bench = new Bench(2).addNode('n3', { pool: 'spare' });
    bench.set('n1', { busyAt: 'reboot-update' }).commitGroups(groups({}, { paused: true }));
    relabel(bench).settle().deleteNode('n1').settle();
    expect(bench.who('halted').length).toBe(2);
    expect(bench.group('spare')?.halted).toBe(true);
  });
});

it('keeps the halt of a group without nodes through a rename', () => {
  const bench = new Bench(1).set('n1', { busyAt: 'reboot-update' }).commit();
  bench.deleteNode('n1').settle();
  bench.commitGroups({ renamed: { selector: { matchLabels: { pool: 'workers' } } } });
  expect(bench.group('renamed')?.halted).toBe(true);
});

it('gives a renamed group no halt of a group that overlaps with it', () => {
  const bench = new Bench(1).set('n1', { boot: 'falls-back' }).addNode('n2', { role: 'db' });
  const db = { selector: { matchLabels: { role: 'db' } } };
  expect(bench.commitGroups({ workers: {}, db }).group()?.halted).toBe(true);
  expect(bench.commitGroups({ workers: {}, renamed: db }).group('renamed')?.halted).toBe(false);
});

it('names the empty group through which a wait is passed on', () => {
  const bench = new Bench(1).addNode('n2', { pool: 'first' }).commitGroups({
    first: { paused: true },
    empty: { mayBeEmpty: true, dependsOn: ['first'] },
    workers: { dependsOn: ['empty'] },
  });
  expect(bench.why('n1')?.message).toMatch(
    /^Group workers waits for empty, which selects no node. Group empty waits for first/,
  );
});

it('gives back a node that an expedite let past the canary soak, when that ends', () => {
  const bench = new Bench(2).addPod('web', 'n2');
  const expedite = { version: '2', until: '2027-03-01T12:01:00Z', reason: 'CVE' };
  bench.eviction = 'slow';
  expect(bench.commit({ canary: { nodes: 1, soak: '1h' }, expedite }).cordoned()).toEqual(['n2']);
  bench.wait('2m').removePod('web').settle();
  expect([bench.versions(), bench.cordoned()]).toEqual([['2', '1'], []]);
});

it('gives back a node that an edit has made one canary too many', () => {
  const bench = new Bench(3).addPod('web', 'n1').addPod('db', 'n2');
  const group = (nodes: number) => ({ maxUnavailable: 2, canary: { nodes, soak: '1h' } });
  bench.eviction = 'slow';
  expect(bench.commit(group(2)).cordoned()).toEqual(['n1', 'n2']);
  expect(bench.commit(group(1)).cordoned()).toEqual(['n1']);
});

it('does not count against the after gates the time in which the node was unhealthy', () => {
  const bench = new Bench(1);
  bench.gates.calm = 'wait';
  bench.commit({ gates: { after: ['calm'] }, timeouts: { gates: '5m' } });
  bench.setReady('n1', false).wait('10m').setReady('n1', true).wait('1m');
  bench.gates.calm = 'pass';
  expect(bench.wait('1m').who('updated')).toEqual(['n1']);
});

it('starts no soak while the only node on the version is down', () => {
  const bench = new Bench().addNode('n1', {}, { version: '2' }).setReady('n1', false);
  bench.commit({ soak: '1m' }).wait('50s').setReady('n1', true).wait('50s');
  expect(bench.group()?.state).toBe('Soaking');
  expect(bench.wait('10s').group()?.state).toBe('Complete');
});

it('promises no end of a soak while a new leader cannot read the status branch', () => {
  const bench = new Bench(1).commit({ soak: '1m' }).restart();
  Object.assign(bench.input, { branch: undefined, branchProblem: 'timeout' });
  expect(bench.wait('1h').group()?.hold).toEqual({
    code: 'Soaking',
    message: 'The soak of group workers can end once the status branch has been read',
  });
});

describe('a host that was given back, and booted the version all the same', () => {
  function bootedAnyway(group: object = {}) {
    const bench = new Bench(3).set('n1', { stallsAt: 'perform-update' }).commit(group);
    bench.set('n1', { stallsAt: 'reset-state' }).cordon('n1', false).settle();
    return bench.boot('n1', '2');
  }

  it('is no canary', () => {
    const bench = bootedAnyway({ canary: { nodes: 1, soak: '1h' } }).resume('n1');
    expect(bench.wait('2h').who('soaked')).toEqual([]);
    expect(bench.all('started').map(({ time }) => time.slice(11, 16))).toEqual([
      '12:00',
      '12:00',
      '13:00',
    ]);
  });

  it('goes back without a predownload, if the version broke its DaemonSet pod', () => {
    const bench = new Bench(1).addPod('cni', 'n1', { daemonSet: 'shop/cni' });
    bench.set('n1', { stallsAt: 'perform-update' }).commit();
    bench.set('n1', { stallsAt: 'reset-state' }).cordon('n1', false).settle();
    bench.boot('n1', '2').addPod('cni', 'n1', { daemonSet: 'shop/cni', ready: false });
    expect(bench.resume('n1').commit({ version: '1' }).wait('5m').versions()).toEqual(['1']);
  });

  it('is a stall if it is down, and nothing can move it', () => {
    const bench = bootedAnyway().setReady('n1', false).resume('n1');
    bench.report('n1', { version: '1' });
    expect(bench.wait('2h').status().stall).toMatchObject({ code: 'NodeDown', nodes: ['n1'] });
  });
});

it('stalls on a soak whose only node has lost its DaemonSet pod', () => {
  const bench = new Bench(1).addPod('cni', 'n1', { daemonSet: 'shop/cni' }).commit();
  bench.commit({ version: '3', paused: true }).boot('n1', '3');
  bench.addPod('cni', 'n1', { daemonSet: 'shop/cni', ready: false });
  bench.commit({ version: '3', soak: '1m' }).wait('2h');
  expect(bench.status().stall).toMatchObject({ code: 'NodeDown', nodes: ['n1'] });
});

it('lets a slot rest though the target changes', () => {
  const group = { pauseBetweenNodes: '10m' };
  const bench = new Bench(2).commit(group).commit({ ...group, version: '3' });
  expect(bench.wait('9m').who('started')).toEqual(['n1']);
});

it('fails no node for gates whose time ran out while nobody asked them', () => {
  const bench = new Bench(1);
  bench.gates.calm = 'wait';
  bench.commit({ gates: { after: ['calm'] } }).restart();
  bench.gates.calm = 'pass';
  bench.now += 2 * HOUR;
  expect([bench.settle().who('failed'), bench.who('updated')]).toEqual([[], ['n1']]);
});

it('ends the wait for an empty node to stay so, though the clock was set back', () => {
  const bench = new Bench(1).addPod('db', 'n1', { isReplacedLate: true }).commit();
  expect(bench.why('n1')?.message).toBe('Waiting to see that the node stays empty');
  bench.now -= HOUR;
  expect(bench.wait('1m').versions()).toEqual(['2']);
});

it.each([
  ['ControlPlaneBusy', 1],
  ['PdbExhausted', 0],
])(
  "stalls where the controller's own node waits for a stuck one that shows %s",
  (code, allowed) => {
    const bench = new Bench()
      .addNode('n1', { 'node-role.kubernetes.io/control-plane': '' })
      .addNode('n2')
      .addNode('n3', { 'node-role.kubernetes.io/control-plane': '' }, { version: '2' })
      .addPod('db', 'n1')
      .setPdb('db', 'db', allowed)
      .addPod('osroll', 'n2')
      .setReady('n3', false);
    bench.input = {
      installation: { leader: 'leader', pod: 'shop/osroll', gates: [], maxDownloads: 10 },
    };
    bench.commit({ maxUnavailable: 3 }).wait('2h');
    expect([bench.why('n1')?.code, bench.why('n2')?.code]).toEqual([code, 'Queued']);
    expect(bench.status().stall).toMatchObject({ code: 'NodeDown', nodes: ['n3'] });
  },
);

it('proves no version by a lost ledger, so a dead node holds up the rollback to it', () => {
  const bench = new Bench(4).annotate('n4', 'osroll.dev/hold', 'bad disk').commit();
  bench.ledger = emptyLedger();
  bench.commit().set('n2', { busyAt: 'reboot-update', stallsAt: 'reset-state' });
  bench.commit({ version: '3', onFailure: 'rollback' }).setReady('n2', false).wait('1h');
  expect([bench.versions(), bench.group()?.proven]).toEqual([['3', '2', '2', '1'], ['1']]);
  expect(bench.why('n1')).toMatchObject({ code: 'BudgetFull', nodes: ['n2'] });
  expect(bench.status().stall?.code).toBe('Halted');
});

it('keeps the slot of a node that dies and is deleted before its release is on record', () => {
  const bench = new Bench(2).patch('n1', { status: { nodeInfo: { systemUUID: 'machine-1' } } });
  const stored = {};
  bench.carriesOut = () => {
    const { ledger, published } = bench;
    if ([...ledger.claims.values()].some(({ phase }) => phase === 'releasing'))
      Object.assign(stored, { ledger, published });
    return true;
  };
  bench.annotate('n2', 'osroll.dev/hold', 'not yet').commit();
  expect(bench.node('n1').intent?.claim).toBeUndefined();
  Object.assign(bench, stored).setReady('n1', false).settle().deleteNode('n1');
  bench.annotate('n2', 'osroll.dev/hold', null).commit({ version: '3' });
  expect(bench.why('n2')).toMatchObject({ code: 'BudgetFull', nodes: ['n1'] });
  expect(bench.wait('1h').all('failed')).toMatchObject([{ node: 'n1', reason: 'NodeDeleted' }]);
});

describe('a request to arm that is removed unseen, as the target changes', () => {
  function erased(host) {
    const bench = new Bench(1).set('n1', host);
    let stored;
    bench.carriesOut = (effect) => {
      if (effect.requireDrained) stored ??= { ledger: bench.ledger, published: bench.published };
      return true;
    };
    Object.assign(bench.commit(), stored);
    expect(bench.node('n1').intent?.wanted).toBe('perform-update');
    return bench.annotate('n1', 'osroll.dev/intent', null).commit({ version: '1' });
  }

  it('frees the node at once if its agent never took it up', () => {
    const bench = erased({ stallsAt: 'perform-update' });
    expect([bench.cordoned(), bench.who('updated')]).toEqual([[], []]);
    expect(bench.host('n1').reboots).toBe(0);
  });

  it('is asked again, under the cordon, if it did', () => {
    const bench = erased({ busyAt: 'perform-update' });
    expect([bench.cordoned(), bench.node('n1').intent?.wanted]).toEqual([['n1'], 'perform-update']);
  });
});

it('counts against a revert a node that had left the bad version before it went down', () => {
  const bench = new Bench(3).annotate('n3', 'osroll.dev/hold', 'not yet').commit();
  bench.commit({ paused: true }).boot('n1', '1').settle().setReady('n1', false);
  bench.commit({ version: '1' });
  expect(bench.versions()).toEqual(['1', '2', '1']);
  expect(bench.why('n2')).toMatchObject({ code: 'BudgetFull', nodes: ['n1'] });
});

it('lets no expedite take the rest past a canary that has turned unhealthy', () => {
  const group = { maxUnavailable: 2, canary: { nodes: 1, soak: '1h' } };
  const expedite = { version: '2', until: '2027-03-02', reason: 'CVE' };
  const bench = new Bench(3)
    .commit(group)
    .setReady('n1', false)
    .commit({ ...group, expedite });
  expect([bench.versions(), bench.why('n2')?.code]).toEqual([['2', '1', '1'], 'CanaryPending']);
  expect(bench.setReady('n1', true).settle().versions()).toEqual(['2', '2', '2']);
});

it.each([false, true])(
  'waits for a node that a new selector brings, though it is newer than the others (ledger lost: %s)',
  (isLost) => {
    const bench = new Bench(1).wait('1h').addNode('n2', { pool: 'spare' });
    bench.annotate('n2', 'osroll.dev/hold', 'not yet').commit({ paused: true });
    if (isLost) bench.ledger = emptyLedger();
    bench.commit({ selector: {} });
    expect([bench.versions(), bench.who('completed')]).toEqual([['2', '1'], []]);
  },
);

it('fails a rollback whose Node is deleted while its request to arm may be on its way', () => {
  const bench = new Bench(2).set('n2', { busyAt: 'reboot-update' });
  bench.commit({ onFailure: 'rollback' }).carriesOut = ({ requireDrained }) => !requireDrained;
  expect(bench.boot('n2', '1').settle().statusOf('n1')?.state).toBe('Activating');
  expect(bench.node('n1').intent?.wanted).toBe('prepare-update');
  expect(bench.deleteNode('n1').wait('1h').status().hold?.code).toBe('RollbackFailed');
});

it('does not count against a revert a node that left the bad version twice, and is down', () => {
  const bench = new Bench(3).annotate('n3', 'osroll.dev/hold', 'not yet').commit();
  bench.boot('n1', '1').settle().boot('n1', '0').settle().setReady('n1', false);
  expect(bench.annotate('n1', 'osroll.dev/hold', 'in repair').who('failed')).toEqual(['n1']);
  expect(bench.commit({ version: '1' }).versions()).toEqual(['0', '1', '1']);
});
