import { emptyLedger, type Ledger } from '../ledger/ledger.js';
import type { Progress } from '../ledger/progress.js';
import { publishedGroupSchema, wasGoingBack } from '../ledger/published.js';
import { isBlock, isReasonCode, REASONS, type Hold } from '../ledger/reasons.js';
import type { NodeView } from '../model/views.js';
import { undefinedWords } from '../planner/admission/rollout.js';
import type { GroupHead, StatusHead } from '../render/status/status-file.js';
import type { PublishedNode } from '../render/status/status-nodes.js';
import { SECOND } from '../base/duration.js';
import type { Group, Rollout } from '../rollout/rollout.js';
import { matches } from '../rollout/selector.js';
import { plural } from '../base/text.js';
import { sameVersion } from '../rollout/version.js';
import type { ClusterContents } from './cluster.js';
import { publishedNodes } from './nodes.js';

const NO_PODS = 'Every node can be drained: pods and PodDisruptionBudgets were not seen.';
const NO_MEMORY = 'No group is halted, and one that is on its target has soaked.';

/** Where a forecast starts from. */
export interface Situation extends ClusterContents {
  readonly ledger: Ledger;
  /** By node: what held it back last, which the forecast itself will not run into. */
  readonly troubles: ReadonlyMap<string, Hold>;
  /** Whether the installation is known not to define the name. */
  readonly lacks: (kind: 'gate' | 'hook', name: string) => boolean;
  readonly assumptions: readonly string[];
}

export interface Memory {
  /** The rollout in force, as far as it is known. */
  readonly current: Rollout;
  readonly now: number;
  readonly ledger?: Ledger;
  readonly head?: StatusHead;
}

/** From Kubernetes objects, live or saved. */
export function observedSituation(
  contents: ClusterContents,
  origin: string,
  memory: Memory,
): Situation {
  const { nodes, pods } = contents;
  return {
    ...contents,
    ledger: memory.ledger ?? restoredLedger(nodes, memory),
    troubles: troublesOf(nodes, ({ intent }) => {
      const { code, message, retryAt } = intent?.setback ?? {};
      return retryAt === undefined ? {} : { reason: code, message };
    }),
    lacks: lacksIn(memory),
    assumptions: [
      `The cluster is as in ${origin}, with ${plural(nodes.length, 'node')}.`,
      pods.length > 0 ? 'Pods and PodDisruptionBudgets stay as they are now.' : NO_PODS,
      ...((memory.ledger ?? memory.head) ? [] : [NO_MEMORY]),
    ],
  };
}

export function publishedSituation(
  published: readonly PublishedNode[],
  branch: string,
  memory: Memory & { readonly head: StatusHead },
): Situation {
  const { head, current } = memory;
  const nodes = publishedNodes(published, head, current);
  const origin = `branch ${branch}${head.time ? ` at ${head.time}` : ''}`;
  return {
    ...observedSituation({ nodes, pods: [], pdbs: [] }, origin, memory),
    troubles: troublesOf(published, (node) => node),
  };
}

/** The cluster's ledger lists what is defined. The status branch only shows what a group has missed. */
function lacksIn({ ledger, head }: Memory): Situation['lacks'] {
  if (!ledger?.accepted) {
    return (kind, name) =>
      !!head?.groups.some(({ hold }) => hold?.message.includes(undefinedWords(kind, name)));
  }
  const { gates, hooks = [] } = ledger.installation;
  const defined = { gate: gates, hook: hooks.map(({ name }) => name) };
  return (kind, name) => !defined[kind].includes(name);
}

function troublesOf<T extends { readonly name: string }>(
  nodes: readonly T[],
  causeOf: (node: T) => { readonly reason?: string; readonly message?: string },
): Map<string, Hold> {
  const troubles = new Map<string, Hold>();
  for (const node of nodes) {
    const { reason: code, message = 'This held the node back when its status was written' } =
      causeOf(node);
    if (!isReasonCode(code)) continue;
    const hold = { code, message };
    if (isBlock(hold) || REASONS[code].cause === 'pods') troubles.set(node.name, hold);
  }
  return troubles;
}

/** The ledger as far as the status branch tells. Without one, a group on its target has soaked. */
function restoredLedger(nodes: readonly NodeView[], { current, head, now }: Memory): Ledger {
  const groups = head
    ? head.groups.map((group) => restoredProgress(group, current, now))
    : current.groups.flatMap((group) => settledProgress(group, nodes, now) ?? []);
  return {
    ...emptyLedger(),
    held: head?.hold?.code === 'RolloutHeld' ? (head.hold.detail ?? head.hold.message) : undefined,
    orders: head?.orders,
    groups: new Map(groups.map((progress) => [progress.name, progress])),
  };
}

function restoredProgress(group: GroupHead, current: Rollout, now: number): Progress {
  const { updated = 0, nodeTimeSeconds, hold } = group;
  const { canary, soakMs = 0 } = current.groups.find(({ name }) => name === group.name) ?? {};
  const [completedAt, doneAt, until] = [group.completedAt, group.soakedAt, hold?.until].map(
    (time) => (time === undefined ? undefined : Date.parse(time)),
  );
  function since(code: string, lengthMs = 0): number | undefined {
    return hold?.code === code && until !== undefined ? until - lengthMs : undefined;
  }
  const canarySince = since('CanaryPending', canary?.soakMs);
  const isPastCanary = updated > (canary?.nodes ?? 0) && hold?.code !== 'CanaryPending';
  return {
    ...publishedGroupSchema.parse(group),
    acceptedAt: now,
    goingBack: wasGoingBack(group),
    canary: isPastCanary ? { doneAt: now } : { since: canarySince },
    completedAt,
    soak: { since: since('Soaking', soakMs), doneAt },
    nodeTimesMs: nodeTimeSeconds === undefined ? [] : [nodeTimeSeconds * SECOND],
  };
}

function settledProgress(
  { name, version, attempt, selector }: Group,
  nodes: readonly NodeView[],
  now: number,
): Progress | undefined {
  const members = nodes.filter((node) => matches(selector, node.labels));
  const isSettled = members.every((node) => sameVersion(node.report?.version, version));
  if (members.length === 0 || !isSettled) return undefined;
  const memory = { halted: false, failures: [], promoted: [version], reverted: [] };
  const done = { acceptedAt: now, completedAt: now, soak: { doneAt: now }, nodeTimesMs: [] };
  return { name, version, attempt, ...memory, ...done };
}
