import { isCommitted } from '../../ledger/claim.js';
import { REASONS, type Hold } from '../../ledger/reasons.js';
import type { NodeView } from '../../model/views.js';
import type { Admission } from '../admission/admission.js';
import { Budgets } from '../admission/budget.js';
import { awaitsPredownload } from '../admission/download.js';
import type { Scope } from '../admission/rule.js';
import { isDisarmed } from '../claim/returning.js';
import type { Facts, GroupView } from '../facts.js';
import { goalFor } from '../group/direction.js';
import { failureOf } from '../group/failures.js';
import { abandonedHold, joinedLaterHold } from '../group/replacements.js';
import { downloadLimit } from '../node/downloads.js';
import { illness } from '../node/health.js';
import { dueNodes } from '../reboot/due.js';
import { skipHold } from '../orders/holds.js';
import type { GroupStatus, NodeStatus } from './status.js';
import { mayBeStuck, stuckHold } from './stuck.js';

/** The cause comes before its consequence: a dependant's stall tells less than any other. */
export function firstStall(
  hold: Hold | undefined,
  groups: readonly Pick<GroupStatus, 'stall'>[],
): Hold | undefined {
  if (hold && REASONS[hold.code].stalls) return hold;
  const stalls = groups.flatMap(({ stall }) => stall ?? []);
  return stalls.find(({ code }) => REASONS[code].cause !== 'dependency') ?? stalls[0];
}

/** Finds what only a person can lift. */
export class Stalls {
  /** By node: why it stays as it is until someone acts. */
  private readonly stuck = new Map<string, Hold>();
  private readonly behindPdb = new Set<string>();
  /** The controller's own node, where that only waits for others to have had their turn. */
  private readonly goesLast: string | undefined;
  private budgets: Budgets | undefined;

  constructor(
    private readonly facts: Facts,
    admission: Admission,
    statuses: readonly NodeStatus[],
  ) {
    const ownName = facts.controllerPod?.node;
    const own = statuses.find(({ name }) => name === ownName);
    const isAhead = ({ name, group }: NodeStatus): boolean =>
      group === own?.group && isNextInLine(facts, admission, name);
    if (own?.hold?.code === 'Queued' && statuses.some(isAhead)) this.goesLast = own.name;
    for (const { name, hold } of statuses) {
      if (hold?.code === 'PdbExhausted') this.behindPdb.add(name);
      const node = facts.input.fleet.nodes.get(name);
      const cause = node && mayBeStuck(node, hold) && stuckHold(facts, node, hold);
      if (cause)
        this.stuck.set(name, {
          code: cause.code,
          message: `${name}: ${cause.message}`,
          nodes: [name],
        });
    }
  }

  /** A group stalls by its own hold, or when every node that it waits for is stuck or behind one. */
  of(view: GroupView, hold: Hold | undefined): Hold | undefined {
    const { members, progress } = view;
    if (hold && !hold.nodes && REASONS[hold.code].stalls) return hold;
    const abandoned = abandonedHold(this.facts, view);
    const missed = missedBySoak(this.facts, view);
    if (abandoned || this.stuck.size + missed.length === 0) return abandoned;
    const canary = hold?.code === 'CanaryPending' ? this.stuckCanary(view) : undefined;
    if (canary) return canary;

    const claimed = this.facts.claimsOf(view).map((claim) => this.facts.nodeOf(claim));
    const troubled = [...progress.failures, ...(progress.ailing ?? [])].flatMap((one) => {
      const node = this.facts.nodeOf(one);
      return node && members.all.has(node) ? [node] : [];
    });
    let first: Hold | undefined;
    for (const node of [
      ...claimed,
      ...troubled,
      ...members.unverified.nodes,
      ...members.offTarget.nodes,
      ...dueNodes(view),
      ...missed,
    ]) {
      if (node && joinedLaterHold(this.facts, { view, node })) continue;
      if (node && (skipHold(this.facts, node) || node.name === this.goesLast)) continue;
      const cause =
        node &&
        (this.stuck.get(node.name) ??
          (missed.includes(node)
            ? lostDaemonHold(this.facts, view, node)
            : this.blockerOf(view, node)));
      // The replica that its PDB lacks may well be on the dead node.
      if (!cause && node && first?.code === 'NodeDown' && this.behindPdb.has(node.name)) continue;
      if (!cause) return undefined;
      first ??= cause;
    }
    return first;
  }

  /** One that the rest wait for: it is past its commit point, or has to be moved again. */
  private stuckCanary(view: GroupView): Hold | undefined {
    const { members, progress } = view;
    const names = [
      ...members.relapsed.nodes
        .filter(({ uid }) => !failureOf(progress, uid))
        .map(({ name }) => name),
      ...this.facts
        .claimsOf(view)
        .filter((claim) => isCommitted(claim) && !claim.endReason)
        .map(({ node }) => node),
    ];
    return names.map((name) => this.stuck.get(name)).find(Boolean);
  }

  /** The stuck node for which this one finds no slot. */
  private blockerOf(view: GroupView, node: NodeView): Hold | undefined {
    const goal = goalFor(view, node);
    const claim = this.facts.ledger.claims.get(node.uid);
    if (!goal || (claim && !isDisarmed(claim, node))) return undefined;
    this.budgets ??= new Budgets(this.facts, this.stuck);
    const full =
      this.budgets.sizeHold(view, node, goal) ?? this.budgets.placeHold(view, node, goal);
    if (full) return this.stuck.get(full.nodes?.[0] ?? '');
    return awaitsPredownload(view, node, goal) ? this.stuckDownload() : undefined;
  }

  /** One of the stuck nodes that have every turn to download. */
  private stuckDownload(): Hold | undefined {
    const { downloads } = this.facts.ledger;
    if (downloads.size < downloadLimit(this.facts)) return undefined;
    const causes = [...downloads.values()].map(({ node }) => this.stuck.get(node));
    return causes.every(Boolean) ? causes[0] : undefined;
  }
}

/** Whether the node keeps its turn while it waits for a place. Its status may show another reason. */
function isNextInLine(facts: Facts, admission: Admission, name: string): boolean {
  const node = facts.input.fleet.nodes.get(name);
  const view = node && facts.groupOf(node);
  const goal = view && goalFor(view, node);
  if (!goal) return false;
  const holdOf = (scope: Scope): Hold | undefined =>
    admission.check('claim', { view, goal, node }, scope).hold;
  return !holdOf('node') && !!holdOf('place');
}

/** The nodes on the version, if a soak waits because none of them is healthy. */
function missedBySoak(facts: Facts, { members, progress }: GroupView): NodeView[] {
  if (progress.completedAt === undefined || progress.soak?.doneAt !== undefined) return [];
  const missed: NodeView[] = [];
  for (const node of members.all) {
    if (!members.isOnTarget(node)) continue;
    if (!illness(facts, node)) return [];
    missed.push(node);
  }
  return missed;
}

/** A DaemonSet's pod does not say since when it is lost, so the soak's wait stands for that. */
function lostDaemonHold(
  facts: Facts,
  { group, progress }: GroupView,
  node: NodeView,
): Hold | undefined {
  const { completedAt = Infinity, soak } = progress;
  const isLasting = soak?.since === undefined && facts.now >= completedAt + group.timeouts.updateMs;
  if (!node.ready || !isLasting) return undefined;
  const message = `${node.name}: The node ${illness(facts, node)}`;
  return { code: 'NodeDown', message, nodes: [node.name] };
}
