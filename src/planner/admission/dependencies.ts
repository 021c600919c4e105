import type { Peer } from '../../ledger/ledger.js';
import type { Hold } from '../../ledger/reasons.js';
import type { Dependency, Group } from '../../rollout/rollout.js';
import { hasVersion, withoutVersion } from '../../rollout/version-list.js';
import type { Facts } from '../facts.js';
import { quorumHold } from './quorums.js';

/** A halt stops every group downstream of it, however far, and even an expedited one. */
export function upstreamHaltHold(facts: Facts, group: Group): Hold | undefined {
  const { peers, tallies = [] } = facts.ledger;
  // Without this, each group of a long chain would walk all of it in every pass.
  if (!facts.hasHalt && ![...peers, ...tallies].some(({ halted }) => halted)) return undefined;
  const upstream = new Set([group]);
  for (const dependant of upstream) {
    for (const quorum of dependant.quorums) {
      const hold = quorumHold(facts, { ...dependant, name: group.name }, quorum);
      if (hold?.code === 'DependencyHalted') return hold;
    }
    for (const dependency of dependant.dependsOn) {
      const local = dependency.cluster === undefined ? facts.group(dependency.group) : undefined;
      if (local) upstream.add(local.group);
      if (local?.progress.halted ?? peerOf(facts, dependency)?.halted) {
        const message = `Group ${group.name} depends on ${nameOf(dependency)}, which is halted`;
        return { code: 'DependencyHalted', message };
      }
    }
  }
  return undefined;
}

export function dependencyHold(facts: Facts, group: Group): Hold | undefined {
  for (const dependency of group.dependsOn) {
    const hold =
      dependency.cluster === undefined
        ? localHold(facts, group, dependency.group)
        : peerHold(facts, group, dependency);
    if (hold) return hold;
  }
  return group.quorums.map((quorum) => quorumHold(facts, group, quorum)).find(Boolean);
}

/** A group of this cluster must be complete on its own target, and soaked. */
function localHold(facts: Facts, dependant: Group, name: string): Hold | undefined {
  const waits = `Group ${dependant.name} waits for ${name}`;
  const view = facts.group(name);
  if (!view || view.members.all.size === 0) {
    // An empty group passes on what it waits for itself, or it would be a way round that.
    const message = `${waits}, which selects no node`;
    if (!view?.group.mayBeEmpty) return { code: 'DependencyEmpty', message };
    const passedOn = dependencyHold(facts, view.group);
    return passedOn && { ...passedOn, message: `${message}. ${passedOn.message}` };
  }
  const { completedAt, soak, version, reverted } = view.progress;
  if (hasVersion(withoutVersion(reverted, version), dependant.version)) {
    return {
      code: 'DependencyReverted',
      message: `${waits}, which has reverted ${dependant.version}`,
    };
  }
  if (soak?.doneAt !== undefined) return undefined;
  if (completedAt === undefined) {
    return { code: 'DependencyPending', message: `${waits} to complete ${version}`, group: name };
  }
  const until = soak?.since === undefined ? undefined : soak.since + view.group.soakMs;
  return { code: 'DependencyPending', message: `${waits} to soak ${version}`, until, group: name };
}

/** A group of another cluster must have completed and soaked this same version. */
function peerHold(
  facts: Facts,
  { name, version }: Group,
  dependency: Dependency,
): Hold | undefined {
  const waits = `Group ${name} waits for ${nameOf(dependency)}`;
  const peer = peerOf(facts, dependency);
  if (!peer) return { code: 'DependencyPending', message: `${waits}, whose status is being read` };
  if (peer.problem !== undefined) {
    const message = `${waits}, whose status cannot be used: ${peer.problem}`;
    return { code: 'DependencyUnknown', message };
  }
  if (hasVersion(peer.promoted, version)) return undefined;
  if (hasVersion(peer.reverted, version)) {
    return { code: 'DependencyReverted', message: `${waits}, which has reverted ${version}` };
  }
  return { code: 'DependencyPending', message: `${waits} to complete and soak ${version}` };
}

function peerOf(facts: Facts, dependency: Dependency): Peer | undefined {
  return facts.ledger.peers.find(({ name }) => name === nameOf(dependency));
}

function nameOf({ cluster, group }: Dependency): string {
  return cluster === undefined ? group : `${cluster}/${group}`;
}
