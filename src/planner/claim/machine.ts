import {
  BLANK_CLAIM,
  furthestPhase,
  isCommitted,
  type Claim,
  type ClaimDetails,
  type ClaimState,
  type Phase,
} from '../../ledger/claim.js';
import type { NodeView } from '../../model/views.js';
import type { FromMachine } from '../draft.js';
import type { NodeState } from '../explain/status.js';
import type { Facts } from '../facts.js';
import { withIntentRestored } from '../node/intent-patch.js';
import { endingOf } from '../node/setbacks.js';
import { armAndReboot } from './activating.js';
import { drainNode, requestActivation } from './draining.js';
import { activationLanded, cordonLanded, followFile, followReboots } from './evidence.js';
import { confirmAndCordon, passBeforeGates, whileAdmitted } from './gating.js';
import { startAroundHooks, startDrainedHooks } from './hooks.js';
import type { Exit, Outcome, Setting, Turn } from './outcome.js';
import { disarmHost, releaseNode } from './returning.js';
import { reattach, vanish } from './vanished.js';
import { passAfterGates, verifyBoot } from './verifying.js';

// The state machine of a claim. Nothing else writes a phase, and the manual's diagram comes from it.

interface PhaseEntry {
  /** What happens in it, for the manual. */
  readonly does: string;
  readonly step: (turn: Turn) => Outcome;
  readonly on: Readonly<Partial<Record<Exit, Phase>>>;
  /** How the status shows the node. */
  readonly state: NodeState;
  /** A change to the node's pods can end the wait. */
  readonly watchesPods?: true;
}

const BEFORE_COMMIT = { giveBack: 'releasing', activated: 'activating' } as const;
const AFTER_COMMIT = { giveBack: 'disarming', fail: 'disarming' } as const;

export const CLAIM_MACHINE: Readonly<Record<Phase, PhaseEntry>> = {
  gating: {
    does: 'The node holds a slot and is still in service. Its `before` gates are asked.',
    step: whileAdmitted(passBeforeGates),
    on: { advance: 'opening', ...BEFORE_COMMIT },
    state: 'Claimed',
  },
  opening: {
    does: 'Its `around` hooks are recorded and started, one by one.',
    step: whileAdmitted(startAroundHooks),
    on: { advance: 'confirming', ...BEFORE_COMMIT },
    state: 'Claimed',
  },
  confirming: {
    does: 'The agent answers a fresh request, the rules are asked again, and the node is cordoned.',
    step: whileAdmitted(confirmAndCordon),
    on: { advance: 'draining', ...BEFORE_COMMIT },
    state: 'Claimed',
    watchesPods: true,
  },
  draining: {
    does: 'Its pods are evicted, and their volumes detach.',
    step: whileAdmitted(drainNode),
    on: { advance: 'servicing', ...BEFORE_COMMIT },
    state: 'Draining',
    watchesPods: true,
  },
  servicing: {
    does: 'Its `drained` hooks run, one by one. One that has begun may finish.',
    step: startDrainedHooks,
    on: { advance: 'drained', ...BEFORE_COMMIT },
    state: 'Draining',
  },
  drained: {
    does: 'After a live check, the agent is told to arm the host. That write is the commit point.',
    step: whileAdmitted(requestActivation),
    on: { ...BEFORE_COMMIT, recreated: 'disarming' },
    state: 'Activating',
    watchesPods: true,
  },
  activating: {
    does: 'The host arms its next boot and, after another live check, reboots.',
    step: armAndReboot,
    on: { advance: 'booted', ...AFTER_COMMIT },
    state: 'Activating',
    watchesPods: true,
  },
  booted: {
    does: 'The host is up again. It must run the target and be healthy.',
    step: verifyBoot,
    on: { advance: 'checking', ...AFTER_COMMIT },
    state: 'Verifying',
  },
  checking: {
    does: 'The node is uncordoned, and keeps its slot until its `after` gates pass.',
    step: passAfterGates,
    on: { advance: 'releasing', fail: 'releasing' },
    state: 'Verifying',
  },
  disarming: {
    does: 'The node stays cordoned until its host is disarmed and it is healthy. There is no timeout.',
    step: disarmHost,
    on: { advance: 'releasing' },
    state: 'Returning',
  },
  releasing: {
    does: "osroll's cordon and marks are removed. When that shows, the slot is free.",
    step: releaseNode,
    on: { doubt: 'checking', activated: 'activating', recreated: 'disarming' },
    state: 'Verifying',
  },
};

