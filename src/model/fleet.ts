import type { Group, Rollout } from '../rollout/rollout.js';
import { labelOf, matches } from '../rollout/selector.js';
import { sameVersion } from '../rollout/version.js';
import { goalOf, isMet, isMissed, needsDownload, wasLastMove, type Goal } from './goal.js';
import { GUARD_ANNOTATION } from './marks.js';
import type { HookRecord } from './hook-record.js';
import { NodeQueue } from './node-queue.js';
import { Origins } from './origins.js';
import { failureOn, hasDueTaint, isControlPlane, isOut, type NodeView } from './views.js';

/** Whether an idle node of these groups needs a patch. */
export type NeedsSync = (node: NodeView, groups: readonly Group[]) => boolean;

/** The cluster's nodes. Its index follows each change, so a pass need not look at every node. */
export class Fleet {
  /** Rises whenever a node comes, goes, or reports another version without osroll's reboot. */
  edition = 0;
  private readonly byName = new Map<string, NodeView>();
  private readonly recordsByName = new Map<string, HookRecord>();
  private index = new FleetIndex(undefined, () => false);

  get nodes(): ReadonlyMap<string, NodeView> {
    return this.byName;
  }

  /** By the name of the Node that shows it. */
  get hookRecords(): ReadonlyMap<string, HookRecord> {
    return this.recordsByName;
  }

  put(node: NodeView): void {
    const before = this.byName.get(node.name);
    const hasDrifted =
      before?.report?.version !== node.report?.version && node.intent?.wanted !== 'reboot-update';
    if (before?.uid !== node.uid || hasDrifted) this.edition++;
    this.byName.set(node.name, node);
    this.index.put(node);
    if (node.hookRecord) this.recordsByName.set(node.name, node.hookRecord);
    else this.recordsByName.delete(node.name);
  }

  remove(name: string): void {
    this.index.remove(name);
    if (this.byName.delete(name)) this.edition++;
    this.recordsByName.delete(name);
  }

  /** Keeps the index for this rollout from now on. */
  follow(rollout: Rollout | undefined, needsSync: NeedsSync): void {
    this.index = this.indexFor(rollout, needsSync);
  }

  /** The index that is kept, or a new one for another rollout. */
  indexFor(rollout: Rollout | undefined, needsSync: NeedsSync): FleetIndex {
    if (rollout === this.index.rollout) return this.index;
    const index = new FleetIndex(rollout, needsSync);
    for (const node of this.byName.values()) index.put(node);
    return index;
  }
}

interface Collection {
  add(node: NodeView): void;
  delete(node: NodeView): void;
  replace?(before: NodeView, after: NodeView): void;
}

/** Where the index has put a node. */
interface Place {
  readonly node: NodeView;
  readonly groups: readonly Group[];
  readonly collections: readonly Collection[];
}

/** The nodes that one group selects, including any that another group selects too. */
export class Members {
  readonly all = new Set<NodeView>();
  readonly out = new Set<NodeView>();
  readonly offTarget = this.queue();
  /** Off target, and able to predownload what they do not have yet. */
  readonly unstaged = this.queue();
  /** Off target after a failure. */
  readonly failed = this.queue();
  /** On target because osroll moved them. */
  readonly moved = this.queue();
  /** On another version again, after osroll had moved them to the target. */
  readonly relapsed = this.queue();
  /** On target, after a failure on the way there. */
  readonly unverified = this.queue();
  /** Under `steerPods`: off target, and without the taint that says so. */
  readonly unsteered = this.queue();
  /** On target, in a group that has `reboot`. */
  readonly rebootable = this.queue();
  readonly origins = new Origins();

  readonly goal: Goal;

  constructor(readonly group: Group) {
    this.goal = goalOf(group);
  }

  topologyOf(node: NodeView): string {
    const key = this.group.topologyKey;
    return key === undefined ? '' : (labelOf(node.labels, key) ?? '');
  }

