import { formatDuration } from '../../base/duration.js';
import { drainSpec } from '../admission/pods.js';
import { stepDrain } from './drain.js';
import {
  cordonStateOf,
  ifMayCordon,
  requestCordon,
  untilWritten,
  type AdmittedTurn,
} from './gating.js';
import {
  advance,
  giveBack,
  note,
  untilTimeout,
  wait,
  type Ending,
  type Outcome,
  type Waiting,
} from './outcome.js';
import { asking } from './request.js';

export function drainNode(turn: AdmittedTurn): Outcome {
  const { facts, claim, view } = turn;
  const pending = keepCordoned(turn) ?? awaitLoadBalancers(turn) ?? evictPods(turn);
  if (pending) return pending;
  const activation = activate(turn);
  if (activation.kind !== 'wait') return activation;
  // The drain's deadline goes on running, for pods that land later, unless a hook's time begins.
  const since = view.group.hooks.drained.length > 0 ? facts.now : claim.since;
  const events = [{ type: 'drained', message: claim.skipDrain ? 'Skipped' : undefined } as const];
  return advance({ changes: { since }, events });
}

export function requestActivation(turn: AdmittedTurn): Outcome {
  return keepCordoned(turn) ?? evictPods(turn) ?? activate(turn);
}

function deadlineOf({ claim, view }: AdmittedTurn): number {
  const { loadBalancerDelayMs = 0, timeoutMs } = view.group.drain;
  return claim.since + loadBalancerDelayMs + timeoutMs;
}

/** Writes the cordon again: the file has changed, or release 0.1.0 logged a start before it landed. */
function keepCordoned(turn: AdmittedTurn): Outcome | undefined {
  const { claim, node, view } = turn;
  if (asking(claim, node, 'confirm', cordonStateOf(view)).length === 0) return undefined;
  const again = (): Outcome => requestCordon(turn, deadlineOf(turn));
  return node.cordoned ? again() : ifMayCordon(turn, again);
}

function awaitLoadBalancers({ facts, claim, view }: AdmittedTurn): Outcome | undefined {
  const delayMs = view.group.drain.loadBalancerDelayMs;
  if (delayMs === undefined) return undefined;
  if (claim.excludedAt === undefined) return note({ excludedAt: facts.now });
  const until = claim.excludedAt + delayMs;
  if (facts.now >= until) return undefined;
  const message = 'Waiting for load balancers to let go of the node';
  return wait({ code: 'LoadBalancerDelay', message, until }, { wakeAt: until });
}

function evictPods(turn: AdmittedTurn): Outcome | undefined {
  const { facts, claim, node, view } = turn;
  const policy = view.group.drain;
  const outcome = stepDrain(turn, drainSpec(facts, node, policy, claim));
  if (outcome?.kind !== 'wait') return outcome;
  return untilTimeout(facts, deadlineOf(turn), outcome, () => {
    const message = `Not drained within ${formatDuration(policy.timeoutMs)}: ${outcome.hold.message}`;
    return giveBack({ code: 'DrainTimeout', message });
  });
}

function activate(turn: AdmittedTurn): Waiting | Ending {
  const { facts, claim, node, view } = turn;
  const spec = drainSpec(facts, node, view.group.drain, claim);
  const effects = asking(claim, node, 'perform', cordonStateOf(view), spec);
  const waiting = wait(
    { code: 'AgentPending', message: 'Asking the agent to activate the update' },
    { effects },
  );
  return untilWritten(
    facts,
    deadlineOf(turn),
    waiting,
    'The live check or the request to activate failed',
  );
}
