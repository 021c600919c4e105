import { formatDuration, MINUTE, SECOND } from '../../base/duration.js';
import { sameJson } from '../../base/same-json.js';
import { oneLine } from '../../base/text.js';
import { hasFailed, type Claim } from '../../ledger/claim.js';
import { hookId, type HookOutcome, type HookRun, type OpenHook } from '../../ledger/hooks.js';
import { failureOn } from '../../model/views.js';
import { sameVersion } from '../../rollout/version.js';
import { awaitsBranch } from '../admission/rollout.js';
import { isAsked } from '../claim/request.js';
import type { Draft } from '../draft.js';
import type { Facts } from '../facts.js';
import type { Before } from '../stages.js';
import { callHook } from './call.js';
import { endsAfterGates } from './holds.js';
import { recording, runOf, setRun } from './record.js';

const FIRST_RETRY_MS = 30 * SECOND;
const LONGEST_RETRY_MS = 30 * MINUTE;

/** Ends the hooks of every node that is back or given up. No rule of the file can hold this up. */
export function endHooks(draft: Before<'closeHooks'>): void {
  const { hookRuns, claims } = draft.ledger;
  if (!hookRuns || awaitsBranch(draft)) return;
  const byId = new Map([...claims.values()].map((claim) => [claim.id, claim]));
  const open: HookRun[] = [];
  for (const before of hookRuns) {
    const claim = byId.get(before.id);
    const run = endDue(draft, withOutcome(draft, before, claim), claim);
    if (keepRecord(draft, run)) open.push(sameJson(run, before) ? before : run);
  }
  if (hookRuns.some((run, index) => run !== open[index]))
    draft.update({ hookRuns: open.length > 0 ? open : undefined });
}

/** Tells a claim's hooks how it ended, as it leaves the ledger. */
export function settleHooks(draft: Draft, claim: Claim, outcome: HookOutcome): void {
  const run = runOf(draft, claim.id);
  if (run && !run.over) setRun(draft, { ...run, over: { at: draft.now, outcome } });
}

/**
 * A node that is being disarmed is given up at once, since it may never come back. One that is being
 * released is not yet: the write of the commit point may still land.
 */
function withOutcome(facts: Facts, run: HookRun, claim: Claim | undefined): HookRun {
  if (run.over || (claim && claim.phase !== 'disarming')) return run;
  const givenUp = claim && (hasFailed(claim) ? 'failed' : 'returned');
  return { ...run, over: { at: facts.now, outcome: givenUp ?? outcomeOnNode(facts, run) } };
}

/** What became of a claim that was lost with the ledger. */
function outcomeOnNode({ input }: Facts, run: HookRun): HookOutcome {
  const node = input.fleet.nodes.get(run.node);
  if (!node || failureOn(node)) return 'failed';
  const hasMoved = sameVersion(node.report?.version, run.to) && !sameVersion(run.from, run.to);
  return hasMoved ? 'updated' : 'returned';
}

/** Ends one hook at a time, the last started first. One that is stuck lets the others pass. */
function endDue(draft: Draft, run: HookRun, claim: Claim | undefined): HookRun {
  const node = claim && draft.nodeOf(claim);
  const isBack = claim?.phase === 'checking' && node && isAsked(claim, node, 'check');
  if ((!run.over && !isBack) || isClosed(run)) return run;
  const hooks = [...run.hooks];
  for (const [index, before] of [...hooks.entries()].reverse()) {
    if (before.closed || (!run.over && endsAfterGates(draft, before.name))) continue;
    const hook = end(draft, run, before);
    hooks[index] = hook;
    if (!hook.closed && hook.problem === undefined) break;
  }
  return { ...run, hooks };
}

function end(draft: Draft, run: HookRun, hook: OpenHook): OpenHook {
  const { now, input } = draft;
  const { name, endingSince = now, failures = 0, retryAt = now } = hook;
  if (input.hooksClosed?.includes(hookId(run, name))) return { name, closed: true };
  const isClockSetBack = retryAt > now + retryDelayMs(failures - 1);
  if (!isClockSetBack && !draft.reached(retryAt)) return hook;

  const outcome = run.over?.outcome ?? 'updated';
  const answer = callHook(draft, run, { hook: name, phase: 'end', outcome, failures });
  draft.accept(answer);
  const { verdict } = answer;
  if (verdict?.outcome === 'pass') return { name, closed: true };
  const said = oneLine(verdict?.message ?? 'no answer');
  if (verdict?.outcome === 'fail') {
    const next = now + retryDelayMs(failures);
    return { name, endingSince, failures: failures + 1, retryAt: next, problem: said };
  }
  const { gatesMs } = draft.timeoutsOf(run);
  const isLate =
    hook.problem === undefined && draft.reached(draft.timeoutAt(endingSince + gatesMs));
  if (!isLate) return { ...hook, endingSince };
  return { ...hook, problem: `no pass within ${formatDuration(gatesMs)}: ${said}` };
}

function isClosed({ hooks }: HookRun): boolean {
  return hooks.every(({ closed }) => closed);
}

function retryDelayMs(earlierFailures: number): number {
  return Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** earlierFailures);
}

/**
 * Keeps the Node's record for as long as a hook is open, also on a Node that was re-created.
 * Gives whether the ledger must keep the run.
 */
function keepRecord(draft: Draft, run: HookRun): boolean {
  const node = draft.input.fleet.nodes.get(run.node);
  const isShown = node?.hookRecord?.id === run.id;
  const isDone = run.over && isClosed(run);
  if (isDone && !isShown) return false;
  if (!node || draft.isPatched(node) || (!isDone && node.hookRecord)) return true;
  const hooks = run.hooks.map(({ name }) => name);
  draft.accept({ effects: recording(node, isDone ? undefined : { ...run, hooks }) });
  return true;
}
