import { placeOf, remedyFor } from '../advice.js';
import { oneLine, plural } from '../../base/text.js';
import { HOLD_ANNOTATION } from '../../intent/protocol.js';
import { describeOrder, groupOfOrder, inForce, type Request } from '../../ledger/orders.js';
import type { GroupStatus, RolloutStatus } from '../../planner/explain/status.js';
import { columns, indent, paragraphs } from '../columns.js';
import { localTime, nextChance } from '../local-time.js';

interface Seen {
  readonly status: RolloutStatus;
  readonly time: number;
}

/** The orders in force, as rows of id, what, who, when and why. */
export function orderRows(status: RolloutStatus): string[][] {
  return inForce(status).map((order) => [
    order.id,
    describeOrder(order),
    order.by,
    localTime(Date.parse(order.time), status.timeZone ?? 'UTC'),
    order.reason ?? '',
  ]);
}

export function orderLines(status: RolloutStatus): string[] {
  return columns(orderRows(status));
}

/** Why an order that is stored has not been taken, to follow "but". */
export function whyUntaken({ status, leader }: Seen & { readonly leader?: string }): string {
  const { name, hold } = status;
  if (leader === undefined)
    return 'no controller is running. The next one takes it before it starts anything';
  if (hold && (name === undefined || hold.code === 'LedgerRecovering'))
    return `the controller takes no order and starts no node until this is mended: ${oneLine(hold.message)}`;
  return `the controller has not taken it. Its log says if it lacks the right to read orders. To stop it without that right, run \`kubectl annotate osrollout ${name ?? 'NAME'} ${HOLD_ANNOTATION}=REASON\``;
}

/** What a command prints once its order is taken: what will now happen, or why nothing will. */
export function renderOutcome(order: Request & { readonly id: string }, seen: Seen): string {
  const lines = consequences(order, seen).map((line) => oneLine(line, 1000));
  return paragraphs([oneLine(`Order ${order.id}: ${describeOrder(order)}.`), ...indent(lines)]);
}

function consequences(order: Request & { readonly id: string }, seen: Seen): string[] {
  const { groups, nodes } = seen.status;
  const name = groupOfOrder(order);
  const affected = groups.filter((group) => group.name === (name ?? group.name));
  if (order.order === 'pause') {
    const busy = affected.reduce((count, group) => count + group.inProgress, 0);
    const inFlight = `${plural(busy, 'node')} in progress: one that is activated finishes, and any other is given back.`;
    return [
      'No node starts, not even for a rollback.',
      ...(busy > 0 ? [inFlight] : []),
      `To go on: osroll resume ${name ?? ''}`,
    ];
  }
  if (order.order === 'skip') {
    const node = nodes.find((one) => one.name === order.node);
    const isOut = node && (node.cordoned || !node.ready);
    return [
      'The node is left alone, and holds no completion up. If it is already activated, it finishes.',
      ...(isOut ? ['While it is out of service, it still fills a slot of its budgets.'] : []),
      `To end that earlier: osroll cancel ${order.id}`,
    ];
  }
  const outlooks = affected.flatMap((group) => outlookOf(group, seen));
  if (order.order !== 'rollback') return outlooks;
  return [...outlooks, `It holds until the file names a version other than ${order.version}.`];
}

function outlookOf(group: GroupStatus, { status, time }: Seen): string[] {
  const { name, version, total, updated, inProgress, stall } = group;
  const left = `${plural(total - updated, 'node')} to bring to ${version}`;
  if (total === updated) return [`Group ${name} has no node to move.`];
  const hold = stall ?? (inProgress > 0 || group.state === 'Progressing' ? undefined : group.hold);
  if (!hold) return [`Group ${name} goes on now, with ${left}.`];
  const chance = nextChance(hold, time, status.timeZone ?? 'UTC');
  const isClosed = hold.code === 'OutsideWindow' || hold.code === 'Frozen';
  const hurry = `To pass windows and freezes: osroll rollback ${name} --now --reason TEXT`;
  return [
    `Group ${name} has ${left}, but waits. ${hold.code}: ${hold.message}.`,
    group.goingBack && isClosed ? hurry : remedyFor(hold, placeOf(group)),
    ...(chance ? [`Next chance: ${chance}.`] : []),
  ];
}
