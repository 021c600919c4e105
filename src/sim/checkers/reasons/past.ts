import type { SimHost } from '../../../fakes/host.js';
import { FIELD_MANAGER } from '../../../model/objects.js';
import type { GroupFile } from '../../scenario/file.js';
import type { NodeRecord } from '../../truth/nodes.js';
import type { Truth } from '../../truth/truth.js';
import type { Checker } from '../checker.js';

type Incident = 'uncordoned' | 'before gate' | 'after gate' | 'failed';

/** A cordon, or one request: until the agent takes it up, or until it is done. */
export type Wait = 'cordoned' | 'unanswered' | 'unfinished';

interface Span {
  /** Tells the wait that is under way, if one is, from the next. */
  readonly key: string | undefined;
  readonly since: number;
  /** Of those before it. */
  readonly longestMs: number;
}

/** What has happened, for the reasons that a node keeps after their cause is gone. */
export class Past implements Checker {
  /** When a soak gate last did not pass. */
  soakRefusedAt = -Infinity;
  /** Whether a hook's `end` has ever said no, or not yet. */
  hasRefusedEnd = false;
  private readonly incidents = new Map<SimHost, Set<Incident>>();
  /** By host, which keeps them when its Node is re-created. */
  private readonly waits = new Map<SimHost, Map<Wait, Span>>();
  /** By pool. */
  private readonly claimEnds = new Map<string | undefined, number>();

  constructor(private readonly truth: Truth) {}

  had({ host }: NodeRecord, incident: Incident): boolean {
    return !!this.incidents.get(host)?.has(incident);
  }

  claimEndedAt({ pool }: GroupFile): number {
    return this.claimEnds.get(pool) ?? -Infinity;
  }

  longestMs({ host }: NodeRecord, wait: Wait): number {
    const { key, since = 0, longestMs = 0 } = this.waits.get(host)?.get(wait) ?? {};
    return Math.max(longestMs, key === undefined ? 0 : this.truth.now().at - since);
  }

  node: Checker['node'] = (node, before, manager) => {
    const { intent, report, cordoned } = node.state;
    if (before?.cordoned && !cordoned && manager !== FIELD_MANAGER) this.add(node, 'uncordoned');
    if (before?.intent?.claim && (node.deleted || !intent?.claim))
      this.endClaim(before.intent.claim.group);
    const isRecreated = !before && this.waits.has(node.host);
    if (isRecreated) this.add(node, 'uncordoned');
    const isAnswered = report?.id === intent?.id;
    this.follow(node, 'cordoned', cordoned ? 'cordoned' : undefined);
    this.follow(node, 'unanswered', isAnswered ? undefined : intent?.id);
    this.follow(
      node,
      'unfinished',
      isAnswered && report?.state !== 'busy' ? undefined : intent?.id,
    );
  };

  gate: Checker['gate'] = ({ phase, node: name }, { outcome }) => {
    if (outcome === 'pass') return;
    if (phase === 'soak') this.soakRefusedAt = this.truth.now().at;
    const node = this.truth.existing().find((is) => is.name === name);
    if (node && phase !== 'soak') this.add(node, `${phase} gate`);
  };

  hook: Checker['hook'] = ({ phase }, { outcome }) => {
    if (phase === 'end' && outcome !== 'pass') this.hasRefusedEnd = true;
  };

  event: Checker['event'] = ({ type, group, nodeUid = '' }) => {
    if (['updated', 'returned', 'failed'].includes(type)) this.endClaim(group);
    const node = this.truth.nodes.get(nodeUid);
    if (node && type === 'failed') this.add(node, 'failed');
  };

  private follow(node: NodeRecord, wait: Wait, key: string | undefined): void {
    const waits = this.waits.get(node.host) ?? new Map<Wait, Span>();
    this.waits.set(node.host, waits);
    if (waits.get(wait)?.key === key) return;
    waits.set(wait, { key, since: this.truth.now().at, longestMs: this.longestMs(node, wait) });
  }

  private endClaim(group: string | undefined): void {
    this.claimEnds.set(this.truth.groupNamed(group)?.pool, this.truth.now().at);
  }

  private add({ host }: NodeRecord, incident: Incident): void {
    this.incidents.set(host, (this.incidents.get(host) ?? new Set<Incident>()).add(incident));
  }
}
