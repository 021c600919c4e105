import type { Ledger } from '../ledger/ledger.js';
import type { DrainSpec } from '../model/drain-spec.js';
import type { NodePatch } from '../model/objects.js';
import type { PodView } from '../model/pod-views.js';
import type { NodeView } from '../model/views.js';
import type { GateCheck, HookCall } from './verdicts.js';

/** What one pass decides. It is plain data. */
export interface Decision {
  /** The very ledger of the input, if nothing changed. It must be stored before any effect. */
  readonly ledger: Ledger;
  readonly effects: readonly Effect[];
  /** When to plan again if nothing else happens. */
  readonly wakeAt?: number;
  /** The nodes whose pods, PDBs and volumes matter. Changes to any others need no new pass. */
  readonly inspected: readonly string[];
}

/** What a rule or a step wants done, since it can do nothing itself. */
export interface Asks {
  readonly effects?: readonly Effect[];
  /** When its answer changes by the clock alone. */
  readonly wakeAt?: number;
}

/** Adds what was asked for on the way to an answer. */
export function withAsks<T extends Asks>(now: number, earlier: Asks, answer: T): T {
  const effects = earlier.effects
    ? [...earlier.effects, ...(answer.effects ?? [])]
    : answer.effects;
  const wakeAt = soonest(now, earlier.wakeAt, answer.wakeAt);
  // Answers have many shapes, which makes a spread slow.
  return effects === answer.effects && wakeAt === answer.wakeAt
    ? answer
    : Object.assign({}, answer, { effects, wakeAt });
}

/** The earlier of two times, of which only those still to come count. */
export function soonest(
  now: number,
  a: number | undefined,
  b: number | undefined,
): number | undefined {
  if (a === undefined || a <= now) return b;
  return b === undefined || b <= now ? a : Math.min(a, b);
}

export function evictionsIn({ effects = [] }: Asks): number {
  return effects.filter(({ kind }) => kind === 'evict').length;
}

/** The effect of a patch, or none if the Node needs none. */
export function patching(
  node: NodeView,
  patch: NodePatch | undefined,
  requireDrained?: DrainSpec,
): Effect[] {
  return patch ? [{ kind: 'patch-node', node: node.name, patch, requireDrained }] : [];
}

/** Something for the shell to do once the ledger is stored. It is planned again until it shows. */
export type Effect = PatchNode | Evict | ReadVolume | CheckGates | CallHook;

export interface PatchNode {
  readonly kind: 'patch-node';
  readonly node: string;
  readonly patch: NodePatch;
  /** The live check: patch only if the pods that the API server lists just before satisfy this. */
  readonly requireDrained?: DrainSpec;
}

export interface Evict {
  readonly kind: 'evict';
  readonly pod: PodView;
  readonly gracePeriodSeconds?: number;
  /** Delete it, which no budget can refuse. */
  readonly force?: boolean;
  /** The PDB that it draws on, as `namespace/name`, and the version of it that was read. */
  readonly pdb?: string;
  readonly pdbVersion?: string;
}

export interface ReadVolume {
  readonly kind: 'read-volume';
  /** A PersistentVolumeClaim, as `namespace/name`. */
  readonly claim: string;
}

export interface CheckGates {
  readonly kind: 'check-gates';
  readonly check: GateCheck;
}

export interface CallHook {
  readonly kind: 'call-hook';
  /** Under which the planner looks for the answer. */
  readonly key: string;
  readonly call: HookCall;
}
