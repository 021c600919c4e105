import { SECOND } from '../../base/duration.js';
import type { BootFault, SimHost } from '../../fakes/host.js';
import type { Clock } from '../../runtime/clock.js';
import type { Dice } from '../random.js';
import { FIRST_VERSION } from './first-file.js';

const BOOT_FAULTS: readonly BootFault[] = [
  'falls-back',
  'never-boots',
  'never-ready',
  'no-network',
  'no-daemons',
];

/** What a bad version does to a host that had come up well. */
const LATE_FAULTS = {
  'dies-later': (host) => host.setHealthy(false),
  'loses-network-later': (host) => host.setHealthy(true, 'network'),
  'loses-daemons-later': (host) => host.setHealthy(true, 'daemons'),
  'leaves-later'(host, before) {
    host.armed = before;
    host.crash();
  },
} satisfies Record<string, (host: SimHost, before: string) => void>;

type LateFault = keyof typeof LATE_FAULTS;

/** Older than the first file's, and the first release: a mixed fleet has them from the start. */
export const OTHER_VERSIONS = ['0', '2'];

/** The versions that exist, and what the bad ones do to hosts. */
export class Images {
  /** Those that a new machine may come with. */
  readonly good = [FIRST_VERSION];
  /** The late faults that are still to strike. */
  pendingFaults = 0;
  private readonly flaws = new Map<string, BootFault | LateFault>();
  private readonly lateFaults = new Map<SimHost, Map<string, LateFault>>();
  /** The boot in which a late fault struck each host last. */
  private readonly struck = new Map<SimHost, string>();

  constructor(
    private readonly clock: Clock,
    private readonly dice: Dice,
  ) {}

  /** A bad version strikes most of the hosts that exist, and all that come later. */
  build(version: string, isBad: boolean): string | undefined {
    if (this.good.includes(version)) return undefined;
    if (!isBad) return void this.good.push(version);
    const late = Object.keys(LATE_FAULTS) as LateFault[];
    const flaw = this.dice.pick([...BOOT_FAULTS, ...late, ...late]);
    this.flaws.set(version, flaw);
    for (const host of this.lateFaults.keys()) {
      if (this.dice.chance(0.8)) this.spoil(host, version, flaw);
    }
    return flaw;
  }

  installOn(host: SimHost): void {
    this.lateFaults.set(host, new Map());
    for (const [version, flaw] of this.flaws) this.spoil(host, version, flaw);
    let { bootId } = host;
    host.onChange(() => {
      if (host.bootId !== bootId) this.booted(host);
      ({ bootId } = host);
    });
  }

  /** Whether a version is to blame for the state of this host, as opposed to an accident. */
  hasBroken(host: SimHost): boolean {
    const { tried = host.version } = host.boots.at(-1) ?? {};
    return host.isUp
      ? host.bad.has(host.version) || this.struck.get(host) === host.bootId
      : host.bad.get(tried) === 'never-boots';
  }

  private spoil(host: SimHost, version: string, flaw: BootFault | LateFault): void {
    if (isLate(flaw)) this.lateFaults.get(host)?.set(version, flaw);
    else host.bad.set(version, flaw);
  }

  private booted(host: SimHost): void {
    const { bootId, version, boots } = host;
    const fault = this.lateFaults.get(host)?.get(version);
    if (!fault) return;
    // Two versions that each fall back to the other would keep the host booting for ever.
    const isOther = (from: string): boolean => this.lateFaults.get(host)?.get(from) !== fault;
    const before = boots.findLast(({ from }) => isOther(from))?.from ?? FIRST_VERSION;
    this.pendingFaults++;
    this.clock.after(this.dice.between(5, 60) * SECOND, () => {
      this.pendingFaults--;
      if (!host.isUp || host.bootId !== bootId) return;
      this.struck.set(host, bootId);
      LATE_FAULTS[fault](host, before);
    });
  }
}

function isLate(flaw: string): flaw is LateFault {
  return flaw in LATE_FAULTS;
}
