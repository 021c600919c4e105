import * as z from 'zod/mini';
import {
  countSchema,
  decodeAnnotation,
  idSchema,
  lineSchema,
  timeSchema,
  versionSchema,
  type Decoded,
} from './decode.js';
import { ACTIONS, REBOOT_CAUSES } from './protocol.js';

const undoSchema = z.object({
  cordon: z.boolean(),
  labels: z.array(z.string()),
  annotations: z.array(z.string()),
  /** The values that some of those annotations had before. */
  restore: z.optional(z.record(z.string(), z.string())),
});

/** One `reboot.request`. `since` tells it from an earlier one that had the same text. */
const requestSchema = z.object({ text: z.string(), since: z.optional(timeSchema) });

const intentSchema = z.object({
  protocol: z.int(),
  /** Unique to this request. The agent answers each id once. */
  id: idSchema,
  wanted: z.enum(ACTIONS),
  target: z.optional(versionSchema),
  previous: z.optional(versionSchema),
  /** The boot that the request starts from, as the agent reported it. */
  bootId: z.optional(idSchema),
  /** A plain reboot: nothing is downloaded, armed or disarmed. */
  rebootOnly: z.optional(z.boolean()),
  /** The agent reports its uptime anew when that passes this. */
  maxUptimeSeconds: z.optional(z.number()),

  // The agent ignores the rest. It is here so that the ledger need not hold idle nodes.

  /** Present exactly while the node is claimed, with enough to rebuild a lost claim. */
  claim: z.optional(
    z.object({
      id: idSchema,
      group: z.string(),
      attempt: z.int(),
      kubeletBootId: z.string(),
      isReattached: z.optional(z.boolean()),
    }),
  ),
  /** A canary keeps the autoscalers' opt-outs after its claim, until it has soaked. */
  guard: z.optional(z.boolean()),
  /** The reboot that the claim is also for. */
  cause: z.optional(z.enum(REBOOT_CAUSES)),
  request: z.optional(requestSchema),
  /** The last `reboot.request` for which osroll rebooted this node. */
  rebooted: z.optional(requestSchema),
  undo: z.optional(undoSchema),
  /** The DaemonSets whose pods were Ready before the last drain, as `namespace/name`. */
  daemons: z.optional(z.array(z.string())),
  /** osroll's last move of this node, which `onFailure: rollback` reverses. */
  moved: z.optional(
    z.object({
      from: versionSchema,
      to: versionSchema,
      /** The attempt in which it had to be made again, because the host had left `to`. */
      repeatedIn: z.optional(z.int()),
    }),
  ),
  /** Why the last try at `target` ended early or failed. */
  setback: z.optional(
    z.object({
      code: z.string(),
      message: lineSchema,
      group: z.optional(z.string()),
      target: versionSchema,
      attempt: z.int(),
      count: countSchema,
      retryAt: z.optional(timeSchema),
      failed: z.optional(z.boolean()),
    }),
  ),
});

/** What the controller wants of a node. Only the controller writes it. */
export type Intent = z.infer<typeof intentSchema>;
export type Undo = z.infer<typeof undoSchema>;
export type Setback = NonNullable<Intent['setback']>;

const forgivingSchema = z.extend(intentSchema, {
  moved: z.catch(intentSchema.shape.moved, undefined),
  setback: z.catch(intentSchema.shape.setback, undefined),
});

/** A spoilt note on the node's past is left out, so that the request and its `undo` still count. */
export function decodeIntent(text: string): Decoded<Intent> {
  return decodeAnnotation(forgivingSchema, text);
}

export function decodeUndo(text: string | undefined): Undo | undefined {
  return text === undefined ? undefined : decodeAnnotation(undoSchema, text).value;
}

/** Why `decodeIntent` leaves out all or a part of this text, if it does. */
export function intentProblem(text: string): string | undefined {
  return decodeAnnotation(intentSchema, text).problem;
}
