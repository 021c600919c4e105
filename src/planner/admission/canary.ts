import { plural } from '../../base/text.js';
import { isCommitted, type Claim } from '../../ledger/claim.js';
import type { Hold } from '../../ledger/reasons.js';
import { goalOf, isSameGoal } from '../../model/goal.js';
import { sameVersion } from '../../rollout/version.js';
import type { Facts, GroupView } from '../facts.js';
import { awaitsCanary } from '../group/direction.js';
import { failureOf } from '../group/failures.js';
import { illness } from '../node/health.js';
import type { GroupCandidate } from './rule.js';

/** Holds the rest while the canaries are being updated. */
export function canaryFirstHold(
  facts: Facts,
  { view, claim: own }: GroupCandidate,
): Hold | undefined {
  return holdBehind(facts, view, (claim) => claim.id !== own?.id);
}

/** Holds a claim that an edit has left one too many, as by joining two groups. */
export function spareCanaryHold(
  facts: Facts,
  { view, claim: own }: GroupCandidate,
): Hold | undefined {
  if (!own) return undefined;
  return holdBehind(
    facts,
    view,
    (claim) => !claim.isReapply && (isCommitted(claim) || claim.id < own.id),
  );
}

function holdBehind(
  facts: Facts,
  view: GroupView,
  isAhead: (claim: Claim) => boolean,
): Hold | undefined {
  const { group, members } = view;
  if (!group.canary || !awaitsCanary(view)) return undefined;
  const { nodes } = group.canary;
  const updated = countCanaries(facts, view, nodes);
  if (updated >= nodes) return undefined;
  const inFlight = facts
    .claimsOf(view)
    .filter(
      (claim) =>
        isAhead(claim) &&
        !claim.endReason &&
        !claim.rebootOnly &&
        isSameGoal(goalOf(claim), members.goal),
    );
  if (updated + inFlight.length < nodes) return undefined;
  const message = `Group ${group.name} updates ${plural(nodes, 'canary node')} first`;
  return { code: 'CanaryPending', message };
}

/** Holds the rest while the canaries soak. */
export function canarySoakHold(facts: Facts, { view }: GroupCandidate): Hold | undefined {
  const { group, progress } = view;
  if (!group.canary || !awaitsCanary(view)) return undefined;
  const { nodes, soakMs } = group.canary;
  if (countCanaries(facts, view, nodes) < nodes) return undefined;
  const { since, problem } = progress.canary ?? {};
  const message = problem
    ? `The canary soak of group ${group.name} will start again: ${problem}`
    : `The canaries of group ${group.name} are soaking`;
  return { code: 'CanaryPending', message, until: since === undefined ? since : since + soakMs };
}

/** Holds the rest while a canary is unhealthy. An expedite skips the soak's time, and not that. */
export function sickCanaryHold(facts: Facts, { view }: GroupCandidate): Hold | undefined {
  const { group, progress } = view;
  const sick = progress.ailing?.find(({ nodeUid }) => !failureOf(progress, nodeUid));
  if (!sick || !group.canary || !awaitsCanary(view)) return undefined;
  if (countCanaries(facts, view, group.canary.nodes) < group.canary.nodes) return undefined;
  const message = `${sick.node} is unhealthy after its update. Group ${group.name} waits until it has recovered or failed`;
  return { code: 'CanaryPending', message };
}

/** Counts, up to `enough`, nodes that osroll moved. One that joined on the version has tested no update. */
export function countCanaries(
  facts: Facts,
  { members, progress }: GroupView,
  enough: number,
): number {
  let count = 0;
  for (const node of members.moved.nodes) {
    if (facts.ledger.claims.has(node.uid) || failureOf(progress, node.uid)) continue;
    // One that was given back and booted the version all the same has passed no gate.
    if (sameVersion(node.intent?.setback?.target, members.goal.version)) continue;
    // One that is unhealthy and not ailing is being removed or repaired.
    const isAiling = progress.ailing?.some(({ nodeUid }) => nodeUid === node.uid);
    if (!isAiling && illness(facts, node)) continue;
    if (++count === enough) break;
  }
  return count;
}
