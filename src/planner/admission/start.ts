import { SECOND } from '../../base/duration.js';
import { hasFailed, taskEvent, type ClaimDetails } from '../../ledger/claim.js';
import { MOST_CLAIMS } from '../../ledger/ledger.js';
import { isBlock, type Hold } from '../../ledger/reasons.js';
import { needsDownload, wasLastMove, type Goal } from '../../model/goal.js';
import { ownsCordon, type NodeView } from '../../model/views.js';
import { advanceClaim } from '../claim/advance.js';
import { cordonRecord } from '../claim/gating.js';
import { openClaim } from '../claim/machine.js';
import { giveBack } from '../claim/outcome.js';
import { closingEvents, isDisarmed } from '../claim/returning.js';
import type { Draft } from '../draft.js';
import type { GroupView } from '../facts.js';
import { goalFor, isRollingBack } from '../group/direction.js';
import { foreignMarksOn } from '../node/intent-patch.js';
import { setbackOf } from '../node/setbacks.js';
import { firstDue, isDue, rebootNotes } from '../reboot/due.js';
import type { After, Before } from '../stages.js';
import { Admission } from './admission.js';
import { awaitsPredownload } from './download.js';
import { queueOf, urgentOf } from './queue.js';
import { backlogHold, mayStartSome } from './rollout.js';
import type { Candidate, Scope } from './rule.js';

/** For this long a downloading node keeps its turn, so a close race does not change the order. */
const TURN_KEPT_MS = 10 * SECOND;
/** The rest start in the next pass, so that no pass keeps the process from its watches for long. */
const STARTS_PER_PASS = 100;

/** Claims nodes. Groups take turns, so that none starves another under a budget that they share. */
export function startClaims(draft: Before<'newClaims'>): asserts draft is After<'newClaims'> {
  if (!mayStartSome(draft) || backlogHold(draft)) return;
  const admission = new Admission(draft);
  for (const view of draft.groups()) startRechecks(draft, view, admission);
  let turns = [...draft.groups()]
    .filter(
      (view) => view.members.offTarget.nodes.length > 0 || isRollingBack(view) || firstDue(view),
    )
    .sort((a, b) => (a.progress.turn ?? 0) - (b.progress.turn ?? 0))
    .map((view) => startGroup(draft, view, admission));
  for (let started = 0; turns.length > 0; started += turns.length) {
    if (started >= STARTS_PER_PASS) return draft.wakeAt(draft.now + 1);
    turns = turns.filter((turn) => !turn.next().done);
  }
}

/** Walks the group's queue, asking the rules scope by scope, the cheapest first. Yields after each claim. */
function* startGroup(draft: Draft, view: GroupView, admission: Admission): Generator<void, void> {
  const { members } = view;
  const urgent = urgentOf(draft, view);
  let someoneIsNext = false;
  let stagedLeft = members.offTarget.nodes.length - members.unstaged.nodes.length;

  for (const node of queueOf(draft, view, urgent)) {
    const goal = goalFor(view, node);
    // While downloads set the pace, every pass would otherwise walk the whole queue in vain.
    if (!urgent.has(node) && !goal?.rebootOnly) {
      if (!awaitsPredownload(view, node, members.goal)) stagedLeft--;
      else if (someoneIsNext && stagedLeft === 0) return;
    }
    const before = draft.ledger.claims.get(node.uid);
    if (!goal || (before && !isDisarmed(before, node))) continue;

    const holdOf = (scope: Scope): Hold | undefined => {
      const verdict = admission.check('claim', { view, goal, node }, scope);
      draft.accept(verdict);
      return verdict.hold;
    };
    // An urgent node may be out already or be waived, and in a rollback each has a goal of its own.
    const speaksForAll = !urgent.has(node) && !isRollingBack(view);
    const scope = (['group', 'node', 'budget'] as const).find(holdOf);
    if (scope && scope !== 'node' && speaksForAll) return;
    if (scope) continue;

    if (keepsItsTurn(draft, node)) return;
    if (holdOf('place')) {
      // A download that has ended badly is no promise of a turn.
      someoneIsNext ||= !draft.ledger.downloads.get(node.uid)?.endReason;
      continue;
    }
    if (node.name === draft.controllerPod?.node && someoneIsNext) return;

    draft.inspect(node.name);
    const pods = holdOf('pods');
    if (pods && !isNewBlock(pods, view, node, goal)) continue;
    claimNode(draft, { view, goal, node }, admission, pods);
    yield;
  }
}

