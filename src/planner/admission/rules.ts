import { hooksOf } from '../../rollout/rollout.js';
import { missingHold } from '../claim/vanished.js';
import { haltHold } from '../group/failures.js';
import { joinedLaterHold, replacedHold } from '../group/replacements.js';
import { stuckHookHold, unknownHookHold } from '../hooks/holds.js';
import { backoffHold } from '../node/setbacks.js';
import { rebootCanaryHold } from '../reboot/canary.js';
import { upstreamRequestHold } from '../reboot/request.js';
import { approvalHold, orderedPauseHold } from '../orders/holds.js';
import { canaryFirstHold, canarySoakHold, sickCanaryHold, spareCanaryHold } from './canary.js';
import { dependencyHold, upstreamHaltHold } from './dependencies.js';
import { downloadingHold, predownloadHold } from './download.js';
import { failedHold, leftAloneHold, readinessHold } from './node.js';
import { restingHold } from './pace.js';
import { platformHold } from './platform.js';
import { podsHold } from './pods.js';
import { rivalHold } from './rivals.js';
import { backlogHold, pauseHold, rolloutHoldOn, unknownGateHold } from './rollout.js';
import type { Rule } from './rule.js';
import { windowEdge, windowFitHold, windowHold } from './schedule.js';
import { rebootedHold, targetChangedHold, uncordonedHold } from './turn.js';

const EVERYWHERE = ['download', 'claim', 'turn', 'recheck'] as const;
/** Asked for the claim, and once more just before the cordon. */
const SLOT = ['claim', 'cordon'] as const;
const NO_CANARY = ['rollback', 'revert', 'relapse', 'reboot'] as const;
const NO_CANARY_SOAK = [...NO_CANARY, 'expedite:soaks'] as const;

/**
 * Every rule that can keep a node from being updated. Starting a node, checking it again and
 * explaining it all read this list. The first hold is the reason, so the most lasting come first:
 * a node that is held says so, also outside its window.
 */
export const RULES: readonly Rule[] = [
  { scope: 'node', at: ['download', 'claim', 'recheck'], hold: failedHold },
  { scope: 'node', at: ['turn'], hold: uncordonedHold },
  { scope: 'node', at: EVERYWHERE, hold: (facts, { node }) => leftAloneHold(facts, node) },
  { scope: 'node', at: ['download', 'claim', 'turn'], waivedBy: ['reboot'], hold: joinedLaterHold },
  { scope: 'node', at: ['turn'], hold: rebootedHold },
  { scope: 'node', at: ['turn'], hold: targetChangedHold },
  { scope: 'node', at: ['download', 'claim', 'turn'], hold: platformHold },
  { scope: 'node', at: ['download', 'claim', 'turn'], hold: readinessHold },
  { scope: 'node', at: ['download', 'claim', 'turn'], hold: rivalHold },
  {
    scope: 'node',
    at: ['download', 'claim'],
    hold: (facts, { view, node, goal }) =>
      backoffHold(facts, node, { to: goal.version, attempt: view.progress.attempt }),
    changesAt: (_, __, hold) => hold?.until,
  },
  { scope: 'place', at: ['claim'], hold: downloadingHold, state: 'Downloading' },

  { scope: 'group', at: EVERYWHERE, hold: rolloutHoldOn },
  {
    scope: 'group',
    at: EVERYWHERE,
    waivedBy: ['rollback'],
    hold: (_, { view }) => (view.progress.halted ? haltHold(view) : undefined),
  },
  { scope: 'group', at: EVERYWHERE, hold: pauseHold },
  { scope: 'group', at: EVERYWHERE, hold: orderedPauseHold },
  { scope: 'group', at: EVERYWHERE, hold: unknownGateHold },
  { scope: 'group', at: ['download', 'claim'], waivedBy: ['rollback'], hold: replacedHold },
  { scope: 'group', at: EVERYWHERE, hold: unknownHookHold },
  {
    scope: 'group',
    at: SLOT,
    hold: (facts, { view }) => stuckHookHold(facts, hooksOf(view.group)),
  },
  {
    scope: 'group',
    at: EVERYWHERE,
    waivedBy: ['rollback', 'revert'],
    hold: (facts, { view }) => upstreamHaltHold(facts, view.group),
  },
  {
    scope: 'group',
    at: EVERYWHERE,
    waivedBy: ['rollback', 'revert', 'reboot', 'expedite:dependencies'],
    hold: (facts, { view }) => dependencyHold(facts, view.group),
  },
  {
    scope: 'group',
    at: ['claim', 'turn'],
    waivedBy: ['expedite:dependencies'],
    hold: upstreamRequestHold,
    changesAt: (_, __, hold) => hold?.until,
  },
  {
    scope: 'group',
    at: EVERYWHERE,
    waivedBy: ['rollback', 'revert', 'reboot'],
    hold: approvalHold,
  },
  { scope: 'group', at: ['claim', 'turn'], hold: windowHold, changesAt: windowEdge },
  { scope: 'group', at: ['claim'], hold: backlogHold },
  { scope: 'group', at: ['claim', 'turn'], hold: (facts, { view }) => missingHold(facts, view) },
  {
    scope: 'group',
    at: SLOT,
    waivedBy: NO_CANARY,
    hold: canaryFirstHold,
  },
  {
    scope: 'group',
    at: SLOT,
    waivedBy: NO_CANARY_SOAK,
    hold: canarySoakHold,
  },
  { scope: 'group', at: SLOT, waivedBy: NO_CANARY, hold: sickCanaryHold },
  { scope: 'group', at: SLOT, hold: rebootCanaryHold },
  { scope: 'group', at: SLOT, hold: windowFitHold },
  { scope: 'node', at: ['turn'], waivedBy: NO_CANARY, hold: spareCanaryHold },
  // A node that an expedite let past the soak goes back when that ends.
  { scope: 'node', at: ['turn'], waivedBy: NO_CANARY_SOAK, hold: canarySoakHold },

  { scope: 'pods', at: SLOT, hold: podsHold },
  {
    scope: 'budget',
    at: SLOT,
    hold: (_, { view, node, goal, budgets }) => budgets().sizeHold(view, node, goal),
  },
  { scope: 'budget', at: ['claim'], hold: restingHold, changesAt: (_, __, hold) => hold?.until },
  {
    scope: 'place',
    at: SLOT,
    hold: (_, { view, node, goal, budgets }) => budgets().placeHold(view, node, goal),
  },
  { scope: 'place', at: ['claim'], hold: predownloadHold },
];
