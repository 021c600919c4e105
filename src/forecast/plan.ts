import type { Ledger } from '../ledger/ledger.js';
import { describeOrder, inForce } from '../ledger/orders.js';
import { medianNodeTime } from '../planner/admission/schedule.js';
import { fileWarnings } from '../render/plan/file-warnings.js';
import { changesBetween } from '../render/plan/plan-changes.js';
import { planOf, type Plan } from '../render/plan/plan.js';
import { distinct, groupBy } from '../base/collections.js';
import { DEFAULT_OPTIONS } from '../controller/options.js';
import { formatDuration, MINUTE } from '../base/duration.js';
import type { Manifest } from '../rollout/manifest.js';
import { resolveRollout } from '../rollout/resolve.js';
import { hooksOf, type Group } from '../rollout/rollout.js';
import { listOf, plural } from '../base/text.js';
import { AS_IS } from '../rollout/version.js';
import { drainWarnings } from './drain-warnings.js';
import { withHooksEnded, withoutHooks } from './hooks.js';
import type { PeerOutlook } from './peers.js';
import type { Situation } from './start.js';
import { forecast } from './forecast.js';
import { agedTo, uptimeAssumptions } from './uptime.js';

const DEFAULT_NODE_TIME_MS = 5 * MINUTE;

export interface PlanRequest {
  readonly manifest: Manifest;
  /** What to compare it with. A file that is new has a name and no manifest. */
  readonly base?: { readonly name: string; readonly manifest?: Manifest };
  readonly situation: Situation;
  readonly outlook: PeerOutlook;
  readonly at: number;
  /** Instead of the times in the history. */
  readonly nodeTimeMs?: number;
  readonly downloadMs: number;
  readonly maxDownloads?: number;
}

/** Forecasts a rollout file, and says what it had to assume. */
export function makePlan(request: PlanRequest): Plan {
  const { manifest, base, situation, outlook, at, downloadMs, nodeTimeMs } = request;
  const { ledger, nodes } = situation;
  const { groups } = resolveRollout(manifest);
  const times = new Map(groups.map(({ name }) => [name, nodeTime(name, ledger, nodeTimeMs)]));
  const gates = groups.flatMap(gatesOf).filter((gate) => !situation.lacks('gate', gate));
  const maxDownloads =
    request.maxDownloads ?? (ledger.installation.maxDownloads || DEFAULT_OPTIONS.maxDownloads);

  const result = forecast({
    ...situation,
    ...outlook,
    nodes: nodes.map((node) => agedTo(at, node)),
    at,
    downloadMs,
    manifest: withoutHooks(withoutGates(manifest, gates), situation),
    ledger: withHooksEnded(nodeTimeMs === undefined ? ledger : withNodeTime(ledger, nodeTimeMs)),
    installation: { ...ledger.installation, gates, maxDownloads },
    nodeTimesMs: new Map([...times].map(([name, { ms }]) => [name, ms])),
  });

  const moving = new Set(result.moves.map((move) => move.group));
  const busy = groups.filter(({ name }) => moving.has(name));
  const byTime = groupBy(busy, ({ name }) => times.get(name)?.words);
  const asked = distinct(busy.flatMap(gatesOf));
  const called = distinct(busy.flatMap(hooksOf));
  const approved = busy.filter((group) => group.needsApproval).map(({ name }) => name);
  const assumptions = [
    ...situation.assumptions,
    ...[...byTime].map(
      ([words, alike]) => `A node of ${listOf(alike.map(({ name }) => name))} takes ${words}.`,
    ),
    busy.some((group) => group.predownload && group.version !== AS_IS) &&
      `A download takes ${formatDuration(downloadMs)}, ${plural(maxDownloads, 'node')} at a time.`,
    ...outlook.assumptions,
    ...uptimeAssumptions(resolveRollout(manifest), nodes, at),
    ...inForce(ledger).map(
      (order) => `The order to ${describeOrder(order)} stands while it applies.`,
    ),
    approved.length > 0 && `Someone runs \`osroll approve\` at once for ${listOf(approved, 10)}.`,
    asked.length > 0 && `These gates pass at once: ${listOf(asked, 10)}.`,
    called.length > 0 && `These hooks take no time of their own: ${listOf(called, 10)}.`,
    busy.length > 0 && 'No update fails, and no node joins or leaves.',
  ].filter((line) => line !== false);
  return planOf(result, {
    at,
    nodes,
    troubles: situation.troubles,
    base: base?.name,
    changes: base ? changesBetween(base.manifest, manifest) : [],
    warnings: [
      ...fileWarnings(manifest, groups, result.moves, nodes),
      ...drainWarnings(groups, result.moves, situation),
    ],
    provisos: [
      situation.pods.length === 0 &&
        busy.some(({ drain }) => drain.mode !== 'skip') &&
        'every node can be drained (no pods were seen)',
      approved.length > 0 && 'each approval is given at once',
    ].filter((proviso) => proviso !== false),
    assumptions,
  });
}

function nodeTime(group: string, ledger: Ledger, givenMs?: number): { ms: number; words: string } {
  const own = ledger.groups.get(group);
  const others = [...ledger.groups.values()].flatMap((progress) => progress.nodeTimesMs);
  const choices = [
    [givenMs, 'as --node-time says'],
    [own && medianNodeTime(own), 'the median of its latest updates'],
    [medianNodeTime({ nodeTimesMs: others }), 'as those of the other groups did'],
  ] as const;
  const [ms = DEFAULT_NODE_TIME_MS, ground = 'a guess, for lack of history (--node-time)'] =
    choices.find(([time]) => time !== undefined) ?? [];
  return { ms, words: `${formatDuration(ms)}, ${ground}` };
}

/** The planner judges by these whether one more node fits in a window. */
function withNodeTime(ledger: Ledger, nodeTimeMs: number): Ledger {
  const groups = [...ledger.groups].map(
    ([name, progress]) =>
      [name, { ...progress, nodeTimesMs: progress.nodeTimesMs.map(() => nodeTimeMs) }] as const,
  );
  return { ...ledger, groups: new Map(groups) };
}

function gatesOf({ gates }: Group): string[] {
  return Object.values(gates).flat();
}

/** Gates are taken to pass, and approvals to be given. Undefined gates stay, for the planner to object to. */
function withoutGates(manifest: Manifest, defined: readonly string[]): Manifest {
  const spec = structuredClone(manifest.spec);
  for (const group of resolveRollout(manifest).groups) {
    const declared = spec.groups[group.name];
    const before = gatesOf(group).filter((gate) => !defined.includes(gate));
    if (!declared) continue;
    declared.gates = { before, after: [], soak: [] };
    if (group.needsApproval) declared.approval = 'none';
  }
  return { ...manifest, spec };
}
