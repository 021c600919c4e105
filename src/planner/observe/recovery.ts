import { isCommitted } from '../../ledger/claim.js';
import { followCursor, isBehind, unanchor } from '../../ledger/journal.js';
import type { Draft } from '../draft.js';
import type { Facts } from '../facts.js';
import type { After, Before } from '../stages.js';
import { restoreGroups } from './restore.js';

/** Trims what has been pushed. A new ledger also takes back what the status branch remembers. */
export function followBranch(draft: Before<'branch'>): asserts draft is After<'branch'> {
  const { branch, source } = draft.input;
  if (!branch) return;
  const isRebuilt = isBehind(draft.ledger.journal, branch.cursor);
  if (isRebuilt && draft.ledger.accepted && !source) return;
  if (isRebuilt && draft.ledger.journal.anchored) {
    // A restored ledger's tasks may have ended since. Those that have not are found again on the Nodes.
    for (const claim of draft.ledger.claims.values()) {
      const goesOn = isCommitted(claim) && draft.nodeOf(claim)?.intent?.claim?.id === claim.id;
      if (!goesOn) draft.drop('claims', claim.nodeUid);
    }
    dropAll(draft, 'downloads');
  }
  if (isRebuilt && draft.ledger.accepted && source?.verdict?.state !== 'valid') {
    // Its file may be older than the branch's groups, whose halts would then count for nothing.
    dropAll(draft, 'groups');
    draft.update({ accepted: undefined, journal: unanchor(draft.ledger.journal, branch.cursor) });
  }
  const { journal, accepted } = draft.ledger;
  // The groups can be restored only into an accepted file, so they must not be overwritten before.
  if (!journal.anchored && !accepted && branch.groups.length > 0) return;
  const lost =
    journal.lost ?? (!journal.anchored && hasRunBefore(draft) ? 'was missing' : undefined);
  const followed = followCursor(lost ? { ...journal, lost } : journal, branch.cursor, draft.now);
  if (followed !== journal) draft.update({ journal: followed });
  if (isRebuilt) restoreGroups(draft, [...branch.groups, ...(branch.removedGroups ?? [])]);
}

function dropAll(draft: Draft, from: 'downloads' | 'groups'): void {
  for (const key of draft.ledger[from].keys()) draft.drop(from, key);
}

/** With the status branch gone too, only the Nodes tell a lost ledger from a new installation. */
function hasRunBefore({ input }: Facts): boolean {
  return [...input.fleet.nodes.values()].some(({ intent }) => intent);
}
