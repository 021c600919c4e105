import { MINUTE, SECOND } from '../../base/duration.js';
import { oneLine } from '../../base/text.js';
import type { Soak } from '../../ledger/progress.js';
import { withAsks, type Asks } from '../decision.js';
import type { Facts, GroupView } from '../facts.js';
import { askGates, GATE_INTERVAL_MS } from '../gates.js';
import { illness } from '../node/health.js';
import { failureOf } from './failures.js';

/** A shorter spell of NotReady, such as a kubelet restart, delays the end but restarts nothing. */
const UNHEALTHY_LIMIT_MS = MINUTE;
const LONGEST_GATE_INTERVAL_MS = 30 * SECOND;
/** Each note is a write of the ledger. */
const NOTE_CHECK_EVERY_MS = 5 * MINUTE;
const LONGEST_UNCHECKED_MS = 15 * MINUTE;

type Kind = 'canary' | 'soak';

/** The soak as it now stands: the same object if nothing changed. */
export interface SoakStep extends Asks {
  readonly soak: Soak;
}

/** One step of an unbroken healthy time. */
export function stepSoak(facts: Facts, view: GroupView, kind: Kind, durationMs: number): SoakStep {
  const { group, members, progress } = view;
  const { now } = facts;
  const soak = progress[kind] ?? { since: now };
  if (progress.halted) return broken(soak, 'the group is halted');

  const relapsed = members.relapsed.nodes.find((node) => counts(view, kind, node.uid));
  if (relapsed && durationMs > 0) return broken(soak, `${relapsed.name} has left ${group.version}`);
  if (members.offTarget.nodes.length === members.all.size)
    return broken(soak, `no node runs ${group.version}`);
  const sick = sickness(facts, view, kind);
  if (sick) return progress[kind] ? whileSick(soak, sick, now) : broken(soak, sick);

  const endsAt = soak.since === undefined ? undefined : soak.since + durationMs;
  const check = {
    key: `${group.name}.${progress.acceptedAt.toString(36)}.${progress.attempt}.${kind}`,
    gates: group.gates.soak,
    phase: 'soak',
    group: group.name,
    from: progress.previous,
    to: group.version,
  } as const;
  const relaxedMs = Math.min(LONGEST_GATE_INTERVAL_MS, Math.max(SECOND, durationMs / 10));
  const isOver = now >= (endsAt ?? Infinity);
  const { verdict, ...asks } = askGates(
    facts,
    check,
    isOver ? Math.min(relaxedMs, GATE_INTERVAL_MS) : relaxedMs,
  );
  const asked = withAsks(now, { wakeAt: endsAt }, asks);
  if (!verdict) return { soak, ...asked };
  if (verdict.outcome !== 'pass') return { ...broken(soak, oneLine(verdict.message)), ...asked };
  return withAsks(now, asked, passed(soak, now, durationMs, group.gates.soak.length > 0));
}

/** Whether the node matters to this soak. A failed canary is replaced by one that must not wait for it. */
function counts({ progress }: GroupView, kind: Kind, nodeUid: string): boolean {
  return kind === 'soak' || !failureOf(progress, nodeUid);
}

function sickness(facts: Facts, view: GroupView, kind: Kind): string | undefined {
  const { group, members, progress } = view;
  const ailing = progress.ailing?.find(({ nodeUid }) => counts(view, kind, nodeUid));
  const sick = ailing && facts.nodeOf(ailing);
  if (sick) return `${sick.name} ${illness(facts, sick)}`;
  for (const node of members.all) {
    if (members.isOnTarget(node) && !illness(facts, node)) return undefined;
  }
  return `no healthy node runs ${group.version}`;
}

function whileSick(soak: Soak, problem: string, now: number): SoakStep {
  if (soak.since === undefined) return { soak };
  const { unhealthySince = now } = soak;
  const wakeAt = unhealthySince + UNHEALTHY_LIMIT_MS;
  if (now >= wakeAt) return broken(soak, problem);
  return { soak: soak.unhealthySince === undefined ? { ...soak, unhealthySince } : soak, wakeAt };
}

/** The soak after a pass of its gates. Time in which nobody asked them is not healthy time. */
function passed(soak: Soak, now: number, durationMs: number, isGated: boolean): SoakStep {
  const uncheckedMs = isGated ? now - (soak.checkedAt ?? soak.since ?? now) : 0;
  const since = uncheckedMs > LONGEST_UNCHECKED_MS ? now : (soak.since ?? now);
  const wakeAt = since + durationMs;
  if (now >= wakeAt) return { soak: { since, doneAt: now } };
  const isUnbroken = since === soak.since && soak.unhealthySince === undefined;
  if (isUnbroken && uncheckedMs < NOTE_CHECK_EVERY_MS) return { soak, wakeAt };
  return { soak: { since, checkedAt: isGated ? now : undefined }, wakeAt };
}

/** A soak that must start again. It keeps the first cause, since each change of words is a write. */
function broken(soak: Soak, problem: string): SoakStep {
  return { soak: soak.since === undefined ? soak : { problem } };
}
