import type { RolloutEvent } from '../../ledger/events.js';
import type { Origin } from '../link.js';
import { poolLabel, UPDATE_TIMEOUT_MS } from '../scenario/file.js';
import type { Sample } from '../truth/history.js';
import { isActivating, type NodeRecord } from '../truth/nodes.js';
import { SIGHT_MS, STORING_MS, type Truth } from '../truth/truth.js';
import type { Checker, Fail } from './checker.js';

/** Not one of the promises: a failure has a true cause, and a halt has enough failures. */
export function fairness(truth: Truth, fail: Fail): Checker {
  const { history } = truth;
  const refusedByGate = new Set<string | undefined>();
  /** By version. */
  const failed = new Map<string | undefined, Set<NodeRecord>>();
  /** By UID. Once such a Node is gone, nothing can tell osroll that its claim had ended. */
  const inRestoredLedger = new Set<string>();
  const unwellAt = new Map<NodeRecord, number>();
  /** For removal, by an autoscaler. */
  const marked = new Map<NodeRecord, { at: number; seenAt?: number; isStored?: boolean }>();

  function isTrue({ reason, to }: RolloutEvent, node: NodeRecord, origin: Origin): boolean {
    const { update, host, name, state } = node;
    const isAiling = ({ ailing }: Sample): boolean => ailing;
    switch (reason) {
      case 'NodeDeleted': {
        const mark = marked.get(node);
        const wasAtRisk =
          !!state.intent?.claim ||
          (!!update && !update.isJudged) ||
          history.was(node, isAiling, update?.claimedAt ?? 0, mark?.at);
        // A node that was at risk before it was marked is excused once a leader has stored
        // that it was Ready with the mark.
        return node.deleted && ((wasAtRisk && !mark?.isStored) || inRestoredLedger.has(node.uid));
      }
      case 'FallbackBoot':
        return (
          node.updates.some((is) => is.to === to && is.hostBootId !== host.bootId) &&
          host.boots.some((boot) => boot.to !== to)
        );
      case 'UpdateTimeout':
        return (
          (unwellAt.get(node) ?? 0) > truth.now().at - SIGHT_MS ||
          !isWell(node) ||
          history.was(node, isAiling, truth.seenUntil(origin))
        );
      case 'NodeUnhealthy': {
        const longAgo = origin.sentAt - UPDATE_TIMEOUT_MS + truth.clockSpreadMs + STORING_MS;
        const isLasting =
          history.was(node, isAiling, 0, longAgo) || isActivating(state) || !!state.intent?.claim;
        return !state.leaving && isLasting && history.was(node, isAiling, truth.seenUntil(origin));
      }
      case 'AfterGateFailed':
        return refusedByGate.has(name);
      default:
        return truth.troubledHosts.has(host);
    }
  }

  function isWell({ state, update }: NodeRecord): boolean {
    return !!update?.verified && state.ready && state.report?.version === update.to;
  }

  function hasBeenIn({ updates, former, state }: NodeRecord, pool: string): boolean {
    const labels = { ...former?.labels, ...state.labels };
    return poolLabel(pool) in labels || updates.some((update) => update.pool === pool);
  }

  return {
    gate({ phase, node }, { outcome }) {
      if (phase === 'after' && outcome !== 'pass') refusedByGate.add(node);
    },
    ledgerLost(restored) {
      for (const { nodeUid } of restored?.claims ?? []) inRestoredLedger.add(nodeUid);
    },
    look() {
      const { at } = truth.now();
      for (const [node, mark] of marked) {
        if (node.deleted || !node.state.ready) continue;
        mark.seenAt ??= at;
        mark.isStored ||= at > mark.seenAt + STORING_MS;
      }
    },
    hindered() {
      for (const mark of marked.values()) mark.seenAt = undefined;
    },
    node(node, before) {
      if (node.state.leaving && !before?.leaving) {
        marked.set(node, { at: truth.now().at });
      }
      // What the controller saw last may be the version before this one.
      if (!before || !isWell({ ...node, state: before }) || before.bootId !== node.state.bootId) {
        unwellAt.set(node, truth.now().at);
      }
    },
    event(event, origin) {
      const { type, group, node, nodeUid = '', to, reason, message } = event;
      const record = truth.nodes.get(nodeUid);
      if (type === 'failed') {
        if (!record || !isTrue(event, record, origin)) {
          return fail(`${node} failed for no true cause: ${message}`);
        }
        failed.set(to, (failed.get(to) ?? new Set<NodeRecord>()).add(record));
      } else if (type === 'halted' && reason !== 'RollbackFailed') {
        const { pool = '', haltAfterFailures = 1 } = truth.groupNamed(group) ?? {};
        const own = [...(failed.get(to) ?? [])].filter((is) => hasBeenIn(is, pool));
        if (own.length < haltAfterFailures) fail(`${group} halted on too few failures`);
      }
    },
  };
}
