import type { HookRun } from '../../ledger/hooks.js';
import { encodeHookRecord, HOOKS_ANNOTATION, type HookRecord } from '../../model/hook-record.js';
import type { NodeView } from '../../model/views.js';
import { patching, type Effect } from '../decision.js';
import type { Draft } from '../draft.js';
import type { Facts } from '../facts.js';
import type { After, Before } from '../stages.js';

// A hook is recorded twice, so that neither a lost ledger nor a deleted Node forgets its `end`:
// 1. The claim writes the hook's name on the Node.
// 2. `adoptHooks` copies what the Nodes show into the ledger.
// 3. The claim calls `start` once the ledger has it.
// When all have ended, the record goes from the Node first, and then from the ledger.

/** Each pass looks up every open run, so a list is indexed once. */
const indexes = new WeakMap<readonly HookRun[], ReadonlyMap<string, HookRun>>();

export function runOf({ ledger: { hookRuns } }: Facts, id: string): HookRun | undefined {
  if (!hookRuns) return undefined;
  if (!indexes.has(hookRuns)) indexes.set(hookRuns, new Map(hookRuns.map((run) => [run.id, run])));
  return indexes.get(hookRuns)?.get(id);
}

export function setRun(draft: Draft, run: HookRun): void {
  const { hookRuns = [] } = draft.ledger;
  const index = hookRuns.findIndex(({ id }) => id === run.id);
  draft.update({ hookRuns: index < 0 ? [...hookRuns, run] : hookRuns.with(index, run) });
}

/** The patch that gives the Node this record, or takes its record away. */
export function recording(node: NodeView, record: HookRecord | undefined): Effect[] {
  const annotations = { [HOOKS_ANNOTATION]: record ? encodeHookRecord(record) : null };
  return patching(node, { metadata: { resourceVersion: node.resourceVersion, annotations } });
}

export function adoptHooks(draft: Before<'openHooks'>): asserts draft is After<'openHooks'> {
  for (const [node, record] of draft.input.fleet.hookRecords) {
    const run: HookRun = runOf(draft, record.id) ?? { ...record, node, hooks: [] };
    const unknown = record.hooks.filter((hook) => !run.hooks.some(({ name }) => name === hook));
    if (unknown.length === 0 && run.hooks.length > 0) continue;
    setRun(draft, { ...run, hooks: [...run.hooks, ...unknown.map((name) => ({ name }))] });
  }
}
