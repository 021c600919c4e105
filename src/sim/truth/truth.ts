import { SECOND } from '../../base/duration.js';
import type { SimHost } from '../../fakes/host.js';
import type { PodObject } from '../../model/objects.js';
import type { Origin } from '../link.js';
import type { SimProcess } from '../process.js';
import { groupIn, type GroupFile, type RolloutFile, type Setting } from '../scenario/file.js';
import type { PeerStatus } from '../scenario/peer.js';
import { Attempts } from './attempts.js';
import { History } from './history.js';
import type { Act, Moment, NodeRecord } from './nodes.js';

// The checkers share no code with the planner: only the types of what is stored.

export const LEASE_MS = 30 * SECOND;
export const MAX_STALENESS_MS = 120 * SECOND;
export const TIMEOUT_GRACE_MS = 120 * SECOND;

/** Allowance: a write may rest on a decision that is this old. */
export const DECISION_MS = 5 * SECOND;
/**
 * Allowance: a change may go unseen for this long. A stalled watch is found out within 60 s, and a
 * leader that was frozen meanwhile may act once before it looks, unless its Lease has run out.
 */
export const SIGHT_MS = 60 * SECOND + LEASE_MS + DECISION_MS;
/** Allowance: what a leader has seen may take this long to be stored, as when one write is lost. */
export const STORING_MS = 15 * SECOND;

/** What a controller has read, and what its clock has said. */
export interface Knowledge {
  readonly reads: { readonly at: number; readonly file: RolloutFile }[];
  /** Without a status, it was unreadable. */
  readonly peerReads: { readonly at: number; readonly status: PeerStatus | undefined }[];
  readonly clocks: { readonly at: number; readonly aheadMs: number }[];
  /** The times at which it led, and its watches had delivered every write. */
  readonly looks: number[];
  /** When it last became the leader. What it had read before that, it has forgotten. */
  termAt: number;
  branchReadAt?: number;
  /** Its first read of the status branch in this term. Until then no group completes. */
  informedAt?: number;
}

/**
 * Whether the controller must have known of a change to another Node. Its write is conditional on
 * a version of this one, and a watch keeps its order, so it has seen all that came before that.
 */
export function mustHaveSeen({ before, sentAt }: Act, { version, at }: Moment): boolean {
  return version <= Number(before.object.metadata.resourceVersion) || at < sentAt - SIGHT_MS;
}

/** The entries that were the latest at any time from `since` to `until`. */
export function inForce<T extends { at: number }>(history: T[], since: number, until: number): T[] {
  return history.filter(
    ({ at }, index) => at <= until && (history[index + 1]?.at ?? Infinity) >= since,
  );
}

/** What really happened, as far as more than one checker needs it. */
export class Truth {
  /** By UID, with those that were deleted. */
  readonly nodes = new Map<string, NodeRecord>();
  /** By UID. */
  readonly pods = new Map<string | undefined, PodObject>();
  /** By commit. */
  readonly files = new Map<string | undefined, RolloutFile>();
  readonly controllers = new Map<SimProcess, Knowledge>();
  readonly history = new History();
  readonly attempts = new Attempts();
  /** Since when a controller has been unable to open one of its watches. */
  readonly blind = new Map<SimProcess, number>();
  /** Those on which a call has been made to fail. */
  readonly troubledHosts = new Set<SimHost>();
  /** The names of the Nodes of which a write has been refused. */
  readonly refused = new Set<string>();
  /** The same, for each policy that is in force. */
  readonly policies = new Map<object, string>();
  /** The newest valid file that a controller has read. */
  newest: RolloutFile | undefined;
  newestReadAt = 0;
  /** The newest file of all. */
  latest: RolloutFile | undefined;
  /** The apps whose PodDisruptionBudget allows nothing. */
  readonly exhausted = new Set<string | undefined>();
  /** By version: failures of nodes whose commit point, for all that osroll knew, may have landed. */
  readonly failedUncommitted = new Map<string, number>();
  /** The OSRollout has the hold annotation. */
  isHeld = false;
  /** When the ledger was last deleted, corrupted or restored. */
  ledgerLostAt: number | undefined;
  /** The furthest that any two readings of the controllers' clocks have been apart. */
  clockSpreadMs = 0;
  private readonly skews = [0];

  constructor(
    readonly now: () => Moment,
    readonly source: 'git' | 'cluster',
  ) {}

  existing(): NodeRecord[] {
    return this.history.current.samples.map(({ node }) => node);
  }

  podsOn({ name }: NodeRecord): PodObject[] {
    return [...this.pods.values()].filter(({ spec }) => spec?.nodeName === name);
  }

  /** For the settings that every file of a seed has alike. */
  has(setting: Exclude<Setting, 'joinedNodes'>): boolean {
    return !!this.latest?.settings.includes(setting);
  }

  started(process: SimProcess): void {
    const clocks = [{ at: 0, aheadMs: process.now() - process.monotonic() }];
    this.controllers.set(process, { reads: [], peerReads: [], clocks, looks: [], termAt: 0 });
  }

  clockJumped(process: SimProcess): void {
    const { at } = this.now();
    this.controllers.get(process)?.clocks.push({ at, aheadMs: process.now() - at });
    this.skews.push(process.skewMs);
    this.clockSpreadMs = Math.max(...this.skews) - Math.min(...this.skews);
  }

  read(process: SimProcess, file: RolloutFile): void {
    const { at } = this.now();
    this.controllers.get(process)?.reads.push({ at, file });
    if (file.broken || file === this.newest) return;
    const files = [...this.files.values()];
    if (this.newest && files.indexOf(file) < files.indexOf(this.newest)) return;
    this.newest = file;
    this.newestReadAt = at;
    this.attempts.follow(file, at);
  }

  looked(process: SimProcess): void {
    const { at } = this.now();
    this.controllers.get(process)?.looks.push(at);
    this.history.look(at);
  }

  /** The sender has surely seen all that happened before this time. */
  seenUntil({ process, sentAt }: Origin): number {
    const looks = this.controllers.get(process)?.looks ?? [];
    return Math.max(sentAt - SIGHT_MS, looks.findLast((at) => at < sentAt - DECISION_MS) ?? 0);
  }

  /** The group as it last was under this name. No name is used for two pools. */
  groupNamed(name: string | undefined): GroupFile | undefined {
    const known = this.newest && groupIn(this.newest, name);
    const all = (): GroupFile[] => [...this.files.values()].flatMap(({ groups }) => groups);
    return known ?? all().findLast((group) => group.name === name);
  }

  /** The files on which the sender may have decided. One that it has not fetched is not among them. */
  filesOf({ process, sentAt }: Origin): RolloutFile[] {
    const reads = this.controllers.get(process)?.reads ?? [];
    return inForce(reads, sentAt - DECISION_MS, sentAt).map(({ file }) => file);
  }

  /** The same for the other cluster's status. */
  peerStatusesOf({ process, sentAt }: Origin): (PeerStatus | undefined)[] {
    const reads = this.controllers.get(process)?.peerReads ?? [];
    return inForce(reads, sentAt - DECISION_MS, sentAt).map(({ status }) => status);
  }

  /** The earliest and latest times at which, by its own clock, the sender may have decided. */
  timesOf({ process, sentAt }: Origin): number[] {
    const clocks = this.controllers.get(process)?.clocks ?? [];
    return inForce(clocks, sentAt - DECISION_MS, sentAt).flatMap(({ aheadMs }) => [
      sentAt + aheadMs - DECISION_MS,
      // A wall clock shows whole milliseconds, so `aheadMs` may be short by one.
      sentAt + aheadMs + 1,
    ]);
  }
}
