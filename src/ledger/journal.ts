import * as z from 'zod';
import { DAY } from '../base/duration.js';
import { LAST_TIME } from '../base/text.js';
import { eventSchema, type NewEvent, type RolloutEvent } from './events.js';

/** More than a ledger can hold, so that no id of a lost event is used again. */
const IDS_SKIPPED_AT_A_GAP = 100_000;

/** An event's time names its file on the status branch, so a stored one must be a real time. */
export const pendingEventSchema = eventSchema.extend({ time: z.iso.datetime() });

export const journalSchema = z.object({
  /** False until the status branch has been read: before that, the ids are provisional. */
  anchored: z.boolean(),
  /** Why the ledger before this one was given up, until that is logged. */
  lost: z.string().optional(),
  nextId: z.int(),
  /**
   * The last id that the ledger had given out when this leader found it. It is kept until the
   * status branch has been read, which shows whether the ledger had missed anything.
   */
  inheritedThrough: z.int().optional(),
  /** The status branch's cursor, as last seen. */
  pushedThrough: z.int(),
  /** Why the last fetch of, or push to, the status branch failed. `osroll status` shows it. */
  pushProblem: z.string().optional(),
  /** What the forge's API refuses or fails to do. `osroll status` shows it. */
  forgeProblem: z.string().optional(),
  lastTime: z.number().min(0).max(LAST_TIME),
  events: z.array(pendingEventSchema),
});

/** The events that have not reached Git yet. */
export type Journal = Readonly<z.infer<typeof journalSchema>>;

/** Times never go back, even if the clock does, so the daily files keep the order of the ids. */
export function append(journal: Journal, events: readonly NewEvent[], now: number): Journal {
  const lastTime = Math.max(now, journal.lastTime);
  const time = new Date(lastTime).toISOString();
  const added = events.map((event, index) => ({ id: journal.nextId + index, time, ...event }));
  return {
    ...journal,
    lastTime,
    nextId: journal.nextId + added.length,
    events: [...journal.events, ...added],
  };
}

/** Marks a journal that was read from the store, where anyone may have put an old copy. */
export function inherit(journal: Journal): Journal {
  if (!journal.anchored || journal.inheritedThrough !== undefined) return journal;
  return { ...journal, inheritedThrough: journal.nextId - 1 };
}

/** Whether the branch has events that this ledger never had: it is new, or was restored. */
export function isBehind(journal: Journal, cursor: number): boolean {
  return !journal.anchored || cursor > (journal.inheritedThrough ?? journal.nextId - 1);
}

/** Brings the journal in line with the cursor on the status branch, and logs any gap between them. */
export function followCursor(journal: Journal, cursor: number, now: number): Journal {
  if (isBehind(journal, cursor)) return anchor(journal, cursor, now);
  if (cursor === journal.pushedThrough && journal.inheritedThrough === undefined) return journal;
  const events = journal.events.filter((event) => event.id > cursor);
  const followed = { ...journal, inheritedThrough: undefined, pushedThrough: cursor, events };
  if (cursor >= journal.pushedThrough) return followed;
  const message = `The status branch was rewritten: it no longer has events ${cursor + 1} to ${journal.pushedThrough}`;
  return append(followed, [{ type: 'gap', message }], now);
}

/** Makes a journal that is behind the branch one of a lost ledger: its unpushed events have no ids yet. */
export function unanchor(journal: Journal, cursor: number): Journal {
  const { inheritedThrough = 0, ...kept } = journal;
  // Only an inherited event can be on the branch. A later one merely shares its id with one there.
  const events = journal.events.filter(({ id }) => id > Math.min(cursor, inheritedThrough));
  const lost = journal.lost ?? (journal.anchored ? 'is older than the status branch' : undefined);
  return { ...kept, anchored: false, lost, events };
}

/** Gives the unpushed events their final ids, above the cursor. */
function anchor(journal: Journal, cursor: number, now: number): Journal {
  const { lost, ...kept } = unanchor(journal, cursor);
  if (cursor === 0 && lost === undefined) return { ...kept, anchored: true };
  const unpushed = kept.events;
  const gap = {
    time: unpushed[0]?.time ?? new Date(Math.max(now, journal.lastTime)).toISOString(),
    type: 'gap',
    message: `The ledger ${lost ?? 'was missing'}: events after ${cursor} may be lost`,
  };
  // The time of day keeps two ledgers from giving out the same ids:
  // 1. A ledger is lost. The next one starts at this cursor, and announces its events.
  // 2. That one is lost too, before its first push.
  // 3. The third starts at the same cursor, but at another time.
  const firstId = cursor + IDS_SKIPPED_AT_A_GAP + Math.floor(now % DAY);
  const events = [gap, ...unpushed].map((event, index): RolloutEvent =>
    Object.assign({ id: 0 }, event, { id: firstId + index }),
  );
  return {
    ...kept,
    anchored: true,
    pushedThrough: cursor,
    nextId: firstId + events.length,
    lastTime: Math.max(now, journal.lastTime),
    events,
  };
}
