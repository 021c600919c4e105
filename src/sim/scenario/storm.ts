import { LEASES, NODES } from '../../kube/api.js';
import { LEASE_NAME, type LeaseObject } from '../../kube/lease.js';
import { MINUTE, SECOND } from '../../base/duration.js';
import { NAMESPACE, type Program } from '../cluster.js';
import type { Mishap } from '../link.js';
import type { NodeRecord } from '../truth/nodes.js';
import type { Author } from './author.js';
import { STORM_MINUTES } from './first-file.js';
import { faultDurationMs, FAULTS, FEATURED, FORGETTABLE, type Stage } from './faults.js';

const MISHAPS: readonly Mishap[] = [
  'killed-before',
  'killed-after',
  'lost',
  'reply-lost',
  'lands-late',
];

const REPLACED = 'sick node replaced';

export const FAULT_KINDS = [
  ...Object.keys(FAULTS),
  REPLACED,
  ...MISHAPS.map((is) => `write: ${is}`),
];

/** How many kinds of fault a seed has, and how likely one is to follow a write to a Node. */
const WEATHERS = [
  { kinds: 2, aimedChance: 0.15 },
  { kinds: 4, aimedChance: 0.15 },
  { kinds: 8, aimedChance: 0.08 },
  { kinds: 20, aimedChance: 0.08 },
  { kinds: 20, aimedChance: 0.02 },
];

export interface Forgotten {
  readonly kind: string;
  readonly node: string;
  undo(): void;
}

type Props = Omit<Stage, 'node' | 'controller' | 'ms'>;

/**
 * The time of commits and faults. Each seed has only some kinds of fault, since one kind can hide
 * what another would find. Most faults come just after a write to a Node, and aim at that.
 */
export class Storm {
  /** The faults that nobody undid. */
  readonly forgotten = new Set<Forgotten>();
  private isRaging = true;
  private readonly kinds: string[];
  private readonly aimedChance: number;
  private readonly mishaps: Mishap[];
  private readonly mishapChance: number;
  private readonly undos = new Set<() => void>();

  constructor(
    private readonly props: Props,
    private readonly author: Author,
    private readonly note: (kind: string, details: string) => void,
  ) {
    const { dice } = props;
    const { kinds, aimedChance } = dice.pick(WEATHERS);
    this.kinds = Array.from({ length: kinds }, () => dice.pick(Object.keys(FAULTS)));
    const featured = dice.pick(FEATURED);
    this.kinds.push(...Array.from({ length: Math.ceil(kinds / 5) }, () => featured));
    this.aimedChance = aimedChance;
    this.mishaps = MISHAPS.filter(() => dice.chance(0.5));
    this.mishapChance = dice.pick([0, 0.005, 0.02, 0.04]);
  }

  /** Makes a new program's writes unreliable. */
  befall({ process, api, link }: Program): void {
    const { dice, referee } = this.props;
    const isAgent = process.name.startsWith('agent');
    const mishap = (choices: readonly Mishap[]): Mishap | undefined => {
      if (!this.isRaging || choices.length === 0) return undefined;
      if (!dice.chance(this.mishapChance)) return undefined;
      const kind = dice.pick(choices);
      this.note(`write: ${kind}`, process.name);
      if (!isAgent) referee.tell((checker) => checker.hindered?.());
      return kind;
    };
    api.link.mishap = () => mishap(this.mishaps);
    // A call on the agent's own host crosses no network.
    const choices = this.mishaps.filter((kind) => !isAgent || kind.startsWith('killed'));
    link.mishap = () => mishap(choices);
  }

  async rage(): Promise<void> {
    const { cluster, dice } = this.props;
    const { clock } = cluster;
    const sometime = (): number => dice.random() * STORM_MINUTES * MINUTE;
    clock.after(dice.between(0, 20) * SECOND, () => this.author.release(dice.chance(0.45)));
    for (let left = dice.between(1, 7); left > 0; left--)
      clock.after(sometime(), () => this.edit());
    for (let left = dice.between(0, 14); left > 0; left--)
      clock.after(sometime(), () => this.strike());
    const forget = cluster.api.store.onWrite(({ resource, manager, after }) => {
      if (resource !== NODES || !manager.startsWith('osroll')) return;
      if (!dice.chance(this.aimedChance)) return;
      const delayMs = dice.random() * dice.pick([1, 50, 3 * SECOND]);
      clock.after(delayMs, () => this.strike(after?.metadata.name));
    });
    if (dice.chance(0.4)) this.replaceSickNodes(dice.between(30, 120) * SECOND);

    await clock.advance(STORM_MINUTES * MINUTE);
    this.isRaging = false;
    forget();
    for (const undo of this.undos) undo();
    if (this.author.isHoldingUp) this.author.resume();
  }

  /** As a cloud's health check does. */
  private replaceSickNodes(patienceMs: number): void {
    const { cluster, referee, machines } = this.props;
    const { clock } = cluster;
    const isSick = ({ state }: NodeRecord): boolean => !state.ready && !state.leaving;
    const check = (suspects: readonly NodeRecord[]): void => {
      if (!this.isRaging) return;
      for (const { name } of suspects.filter((node) => isSick(node) && !node.deleted)) {
        this.note(REPLACED, `node ${name}`);
        machines.remove(name);
        void machines.add();
      }
      const sick = referee.truth.existing().filter(isSick);
      clock.after(patienceMs, () => check(sick));
    };
    check([]);
  }

  private edit(): void {
    const { author, props } = this;
    props.dice.pick(author.edits())();
    if (!author.isHoldingUp) return;
    this.later(faultDurationMs(props.dice), () => author.isHoldingUp && author.resume());
  }

  private strike(name?: string): void {
    const { dice, referee } = this.props;
    if (!this.isRaging) return;
    const nodes = referee.truth.existing();
    if (nodes.length === 0) return;
    const aimedAt = nodes.filter((is) => (name ? is.name === name : is.state.intent?.claim));
    const node = dice.pick(aimedAt.length > 0 && dice.chance(0.75) ? aimedAt : nodes);
    const [kind, ms, controller] = [dice.pick(this.kinds), faultDurationMs(dice), this.leader()];
    const result = FAULTS[kind]?.({ ...this.props, node, controller, ms });
    if (result === false) return;
    const leader = controller?.process.name ?? 'none';
    this.note(kind, `node ${node.name}, leader ${leader}, ${Math.round(ms / SECOND)} s`);
    if (typeof result !== 'function') return;
    const isForgotten = FORGETTABLE.includes(kind) && dice.chance(0.5);
    if (isForgotten) this.forgotten.add({ kind, node: node.name, undo: result });
    else this.later(ms, result);
  }

  private leader(): Program | undefined {
    const { api, controllers } = this.props.cluster;
    const lease = api.store.get<LeaseObject>(LEASES, { name: LEASE_NAME, namespace: NAMESPACE });
    const all = [...controllers];
    return all.find(({ process }) => process.name === lease?.spec?.holderIdentity) ?? all[0];
  }

  /** After the delay, or when the storm ends. */
  private later(delayMs: number, action: () => void): void {
    const once = (): void => {
      if (this.undos.delete(once)) action();
    };
    this.undos.add(once);
    this.props.cluster.clock.after(delayMs, once);
  }
}
