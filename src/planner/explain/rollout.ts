import type { Hold } from '../../ledger/reasons.js';
import { Admission } from '../admission/admission.js';
import { backlogHold, isLedgerTrusted, rolloutHold } from '../admission/rollout.js';
import { medianNodeTime, skipsSchedule } from '../admission/schedule.js';
import { Facts, type GroupView } from '../facts.js';
import { firstPendingNode } from '../group/completion.js';
import { isRollingBack } from '../group/direction.js';
import { haltHold, offeredWayBack } from '../group/failures.js';
import { stuckHookHold } from '../hooks/holds.js';
import type { PlanInput, World } from '../input.js';
import { firstDue, isDue, rebootGoal } from '../reboot/due.js';
import { orderedPauseHold } from '../orders/holds.js';
import { assessNodes } from './node.js';
import { firstStall, Stalls } from './stalls.js';
import type { GroupState, GroupStatus, NodeStatus, RolloutStatus } from './status.js';

/** What the rules may know where no controller gives them its input. */
export function factsOf(world: World, now: number): Facts {
  const { ledger } = world;
  const input: PlanInput = {
    ...world,
    now,
    timeoutsFrom: Infinity,
    installation: ledger.installation,
    source: { staleAt: Infinity },
    branchProblem: ledger.journal.pushProblem,
  };
  return new Facts(input);
}

/** Says why each node waits, by the very rules that `plan` decides with. */
export function assess(world: World, now: number): RolloutStatus {
  const { ledger } = world;
  const facts = factsOf(world, now);
  const admission = new Admission(facts);
  const nodes = assessNodes(facts, admission);
  const stalls = new Stalls(facts, admission, nodes);
  const hold = rolloutHold(facts) ?? backlogHold(facts);
  const groups = [...facts.groups()].map((view) =>
    assessGroup(facts, admission, view, nodes, stalls),
  );
  const byName = new Map(groups.map((group) => [group.name, group]));
  function withCause<T extends { hold?: Hold }>(waiting: T): T {
    const cause = stallBehind(waiting.hold, byName);
    if (!cause || !waiting.hold) return waiting;
    return {
      ...waiting,
      hold: {
        ...waiting.hold,
        message: `${waiting.hold.message}, which is stalled: ${cause.message}`,
      },
    };
  }
  return {
    name: facts.rollout?.name,
    timeZone: facts.rollout?.timeZone,
    revision: ledger.accepted?.revision,
    file: ledger.installation.file,
    rejected: ledger.refusal?.revision,
    hold,
    stall: firstStall(hold, groups) ?? stuckHookHold(facts),
    orders: ledger.orders,
    groups: groups.map(withCause),
    removedGroups: [...ledger.groups.values()].filter(({ name }) => !facts.group(name)),
    nodes: nodes.map(withCause),
  };
}

/** What stalls the group that this hold waits for, or one further up. */
function stallBehind(
  hold: Hold | undefined,
  groups: ReadonlyMap<string, GroupStatus>,
): Hold | undefined {
  const upstream = hold?.group === undefined ? undefined : groups.get(hold.group);
  return upstream && (upstream.stall ?? stallBehind(upstream.hold, groups));
}

function assessGroup(
  facts: Facts,
  admission: Admission,
  view: GroupView,
  all: readonly NodeStatus[],
  stalls: Stalls,
): GroupStatus {
  const { group, members, progress } = view;
  const { name, version, previous, attempt, halted, failures, promoted, reverted } = progress;
  const { claims } = facts.ledger;
  const inProgress = [...claims.values()].filter((claim) => claim.group === name).length;
  const updated = [...members.all].filter(
    (node) => members.isOnTarget(node) && !claims.has(node.uid) && !isDue(view, node),
  ).length;
  const isBusy = inProgress > 0;
  const hold = holdOf(facts, admission, view, isBusy, all);
  return {
    name,
    version,
    previous,
    attempt,
    halted,
    failures,
    promoted,
    reverted,
    targetCommit: progress.targetCommit,
    proven: progress.proven,
    unsoaked: progress.unsoaked,
    goingBack: progress.goingBack,
    cohortUntil: progress.cohortUntil,
    selector: progress.selector,
    rebootRequest: progress.rebootRequest,
    state: stateOf(facts, view, isBusy, hold),
    total: members.all.size,
    updated,
    inProgress,
    hold,
    stall: stalls.of(view, hold),
    wayBack: offeredWayBack(view),
    windows: group.schedule.label,
    window: group.schedule.openingFrom(facts.now),
    freeze: group.schedule.freezeAt(facts.now),
    expedite: expediteOf(facts, view),
    acceptedAt: progress.acceptedAt,
    completedAt: progress.completedAt,
    soakedAt: progress.soak?.doneAt,
    nodeTimeMs: medianNodeTime(progress),
  };
}

