import type { Ledger } from '../ledger/ledger.js';
import type { Manifest } from '../rollout/manifest.js';
import { resolveRollout } from '../rollout/resolve.js';
import { hooksOf } from '../rollout/rollout.js';
import type { Situation } from './start.js';

/** Hooks are taken to pass. Those that the cluster lacks stay, so that the planner objects to them. */
export function withoutHooks(manifest: Manifest, { lacks }: Situation): Manifest {
  const spec = structuredClone(manifest.spec);
  for (const group of resolveRollout(manifest).groups) {
    const declared = spec.groups[group.name];
    const around = hooksOf(group).filter((hook) => lacks('hook', hook));
    if (declared) declared.hooks = { around, drained: [] };
  }
  return { ...manifest, spec };
}

export function withHooksEnded(ledger: Ledger): Ledger {
  const claims = [...ledger.claims].map(
    ([uid, claim]) => [uid, { ...claim, startingHook: undefined }] as const,
  );
  return { ...ledger, claims: new Map(claims), hookRuns: undefined };
}
