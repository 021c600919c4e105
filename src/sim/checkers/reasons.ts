import type { Hold, ReasonCode } from '../../ledger/reasons.js';
import type { Snapshot } from '../../render/status/snapshot.js';
import type { SimProcess } from '../process.js';
import { groupIn, groupsSelecting } from '../scenario/file.js';
import { STORING_MS, type Truth } from '../truth/truth.js';
import type { Checker, Fail } from './checker.js';
import type { Case, Predicate } from './reasons/case.js';
import { OF_A_GROUP, OF_THE_ROLLOUT } from './reasons/of-groups.js';
import { OF_HOOKS } from './reasons/of-hooks.js';
import { OF_A_NODE, OF_A_SLOT, OF_A_STEP, OF_TROUBLE } from './reasons/of-nodes.js';
import { Past } from './reasons/past.js';

/** When each reason is true. A code without a predicate does not compile. */
const PREDICATES: Record<ReasonCode, Predicate> = {
  ...OF_THE_ROLLOUT,
  ...OF_A_GROUP,
  ...OF_A_SLOT,
  ...OF_A_NODE,
  ...OF_A_STEP,
  ...OF_TROUBLE,
  ...OF_HOOKS,
};

type Subject = Pick<Case, 'group' | 'node'>;

/**
 * Promise 9. In every status, a node that is not on target has a reason. Whenever a leader has seen
 * every write, each reason is true of the file, the nodes and the clock, and so is the next chance.
 * Allowances: a reason may lag until the ledger is stored, and a node that is being given back
 * shows why it was.
 */
export function reasons(truth: Truth, fail: Fail): Checker {
  const past = new Past(truth);
  let latest: Snapshot | undefined;
  let judged: SimProcess | undefined;
  let untrueSince = new Map<string, number>();

  function look(process: SimProcess, snapshot: Snapshot): void {
    const { status } = snapshot;
    const file = truth.files.get(status.revision?.sourceCommit);
    if (!file) return;
    const { at } = truth.now();
    const known = process === judged ? untrueSince : undefined;
    [judged, untrueSince] = [process, new Map<string, number>()];

    const judge = (name: string, hold: Hold | undefined, subject: Subject): void => {
      if (
        !hold ||
        PREDICATES[hold.code]({ truth, past, process, snapshot, file, hold, ...subject })
      ) {
        return;
      }
      const key = `${name} ${hold.code}`;
      const since = Math.max(known?.get(key) ?? at, truth.controllers.get(process)?.termAt ?? 0);
      untrueSince.set(key, since);
      if (at - since > STORING_MS)
        fail(`the reason for ${name} is untrue: ${JSON.stringify(hold)}`);
    };

    judge('the rollout', status.hold, {});
    for (const { name, hold, stall } of status.groups) {
      for (const one of [hold, stall]) judge(name, one, { group: groupIn(file, name) });
    }
    for (const { name, uid, hold, state, group } of status.nodes) {
      const subject = {
        node: truth.nodes.get(uid),
        group: groupIn(file, group) ?? truth.groupNamed(group),
      };
      if (state !== 'Returning') judge(name, hold, subject);
    }
  }

  return {
    node: past.node,
    gate: past.gate,
    hook: past.hook,
    event: past.event,
    look,
    hindered: () => untrueSince.clear(),
    ledgerLost: () => untrueSince.clear(),
    snapshot(_, snapshot) {
      latest = snapshot;
      const file = truth.files.get(snapshot.status.revision?.sourceCommit);
      if (!file) return;
      for (const { name, hold, state, version, labels } of snapshot.status.nodes) {
        if (hold?.message && state !== 'UpToDate') continue;
        const [group, rival] = groupsSelecting(file, labels);
        const isOnTarget = group && !rival && version === group.version;
        if (!isOnTarget) fail(`${name} is not on target, and has no reason`);
      }
    },
    end() {
      for (const { uid, name, host } of truth.existing()) {
        const shown = latest?.status.nodes.find((node) => node.uid === uid);
        if (shown?.version !== host.version) fail(`the status does not show ${name} as it is`);
      }
    },
  };
}
