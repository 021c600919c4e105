import { ApiError, CONFIG_MAPS, NODES, PDBS, PODS, ROLLOUTS } from '../../kube/api.js';
import { LEDGER_KEY, LEDGER_NAME } from '../../kube/ledger-store.js';
import { MINUTE, SECOND } from '../../base/duration.js';
import { FIELD_MANAGER, type NodePatch } from '../../model/objects.js';
import { BACKUP_TOOL, type Referee } from '../checkers/referee.js';
import type { Note } from '../situations.js';
import { INTENT, type NodeRecord } from '../truth/nodes.js';
import type { Lack } from '../../fakes/machine.js';
import { NAMESPACE, type Admission, type Program, type SimCluster } from '../cluster.js';
import type { Stream } from '../linked-api.js';
import type { Dice } from '../random.js';
import type { Apps } from './apps.js';
import { BLOCKING_LABEL, GATES, HOLD } from './file.js';
import type { Machines } from './machines.js';
import type { Peer } from './peer.js';

/** What a fault can lay hands on. */
export interface Stage {
  readonly cluster: SimCluster;
  readonly referee: Referee;
  readonly machines: Machines;
  readonly apps: Apps;
  readonly peer: Peer;
  /** The text of each ledger so far. */
  readonly backups: readonly string[];
  readonly note: Note;
  readonly gates: Map<string, 'wait' | 'fail'>;
  readonly dice: Dice;
  /** The victims, chosen for this fault: most often a node in flight, and the leader. */
  readonly node: NodeRecord;
  readonly controller: Program | undefined;
  /** How long it lasts. */
  readonly ms: number;
}

/** It gives how it is undone when its time is up, or false if it found nothing to strike. */
type Fault = (stage: Stage) => (() => void) | boolean | void;

const LEDGER = { name: LEDGER_NAME, namespace: NAMESPACE };
/** Each new node is written to, and each write may bring another. */
const MOST_NODES = 12;

/** What an admission policy refuses of the controller's writes to one Node. */
const POLICIES: readonly ((patch: NodePatch) => boolean)[] = [
  () => true,
  ({ spec }) => spec?.unschedulable === true,
  ({ spec }) => spec?.unschedulable === null,
];

