import type { NodeView } from './views.js';

/** Nodes in the order in which they are updated: by topology value, `osroll.dev/order` and name. */
export class NodeQueue {
  private readonly sorted: NodeView[] = [];

  constructor(private readonly topologyOf: (node: NodeView) => string) {}

  get nodes(): readonly NodeView[] {
    return this.sorted;
  }

  add(node: NodeView): void {
    this.sorted.splice(this.placeOf(node), 0, node);
  }

  delete(node: NodeView): void {
    this.sorted.splice(this.placeOf(node), 1);
  }

  /** Most changes leave a node in its place, and then no other has to move. */
  replace(before: NodeView, after: NodeView): void {
    if (this.precedes(before, after) || this.precedes(after, before)) {
      this.delete(before);
      this.add(after);
    } else this.sorted[this.placeOf(before)] = after;
  }

  private placeOf(node: NodeView): number {
    let low = 0;
    let high = this.sorted.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const other = this.sorted[middle];
      if (other && this.precedes(other, node)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private precedes(a: NodeView, b: NodeView): boolean {
    const first = this.topologyOf(a);
    const second = this.topologyOf(b);
    if (first !== second) return first < second;
    const lead = (a.order ?? 0) - (b.order ?? 0);
    return lead === 0 ? a.name < b.name : lead < 0;
  }
}