/** One move of a claim: what it was, what the step answered, and what it is now unless it has ended. */
export interface Move {
  readonly before: Claim;
  readonly outcome: Outcome;
  readonly after?: FromMachine<Claim>;
}

/** A claim that is new, or that is taken up again from what its Node shows. */
export function openClaim(details: ClaimDetails, state: ClaimState): FromMachine<Claim> {
  return changed({ ...BLANK_CLAIM, ...details }, state);
}

/** A spread would give each copy a shape of its own, which makes every pass slower. */
function changed(
  claim: ClaimDetails,
  ...changes: (Partial<Claim> | undefined)[]
): FromMachine<Claim> {
  return Object.assign({}, claim, ...changes) as FromMachine<Claim>;
}

/**
 * The moves that take a claim as far as it can go now. The last one waits, or ends it.
 * Each is worked out only when it is asked for, so a caller can store one before the next.
 */
export function* movesOf(setting: Setting, claim: Claim, first?: Outcome): Generator<Move, void> {
  const { facts, admission, evictions } = setting;
  function moveBy(outcome: Outcome, node?: NodeView): Move {
    const move = apply(facts, claim, outcome, node);
    claim = move.after ?? claim;
    return move;
  }

  const own = facts.nodeOf(claim);
  const recreated = own ? undefined : reattach(facts, claim);
  if (recreated) yield moveBy(recreated);
  const seen = own ?? facts.nodeOf(claim);
  if (!seen) {
    yield moveBy(vanish(facts, claim));
    return;
  }

  const followed = followFile(facts, claim, seen);
  if (followed) yield moveBy(followed);
  const node = withIntentRestored(seen, claim, facts.group(claim.group)?.group.drain);
  for (const evidence of [cordonLanded, activationLanded]) {
    const outcome = evidence(claim, node, facts.now);
    if (outcome) yield moveBy(outcome);
  }

  const due = followReboots(facts, claim, node);
  if (due) yield moveBy(due);

  if (first) yield moveBy(first, node);
  for (;;) {
    const move = moveBy(
      CLAIM_MACHINE[claim.phase].step({ facts, admission, evictions, claim, node }),
      node,
    );
    yield move;
    if (move.outcome.kind === 'wait' || !move.after) return;
  }
}

function apply(facts: Facts, before: Claim, outcome: Outcome, node?: NodeView): Move {
  if (outcome.kind === 'end') return { before, outcome };
  if (outcome.kind === 'wait' || outcome.kind === 'note') {
    const after = outcome.changes ? changed(before, outcome.changes) : before;
    return { before, outcome, after: after as FromMachine<Claim> };
  }
  const phase = CLAIM_MACHINE[before.phase].on[outcome.kind];
  if (!phase) throw new Error(`a claim that is ${before.phase} has no way out by ${outcome.kind}`);

  const ending =
    'hold' in outcome && node ? endingOf(facts, before, node, outcome.hold) : undefined;
  const state = stateAfter(before, phase);
  const details = 'leftAt' in before && !('leftAt' in state) ? detailsOf(before) : before;
  const after = changed(details, { since: facts.now }, outcome.changes, ending?.changes, state);
  const told = ending
    ? { ...outcome, events: [...(outcome.events ?? []), ...ending.events] }
    : outcome;
  return { before, outcome: told, after };
}

function detailsOf({
  phase: _phase,
  leftAt: _leftAt,
  ...details
}: Claim & { leftAt: Phase }): ClaimDetails {
  return details;
}

/** A claim that must be disarmed counts as committed, even if that write was never seen. */
function stateAfter(claim: Claim, phase: Phase): ClaimState {
  if (phase === 'releasing') return { phase, leftAt: furthestPhase(claim) };
  if (phase !== 'disarming') return { phase };
  return { phase, leftAt: isCommitted(claim) ? furthestPhase(claim) : 'activating' };
}
