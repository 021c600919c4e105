import type { Hold } from '../../ledger/reasons.js';
import type { GroupStatus, NodeStatus, RolloutStatus } from '../../planner/explain/status.js';
import { listOf, oneLine } from '../../base/text.js';
import { AS_IS } from '../../rollout/version.js';
import {
  failedNodeLines,
  placeOf,
  remedyFor,
  stallBlocks,
  stalledGroup,
  type Place,
} from '../advice.js';
import { bounded, columns, headed, indent, paragraphs } from '../columns.js';
import { provenance, revisionName } from '../git/event-words.js';
import { localTime, nextChance, windowOf } from '../local-time.js';
import { describeOffers } from './offers.js';
import {
  GATES_KEPT,
  headline,
  isInProgress,
  isOnlyRebooting,
  progressBar,
  progressWords,
  PUSH_REMEDY,
} from './summary.js';
import { orderLines } from './orders.js';
import { needsPerson, waitsOf, type Wait } from '../waits.js';

const MAX_NODES_IN_PROGRESS = 20;

/** What a command saw in a cluster. */
export interface Sighting {
  readonly time: number;
  readonly status: RolloutStatus;
  /** Who holds the Lease. Absent when no controller runs. */
  readonly leader?: string;
  /** Why the controller could not write the status branch, when it last tried. */
  readonly pushProblem?: string;
  /** What the forge's API refuses or fails to do. */
  readonly forgeProblem?: string;
  readonly gatesProblem?: string;
}

/** `osroll status` */
export function renderStatusText(sighting: Sighting): string {
  const { status, time } = sighting;
  const zone = status.timeZone ?? 'UTC';
  const waits = waitsOf(status).filter((wait) => !isToldBy(status.stall, wait));
  function linesOf(chosen: readonly Wait[]): string[] {
    return chosen.flatMap((wait) => waitLines(wait, time, zone));
  }
  return paragraphs(
    [oneLine(`${status.name ?? 'osroll'} - ${headline(status)}`), ...sourceLines(status)],
    headed('Stalled', stallLines(status)),
    headed('The audit trail is behind', pushProblemLines(sighting)),
    headed('The gates file is refused', gatesProblemLines(sighting)),
    leaderWarning(sighting),
    forgeWarning(sighting),
    groupTable(status.groups, time, zone),
    describeOffers(status).map((line) => oneLine(line)),
    headed('Orders in force', orderLines(status)),
    headed('Needs a person', linesOf(waits.filter(({ hold }) => needsPerson(hold)))),
    headed('In progress', inProgress(status.nodes)),
    headed('Waiting', linesOf(waits.filter(({ hold }) => !needsPerson(hold)))),
  );
}

/** `osroll explain` */
export function renderExplanation(sighting: Sighting, node: NodeStatus): string {
  const { status, time } = sighting;
  const zone = status.timeZone ?? 'UTC';
  const group = status.groups.find(({ name }) => name === node.group);
  const facts = Object.entries({
    Group: group && `${group.name} (${group.state}, ${group.updated}/${group.total} on target)`,
    Windows: group?.windows,
    Window: group && `${windowOf(group, time, zone)} (${zone})`,
    Platform: node.platform,
    'Reboot for': node.causes?.join(', '),
    'Host asks': node.rebootRequired,
    Booted: node.bootedAt ? `${localTime(node.bootedAt, zone)}, by the host's clock` : undefined,
    Offered: node.available && listOf(node.available, 8),
  });
  return paragraphs(
    [oneLine(position(node))],
    leaderWarning(sighting),
    node.hold
      ? [
          why(node.hold),
          ...indent(outlook(node.hold, { ...placeOf(group), nodes: [node.name] }, time, zone)),
        ]
      : [],
    columns(facts.flatMap(([name, value]) => (value ? [[`${name}:`, value]] : []))),
  );
}

export function waitLines(wait: Wait, time: number, zone: string): string[] {
  const { group, nodes, hold } = wait;
  const who = [group, listOf(nodes, 5)].filter(Boolean).join(': ') || 'every group';
  return [oneLine(who, 1500), ...indent([why(hold), ...outlook(hold, wait, time, zone)])];
}

