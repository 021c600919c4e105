import type { CallHook } from '../planner/decision.js';
import type { GateVerdict } from '../planner/input.js';
import { KeyedQueue } from './keyed-queue.js';
import { OpenQuestions } from './open-questions.js';
import type { ControllerPorts } from './ports.js';

const CALLS_AT_ONCE = 32;

/** Calls hooks and keeps their answers. An `end` never overtakes a `start` that is still under way. */
export class HookCaller {
  /** By the key of the effect. */
  readonly verdicts = new Map<string, GateVerdict>();
  readonly calling = new OpenQuestions();
  private readonly queue = new KeyedQueue<CallHook>(
    CALLS_AT_ONCE,
    ({ call }) => call.id,
    (effect) => this.call(effect),
  );

  constructor(
    private readonly ports: Pick<ControllerPorts, 'hooks' | 'clock'>,
    private readonly mayAct: () => boolean,
    private readonly replan: () => void,
  ) {}

  /** Queues the calls in place of those that still wait, the longest unanswered first. */
  start(calls: readonly CallHook[]): void {
    const answeredAt = ({ key }: CallHook): number => this.verdicts.get(key)?.at ?? 0;
    const idle = calls.filter(({ call }) => !this.calling.has(call.id));
    this.queue.replace(idle.sort((a, b) => answeredAt(a) - answeredAt(b)));
  }

  private async call({ key, call }: CallHook): Promise<void> {
    if (!this.mayAct()) return this.replan();
    this.calling.open(call.id);
    const answer = await this.ports.hooks.call(call);
    this.calling.answer(call.id);
    this.verdicts.set(key, { ...answer, at: this.ports.clock.now() });
    this.replan();
  }
}
