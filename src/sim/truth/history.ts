import type { Labels } from '../../rollout/selector.js';
import { isHealthy, lacksDaemon, type NodeRecord, type Update } from './nodes.js';

/** What one node was like, as far as the progress of a version depends on it. */
export interface Sample {
  readonly node: NodeRecord;
  readonly labels: Labels;
  /** Since when it has been in its pools. */
  readonly joinedAt: number;
  /** What its host last said that it runs. */
  readonly version: string | undefined;
  readonly hostVersion: string;
  /** The update that brought it there, unless it came on that version. */
  readonly arrival: Update | undefined;
  readonly ready: boolean;
  /** Its DaemonSet pod was Ready before its last update, and is not now. */
  readonly lacksDaemon: boolean;
  readonly healthy: boolean;
  /** Not healthy, or with any DaemonSet pod that is not Ready, whatever it was before. */
  readonly ailing: boolean;
  readonly vetted: boolean;
  /** Its last update went well and is over, and nobody else has a hand on it. */
  readonly watched: boolean;
  readonly claimed: boolean;
}

/** A time in which no sample changed. */
export interface Period {
  readonly at: number;
  readonly samples: readonly Sample[];
  /** The first and the last time at which a leader surely saw it. */
  firstLook?: number;
  lastLook?: number;
}

const COMPARED = [
  'joinedAt',
  'version',
  'arrival',
  'ready',
  'lacksDaemon',
  'ailing',
  'vetted',
  'watched',
  'claimed',
] as const satisfies (keyof Sample)[];

/** The fleet through time. */
export class History {
  current: Period = { at: 0, samples: [] };
  readonly periods = [this.current];

  sampleOf(node: NodeRecord): Sample | undefined {
    return this.current.samples.find((is) => is.node === node);
  }

  record(node: NodeRecord, at: number): void {
    const [before, after] = [this.sampleOf(node), node.deleted ? undefined : sample(node)];
    if (COMPARED.every((key) => before?.[key] === after?.[key])) return;
    const others = this.current.samples.filter((is) => is !== before);
    this.current = { at, samples: after ? [...others, after] : others };
    this.periods.push(this.current);
  }

  look(at: number): void {
    this.current.firstLook ??= at;
    this.current.lastLook = at;
  }

  /** From the period that was in force at this time. */
  since(time: number): Period[] {
    const first = this.periods.findLastIndex(({ at }) => at < time);
    return this.periods.slice(Math.max(0, first));
  }

  /** Whether the host, under any of its Nodes, passed the test at any time from `since` to `until`. */
  was(
    node: NodeRecord,
    test: (sample: Sample) => boolean,
    since: number,
    until = Infinity,
  ): boolean {
    return this.since(since).some(
      ({ at, samples }) =>
        at <= until && samples.some((is) => is.node.host === node.host && test(is)),
    );
  }

  /** When a leader last saw the fleet before this time. At 0, the first fleet was there. */
  lastLookBefore(time: number): number {
    const period = this.periods.findLast(({ firstLook = Infinity }) => firstLook < time);
    const { firstLook = 0, lastLook = 0 } = period ?? {};
    return lastLook < time ? lastLook : firstLook;
  }
}

function sample(node: NodeRecord): Sample {
  const { state, update, updates, former, created, host, daemon } = node;
  const version = state.report?.version;
  const arrival = updates.findLast(({ to }) => to === version);
  const claimed = !!state.intent?.claim;
  const isAtRest = !claimed && !state.cordoned && !state.leaving;
  const wentWell = arrival === update && !!update?.verified && update.vetted && !update.failed;
  return {
    node,
    labels: state.labels,
    joinedAt: (former ?? created).at,
    version,
    hostVersion: host.version,
    arrival,
    ready: state.ready,
    lacksDaemon: lacksDaemon(node),
    healthy: isHealthy(node),
    ailing: !state.ready || (!!daemon && daemon.readySince === undefined),
    vetted: arrival?.vetted ?? true,
    watched: wentWell && !update.erased && isAtRest && (former ?? created).at <= update.claimedAt,
    claimed,
  };
}
