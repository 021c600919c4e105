import { SECOND } from '../../base/duration.js';
import type { Note } from '../situations.js';
import {
  groupIn,
  isExpedited,
  upstreamOf,
  type GroupFile,
  type RolloutFile,
} from '../scenario/file.js';
import { commits, takesOut, type Act } from '../truth/nodes.js';
import {
  completedAt,
  hasEarnedPromotion,
  haveCanariesSoaked,
  isGoingBack,
  membersOf,
} from '../truth/standing.js';
import type { Truth } from '../truth/truth.js';
import type { Checker, Fail } from './checker.js';

/**
 * Promise 10. A cordon or an activation for a version that is not proven needs the group's
 * dependencies and its canaries, and a version that the status shows as promoted needs its soak.
 */
export function progression(truth: Truth, fail: Fail, note: Note): Checker {
  const promoted = new Set<string>();
  const passedSoakGate = new Set<string>();
  /** By UID and version. A restored ledger holds them against a node again, which is then no canary. */
  const oldFailures = new Set<string>();

  function dependencyObjection(act: Act, file: RolloutFile, group: GroupFile): string | undefined {
    const statuses = truth.peerStatusesOf(act);
    if (group.followsPeer && !statuses.some((is) => is?.promoted.includes(group.version))) {
      return 'the other cluster has not promoted it';
    }
    const periods = truth.history.since(truth.seenUntil(act));
    const awaited = upstreamOf(file, group).find((upstream) => {
      const mayBeEmpty = periods.some((period) => membersOf(upstream, period).length === 0);
      // An empty group passes on what it waits for itself.
      if (mayBeEmpty && !dependencyObjection(act, file, upstream)) return false;
      return !hasEarnedPromotion(truth, upstream);
    });
    return awaited && `${awaited.name} has not completed and soaked ${awaited.version}`;
  }

  /** The other nodes that surely are this attempt's canaries: on their way, or well arrived. */
  function canariesBefore({ node: own }: Act, group: GroupFile): string[] {
    const { updates } = truth.attempts.current(group.pool) ?? {};
    return membersOf(group, truth.history.current)
      .filter(({ node, watched, healthy, joinedAt }) => {
        const { update, state } = node;
        if (node === own || update?.to !== group.version || !updates?.has(update)) return false;
        if (oldFailures.has(`${node.uid} ${group.version}`)) return false;
        // One that had left the version goes again, though another has taken its place.
        const isRepeat = node.updates.some(
          (is) => is !== update && is.to === update.to && is.verified,
        );
        if (isRepeat && update.claimedAt > (own.claimedAt ?? Infinity)) return false;
        // One that was given back, and booted the version all the same, has passed no gate.
        if (state.intent?.setback?.target === group.version && !state.intent.claim) return false;
        // One whose writes were refused may be on its way back, which its Node cannot show.
        const isCalledOff = state.intent?.wanted === 'reset-state' || truth.refused.has(node.name);
        const isOnItsWay =
          update.claim === state.intent?.claim?.id && !update.failed && !isCalledOff;
        return (
          (watched && healthy) || (isOnItsWay && !update.uncordoned && joinedAt < update.claimedAt)
        );
      })
      .map(({ node }) => node.name);
  }

  function canaryObjection(act: Act, group: GroupFile, soakMs: number): string | undefined {
    const canaries = canariesBefore(act, group);
    if (group.canaries === 0 || canaries.length < group.canaries) return undefined;
    if (haveCanariesSoaked(truth, group, soakMs)) {
      if (soakMs > 0) note('a node moves after its canaries have soaked');
      return undefined;
    }
    // A canary that has left the version goes again at once, as no soak can end without it.
    if (act.node.updates.some(({ to, verified }) => to === group.version && verified))
      return undefined;
    // A node that joins a complete group needs no canary.
    if (completedAt(truth, group) !== undefined) return undefined;
    return `the canaries (${canaries.join(', ')}) have not soaked`;
  }

  function objection(act: Act, file: RolloutFile): string | undefined {
    const { claim, target } = act.after.intent ?? {};
    const group = groupIn(file, claim?.group);
    // Whether it may be rolled back is for promise 11 to judge.
    if (!group || group.version !== target) return undefined;
    const isHurried = truth.timesOf(act).some((time) => isExpedited(group, target, time));
    const found =
      (isHurried ? undefined : dependencyObjection(act, file, group)) ??
      canaryObjection(act, group, isHurried ? 0 : group.soakSeconds * SECOND);
    if (isGoingBack(truth, group)) note('a node goes back to a proven version');
    else if (found) return found;
    else if (group.followsPeer) note('a node moves after another cluster');
    else if (group.dependsOn.length > 0) note('a node moves after a group that it depends on');
    return undefined;
  }

  function judgePromotion(group: GroupFile): void {
    const { name, pool, version, soakSeconds, gates } = group;
    if (!hasEarnedPromotion(truth, group)) {
      fail(`${name} promoted ${version} before healthy nodes had run it for the whole soak`);
    } else if (isGoingBack(truth, group)) {
      return;
    } else if (gates.includes('soak') && !passedSoakGate.has(`${pool} ${version}`)) {
      fail(`${name} promoted ${version}, though its soak gate never passed`);
    } else if (soakSeconds > 0) {
      note('a version is promoted after a soak');
    }
  }

  return {
    act(act) {
      if (!takesOut(act) && !commits(act)) return;
      const objections = truth.filesOf(act).map((file) => objection(act, file));
      if (objections.length === 0 || !objections.every(Boolean)) return;
      fail(`${act.node.name} was taken for ${act.after.intent?.target}, though ${objections[0]}`);
    },
    ledgerLost(restored) {
      for (const { version, failures } of restored?.groups ?? []) {
        for (const { nodeUid } of failures) oldFailures.add(`${nodeUid} ${version}`);
      }
    },
    gate({ phase, group, to }, { outcome }) {
      if (phase !== 'soak' || outcome !== 'pass') return;
      passedSoakGate.add(`${truth.groupNamed(group)?.pool} ${to}`);
    },
    snapshot(_, { status }) {
      const file = truth.files.get(status.revision?.sourceCommit);
      for (const shown of status.groups) {
        const group = file && groupIn(file, shown.name);
        if (!group) continue;
        for (const version of shown.promoted) {
          const key = `${group.name} ${version}`;
          if (!promoted.has(key)) judgePromotion({ ...group, version });
          promoted.add(key);
        }
      }
    },
  };
}
