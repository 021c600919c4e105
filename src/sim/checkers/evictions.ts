import type { PodObject } from '../../model/objects.js';
import type { Origin } from '../link.js';
import { CONTROLLER_APP, appOf, mayStay } from '../scenario/apps.js';
import { FORCE_AFTER_MS, groupsSelecting, SPECIAL_APPS } from '../scenario/file.js';
import type { Note } from '../situations.js';
import { commits, isActivating, isTrue, takesOut, type NodeRecord } from '../truth/nodes.js';
import { DECISION_MS, type Truth } from '../truth/truth.js';
import type { Checker, Fail } from './checker.js';

/**
 * Not one of the promises: which pods a drain removes, when and how. Each `drain` setting does what
 * it says, no budget is overridden without `forceAfter`, and one at zero causes no cordon.
 */
export function evictions(truth: Truth, fail: Fail, note: Note): Checker {
  /** By name, as are the next three. */
  const boundAt = new Map<string, number>();
  /** Since when it has been Ready, under a budget that allows nothing. */
  const shutSince = new Map<string, number>();
  /** The API server has charged its eviction to its budget. */
  const charged = new Set<string>();
  const loggedAsForced = new Set<string | undefined>();
  /** By claim: when its first cordon was sent. */
  const cordonedAt = new Map<string | undefined, number>();
  const budgeted = new Set<string | undefined>();

  function followBudget(pod: PodObject): void {
    const { name } = pod.metadata;
    if (!isServing(pod) || !truth.exhausted.has(appOf(pod))) shutSince.delete(name);
    else if (!shutSince.has(name)) shutSince.set(name, truth.now().at);
  }

  function judgeCordon(node: NodeRecord, origin: Origin): void {
    if (truth.has('forceAfter')) return;
    for (const pod of truth.podsOn(node)) {
      const { name } = pod.metadata;
      if ((shutSince.get(name) ?? Infinity) >= truth.seenUntil(origin)) continue;
      if (appOf(pod) === SPECIAL_APPS.cordonFirst) note('a cordon comes before its budget opens');
      else fail(`${node.name} was cordoned, though the budget of ${name} allows nothing`);
    }
  }

  function judgeOrder(node: NodeRecord, name: string, origin: Origin): void {
    const earlier = truth
      .podsOn(node)
      .filter((pod) => !mayStay(pod, truth.latest))
      .filter((pod) => appOf(pod) !== SPECIAL_APPS.evictLast && appOf(pod) !== CONTROLLER_APP)
      .find(({ metadata }) => (boundAt.get(metadata.name) ?? 0) < truth.seenUntil(origin));
    if (earlier) fail(`${name} was evicted before ${earlier.metadata.name} was gone`);
    note('a pod is evicted last');
  }

  function judgeForce({ state }: NodeRecord, name: string, { sentAt }: Origin): void {
    if (!truth.has('forceAfter')) return fail(`${name} was deleted past its budget`);
    // A request that lands late may find the claim over, or another under way.
    const isPrompt = truth.now().at - sentAt < DECISION_MS;
    const since = isPrompt ? (cordonedAt.get(state.intent?.claim?.id) ?? -Infinity) : -Infinity;
    if (sentAt - since + truth.clockSpreadMs + DECISION_MS < FORCE_AFTER_MS) {
      fail(`${name} was deleted before forceAfter was up`);
    }
    if (!loggedAsForced.has(name)) fail(`${name} was deleted with no "forced" event`);
    note('a pod is deleted past its budget');
  }

  /** A host that cannot be disarmed has to reboot, and without its group is drained by the defaults. */
  function mustFinishWithoutGroup({ host, state }: NodeRecord, origin: Origin): boolean {
    const isGone = truth
      .filesOf(origin)
      .some((file) => groupsSelecting(file, state.labels).length === 0);
    return isGone && isActivating(state) && !host.can.disarm;
  }

  return {
    pod(before, after) {
      if (after && !before) boundAt.set(after.metadata.name, truth.now().at);
      if (after) followBudget(after);
    },
    budget({ metadata, status }) {
      budgeted.add(metadata.name);
      for (const name in status?.disruptedPods) charged.add(name);
      for (const pod of truth.pods.values()) followBudget(pod);
    },
    event({ type, message = '' }) {
      if (type === 'forced') loggedAsForced.add(/\/([\w-]+),/.exec(message)?.[1]);
    },
    act(act) {
      const { node, after, sentAt } = act;
      const claim = after.intent?.claim;
      if (truth.groupNamed(claim?.group)?.skipsDrain) return;
      if (takesOut(act) && !cordonedAt.has(claim?.id)) {
        cordonedAt.set(claim?.id, sentAt);
        judgeCordon(node, act);
      }
      const has = (setting: 'ignorePods' | 'waitForPods'): boolean =>
        truth.has(setting) &&
        truth.podsOn(node).some((pod) => appOf(pod) === SPECIAL_APPS[setting]);
      if (commits(act) && has('ignorePods')) note('a pod stays through a reboot');
      if (takesOut(act) && has('waitForPods')) note('a pod is left to end by itself');
    },
    evicted(node, origin, pod) {
      const [{ name, deletionTimestamp }, app] = [pod.metadata, appOf(pod)];
      const isAwaited = truth.has('waitForPods') && app === SPECIAL_APPS.waitForPods;
      if (!mustFinishWithoutGroup(node, origin) && (isAwaited || mayStay(pod, truth.latest)))
        fail(`${name} was evicted`);
      if (truth.has('evictLast') && app === SPECIAL_APPS.evictLast) judgeOrder(node, name, origin);
      const isPastBudget = budgeted.has(app) && isServing(pod) && !charged.has(name);
      if (isPastBudget || deletionTimestamp) judgeForce(node, name, origin);
    },
  };
}

function isServing(pod: PodObject): boolean {
  return isTrue(pod, 'Ready') && !pod.metadata.deletionTimestamp;
}
