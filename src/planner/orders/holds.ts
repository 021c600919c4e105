import { formatTime } from '../../base/text.js';
import { inForce, type Order } from '../../ledger/orders.js';
import type { Hold } from '../../ledger/reasons.js';
import type { NodeView } from '../../model/views.js';
import { hasVersion } from '../../rollout/version-list.js';
import { AS_IS, sameVersion } from '../../rollout/version.js';
import type { Facts, GroupView } from '../facts.js';

interface OfGroup {
  readonly view: GroupView;
}

export function orderedPauseHold({ ledger }: Facts, { view }: OfGroup): Hold | undefined {
  const { name } = view.group;
  const pause = inForce(ledger, 'pause').find(({ group = name }) => group === name);
  if (!pause) return undefined;
  const subject = pause.group === undefined ? 'Every group' : `Group ${name}`;
  const message = `${subject} is paused by ${author(pause)}`;
  return { code: 'PausedByOrder', message, detail: pause.reason };
}

/** A proven version needs no approval, so neither does a node that joins a complete group. */
export function approvalHold({ ledger }: Facts, { view }: OfGroup): Hold | undefined {
  const { name, version, needsApproval } = view.group;
  if (!needsApproval || version === AS_IS || hasVersion(view.progress.proven ?? [], version))
    return undefined;
  const isApproved = inForce(ledger, 'approve').some(
    (order) => order.group === name && sameVersion(order.version, version),
  );
  if (isApproved) return undefined;
  return { code: 'ApprovalPending', message: `Group ${name} waits for an approval of ${version}` };
}

/** Holds a node that an order or its group's `skip` names. */
export function skipHold(facts: Facts, { name }: Pick<NodeView, 'name'>): Hold | undefined {
  const declared = facts.index.groupsOf(name)[0]?.skip ?? [];
  if (declared.length === 0 && !facts.ledger.orders) return undefined;
  const skips = [
    ...inForce(facts.ledger, 'skip').map((order) => ({
      node: order.node,
      until: Date.parse(order.until),
      reason: `ordered by ${author(order)}`,
    })),
    ...declared,
  ].filter(({ node, until }) => node === name && facts.now < until);
  const [longest] = skips.sort((a, b) => b.until - a.until);
  if (!longest) return undefined;
  const { until, reason } = longest;
  const message = `The node is skipped until ${formatTime(until)}: ${reason}`;
  return { code: 'NodeSkipped', message, until, detail: reason };
}

/** Whether a person has ordered the group back, which needs no word from Git. */
export function isOrderedBack({ ledger }: Facts, name: string): boolean {
  return inForce(ledger, 'rollback').some(({ group }) => group === name);
}

function author({ by, reason }: Order): string {
  return reason ? `${by} (${reason})` : by;
}
