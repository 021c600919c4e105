import { describe, expect, it } from 'vitest';
import { HOUR } from '../../src/base/duration.js';
import { emptyLedger } from '../../src/ledger/ledger.js';
import { Bench } from './bench.js';

const AROUND = { hooks: { around: ['silence', 'desk'] } };
const DRAINED = { hooks: { drained: ['firmware'] } };

function benchOf(nodes: number) {
  const bench = new Bench(nodes);
  const hooks = ['silence', 'desk', 'firmware'].map((name) => ({
    name,
    endAfterGates: name === 'desk',
  }));
  bench.input.installation = { leader: 'leader', gates: ['calm'], hooks, maxDownloads: 10 };
  return bench;
}

/** The calls so far, without their repeats. */
function calls(bench: Bench) {
  const lines = bench.hookCalls.map(({ node, hook, phase, outcome }) =>
    [node, hook, phase, outcome].join(' ').trim(),
  );
  return [...new Set(lines)];
}

const opened = (node: string) => [`${node} silence start`, `${node} desk start`];
const closed = (node: string, outcome: string) => [
  `${node} desk end ${outcome}`,
  `${node} silence end ${outcome}`,
];

describe('hooks around a node', () => {
  it('start in order, end in reverse before the next node starts, and leave no record', () => {
    const bench = benchOf(2).commit(AROUND);
    expect(calls(bench)).toEqual(
      ['n1', 'n2'].flatMap((n) => [...opened(n), ...closed(n, 'updated')]),
    );
    expect(bench.versions()).toEqual(['2', '2']);
    expect([bench.ledger.hookRuns, bench.node('n1').hookRecord]).toEqual([undefined, undefined]);
  });

  it('keep the node in service until they have started', () => {
    const bench = benchOf(1);
    bench.hookAnswers['desk start'] = 'wait';
    bench.commit(AROUND).wait('1m');
    expect(bench.cordoned()).toEqual([]);
    expect(bench.why('n1')).toMatchObject({ code: 'HookPending', message: 'desk says wait' });
  });

  it('do not start while the Node refuses their record', () => {
    const bench = benchOf(1).set('n1', {
      refuses: ({ metadata }) => 'osroll.dev/hooks' in (metadata.annotations ?? {}),
    });
    expect(calls(bench.commit(AROUND).wait('1m'))).toEqual([]);
  });

  it('hold the group when one is not defined', () => {
    const bench = benchOf(1).commit({ hooks: { drained: ['firmwear'] } });
    expect(bench.status().stall).toMatchObject({ code: 'UnknownHook' });
    expect(bench.why('n1')?.message).toContain('"firmwear"');
    expect(bench.versions()).toEqual(['1']);
  });

  it.each(['fail', 'wait'] as const)('give the node back, and end, when a start says %s', (no) => {
    const bench = benchOf(1);
    bench.hookAnswers['silence start'] = no;
    bench.commit({ ...AROUND, timeouts: { gates: '10s' } }).wait('11s');
    expect(calls(bench)).toEqual(['n1 silence start', 'n1 silence end returned']);
    expect(bench.all('blocked')).toMatchObject([{ reason: 'HookFailed' }]);
    expect(bench.who('started')).toEqual([]);
  });

  it('end for a node that never comes back', () => {
    const bench = benchOf(1).set('n1', { boot: 'never-ready' }).commit(AROUND);
    expect(calls(bench)).toEqual(opened('n1'));
    expect(calls(bench.wait('31m'))).toEqual([...opened('n1'), ...closed('n1', 'failed')]);
    expect(bench.cordoned()).toEqual(['n1']);
  });

  it('end for a deleted Node, whose group has left the file', () => {
    const bench = benchOf(1).set('n1', { stallsAt: 'reboot-update' }).commit(AROUND);
    bench
      .commitGroups({ others: { mayBeEmpty: true } })
      .deleteNode('n1')
      .restart()
      .wait('3m');
    expect(calls(bench)).toEqual([...opened('n1'), ...closed('n1', 'failed')]);
  });

  it('stay open through a lost ledger until the node is back, and keep their ids', () => {
    const bench = benchOf(1).set('n1', { stallsAt: 'reboot-update' }).commit(AROUND);
    bench.ledger = emptyLedger();
    expect(calls(bench.commit().restart().settle())).toEqual(opened('n1'));
    expect(calls(bench.resume('n1'))).toEqual([...opened('n1'), ...closed('n1', 'updated')]);
    expect(new Set(bench.hookCalls.map(({ id }) => id)).size).toBe(2);
  });

  it('wait for the file after a lost ledger, as do the after gates', () => {
    const bench = benchOf(1).set('n1', { stallsAt: 'reboot-update' });
    bench.gates['calm'] = 'fail';
    bench.commit({ ...AROUND, gates: { after: ['calm'] } });
    bench.ledger = emptyLedger();
    bench.input.source = undefined;
    expect(calls(bench.resume('n1'))).toEqual([...opened('n1'), 'n1 silence end updated']);
    expect(bench.who('updated')).toEqual([]);
    delete bench.input.source;
    expect(calls(bench.settle()).at(-1)).toBe('n1 desk end failed');
  });

  it('end a silence before the after gates, and tell the desk what those said', () => {
    const bench = benchOf(1);
    bench.gates['calm'] = 'fail';
    bench.hookAnswers['silence end'] = 'wait';
    bench.commit({ ...AROUND, gates: { after: ['calm'] } }).wait('31m');
    expect([bench.gateChecks, bench.cordoned(), bench.who('failed')]).toEqual([[], [], []]);
    bench.hookAnswers['silence end'] = 'pass';
    expect(calls(bench.wait('2s')).slice(2)).toEqual([
      'n1 silence end updated',
      'n1 desk end failed',
    ]);
  });
});

