import { SECOND } from '../../base/duration.js';
import { listOf } from '../../base/text.js';
import type { Hold } from '../../ledger/reasons.js';
import { isAwaited, isController, mustLeave, type DrainSpec } from '../../model/drain-spec.js';
import { keyOf } from '../../model/objects.js';
import { CORDON_TAINT, tolerates, type PodView } from '../../model/pod-views.js';
import { matchesAny } from '../../rollout/selector.js';
import { unevictableHold } from '../admission/pods.js';
import { evict } from './evictions.js';
import { giveBack, wait, type Ending, type Turn, type Waiting } from './outcome.js';
import { awaitVolumes, volumesToAwait } from './volumes.js';

/** More than can be sent before the next pass. Beyond it, drains take turns, the oldest first. */
const EVICTIONS_PER_PASS = 500;
const MOST_ARRIVALS = 5;
/** A StatefulSet makes its next pod within this time of the last one's end. */
const REFILL_MS = 2 * SECOND;

type Draining = Waiting | Ending<'giveBack'>;

/** Evicts what can go now. Gives what the drain still waits for, or nothing once it is done. */
export function stepDrain(turn: Turn, spec: DrainSpec): Draining | undefined {
  const { facts, node } = turn;
  const isLeaving = (pod: PodView): boolean => mustLeave(pod, spec);
  if (
    turn.evictions >= EVICTIONS_PER_PASS &&
    facts.input.workloads.pods.someOn(node.name, isLeaving)
  ) {
    return wait({ code: 'PodsStopping', message: 'Waiting for its turn to evict' });
  }
  const pods = facts.podsOn(node);
  const leaving = pods.filter(isLeaving);
  const hold = unevictableHold(pods, spec, facts.input.workloads);
  if (hold) return giveBack(hold);
  if (spec.skips) return undefined;

  const { volumes, unread } = volumesToAwait(turn, pods, spec);
  if (unread) return unread;
  const outcome =
    leaving.length > 0
      ? emptyNode(turn, leaving, spec)
      : (awaitVolumes(turn, volumes, pods, spec) ?? stayEmpty(turn));
  if (!outcome || volumes === turn.claim.volumes) return outcome;
  return { ...outcome, changes: { ...outcome.changes, volumes } };
}

function emptyNode(turn: Turn, leaving: readonly PodView[], spec: DrainSpec): Draining {
  const { claim } = turn;
  const { arrivals = [], startedAt = Infinity } = claim;
  const arrived = leaving.find((pod) => pod.createdAt > startedAt && !arrivals.includes(pod.uid));
  if (arrived && arrivals.length >= MOST_ARRIVALS) return giveBack(returningHold(arrived));

  const { hold, denied, forced, effects, wakeAt } = evict(turn, nextToGo(leaving, spec), spec);
  if (hold?.code === 'EvictionForbidden') return giveBack(hold);
  const mayRefill =
    !!arrived || leaving.some((pod) => pod.isReplacedLate ?? tolerates(pod, CORDON_TAINT));
  const isNews =
    !!arrived ||
    forced.length > 0 ||
    denied !== claim.denied ||
    claim.emptySince !== undefined ||
    (mayRefill && !claim.mayRefill);
  const changes = isNews
    ? {
        arrivals: arrived ? [...arrivals, arrived.uid] : claim.arrivals,
        forced:
          forced.length > 0
            ? [...(claim.forced ?? []), ...forced.map(({ uid }) => uid)]
            : claim.forced,
        mayRefill: mayRefill || claim.mayRefill,
        denied,
        emptySince: undefined,
      }
    : undefined;
  return wait(hold ?? stoppingHold(leaving, spec), {
    effects,
    wakeAt,
    changes,
    events: forced.map(({ message }) => ({ type: 'forced', message })),
  });
}

/** The pods whose turn it is. `evictLast` follows all the others, and the controller leaves last of all. */
function nextToGo(leaving: readonly PodView[], spec: DrainSpec): PodView[] {
  const rankOf = (pod: PodView): number =>
    isController(pod, spec) ? 2 : Number(matchesAny(spec.policy.evictLast, pod));
  const first = Math.min(...leaving.map(rankOf));
  return leaving.filter((pod) => rankOf(pod) === first && !isAwaited(pod, spec));
}

/** The emptied node is the scheduler's first choice for a pod that may run on it. */
function returningHold(pod: PodView): Hold {
  const cause = tolerates(pod, CORDON_TAINT)
    ? 'It tolerates the cordon'
    : 'It is bound to the node by `nodeName`, or by a scheduler that ignores the cordon';
  return {
    code: 'PodsReturning',
    message: `Pods keep landing on the node, such as ${keyOf(pod)}. ${cause}`,
  };
}

function stoppingHold(leaving: readonly PodView[], spec: DrainSpec): Hold {
  const awaited = leaving.filter((pod) => isAwaited(pod, spec));
  if (awaited.length > 0) {
    return {
      code: 'PodsFinishing',
      message: `Waiting for ${listOf(awaited.map(keyOf).sort())} to finish`,
    };
  }
  // A late pod has a name that nobody has seen before, which alone would mislead.
  const late = leaving.find(({ createdAt }) => createdAt > (spec.startedAt ?? Infinity));
  const message = `Waiting for ${listOf(leaving.map(keyOf).sort())} to stop`;
  return {
    code: 'PodsStopping',
    message: late ? `${message}. ${keyOf(late)} came after the cordon` : message,
  };
}

/** Waits a moment where an evicted pod could come back, so that only a node that stays empty is drained. */
function stayEmpty({ facts, claim }: Turn): Waiting | undefined {
  // The clock may have been set back.
  const emptySince = Math.min(claim.emptySince ?? Infinity, facts.now);
  const wakeAt = emptySince + REFILL_MS;
  if (!claim.mayRefill || facts.now >= wakeAt) return undefined;
  const changes = claim.emptySince === emptySince ? undefined : { emptySince };
  return wait(
    { code: 'PodsStopping', message: 'Waiting to see that the node stays empty' },
    { changes, wakeAt },
  );
}