function stallLines(status: RolloutStatus): string[] {
  const { stall, file, nodes } = status;
  if (!stall) return [];
  const group = stalledGroup(status);
  const remedy = remedyFor(stall, placeOf(group));
  const facts = [...(group ? failedNodeLines(group, nodes) : []), ...stallBlocks(status)];
  const where = file ? [`The rollout file is ${file}.`] : [];
  return [why(stall), ...[...facts, remedy, ...where].map((line) => oneLine(line))];
}

function position(node: NodeStatus): string {
  const { name, version, target, state } = node;
  const runs = `${name} runs ${version ?? 'an unknown version'}`;
  if (isOnlyRebooting(node)) return `${runs} and is due for a reboot. State: ${state}.`;
  if (target === AS_IS) return `${runs}, and its group names no version. State: ${state}.`;
  if (state === 'UpToDate') return `${runs}, which is its target.`;
  return `${runs} and ${target ? `its target is ${target}` : 'has no target'}. State: ${state}.`;
}

function why(hold: Hold): string {
  return `${hold.code}: ${oneLine(hold.message).replace(/(?<![.?])$/, '.')}`;
}

function outlook(hold: Hold, place: Place, time: number, zone: string): string[] {
  const chance = nextChance(hold, time, zone);
  return [remedyFor(hold, place), ...(chance ? [`Next chance: ${chance}.`] : [])];
}

function sourceLines({ revision = {}, rejected = {}, timeZone }: RolloutStatus): string[] {
  const revisions = Object.entries({ Following: revision, Refused: rejected }).flatMap(
    ([verb, one]) => {
      const name = revisionName(one);
      return name ? [`${verb} ${name} ${provenance(one)}`.trimEnd()] : [];
    },
  );
  return [...revisions, ...(timeZone ? [`Times are in ${oneLine(timeZone)}`] : [])];
}

/** Whether the stall already says all that this wait would. */
function isToldBy(stall: Hold | undefined, { hold, nodes }: Wait): boolean {
  const told = nodes.length === 1 ? [hold.message, `${nodes[0]}: ${hold.message}`] : [hold.message];
  return stall?.code === hold.code && told.includes(stall.message);
}

function pushProblemLines({ pushProblem }: Sighting): string[] {
  if (pushProblem === undefined) return [];
  return [`StatusPushFailed: ${oneLine(pushProblem).replace(/\.$/, '')}.`, PUSH_REMEDY];
}

function gatesProblemLines({ gatesProblem }: Sighting): string[] {
  if (gatesProblem === undefined) return [];
  const remedy = 'Mend it; `osroll validate` shows every error.';
  return [`GatesFileInvalid: ${oneLine(gatesProblem)}.`, GATES_KEPT, remedy];
}

function forgeWarning({ forgeProblem }: Sighting): string[] {
  if (forgeProblem === undefined) return [];
  return [`warning: ${oneLine(forgeProblem)}`, ...indent(['No rollout waits for the forge.'])];
}

function leaderWarning({ leader }: Sighting): string[] {
  if (leader !== undefined) return [];
  return [
    'warning: no controller is running (none holds the Lease), so nothing moves until one does',
  ];
}

function groupTable(groups: readonly GroupStatus[], time: number, zone: string): string[] {
  if (groups.length === 0) return [];
  const rows = groups.map((group) => [
    group.name,
    group.version,
    `${progressBar(group.updated, group.total, 20)} ${progressWords(group)}`,
    group.state,
    windowOf(group, time, zone),
  ]);
  return columns([['GROUP', 'TARGET', 'PROGRESS', 'STATE', 'WINDOW'], ...rows]);
}

function inProgress(nodes: readonly NodeStatus[]): string[] {
  return bounded(nodes.filter(isInProgress), MAX_NODES_IN_PROGRESS, (shown) =>
    columns(
      shown.map((node) => [node.name, node.group ?? '', node.state, node.hold?.message ?? '']),
    ),
  );
}
