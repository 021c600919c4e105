import type { Hold } from '../../ledger/reasons.js';
import type { Facts } from '../facts.js';
import type { Candidate } from './rule.js';

/** Holds a node on which another updater's pod runs. A cordon keeps neither of them away. */
export function rivalHold(facts: Facts, { node }: Candidate): Hold | undefined {
  const pod = facts.input.workloads.pods.rivals
    .on(node.name)
    .find(({ phase }) => phase !== 'finished');
  if (!pod) return undefined;
  const detail = `another updater may reboot this host: ${pod.rival} (pod ${pod.namespace}/${pod.name})`;
  return { code: 'HostUnfit', message: `The host cannot be updated: ${detail}`, detail };
}
