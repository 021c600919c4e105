import { InvalidArgumentError, type Command } from 'commander';
import { distinct } from '../base/collections.js';
import type { StatusQuery } from '../git/status/status-reader.js';
import { EVENT_TYPES } from '../ledger/events.js';
import { parseEventLog } from '../render/git/event-log.js';
import { historyOf, renderHistory, type HistoryEntry } from '../render/git/history.js';
import { jsonDocument } from '../render/json-line.js';
import { quote } from '../rollout/diagnostics.js';
import { didYouMean } from '../rollout/suggest.js';
import { outputOption } from './options.js';
import { forEachPublished, warn } from './published.js';
import { addStatusOptions } from './status-options.js';
import { addPeriodOptions, periodOf, type PeriodOptions } from './period.js';

interface Options extends StatusQuery, PeriodOptions {
  readonly node?: string;
  readonly group?: string;
  readonly type?: string[];
  readonly osVersion?: string;
  readonly output: 'text' | 'json';
}

export function define(command: Command): void {
  command
    .option('--node <name>', 'only the events of this node')
    .option('--group <name>', 'only the events of this group')
    .option('--os-version <version>', 'only the events from or to this version')
    .option('--type <types>', 'only these types of event, such as updated,failed', typesArgument);
  addStatusOptions(addPeriodOptions(command)).addOption(outputOption()).action(history);
}

async function history(options: Options): Promise<void> {
  const period = periodOf(options);
  const histories: HistoryEntry[][] = [];
  const named = { node: new Set<string | undefined>(), group: new Set<string | undefined>() };
  await forEachPublished(options, async ({ cluster, eventLogs }) => {
    const select = historyOf(cluster, { ...options, ...period });
    for await (const { day, text } of eventLogs((day) => Date.parse(day) < period.until)) {
      if (text === undefined) warn(`${cluster}: the log of ${day} is too large to read`);
      const events = parseEventLog(text ?? '');
      for (const { node, group } of events) {
        named.node.add(node);
        named.group.add(group);
      }
      histories.push(select(events));
    }
  });
  for (const kind of ['node', 'group'] as const) warnIfUnknown(kind, options[kind], named[kind]);
  const entries = histories.flat().sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  process.stdout.write(options.output === 'json' ? jsonDocument(entries) : renderHistory(entries));
}

/** A mistyped name would otherwise read as if nothing had happened. */
function warnIfUnknown(
  kind: string,
  name: string | undefined,
  named: ReadonlySet<string | undefined>,
): void {
  if (name === undefined || named.has(name)) return;
  const hint = didYouMean(name, distinct([...named])) ?? '';
  warn(`no event names the ${kind} ${quote(name)}. ${hint}`);
}

function typesArgument(text: string, earlier: readonly string[] = []): string[] {
  const types = text.split(',').map((type) => type.trim().toLowerCase());
  if (types.every((type) => EVENT_TYPES.some((known) => known === type))) {
    return [...earlier, ...types];
  }
  throw new InvalidArgumentError(`The types are ${EVENT_TYPES.join(', ')}.`);
}
