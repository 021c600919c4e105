import type { Claim, Download, Task } from '../ledger/claim.js';
import { isSighting, type NewEvent } from '../ledger/events.js';
import { append } from '../ledger/journal.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Progress } from '../ledger/progress.js';
import type { NodeView } from '../model/views.js';
import { sameVersion } from '../rollout/version.js';
import { evictionsIn, type Asks, type Decision, type Effect } from './decision.js';
import { Facts } from './facts.js';

declare const mark: unique symbol;

/** A value that a state machine has made. Only the two machines can, so only they write state. */
export type FromMachine<T> = T & { readonly [mark]: 'machine' };

/** The fields of a group's progress that say nothing of its phase or direction. */
type Bookkeeping = Pick<
  Progress,
  | 'failures'
  | 'ailing'
  | 'turn'
  | 'nodeTimesMs'
  | 'declared'
  | 'selector'
  | 'cohortUntil'
  | 'freedAt'
  | 'drained'
  | 'rebootRequest'
  | 'rebootCanary'
>;

/** The decision in the making. Only the stages hold it; rules and steps see it as `Facts`. */
export class Draft extends Facts {
  evictions = 0;
  private readonly effects: Effect[] = [];
  private readonly events: NewEvent[] = [];
  private readonly patched = new Set<string>();
  private readonly inspected = new Set<string>();
  private nextWake = Infinity;
  private readonly copies = new Set<ReadonlyMap<string, unknown>>();

  decision(): Decision {
    if (this.events.length > 0) {
      this.update({ journal: append(this.current.journal, this.events.splice(0), this.now) });
    }
    const wakeAt = Number.isFinite(this.nextWake) ? this.nextWake : undefined;
    return { ledger: this.current, effects: this.effects, wakeAt, inspected: [...this.inspected] };
  }

  update(changes: Partial<Omit<Ledger, 'claims' | 'downloads' | 'groups'>>): void {
    this.current = { ...this.current, ...changes };
  }

  setClaim(claim: FromMachine<Claim>): Claim {
    this.writable('claims').set(claim.nodeUid, claim);
    return claim;
  }

  setDownload(download: Download): Download {
    this.writable('downloads').set(download.nodeUid, download);
    return download;
  }

  setProgress(progress: FromMachine<Progress>): void {
    this.writable('groups').set(progress.name, progress);
  }

  noteProgress(name: string, changes: Partial<Bookkeeping>): void {
    const progress = this.current.groups.get(name);
    if (progress) this.writable('groups').set(name, { ...progress, ...changes });
  }

  drop(from: 'claims' | 'downloads' | 'groups', key: string): void {
    this.writable(from).delete(key);
  }

  /** The time keeps the id apart from those of a lost ledger, whose count began at zero too. */
  newTaskId(): string {
    const count = this.current.tasksStarted + 1;
    this.update({ tasksStarted: count });
    return `${Math.floor(this.now).toString(36)}-${count}`;
  }

  newTask(node: NodeView, details: Pick<Task, 'group' | 'attempt' | 'to'>): Download {
    const { sourceCommit, generation } = this.current.accepted?.revision ?? {};
    return {
      id: this.newTaskId(),
      node: node.name,
      nodeUid: node.uid,
      from: node.report?.version ?? '',
      ...details,
      sourceCommit,
      generation,
      targetCommit: this.targetCommitOf(details),
      since: this.now,
    };
  }

  /** Logs an event under the accepted revision, unless it names one itself. */
  log(event: NewEvent): void {
    const { sourceCommit, generation } = this.current.accepted?.revision ?? {};
    const logged = Object.assign({ type: event.type, sourceCommit, generation }, event);
    if (event.node !== undefined && !isSighting(event))
      logged.targetCommit ??= this.targetCommitOf(event);
    this.events.push(logged);
  }

  /** Takes in what a rule or a step has asked for. */
  accept({ effects, wakeAt }: Asks): void {
    if (effects) {
      this.effects.push(...effects);
      this.evictions += evictionsIn({ effects });
      for (const effect of effects) if (effect.kind === 'patch-node') this.patched.add(effect.node);
    }
    this.wakeAt(wakeAt);
  }

  isPatched({ name }: NodeView): boolean {
    return this.patched.has(name);
  }

  /** A change to the node's pods, PDBs or volumes is to cause a new pass. */
  inspect(node: string): void {
    this.inspected.add(node);
  }

  wakeAt(time: number | undefined): void {
    if (time !== undefined && time > this.now) this.nextWake = Math.min(this.nextWake, time);
  }

  /** Whether the time has come. If not, the next pass is no later than it. */
  reached(time: number): boolean {
    this.wakeAt(time);
    return this.now >= time;
  }

  /** Nothing for a rollback, or while a new ledger has yet to take it back from the status branch. */
  private targetCommitOf({ group = '', to }: Pick<NewEvent, 'group' | 'to'>): string | undefined {
    const progress = this.current.journal.anchored ? this.current.groups.get(group) : undefined;
    return sameVersion(progress?.version, to) ? progress?.targetCommit : undefined;
  }

  /** A map of the ledger, which is copied at its first change in this pass. */
  private writable(name: 'claims' | 'downloads' | 'groups'): Map<string, Task | Progress> {
    if (name === 'groups') this.groupChanges++;
    const map = this.current[name];
    if (this.copies.has(map)) return map as Map<string, Task | Progress>;
    const copy = new Map<string, Task | Progress>(map);
    this.copies.add(copy);
    this.current = { ...this.current, [name]: copy };
    return copy;
  }
}
