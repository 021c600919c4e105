import type { Claim } from '../../ledger/claim.js';
import type { Hold } from '../../ledger/reasons.js';
import type { Wait } from '../../rollout/rollout.js';
import { soonest, type Asks } from '../decision.js';
import type { Facts } from '../facts.js';
import { directionOf, type Direction } from '../group/direction.js';
import { Budgets } from './budget.js';
import type {
  Candidate,
  Checkpoint,
  GroupCandidate,
  Rule,
  RuleAbout,
  Scope,
  Waiver,
} from './rule.js';
import { RULES } from './rules.js';
import { skippedWaits } from './schedule.js';

/** The first rule that holds a candidate, if any does. */
export interface Verdict extends Asks {
  readonly hold?: Hold;
  readonly rule?: Rule;
}

interface GroupAnswer extends Pick<GroupCandidate, 'goal' | 'isRelapsed'> {
  readonly at: Checkpoint;
  readonly verdict: Verdict;
}

/** A waiver, or something that waives no rule: the ordinary direction, or a wait of the schedule. */
type Excuse = Waiver | Direction | `expedite:${Wait}`;

const PASSED: Verdict = { hold: undefined, rule: undefined, wakeAt: undefined };
const lists = new Map<Checkpoint, Map<Scope | undefined, readonly Rule[]>>();

/** Asks the rules. It counts the budgets once, so it is good for one stage of one pass. */
export class Admission {
  private counted: Budgets | undefined;
  private readonly groupVerdicts = new Map<string, readonly GroupAnswer[]>();
  private revision = 0;
  readonly budgets = (): Budgets => (this.counted ??= new Budgets(this.facts));

  constructor(private readonly facts: Facts) {}

  /** Asks the rules of one checkpoint, or only those of one scope. */
  check(
    at: Checkpoint,
    { view, goal, node, claim }: Omit<Candidate, 'budgets'>,
    scope?: Scope,
  ): Verdict {
    const isRelapsed = view.members.isRelapsed(node);
    const candidate = { view, goal, node, claim, isRelapsed, budgets: this.budgets };
    const waivers = waiversOf(this.facts, candidate);
    let wakeAt: number | undefined;
    let hasAskedGroup = false;
    for (const rule of rulesAt(at, scope)) {
      // The group's rules stand together in the list, and one answer serves all its nodes.
      if (rule.scope === 'group' && hasAskedGroup) continue;
      hasAskedGroup ||= rule.scope === 'group';
      const verdict =
        rule.scope === 'group'
          ? this.checkGroup(at, candidate)
          : this.ask(rule, rule, candidate, waivers);
      wakeAt = soonest(this.facts.now, wakeAt, verdict.wakeAt);
      if (verdict.hold) return { hold: verdict.hold, rule: verdict.rule, wakeAt };
    }
    return { hold: undefined, rule: undefined, wakeAt };
  }

  checkGroup(at: Checkpoint, candidate: GroupCandidate): Verdict {
    const { view, goal, isRelapsed = false, claim } = candidate;
    // At its cordon, a claim's answer is its own: it does not wait for itself as a canary.
    if (claim && at === 'cordon') return this.askGroup(at, candidate);
    if (this.revision !== this.facts.groupsRevision) this.groupVerdicts.clear();
    this.revision = this.facts.groupsRevision;
    const answers = this.groupVerdicts.get(view.group.name) ?? [];
    const known = answers.find(
      (is) =>
        is.at === at &&
        is.goal.version === goal.version &&
        is.goal.rebootOnly === goal.rebootOnly &&
        is.isRelapsed === isRelapsed,
    );
    if (known) return known.verdict;
    const verdict = this.askGroup(at, candidate);
    this.groupVerdicts.set(view.group.name, [...answers, { at, goal, isRelapsed, verdict }]);
    return verdict;
  }

  /** Counts a claim that was made since the rules were last asked. */
  count(claim: Claim): void {
    this.budgets().add(claim);
    this.groupVerdicts.clear();
  }

  private askGroup(at: Checkpoint, candidate: GroupCandidate): Verdict {
    const waivers = waiversOf(this.facts, candidate);
    let wakeAt: number | undefined;
    for (const rule of rulesAt(at, 'group')) {
      if (rule.scope !== 'group') continue;
      const verdict = this.ask(rule, rule, candidate, waivers);
      wakeAt = soonest(this.facts.now, wakeAt, verdict.wakeAt);
      if (verdict.hold) return { hold: verdict.hold, rule, wakeAt };
    }
    return { hold: undefined, rule: undefined, wakeAt };
  }

  private ask<Subject extends GroupCandidate>(
    rule: Rule,
    { hold: holdOf, changesAt }: RuleAbout<Subject>,
    subject: Subject,
    waivers: readonly Excuse[],
  ): Verdict {
    const { facts } = this;
    const waiver = rule.waivedBy?.find((kind) => waivers.includes(kind));
    if (waiver)
      return { wakeAt: isExpedite(waiver) ? subject.view.group.expedite?.until : undefined };
    const hold = holdOf(facts, subject);
    const wakeAt = changesAt?.(facts, subject, hold);
    return hold || wakeAt !== undefined ? { hold, rule, wakeAt } : PASSED;
  }
}

function isExpedite(waiver: Waiver): boolean {
  return waiver.startsWith('expedite:');
}

/** What this candidate is excused by. */
function waiversOf(facts: Facts, candidate: GroupCandidate): readonly Excuse[] {
  const { view, goal, isRelapsed } = candidate;
  const waivers: Excuse[] = [goal.rebootOnly ? 'reboot' : directionOf(view)];
  if (isRelapsed && !goal.rebootOnly) waivers.push('relapse');
  for (const wait of skippedWaits(facts, candidate)) waivers.push(`expedite:${wait}`);
  return waivers;
}

function rulesAt(at: Checkpoint, scope: Scope | undefined): readonly Rule[] {
  const byScope = lists.get(at) ?? new Map<Scope | undefined, readonly Rule[]>();
  const known = byScope.get(scope);
  if (known) return known;
  const rules = RULES.filter(
    (rule) => rule.at.includes(at) && (scope ?? rule.scope) === rule.scope,
  );
  lists.set(at, byScope.set(scope, rules));
  return rules;
}
