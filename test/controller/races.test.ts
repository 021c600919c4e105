import { describe, expect, it } from 'vitest';
import { CONFIG_MAPS, NODES } from '../../src/kube/api.js';
import { LEDGER_NAME } from '../../src/kube/ledger-store.js';
import { createOrder } from '../../src/kube/order-store.js';
import type { Snapshot } from '../../src/render/status/snapshot.js';
import { silentLog } from '../../src/runtime/log.js';
import { NAMESPACE } from '../../src/sim/cluster.js';
import { MINUTE, SECOND } from '../../src/base/duration.js';
import { Fleet } from './support.js';

// Rare orders of events, as the simulator finds them.

async function idleFleet() {
  const holds: (string | undefined)[] = [];
  const onSnapshot = ({ status }: Snapshot) => holds.push(status.hold?.code);
  const fleet = new Fleet({
    controller: { maxStalenessMs: MINUTE },
    witness: { observerOf: () => ({ onSnapshot }) },
  });
  const { process } = await fleet.start(1, { version: '1' });
  await fleet.untilComplete();
  await fleet.clock.advance(5 * SECOND);
  holds.length = 0;
  return { fleet, process, holds };
}

function deleteLedger(fleet: Fleet) {
  fleet.api.sync.delete(CONFIG_MAPS, { name: LEDGER_NAME, namespace: NAMESPACE });
}

describe('while Git is away, no status says that all is well', () => {
  it('from a leader that wakes after its Lease has run out', async () => {
    const { fleet, process, holds } = await idleFleet();
    // It freezes with one status given out, and the next one due.
    fleet.declare({ version: '1', paused: true });
    await fleet.until(() => holds.length > 0, 10);
    await fleet.clock.advance(SECOND / 10);
    holds.length = 0;
    fleet.gitServer.goDown(20 * MINUTE);
    process.freeze(5 * MINUTE);
    await fleet.clock.advance(6 * MINUTE);
    expect(new Set(holds)).toEqual(new Set(['SourceStale']));
  });

  it('from a leader whose watch has just come back', async () => {
    const { fleet, holds } = await idleFleet();
    const [{ api }] = fleet.controllers;
    fleet.gitServer.goDown(20 * MINUTE);
    api.unwatchable.add(NODES);
    for (const stream of api.streams) stream.sever();
    await fleet.clock.advance(2 * MINUTE);
    holds.length = 0;
    api.unwatchable.clear();
    await fleet.clock.advance(MINUTE);
    expect(holds).not.toContain(undefined);
    expect(holds.at(-1)).toBe('SourceStale');
  });

  it('from a leader that has just lost its ledger', async () => {
    const { fleet, holds } = await idleFleet();
    fleet.gitServer.goDown(20 * MINUTE);
    await fleet.clock.advance(2 * MINUTE);
    holds.length = 0;
    deleteLedger(fleet);
    await fleet.clock.advance(2 * MINUTE);
    expect(new Set(holds)).toEqual(new Set(['SourceStale']));
  });
});

it('logs a gap when the ledger is deleted before anything was pushed', async () => {
  const fleet = new Fleet();
  const { link } = await fleet.start(1, { version: '1' });
  link.mishap = () => 'lost';
  await fleet.clock.advance(MINUTE);
  deleteLedger(fleet);
  await fleet.clock.advance(MINUTE);
  link.mishap = undefined;
  await fleet.untilComplete();
  expect(fleet.events()[0]).toMatchObject({
    type: 'gap',
    message: expect.stringMatching(/was deleted/),
  });
});

it("tells a new leader's log, once, of a file that the last one refused", async () => {
  const warnings: string[] = [];
  const log = { ...silentLog, warn: (_: object, message: string) => warnings.push(message) };
  const fleet = new Fleet({ witness: { logOf: () => log } });
  const { process } = await fleet.start(1, { pasued: true });
  await fleet.clock.advance(MINUTE);
  process.kill();
  fleet.startController();
  await fleet.clock.advance(5 * MINUTE);
  expect(warnings).toEqual(['rejected', 'the source is still refused']);
});

describe('with the real agent', () => {
  it('a version that the host is not offered blocks before any cordon, and the offers are named', async () => {
    const fleet = new Fleet();
    await fleet.addNode({ name: 'n1' }, { version: '1', published: ['1', '1.5'] });
    await fleet.start(0);
    await fleet.clock.advance(10 * MINUTE);
    expect(fleet.events().filter(({ node }) => node)).toMatchObject([
      { type: 'blocked', reason: 'DownloadFailed', message: expect.stringContaining('1.5') },
    ]);
    expect(fleet.host('n1').calls).toEqual([]);
  });

  it.each(Array.from({ length: 16 }, (_, index) => index + 1))(
    'an accidental reboot after write %i brings no false success, and no second reboot',
    async (count) => {
      const gates = {
        names: ['calm'],
        check: async () => ({ outcome: 'pass', message: '' }) as const,
      };
      const fleet = new Fleet({ gates });
      await fleet.start(1, { gates: { after: ['calm'] } });
      const host = fleet.host('n1');
      fleet.api.store.onWrite(({ resource, manager }) => {
        if (resource !== NODES || !manager.startsWith('osroll')) return;
        if (--count === 0) fleet.clock.after(0, () => host.crash());
      });
      await fleet.clock.advance(10 * MINUTE);
      const outcomes = fleet.story('n1').filter((type) => type === 'updated' || type === 'failed');
      expect(outcomes).toEqual([host.version === '2' ? 'updated' : 'failed']);
      expect(host.boots.filter(({ cause }) => cause === 'accident')).toHaveLength(1);
      expect(host.boots.filter(({ cause, from }) => cause === 'requested' && from === '2')).toEqual(
        [],
      );
      expect(host.boots.length).toBeLessThanOrEqual(2);
    },
  );
});

it('keeps the halt of a group that is out of the file while its ledger is lost', async () => {
  const fleet = new Fleet();
  await fleet.start(2);
  await fleet.until(() => !fleet.host('n1').isUp);
  await fleet.nodes.get('n1')!.kubelet.deleteNode();
  await fleet.until(() => fleet.story('n1').includes('halted'));
  const file = fleet.git.head('main')!.tree.get('prod.yaml')!;
  fleet.commit(file.replace('workers', 'others').replace('"2"', '"1"'));
  await fleet.clock.advance(MINUTE);

  // A new leader has only the status branch to go by.
  for (const { process } of fleet.controllers) process.kill();
  deleteLedger(fleet);
  fleet.startController();
  await fleet.until(() => fleet.story().includes('gap'));
  fleet.commit(file);
  await fleet.clock.advance(10 * MINUTE);
  expect(fleet.host('n2').boots).toEqual([]);
});

it('logs an order once when the ledger is deleted during the push that has it', async () => {
  const fleet = new Fleet({ orders: true });
  const { link } = await fleet.start(1, { version: '1' });
  await fleet.untilComplete();
  await fleet.clock.advance(MINUTE);
  link.mishap = () => {
    link.mishap = undefined;
    deleteLedger(fleet);
    return 'reply-lost';
  };
  await createOrder(fleet.api, NAMESPACE, { id: 'a', order: 'pause', by: 'me', reason: 'A sale' });
  await fleet.clock.advance(10 * MINUTE);
  expect(link.mishap).toBeUndefined();
  expect(fleet.events().filter(({ type }) => type === 'ordered')).toHaveLength(1);
});
