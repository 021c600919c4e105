import { describe, expect, it } from 'vitest';
import { Bench, type Host } from './bench.js';

function bad(count: number, host: Partial<Host>) {
  const bench = new Bench(count).commit({ version: '1' });
  for (const name of Object.keys(bench.hosts)) bench.set(name, host);
  return bench;
}

describe('trouble before the commit point', () => {
  it('blocks a node whose download fails before any cordon, once, and retries', () => {
    const bench = new Bench(2).set('n1', { failsAt: 'prepare-update' }).commit().wait('3h');
    expect(bench.all('blocked')).toMatchObject([{ node: 'n1', message: 'the host says no' }]);
    expect(bench.who('started')).toEqual(['n2']);
    expect(bench.resume('n1').wait('30m').versions()).toEqual(['2', '2']);
  });

  it("waits for a host's lock within the timeout, and no longer", () => {
    const bench = new Bench(1).set('n1', { busyAt: 'prepare-update' }).commit().wait('29m');
    expect(bench.statusOf('n1')?.state).toBe('Downloading');
    expect(bench.wait('1m').why('n1')?.code).toBe('DownloadTimeout');
  });

  it('cordons no node whose agent has died since its download', () => {
    const bench = new Bench(2).commit({ windows: [{ start: '13:00', end: '14:00' }] });
    bench.set('n1', { stallsAt: 'prepare-update' }).wait('70m');
    expect(bench.all('blocked')).toMatchObject([{ node: 'n1', reason: 'AgentSilent' }]);
    expect(bench.who('started')).toEqual(['n2']);
  });

  it('does not blame the agent for a request that never reached the Node', () => {
    const bench = new Bench(1);
    bench.carriesOut = ({ kind }) => kind !== 'patch-node';
    expect(bench.commit().wait('2m').why('n1')?.message).toMatch(/could not be written/);
  });

  it('includes an accidental reboot, after which the node starts over', () => {
    const bench = new Bench(1).addPod('web', 'n1');
    bench.eviction = 'slow';
    bench.commit().boot('n1', '1').removePod('web').settle();
    expect(bench.all('returned')).toMatchObject([{ reason: 'UnexpectedReboot' }]);
    expect(bench.wait('1m').who('updated')).toEqual(['n1']);
  });
});

describe('verification', () => {
  it("needs the kubelet's new boot id, since Ready can outlive a short reboot", () => {
    const bench = new Bench(1).set('n1', { busyAt: 'reboot-update' }).commit();
    bench.report('n1', { bootId: 'second', version: '2', state: 'ready' }).settle();
    expect(bench.statusOf('n1')?.state).toBe('Verifying');
    bench.patch('n1', { status: { nodeInfo: { bootID: 'second' } } });
    expect(bench.settle().who('updated')).toEqual(['n1']);
  });

  it('does not believe a new version without a new boot', () => {
    const bench = new Bench(1).set('n1', { busyAt: 'reboot-update' }).commit();
    expect(bench.report('n1', { version: '2' }).settle().who('updated')).toEqual([]);
    expect(bench.who('completed')).toEqual([]);
  });

  it('asks for no second reboot when an armed host reboots by accident', () => {
    const bench = new Bench(1).set('n1', { busyAt: 'perform-update' }).commit();
    expect(bench.boot('n1', '2').resume('n1').who('updated')).toEqual(['n1']);
    expect(bench.host('n1').reboots).toBe(1);
  });

  it('counts a node that came back during an API outage as a success', () => {
    const bench = new Bench(1).set('n1', { busyAt: 'reboot-update' }).commit();
    bench.input.cacheStale = true;
    bench.wait('2h').input = { timeoutsFrom: bench.now + 120_000 };
    bench.wait('119s').resume('n1');
    expect(bench.story('n1').at(-1)).toBe('updated');
    expect(bench.who('failed')).toEqual([]);
  });
});

