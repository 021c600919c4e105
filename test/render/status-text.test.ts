import { describe, expect, it } from 'vitest';
import { DAY, HOUR } from '../../src/base/duration.js';
import { remedyFor } from '../../src/render/advice.js';
import { whyUntaken } from '../../src/render/status/orders.js';
import { renderExplanation, renderStatusText } from '../../src/render/status/status-text.js';
import { needsAttention } from '../../src/render/status/summary.js';
import { waitsOf } from '../../src/render/waits.js';
import { group, HOSTILE, node, NOW, status } from './builders.js';

function sighting(fields = {}) {
  return { time: NOW, leader: 'controller-0', status: status(fields) };
}

describe('osroll status', () => {
  it('gives each waiting node its reason, its remedy and its time', () => {
    const hold = {
      code: 'OutsideWindow',
      message: 'It is closed',
      until: NOW + 5_400_000,
    } as const;
    const text = renderStatusText(sighting({ nodes: [node('a', { hold }), node('b', { hold })] }));
    expect(text).toContain(
      [
        '  workers: a, b',
        '    OutsideWindow: It is closed.',
        '    Wait for the next window, or add `expedite`.',
        '    Next chance: Sun 2027-01-10 01:00, in 1h30m.',
      ].join('\n'),
    );
  });

  it('tells a few causes apart, and sums many up', () => {
    function textFor(count: number) {
      const nodes = Array.from({ length: count }, (_, index) =>
        node(`n${index}`, { hold: { code: 'PdbExhausted', message: `pdb-${index}` } }),
      );
      return renderStatusText(sighting({ nodes }));
    }
    expect(textFor(3).match(/pdb-\d+/g)).toEqual(['pdb-0', 'pdb-1', 'pdb-2']);
    expect(textFor(5000)).toMatch(/and 4995 more\n +PdbExhausted: for example on n0: pdb-0\./);
  });

  it('says that a group is going back, until it is there', () => {
    const textAt = (updated: number) =>
      renderStatusText(sighting({ groups: [group({ goingBack: true, updated, total: 3 })] }));
    expect(textAt(1)).toContain(' 1/3, going back ');
    expect(textAt(3)).not.toContain('going back');
  });

  it('names the commit that was refused, and ends its question once', () => {
    const hold = { code: 'SourceInvalid', message: 'Did you mean "paused"?' } as const;
    const rejected = { sourceCommit: 'abcdef012', subject: 'Pause', author: 'author' };
    const text = renderStatusText(sighting({ hold, rejected }));
    expect(text).toContain('\nRefused abcdef0 "Pause" by author\n');
    expect(text).toContain('"paused"?\n');
  });

  it('warns only when no controller runs', () => {
    expect(renderStatusText(sighting())).not.toContain('Lease');
    expect(renderStatusText({ ...sighting(), leader: undefined })).toContain('holds the Lease');
  });

  it('tells a stall first and once, with its remedy', () => {
    const hold = { code: 'GroupEmpty', message: 'Group workers selects no node' } as const;
    const stalled = status({ stall: hold, groups: [group({ hold, stall: hold })], nodes: [] });
    const text = renderStatusText({ ...sighting(), status: stalled });
    expect(text.split('\n\n')[1]).toBe(
      `Stalled\n  GroupEmpty: ${hold.message}.\n  This holds up workers, with 2 nodes not done.\n  Mend the selector, or set \`mayBeEmpty: true\`.`,
    );
    expect(text.split('GroupEmpty')).toHaveLength(2);
    expect(needsAttention({ status: stalled })).toBe(true);
  });

  const halt = { code: 'Halted', message: 'Group workers is halted' } as const;
  const halted = group({
    state: 'Halted',
    halted: true,
    hold: halt,
    stall: halt,
    wayBack: '1.25.0',
    failures: [{ node: 'b', nodeUid: 'uid-b', reason: 'UpdateTimeout', message: 'It is down' }],
  });
  const behind = {
    code: 'DependencyHalted',
    message: 'Group db depends on workers, which is halted',
  };
  const db = group({ name: 'db', state: 'Waiting', updated: 0, hold: behind, stall: behind });

  it('says of a halt whether the node serves, what waits, what to type and what to edit', () => {
    const text = renderStatusText(
      sighting({ groups: [db, halted], file: 'prod.yaml on branch main' }),
    );
    expect(text).toMatch(/^prod - Halted: 1 of 3 nodes in workers on 1.26.1\n/);
    expect(text.split('\n\n')[1].split('\n  ')).toEqual([
      'Stalled',
      'Halted: Group workers is halted.',
      'b is not serving: it is not Ready.',
      'This holds up workers, db, with 5 nodes not done.',
      'Mend the cause and run `osroll retry workers`, or change `version`. To go back to `1.25.0`, run `osroll rollback workers --reason TEXT`.',
      'The rollout file is prod.yaml on branch main.',
    ]);
  });

  it('offers no rollback without a way back', () => {
    const text = renderStatusText(sighting({ groups: [{ ...halted, wayBack: undefined }] }));
    expect(text.match(/osroll (retry|rollback) \w+/g)).toEqual(['osroll retry workers']);
  });

  it('lists a cause before what follows from it', () => {
    const nodes = [
      node('a', { hold: halt }),
      node('b', { state: 'Failed', hold: { code: 'UpdateTimeout', message: 'It is down' } }),
    ];
    const codes = waitsOf(status({ groups: [db, halted], nodes })).map(({ hold }) => hold.code);
    expect(codes).toEqual(['UpdateTimeout', 'Halted', 'DependencyHalted']);
  });

  it('counts no progress in a rollback', () => {
    const text = renderStatusText(sighting({ groups: [{ ...halted, state: 'RollingBack' }] }));
    expect(text).toContain('Rolling back: 1 of 3 nodes in workers still on 1.26.1');
  });

  it.each([
    [undefined, 'frozen (Sales); next: Sun 2027-01-10 23:30 to Mon 00:30'],
    [['windows', 'freezes'], 'expedited until Sun 2027-01-10 00:30 (CVE), though frozen (Sales)'],
    [['windows'], 'expedited until Sun 2027-01-10 00:30 (CVE), but frozen (Sales)'],
  ])('names the freeze, and an expedite that skips %j', (skip, words) => {
    const frozen = group({
      window: { start: NOW + DAY, end: NOW + DAY + HOUR, label: '' },
      freeze: { start: NOW, end: NOW + DAY, reason: 'Sales' },
      expedite: skip && { until: NOW + HOUR, reason: 'CVE', skip },
    });
    expect(renderStatusText(sighting({ groups: [frozen] }))).toContain(words);
  });

  it.each([
    [['n1'], 'n1'],
    [['n1', 'n2'], 'NODE'],
    [['n1; reboot'], 'NODE'],
  ])('puts of the nodes %j only %s into a command', (nodes, word) => {
    expect(remedyFor({ code: 'CordonedByOther' }, { nodes })).toContain(
      `\`kubectl uncordon ${word}\``,
    );
  });

  it('fails on a gates file that was refused', () => {
    const seen = { ...sighting(), gatesProblem: 'gates.yaml:3:5 error: unknown field' };
    expect(renderStatusText(seen)).toMatch(/GatesFileInvalid: gates.yaml:3:5.*\n.*last good one/);
    expect(needsAttention(seen)).toBe(true);
  });

  it('finds no fault with a pause, or with a source that cannot be reached', () => {
    const stale = status({ hold: { code: 'SourceStale', message: '' } });
    const paused = status({ groups: [group({ state: 'Paused' })] });
    expect([stale, paused].filter((each) => needsAttention({ status: each }))).toEqual([]);
  });

  it('passes no escape to the terminal, and neither does explain', () => {
    const hold = { code: 'HostUnfit', message: HOSTILE } as const;
    const bad = node(HOSTILE, { hold, platform: HOSTILE });
    const nodes = [bad, { ...bad, state: 'Draining' }];
    const seen = sighting({ nodes, revision: { sourceCommit: 'abc', subject: HOSTILE } });
    const text = renderStatusText(seen) + renderExplanation(seen, bad);
    expect(text).toContain('Signed-off-by');
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  });
});

it('blames an order that is not taken on its rights only while a file is in force', () => {
  const hold = { code: 'SourceInvalid', message: 'rollout.yaml:18:7 error' } as const;
  expect(whyUntaken(sighting({ hold, name: undefined }))).toMatch(/mended: rollout.yaml:18:7/);
  expect(whyUntaken(sighting({ hold, name: 'prod' }))).toContain(
    '`kubectl annotate osrollout prod osroll.dev/hold=REASON`',
  );
});
