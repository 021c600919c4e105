import { formatDuration, MINUTE } from '../../base/duration.js';
import type { Action } from '../../intent/protocol.js';
import type { Report } from '../../intent/report.js';
import { isCommitted, type Claim, type Task } from '../../ledger/claim.js';
import type { DrainSpec } from '../../model/drain-spec.js';
import { goalOf, isMet, needsDownload } from '../../model/goal.js';
import type { NodePatch } from '../../model/objects.js';
import type { NodeView } from '../../model/views.js';
import { AS_IS, sameVersion } from '../../rollout/version.js';
import { patching, type Effect } from '../decision.js';
import type { Facts } from '../facts.js';
import { intentPatch, type CordonState, type Request } from '../node/intent-patch.js';
import { refusalOf } from '../node/refusal.js';
import { setbackAfter } from '../node/setbacks.js';
import { giveBack, untilTimeout, wait, type Ending, type Waiting } from './outcome.js';

const ACKNOWLEDGEMENT_TIMEOUT_MS = MINUTE;

const WANTED = {
  download: 'prepare-update',
  gate: 'prepare-update',
  confirm: 'prepare-update',
  perform: 'perform-update',
  reboot: 'reboot-update',
  check: 'stabilize',
  reset: 'reset-state',
  release: 'stabilize',
} as const satisfies Record<string, Action>;

/** The requests that a task can make, each at most once. */
export type RequestStep = keyof typeof WANTED;

/** The last request for each version of a Node, and its patch. Most passes ask just that again. */
const asked = new WeakMap<
  NodeView,
  { task: Task; step: RequestStep; cordon?: CordonState; patch?: NodePatch }
>();

/** The patch that makes this request, or none if the Node shows it already. */
export function asking(
  task: Task,
  node: NodeView,
  step: RequestStep,
  cordon?: CordonState,
  requireDrained?: DrainSpec,
): Effect[] {
  let last = asked.get(node);
  if (last?.task !== task || last.step !== step || last.cordon !== cordon) {
    last = { task, step, cordon, patch: intentPatch(node, requestFor(task, node, step), cordon) };
    asked.set(node, last);
  }
  return patching(node, last.patch, requireDrained);
}

export function requestFor(task: Task, node: NodeView, step: RequestStep): Request {
  const claim = 'phase' in task ? task : undefined;
  const committed = claim && isCommitted(claim) ? claim : undefined;
  const hasMoved = committed && changesVersion(committed) && isMet(goalOf(committed), node);
  const hasBooted = committed && (node.report?.bootId ?? committed.bootId) !== committed.bootId;
  const isHeld = claim && step !== 'release';
  const repeatedIn = claim?.isReapply ? claim.attempt : undefined;
  const isUpdated = committed && !committed.endReason && WANTED[step] === 'stabilize';
  return {
    id: idOf(task, step),
    wanted: WANTED[step],
    target: task.to,
    previous: task.from,
    bootId: claim?.bootId,
    claim: isHeld ? markOf(claim) : undefined,
    ...(isHeld && { rebootOnly: claim.rebootOnly, cause: claim.cause, request: claim.request }),
    rebooted: hasBooted ? committed.request : undefined,
    moved: hasMoved ? { from: task.from, to: task.to, repeatedIn } : node.intent?.moved,
    daemons: claim?.daemons ?? (committed ? undefined : node.intent?.daemons),
    setback: isUpdated ? undefined : setbackAfter(task, node),
  };
}

/** A node that is judged again after a plain reboot has not moved either. */
function changesVersion({ rebootOnly, recheck, from, to }: Claim): boolean {
  return !rebootOnly && to !== AS_IS && !(recheck && sameVersion(from, to));
}

/** Whether the Node shows the request: osroll has seen its own write. */
export function isAsked(task: Task, node: NodeView, step: RequestStep): boolean {
  return isIdOf(task, step, node.intent?.id);
}

/** The agent's report, if it is about this request. */
export function answerTo(task: Task, { report }: NodeView, step: RequestStep): Report | undefined {
  return isIdOf(task, step, report?.id) ? report : undefined;
}

/** What a `prepare-update` still waits for, or nothing once the agent is ready. */
export function awaitPrepared(
  facts: Facts,
  task: Task,
  node: NodeView,
  step: RequestStep,
): Waiting | Ending<'giveBack'> | undefined {
  const answer = answerTo(task, node, step);
  if (!answer) return awaitAnswer(facts, task, node, step);
  if (answer.state === 'busy') {
    const { prepareMs } = facts.timeoutsOf(task);
    const waiting = wait({ code: 'DownloadPending', message: `Downloading ${task.to}` });
    return untilTimeout(facts, task.since + prepareMs, waiting, () => {
      const message = `${task.to} was not downloaded within ${formatDuration(prepareMs)}`;
      return giveBack({ code: 'DownloadTimeout', message });
    });
  }
  if (answer.state === 'ready' && !needsDownload(goalOf(task), node)) return undefined;
  return giveBack({
    code: 'DownloadFailed',
    message: answer.message ?? `The host does not have ${task.to} staged`,
  });
}

function awaitAnswer(
  facts: Facts,
  task: Task,
  node: NodeView,
  step: RequestStep,
): Waiting | Ending<'giveBack'> {
  const refusal = refusalOf(facts, node);
  if (refusal)
    return refusal.isLasting
      ? giveBack(refusal.hold)
      : wait(refusal.hold, { wakeAt: refusal.wakeAt });
  const waiting = wait({ code: 'AgentPending', message: 'Waiting for the agent to answer' });
  return untilTimeout(facts, task.since + ACKNOWLEDGEMENT_TIMEOUT_MS, waiting, () => {
    const message = isAsked(task, node, step)
      ? 'The agent does not answer'
      : "The request could not be written to the Node; the controller's log says why";
    return giveBack({ code: 'AgentSilent', message });
  });
}

function idOf({ id }: Task, step: RequestStep): string {
  return `${id}.${step}`;
}

/** Whether the task made the request with this id. */
export function isRequestOf({ id }: Task, given: string): boolean {
  return given[id.length] === '.' && given.startsWith(id);
}

/** Builds no string, as each pass asks this several times of each claim. */
function isIdOf(task: Task, step: RequestStep, given = ''): boolean {
  const hasLength = given.length === task.id.length + 1 + step.length;
  return hasLength && given.endsWith(step) && isRequestOf(task, given);
}

function markOf({ id, group, attempt, kubeletBootId, isReattached }: Claim): Request['claim'] {
  return { id, group, attempt, kubeletBootId, isReattached };
}
