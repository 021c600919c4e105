import { taskEvent, type Download } from '../../ledger/claim.js';
import { goalOf, isMet, isSameGoal } from '../../model/goal.js';
import type { NodeView } from '../../model/views.js';
import { Admission } from '../admission/admission.js';
import { leftAloneHold } from '../admission/node.js';
import { awaitsBranch, backlogHold, isReadingGit, mayStartSome } from '../admission/rollout.js';
import { asking, awaitPrepared, isAsked } from '../claim/request.js';
import type { Draft } from '../draft.js';
import type { Facts, GroupView } from '../facts.js';
import type { After, Before } from '../stages.js';
import { endingOf } from './setbacks.js';

/** Takes each predownload as far as it can go now. */
export function advanceDownloads(draft: Before<'downloads'>): asserts draft is After<'downloads'> {
  if (awaitsBranch(draft)) return;
  const admission = new Admission(draft);
  for (const download of draft.ledger.downloads.values())
    advanceDownload(draft, download, admission);
}

function advanceDownload(draft: Draft, download: Download, admission: Admission): void {
  const finish = (): void => draft.drop('downloads', download.nodeUid);
  const node = draft.nodeOf(download);
  const view = draft.group(download.group);
  if (!node || !view || draft.ledger.claims.has(node.uid)) return finish();
  if (download.endReason) {
    if (isAsked(download, node, 'release')) return finish();
    return draft.accept({ effects: asking(download, node, 'release') });
  }

  const goal = goalOf(download);
  if (!isSameGoal(goal, view.members.goal) || isMet(goal, node)) return finish();
  if (!isAsked(download, node, 'download')) {
    const verdict = admission.check('download', { view, goal, node }, 'group');
    draft.accept(verdict);
    if (verdict.hold ?? leftAloneHold(draft, node)) return finish();
    if (!isReadingGit(draft)) draft.accept({ effects: asking(download, node, 'download') });
  }

  const outcome = awaitPrepared(draft, download, node, 'download');
  if (!outcome) {
    draft.log(taskEvent(download, { type: 'staged' }));
    return finish();
  }
  draft.accept(outcome);
  if (outcome.kind === 'wait') return;
  const { changes, events } = endingOf(draft, download, node, outcome.hold);
  for (const event of events) draft.log(taskEvent(download, event));
  advanceDownload(draft, draft.setDownload({ ...download, ...changes }), admission);
}

/** Starts predownloads. The group with the fewest goes first, so a large one starves no other. */
export function startDownloads(
  draft: Before<'newDownloads'>,
): asserts draft is After<'newDownloads'> {
  const maxDownloads = downloadLimit(draft);
  if (!mayStartSome(draft) || draft.ledger.downloads.size >= maxDownloads || backlogHold(draft))
    return;
  const admission = new Admission(draft);
  const running = [...draft.ledger.downloads.values()];
  const turns = [...draft.groups()]
    .filter((view) => predownloads(draft, view, admission))
    .map((view) => ({
      view,
      nodes: needingDownload(draft, view, admission),
      count: running.filter(({ group }) => group === view.group.name).length,
    }));
  while (draft.ledger.downloads.size < maxDownloads) {
    const [turn] = turns.sort((a, b) => a.count - b.count);
    if (!turn) return;
    const next = turn.nodes.next();
    if (next.done) {
      turns.shift();
      continue;
    }
    turn.count++;
    const { name, version, attempt } = turn.view.progress;
    const download = draft.newTask(next.value, { group: name, to: version, attempt });
    advanceDownload(draft, draft.setDownload(download), admission);
  }
}

/** How many downloads the ledger may have. One that ended on a Node that takes no write has no turn. */
export function downloadLimit({ ledger }: Facts): number {
  const stranded = [...ledger.downloads.values()].filter(
    ({ node, endReason }) => endReason && ledger.refusedWrites?.some((is) => is.node === node),
  );
  return ledger.installation.maxDownloads + stranded.length;
}

function predownloads(draft: Draft, view: GroupView, admission: Admission): boolean {
  const { group, members, progress } = view;
  if (!group.predownload || progress.halted || members.unstaged.nodes.length === 0) return false;
  const verdict = admission.checkGroup('download', { view, goal: members.goal });
  draft.accept(verdict);
  return !verdict.hold;
}

function* needingDownload(
  draft: Draft,
  view: GroupView,
  admission: Admission,
): Generator<NodeView, void> {
  for (const node of view.members.unstaged.nodes) {
    const { claims, downloads } = draft.ledger;
    if (claims.has(node.uid) || downloads.has(node.uid) || node.intent?.setback?.failed) continue;
    const verdict = admission.check('download', { view, goal: view.members.goal, node }, 'node');
    draft.accept(verdict);
    if (!verdict.hold) yield node;
  }
}
