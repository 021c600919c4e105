import { hookId } from '../../ledger/hooks.js';
import type { Hold } from '../../ledger/reasons.js';
import { CLOSED_ANNOTATION } from '../../model/hook-record.js';
import { hooksOf } from '../../rollout/rollout.js';
import { undefinedWords } from '../admission/rollout.js';
import type { GroupCandidate } from '../admission/rule.js';
import type { Facts } from '../facts.js';

export function endsAfterGates({ ledger }: Facts, hook: string): boolean {
  return !!ledger.installation.hooks?.find(({ name }) => name === hook)?.endAfterGates;
}

export function unknownHookHold({ ledger }: Facts, { view }: GroupCandidate): Hold | undefined {
  const { hooks = [] } = ledger.installation;
  const unknown = hooksOf(view.group).find((hook) => !hooks.some(({ name }) => name === hook));
  if (unknown === undefined) return undefined;
  const message = `Group ${view.group.name} ${undefinedWords('hook', unknown)}`;
  return { code: 'UnknownHook', message };
}

/** The first `end` that is stuck, of these hooks or else of any. */
export function stuckHookHold({ ledger }: Facts, among?: readonly string[]): Hold | undefined {
  for (const run of ledger.hookRuns ?? []) {
    for (const { name, problem } of run.hooks) {
      if (problem === undefined || (among && !among.includes(name))) continue;
      const object = ledger.accepted?.manifest.metadata.name ?? 'NAME';
      const command = `kubectl annotate --overwrite osrollout ${object} ${CLOSED_ANNOTATION}=${hookId(run, name)}`;
      // The command comes first, since a long message is cut.
      const message = `The hook ${name} has not ended for ${run.node}. If you close it by hand, run \`${command}\`. Its trouble: ${problem}`;
      return { code: 'HookStuck', message };
    }
  }
  return undefined;
}
