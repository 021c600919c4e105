import type { Situation } from '../sim/situations.js';
import type { Edit } from './load-simulator.js';

/** A promise broken on purpose. The edits are made in a bundle, never in the source. */
export interface Mutant {
  /** The name under which its checker reports, such as `promise 3`. */
  readonly rule: string;
  readonly fault: string;
  readonly edits: readonly Edit[];
  /** The tests hunt it in those of their seeds that have this situation. */
  readonly showsWhen?: Situation;
}

function mutant(promise: number, fault: string, ...edits: Edit[]): Mutant {
  return { rule: `promise ${promise}`, fault, edits };
}

function ofSetting(fault: string, edit: Edit): Mutant {
  return { rule: 'settings', fault, edits: [edit] };
}

function when(showsWhen: Situation, hunted: Mutant): Mutant {
  return { ...hunted, showsWhen };
}

function inPlanner(file: string, from: string, to: string): Edit {
  return [`src/planner/${file}.ts`, from, to];
}

export const MUTANTS: readonly Mutant[] = [
  mutant(
    1,
    'A budget allows one node more',
    inPlanner('admission/budget', 'others < limit', 'others <= limit'),
  ),
  mutant(
    1,
    'Nodes that others took out do not count',
    inPlanner('admission/budget', 'of out) this.count(group, name)', 'of out);'),
  ),
  mutant(
    1,
    'Control-plane nodes go together',
    inPlanner('admission/budget', 'if (busy)', 'if (false)'),
  ),
  mutant(1, 'Two zones go together', inPlanner('admission/budget', 'value === own', 'true')),

  mutant(
    2,
    'A closed window is ignored',
    inPlanner('admission/schedule', 'next && now >= next.start', 'next'),
  ),
  mutant(
    2,
    'A pause is ignored',
    inPlanner('admission/rollout', 'return paused ?', 'return false ?'),
  ),
  mutant(
    2,
    'An expedite never ends',
    inPlanner('admission/schedule', ' || now >= expedite.until', ''),
  ),
  mutant(
    2,
    'A claimed node is never given back',
    inPlanner(
      'claim/gating',
      'if (verdict.hold) return withAsks',
      'if (verdict.rule?.scope === "node") return withAsks',
    ),
  ),
  when(
    'a node waits, as its window is too short',
    mutant(
      2,
      'Window fit is ignored',
      inPlanner('admission/schedule', '!opening || nodeTimeMs === undefined', 'true'),
    ),
  ),
  when(
    'a node that is due is held',
    mutant(
      2,
      "A node's hold is ignored",
      inPlanner('admission/node', 'node.annotations[HOLD_ANNOTATION]', 'undefined'),
    ),
  ),

  mutant(3, 'Pods that are still stopping count as gone', [
    'src/model/drain-spec.ts',
    'if (spec.skips || ',
    'if (pod.terminating || spec.skips || ',
  ]),
  mutant(3, 'The live check is skipped', [
    'src/controller/executor.ts',
    'if (live && ',
    'if (false && ',
  ]),
  mutant(3, 'The agent acts before its acknowledgement is accepted', [
    'src/agent/agent.ts',
    'if (accepted) this.startJob',
    'if (true) this.startJob',
  ]),
  mutant(
    3,
    'A host is uncordoned before it is disarmed',
    inPlanner('claim/returning', 'if (isSafe && ', 'if ('),
  ),

  mutant(
    4,
    'A node need not be Ready',
    inPlanner('node/health', 'if (!node.ready) return', 'if (false) return'),
  ),
  mutant(
    4,
    'A boot of the old version counts',
    inPlanner('claim/verifying', '!isMet(goalOf(claim), node)', 'false'),
    inPlanner('claim/verifying', 'isMissed(goalOf(claim), node)', 'false'),
    inPlanner('claim/returning', 'isMissed(goalOf(claim), node)', 'false'),
  ),
  mutant(
    4,
    'A group completes with nodes behind',
    inPlanner('group/completion', 'if (behind)', 'if (false)'),
  ),
  when(
    'a node is updated after its gates',
    mutant(
      4,
      'The after gates are not asked',
      inPlanner('claim/verifying', "gatesOutcome(turn, 'after')", 'advance()'),
    ),
  ),

  mutant(
    5,
    'A halt comes one failure late',
    inPlanner(
      'group/failures',
      'length >= view.group.haltAfterFailures',
      'length > view.group.haltAfterFailures',
    ),
  ),
  mutant(
    5,
    'A Node deleted in mid-update is no failure',
    inPlanner('claim/vanished', 'if (mayBeActivated(claim) && !claim.doomed) {', 'if (false) {'),
  ),
  mutant(
    5,
    'A lost ledger lifts a halt',
    inPlanner('observe/restore', 'restoreProgress(draft, view, own ?? history);', ''),
  ),

  mutant(
    6,
    "Someone else's label is taken over",
    inPlanner('node/intent-patch', 'isMissing || ownedBefore.includes(key)', 'true'),
  ),
  mutant(6, "Someone else's cordon is lifted", [
    'src/model/views.ts',
    ' && !node.cordonedByOther',
    '',
  ]),
  mutant(
    6,
    'Marks are left behind',
    inPlanner('node/intent-patch', '!(key in wanted) && key in present', 'false'),
  ),

  mutant(7, 'One event too many is trimmed', [
    'src/ledger/journal.ts',
    'event.id > cursor',
    'event.id > cursor + 1',
  ]),
  mutant(
    7,
    'A push whose answer was lost is repeated',
    ['src/controller/audit.ts', ' || pushedThrough !== before', ''],
    ['src/controller/status-commit.ts', ' && event.id > lastId', ''],
  ),
  mutant(7, 'A node is patched before the ledger is stored', [
    'src/controller/controller.ts',
    'if (ledger !== keeper.ledger) {',
    'executor.start(effects, decidedAt); if (ledger !== keeper.ledger) {',
  ]),

  mutant(
    8,
    'A silent agent counts as ready',
    inPlanner(
      'claim/request',
      '  if (!answer) return awaitAnswer',
      'if (!answer && step === "confirm" && isAsked(task, node, step)) return; if (!answer) return awaitAnswer',
    ),
  ),
  mutant(
    8,
    'A source never goes stale',
    inPlanner('observe/source', 'draft.reached(source.staleAt)', 'false'),
  ),
  mutant(8, 'A stale cache is trusted', [
    'src/controller/controller.ts',
    'cacheStale = !this.cache.isLive',
    'cacheStale = !this.cache.isLoaded',
  ]),
  mutant(
    8,
    'A failing gate passes',
    inPlanner('claim/gates', "verdict?.outcome === 'pass'", 'verdict'),
  ),
  mutant(
    8,
    'An invalid file is ignored',
    inPlanner('admission/rollout', '&& ledger.refusal)', '&& false)'),
  ),

  mutant(
    9,
    'A waiting node has no reason',
    inPlanner('explain/node', 'rule.scope), hold, target', 'rule.scope), target'),
  ),
  mutant(
    9,
    'The next chance is wrong',
    inPlanner('admission/schedule', 'message, until: next.start', 'message, until: next.end'),
  ),

  when(
    'a node moves after a group that it depends on',
    mutant(
      10,
      'A dependency is not waited for',
      inPlanner('admission/dependencies', 'localHold(facts, group, dependency.group)', 'undefined'),
    ),
  ),
  when(
    'a node moves after another cluster',
    mutant(
      10,
      'Another cluster is not waited for',
      inPlanner('admission/dependencies', 'peerHold(facts, group, dependency)', 'undefined'),
    ),
  ),
  when(
    'a node moves after its canaries have soaked',
    mutant(
      10,
      'A canary is not waited for',
      inPlanner('group/direction', 'return !!group.canary && ', 'return false && '),
    ),
  ),
  when(
    'a version is promoted after a soak',
    mutant(
      10,
      'A soak takes no time',
      inPlanner('group/completion', "'soak', group.soakMs)", "'soak', 0)"),
    ),
  ),

  when(
    'a node is rolled back without a commit',
    mutant(
      11,
      'A halt rolls nothing back',
      inPlanner('group/direction', "group.onFailure === 'rollback'", 'false'),
    ),
  ),
  mutant(
    11,
    'A lost node blocks the way back',
    inPlanner('group/direction', 'return progress.goingBack === true', 'return false'),
  ),
  mutant(
    11,
    'Nothing but a halt is a stall',
    inPlanner('explain/stalls', 'this.stuck.size + missed.length === 0', 'true'),
  ),

  when(
    'a hook ends for a node that failed',
    mutant(
      12,
      'A failed node keeps its hooks open',
      inPlanner(
        'hooks/ending',
        'input.hooksClosed?.includes(hookId(run, name))',
        "run.over?.outcome === 'failed'",
      ),
    ),
  ),
  mutant(
    12,
    'A hook starts before it is recorded',
    inPlanner('claim/hooks', 'awaitRecord(turn, hook) ?? call', 'call'),
  ),
  mutant(
    12,
    'A lost ledger forgets its hooks',
    inPlanner('hooks/record', '({ name }))', '({ name, closed: !draft.input.ledger.accepted }))'),
  ),
  mutant(
    12,
    'A hook that left the file is not ended',
    inPlanner(
      'hooks/ending',
      'input.hooksClosed?.includes(hookId(run, name))',
      '!Object.values(draft.group(run.group)?.group.hooks ?? {}).flat().includes(name)',
    ),
  ),

  ofSetting('ignorePods is ignored', [
    'src/model/drain-spec.ts',
    ' || matchesAny(spec.policy.ignorePods, pod)',
    '',
  ]),
  ofSetting('waitForPods is ignored', inPlanner('claim/drain', ' && !isAwaited(pod, spec)', '')),
  ofSetting(
    'evictLast is ignored',
    inPlanner('claim/drain', 'Number(matchesAny(spec.policy.evictLast, pod))', '0'),
  ),
  ofSetting('Every budget is taken for cordonFirst', [
    'src/model/operators.ts',
    'matchesAny(cordonFirst, pod)',
    'true',
  ]),
  ofSetting(
    'forceAfter does not wait',
    inPlanner(
      'claim/evictions',
      'pdb.allowed <= 0 && isDue(forceAt)',
      'pdb.allowed <= 0 && forceAt < Infinity',
    ),
  ),
  ofSetting(
    'Pods are steered while the group is held',
    inPlanner('node/steering', 'if (verdict.hold) continue;', ''),
  ),
  ofSetting(
    'A freed slot does not rest',
    inPlanner('admission/pace', 'first === undefined ||', 'true ||'),
  ),
  ofSetting(
    'A node that joined later is moved',
    inPlanner('group/replacements', 'node.createdAt > cohortUntil', 'false'),
  ),
  ofSetting('The order annotation is ignored', [
    'src/model/node-queue.ts',
    '(a.order ?? 0) - (b.order ?? 0)',
    '0',
  ]),
];
