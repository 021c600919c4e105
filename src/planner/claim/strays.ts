import { DAY } from '../../base/duration.js';
import { hasReached, type Claim } from '../../ledger/claim.js';
import type { Draft } from '../draft.js';
import { openClaim } from './machine.js';
import { mayBeActivated, RECREATED } from './vanished.js';

// A stray is a claim whose Node was deleted while its host may have been armed.

const KEPT_MS = 7 * DAY;
const MOST_KEPT = 50;

export function rememberStray(draft: Draft, claim: Claim): void {
  if (hasReached(claim, 'booted') || !(mayBeActivated(claim) || claim.phase === 'disarming'))
    return;
  const strays = [...(draft.ledger.strays ?? []), { ...claim, since: draft.now }];
  draft.update({ strays: strays.slice(-MOST_KEPT) });
}

/** Gives a Node that registers on the boot in which its host was armed a claim that disarms it. */
export function reclaimStrays(draft: Draft): void {
  const { strays = [] } = draft.ledger;
  const left = strays.filter((stray) => {
    const node = draft.input.fleet.nodes.get(stray.node);
    if (!node?.bootId) return !draft.reached(stray.since + KEPT_MS);
    if (node.bootId === stray.kubeletBootId && !draft.ledger.claims.has(node.uid)) {
      // Without a start it logs nothing: its story ended with its first Node.
      const fresh = {
        id: draft.newTaskId(),
        nodeUid: node.uid,
        since: draft.now,
        startedAt: undefined,
      };
      const state = { phase: 'disarming', leftAt: 'activating' } as const;
      draft.setClaim(openClaim({ ...stray, ...fresh, endReason: RECREATED }, state));
    }
    return false;
  });
  if (left.length < strays.length) draft.update({ strays: left.length > 0 ? left : undefined });
}
