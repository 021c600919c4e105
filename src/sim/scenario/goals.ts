import { STATUS_FILE } from '../../render/status/status-file.js';
import type { Referee } from '../checkers/referee.js';
import type { SimCluster } from '../cluster.js';
import { haltOf } from '../truth/attempts.js';
import type { NodeRecord } from '../truth/nodes.js';
import { completedAt, isGoingBack, isProven, mayBeLate, membersOf } from '../truth/standing.js';
import type { Truth } from '../truth/truth.js';
import { groupsSelecting, isControlPlane, type RolloutFile } from './file.js';

// What the calm must reach. Each gives the first thing that is not so yet.

/** Every healthy node that nobody else has a hand on runs its group's version. */
export function notBack(truth: Truth, file: RolloutFile): string | undefined {
  for (const node of truth.existing()) {
    const [group] = groupsSelecting(file, node.state.labels);
    if (group && file.settings.includes('joinedNodes') && mayBeLate(truth, group, node)) continue;
    if (group && isFree(truth, node) && node.host.version !== group.version) {
      return `${node.name} is healthy and not on ${group.version}`;
    }
  }
  return undefined;
}

/** Under `onFailure: rollback`, a halt before completion has taken each moved node back. */
export function notRolledBack({ truth, shown }: Referee, file: RolloutFile): string | undefined {
  // Nothing moves while the whole rollout is stopped, as by a failure on the way back.
  if (shown?.status.hold) return undefined;
  const out = truth.existing().filter(({ state }) => state.cordoned || !state.ready);
  for (const group of file.groups.filter(({ rollsBack }) => rollsBack)) {
    const attempt = truth.attempts.current(group.pool);
    if (attempt?.version !== group.version || !haltOf(attempt, group)) continue;
    if (completedAt(truth, group) !== undefined || isGoingBack(truth, group)) continue;
    // A node that is out for another cause fills a budget, and a lost one the control plane.
    if (out.some((node) => !node.update?.failed && !isInFlight(truth, node))) continue;
    const due = membersOf(group, truth.history.current).find(({ node, arrival, version }) => {
      const isBarred =
        isControlPlane(node.state.labels) && out.some(({ state }) => isControlPlane(state.labels));
      const isMoved = version === group.version && !!arrival && attempt.updates.has(arrival);
      // Only on the way to a proven version does a lost node leave the budget free. What a lost
      // ledger allows osroll to believe, it does not oblige it to.
      const hasSlot =
        isMoved && (out.length === 0 || isProven(truth, group, arrival.from, { mayForget: false }));
      return hasSlot && !arrival.erased && isFree(truth, node) && !isBarred;
    });
    if (due) return `${due.node.name} is not rolled back`;
  }
  return undefined;
}

/** Every node is in service on its target, every group complete, and everything is in Git. */
export function notAtRest(
  cluster: SimCluster,
  { ledger, shown, truth }: Referee,
  file: RolloutFile,
): string | undefined {
  if (!ledger || !shown || truth.files.get(shown.status.revision?.sourceCommit) !== truth.latest) {
    return 'the newest file is not accepted';
  }
  if (ledger.journal.events.length > 0) return 'events are not pushed';
  if (ledger.journal.pushedThrough !== cursorOf(cluster)) return 'a force-push has gone unnoticed';
  if (ledger.claims.length > 0) return 'a claim is not over';
  if (!cluster.apiServer.isUp || !cluster.gitServer.isUp) return 'a server is down';
  for (const { name, uid, host, state } of truth.existing()) {
    if (!shown.status.nodes.some((is) => is.uid === uid)) return `${name} is in no status yet`;
    if (state.cordoned || !state.ready || !host.isUp) return `${name} is out of service`;
    if (state.report?.version !== host.version) return `${name} does not report its version`;
    const [group] = groupsSelecting(file, state.labels);
    if (group && host.version !== group.version) return `${name} is not on ${group.version}`;
  }
  const open = shown.status.groups.find(({ state }) => state !== 'Complete' && state !== 'Empty');
  return open && `${open.name} is ${open.state}`;
}

function isFree(truth: Truth, { host, state, name, cordonIsOsrolls }: NodeRecord): boolean {
  const isHealthy = host.isUp && host.isHealthy && !host.lacks;
  return (
    isHealthy &&
    !state.held &&
    (!state.cordoned || !!cordonIsOsrolls) &&
    !isUnderPolicy(truth, name)
  );
}

function isUnderPolicy({ policies }: Truth, node: string): boolean {
  return [...policies.values()].includes(node);
}

function isInFlight(truth: Truth, { state, name }: NodeRecord): boolean {
  return (
    !!state.intent?.claim && state.intent.wanted !== 'reset-state' && !isUnderPolicy(truth, name)
  );
}

function cursorOf({ git, place }: SimCluster): number {
  const status = git.head(place.branch)?.tree.get(STATUS_FILE) ?? '';
  return Number(/^cursor: (\d+)$/m.exec(status)?.[1] ?? 0);
}
