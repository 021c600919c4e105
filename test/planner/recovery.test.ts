import { describe, expect, it } from 'vitest';
import { inherit } from '../../src/ledger/journal.js';
import { emptyLedger, type Ledger } from '../../src/ledger/ledger.js';
import { isRequestOf } from '../../src/planner/claim/request.js';
import { Bench } from './bench.js';

// A ledger, an intent or a Node that is lost at an awkward moment.

function restore(bench: Bench, backup: Ledger) {
  bench.ledger = { ...backup, journal: inherit(backup.journal) };
  return bench.settle();
}

/** A ledger that was saved while n1 was draining, and a status branch that has nothing newer. */
function savedInDrain() {
  const bench = new Bench(1).addPod('web', 'n1');
  bench.eviction = 'slow';
  const { ledger, published } = bench.commit();
  return { bench, ledger, published };
}

describe('a restored ledger', () => {
  it('does not drain a node again whose update has ended since', () => {
    const { bench, ledger, published } = savedInDrain();
    bench.removePod('web').settle().addPod('db', 'n1');
    bench.published = published;
    restore(bench, ledger);
    expect([bench.cordoned(), bench.ledger.claims.size]).toEqual([[], 0]);
    expect(bench.who('returned')).toEqual([]);
  });

  it("does not take a Node's request for that of a claim whose id is only its start", () => {
    const { bench, ledger } = savedInDrain();
    const [claim] = ledger.claims.values();
    const { id } = bench.node('n1').intent!;
    expect(isRequestOf(claim, id)).toBe(true);
    expect(isRequestOf({ ...claim, id: claim.id.slice(0, -1) }, id)).toBe(false);
  });

  it('logs the drain that it lacks before the boot', () => {
    const { bench, ledger, published } = savedInDrain();
    const logged = bench.events.length;
    bench.set('n1', { busyAt: 'perform-update' }).removePod('web').settle();
    bench.events.length = logged;
    bench.published = published;
    restore(bench, ledger).resume('n1');
    expect(bench.story('n1').slice(-4)).toEqual(['started', 'drained', 'rebooted', 'updated']);
  });

  it('does not claim a released node again while it waits for the file', () => {
    const bench = new Bench(1).set('n1', { busyAt: 'reboot-update' }).commit();
    const backup = { ...emptyLedger(), claims: bench.ledger.claims };
    const { intent } = bench.resume('n1').node('n1');
    bench.input = { source: undefined, branch: undefined };
    expect(restore(bench, backup).node('n1').intent).toEqual(intent);
  });

  it('keeps a later halt while the newest file is invalid', () => {
    const bench = new Bench(2).commit({ version: '1' });
    const backup = bench.ledger;
    bench.set('n1', { busyAt: 'reboot-update' }).commit().deleteNode('n1').settle();
    bench.verdict = { state: 'invalid', revision: { sourceCommit: 'bad' }, message: 'no' };
    restore(bench, backup);
    expect(bench.commit().why('n2')?.code).toBe('Halted');
  });
});

describe('a lost ledger', () => {
  it('blames the invalid file, and not a missing group, for each node', () => {
    const bench = new Bench(1).commit();
    bench.ledger = emptyLedger();
    bench.verdict = { state: 'invalid', revision: { sourceCommit: 'bad' }, message: 'no' };
    expect(bench.settle().statusOf('n1')).toMatchObject({
      state: 'Waiting',
      hold: { code: 'SourceInvalid' },
    });
  });

  it('waits with the after gates while the file is invalid', () => {
    const bench = new Bench(1).set('n1', { stallsAt: 'reboot-update' });
    const group = { gates: { after: ['calm'] } };
    bench.gates.calm = 'fail';
    bench.commit(group).ledger = emptyLedger();
    bench.verdict = { state: 'invalid', revision: { sourceCommit: 'bad' }, message: 'no' };
    bench.resume('n1').wait('1h').commit(group);
    expect(bench.who('updated')).toEqual([]);
    expect(bench.all('failed')).toMatchObject([{ reason: 'AfterGateFailed' }]);
  });

  it('does not blame the version for an agent that lost its report with its Node', () => {
    const bench = new Bench(1).set('n1', { stallsAt: 'perform-update' });
    bench.patch('n1', { status: { nodeInfo: { systemUUID: 'machine' } } }).commit();
    bench.report('n1', { can: { predownload: true, disarm: false } });
    const before = bench.node('n1');
    bench.deleteNode('n1').settle().reregister('n1', before).settle();
    bench.ledger = emptyLedger();
    const { id } = bench.node('n1').intent!;
    bench.report('n1', { id, active: 'perform-update', state: 'error' }).settle();
    expect(bench.who('failed')).toEqual([]);
    expect(bench.resume('n1').wait('1h').versions()).toEqual(['2']);
  });
});

it('gives back a node that someone uncordoned, though its intent was removed too', () => {
  const { bench } = savedInDrain();
  bench.annotate('n1', 'osroll.dev/intent', null).cordon('n1', false).settle();
  expect(bench.cordoned()).toEqual([]);
  expect(bench.all('returned')).toMatchObject([{ reason: 'Uncordoned' }]);
});

it('keeps the id of a request short, however often an armed host loses its Node', () => {
  const bench = new Bench(1).set('n1', { stallsAt: 'perform-update' }).commit();
  bench.set('n1', { stallsAt: 'reset-state' });
  for (let times = 0; times < 30; times++) {
    const before = bench.node('n1');
    bench.deleteNode('n1').settle().reregister('n1', before).settle();
  }
  expect(bench.node('n1').intent?.wanted).toBe('reset-state');
});
