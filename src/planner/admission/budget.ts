import { listOf, plural } from '../../base/text.js';
import { hasFailed, type Claim } from '../../ledger/claim.js';
import { MOST_CLAIMS } from '../../ledger/ledger.js';
import type { Hold } from '../../ledger/reasons.js';
import type { Goal } from '../../model/goal.js';
import { failureOn, isControlPlane, isOut, type NodeView } from '../../model/views.js';
import { resolveLimit } from '../../rollout/rollout.js';
import { hasVersion } from '../../rollout/version-list.js';
import type { Facts, GroupView } from '../facts.js';
import { isWayBack } from '../group/direction.js';
import { illness, isBroken } from '../node/health.js';

const NOBODY: ReadonlySet<string> = new Set();

/** Who is unavailable: claimed, cordoned, not Ready or ailing. An unrelated outage slows the rollout. */
export class Budgets {
  private readonly byGroup = new Map<string, Set<string>>();
  private readonly total = new Set<string>();
  private readonly controlPlane = new Set<string>();
  /** By group: the topology value of each claimed node. */
  private readonly pinned = new Map<string, Map<string, string>>();
  private lost: Set<string> | undefined;

  /** With `only`, as if every other node were in service. */
  constructor(
    private readonly facts: Facts,
    private readonly only?: Pick<ReadonlySet<string>, 'has'>,
  ) {
    const { groups, controlPlaneOut } = facts.index;
    for (const [group, { out }] of groups) {
      for (const { name } of out) this.count(group, name);
    }
    for (const { name, ailing = [] } of facts.ledger.groups.values()) {
      for (const { node } of ailing) this.count(name, node);
    }
    for (const { name } of controlPlaneOut) if (this.counts(name)) this.controlPlane.add(name);
    for (const claim of facts.ledger.claims.values()) this.add(claim);
  }

  /** A claimed node that was relabelled counts in both its old group and its new one. */
  add(claim: Claim): void {
    if (!this.counts(claim.node)) return;
    const { index } = this.facts;
    const node = this.facts.nodeOf(claim);
    if (node && isControlPlane(node)) this.controlPlane.add(claim.node);
    this.pin(claim.group, claim, node);
    for (const { name } of index.groupsOf(claim.node)) {
      if (name !== claim.group) this.pin(name, claim, node);
    }
  }

  /** Whether one more node would be too many. One that is out already costs nothing. */
  sizeHold(view: GroupView, node: NodeView, goal: Goal): Hold | undefined {
    const { group, members } = view;
    const { claims } = this.facts.ledger;
    if (claims.size >= MOST_CLAIMS && !claims.has(node.uid)) {
      const message = `osroll updates at most ${MOST_CLAIMS} nodes at a time`;
      return { code: 'TotalBudgetFull', message };
    }
    if (isOut(node)) return undefined;
    const excused = this.excused(view, goal);
    const limit = resolveLimit(group.maxUnavailable, members.all.size);
    const inGroup = fullWithout(this.byGroup.get(group.name), limit, node, excused);
    if (inGroup) {
      const message = `Group ${group.name} allows ${plural(limit, 'node')} out at a time: ${inGroup.text}`;
      return { code: 'BudgetFull', message, nodes: inGroup.nodes };
    }
    const { rollout, managed } = this.facts.index;
    if (!rollout?.maxUnavailableTotal) return undefined;
    const totalLimit = resolveLimit(rollout.maxUnavailableTotal, managed.size);
    const inAll = fullWithout(this.total, totalLimit, node, excused);
    if (!inAll) return undefined;
    const message = `All groups together allow ${plural(totalLimit, 'node')} out at a time: ${inAll.text}`;
    return { code: 'TotalBudgetFull', message, nodes: inAll.nodes };
  }

  /** Whether the group's own budget would be full if so many more of its slots were taken. */
  isFullWith(taken: number, view: GroupView, node: NodeView, goal: Goal): boolean {
    const limit = resolveLimit(view.group.maxUnavailable, view.members.all.size) - taken;
    const unavailable = this.byGroup.get(view.group.name);
    return !isOut(node) && !!fullWithout(unavailable, limit, node, this.excused(view, goal));
  }

  /** Whether this node in particular must wait, though another might go. */
  placeHold(view: GroupView, node: NodeView, goal: Goal): Hold | undefined {
    const { group, members } = view;
    if (isOut(node)) return undefined;
    const busy = isControlPlane(node) && fullWithout(this.controlPlane, 1, node, NOBODY);
    if (busy) {
      const message = `Another control-plane node is out: ${busy.text}`;
      return { code: 'ControlPlaneBusy', message, nodes: busy.nodes };
    }
    if (group.topologyKey === undefined) return undefined;
    const own = members.topologyOf(node);
    const excused = this.excused(view, goal);
    for (const [other, value] of this.pinned.get(group.name) ?? []) {
      if (value === own || excused.has(other)) continue;
      const message = `Nodes with ${group.topologyKey}=${value} are being updated`;
      return { code: 'TopologyBusy', message, nodes: [other] };
    }
    return undefined;
  }

  /** The nodes that do not count. One that a rollout broke is lost, and must not block the way back. */
  private excused(view: GroupView, goal: Goal): ReadonlySet<string> {
    if (!isWayBack(view, goal)) return NOBODY;
    return (this.lost ??= new Set([...this.total].filter((name) => this.isLost(name))));
  }

  private isLost(name: string): boolean {
    const { facts } = this;
    const node = facts.input.fleet.nodes.get(name);
    const view = node && facts.groupOf(node);
    if (!view) return false;
    const claim = facts.ledger.claims.get(node.uid);
    const { proven = [] } = view.progress;
    if (claim) return hasFailed(claim) && !hasVersion(proven, claim.to);
    // A host that fell back may come up well, and only then turn out to be broken.
    const hasFailedSick = failureOn(node) && illness(facts, node);
    return (
      isBroken(facts, view, node) ||
      (!!hasFailedSick && !hasVersion(proven, node.intent?.setback?.target))
    );
  }

  private pin(group: string, claim: Claim, node: NodeView | undefined): void {
    this.count(group, claim.node);
    const members = this.facts.index.groups.get(group);
    if (members?.group.topologyKey === undefined) return;
    const pinned = this.pinned.get(group) ?? new Map<string, string>();
    this.pinned.set(group, pinned.set(claim.node, (node && members.topologyOf(node)) ?? ''));
  }

  private counts(node: string): boolean {
    return this.only?.has(node) ?? true;
  }

  private count(group: string, node: string): void {
    if (!this.counts(node)) return;
    this.lost?.delete(node);
    const counted = this.byGroup.get(group);
    if (counted) counted.add(node);
    else this.byGroup.set(group, new Set([node]));
    this.total.add(node);
  }
}

/** Names the other unavailable nodes, if they alone reach the limit. */
function fullWithout(
  unavailable: ReadonlySet<string> = NOBODY,
  limit: number,
  node: NodeView,
  excused: ReadonlySet<string>,
): { nodes: string[]; text: string } | undefined {
  const uncounted = new Set([node.name, ...excused].filter((name) => unavailable.has(name)));
  const others = unavailable.size - uncounted.size;
  if (others < limit) return undefined;
  const nodes: string[] = [];
  for (const name of unavailable) {
    if (!uncounted.has(name) && nodes.push(name) === 3) break;
  }
  const more = others > nodes.length ? ` and ${others - nodes.length} more` : '';
  return { nodes, text: listOf(nodes) + more };
}
