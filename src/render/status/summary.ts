import type { ReasonCode } from '../../ledger/reasons.js';
import type {
  GroupStatus,
  NodeState,
  NodeStatus,
  RolloutStatus,
} from '../../planner/explain/status.js';
import { distinct } from '../../base/collections.js';
import { listOf, plural } from '../../base/text.js';
import { AS_IS, sameVersion } from '../../rollout/version.js';

const IN_PROGRESS: ReadonlySet<string> = new Set<NodeState>([
  'Claimed',
  'Draining',
  'Activating',
  'Rebooting',
  'Verifying',
  'Returning',
]);

export const PUSH_REMEDY =
  'Let the controller push to the status branch. Its events wait in the ledger until then.';

export const GATES_KEPT =
  'The gates file is wrong. The last good one stays in force, but no new controller can start.';

export function isInProgress(node: { readonly state: string }): boolean {
  return IN_PROGRESS.has(node.state);
}

/** Whether all that is wanted of the node is a plain reboot. */
export function isOnlyRebooting({ causes, version, target }: NodeStatus): boolean {
  return causes !== undefined && (target === AS_IS || sameVersion(version, target));
}

/** The file was refused, or a rollback failed. An outage, which may pass, is not among these. */
export function isRefusal(code: ReasonCode): boolean {
  return ['SourceInvalid', 'SourceMissing', 'SourceUnverified', 'RollbackFailed'].includes(code);
}

/** What makes `osroll status` exit with 1. */
export function needsAttention(seen: {
  status: RolloutStatus;
  pushProblem?: string;
  gatesProblem?: string;
}): boolean {
  return (seen.status.stall ?? seen.pushProblem ?? seen.gatesProblem) !== undefined;
}

/** Full only when all is done, and empty only when nothing is. */
export function progressBar(done: number, total: number, width: number): string {
  const share = total > 0 ? Math.floor((done / total) * width) : 0;
  const filled = Math.min(width, Math.max(share, done > 0 ? 1 : 0));
  return '█'.repeat(filled) + '░'.repeat(width - filled);
}

/** The whole rollout in a sentence. */
export function headline(status: RolloutStatus): string {
  if (status.name === undefined) return 'No rollout file is in force';
  const halted = status.groups.filter((group) => group.halted && group.version !== AS_IS);
  if (halted.length > 0) return `${overallState(status)}: ${exposure(halted, status.nodes)}`;
  const total = sum(status.groups, (group) => group.total);
  const updated = sum(status.groups, (group) => group.updated);
  return `${overallState(status)}: ${updated} of ${plural(total, 'node')} on target`;
}

/** A node on a version that has halted is no progress. */
function exposure(halted: readonly GroupStatus[], nodes: readonly NodeStatus[]): string {
  const versions = new Map(halted.map(({ name, version }) => [name, version]));
  const exposed = nodes.filter(({ group = '', version }) =>
    sameVersion(version, versions.get(group)),
  );
  const total = plural(
    sum(halted, (group) => group.total),
    'node',
  );
  const [groups, bad] = [listOf([...versions.keys()]), listOf(distinct([...versions.values()]))];
  const still = halted.some(({ state }) => state === 'RollingBack') ? 'still ' : '';
  return `${exposed.length} of ${total} in ${groups} ${still}on ${bad}`;
}

export function progressWords({ state, updated, total, goingBack }: GroupStatus): string {
  const count = `${updated}/${total}`;
  if (state === 'RollingBack') return `${count} not back yet`;
  return goingBack && updated < total ? `${count}, going back` : count;
}

export function sum<T>(items: readonly T[], valueOf: (item: T) => number): number {
  return items.reduce((total, item) => total + valueOf(item), 0);
}

export function overallState({ groups, hold, stall }: RolloutStatus): string {
  function some(state: GroupStatus['state']): boolean {
    return groups.some((group) => group.state === state);
  }
  if (some('RollingBack')) return 'Rolling back';
  if (some('Halted')) return 'Halted';
  if (hold) return 'Held';
  if (stall) return 'Stalled';
  const busiest = (['Progressing', 'Soaking', 'Waiting', 'Paused', 'Complete'] as const).find(some);
  return busiest ?? 'Empty';
}
