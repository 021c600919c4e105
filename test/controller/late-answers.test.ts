import { expect, it, vi } from 'vitest';
import { Executor } from '../../src/controller/executor.js';
import type { ControllerPorts } from '../../src/controller/ports.js';
import type { Effect } from '../../src/planner/decision.js';
import { silentLog } from '../../src/runtime/log.js';

const EFFECTS = [
  { kind: 'call-hook', key: 'claim.desk.end.0', call: { id: 'claim.desk' } },
  { kind: 'check-gates', check: { key: 'claim.before' } },
  { kind: 'evict', pod: { name: 'web', namespace: 'shop', uid: 'web' } },
] as Effect[];

it.each(EFFECTS)(
  'does not repeat $kind for a plan that is older than its answer',
  async (effect) => {
    const ask = vi.fn(async () => ({ outcome: 'wait', message: '' }));
    const replan = vi.fn();
    const ports = {
      clock: { now: () => 0, monotonic: () => 0, after: () => () => {} },
      log: silentLog,
      stillLeader: () => true,
      hooks: { call: ask },
      gates: { check: ask },
      cluster: { evict: ask },
    } as unknown as ControllerPorts;
    const executor = new Executor(ports, new AbortController().signal, replan);
    executor.start([effect], 0);

    // This plan is made while the question is under way, and is stored only after the answer.
    executor.verdictsRead();
    await expect.poll(() => replan.mock.calls).toHaveLength(1);
    executor.start([effect], 0);
    expect(ask).toHaveBeenCalledTimes(1);

    executor.verdictsRead();
    executor.start([effect], 0);
    expect(ask).toHaveBeenCalledTimes(2);
  },
);
