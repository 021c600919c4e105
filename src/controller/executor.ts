import { isDrained } from '../model/drain-spec.js';
import type {
  CallHook,
  CheckGates,
  Effect,
  Evict,
  PatchNode,
  ReadVolume,
} from '../planner/decision.js';
import type {
  EvictionVerdict,
  GateVerdict,
  PatchRefusal,
  VolumeVerdict,
} from '../planner/input.js';
import { keyOf } from '../model/objects.js';
import { toPodView } from '../model/pod-views.js';
import { messageOf } from '../runtime/errors.js';
import { MINUTE, SECOND } from '../base/duration.js';
import { KeyedQueue } from './keyed-queue.js';
import { Hedge } from './hedge.js';
import { HookCaller } from './hook-caller.js';
import { OpenQuestions } from './open-questions.js';
import type { ControllerPorts } from './ports.js';

/** How long a decision may wait to be carried out. An older one is made again instead. */
const DECISION_LIFETIME_MS = 5 * SECOND;
const VERDICT_LIFETIME_MS = 2 * MINUTE;
/** How long to wait for the watch to show a patched Node, before planning again without it. */
const ECHO_WAIT_MS = 5 * SECOND;
const RETRY_MS = SECOND;
/** The limit on patches, and on evictions, so that a large drain floods and starves nothing. */
const REQUESTS_AT_ONCE = 16;
/** The limit on live checks of pods. It is higher, as they mostly wait for the server's cache. */
const CHECKS_AT_ONCE = 64;
/** The limit on questions to gates, which are other people's servers. */
const GATE_CHECKS_AT_ONCE = 32;

interface Patching {
  readonly resourceVersion: string;
  cancel?: () => void;
}

/** Carries effects out, each at most once at a time, and keeps the answers for the next plan. */
export class Executor {
  readonly gateVerdicts = new Map<string, GateVerdict>();
  readonly evictionVerdicts = new Map<string, EvictionVerdict>();
  readonly volumeVerdicts = new Map<string, VolumeVerdict>();
  readonly patchRefusals = new Map<string, PatchRefusal>();
  readonly hooks: HookCaller;
  private readonly patching = new Map<string, Patching>();
  private readonly evicting = new OpenQuestions();
  private readonly checking = new OpenQuestions();
  private readonly patches = this.patchQueue(REQUESTS_AT_ONCE);
  private readonly checkedPatches = this.patchQueue(CHECKS_AT_ONCE);
  // Evictions under one PDB take turns: side by side they conflict, and the API server backs off.
  private readonly evictions = new KeyedQueue<Evict>(
    REQUESTS_AT_ONCE,
    ({ pdb, pod }) => pdb ?? pod.uid,
    (effect) => this.evict(effect),
  );
  private readonly gateChecks = new KeyedQueue<CheckGates>(
    GATE_CHECKS_AT_ONCE,
    ({ check }) => check.key,
    (effect) => this.checkGates(effect),
  );
  private readonly volumeReads = new KeyedQueue<ReadVolume>(
    REQUESTS_AT_ONCE,
    ({ claim }) => claim,
    (effect) => this.readVolume(effect),
  );
  private readonly hedge: Hedge;
  private decidedAt = -Infinity;

  constructor(
    private readonly ports: ControllerPorts,
    private readonly signal: AbortSignal,
    private readonly replan: () => void,
  ) {
    this.hedge = new Hedge(ports.clock);
    this.hooks = new HookCaller(ports, () => this.mayAct(this.decidedAt), replan);
  }

  /** Notes that a plan has just read the verdicts. */
  verdictsRead(): void {
    for (const asked of [this.evicting, this.checking, this.hooks.calling]) asked.closeAnswered();
  }

  /** Queues the effects in place of those that still wait. `decidedAt` is by the monotonic clock. */
  start(effects: readonly Effect[], decidedAt: number): void {
    const patches: PatchNode[] = [];
    const evictions: Evict[] = [];
    const reads: ReadVolume[] = [];
    const checks: CheckGates[] = [];
    const calls: CallHook[] = [];
    for (const effect of effects) {
      if (effect.kind === 'patch-node') {
        const { resourceVersion } = effect.patch.metadata;
        if (this.patching.get(effect.node)?.resourceVersion !== resourceVersion)
          patches.push(effect);
      } else if (effect.kind === 'evict') {
        if (!this.evicting.has(effect.pod.uid)) evictions.push(effect);
      } else if (effect.kind === 'read-volume') {
        reads.push(effect);
      } else if (effect.kind === 'call-hook') {
        calls.push(effect);
      } else if (!this.checking.has(effect.check.key)) {
        checks.push(effect);
      }
    }
    this.decidedAt = decidedAt;
    this.patches.replace(patches.filter(({ requireDrained }) => !requireDrained));
    this.checkedPatches.replace(patches.filter(({ requireDrained }) => requireDrained));
    this.evictions.replace(evictions);
    this.volumeReads.replace(reads);
    this.hooks.start(calls);
    // The longest unanswered goes first, or slow gates would keep the later nodes from their turn.
    const answeredAt = ({ check }: CheckGates): number => this.gateVerdicts.get(check.key)?.at ?? 0;
    this.gateChecks.replace(checks.sort((a, b) => answeredAt(a) - answeredAt(b)));
  }

