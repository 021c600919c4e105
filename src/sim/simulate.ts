import { MINUTE, SECOND } from '../base/duration.js';
import { SOURCE_COMMIT_ANNOTATION } from '../controller/source-verdicts.js';
import type { Gates } from '../controller/ports.js';
import { CONFIG_MAPS, ROLLOUTS } from '../kube/api.js';
import { unpack } from '../kube/ledger-store.js';
import { FIELD_MANAGER, type RolloutObject } from '../model/objects.js';
import { messageOf } from '../runtime/errors.js';
import { Referee } from './checkers/referee.js';
import { SimCluster, type Witness } from './cluster.js';
import { Dice } from './random.js';
import { Apps, CONTROLLER_APP, type App } from './scenario/apps.js';
import { Author } from './scenario/author.js';
import { Calm } from './scenario/calm.js';
import { GATES, type RolloutFile } from './scenario/file.js';
import { HookScene } from './scenario/hooks.js';
import { Images } from './scenario/images.js';
import { Machines } from './scenario/machines.js';
import { Peer } from './scenario/peer.js';
import { render } from './scenario/render.js';
import { keepControllerRunning, runControllerPods } from './scenario/replicas.js';
import { Storm } from './scenario/storm.js';
import { Tuning } from './scenario/tuning.js';
import type { Note, Situation } from './situations.js';
import { tally } from './tally.js';
import { Trace } from './trace.js';
import { LEASE_MS, MAX_STALENESS_MS, TIMEOUT_GRACE_MS, Truth } from './truth/truth.js';

export interface Outcome {
  /** The first breach of each rule. */
  readonly violations: Map<string, string>;
  readonly situations: Set<Situation>;
  /** By kind. */
  readonly faults: Map<string, number>;
  /** By type. */
  readonly events: Map<string, number>;
}

export type Simulate = typeof simulate;

/** Runs the fleet, the commits and the faults that the seed stands for. `print` gets the trace. */
export function simulate(seed: number, print?: (line: string) => void): Promise<Outcome> {
  return new Simulation(new Dice(seed), new HookScene(seed), new Tuning(seed), print).run();
}

class Simulation {
  private readonly outcome: Outcome = {
    violations: new Map(),
    situations: new Set(),
    faults: new Map(),
    events: new Map(),
  };
  private readonly cluster: SimCluster;
  private readonly trace: Trace;
  private readonly truth: Truth;
  private readonly referee: Referee;
  private readonly author: Author;
  private readonly peer: Peer;
  private readonly machines: Machines;
  private readonly apps: Apps;
  private readonly storm: Storm;
  private readonly failingGates = new Map<string, 'wait' | 'fail'>();
  private readonly note: Note = (situation) => void this.outcome.situations.add(situation);
  private committed = '';

  constructor(
    private readonly dice: Dice,
    private readonly hooks: HookScene,
    private readonly tuning: Tuning,
    print?: (line: string) => void,
  ) {
    const { note } = this;
    const source = dice.chance(0.2) ? 'cluster' : 'git';
    if (source === 'cluster') note('the source is the cluster');
    const cluster = this.newCluster(source);
    const { clock, api } = cluster;
    this.cluster = cluster;
    this.trace = new Trace(clock, print);
    this.truth = new Truth(() => ({ version: api.store.version, at: clock.monotonic() }), source);
    const fail = (rule: string, message: string): void => this.fail(rule, message);
    this.referee = new Referee(cluster, this.truth, { fail, note }, [
      this.trace.steps(),
      { event: ({ type }) => tally(this.outcome.events, type) },
    ]);
    const images = new Images(clock, dice.fork());
    this.peer = new Peer(cluster, dice.fork());
    this.author = new Author(dice.fork(), {
      note,
      now: () => clock.now(),
      commit: (subject, file) => this.commit(subject, file),
      build: (version, isBad) => {
        const flaw = images.build(version, isBad);
        this.peer.tryOut(version, flaw !== undefined);
        return flaw;
      },
    });
    const pools = this.author.file.groups.map(({ pool }) => pool);
    this.machines = new Machines(cluster, dice.fork(), pools, images);
    const isEverywhere = dice.chance(0.6);
    this.apps = new Apps(
      cluster,
      dice.fork(),
      [...newApps(dice), ...tuning.apps()],
      (is) => isEverywhere || is === 'n1',
    );
    const { referee, machines, apps, peer, failingGates: gates } = this;
    const props = { cluster, referee, machines, apps, peer, gates, note, backups: this.backUp() };
    this.storm = new Storm({ ...props, dice: dice.fork() }, this.author, (kind, details) => {
      tally(this.outcome.faults, kind);
      this.trace.line('FAULT', `${kind} (${details})`);
    });
  }

