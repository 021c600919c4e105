import type { Claim, Task } from '../ledger/claim.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Progress } from '../ledger/progress.js';
import type { Fleet, FleetIndex, Members } from '../model/fleet.js';
import { ECHO_TAINTS } from '../model/marks.js';
import { tolerates, type PodView } from '../model/pod-views.js';
import { isOut, type NodeView } from '../model/views.js';
import { resolveRollout } from '../rollout/resolve.js';
import {
  DEFAULT_TIMEOUTS,
  type Group,
  type Rollout,
  type Taint,
  type Timeouts,
} from '../rollout/rollout.js';
import type { PlanInput, World } from './input.js';
import { idlePatch } from './node/idle.js';
import { withOrders } from './orders/overlay.js';

/** A group of the accepted file, with its nodes and how far it has come. */
export interface GroupView {
  readonly group: Group;
  readonly members: Members;
  readonly progress: Progress;
}

/** Has the fleet keep its index for the accepted file. Without this, each pass builds its own. */
export function indexFleet({ fleet, ledger }: Pick<World, 'fleet' | 'ledger'>): void {
  fleet.follow(rolloutOf(ledger), needsSync);
}

/** What rules and steps may know: the input, and the ledger as decided so far. It only reads. */
export class Facts {
  readonly now: number;
  protected current: Ledger;
  protected groupChanges = 0;
  private indexed:
    (Pick<Ledger, 'accepted' | 'orders'> & { readonly index: FleetIndex }) | undefined;
  private vanishedUids: readonly string[] | undefined;
  private halts: { readonly revision: number; readonly some: boolean } | undefined;
  private homes: readonly string[] | undefined;

  constructor(readonly input: PlanInput) {
    this.current = input.ledger;
    this.now = input.now;
  }

  get ledger(): Ledger {
    return this.current;
  }

  /** Rises with each change to a group, so that an answer about groups can be kept until then. */
  get groupsRevision(): number {
    return this.groupChanges;
  }

  /** Whether any group of this cluster is halted. Each group asks, so they are searched only once. */
  get hasHalt(): boolean {
    if (this.halts?.revision !== this.groupChanges) {
      const some = [...this.current.groups.values()].some(({ halted }) => halted);
      this.halts = { revision: this.groupChanges, some };
    }
    return this.halts.some;
  }

  get rollout(): Rollout | undefined {
    return this.index.rollout;
  }

  get index(): FleetIndex {
    const { accepted, orders } = this.current;
    if (!this.indexed || this.indexed.accepted !== accepted || this.indexed.orders !== orders) {
      const index = this.input.fleet.indexFor(rolloutOf(this.current), needsSync);
      this.indexed = { accepted, orders, index };
    }
    return this.indexed.index;
  }

  group(name: string): GroupView | undefined {
    const members = this.index.groups.get(name);
    const progress = this.current.groups.get(name);
    return members && progress && { group: members.group, members, progress };
  }

  /** Each is read when its turn comes, so it shows what the turns before it changed. */
  *groups(): Generator<GroupView> {
    for (const name of this.index.groups.keys()) {
      const view = this.group(name);
      if (view) yield view;
    }
  }

  /** The one group that selects the node. */
  groupOf({ name }: Pick<NodeView, 'name'>): GroupView | undefined {
    const [group, rival] = this.index.groupsOf(name);
    return group && !rival ? this.group(group.name) : undefined;
  }

  /** The claims that the group made, and those on nodes that have come to it since. */
  claimsOf({ group }: GroupView): Claim[] {
    return [...this.current.claims.values()].filter((claim) => this.isClaimOf(claim, group));
  }

  isClaimOf(claim: Claim, group: Group): boolean {
    const { name } = group;
    return (
      claim.group === name || claim.heir === name || this.index.groupsOf(claim.node).includes(group)
    );
  }

  /** The claims whose Node is gone. Each claim in flight asks, so they are searched for only once. */
  get vanished(): Claim[] {
    this.vanishedUids ??= [...this.input.ledger.claims.values()]
      .filter((claim) => !this.nodeOf(claim))
      .map(({ nodeUid }) => nodeUid);
    return this.vanishedUids.flatMap((uid) => this.current.claims.get(uid) ?? []);
  }

  /** The Node of a task. One that was re-created under the same name is another node. */
  nodeOf(task: Pick<Task, 'node' | 'nodeUid'>): NodeView | undefined {
    const node = this.input.fleet.nodes.get(task.node);
    return node?.uid === task.nodeUid ? node : undefined;
  }

  podsOn(node: NodeView): PodView[] {
    return this.input.workloads.pods.on(node.name);
  }

  get controllerPod(): PodView | undefined {
    const key = this.current.installation.pod;
    return key === undefined ? undefined : this.input.workloads.pods.get(key);
  }

  /** Whether a node other than this one could run the controller. */
  hasOtherHome(node: NodeView): boolean {
    this.homes ??= homesOf(this.controllerPod, this.input.fleet);
    return this.homes.some((name) => name !== node.name);
  }

  /** The group's timeouts, or the defaults if it is out of the file. */
  timeoutsOf({ group }: Pick<Task, 'group'>): Timeouts {
    return this.index.groups.get(group)?.group.timeouts ?? DEFAULT_TIMEOUTS;
  }

  /** When a timeout fires: never during the grace, in which late news of a success can arrive. */
  timeoutAt(deadline: number): number {
    return Math.max(deadline, this.input.timeoutsFrom);
  }
}

function rolloutOf({ accepted, orders }: Ledger): Rollout | undefined {
  return accepted && withOrders(resolveRollout(accepted.manifest), orders);
}

function needsSync(node: NodeView, groups: readonly Group[]): boolean {
  return idlePatch(node, groups) !== undefined;
}

/** Up to two nodes that could take the pod, which tells whether there is one besides any given node. */
function homesOf(pod: PodView | undefined, fleet: Fleet): string[] {
  if (!pod) return [];
  const repels = (taint: Taint): boolean =>
    taint.effect !== 'PreferNoSchedule' && !ECHO_TAINTS.has(taint.key) && !tolerates(pod, taint);
  const homes: string[] = [];
  for (const node of fleet.nodes.values()) {
    if (!isOut(node) && !node.taints.some(repels) && homes.push(node.name) === 2) break;
  }
  return homes;
}
