import type { Action } from '../../intent/protocol.js';
import { isCommitted, type Claim, type ClaimState } from '../../ledger/claim.js';
import type { Hold } from '../../ledger/reasons.js';
import { failureOn, type NodeView } from '../../model/views.js';
import { openClaim } from '../claim/machine.js';
import { isRequestOf } from '../claim/request.js';
import { foreignMarksOn } from '../node/intent-patch.js';
import type { After, Before } from '../stages.js';

const LOST: Hold = { code: 'LedgerRecovering', message: 'Its claim was not in the ledger' };

/** Where a claim is taken up again, by what its Node was last asked. */
const STATES = {
  'prepare-update': { phase: 'releasing', leftAt: 'confirming' },
  'perform-update': { phase: 'activating' },
  'reboot-update': { phase: 'activating' },
  stabilize: { phase: 'checking' },
  'reset-state': { phase: 'disarming', leftAt: 'activating' },
} as const satisfies Record<Action, ClaimState>;

/** Adopts claims that only a Node shows: the ledger was lost, or a deposed leader wrote late. */
export function adoptOrphans(draft: Before<'orphans'>): asserts draft is After<'orphans'> {
  const { now } = draft;
  for (const claim of draft.ledger.claims.values()) {
    const node = draft.nodeOf(claim);
    if (node && isOutdated(claim, node)) draft.drop('claims', node.uid);
  }
  for (const node of draft.index.claimedByIntent) {
    const { intent } = node;
    if (!intent?.claim || isKnown(draft.ledger.claims.get(node.uid), node)) continue;
    const { id, group, attempt, kubeletBootId, isReattached } = intent.claim;
    const view = draft.group(group);
    const to = intent.target ?? view?.group.version ?? '';
    const state = STATES[intent.wanted];
    const failure = state.phase === 'disarming' ? failureOn(node) : undefined;
    const details = {
      id,
      node: node.name,
      nodeUid: node.uid,
      group,
      attempt,
      from: intent.previous ?? to,
      to,
      cause: intent.cause,
      rebootOnly: intent.rebootOnly,
      request: intent.request,
      sourceCommit: draft.ledger.accepted?.revision.sourceCommit,
      since: now,
      claimedAt: now,
      startedAt: isCommitted(state) || intent.undo?.cordon ? now : undefined,
      bootId: intent.bootId ?? '',
      kubeletBootId,
      isReattached,
      machineId: node.machineId,
      foreignMarks: foreignMarksOn(node),
      daemons: intent.daemons,
      skipDrain: view?.group.drain.mode === 'skip',
      endReason: 'leftAt' in state ? (failure ?? LOST) : undefined,
    };
    draft.setClaim(openClaim(details, state));
  }
}

/** Whether a restored ledger's claim, which had cordoned its Node, has ended since. */
function isOutdated(claim: Claim, { intent, report }: NodeView): boolean {
  if (!intent || claim.startedAt === undefined || claim.isReattached) return false;
  if (!isRequestOf(claim, intent.id)) return true;
  // A boot can still be judged, and logged.
  const hasBooted = isCommitted(claim) && report?.bootId !== claim.bootId;
  return !intent.claim && claim.phase !== 'releasing' && !hasBooted;
}

/**
 * Whether the ledger has the claim that the Node shows, or one that is taking it over from a disarmed
 * host. Any other is out of date, as in a restored ledger, and must not release a host that is armed.
 */
function isKnown(claim: Claim | undefined, { intent, report }: NodeView): boolean {
  if (!claim) return false;
  if (claim.id === intent?.claim?.id) {
    if (intent.wanted === 'reset-state' && !claim.endReason) return false;
    // Only the commit point itself is written before the ledger knows that it has landed.
    const isPastCommit = intent.wanted !== 'prepare-update' && intent.wanted !== 'perform-update';
    return isCommitted(claim) || !isPastCommit;
  }
  const isDisarmed =
    intent?.wanted === 'reset-state' && report?.id === intent.id && report.state === 'ready';
  return isDisarmed && claim.startedAt === undefined;
}
