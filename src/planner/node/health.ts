import { distinct } from '../../base/collections.js';
import { isMissed } from '../../model/goal.js';
import { keyOf } from '../../model/objects.js';
import type { NodeView } from '../../model/views.js';
import type { Facts, GroupView } from '../facts.js';
import { isDiscredited } from '../group/history.js';

/** They are kept in an annotation, which has a limit. */
const MOST_DAEMONS = 40;

/**
 * What keeps a node from being healthy, to follow its name. A DaemonSet that has no pod on it
 * any more is no fault: it may have been deleted, or be meant for the old kernel.
 */
export function illness(
  facts: Facts,
  node: NodeView,
  daemons = node.intent?.daemons,
): string | undefined {
  if (!node.ready) return node.outage?.isNetwork ? 'has no pod network' : 'is not Ready';
  if (!daemons) return undefined;
  const pod = facts.input.workloads.pods.unreadyDaemons
    .on(node.name)
    .find(({ daemonSet = '' }) => daemons.includes(daemonSet));
  return pod && `has lost its DaemonSet pod ${keyOf(pod)}, which is not Ready`;
}

/** The DaemonSets that the node must have Ready after its update: those that it has now, and `owed`. */
export function readyDaemons(
  facts: Facts,
  node: NodeView,
  owed: readonly string[] = [],
): string[] | undefined {
  const ready = facts.podsOn(node).filter((pod) => pod.ready && !pod.terminating);
  const names = distinct([...owed, ...ready.map(({ daemonSet }) => daemonSet)]);
  return names.length > 0 ? names.sort().slice(0, MOST_DAEMONS) : undefined;
}

/**
 * Unhealthy after a move to a version that its group no longer trusts. A host that has left that
 * version is down for a cause of its own, unless it left twice, which is a failure of the version.
 */
export function isBroken(facts: Facts, { progress }: GroupView, node: NodeView): boolean {
  const { to: version, repeatedIn } = node.intent?.moved ?? {};
  if (version === undefined) return false;
  if (repeatedIn === undefined && isMissed({ version }, node)) return false;
  return isDiscredited(progress, version) && illness(facts, node) !== undefined;
}
