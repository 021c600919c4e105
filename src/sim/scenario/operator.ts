import { isReasonCode, type ReasonCode } from '../../ledger/reasons.js';
import type { GroupStatus, RolloutStatus } from '../../planner/explain/status.js';
import { conditionsOf, type Condition } from '../../render/status/conditions.js';
import type { Snapshot } from '../../render/status/snapshot.js';
import { advisedVersion } from '../checkers/way-back.js';
import type { SimCluster } from '../cluster.js';
import type { Dice } from '../random.js';
import type { Note } from '../situations.js';
import type { SimHost } from '../../fakes/host.js';
import type { Author } from './author.js';
import { groupIn, type GroupFile } from './file.js';
import type { Machines } from './machines.js';
import type { Peer } from './peer.js';
import type { Forgotten } from './storm.js';

export interface Tools {
  readonly cluster: SimCluster;
  readonly author: Author;
  readonly machines: Machines;
  readonly peer: Peer;
  readonly forgotten: Set<Forgotten>;
  readonly dice: Dice;
  readonly note: Note;
}

/** What `Stalled` says, and the status beside it. */
interface Alarm {
  readonly code: ReasonCode;
  readonly message: string;
  readonly status: RolloutStatus;
}

/** Gives what was done, or nothing if the words leave nothing to do. */
type Remedy = (alarm: Alarm) => string | undefined;

export function stallOf(snapshot: Snapshot | undefined): Condition | undefined {
  const conditions = snapshot ? conditionsOf(snapshot) : [];
  return conditions.find(({ type, status }) => type === 'Stalled' && status === 'True');
}

export function mend(host: SimHost): void {
  if (host.isUp) host.setHealthy(true);
  else if (!host.isBooting) host.crash();
}

/**
 * A person who does what `Stalled` says, to the letter, and only to the nodes and the group that it
 * names. Where it offers two edits, either may be chosen.
 */
export class Operator {
  /** Each version is tried again once in a pool, and after that given up. */
  private readonly retried = new Set<string>();
  /** By pool, the versions that were chosen because a dependency had kept them. */
  private readonly chosen = new Set<string>();
  private mayRevertCommit = true;

  private readonly remedies: Partial<Record<ReasonCode, Remedy>> = {
    Halted: (alarm) => this.retryOrGoBack(alarm),
    ActivationFailed: (alarm) => this.retryOrGoBack(alarm),
    FallbackBoot: (alarm) => this.retryOrGoBack(alarm),
    UpdateTimeout: (alarm) => this.retryOrGoBack(alarm),
    AfterGateFailed: (alarm) => this.retryOrGoBack(alarm),
    NodeDeleted: (alarm) => this.retryOrGoBack(alarm),
    NodeUnhealthy: (alarm) => this.retryOrGoBack(alarm),
    NodeDown: (alarm) => this.bringBackOrDelete(alarm),
    HostArmed: (alarm) => this.reboot(alarm),
    WriteRefused: (alarm) => this.undo(alarm, 'writes refused'),
    RollbackFailed: (alarm) => this.mendAndRetry(alarm),
    DependencyReverted: (alarm) => this.chooseKeptVersion(alarm),
    NodesReplaced: (alarm) => this.pinImage(alarm),
    NodeHeld: (alarm) => this.undo(alarm, 'node held'),
    CordonedByOther: (alarm) => this.undo(alarm, 'cordon by an administrator'),
  };

  constructor(private readonly tools: Tools) {}

  follow({ reason: code, message }: Condition, status: RolloutStatus): string | undefined {
    return isReasonCode(code) ? this.remedies[code]?.({ code, message, status }) : undefined;
  }

