import type { SimProcess } from '../process.js';
import { commits, takesOut, type NodeRecord } from '../truth/nodes.js';
import { STORING_MS, type Truth } from '../truth/truth.js';
import type { Checker, Fail } from './checker.js';

const AT_REST = ['updated', 'returned', 'failed'];

/** The events that may come just before each. A node at rest can fail, and a failed one pass. */
const FOLLOWS: Readonly<Record<string, readonly string[]>> = {
  started: AT_REST,
  drained: ['started'],
  rebooted: ['drained'],
  updated: ['rebooted', 'failed', 'returned'],
  failed: ['drained', 'rebooted', ...AT_REST],
  returned: ['started', 'drained', 'failed'],
};

/**
 * Promise 7, from the cluster to the ledger: a cordon is logged once it is seen, an activation
 * before it is made, each once, and every story ends. A re-created Node may go on with its host's
 * story. Allowance: after a lost ledger a story is taken up at any point.
 */
export function stories(truth: Truth, fail: Fail): Checker {
  const latest = new Map<NodeRecord | undefined, string>();
  /** When a leader first saw each cordon that is not logged yet. */
  const unlogged = new Map<NodeRecord, number | undefined>();
  /** A restored ledger may go on with a claim, and then find that it had ended. */
  const mayBreakOff = new Set<NodeRecord | undefined>();
  let leader: SimProcess | undefined;

  function isAt(node: NodeRecord | undefined, types: readonly string[]): boolean {
    const type = latest.get(node) ?? 'returned';
    return type === 'unknown' || types.includes(type);
  }

  function takeOver(node: NodeRecord): void {
    const former = [...truth.nodes.values()].findLast(
      (other) => other.deleted && other.host === node.host && latest.has(other),
    );
    const type = latest.get(former);
    if (!type || AT_REST.includes(type) || latest.has(node)) return;
    latest.set(node, type);
    latest.delete(former);
  }

  function startOver(): void {
    for (const node of unlogged.keys()) unlogged.set(node, undefined);
  }

  return {
    hindered: startOver,
    event({ type, nodeUid = '' }) {
      const [allowed, node] = [FOLLOWS[type], truth.nodes.get(nodeUid)];
      if (!allowed || !node) return;
      if (type !== 'started') takeOver(node);
      const startsAnew = type === 'started' && mayBreakOff.delete(node);
      if (!startsAnew && !isAt(node, allowed))
        fail(`${node.name} has "${type}" after "${latest.get(node)}"`);
      latest.set(node, type);
      unlogged.delete(node);
    },
    act(act) {
      const { node } = act;
      if (takesOut(act) && !isAt(node, ['started'])) unlogged.set(node, undefined);
      if (commits(act) && !isAt(node, ['drained'])) {
        fail(`${node.name} was activated with no "drained"`);
      }
    },
    look(process) {
      // A leader that was killed before it could store the event leaves that to the next.
      if (process !== leader) startOver();
      leader = process;
      const { at } = truth.now();
      for (const [node, seenAt = at] of unlogged) {
        if (node.deleted || !node.cordonIsOsrolls) unlogged.delete(node);
        else if (at - seenAt > 2 * STORING_MS) fail(`${node.name} was cordoned with no "started"`);
        else unlogged.set(node, seenAt);
      }
    },
    ledgerLost(restored) {
      for (const { nodeUid } of restored?.claims ?? []) mayBreakOff.add(truth.nodes.get(nodeUid));
      unlogged.clear();
      for (const node of truth.nodes.values()) latest.set(node, 'unknown');
    },
    end() {
      for (const [node, type] of latest) {
        if (!isAt(node, AT_REST) && !mayBreakOff.has(node))
          fail(`the story of ${node?.name} ends with "${type}"`);
      }
    },
  };
}