/** Those that befall single writes are the link's: see `Mishap`. */
export const FAULTS: Readonly<Record<string, Fault>> = {
  'controller killed': ({ controller }) => !!controller && controller.process.kill(),
  'controller terminated': ({ controller }) => !!controller && controller.process.terminate(),
  'controller paused'({ controller, referee, ms }) {
    referee.tell((checker) => checker.hindered?.());
    return !!controller && controller.process.freeze(ms);
  },
  'controller cut off': ({ controller, ms }) => !!controller && controller.api.link.cut(ms),
  'clock jump'({ controller, dice, referee }) {
    if (!controller) return false;
    const { process } = controller;
    process.skewMs = dice.between(-10 * MINUTE, 10 * MINUTE);
    referee.truth.clockJumped(process);
    return true;
  },
  'watch stale': (stage) => onWatch(stage, (stream) => stream.lag(stage.ms / 4)),
  'watch stalled': (stage) => onWatch(stage, (stream) => stream.stall()),
  'watch refused'({ controller, dice, referee }) {
    const resource = dice.pick([NODES, PODS, PDBS, ROLLOUTS]);
    if (!controller || controller.api.unwatchable.size > 0) return false;
    const { api, process } = controller;
    const { blind } = referee.truth;
    api.unwatchable.add(resource);
    for (const stream of api.streams) if (stream.resource === resource) stream.sever();
    blind.set(process, process.monotonic());
    return () => {
      api.unwatchable.clear();
      blind.delete(process);
    };
  },
  'watch history expired': ({ cluster }) => cluster.api.store.compact(),
  'API outage'({ cluster, dice, ms }) {
    cluster.apiServer.goDown(ms);
    // A server that crashes resets its connections. One behind a dead network does not.
    if (dice.chance(0.5)) return;
    for (const { api } of [...cluster.controllers, ...cluster.agents.values()]) {
      for (const stream of api.streams) stream.sever();
    }
  },

  'Git outage': ({ cluster, ms }) => cluster.gitServer.goDown(ms * 2),
  'push by someone else'({ cluster, dice }) {
    const files = new Map([['NOTES.md', String(dice.random())]]);
    cluster.git.commit(cluster.place.branch, { message: 'Add a note', files });
  },
  'status branch force-pushed'({ cluster, referee, dice }) {
    const { git, place } = cluster;
    const head = git.head(place.branch);
    const older = dice.chance(0.3) ? undefined : head?.parent?.parent;
    git.reset(place.branch, older);
    referee.tell((checker) => checker.rewritten?.(older));
  },
  'ledger deleted': deleteLedger,
  'ledger corrupted'(stage) {
    const patch = { data: { [LEDGER_KEY]: '{"format":1,' } };
    return mayLoseLedger(stage) && !!stage.cluster.api.sync.patch(CONFIG_MAPS, LEDGER, patch);
  },
  'ledger restored'(stage) {
    const { cluster, backups, dice } = stage;
    if (backups.length < 2 || !mayLoseLedger(stage)) return false;
    const data = { [LEDGER_KEY]: dice.pick(backups.slice(0, -1)) };
    return !!cluster.api.as(BACKUP_TOOL).sync.patch(CONFIG_MAPS, LEDGER, { data });
  },
  'other cluster halted'({ peer }) {
    peer.setHalted(true);
    return () => peer.setHalted(false);
  },
  'other cluster unreadable'({ peer }) {
    peer.setReadable(false);
    return () => peer.setReadable(true);
  },

  'agent killed': (stage) => onAgent(stage, ({ process }) => process.kill()),
  'agent paused': (stage) => onAgent(stage, ({ process }) => process.freeze(stage.ms)),
  'agent cut off': (stage) => onAgent(stage, ({ api }) => api.link.cut(stage.ms)),
  'accidental reboot': ({ node }) => node.host.crash(),
  'power cut': ({ node }) => node.host.powerOff(),
  'node not Ready': ({ node }) => sicken(node),
  'node without its network': ({ node, dice }) => sicken(node, dice.pick(['network', 'daemons'])),
  'host call fails'({ node: { host }, dice, referee }) {
    const call = dice.pick(['status', 'prepare', 'perform', 'reboot', 'reset'] as const);
    referee.truth.troubledHosts.add(host);
    host.failing.set(call, `${call} is out of order`);
    return () => host.failing.delete(call);
  },

  'node added': ({ machines, cluster }) => cluster.nodes.size < MOST_NODES && void machines.add(),
  'node deleted': ({ machines, node, cluster }) =>
    cluster.nodes.size > 1 && machines.remove(node.name),
  'node replaced'({ machines, node }) {
    machines.remove(node.name);
    void machines.add(node.name);
  },
  'node marked for removal'({ machines, referee, dice }) {
    const healthy = referee.truth.history.current.samples.filter((is) => is.healthy && is.watched);
    return healthy.length > 0 && machines.retire(dice.pick(healthy).node.name);
  },
  'Node re-created'({ machines, node, referee: { truth } }) {
    // A running leader finds a lost ledger at its next resync.
    const isRebuilt =
      truth.history.lastLookBefore(Infinity) > (truth.ledgerLostAt ?? -Infinity) + MINUTE;
    return (isRebuilt || !node.state.intent?.claim) && machines.reregister(node.name);
  },
  'node relabelled': ({ machines, node }) => machines.relabel(node.name),

  'cordon by an administrator'({ machines, node }) {
    if (node.state.cordoned) return false;
    machines.cordon(node.name, true);
    return () => machines.cordon(node.name, false);
  },
  'uncordon by an administrator'({ machines, node }) {
    if (!node.state.cordoned) return false;
    return machines.cordon(node.name, false);
  },
  'cordon taken over by an administrator'({ machines, node }) {
    if (!node.state.cordoned) return false;
    machines.cordon(node.name, false);
    machines.cordon(node.name, true);
    return () => machines.cordon(node.name, false);
  },
  'node held'({ machines, node }) {
    machines.annotate(node.name, HOLD, 'under repair');
    return () => machines.annotate(node.name, HOLD, null);
  },
  'intent removed'({ machines, node, referee }) {
    const isInLedger = referee.truth.ledgerLostAt === undefined;
    return isInLedger && !!node.state.intent && machines.annotate(node.name, INTENT, null);
  },
  'writes refused'({ cluster, referee, node, dice, note }) {
    const refuses = dice.pick(POLICIES);
    const admit: Admission = (manager, resource, { name }, patch) => {
      if (manager !== FIELD_MANAGER || resource !== NODES || name !== node.name) return;
      if (!refuses(patch as NodePatch)) return;
      referee.truth.refused.add(name);
      note('a write to a Node is refused');
      throw new ApiError(403, `nodes "${name}" is forbidden: a policy denied the request`);
    };
    cluster.admissions.add(admit);
    referee.truth.policies.set(admit, node.name);
    return () => {
      cluster.admissions.delete(admit);
      referee.truth.policies.delete(admit);
    };
  },
  'rollout held'({ cluster: { api, name } }) {
    const hold = (reason: string | null): void =>
      void api.sync.patch(ROLLOUTS, { name }, { metadata: { annotations: { [HOLD]: reason } } });
    hold('incident');
    return () => hold(null);
  },

  'pod lands on a node': landPod,
  'pod lands unseen'(stage) {
    for (const stream of stage.controller?.api.streams ?? []) {
      if (stream.resource === PODS) stream.stall();
    }
    return landPod(stage);
  },
  'PDB allows nothing'({ apps }) {
    const app = apps.all.find(({ maxUnavailable }) => maxUnavailable);
    if (!app) return false;
    const allow = (count: number | undefined): void => {
      app.maxUnavailable = count;
      apps.wake();
    };
    const { maxUnavailable } = app;
    allow(0);
    return () => allow(maxUnavailable);
  },
  'gate fails'({ gates, dice }) {
    const gate = dice.pick(GATES);
    gates.set(gate, dice.pick(['wait', 'wait', 'fail'] as const));
    return () => gates.delete(gate);
  },
};