describe('a hook on the drained node', () => {
  function flashing() {
    const bench = benchOf(1).addPod('web', 'n1');
    bench.hookAnswers['firmware start'] = 'wait';
    return bench.commit(DRAINED);
  }

  it('runs before the commit point, and may outlast the time for the drain', () => {
    const bench = flashing().addPod('fwupd', 'n1').wait('20m');
    expect(bench.evicted).toEqual(['web']);
    expect(bench.node('n1').intent?.wanted).toBe('prepare-update');
    bench.hookAnswers['firmware start'] = 'pass';
    expect(bench.wait('2s').versions()).toEqual(['2']);
  });

  it('may finish when the group is paused, and only then is the node given back', () => {
    const bench = flashing().commit({ ...DRAINED, paused: true });
    expect(bench.cordoned()).toEqual(['n1']);
    bench.hookAnswers['firmware start'] = 'pass';
    expect([bench.wait('2s').cordoned(), bench.versions()]).toEqual([[], ['1']]);
    expect(calls(bench).at(-1)).toBe('n1 firmware end returned');
  });
});

describe('an end that fails', () => {
  function stuck() {
    const bench = benchOf(2);
    bench.hookAnswers['desk end'] = 'fail';
    return bench.commit(AROUND);
  }

  it('stalls, holds the next node, lets the other hooks end, and is tried again', () => {
    const bench = stuck();
    expect(bench.status().stall?.code).toBe('HookStuck');
    expect(calls(bench)).toEqual([...opened('n1'), ...closed('n1', 'updated')]);
    bench.hookAnswers['desk end'] = 'pass';
    expect(bench.wait('31s').versions()).toEqual(['2', '2']);
    expect(bench.status().stall).toBeUndefined();
  });

  it('stalls also when the file no longer names the hook', () => {
    const bench = stuck().commit().wait('1s');
    expect(bench.versions()).toEqual(['2', '2']);
    expect(bench.status().stall?.code).toBe('HookStuck');
  });
});

it('gives a hook on the drained node its whole time, however long the drain took', () => {
  const bench = benchOf(1).addPod('web', 'n1');
  bench.eviction = 'slow';
  bench.hookAnswers['firmware start'] = 'wait';
  bench
    .commit({ ...DRAINED, timeouts: { gates: '5m' } })
    .wait('6m')
    .removePod('web')
    .wait('4m');
  bench.hookAnswers['firmware start'] = 'pass';
  expect(bench.wait('50s').story('n1').slice(-4)).toEqual([
    'started',
    'drained',
    'rebooted',
    'updated',
  ]);
  expect(bench.who('returned')).toEqual([]);
});

it('tries a failed end again though the clock was set back', () => {
  const bench = benchOf(1);
  bench.hookAnswers['desk end'] = 'fail';
  bench.commit(AROUND).hookAnswers['desk end'] = 'pass';
  bench.now -= HOUR;
  expect(bench.wait('1m').ledger.hookRuns).toBeUndefined();
});
