import { EVENTS_FOLDER, parseEventLog } from '../../render/git/event-log.js';
import { groupsSelecting, UPDATE_TIMEOUT_MS, type GroupFile } from '../scenario/file.js';
import { haltOf } from '../truth/attempts.js';
import { commits, isActivating, type NodeRecord } from '../truth/nodes.js';
import { hasEarnedPromotion, isGoingBack } from '../truth/standing.js';
import { mustHaveSeen, STORING_MS, TIMEOUT_GRACE_MS, type Truth } from '../truth/truth.js';
import type { Checker, Fail, LedgerState } from './checker.js';

/**
 * Promise 5. It counts failures itself: a boot of another version, a machine deleted in mid-update,
 * a moved node that stays unhealthy or is deleted so before its version is promoted, and any that
 * osroll logs. Allowances: evidence that the controller need not have seen, and, when the ledger is
 * lost, the failures that had not reached Git and the claims that it has not found again.
 */
export function halting(truth: Truth, fail: Fail): Checker {
  let claims: LedgerState['claims'] = [];
  /** When a leader first saw each watched node unhealthy. */
  const sickSince = new Map<NodeRecord, number>();
  /** Timeouts have a grace after a leader change and after a reconnection. */
  let graceFrom = 0;
  /** A lost ledger has yet to take the failures back from Git. */
  let isRebuilding = false;

  function groupOf({ state, update }: NodeRecord): GroupFile | undefined {
    const groups = truth.newest ? groupsSelecting(truth.newest, state.labels) : [];
    return groups.length === 1 && groups[0]?.pool === update?.pool ? groups[0] : undefined;
  }

  function count(node: NodeRecord | undefined, pool = node?.update?.pool): void {
    const [attempt, { update } = {}] = [truth.attempts.current(pool), node];
    if (!node || !update || attempt?.version !== update.to) return;
    if (pool === update.pool ? !attempt.updates.has(update) : attempt.readAt > update.claimedAt)
      return;
    if (attempt.failures.some((failure) => failure.node.host === node.host)) return;
    const { zone } = groupOf(node) ?? truth.groupNamed(node.state.intent?.claim?.group) ?? {};
    attempt.failures.push({ ...truth.now(), node, zone });
  }

  function countIfOnTrial(node: NodeRecord): void {
    const group = groupOf(node);
    if (!group || truth.ledgerLostAt !== undefined || truth.clockSpreadMs > 0) return;

    if (!hasEarnedPromotion(truth, group) && !isGoingBack(truth, group)) count(node);
  }

  function hasFailedInFlight({ state, update, deleted, uid, host }: NodeRecord): boolean {
    // After an uncordon the update may have been called off.
    if (!update || !isActivating(state) || update.verified) return false;
    if (update.uncordoned || update.erased) return false;
    if (truth.ledgerLostAt !== undefined && !claims.some(({ nodeUid }) => nodeUid === uid)) {
      return false;
    }
    const { bootId = update.hostBootId, version = update.to } = state.report ?? {};
    // A machine that can be recognised may yet register again.
    const isGone = deleted && !state.leaving && host.machineId === undefined;
    return isGone || (bootId !== state.intent?.bootId && version !== update.to);
  }

  return {
    ledger(ledger) {
      claims = ledger.claims;
      isRebuilding &&= !ledger.journal.anchored || ledger.journal.inheritedThrough !== undefined;
    },
    act(act) {
      if (!commits(act)) return;
      const { claim, target } = act.after.intent ?? {};
      const group = truth.groupNamed(claim?.group);
      const attempt = truth.attempts.current(group?.pool);
      if (!group || !attempt || attempt.version !== target) return;
      const failures =
        haltOf(attempt, group, (failure) => mustHaveSeen(act, failure)) ??
        attempt.failures.filter(({ node }) => node === act.node);
      const names = failures.map(({ node }) => node.name).join(', ');
      if (names) fail(`${act.node.name} was activated for ${target} after the failure of ${names}`);
    },
    node(node) {
      if (hasFailedInFlight(node)) count(node);
      const sickMs = truth.history.lastLookBefore(Infinity) - (sickSince.get(node) ?? Infinity);
      if (node.deleted && sickMs > STORING_MS) countIfOnTrial(node);
      const { watched, healthy } = truth.history.sampleOf(node) ?? {};
      if (!watched || healthy) sickSince.delete(node);
    },
    snapshot(process, { status, health }) {
      const isCutOff = status.hold?.code === 'CacheStale' || health.ledgerProblem !== undefined;
      const termAt = truth.controllers.get(process)?.termAt ?? 0;
      graceFrom = Math.max(graceFrom, isCutOff ? truth.now().at : termAt);
    },
    look() {
      const { at } = truth.now();
      for (const { node, watched, healthy } of truth.history.current.samples) {
        const since = sickSince.get(node) ?? at;
        if (!watched || healthy) sickSince.delete(node);
        else sickSince.set(node, since);
        const dueAt = Math.max(since + UPDATE_TIMEOUT_MS, graceFrom + TIMEOUT_GRACE_MS);
        if (sickSince.has(node) && at > dueAt + 2 * STORING_MS) countIfOnTrial(node);
      }
    },
    event({ type, group, nodeUid = '' }) {
      const node = type === 'failed' ? truth.nodes.get(nodeUid) : undefined;
      // A node that was moved in one pool and fails in another is a failure of the second.
      count(node, node?.former ? truth.groupNamed(group)?.pool : undefined);
    },
    pushed({ files, parent }) {
      for (const [path, text] of files) {
        if (!path.startsWith(EVENTS_FOLDER)) continue;
        const added = text.slice(parent?.tree.get(path)?.length);
        if (!added.includes('"failed"')) continue;
        for (const { type, group, to, nodeUid } of parseEventLog(added)) {
          const attempt = truth.attempts.current(truth.groupNamed(group)?.pool);
          const failure = attempt?.failures.find(({ node }) => node.uid === nodeUid);
          if (type === 'failed' && failure && attempt?.version === to) failure.isInGit = true;
        }
      }
    },
    rewritten() {
      for (const attempt of truth.attempts.all()) {
        if (isRebuilding) attempt.failures = [];
        for (const failure of attempt.failures) failure.isInGit = false;
      }
    },
    ledgerLost() {
      claims = [];
      isRebuilding = true;
      for (const attempt of truth.attempts.all()) {
        attempt.failures = attempt.failures.filter(({ isInGit }) => isInGit);
      }
    },
  };
}
