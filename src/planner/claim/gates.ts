import { formatDuration } from '../../base/duration.js';
import { oneLine } from '../../base/text.js';
import { versionAfter } from '../../ledger/claim.js';
import { withAsks } from '../decision.js';
import { askGates } from '../gates.js';
import { advance, fail, giveBack, untilTimeout, wait, type Outcome, type Turn } from './outcome.js';

/** Advances once the node's gates pass. A no gives it back before the cordon, and fails it after the boot. */
export function gatesOutcome({ facts, claim }: Turn, phase: 'before' | 'after'): Outcome {
  const { id, group, node, from } = claim;
  const gates = facts.group(group)?.group.gates[phase] ?? [];
  const { verdict, ...asks } = askGates(facts, {
    key: `${id}.${phase}`,
    gates,
    phase,
    group,
    node,
    from,
    to: versionAfter(claim),
  });
  if (verdict?.outcome === 'pass') return advance(asks);

  function refuse(message: string): Outcome {
    return phase === 'before'
      ? giveBack({ code: 'GateFailed', message })
      : fail({ code: 'AfterGateFailed', message });
  }
  const gateMessage = verdict ? oneLine(verdict.message) : claim.gateMessage;
  const said = gateMessage ?? `No answer yet from ${gates.join(', ')}`;
  if (verdict?.outcome === 'fail') return withAsks(facts.now, asks, refuse(said));
  const changes = gateMessage === claim.gateMessage ? undefined : { gateMessage };
  const { gatesMs } = facts.timeoutsOf(claim);
  const waiting = wait({ code: 'GatePending', message: said }, { changes });
  // Only an answer is held against the node: its time may have run out while nobody asked.
  if (!verdict) return withAsks(facts.now, asks, waiting);
  const outcome = untilTimeout(facts, claim.since + gatesMs, waiting, () =>
    refuse(`The ${phase} gates did not pass within ${formatDuration(gatesMs)}: ${said}`),
  );
  return withAsks(facts.now, asks, outcome);
}