function expediteOf(facts: Facts, view: GroupView): GroupStatus['expedite'] {
  const { expedite } = view.group;
  if (!expedite || !skipsSchedule(facts, { view, goal: view.members.goal })) return undefined;
  const { version, until, reason, skip } = expedite;
  return { version, until, reason, skip };
}

function holdOf(
  facts: Facts,
  admission: Admission,
  view: GroupView,
  isBusy: boolean,
  nodes: readonly NodeStatus[],
): Hold | undefined {
  const { group, members, progress } = view;
  if (progress.halted) return haltHold(view);
  if (members.all.size === 0) {
    const message = `Group ${group.name} selects no node`;
    return group.mayBeEmpty ? undefined : { code: 'GroupEmpty', message };
  }
  const due = firstDue(view);
  const goal = due && members.offTarget.nodes.length === 0 ? rebootGoal(view) : members.goal;
  const hold = admission.checkGroup('claim', { view, goal }).hold;
  // A mistyped gate or hook is worth knowing about before there is anything to update.
  if (hold?.code === 'UnknownGate' || hold?.code === 'UnknownHook') return hold;
  if (progress.completedAt !== undefined && !due) {
    return soakHold(facts, view) ?? (members.offTarget.nodes.length > 0 ? hold : undefined);
  }
  if (hold || isBusy) return hold;
  const name =
    progress.completedAt === undefined
      ? (firstPendingNode(facts, view) ?? members.offTarget.nodes[0]?.name)
      : due?.name;
  const pending = nodes.find((node) => node.name === name)?.hold;
  return pending && { ...pending, message: `${name}: ${pending.message}`, nodes: [name ?? ''] };
}

function soakHold(facts: Facts, { group, progress }: GroupView): Hold | undefined {
  const { since, doneAt, problem } = progress.soak ?? {};
  if (doneAt !== undefined) return undefined;
  if (since === undefined) {
    const message = `The soak of group ${group.name} will start again: ${problem ?? 'soon'}`;
    return { code: 'Soaking', message };
  }
  const until = since + group.soakMs;
  if (facts.now >= until && !isLedgerTrusted(facts)) {
    const message = `The soak of group ${group.name} can end once the status branch has been read`;
    return { code: 'Soaking', message };
  }
  return { code: 'Soaking', message: `Group ${group.name} is soaking`, until };
}

function hasReboots(facts: Facts, view: GroupView): boolean {
  return !!firstDue(view) || facts.claimsOf(view).some(({ rebootOnly }) => rebootOnly);
}

function stateOf(
  facts: Facts,
  view: GroupView,
  isBusy: boolean,
  hold: Hold | undefined,
): GroupState {
  const { group, members, progress } = view;
  if (progress.halted) {
    const hasWork =
      isRollingBack(view) && !progress.rollbackFailure && members.moved.nodes.length > 0;
    return hasWork ? 'RollingBack' : 'Halted';
  }
  if (members.all.size === 0) return 'Empty';
  if (group.paused || orderedPauseHold(facts, { view })) return 'Paused';
  if (progress.completedAt !== undefined && !hasReboots(facts, view)) {
    return progress.soak?.doneAt === undefined ? 'Soaking' : 'Complete';
  }
  if (isBusy || !hold || hold.code === 'DownloadPending') return 'Progressing';
  return hold.code === 'CanaryPending' ? 'Soaking' : 'Waiting';
}
