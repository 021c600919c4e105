import { writeFile } from 'node:fs/promises';
import { setPriority } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { CONFIG_MAPS, ROLLOUTS } from '../../src/kube/api.js';
import { configMapLedger, LEDGER_NAME } from '../../src/kube/ledger-store.js';
import type { Supervised } from '../../src/sandbox/supervisor.js';
import { everyFeature, plainUpdate } from './features.js';
import { addLargeFleet } from './large-fleet.js';
import {
  deliverWebhook,
  FREEZES,
  metric,
  onStage,
  startController,
  until,
  type Row,
} from './stage.js';

const PASSES = 'osroll_planning_duration_seconds';
const PASS_BUCKETS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1];
const KIB = 1024;

/** What probe.js prints. */
interface Used {
  cpuSeconds: number;
  peakMiB: number;
  longestStallMs: number;
  parts: Record<string, number>;
}

export async function measureFeatures(): Promise<Row[]> {
  const large = await rollOut(5000, everyFeature);
  return loadRows('5,000 Nodes, 50,000 pods, every feature in use', large);
}

export async function measureScale(): Promise<Row[]> {
  const large = await rollOut(5000, plainUpdate);
  const small = await rollOut(500, plainUpdate);
  const cpuRatio = large.cpuSeconds / small.cpuSeconds;
  return [
    ...loadRows('5,000 Nodes, 50,000 pods', large),
    {
      measure: 'Controller CPU for a rollout at 10%, 5,000 nodes against 500',
      result: `${cpuRatio.toFixed(1)} times (${large.cpuSeconds.toFixed(0)} s against ${small.cpuSeconds.toFixed(1)} s)`,
      target: 'at most 12 times',
      met: cpuRatio <= 12,
    },
    {
      measure: `Largest ledger and OSRollout, with ${large.claims} nodes in flight`,
      result: `${(large.ledgerBytes / KIB).toFixed(0)} KiB and ${(large.objectBytes / KIB).toFixed(0)} KiB`,
      target: 'under 1 MiB each',
      met: Math.max(large.ledgerBytes, large.objectBytes) < KIB * KIB,
    },
  ];
}

function loadRows(title: string, large: Awaited<ReturnType<typeof rollOut>>): Row[] {
  return [
    {
      measure: `${title}: peak controller memory`,
      result: `${large.peakMiB.toFixed(0)} MiB`,
      target: 'at most 250 MiB',
      met: large.peakMiB <= 250,
    },
    {
      measure: 'The same: one planning pass',
      result: `mean ${large.meanPassMs.toFixed(1)} ms; ${large.slowPasses} of ${large.passes} over 50 ms; all within ${large.passBoundMs} ms`,
      target: 'under 50 ms',
      met: large.slowPasses === 0,
    },
    {
      measure: 'The same: longest event-loop stall',
      result: `${large.longestStallMs.toFixed(0)} ms`,
      target: 'under 200 ms',
      met: large.longestStallMs < 200,
    },
  ];
}

function rollOut(size: number, setUp: typeof plainUpdate) {
  return onStage({ podStopMs: 100 }, async (stage) => {
    const { api, repository } = stage.cluster;
    progress(`making ${size} nodes`);
    const { hosts } = await addLargeFleet(stage, size);
    const { flags, defaults, spec, downloads, boots, giveOrders } = await setUp(stage, size);
    progress('starting the controller');
    await repository.declare({ version: '1.0.0' });
    const probeUrl = new URL('probe.js', import.meta.url).href;
    const env = { NODE_OPTIONS: `--import ${probeUrl}` };
    const { process, url } = await startController(stage, { flags, env, onStart: favour });
    await until('the first status', async () => (await repository.subjects()).length > 0);

    const before = await probe(process);
    const startedAt = Date.now();
    // The downloads come first, as they do before a window, so that the whole budget is used.
    const settings = { ...defaults, maxUnavailable: '10%' };
    const commit = await repository.declare(settings, { ...spec, freezes: FREEZES });
    await deliverWebhook(url);
    await process.until(() => process.output().includes(commit));
    await giveOrders();
    const hasDownloaded = () => hosts.filter(({ staged }) => staged).length >= downloads;
    await until('the downloads', hasDownloaded, 1_800_000);
    await repository.declare(settings, spec);
    await deliverWebhook(url);
    const largest = { ledgerBytes: 0, objectBytes: 0, claims: 0 };
    for (let isDone = false; !isDone; await setTimeout(3000)) {
      if (!process.running) throw new Error('the controller ended');
      const text = (await configMapLedger(api, 'osroll').read())?.text ?? '';
      const stored = await api.get(CONFIG_MAPS, { name: LEDGER_NAME, namespace: 'osroll' });
      const object = JSON.stringify(await api.get(ROLLOUTS, { name: 'test' })) ?? '';
      const { claims, journal, groups } = JSON.parse(text);
      if (groups.some(({ halted }: { halted: boolean }) => halted))
        throw new Error(`the rollout halted: ${JSON.stringify(groups)}`);
      largest.ledgerBytes = Math.max(largest.ledgerBytes, JSON.stringify(stored).length);
      largest.objectBytes = Math.max(largest.objectBytes, object.length);
      largest.claims = Math.max(largest.claims, claims.length);
      const left = boots - hosts.filter((host) => host.boots.length > 0).length;
      progress(`${left} of ${size} nodes to go, ${claims.length} in flight`);
      isDone = left + claims.length + journal.events.length === 0;
    }
    const after = await probe(process);
    const passes = await passTimes(url);
    const updated = (await repository.events({ type: 'updated' })).length;
    if (updated !== boots) throw new Error(`${updated} of ${boots} nodes were logged as updated`);
    progress(`${size} nodes took ${((Date.now() - startedAt) / 1000).toFixed(0)} s`);
    const parts = Object.entries(after.parts).map(([name, size]) => `${name} ${size.toFixed(0)}`);
    progress(`MiB at the peak: ${parts.join(', ')}`);
    await process.stop();
    return { ...after, cpuSeconds: after.cpuSeconds - before.cpuSeconds, ...largest, ...passes };
  });
}

/** In a real cluster it does not wait for the API server's cores, which would count as stalls. */
async function favour({ pid }: Supervised) {
  try {
    setPriority(pid!, -15);
    await writeFile(`/proc/${pid}/autogroup`, '-15');
  } catch {
    progress("cannot raise the controller's priority, so its passes and stalls will look longer");
  }
}

async function passTimes(url: string) {
  const passes = await metric(url, `${PASSES}_count`);
  const within = (bound: number) => metric(url, `${PASSES}_bucket{le="${bound}"}`);
  const counts = await Promise.all(PASS_BUCKETS.map(within));
  return {
    passes,
    meanPassMs: ((await metric(url, `${PASSES}_sum`)) / passes) * 1000,
    slowPasses: passes - (await within(0.05)),
    passBoundMs: (PASS_BUCKETS[counts.findIndex((count) => count >= passes)] ?? Infinity) * 1000,
  };
}

async function probe(process: Supervised) {
  const latest = () =>
    process
      .output()
      .match(/^\{"probe":.*\}$/gm)
      ?.at(-1);
  const earlier = latest();
  process.send('SIGUSR2');
  await process.until(() => latest() && latest() !== earlier);
  return JSON.parse(latest()!).probe as Used;
}

function progress(text: string) {
  console.error(`${new Date().toLocaleTimeString('en-GB')} ${text}`);
}
