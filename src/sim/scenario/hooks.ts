import { MINUTE, SECOND } from '../../base/duration.js';
import type { Hooks } from '../../controller/ports.js';
import type { GateAnswer, HookCall } from '../../planner/verdicts.js';
import type { Referee } from '../checkers/referee.js';
import type { SimCluster } from '../cluster.js';
import { Dice } from '../random.js';
import type { Author } from './author.js';
import { deleteLedger } from './faults.js';
import type { GroupFile } from './file.js';
import { STORM_MINUTES } from './first-file.js';

const HOOKED_SEEDS = 4;

interface Stage {
  readonly cluster: SimCluster;
  readonly referee: Referee;
  readonly author: Author;
}

/**
 * The hooks of every fourth seed. During the storm they dawdle and fail, and a `start` is often
 * followed by a crash, a lost ledger or an edit of the file's hooks.
 */
export class HookScene implements Hooks {
  readonly offers: Hooks['offers'];
  private readonly dice: Dice;
  private stage: Stage | undefined;

  constructor(seed: number) {
    const names = seed % HOOKED_SEEDS === 0 ? ['silence', 'desk', 'firmware'] : [];
    this.offers = names.map((name) => ({ name, endAfterGates: name === 'desk' }));
    this.dice = new Dice(seed + 1);
  }

  /** Names hooks in the first file, before it is committed. */
  enter(stage: Stage): void {
    if (this.offers.length === 0) return;
    this.stage = stage;
    const { author } = stage;
    const groups = author.file.groups.map((group) => ({ ...group, hooks: this.someHooks() }));
    author.file = { ...author.file, groups };
  }

  async call(call: HookCall): Promise<GateAnswer> {
    const { stage, dice } = this;
    const origin = stage?.cluster.apiServer.origin;
    if (!stage || !origin) throw new Error(`the hook ${call.hook} was called from nowhere`);
    const { clock } = stage.cluster;
    const isStormy = clock.monotonic() < (STORM_MINUTES - 1) * MINUTE;
    const trouble = dice.chance(0.1) ? 'fail' : 'wait';
    const outcome = isStormy && dice.chance(0.4) ? trouble : 'pass';
    const answer = { outcome, message: `The hook says ${outcome}` } as const;
    stage.referee.tell((checker) => checker.hook?.(call, answer, origin));
    if (isStormy && call.phase === 'start' && dice.chance(0.15)) {
      const blows = [
        () => origin.process.kill(),
        () => deleteLedger(stage),
        () => this.edit(stage),
      ];
      clock.after(dice.random() * dice.pick([1, 5, 30]) * SECOND, dice.pick(blows));
    }
    return answer;
  }

  private someHooks(): GroupFile['hooks'] {
    const some = (...names: string[]): string[] => names.filter(() => this.dice.chance(0.6));
    return { around: some('silence', 'desk'), drained: some('firmware') };
  }

  private edit({ author }: Stage): void {
    const { pool } = this.dice.pick(author.file.groups);
    author.editPool(pool, 'change the hooks of', { hooks: this.someHooks() });
  }
}
