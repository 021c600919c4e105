import { matches } from '../rollout/selector.js';
import type { PdbView, PodView } from './pod-views.js';

/** Values by key, which can also be listed by one of their fields. */
export class IndexedMap<T> {
  private readonly values = new Map<string, T>();
  private readonly byField = new Map<string, Set<T>>();

  constructor(private readonly fieldOf: (value: T) => string) {}

  get(key: string): T | undefined {
    return this.values.get(key);
  }

  on(field: string): T[] {
    const values = this.byField.get(field);
    return values ? [...values] : [];
  }

  someOn(field: string, test: (value: T) => boolean): boolean {
    for (const value of this.byField.get(field) ?? []) if (test(value)) return true;
    return false;
  }

  names(): Iterable<string> {
    return this.byField.keys();
  }

  put(key: string, value: T): void {
    this.remove(key);
    this.values.set(key, value);
    const name = this.fieldOf(value);
    this.byField.set(name, (this.byField.get(name) ?? new Set<T>()).add(value));
  }

  remove(key: string): void {
    const value = this.values.get(key);
    if (value === undefined) return;
    this.values.delete(key);
    const name = this.fieldOf(value);
    const values = this.byField.get(name);
    values?.delete(value);
    if (values?.size === 0) this.byField.delete(name);
  }
}

/** Pods by node. */
class Pods extends IndexedMap<PodView> {
  /** Kept apart, so that watching a soak does not cost by the size of the cluster. */
  readonly unreadyDaemons = new IndexedMap<PodView>(nodeOf);
  /** The pods of other updaters, for which each pass looks on each claimed node. */
  readonly rivals = new IndexedMap<PodView>(nodeOf);

  override put(key: string, pod: PodView): void {
    super.put(key, pod);
    if (isUnreadyDaemon(pod)) this.unreadyDaemons.put(key, pod);
    if (pod.rival) this.rivals.put(key, pod);
  }

  override remove(key: string): void {
    super.remove(key);
    this.unreadyDaemons.remove(key);
    this.rivals.remove(key);
  }
}

export function isUnreadyDaemon(pod: PodView | undefined): boolean {
  return pod?.daemonSet !== undefined && !pod.ready && !pod.terminating;
}

function nodeOf(pod: PodView): string {
  return pod.node ?? '';
}

/** What runs on the nodes. Each is put under its `keyOf`. */
export class Workloads {
  readonly pods = new Pods(nodeOf);
  readonly pdbs = new IndexedMap<PdbView>((pdb) => pdb.namespace);
  readonly attachments = new IndexedMap<{ readonly node: string; readonly volume?: string }>(
    ({ node }) => node,
  );

  pdbsOf(pod: PodView): PdbView[] {
    return this.pdbs
      .on(pod.namespace)
      .filter(({ selector }) => selector && matches(selector, pod.labels));
  }
}
