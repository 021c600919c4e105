import { intentProblem } from '../intent/intent.js';
import { HOLD_ANNOTATION, INTENT_ANNOTATION } from '../intent/protocol.js';
import { Fleet } from '../model/fleet.js';
import { keyOf, type PodObject, type RolloutObject } from '../model/objects.js';
import { shareWith, toPdbView, toPodView, type PodView } from '../model/pod-views.js';
import { nodeChanged, toNodeView } from '../model/views.js';
import { isUnreadyDaemon, Workloads, type IndexedMap } from '../model/workloads.js';
import type { ClusterListeners, Listener } from './ports.js';

export interface CacheEvents {
  /** A Node came, changed or went. `isNews` is false for a kubelet's heartbeat. */
  node(name: string, isNews: boolean): void;
  /** A Node has a new intent that is ignored, in whole or in part. */
  badIntent?(node: string, problem: string): void;
  /** A pod or a volume of this node changed; without a name, a PDB. */
  workload(node?: string): void;
  /** A DaemonSet's pod is no longer Ready, or is Ready again. */
  daemon?(): void;
  rollouts(): void;
  live(isLive: boolean): void;
}

type Kind = keyof ClusterListeners | 'orders';

/** The planner's views of the cluster, kept current by the watches. */
export class ClusterCache {
  readonly fleet = new Fleet();
  readonly workloads = new Workloads();
  /** Whether it has been live at least once, and so is no longer a half-loaded cluster. */
  isLoaded = false;
  private readonly rolloutsByName = new Map<string, RolloutObject>();
  private readonly behind = new Set<Kind>([
    'nodes',
    'pods',
    'pdbs',
    'volumeAttachments',
    'rollouts',
  ]);

  constructor(private readonly events: CacheEvents) {}

  get isLive(): boolean {
    return this.behind.size === 0;
  }

  get rollouts(): RolloutObject[] {
    return [...this.rolloutsByName.values()];
  }

  get pauseAnnotation(): string | undefined {
    return this.rollouts
      .map(({ metadata }) => metadata.annotations?.[HOLD_ANNOTATION])
      .find((reason) => reason !== undefined);
  }

  /** Has the cache count as live only while the watch of the orders is too, so no pause is missed. */
  awaitOrders(): (isLive: boolean) => void {
    this.behind.add('orders');
    return (isLive) => this.setLive('orders', isLive);
  }

  listeners(): ClusterListeners {
    const { fleet, workloads, events, rolloutsByName } = this;
    // A list is in the order of names, so replicas follow each other.
    let lastPod: PodView | undefined;
    const toShared = (object: PodObject): PodView =>
      (lastPod = shareWith(lastPod, toPodView(object)));
    const pods = this.indexing('pods', workloads.pods, toShared, ({ node }) => node ?? '');
    function changePod(key: string, change: () => void): void {
      const wasUnready = isUnreadyDaemon(workloads.pods.get(key));
      change();
      if (isUnreadyDaemon(workloads.pods.get(key)) !== wasUnready) events.daemon?.();
    }
    return {
      nodes: {
        put(object) {
          const node = toNodeView(object);
          const before = fleet.nodes.get(node.name);
          const intent = node.annotations[INTENT_ANNOTATION];
          if (intent !== undefined && intent !== before?.annotations[INTENT_ANNOTATION]) {
            const problem = intentProblem(intent);
            if (problem) events.badIntent?.(node.name, problem);
          }
          fleet.put(node);
          events.node(node.name, !before || nodeChanged(before, node));
        },
        remove(name) {
          fleet.remove(name);
          events.node(name, true);
        },
        live: (isLive) => this.setLive('nodes', isLive),
      },
      pods: {
        ...pods,
        put: (object) => changePod(keyOf(object.metadata), () => pods.put(object)),
        remove: (key) => changePod(key, () => pods.remove(key)),
      },
      pdbs: this.indexing('pdbs', workloads.pdbs, toPdbView, () => undefined),
      volumeAttachments: this.indexing(
        'volumeAttachments',
        workloads.attachments,
        ({ spec }) => ({ node: spec.nodeName, volume: spec.source?.persistentVolumeName }),
        ({ node }) => node,
      ),
      rollouts: {
        put(object) {
          const before = rolloutsByName.get(object.metadata.name);
          rolloutsByName.set(object.metadata.name, object);
          if (!before || specFingerprint(before) !== specFingerprint(object)) events.rollouts();
        },
        remove(name) {
          rolloutsByName.delete(name);
          events.rollouts();
        },
        live: (isLive) => this.setLive('rollouts', isLive),
      },
    };
  }

  private indexing<T extends RolloutObject, View>(
    kind: Kind,
    index: IndexedMap<View>,
    toView: (object: T) => View,
    nodeOf: (view: View) => string | undefined,
  ): Listener<T> {
    const remove = (key: string): void => {
      const before = index.get(key);
      index.remove(key);
      if (before) this.events.workload(nodeOf(before));
    };
    return {
      put: (object) => {
        const key = keyOf(object.metadata);
        const view = toView(object);
        // A pod that was re-created under its name may have been on another node.
        remove(key);
        index.put(key, view);
        this.events.workload(nodeOf(view));
      },
      remove,
      live: (isLive) => this.setLive(kind, isLive),
    };
  }

  private setLive(kind: Kind, isLive: boolean): void {
    const wasLive = this.isLive;
    if (isLive) this.behind.delete(kind);
    else this.behind.add(kind);
    this.isLoaded ||= this.isLive;
    if (this.isLive !== wasLive) this.events.live(this.isLive);
  }
}

/** Changes with an OSRollout's spec or annotations, and not with the status that osroll writes. */
function specFingerprint({ metadata }: RolloutObject): string {
  return JSON.stringify([metadata.uid, metadata.generation, metadata.annotations]);
}