/** Every seed has one of these: each tells only at the right moment, which is rare. */
export const FEATURED = [
  'node held',
  'writes refused',
  'intent removed',
  'ledger restored',
  'node marked for removal',
  'gate fails',
];

/** A person may forget to undo these. Then they last until osroll's advice says to. */
export const FORGETTABLE = ['node held', 'cordon by an administrator', 'writes refused'];

export function faultDurationMs(dice: Dice): number {
  return dice.pick([3, 12, 40, 100, 240]) * SECOND * (0.5 + dice.random());
}

export function deleteLedger(stage: Pick<Stage, 'cluster' | 'referee'>): false | void {
  return mayLoseLedger(stage) && stage.cluster.api.sync.delete(CONFIG_MAPS, LEDGER);
}

/** A claim is kept in the ledger and in its Node's intent. No seed destroys both. */
function mayLoseLedger({ cluster, referee }: Pick<Stage, 'cluster' | 'referee'>): boolean {
  return (
    !referee.truth.existing().some(hasLostIntent) && !!cluster.api.store.get(CONFIG_MAPS, LEDGER)
  );
}

/** It is in a claim that its Node does not show: the intent was removed, or the Node re-created. */
function hasLostIntent({ state, update, host, created }: NodeRecord): boolean {
  if (state.intent?.claim) return !state.object.metadata.annotations?.[INTENT];
  return update?.hostBootId === host.bootId && update.claimedAt < created.at && !state.intent;
}

function sicken({ host }: NodeRecord, lacks?: Lack): false | (() => void) {
  if (!host.isUp || !host.isHealthy || host.lacks) return false;
  const { bootId } = host;
  host.setHealthy(lacks !== undefined, lacks);
  return () => host.bootId === bootId && host.setHealthy(true);
}

function landPod({ apps, node, dice }: Stage): () => void {
  const labels = dice.chance(0.3) ? { [BLOCKING_LABEL]: 'true' } : undefined;
  const pod = apps.addPod('job', node.name, dice.chance(0.8) ? 'Job' : undefined, labels);
  return () => apps.removePod(pod);
}

function onWatch(
  { cluster, controller, node, dice }: Stage,
  harm: (stream: Stream) => void,
): boolean {
  const program = dice.chance(0.75) ? controller : cluster.agents.get(node.host);
  const streams = [...(program?.api.streams ?? [])].filter(({ resource }) =>
    ['nodes', 'pods', dice.pick(['osrollouts', 'poddisruptionbudgets'])].includes(resource.plural),
  );
  if (streams.length > 0) harm(dice.pick(streams));
  return streams.length > 0;
}

function onAgent({ cluster, node }: Stage, harm: (agent: Program) => void): boolean {
  const agent = cluster.agents.get(node.host);
  if (agent) harm(agent);
  return !!agent;
}
