import { groupIn, type GroupFile } from '../scenario/file.js';
import type { Note } from '../situations.js';
import { commits, takesOut, type NodeRecord } from '../truth/nodes.js';
import { isGoingBack, isProven } from '../truth/standing.js';
import { DECISION_MS, type Truth } from '../truth/truth.js';
import type { Checker, Fail } from './checker.js';

/** The version to which a message tells its reader to go back. */
export function advisedVersion(message: string): string | undefined {
  return /\bversion: "([^"]+)"/.exec(message)?.[1];
}

/**
 * Promise 11, step by step: only a proven version is offered as the way back, and a rollback comes
 * after a failure and ends on a version that the host had or that is proven. A lost node fills no
 * budget on the way. That the way back works is for the operator to find out, in the calm.
 */
export function wayBack(truth: Truth, fail: Fail, note: Note): Checker {
  const offered = new Set<string>();
  const failedOn = new Set<string | undefined>();
  let blockedSince = new Map<string, number>();

  function isLost(group: GroupFile, { state, update, host }: NodeRecord): boolean {
    // One that was put back on the version that its group goes back to is down like any other node.
    const isBack = host.version === group.version && !state.intent?.claim && !state.intent?.setback;
    const isGivenUp = !!update?.failed && !isProven(truth, group, update.to) && !isBack;
    const isOnItsWay = !!state.intent?.claim && state.intent.wanted !== 'reset-state';
    return isGivenUp && !update.erased && !state.ready && !isOnItsWay;
  }

  return {
    event({ type, to }) {
      if (type === 'failed') failedOn.add(to);
    },
    act(act) {
      if (!takesOut(act) && !commits(act)) return;
      const { node, after } = act;
      const { claim, target = '' } = after.intent ?? {};
      const groups = truth.filesOf(act).flatMap((file) => groupIn(file, claim?.group) ?? []);
      const [group] = groups;
      if (!group) return;
      const isOut = truth.existing().some((is) => is !== node && is.out && is.update?.failed);
      if (isOut && isProven(truth, group, target))
        note('a node goes back while a failed one is out');
      if (groups.some(({ version }) => version === target)) return;

      note('a node is rolled back without a commit');
      if (!groups.some(({ version }) => failedOn.has(version))) {
        fail(`${node.name} was rolled back, though no node has failed on ${group.version}`);
      }
      if (!node.updates.some(({ from }) => from === target) && !isProven(truth, group, target)) {
        fail(`${node.name} was rolled back to ${target}, which it never ran and is not proven`);
      }
    },
    look(_, { status }) {
      const { at } = truth.now();
      const known = blockedSince;
      blockedSince = new Map();
      for (const { name, hold, ...node } of status.nodes) {
        const shown = status.groups.find((is) => is.name === node.group);
        const group = truth.groupNamed(node.group);
        if (hold?.code !== 'BudgetFull' || !shown?.goingBack || !group) continue;
        const lost = truth
          .existing()
          .find((is) => hold.nodes?.includes(is.name) && isLost(group, is));
        if (!lost || !isGoingBack(truth, group)) continue;
        const since = known.get(name) ?? at;
        blockedSince.set(name, since);
        if (at - since > DECISION_MS)
          fail(`${name} cannot go back, as the lost ${lost.name} fills the budget`);
      }
    },
    snapshot(_, { status }) {
      for (const { name, hold } of status.groups) {
        if (hold?.code !== 'Halted' || offered.has(hold.message)) continue;
        offered.add(hold.message);
        const [group, version] = [truth.groupNamed(name), advisedVersion(hold.message)];
        if (group && version !== undefined && !isProven(truth, group, version)) {
          fail(`${version} is offered as the way back, though ${name} has not proven it`);
        }
      }
    },
  };
}
