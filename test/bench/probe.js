// Loaded into the controller with --import. On SIGUSR2 it prints what the process has used so far.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { getHeapSpaceStatistics } from 'node:v8';

const delays = monitorEventLoopDelay({ resolution: 10 });
delays.enable();

/** What the resident memory consisted of in the second when it was largest, in MiB. */
let parts = { resident: 0 };
setInterval(() => {
  const resident = process.memoryUsage.rss() / 2 ** 20;
  if (resident <= parts.resident) return;
  const { heapTotal, heapUsed, external } = process.memoryUsage();
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  parts = {
    resident,
    young: young.space_size / 2 ** 20,
    oldUsed: (heapUsed - young.space_used_size) / 2 ** 20,
    old: (heapTotal - young.space_size) / 2 ** 20,
    buffers: external / 2 ** 20,
  };
}, 1000).unref();

process.on('SIGUSR2', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const probe = {
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    peakMiB: maxRSS / 1024,
    longestStallMs: delays.max / 1e6,
    parts,
  };
  process.stdout.write(`\n${JSON.stringify({ probe })}\n`);
});
