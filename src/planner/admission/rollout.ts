import { oneLine, plural } from '../../base/text.js';
import { BACKLOG_LIMIT_BYTES } from '../../ledger/ledger.js';
import { inForce } from '../../ledger/orders.js';
import type { Hold } from '../../ledger/reasons.js';
import type { Facts } from '../facts.js';
import { isWorkingOffline } from './offline.js';
import { isOrderedBack } from '../orders/holds.js';
import type { GroupCandidate } from './rule.js';

/** A new leader is still reading Git. It starts nothing, and gives nothing back either. */
export function isReadingGit(facts: Facts): boolean {
  return facts.input.source === undefined || awaitsBranch(facts);
}

/** The ledger may be a restored backup, and the answer that would tell is on its way. */
export function awaitsBranch({ ledger, input }: Facts): boolean {
  return ledger.journal.inheritedThrough !== undefined && input.branchProblem === undefined;
}

/** The ledger has been compared with the status branch, or must do without under `--offline-for`. */
export function isLedgerTrusted(facts: Facts): boolean {
  const { anchored, inheritedThrough } = facts.ledger.journal;
  return anchored && (inheritedThrough === undefined || isWorkingOffline(facts));
}

export function mayStart(facts: Facts): boolean {
  return !isReadingGit(facts) && !rolloutHold(facts);
}

/** Whether it is worth asking the rules: a group that was ordered back may go where no other may. */
export function mayStartSome(facts: Facts): boolean {
  const needsGit = inForce(facts.ledger, 'rollback').length === 0;
  return !isReadingGit(facts) && !rolloutHold(facts, needsGit);
}

export function rolloutHoldOn(facts: Facts, { view }: GroupCandidate): Hold | undefined {
  return rolloutHold(facts, !isOrderedBack(facts, view.group.name));
}

/** What stops every group, or with `needsGit` false, even one that was ordered back. */
export function rolloutHold(facts: Facts, needsGit = true): Hold | undefined {
  const { ledger, input } = facts;
  if (input.cacheStale) {
    return {
      code: 'CacheStale',
      message: "The controller's view of the cluster may be out of date",
    };
  }
  if (needsGit && ledger.stale !== undefined) return { code: 'SourceStale', message: ledger.stale };
  if (needsGit && ledger.refusal) return ledger.refusal.hold;
  if (ledger.held !== undefined) {
    return {
      code: 'RolloutHeld',
      message: `The OSRollout is held: ${ledger.held}`,
      detail: ledger.held,
    };
  }
  for (const { rollbackFailure } of ledger.groups.values()) {
    if (rollbackFailure) return { code: 'RollbackFailed', message: rollbackFailure };
  }
  if (
    needsGit &&
    ledger.journal.inheritedThrough !== undefined &&
    input.branchProblem !== undefined &&
    !isWorkingOffline(facts)
  ) {
    const message = `The ledger may be an old copy, and the status branch cannot be read: ${oneLine(input.branchProblem)}`;
    return { code: 'LedgerRecovering', message };
  }
  if (!ledger.journal.anchored) {
    return { code: 'LedgerRecovering', message: 'The status branch has not been read yet' };
  }
  return undefined;
}

/** A full ledger stops new work only: what is in flight still has room to finish in. */
export function backlogHold({ ledger, input }: Facts): Hold | undefined {
  if ((input.ledgerBytes ?? 0) < BACKLOG_LIMIT_BYTES) return undefined;
  const waiting = plural(ledger.journal.events.length, 'event');
  return { code: 'BacklogFull', message: `The ledger is full, with ${waiting} to push` };
}

export function pauseHold(_: Facts, { view }: GroupCandidate): Hold | undefined {
  const { paused, name } = view.group;
  return paused ? { code: 'Paused', message: `Group ${name} is paused` } : undefined;
}

export function unknownGateHold({ ledger }: Facts, { view }: GroupCandidate): Hold | undefined {
  const { gates, name } = view.group;
  const unknown = [...gates.before, ...gates.after, ...gates.soak].find(
    (gate) => !ledger.installation.gates.includes(gate),
  );
  if (unknown === undefined) return undefined;
  return { code: 'UnknownGate', message: `Group ${name} ${undefinedWords('gate', unknown)}` };
}

/** `plan` finds these words on the status branch, so they stay as they are. */
export function undefinedWords(kind: 'gate' | 'hook', name: string): string {
  return `names the ${kind} "${name}", which the installation does not define`;
}
