import type { SimHost } from '../../fakes/host.js';
import type { Intent } from '../../intent/intent.js';
import type { Report } from '../../intent/report.js';
import type { NodeObject, PodObject } from '../../model/objects.js';
import type { Labels } from '../../rollout/selector.js';
import type { Origin } from '../link.js';
import { HOLD, REMOVAL_TAINT } from '../scenario/file.js';

export const INTENT = 'osroll.dev/intent';
export const REPORT = 'osroll.dev/report';

/** A point in the order of the API server's writes, and its time by the monotonic clock. */
export interface Moment {
  readonly version: number;
  readonly at: number;
}

/** One version of a Node. */
export interface NodeState {
  readonly object: NodeObject;
  readonly labels: Labels;
  readonly cordoned: boolean;
  /** Ready, and not without its network. */
  readonly ready: boolean;
  readonly held: boolean;
  /** An autoscaler has marked it for removal. */
  readonly leaving: boolean;
  readonly bootId?: string;
  /** What osroll asked last, even if someone has removed the annotation since. */
  readonly intent?: Intent;
  readonly report?: Report;
}

/** A host's passage through the commit point. */
export interface Update {
  readonly claim: string;
  readonly pool: string;
  readonly from: string;
  readonly to: string;
  readonly claimedAt: number;
  readonly hostBootId: string;
  readonly kubeletBootId?: string;
  /** The DaemonSet pod that the controller had seen Ready before the drain. */
  readonly daemon?: string;
  /** Its Node has been Ready on a new boot, with the host on the target. */
  verified: boolean;
  /** Its `after` gates, if it has any, have passed. */
  vetted: boolean;
  /** Someone else lifted the cordon. */
  uncordoned: boolean;
  /** Someone removed the intent or the Node, and with it osroll's note that it moved the host. */
  erased: boolean;
  /** osroll has logged a failure, and no success since. */
  failed: boolean;
  /** osroll has logged a failure or a success. Until then, its claim may outlive what the Node shows. */
  isJudged?: boolean;
  hasEverFailed?: boolean;
  releasedAt?: number;
}

export interface NodeRecord {
  readonly name: string;
  readonly uid: string;
  readonly host: SimHost;
  readonly created: Moment;
  state: NodeState;
  /** Since when it has been cordoned or not Ready without a break. */
  out?: Moment & { readonly byOsroll: boolean };
  /** When it last changed its pools or was deleted, and every label that it had before. */
  former?: Moment & { readonly labels: Labels };
  deleted: boolean;
  cordonIsOsrolls?: boolean;
  /** When its Node first showed the latest claim. */
  claimedAt?: number;
  /** Oldest first. A host keeps them when its Node is re-created. */
  readonly updates: Update[];
  /** The last of those. */
  update?: Update;
  /** Its DaemonSet pod. */
  daemon?: { readonly uid: string; readonly readySince?: number };
}

/** A write by a controller to a Node. */
export interface Act extends Origin {
  readonly node: NodeRecord;
  readonly before: NodeState;
  readonly after: NodeState;
}

export function readNode(object: NodeObject, before?: NodeState): NodeState {
  const { metadata, spec, status } = object;
  function parse<T>(key: string, known: T | undefined): T | undefined {
    const text = metadata.annotations?.[key];
    const isKnown = text === undefined || text === before?.object.metadata.annotations?.[key];
    return isKnown ? known : (JSON.parse(text) as T);
  }
  return {
    object,
    labels: metadata.labels ?? {},
    cordoned: spec?.unschedulable === true,
    ready: isTrue(object, 'Ready') && !isTrue(object, 'NetworkUnavailable'),
    held: metadata.annotations?.[HOLD] !== undefined,
    leaving: !!spec?.taints?.some(({ key }) => key === REMOVAL_TAINT),
    bootId: status?.nodeInfo?.bootID,
    intent: parse(INTENT, before?.intent),
    report: parse(REPORT, before?.report),
  };
}

export function isTrue({ status }: NodeObject | PodObject, condition: string): boolean {
  return !!status?.conditions?.some((is) => is.type === condition && is.status === 'True');
}

/** Ready, with its network, and with the DaemonSet pod that it had before its last update. */
export function isHealthy(node: NodeRecord): boolean {
  return node.state.ready && !lacksDaemon(node);
}

export function lacksDaemon({ update, daemon }: NodeRecord): boolean {
  return !!daemon && daemon.uid === update?.daemon && daemon.readySince === undefined;
}

/** Its claim may be open though its Node shows the release: that ends when the verdict is stored. */
export function awaitsVerdict({ update }: NodeRecord): boolean {
  return !!update?.verified && !update.isJudged;
}

export function isActivating({ intent }: NodeState): boolean {
  return intent?.wanted === 'perform-update' || intent?.wanted === 'reboot-update';
}

/** Not the cordon that is put back on a node which is past its commit point. */
export function takesOut(act: Act): boolean {
  const { before, after } = act;
  return !before.cordoned && after.cordoned && !isActivating(before) && !goesOn(act);
}

export function commits(act: Act): boolean {
  return !isActivating(act.before) && isActivating(act.after) && !goesOn(act);
}

/** A re-created Node takes over the claim that its host is in. */
function goesOn({ node, after }: Act): boolean {
  return !!node.update && node.update.claim === after.intent?.claim?.id;
}
