import { groupsSelecting, isExpedited, isOpen, type RolloutFile } from '../scenario/file.js';
import type { SimProcess } from '../process.js';
import type { Note } from '../situations.js';
import type { NodeRecord, NodeState } from '../truth/nodes.js';
import { SIGHT_MS, type Truth } from '../truth/truth.js';
import type { Checker, Fail } from './checker.js';

const DUE_TAINT = 'osroll.dev/due';

/**
 * Not one of the promises: the taint of `steerPods` is put only on a node that is due in an open
 * window, and goes when that ends. Allowance: it stays on a Node whose writes are refused.
 */
export function steering(truth: Truth, fail: Fail, note: Note): Checker {
  let needlessSince = new Map<NodeRecord, number>();
  let leader: SimProcess | undefined;

  return {
    act(act) {
      const { node, before, after } = act;
      if (isSteered(before) || !isSteered(after)) return;
      note('pods are steered away from a node');
      const isRight = truth
        .filesOf(act)
        .some((file) => truth.timesOf(act).some((time) => isDue(before, file, time)));
      if (!isRight) fail(`${node.name} was tainted, though it is not due in an open window`);
    },
    hindered: () => needlessSince.clear(),
    look(process, { status, time }) {
      const file = truth.files.get(status.revision?.sourceCommit);
      if (!file || !truth.has('steerPods')) return;
      const { at } = truth.now();
      const known = process === leader ? needlessSince : undefined;
      [leader, needlessSince] = [process, new Map<NodeRecord, number>()];
      for (const node of truth.existing()) {
        const { name, state } = node;
        if (!isSteered(state) || truth.refused.has(name) || isDue(state, file, time)) continue;
        const since = known?.get(node) ?? at;
        needlessSince.set(node, since);
        if (at - since > SIGHT_MS) fail(`${name} keeps its taint, though it is no longer due`);
      }
    },
  };
}

function isSteered({ object }: NodeState): boolean {
  return !!object.spec?.taints?.some(({ key }) => key === DUE_TAINT);
}

function isDue({ labels, report, held }: NodeState, file: RolloutFile, time: number): boolean {
  const [group] = groupsSelecting(file, labels);
  if (!group || !file.settings.includes('steerPods') || file.paused || group.paused) return false;
  const isTime = isOpen(file, group, time) || isExpedited(group, group.version, time);
  return isTime && !held && report?.version !== group.version;
}
