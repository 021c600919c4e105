import { sameJson } from '../../base/same-json.js';
import type { PublishedGroup } from '../../ledger/published.js';
import type { Members } from '../../model/fleet.js';
import type { Group } from '../../rollout/rollout.js';
import { matches } from '../../rollout/selector.js';
import { sameVersion } from '../../rollout/version.js';
import type { Draft } from '../draft.js';
import type { Facts } from '../facts.js';
import { addFailures, halt } from './failures.js';

// Halts follow the nodes, through edits that rename a group or cut it anew, and through new labels.

export interface Predecessor<T> {
  readonly record: T;
  /** `all`: the very same nodes, so it is a rename. Otherwise, how many of the group's it had. */
  readonly had: 'all' | 'most' | 'some';
}

/** The records of the groups from which this one has gained nodes. One that had most comes first. */
export function predecessorsOf<T extends PublishedGroup>(
  facts: Facts,
  members: Members,
  records: readonly T[],
): Predecessor<T>[] {
  const own = records.find(({ name }) => name === members.group.name);
  const gained = [...members.all].filter(
    ({ labels }) => !own || (own.selector && !matches(own.selector, labels)),
  );
  const former = own ? undefined : records.find((is) => isFormerName(facts, is, members.group));
  // Only its selector shows that a group without nodes was renamed.
  if (former && members.all.size === 0) return [{ record: former, had: 'all' }];
  const found: Predecessor<T>[] = [];
  for (const record of records) {
    // A rename gains nothing from a group that overlapped with it before.
    if (former && sameJson(facts.index.groups.get(record.name)?.group.selector, record.selector))
      continue;
    const { selector } = record;
    const shared = selector ? gained.filter(({ labels }) => matches(selector, labels)).length : 0;
    if (shared === 0) continue;
    const isRename = shared === members.all.size && nodesOf(facts, record).length === shared;
    if (shared > members.all.size / 2) found.unshift({ record, had: isRename ? 'all' : 'most' });
    else found.push({ record, had: 'some' });
  }
  return found;
}

/** What a new group takes over from one that had most of its nodes: all but what it has not earned. */
export function historyOf<T extends PublishedGroup & { completedAt?: number }>(
  { record, had }: Predecessor<T>,
  name: string,
): (PublishedGroup & Partial<T>) | undefined {
  if (had === 'some') return undefined;
  const failures = record.failures.map((failure) => ({ ...failure, passedTo: undefined }));
  if (had === 'all') return { ...record, name, failures };
  // A halt that came after completion starts no rollback, here as there.
  const completedAt = record.halted ? record.completedAt : undefined;
  const unearned = { promoted: [], canary: undefined, soak: undefined, completedAt };
  return { ...record, name, failures, ...unearned };
}

export function inheritHalts(
  draft: Draft,
  name: string,
  predecessors: readonly Predecessor<PublishedGroup>[],
): void {
  for (const { record } of predecessors) {
    const progress = draft.ledger.groups.get(name);
    if (!progress || !sameVersion(record.version, progress.version)) continue;
    addFailures(draft, name, record.failures);
    if (record.halted) halt(draft, name);
  }
}

/** Counts a failure, once, in the group that its node has moved to. */
export function passFailuresOn(draft: Draft): void {
  for (const { name, version, failures } of draft.ledger.groups.values()) {
    for (const failure of failures) {
      const node = draft.nodeOf(failure);
      const heir = node && draft.groupOf(node)?.progress;
      if (!heir || heir.name === name || heir.name === failure.passedTo) continue;
      const progress = draft.ledger.groups.get(name);
      if (!progress || !sameVersion(heir.version, version)) continue;
      const passed = { ...failure, passedTo: heir.name };
      const marked = progress.failures.map((one) =>
        one.nodeUid === failure.nodeUid ? passed : one,
      );
      draft.noteProgress(name, { failures: marked });
      addFailures(draft, heir.name, [failure]);
    }
  }
}

/** Whether other groups have all the nodes of one that is out of the file, and so its halt. */
export function isTakenOver(facts: Facts, record: PublishedGroup): boolean {
  const names = nodesOf(facts, record);
  const hasHeir = (name: string): boolean =>
    facts.index.groupsOf(name).some(({ version }) => sameVersion(version, record.version));
  if (names.length > 0) return names.every(hasHeir);
  return !!facts.rollout?.groups.some(
    (group) => isFormerName(facts, record, group) && sameVersion(group.version, record.version),
  );
}

function isFormerName({ index }: Facts, record: PublishedGroup, { selector }: Group): boolean {
  return !index.groups.has(record.name) && sameJson(record.selector, selector);
}

function nodesOf({ input }: Facts, { selector }: PublishedGroup): string[] {
  if (!selector) return [];
  return [...input.fleet.nodes.values()]
    .filter(({ labels }) => matches(selector, labels))
    .map(({ name }) => name);
}