  /**
   * Notes a new version of a Node. Gives whether a patch was planned for the version before,
   * in which case even a heartbeat calls for a new plan.
   */
  sawNode(name: string): boolean {
    const wasWaiting = this.patches.forget(name) || this.checkedPatches.forget(name);
    this.patching.get(name)?.cancel?.();
    return this.patching.delete(name) || wasWaiting;
  }

  forgetOldVerdicts(): void {
    const now = this.ports.clock.now();
    for (const verdicts of [
      this.gateVerdicts,
      this.hooks.verdicts,
      this.evictionVerdicts,
      this.volumeVerdicts,
      this.patchRefusals,
    ]) {
      for (const [key, { at }] of verdicts) {
        if (Math.abs(now - at) > VERDICT_LIFETIME_MS) verdicts.delete(key);
      }
    }
  }

  stop(): void {
    this.start([], -Infinity);
    for (const name of this.patching.keys()) this.sawNode(name);
  }

  private patchQueue(width: number): KeyedQueue<PatchNode> {
    return new KeyedQueue(
      width,
      ({ node }) => node,
      (effect) => this.patch(effect),
    );
  }

  private mayAct(decidedAt: number): boolean {
    const { clock, stillLeader } = this.ports;
    const isFresh = clock.monotonic() - decidedAt < DECISION_LIFETIME_MS;
    return isFresh && !this.signal.aborted && stillLeader();
  }

  private async patch(effect: PatchNode): Promise<void> {
    const { node } = effect;
    const { resourceVersion } = effect.patch.metadata;
    const patching: Patching = { resourceVersion };
    this.patching.set(node, patching);

    const wasSent = await this.send(effect, this.decidedAt);
    if (this.patching.get(node) !== patching) return;
    patching.cancel = this.ports.clock.after(wasSent ? ECHO_WAIT_MS : RETRY_MS, () => {
      this.patching.delete(node);
      this.replan();
    });
  }

  private async send(
    { node, patch, requireDrained }: PatchNode,
    decidedAt: number,
  ): Promise<boolean> {
    const { cluster, clock, log } = this.ports;
    try {
      const live = requireDrained && (await cluster.listPodsOn(node)).map(toPodView);
      if (live && !isDrained(live, requireDrained)) {
        log.info({ node }, 'the live check found pods on the node');
        return false;
      }
      if (!this.mayAct(decidedAt)) {
        if (live) log.warn({ node }, 'the live check ended too late to act on');
        return false;
      }
      const result = await cluster.patchNode(node, patch);
      if (typeof result === 'object') {
        if (!this.patchRefusals.has(node))
          log.warn({ node, error: result.refused }, 'cannot patch the node');
        this.patchRefusals.set(node, { message: result.refused, at: clock.now() });
        return false;
      }
      if (result === 'patched' && this.patchRefusals.delete(node)) this.replan();
      log.debug({ node, patch, result }, 'patched the node');
      return true;
    } catch (error) {
      log.warn({ node, error: messageOf(error) }, 'cannot patch the node');
      return false;
    }
  }

  private async evict({ pod, gracePeriodSeconds, force, pdb, pdbVersion }: Evict): Promise<void> {
    const { cluster, clock, log } = this.ports;
    const { decidedAt } = this;
    if (!this.mayAct(decidedAt)) return this.replan();
    this.evicting.open(pod.uid);
    // Hedged, since an eviction that races the disruption controller sleeps 500 ms in the server.
    const answer = await this.hedge.run(
      () => cluster.evict(pod, gracePeriodSeconds, force),
      () => pdb !== undefined && this.mayAct(decidedAt),
    );
    this.evicting.answer(pod.uid);
    this.evictionVerdicts.set(pod.uid, { ...answer, at: clock.now(), pdbVersion });
    log.debug({ pod: keyOf(pod), node: pod.node, ...answer }, 'asked to evict a pod');
    if (answer.outcome !== 'accepted') this.replan();
  }

  private async readVolume({ claim }: ReadVolume): Promise<void> {
    const answer = await this.ports.cluster.volumeOf(claim);
    this.volumeVerdicts.set(claim, { ...answer, at: this.ports.clock.now() });
    this.replan();
  }

  private async checkGates({ check }: CheckGates): Promise<void> {
    // A hook may act when it is asked, so asking takes the same right as a write.
    if (!this.mayAct(this.decidedAt)) return this.replan();
    this.checking.open(check.key);
    const answer = await this.ports.gates.check(check);
    this.checking.answer(check.key);
    this.gateVerdicts.set(check.key, { ...answer, at: this.ports.clock.now() });
    this.replan();
  }
}
