import type { RolloutEvent } from '../../ledger/events.js';
import type { HookRun } from '../../ledger/hooks.js';
import type { Journal } from '../../ledger/journal.js';
import type { PublishedGroup } from '../../ledger/published.js';
import type { GateAnswer, GateCheck, HookCall } from '../../planner/verdicts.js';
import type { Snapshot } from '../../render/status/snapshot.js';
import type { PdbObject, PodObject } from '../../model/objects.js';
import type { HostCall } from '../../fakes/host.js';
import type { Origin } from '../link.js';
import type { Commit } from '../../fakes/memory-git.js';
import type { SimProcess } from '../process.js';
import type { Note } from '../situations.js';
import type { Act, NodeRecord, NodeState } from '../truth/nodes.js';
import type { Truth } from '../truth/truth.js';

/** As much of the stored ledger as the checkers read. */
export interface LedgerState {
  readonly claims: readonly { readonly nodeUid: string }[];
  readonly groups: readonly Pick<PublishedGroup, 'version' | 'failures'>[];
  readonly hookRuns?: readonly HookRun[];
  readonly journal: Journal;
}

/** Each method is called within the step that it is about, for the checkers that have it. */
export interface Checker {
  /** A controller wrote a Node. The truth does not show it yet. */
  act?(act: Act): void;
  /** Anyone wrote, created or deleted a Node. */
  node?(node: NodeRecord, before: NodeState | undefined, manager: string): void;
  pod?(before: PodObject | undefined, after: PodObject | undefined): void;
  budget?(pdb: PdbObject): void;
  /** A controller evicted or deleted the pod, which is shown as it was before. */
  evicted?(node: NodeRecord, origin: Origin, pod: PodObject): void;
  /** The OSRollout's hold annotation was set or removed. */
  held?(isHeld: boolean): void;
  ledger?(ledger: LedgerState, origin: Origin): void;
  /** It was deleted or corrupted, or an older one took its place. */
  ledgerLost?(restored: LedgerState | undefined): void;
  /** It has just entered the ledger. */
  event?(event: RolloutEvent, origin: Origin): void;
  pushed?(commit: Commit): void;
  /** A person force-pushed the status branch. */
  rewritten?(head: Commit | undefined): void;
  hostCall?(node: NodeRecord, call: HostCall): void;
  gate?(check: GateCheck, answer: GateAnswer): void;
  /** A call has reached its hook. */
  hook?(call: HookCall, answer: GateAnswer, origin: Origin): void;
  snapshot?(process: SimProcess, snapshot: Snapshot): void;
  /** A controller is kept from storing what it sees: it is cut off or frozen, or a write goes astray. */
  hindered?(): void;
  /** A snapshot by a leader whose watches have delivered every write. */
  look?(process: SimProcess, snapshot: Snapshot): void;
  /** The fleet has converged, and the controller has had time to come to rest. */
  end?(): void;
}

export type Fail = (message: string) => void;
export type CheckerFactory = (truth: Truth, fail: Fail, note: Note) => Checker;