  isOnTarget(node: NodeView): boolean {
    return isMet(this.goal, node);
  }

  wasMoved(node: NodeView): boolean {
    return isMet(this.goal, node) && wasLastMove(this.goal, node);
  }

  isRelapsed(node: NodeView): boolean {
    return isMissed(this.goal, node) && wasLastMove(this.goal, node);
  }

  isUnverified(node: NodeView): boolean {
    const failedOn = failureOn(node) && node.intent?.setback?.target;
    return sameVersion(failedOn, this.goal.version) && this.isOnTarget(node);
  }

  collectionsFor(node: NodeView): Collection[] {
    const collections: Collection[] = [this.all, this.origins];
    if (isOut(node)) collections.push(this.out);
    if (this.wasMoved(node)) collections.push(this.moved);
    if (this.isUnverified(node)) collections.push(this.unverified);
    if (this.group.reboot && this.isOnTarget(node)) collections.push(this.rebootable);
    if (this.isOnTarget(node)) return collections;

    collections.push(this.offTarget);
    if (this.group.steerPods && !hasDueTaint(node)) collections.push(this.unsteered);
    if (this.isRelapsed(node)) collections.push(this.relapsed);
    if (node.intent?.setback?.failed) collections.push(this.failed);
    if (needsDownload(this.goal, node)) collections.push(this.unstaged);
    return collections;
  }

  private queue(): NodeQueue {
    return new NodeQueue((node) => this.topologyOf(node));
  }
}

export class FleetIndex {
  readonly groups: ReadonlyMap<string, Members>;
  /** In at least one group. */
  readonly managed = new Set<NodeView>();
  readonly controlPlaneOut = new Set<NodeView>();
  readonly claimedByIntent = new Set<NodeView>();
  /** With the taint of `steerPods`. */
  readonly steered = new Set<NodeView>();
  /** Canaries that autoscalers are kept from. */
  readonly guarded = new Set<NodeView>();
  /** Idle, with labels, taints or an intent that are out of date. */
  readonly outOfSync = new Set<NodeView>();
  private readonly places = new Map<string, Place>();

  constructor(
    readonly rollout: Rollout | undefined,
    private readonly needsSync: NeedsSync,
  ) {
    this.groups = new Map(rollout?.groups.map((group) => [group.name, new Members(group)]));
  }

  groupsOf(name: string): readonly Group[] {
    return this.places.get(name)?.groups ?? [];
  }

  put(node: NodeView): void {
    const before = this.places.get(node.name);
    const place = this.placeOf(node);
    this.places.set(node.name, place);
    if (before) {
      for (const collection of before.collections) {
        if (collection.replace && place.collections.includes(collection))
          collection.replace(before.node, node);
        else collection.delete(before.node);
      }
    }
    for (const collection of place.collections) {
      if (!collection.replace || !before?.collections.includes(collection)) collection.add(node);
    }
  }

  remove(name: string): void {
    const place = this.places.get(name);
    if (place) for (const collection of place.collections) collection.delete(place.node);
    this.places.delete(name);
  }

  private placeOf(node: NodeView): Place {
    const groups: Group[] = [];
    const collections: Collection[] = [];
    for (const members of this.groups.values()) {
      if (!matches(members.group.selector, node.labels)) continue;
      groups.push(members.group);
      collections.push(...members.collectionsFor(node));
    }
    if (groups.length > 0) collections.push(this.managed);
    if (isOut(node) && isControlPlane(node)) collections.push(this.controlPlaneOut);
    if (hasDueTaint(node)) collections.push(this.steered);
    if (GUARD_ANNOTATION in node.annotations) collections.push(this.guarded);
    if (node.intent?.claim) collections.push(this.claimedByIntent);
    if (this.rollout && this.needsSync(node, groups)) collections.push(this.outOfSync);
    return { node, groups, collections };
  }
}