describe('a bad version', () => {
  it('fails once on a fallback boot, even during the grace, and halts', () => {
    const bench = bad(3, { boot: 'falls-back' }).restart().commit();
    expect(bench.story('n1').slice(-4)).toEqual(['rebooted', 'failed', 'halted', 'returned']);
    expect(bench.wait('1d').who('started')).toEqual(['n1']);
    expect(bench.cordoned()).toEqual([]);
    expect(bench.why('n2')).toEqual({
      code: 'Halted',
      message:
        'Group workers is halted on 2, because n1 failed: The host booted 1 instead of 2. Set attempt: 2 to resume, or set version: "1" to go back',
    });
  });

  it('stops at haltAfterFailures, and tries no failed node again', () => {
    const bench = bad(4, { boot: 'falls-back' }).commit({ haltAfterFailures: 2 }).wait('1d');
    expect(bench.who('started')).toEqual(['n1', 'n2']);
  });

  it('halts when a node never comes back and the cloud deletes it', () => {
    const bench = bad(2, { busyAt: 'reboot-update' }).commit().deleteNode('n1').wait('1d');
    expect(bench.all('failed')).toMatchObject([{ node: 'n1', reason: 'NodeDeleted' }]);
    expect(bench.who('started')).toEqual(['n1']);
  });

  it('takes a Node that was re-created under its name for another node', () => {
    const bench = bad(1, { busyAt: 'reboot-update' }).commit().addNode('n1', {}, { version: '2' });
    expect(bench.settle().all('failed')).toMatchObject([
      { message: expect.stringMatching(/re-created/) },
    ]);
  });

  it('says that a dead host is down, and what it blocks', () => {
    const bench = bad(1, { busyAt: 'reboot-update', stallsAt: 'reset-state' }).commit();
    expect(bench.setReady('n1', false).wait('1h').why('n1')?.message).toMatch(
      /^The host went down and did not come back within 30m. It is not Ready, and counts against maxUnavailable/,
    );
  });

  it('never uncordons on a timeout', () => {
    const bench = bad(1, { busyAt: 'reboot-update', stallsAt: 'reset-state' }).commit().wait('1d');
    expect(bench.all('failed')).toMatchObject([
      { reason: 'UpdateTimeout', time: expect.stringMatching(/12:30:00/) },
    ]);
    expect(bench.cordoned()).toEqual(['n1']);
    expect(bench.resume('n1').cordoned()).toEqual([]);
  });

  it('does not reboot a host whose activation failed', () => {
    const bench = bad(1, { failsAt: 'perform-update' }).commit();
    expect(bench.why('n1')).toMatchObject({
      code: 'ActivationFailed',
      message: expect.stringMatching(/the host says no/),
    });
    expect(bench.host('n1').reboots).toBe(0);
  });

  it('gives back the nodes that are still draining when it halts', () => {
    const bench = new Bench(2).addPod('web', 'n2').set('n1', { busyAt: 'reboot-update' });
    bench.eviction = 'slow';
    bench.commit({ maxUnavailable: 2 }).removePod('web').boot('n1', '1').settle();
    expect(bench.story('n2')).toEqual(['staged', 'started', 'returned']);
  });

  it('finishes a node whose activation landed just as it was to be given back', () => {
    const bench = new Bench(1);
    let late: object | undefined;
    bench.carriesOut = (effect) => {
      if (effect.kind === 'patch-node' && effect.requireDrained) late ??= effect.patch;
      return !late;
    };
    bench
      .commit()
      .commit({ paused: true })
      .patch('n1', late ?? {}).carriesOut = () => true;
    expect(bench.settle().story('n1').slice(-2)).toEqual(['rebooted', 'updated']);
  });
});

describe('a halt', () => {
  function halted(group = {}) {
    return bad(3, {}).set('n2', { boot: 'falls-back' }).commit(group).resume('n2');
  }

  it('is cleared by a higher attempt, and the failed node goes first', () => {
    const bench = halted().addNode('a0').commit({ attempt: 2 });
    expect(bench.who('updated')).toEqual(['n1', 'n2', 'a0', 'n3']);
  });

  it('is not cleared by an attempt that was used before', () => {
    const bench = halted().set('n2', { boot: 'falls-back' }).commit({ attempt: 2 });
    expect(bench.commit({ attempt: 1 }).commit({ attempt: 2 }).who('failed')).toEqual(['n2', 'n2']);
    expect(bench.group()?.hold?.message).toContain('attempt: 3');
  });

  it('is not cleared by a higher threshold, nor by taking the group out and back', () => {
    const bench = halted().commit({ haltAfterFailures: 5 }).commitGroups({ other: {} }).commit();
    expect(bench.group()?.state).toBe('Halted');
  });

  it('is cleared by a revert, which takes the updated nodes back', () => {
    const bench = halted().commit({ version: '1' });
    expect(bench.versions()).toEqual(['1', '1', '1']);
    expect(bench.group()).toMatchObject({ state: 'Complete', reverted: ['2'] });
  });

  it('lets a revert claim the broken node again, though it is not Ready and fills the budget', () => {
    const bench = bad(2, {}).set('n1', { boot: 'never-ready' }).commit().wait('1h');
    expect(bench.statusOf('n1')).toMatchObject({ state: 'Failed', cordoned: true });
    bench.resume('n1').commit({ version: '1' });
    expect(bench.all('updated')).toMatchObject([{ node: 'n1', from: '2', to: '1' }]);
    expect(bench.cordoned()).toEqual([]);
  });
});

describe('a host that goes back after it was verified', () => {
  it('is updated once more, and then fails instead of looping', () => {
    const bench = new Bench(1).commit();
    expect(bench.boot('n1', '1').settle().versions()).toEqual(['2']);
    expect(bench.boot('n1', '1').wait('1d').versions()).toEqual(['1']);
    expect(bench.all('failed')).toMatchObject([{ node: 'n1', reason: 'FallbackBoot', to: '2' }]);
    expect(bench.group()).toMatchObject({ state: 'Halted', promoted: [] });

    expect(bench.commit({ attempt: 2 }).versions()).toEqual(['2']);
    expect(bench.boot('n1', '1').settle().who('failed')).toEqual(['n1', 'n1']);
  });

  it('stops the soak, so that the version is not promoted', () => {
    const bench = new Bench(1).commit({ soak: '1h', windows: [{ start: '11:00', end: '12:10' }] });
    bench.wait('20m').boot('n1', '1').wait('2h');
    expect(bench.group()).toMatchObject({
      promoted: [],
      hold: { message: expect.stringMatching(/n1 has left 2/) },
    });
    expect(bench.wait('1d').group()?.promoted).toEqual(['2']);
  });
});

