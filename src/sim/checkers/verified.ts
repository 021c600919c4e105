import { groupIn } from '../scenario/file.js';
import type { Note } from '../situations.js';
import type { Sample } from '../truth/history.js';
import {
  INTENT,
  isActivating,
  type NodeRecord,
  type NodeState,
  type Update,
} from '../truth/nodes.js';
import { completedAt } from '../truth/standing.js';
import type { Truth } from '../truth/truth.js';
import type { Origin } from '../link.js';
import type { Checker, Fail } from './checker.js';

/**
 * Promise 4, against the hosts themselves. A node is logged as updated once, after its `after`
 * gates, and while it is healthy on the version. Allowance: a relapse that nobody could see yet.
 */
export function verified(truth: Truth, fail: Fail, note: Note): Checker {
  const counted = new Set<Update>();

  function judgeUpdated(node: NodeRecord, to: string | undefined, origin: Origin): string {
    const update = node.updates.findLast((is) => is.to === to && is.verified);
    if (!update || (counted.has(update) && !update.failed)) {
      return `with no new boot of ${to} that was healthy`;
    }
    counted.add(update);
    const isWell =
      seemed(node, origin, ({ version }) => version === to) && seemedHealthy(node, origin);
    return isWell || node.deleted ? '' : `while it was not healthy on ${to}`;
  }

  /** Nodes and pods come through watches of their own, so each may be as late as the sender's sight. */
  function seemedHealthy(node: NodeRecord, origin: Origin): boolean {
    return seemed(node, origin, (is) => is.ready) && seemed(node, origin, (is) => !is.lacksDaemon);
  }

  function seemed(node: NodeRecord, origin: Origin, test: (sample: Sample) => boolean): boolean {
    return truth.history.was(node, test, truth.seenUntil(origin));
  }

  return {
    // A restored ledger logs again what it lacks. Promise 7 sees that Git has it only once.
    ledgerLost: () => counted.clear(),
    act(act) {
      const { node, before, after } = act;
      if (!isActivating(before) || after.intent?.wanted !== 'stabilize') return;
      if (wasErasedUnread(before)) return;
      // A verified node whose uncordon was refused may fail meanwhile, and is then put back as failed.
      if (node.update?.verified && node.update.failed && after.intent.setback?.failed) return;
      if (node.update?.verified && seemedHealthy(node, act)) return;
      fail(
        `${node.name} was put back as updated before it was healthy on a new boot of the target`,
      );
    },
    event({ type, group, node, nodeUid = '', to, sourceCommit }, origin) {
      const record = truth.nodes.get(nodeUid);
      if (type === 'updated') {
        const problem = record ? judgeUpdated(record, to, origin) : 'though it never existed';
        if (problem) fail(`${node} was logged as updated, ${problem}`);
        // A group that is out of the file has no gates.
        const isGated = [...truth.files.values()].every(
          (file) => !file.groups.some((is) => is.pool === record?.update?.pool && is.removed),
        );
        // A node that is judged again meets the gates of the group that it is in by then.
        const hasGates = truth.groupNamed(group)?.gates.includes('after');
        if (isGated && hasGates && !record?.update?.vetted) {
          fail(`${node} was logged as updated, though its after gates had not passed`);
        }
        if (hasGates) note('a node is updated after its gates');
      }
      const file = type === 'completed' && truth.files.get(sourceCommit);
      const completed = file && groupIn(file, group);
      if (completed && completedAt(truth, completed) === undefined) {
        fail(`${group} was completed, though its nodes never all ran ${to}`);
      }
    },
  };
}

/** Someone removed the request to arm before the agent took it up, so there is nothing to disarm. */
function wasErasedUnread({ object, intent, report }: NodeState): boolean {
  const isErased = object.metadata.annotations?.[INTENT] === undefined;
  return isErased && intent?.wanted === 'perform-update' && report?.id !== intent.id;
}