  private retryOrGoBack(alarm: Alarm): string | undefined {
    const { author, dice, note } = this.tools;
    const group = groupIn(author.file, /\bIn group ([\w-]+)/.exec(alarm.message)?.[1]);
    if (!group) return undefined;
    const key = `${group.pool} ${group.version}`;
    if (!this.retried.has(key) && dice.chance(0.3)) {
      this.retried.add(key);
      note('the operator tries again as advised');
      return this.retry(group, alarm.message);
    }
    if (this.mayRevertCommit && dice.chance(0.3)) {
      this.mayRevertCommit = false;
      author.revert();
      return 'reverts the commit';
    }
    const version = advisedVersion(alarm.message);
    if (version === undefined) {
      author.release(false);
      return 'releases a fix, as no way back is offered';
    }
    note('the operator goes back as advised');
    return this.setVersion(group, version);
  }

  private bringBackOrDelete(alarm: Alarm): string | undefined {
    const { cluster, machines, dice } = this.tools;
    const [name, host] = this.named(alarm)[0] ?? [];
    if (!name || !host) return undefined;
    const deletes = cluster.nodes.size > 1 && dice.chance(0.3);
    if (deletes) machines.remove(name);
    else mend(host);
    return `${deletes ? 'deletes' : 'brings back'} ${name}`;
  }

  private reboot(alarm: Alarm): string | undefined {
    const [name, host] = this.named(alarm)[0] ?? [];
    host?.crash();
    return name && `reboots ${name}`;
  }

  private mendAndRetry(alarm: Alarm): string | undefined {
    const group = this.groupOf(alarm, ({ halted }) => halted);
    for (const [, host] of this.named(alarm)) mend(host);
    return group && this.retry(group, alarm.message);
  }

  /** The one that a group upstream has gone to, or the last that the other cluster promoted. */
  private chooseKeptVersion({ message }: Alarm): string | undefined {
    const { author, peer } = this.tools;
    // An empty group passes on its own wait, which comes last.
    const [, name, awaited] = /.*\bGroup (\S+) waits for ([^\s,:]+)/.exec(message) ?? [];
    const [group, upstream] = [groupIn(author.file, name), groupIn(author.file, awaited)];
    if (!group) return undefined;
    const version = upstream?.version ?? peer.status.promoted.at(-1);
    if (!version) return undefined;
    const key = `${group.pool} ${version}`;
    if (this.chosen.has(key)) {
      author.release(false);
      return 'releases a fix, as no version is kept by every dependency';
    }
    this.chosen.add(key);
    return this.setVersion(group, version);
  }

  private pinImage({ code, status }: Alarm): string | undefined {
    const { author, machines } = this.tools;
    const shown = status.groups.find(({ stall }) => stall?.code === code);
    const group = groupIn(author.file, shown?.name);
    if (group) void machines.addPinned(group);
    return group && `pins the image of ${group.name}, and a node joins on it`;
  }

  private undo(alarm: Alarm, kind: string): string | undefined {
    const { forgotten, note } = this.tools;
    const meant = [...forgotten].filter(
      (is) => is.kind === kind && mentions(alarm.message, is.node),
    );
    for (const fault of meant) {
      forgotten.delete(fault);
      fault.undo();
      note('the operator frees a node as advised');
    }
    return meant.length > 0 ? `undoes "${kind}"` : undefined;
  }

  private retry(group: GroupFile, message: string): string {
    const attempt = Number(/\battempt: (\d+)/.exec(message)?.[1] ?? group.attempt + 1);
    this.tools.author.editPool(group.pool, 'retry', { attempt });
    return `sets attempt: ${attempt}`;
  }

  private setVersion({ pool }: GroupFile, version: string): string {
    this.tools.author.editPool(pool, `set version ${version} in`, { version });
    return `sets version: "${version}"`;
  }

  /** The first group that the message names, of those that fit. */
  private groupOf(
    { status, message }: Alarm,
    fits: (group: GroupStatus) => boolean,
  ): GroupFile | undefined {
    const shown = status.groups.find((group) => fits(group) && mentions(message, group.name));
    return groupIn(this.tools.author.file, shown?.name);
  }

  private named({ message }: Alarm): [string, SimHost][] {
    const { nodes } = this.tools.cluster;
    return [...nodes].flatMap(([name, { host }]) =>
      mentions(message, name) ? [[name, host]] : [],
    );
  }
}

function mentions(message: string, name: string): boolean {
  return message.split(/[^\w-]+/).includes(name);
}
