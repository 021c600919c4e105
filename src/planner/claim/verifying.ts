import { formatDuration } from '../../base/duration.js';
import type { Hold } from '../../ledger/reasons.js';
import { goalOf, isMet, isMissed } from '../../model/goal.js';
import { illness } from '../node/health.js';
import { ineffectiveHold } from '../reboot/verdict.js';
import { awaitBoot, bootedVersion, untilUpdateTimeout } from './activating.js';
import { gatesOutcome } from './gates.js';
import { awaitHooksEnded } from './hooks.js';
import { advance, fail, note, untilTimeout, wait, type Outcome, type Turn } from './outcome.js';
import { asking, isAsked } from './request.js';

const UNCORDONING: Hold = { code: 'GatePending', message: 'Uncordoning the node before its gates' };
const GATES_UNKNOWN: Hold = {
  code: 'GatePending',
  message: 'Waiting for the rollout file, to know which gates must pass',
};

/** Judges the new boot. Ready can outlive a short reboot, so it needs the kubelet's new boot id too. */
export function verifyBoot(turn: Turn): Outcome {
  const { facts, claim, node } = turn;
  const version = bootedVersion(turn);
  if (version === undefined) return awaitBoot(turn);
  if (!isMet(goalOf(claim), node)) {
    return fail({
      code: 'FallbackBoot',
      message: `The host booted ${version} instead of ${claim.to}`,
    });
  }
  const ineffective = ineffectiveHold(turn);
  if (ineffective) return fail(ineffective);
  const complaint = illness(facts, node, claim.daemons);
  if (!complaint && node.bootId !== claim.kubeletBootId) return advance();
  const message = `The host runs ${version}, but the node ${complaint ?? 'is not Ready on its new boot'}`;
  return untilUpdateTimeout(turn, wait({ code: 'BootPending', message }));
}

/** Uncordons the verified node and asks its gates. It must stay on the version, and healthy. */
export function passAfterGates(turn: Turn): Outcome {
  const { facts, claim, node } = turn;
  if (isMissed(goalOf(claim), node)) {
    const message = `The host left ${claim.to} after it was verified, and runs ${node.report?.version}`;
    return fail({ code: 'FallbackBoot', message });
  }
  const complaint = illness(facts, node, claim.daemons);
  if (complaint) return awaitHealth(turn, complaint);
  if (claim.unhealthySince !== undefined) {
    // The gates were not asked meanwhile, so that time is not theirs.
    const since = claim.since + Math.max(0, facts.now - claim.unhealthySince);
    return note({ unhealthySince: undefined, since });
  }

  const hasGates = !!facts.group(claim.group)?.group.gates.after.length;
  // After a lost ledger, only the file can tell whether there are gates.
  if (!facts.rollout && isAsked(claim, node, 'release')) return wait(GATES_UNKNOWN);
  if (!facts.rollout || (hasGates && !isAsked(claim, node, 'check'))) {
    const hold = facts.rollout ? UNCORDONING : GATES_UNKNOWN;
    // The gates' time runs from when they can be asked, however late that is. Each note is a write.
    const isLate = facts.now > claim.since + facts.timeoutsOf(claim).gatesMs / 10;
    const changes = isLate ? { since: facts.now } : undefined;
    return wait(hold, { effects: asking(claim, node, 'check'), changes });
  }
  return (hasGates && awaitHooksEnded(turn)) || gatesOutcome(turn, 'after');
}

function awaitHealth({ facts, claim }: Turn, complaint: string): Outcome {
  if (claim.unhealthySince === undefined) return note({ unhealthySince: facts.now });
  const { updateMs } = facts.timeoutsOf(claim);
  const waiting = wait({
    code: 'BootPending',
    message: `The node was verified, but now ${complaint}`,
  });
  return untilTimeout(facts, claim.unhealthySince + updateMs, waiting, () => {
    const message = `For ${formatDuration(updateMs)} since its update, the node ${complaint}`;
    return fail({ code: 'NodeUnhealthy', message });
  });
}
