import * as z from 'zod';
import { REBOOT_CAUSES } from '../intent/protocol.js';
import { AS_IS } from '../rollout/version.js';
import type { NewEvent } from './events.js';
import { holdSchema, isFailure } from './reasons.js';

const taskShape = {
  /** The stem of the ids of its intents. */
  id: z.string(),
  node: z.string(),
  nodeUid: z.string(),
  group: z.string(),
  attempt: z.int(),
  from: z.string(),
  to: z.string(),
  /** Why the node is due for a reboot, which an update serves too. */
  cause: z.enum(REBOOT_CAUSES).optional(),
  /** The node runs `to` already, and is only rebooted. */
  rebootOnly: z.boolean().optional(),
  /** The `reboot.request` that its boot answers. */
  request: z.object({ text: z.string(), since: z.number().optional() }).optional(),
  /** What the host came back with, where `to` is `AS_IS`. */
  booted: z.string().optional(),
  /** The revision that started it. A later commit does not take the credit. */
  sourceCommit: z.string().optional(),
  generation: z.int().optional(),
  /** The commit that set `to`. */
  targetCommit: z.string().optional(),
  /** When the current phase began. */
  since: z.number(),
  /** Why it is ending without an update. */
  endReason: holdSchema.optional(),
  /** How often in a row that has happened. */
  setbacks: z.int().optional(),
};

export const downloadSchema = z.object(taskShape);

/** A predownload. It holds no slot. */
export type Download = Readonly<z.infer<typeof downloadSchema>>;

/** The phases on a claim's way forward, in order. `planner/claim/machine.ts` says what each does. */
const BEFORE_COMMIT = [
  'gating',
  'opening',
  'confirming',
  'draining',
  'servicing',
  'drained',
] as const;
const FORWARD = [...BEFORE_COMMIT, 'activating', 'booted', 'checking'] as const;
const ENDING = ['disarming', 'releasing'] as const;

export type ForwardPhase = (typeof FORWARD)[number];
export type EndingPhase = (typeof ENDING)[number];
export type Phase = ForwardPhase | EndingPhase;

const detailsSchema = z.object({
  ...taskShape,
  claimedAt: z.number(),
  /** The other group that has come to select the node, which a deleted Node no longer tells. */
  heir: z.string().optional(),
  /** When the cordon was seen to have landed, and `started` was logged. */
  startedAt: z.number().optional(),
  /** When the node was seen to be out of its load balancers. */
  excludedAt: z.number().optional(),
  window: z.string().optional(),
  /** The boot that it starts from, according to the agent and to the kubelet. */
  bootId: z.string(),
  kubeletBootId: z.string(),
  /** Tells the same machine from a replacement, if its Node is deleted and registers again. */
  machineId: z.string().optional(),
  /** Marks that the Node had before, for when its intent is lost with the record of osroll's own. */
  foreignMarks: z.array(z.string()).optional(),
  /** It took over osroll's cordon from a claim that had failed. */
  keptCordon: z.boolean().optional(),
  /** The DaemonSets whose pods were Ready before the drain, and must be again. */
  daemons: z.array(z.string()).optional(),
  /** While the node is unhealthy after it was verified. */
  unhealthySince: z.number().optional(),
  /** It was marked for removal while it was Ready, so its end says nothing of the version. */
  doomed: z.boolean().optional(),
  /** Its Node registered again after the commit point, without the agent's report. */
  isReattached: z.boolean().optional(),
  /** The node failed but runs the version, and a new attempt only judges it again. */
  recheck: z.boolean().optional(),
  /** The UIDs of pods that came after the cordon. */
  arrivals: z.array(z.string()).optional(),
  /** An evicted pod could come back, so the node must be seen to stay empty, from this time. */
  mayRefill: z.boolean().optional(),
  emptySince: z.number().optional(),
  /** The PersistentVolumeClaims of the pods that left, with the volumes that they are bound to. */
  volumes: z.array(z.object({ claim: z.string(), volume: z.string().optional() })).optional(),
  /** A pod whose eviction a webhook denies, with its first words, for `explain` to quote. */
  denied: z.object({ uid: z.string(), message: z.string() }).optional(),
  /** The UIDs of pods that were deleted under `drain.forceAfter`. */
  forced: z.array(z.string()).optional(),
  /** The cordon made an operator act, as with a database's switchover. */
  isCostly: z.boolean().optional(),
  skipDrain: z.boolean().optional(),
  rollback: z.boolean().optional(),
  /** osroll's last move of the node was to this same version. */
  isReapply: z.boolean().optional(),
  /** The node had not predownloaded. */
  needsStagedEvent: z.boolean().optional(),
  /** What the gates last said, unless they passed. */
  gateMessage: z.string().optional(),
  /** The hooks whose `start` has passed, and the one that is being called, with what it last said. */
  startedHooks: z.array(z.string()).optional(),
  startingHook: z.object({ name: z.string(), message: z.string() }).optional(),
  /** Its `after` gates wait for hooks to end. */
  awaitsHooks: z.boolean().optional(),
});

/** Every field, unset. Claims that begin as this share one shape, which V8 reads much faster. */
export const BLANK_CLAIM: Partial<ClaimDetails> = Object.fromEntries(
  Object.keys(detailsSchema.shape).map((field) => [field, undefined]),
);

export const claimSchema = z.discriminatedUnion('phase', [
  detailsSchema.extend({ phase: z.enum(FORWARD) }),
  detailsSchema.extend({ phase: z.enum(ENDING), leftAt: z.enum(FORWARD) }),
]);

/** The right to take one node out of service. It holds a slot of every budget. */
export type Claim = ClaimDetails & ClaimState;

export type ClaimDetails = Readonly<z.infer<typeof detailsSchema>>;

export type ClaimState =
  | { readonly phase: ForwardPhase }
  /** `leftAt` is how far it had come. */
  | { readonly phase: EndingPhase; readonly leftAt: ForwardPhase };

export type Task = Claim | Download;

/** An event about a task's node, under the revision that started the task. */
export function taskEvent(task: Download, event: NewEvent): NewEvent {
  const { sourceCommit, generation, targetCommit, group, node, nodeUid, from, cause } = task;
  return Object.assign(
    {
      type: event.type,
      sourceCommit,
      generation,
      targetCommit,
      group,
      node,
      nodeUid,
      from,
      to: versionAfter(task),
    },
    cause && { cause },
    event,
  );
}

/** The version on which the task leaves its node. */
export function versionAfter({ from, to, booted }: Download): string {
  return to === AS_IS ? (booted ?? from) : to;
}

export function furthestPhase(claim: ClaimState): ForwardPhase {
  return 'leftAt' in claim ? claim.leftAt : claim.phase;
}

export function hasReached(claim: ClaimState, phase: ForwardPhase): boolean {
  return FORWARD.indexOf(furthestPhase(claim)) >= FORWARD.indexOf(phase);
}

/** Past the commit point: the host was told to arm its next boot. */
export function isCommitted(claim: ClaimState): boolean {
  return hasReached(claim, 'activating');
}

export function hasFailed({ endReason }: Claim): boolean {
  return endReason !== undefined && isFailure(endReason);
}
