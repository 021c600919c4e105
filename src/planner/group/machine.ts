import type { Progress, Soak } from '../../ledger/progress.js';
import type { Members } from '../../model/fleet.js';
import type { Group } from '../../rollout/rollout.js';
import { withoutVersion, withVersion } from '../../rollout/version-list.js';
import type { Draft, FromMachine } from '../draft.js';
import { awaitsCanary } from './direction.js';
import { cohortEnd, historyForNewTarget } from './history.js';

// The state machine of a group. Nothing else writes the fields from which its phase is read.

export type GroupPhase = 'canary' | 'rolling' | 'soaking' | 'soaked' | 'halted' | 'rollbackFailed';

const RUNNING = ['canary', 'rolling', 'soaking', 'soaked'] as const;
const STOPPED = ['halted', 'rollbackFailed'] as const;

/** What each transition is given. */
interface Causes {
  retry: number;
  soakCanary: Soak | undefined;
  complete: number;
  soak: Soak;
  promote: undefined;
  prove: string[];
  reopen: undefined;
  halt: undefined;
  failRollback: string;
  handOver: undefined;
}

interface GroupTransition<Cause> {
  /** In any other phase it does nothing. */
  readonly from: readonly GroupPhase[];
  /** How the manual's diagram shows it. Without this it only keeps a record. */
  readonly edge?: {
    readonly from?: readonly GroupPhase[];
    readonly to: GroupPhase;
    readonly when: string;
  };
  apply(progress: Progress, cause: Cause): Partial<Progress>;
}

export const GROUP_MACHINE: { readonly [Name in keyof Causes]: GroupTransition<Causes[Name]> } = {
  soakCanary: {
    from: ['canary', ...STOPPED],
    edge: { from: ['canary'], to: 'rolling', when: 'the canaries have soaked' },
    apply: (_, canary) => ({ canary }),
  },
  complete: {
    from: ['canary', 'rolling'],
    edge: { to: 'soaking', when: 'the cohort is on target' },
    apply: ({ proven = [], version }, now) => ({
      completedAt: now,
      proven: withVersion(proven, version),
    }),
  },
  soak: {
    from: ['soaking', ...STOPPED],
    edge: { from: ['soaking'], to: 'soaked', when: 'healthy for the whole soak' },
    apply: (_, soak) => ({ soak }),
  },
  promote: {
    from: ['soaked'],
    apply: ({ promoted, reverted, unsoaked, version }) => ({
      unsoaked: unsoaked && withoutVersion(unsoaked, version),
      promoted: withVersion(promoted, version),
      reverted: withoutVersion(reverted, version),
    }),
  },
  prove: { from: [...RUNNING, ...STOPPED], apply: (_, proven) => ({ proven }) },
  /** A version that kills nodes in its soak has not completed, so `onFailure: rollback` applies. */
  reopen: { from: ['soaking'], apply: () => ({ completedAt: undefined, soak: undefined }) },
  halt: {
    from: RUNNING,
    edge: { to: 'halted', when: 'too many failures' },
    apply: (progress) => ({ halted: true, ...withoutTrust(progress) }),
  },
  failRollback: {
    from: STOPPED,
    edge: { from: ['halted'], to: 'rollbackFailed', when: 'a node fails on its way back' },
    apply: (_, rollbackFailure) => ({ rollbackFailure }),
  },
  /** The group is out of the file, and its heirs have the failed rollback or have cleared it. */
  handOver: { from: [...RUNNING, ...STOPPED], apply: () => ({ rollbackFailure: undefined }) },
  retry: {
    from: [...RUNNING, ...STOPPED],
    edge: { from: STOPPED, to: 'rolling', when: 'a higher attempt (or where it had stopped)' },
    apply: (_, attempt) => ({
      attempt,
      halted: false,
      failures: [],
      rollbackFailure: undefined,
      ailing: undefined,
      drained: undefined,
    }),
  },
};

export function groupPhase(progress: Progress, group: Group | undefined): GroupPhase {
  if (progress.halted) return progress.rollbackFailure ? 'rollbackFailed' : 'halted';
  if (progress.completedAt !== undefined)
    return progress.soak?.doneAt === undefined ? 'soaking' : 'soaked';
  return group && awaitsCanary({ group, progress }) ? 'canary' : 'rolling';
}

/** Makes a transition, and says whether the group's phase allowed it. */
export function moveGroup<Name extends keyof Causes>(
  draft: Draft,
  name: string,
  transition: Name,
  cause: Causes[Name],
): boolean {
  const progress = draft.ledger.groups.get(name);
  const entry = GROUP_MACHINE[transition];
  if (!progress || !entry.from.includes(groupPhase(progress, draft.group(name)?.group)))
    return false;
  store(draft, { ...progress, ...entry.apply(progress, cause) });
  return true;
}

/** Starts the machine afresh, from any phase, for the group's new version. */
export function targetGroup(draft: Draft, members: Members, targetCommit?: string): Progress {
  const before = draft.ledger.groups.get(members.group.name);
  return store(draft, {
    ...historyForNewTarget(before, members),
    targetCommit,
    acceptedAt: draft.now,
    cohortUntil: cohortEnd(draft.input.fleet, members),
    nodeTimesMs: before?.nodeTimesMs ?? [],
    freedAt: before?.freedAt,
    declared: before?.declared,
  });
}

/** Resumes the machine from a record: that of a renamed group, or that of the status branch. */
export function restoreGroup(draft: Draft, progress: Progress): void {
  store(draft, progress);
}

/** A halted version is neither promoted nor proven. */
export function withoutTrust({
  promoted,
  proven,
  version,
}: Progress): Pick<Progress, 'promoted' | 'proven'> {
  return {
    promoted: withoutVersion(promoted, version),
    proven: proven && withoutVersion(proven, version),
  };
}

function store(draft: Draft, progress: Progress): Progress {
  draft.setProgress(progress as FromMachine<Progress>);
  return progress;
}