  async run(): Promise<Outcome> {
    const { cluster, referee, author, apps, dice, peer, machines, storm, trace, note } = this;
    cluster.api.sync.create(ROLLOUTS, { metadata: { name: cluster.name } });
    author.file = { ...author.file, settings: this.tuning.settings };
    this.hooks.enter({ cluster, referee, author });
    this.commit('add the rollout', author.file);
    trace.line('author', `${this.committed} from ${this.truth.source}`);
    if (apps.all.some(({ name }) => name === CONTROLLER_APP)) runControllerPods(cluster, dice);
    else for (let left = dice.between(1, 2); left > 0; left--) keepControllerRunning(cluster, dice);
    await machines.addFirstFleet();
    this.tuning.enter({ cluster, truth: this.truth, machines, apps });

    await storm.rage();
    trace.line('calm', 'the faults have stopped');
    const tools = {
      cluster,
      author,
      machines,
      peer,
      note,
      forgotten: storm.forgotten,
      dice: dice.fork(),
    };
    const breach = await new Calm(tools, referee, trace).converge();
    if (breach) this.fail(breach.rule, breach.message);
    else {
      await cluster.clock.advance(2 * MINUTE);
      referee.tell((checker) => checker.end?.());
    }
    return this.outcome;
  }

  private newCluster(source: Truth['source']): SimCluster {
    const { dice } = this;
    return new SimCluster({
      seed: dice.between(0, 2 ** 31),
      source,
      leaseMs: LEASE_MS,
      latencyMs: { api: dice.pick([5, 50, 400]), git: dice.pick([100, 2 * SECOND]) },
      kubelets: { podStartMs: 3 * SECOND, podStopMs: dice.pick([1, 5, 20]) * SECOND },
      controller: {
        maxStalenessMs: MAX_STALENESS_MS,
        timeoutGraceMs: TIMEOUT_GRACE_MS,
        commitIntervalMs: dice.pick([10, 60, 60]) * SECOND,
        maxDownloads: dice.pick([1, 2, 10]),
      },
      gates: this.gates(),
      hooks: this.hooks,
      witness: this.witness(),
    });
  }

  /** With the cluster as the source, a sync tool applies the commit at once. */
  private commit(subject: string, file: RolloutFile): void {
    const { cluster, truth } = this;
    const text = render(file, cluster.name);
    if (text === this.committed) return;
    this.committed = text;
    const { id } = cluster.commit(text, subject);
    truth.files.set(id, file);
    truth.latest = file;
    this.trace.line('author', subject);
    if (truth.source === 'git') return;
    const live = cluster.api.sync.existing<RolloutObject>(ROLLOUTS, { name: cluster.name });
    const annotations = { ...live.metadata.annotations, [SOURCE_COMMIT_ANNOTATION]: id };
    const { spec } = JSON.parse(text) as RolloutObject;
    cluster.api.sync.replace(ROLLOUTS, {
      ...live,
      metadata: { ...live.metadata, annotations },
      spec,
    });
  }

  private backUp(): string[] {
    const backups: string[] = [];
    this.cluster.api.store.onWrite(({ resource, manager, after }) => {
      if (resource === CONFIG_MAPS && manager === FIELD_MANAGER && after)
        backups.push(unpack(after));
    });
    return backups;
  }

  private fail(rule: string, message: string): void {
    if (!this.outcome.violations.has(rule)) this.outcome.violations.set(rule, message);
    this.trace.line('VIOLATION', `${rule}: ${message}`);
  }

  private gates(): Gates {
    return {
      names: GATES,
      check: async (check) => {
        const outcome = this.failingGates.get(check.phase) ?? 'pass';
        const answer = { outcome, message: `The gate says ${outcome}` } as const;
        this.referee.gate(check, answer);
        return answer;
      },
    };
  }

  private witness(): Witness {
    return {
      started: (program) => {
        if (program.process.name.startsWith('controller')) this.truth.started(program.process);
        this.storm.befall(program);
      },
      readSource: (process, commit) => {
        const file = this.truth.files.get(commit);
        if (file) this.truth.read(process, file);
      },
      beganTerm: (process) => {
        const knowledge = this.truth.controllers.get(process);
        if (knowledge) knowledge.termAt = process.monotonic();
      },
      readBranch: (process) => {
        const knowledge = this.truth.controllers.get(process);
        if (!knowledge) return;
        const { branchReadAt = -1, termAt } = knowledge;
        knowledge.branchReadAt = process.monotonic();
        if (branchReadAt < termAt) knowledge.informedAt = process.monotonic();
      },
      readPeer: (process, file) => {
        const status = 'text' in file ? this.peer.published.get(file.text) : undefined;
        this.truth.controllers.get(process)?.peerReads.push({ at: process.monotonic(), status });
      },
      pushed: (commit) => this.referee.tell((checker) => checker.pushed?.(commit)),
      hostCall: (host, call) => {
        const node = this.truth.existing().find((record) => record.host === host);
        if (node) this.referee.tell((checker) => checker.hostCall?.(node, call));
      },
      observerOf: (program) => ({ onSnapshot: (seen) => this.referee.snapshot(program, seen) }),
      logOf: ({ name }) => this.trace.logOf(name),
      threw: ({ name }, error) => this.fail('no crash', `${name} threw: ${messageOf(error)}`),
    };
  }
}

function newApps(dice: Dice): App[] {
  return [
    { name: 'web', replicas: dice.between(0, 3) },
    { name: 'db', replicas: dice.between(0, 3), maxUnavailable: 1 },
    ...(dice.chance(0.35) ? [{ name: CONTROLLER_APP, replicas: dice.between(1, 2) }] : []),
  ];
}