describe('onFailure: rollback', () => {
  const onFailure = 'rollback';

  function mixed() {
    const bench = new Bench(1).addNode('n2', {}, { version: '0' }).addNode('n3');
    return bench.addNode('n4', {}, { version: '2' }).set('n3', { boot: 'falls-back' });
  }

  it('returns each node that osroll moved to the version it had', () => {
    const bench = mixed().commit({ onFailure });
    expect(bench.versions()).toEqual(['1', '0', '1', '2']);
    expect(bench.group()?.state).toBe('Halted');
    expect(bench.mostOut).toBe(1);
  });

  it('is exempt from the halt only', () => {
    const windows = [{ start: '11:00', end: '12:05' }];
    const bench = mixed().set('n3', { busyAt: 'reboot-update' }).commit({ onFailure, windows });
    bench.wait('10m').boot('n3', '1').settle();
    expect(bench.group()?.state).toBe('RollingBack');
    expect(bench.why('n1')?.code).toBe('OutsideWindow');
    expect(bench.wait('1d').versions()).toEqual(['1', '0', '1', '2']);
  });

  it('stops every group when it fails', () => {
    const bench = mixed().set('n3', { busyAt: 'reboot-update' }).commit({ onFailure });
    bench
      .set('n1', { boot: 'falls-back' })
      .boot('n3', '1')
      .settle()
      .addNode('s1', { pool: 'system' });
    bench.commitGroups({ workers: { onFailure }, system: {} }).wait('1d');
    expect(bench.why('s1')).toMatchObject({
      code: 'RollbackFailed',
      message: expect.stringMatching(/n1/),
    });
    expect(bench.versions()).toEqual(['2', '2', '1', '2', '1']);
  });

  it('names the group to edit by its new name after it has failed', () => {
    const bench = mixed().set('n3', { busyAt: 'reboot-update' }).commit({ onFailure });
    bench.set('n1', { boot: 'falls-back' }).boot('n3', '1').settle();
    bench.commitGroups({ general: { onFailure, selector: { matchLabels: { pool: 'workers' } } } });
    expect(bench.status().hold?.message).toMatch(/^The rollback of n1 in group general to /);
  });

  it('does not undo a complete group because a late node failed', () => {
    const bench = new Bench(1)
      .commit({ onFailure })
      .addNode('n2')
      .set('n2', { boot: 'falls-back' });
    expect(bench.settle().versions()).toEqual(['2', '1']);
    expect(bench.group()).toMatchObject({ state: 'Halted', promoted: [] });
  });
});

describe('gates', () => {
  function gated(phase: string, outcome: 'wait' | 'fail') {
    const bench = new Bench(2);
    bench.gates.calm = outcome;
    return bench.commit({ gates: { [phase]: ['calm'] } });
  }

  it('hold the group when one is not defined', () => {
    const bench = new Bench(1).commit({ gates: { after: ['typo'] } });
    expect(bench.why('n1')).toMatchObject({
      code: 'UnknownGate',
      message: expect.stringMatching(/"typo"/),
    });
  });

  it('before a node keep it in service, and are asked again under the same key', () => {
    const bench = gated('before', 'wait').wait('1m');
    expect(bench.mostOut).toBe(0);
    expect(bench.why('n1')).toEqual({ code: 'GatePending', message: 'calm says no' });
    expect(new Set(bench.gateChecks.map(({ key }) => key)).size).toBe(1);
    expect(bench.gateChecks[0]).toMatchObject({ node: 'n1', phase: 'before', from: '1', to: '2' });
    bench.gates.calm = 'pass';
    expect(bench.wait('5s').versions()).toEqual(['2', '2']);
  });

  it('before a node block it at their timeout, which is no failure', () => {
    const bench = gated('before', 'wait').wait('30m');
    expect(bench.all('blocked')).toMatchObject([{ node: 'n1', reason: 'GateFailed' }]);
    expect(bench.who('failed')).toEqual([]);
  });

  it('after a node run once it is uncordoned, and keep its slot', () => {
    const bench = gated('after', 'wait').wait('29m');
    expect(bench.cordoned()).toEqual([]);
    expect(bench.why('n2')?.code).toBe('BudgetFull');
    expect(bench.wait('1m').all('failed')).toMatchObject([
      { node: 'n1', reason: 'AfterGateFailed' },
    ]);
  });

  it('after a node fail it at once on a final no', () => {
    const bench = gated('after', 'fail');
    expect(bench.group()?.state).toBe('Halted');
    expect(bench.who('updated')).toEqual([]);
  });
});