function keepsItsTurn(draft: Draft, node: NodeView): boolean {
  const download = draft.ledger.downloads.get(node.uid);
  return !!download && !download.endReason && !draft.reached(download.since + TURN_KEPT_MS);
}

function isNewBlock(hold: Hold, { progress }: GroupView, node: NodeView, goal: Goal): boolean {
  const setback = setbackOf(node, { to: goal.version, attempt: progress.attempt });
  return isBlock(hold) && setback?.code !== hold.code;
}

type Chosen = Pick<Candidate, 'view' | 'goal' | 'node'>;

/** With a `block`, the claim ends at once with no cordon: that is how the block gets logged. */
function claimNode(draft: Draft, chosen: Chosen, admission: Admission, block?: Hold): void {
  const { view, node } = chosen;
  const before = draft.ledger.claims.get(node.uid);
  if (before && !hasFailed(before)) {
    for (const event of closingEvents(draft, before)) draft.log(taskEvent(before, event));
  }
  const { gates, hooks } = view.group;
  const phase = gates.before.length + hooks.around.length > 0 ? 'gating' : 'confirming';
  // This saves a write before the cordon. On a node that is cordoned already, it would read as the start.
  const record = node.cordoned ? undefined : cordonRecord(draft, chosen);
  const claim = draft.setClaim(openClaim(newClaim(draft, chosen, record), { phase }));
  draft.noteProgress(claim.group, { turn: draft.ledger.tasksStarted });
  admission.count(claim);
  advanceClaim(draft, claim, admission, block && giveBack(block));
}

/** Claims the nodes that failed on the version that they run: a new attempt only judges them again. */
function startRechecks(draft: Draft, view: GroupView, admission: Admission): void {
  const { goal, unverified } = view.members;
  for (const node of view.progress.halted ? [] : unverified.nodes) {
    if (draft.ledger.claims.has(node.uid) || draft.ledger.claims.size >= MOST_CLAIMS) continue;
    if (isDue(view, node)) continue;
    const verdict = admission.check('recheck', { view, goal, node });
    draft.accept(verdict);
    if (verdict.hold) continue;
    const { moved, previous, daemons } = node.intent ?? {};
    const details = newClaim(draft, { view, goal, node });
    const from = moved?.from ?? previous ?? details.from;
    const recheck = {
      recheck: true,
      from,
      daemons,
      needsStagedEvent: undefined,
      isReapply: undefined,
    };
    advanceClaim(
      draft,
      draft.setClaim(openClaim({ ...details, ...recheck }, { phase: 'checking' })),
      admission,
    );
  }
}

function newClaim(
  draft: Draft,
  { view, goal, node }: Chosen,
  record?: Partial<ClaimDetails>,
): ClaimDetails {
  const { group, progress } = view;
  return {
    ...draft.newTask(node, { group: group.name, attempt: progress.attempt, to: goal.version }),
    ...rebootNotes(view, node),
    rebootOnly: goal.rebootOnly,
    claimedAt: draft.now,
    bootId: node.report?.bootId ?? '',
    kubeletBootId: node.bootId,
    machineId: node.machineId,
    foreignMarks: foreignMarksOn(node),
    keptCordon: ownsCordon(node) || undefined,
    skipDrain: group.drain.mode === 'skip' || undefined,
    rollback: isRollingBack(view) || undefined,
    isReapply: wasLastMove(goal, node) || undefined,
    needsStagedEvent: needsDownload(goal, node) || undefined,
    ...record,
  };
}
