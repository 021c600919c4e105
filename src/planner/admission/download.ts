import type { Hold } from '../../ledger/reasons.js';
import { needsDownload, type Goal } from '../../model/goal.js';
import type { NodeView } from '../../model/views.js';
import { awaitPrepared } from '../claim/request.js';
import type { Facts, GroupView } from '../facts.js';
import { isRollingBack } from '../group/direction.js';
import type { Candidate } from './rule.js';

/** Holds a node whose predownload is under way. */
export function downloadingHold(facts: Facts, { node }: Candidate): Hold | undefined {
  const download = facts.ledger.downloads.get(node.uid);
  return download && (download.endReason ?? awaitPrepared(facts, download, node, 'download')?.hold);
}

export function predownloadHold(_: Facts, { view, node, goal }: Candidate): Hold | undefined {
  if (!awaitsPredownload(view, node, goal)) return undefined;
  return { code: 'DownloadPending', message: `Waiting for its turn to download ${goal.version}` };
}

/** Whether the node must download before it is claimed. Any other downloads once it is. */
export function awaitsPredownload(view: GroupView, node: NodeView, goal: Goal): boolean {
  const { setback, wanted } = node.intent ?? {};
  // One that keeps its claim until it is healthy is given no turn to download.
  if (setback?.failed || wanted === 'reset-state') return false;
  return view.group.predownload && !isRollingBack(view) && needsDownload(goal, node);
}
