import { SECOND } from '../../base/duration.js';
import { groupIn } from '../scenario/file.js';
import type { Checker, Fail } from './checker.js';
import { commits, takesOut, type Act } from '../truth/nodes.js';
import {
  DECISION_MS,
  inForce,
  LEASE_MS,
  MAX_STALENESS_MS,
  SIGHT_MS,
  type Truth,
} from '../truth/truth.js';

/** Allowance: a gate's answer stands for 5 s from when it arrives, and a freeze can delay that. */
const GATE_MS = SIGHT_MS;
const SOURCE_HOLDS = ['SourceInvalid', 'SourceStale', 'CacheStale'];

/**
 * Promise 8: a node is taken only on a valid file that was read lately, with its agent's answer to
 * this very claim and a recent pass from its gates. Nothing starts while a watch is down.
 */
export function doubt(truth: Truth, fail: Fail): Checker {
  const passedAt = new Map<string | undefined, number>();
  /** An OSRollout is as fresh as the watch on it. */
  const isWatched = truth.source === 'cluster';

  function sourceDoubt(
    { process, sentAt }: Pick<Act, 'process' | 'sentAt'>,
    sinceMs: number,
  ): string {
    const reads = inForce(truth.controllers.get(process)?.reads ?? [], sentAt - sinceMs, sentAt);
    const isSound = ({ at, file }: (typeof reads)[number]): boolean =>
      !file.broken && (isWatched || at + MAX_STALENESS_MS + SECOND >= sentAt - sinceMs);
    if (reads.some(isSound)) return '';
    return reads.at(-1)?.file.broken ? 'the file is invalid' : 'the source is stale';
  }

  /** Allowance: a leader that was frozen may act once before it learns of the broken watch. */
  function cacheDoubt({ process, sentAt }: Act): string {
    const since = truth.blind.get(process) ?? Infinity;
    return since < sentAt - LEASE_MS - DECISION_MS ? 'a watch is down' : '';
  }

  function judgeCordon(act: Act): void {
    const { node, before, after, sentAt } = act;
    const { report } = before;
    const claim = after.intent?.claim;
    if (!claim || !report?.id?.startsWith(`${claim.id}.`) || report.state !== 'ready') {
      fail(`${node.name} was cordoned, though its agent had not answered`);
    }
    const isGated = truth
      .filesOf(act)
      .every((file) => groupIn(file, claim?.group)?.gates.includes('before'));
    if (isGated && (passedAt.get(node.name) ?? -Infinity) < sentAt - GATE_MS) {
      fail(`${node.name} was cordoned, though its gate had not passed lately`);
    }
  }

  return {
    gate({ phase, node }, { outcome }) {
      if (phase === 'before' && outcome === 'pass') passedAt.set(node, truth.now().at);
    },
    act(act) {
      const { node, before, after } = act;
      const downloads =
        after.intent?.id !== before.intent?.id && after.intent?.wanted === 'prepare-update';
      const problem =
        (takesOut(act) || commits(act) || downloads) &&
        (sourceDoubt(act, DECISION_MS) || cacheDoubt(act));
      if (problem) fail(`${node.name} was asked to ${after.intent?.wanted}, though ${problem}`);
      if (takesOut(act)) judgeCordon(act);
    },
    snapshot(process, { status, health }) {
      const sentAt = truth.now().at;
      const [first] = truth.controllers.get(process)?.reads ?? [];
      if (!first || first.at > sentAt - SIGHT_MS || health.ledgerProblem !== undefined) return;
      const problem = sourceDoubt({ process, sentAt }, SIGHT_MS);
      if (problem && !SOURCE_HOLDS.includes(status.hold?.code ?? '')) {
        fail(`the status does not say that ${problem}`);
      }
    },
  };
}
