import { describe, expect, it } from 'vitest';
import { renderStatusPage } from '../../src/render/status/status-page.js';
import { progressBar } from '../../src/render/status/summary.js';
import { event, group, HOSTILE, moved, node, NOW, status } from './builders.js';

function page(fields = {}, recent = [moved('updated', 'a')]) {
  return renderStatusPage({ cluster: 'prod', status: status(fields), recent, time: NOW });
}

describe('the status page', () => {
  it("shows progress, state and window in the rollout's zone", () => {
    expect(page()).toContain(
      '1 of 3 nodes on target**, as of Sat 2027-01-09 23:30 (Europe/Berlin)',
    );
    expect(page()).toContain('`███░░░░░░░` 1/3 | 🔵 Progressing | open until Sun 2027-01-10 04:00');
    expect(page()).toContain('updated a from 1.25.0 to 1.26.1');
    expect(page()).not.toContain('Needs a person');
  });

  it('says once what needs a person, and what to do', () => {
    const hold = { code: 'Halted', message: 'b fell back' } as const;
    const text = page({
      groups: [group({ state: 'Halted', halted: true, hold })],
      nodes: [node('a', { hold }), node('c', { hold })],
    });
    expect(text).toMatch(
      /## Needs a person[^#]*`a`, `c` \| `Halted`<br>b fell back \| Mend the cause and run `osroll retry workers`/,
    );
    expect(text.match(/b fell back/g)).toHaveLength(1);
  });

  it('gives a run of updates one row, so that the failure before it stays on the timeline', () => {
    const updates = Array.from({ length: 30 }, (_, n) =>
      moved('updated', `n${n}`, { time: `2027-01-09T22:${20 + n}:00Z` }),
    );
    const rows = page({}, [moved('failed', 'b'), ...updates]).replaceAll('\u00a0', ' ');
    expect(rows).toContain(
      '| Sat 2027-01-09 23:20 to 23:49 | workers | updated 30 nodes from 1.25.0 to 1.26.1 |\n' +
        '| Sat 2027-01-09 23:10 | workers | failed to update b from',
    );
  });

  it('can be written before any file was accepted', () => {
    const hold = { code: 'SourceMissing', message: 'no rollout.yaml' } as const;
    const empty = { groups: [], nodes: [], hold };
    const text = renderStatusPage({ cluster: 'prod', status: empty, recent: [], time: NOW });
    expect(text).toContain('No rollout file is in force');
    expect(text).toContain('**every group** | `SourceMissing`<br>no rollout.yaml');
  });

  it('stays short with 5,000 nodes that each have their own trouble', () => {
    const nodes = Array.from({ length: 5000 }, (_, index) =>
      node(`n${index}`, {
        state: index < 500 ? 'Draining' : 'Blocked',
        hold: { code: 'UnmanagedPod', message: `pod p${index} has no controller` },
      }),
    );
    const recent = nodes.map(({ name }) => moved('updated', name));
    const text = page({ nodes }, recent);
    expect(text).toContain('and 4499 more');
    expect(text.split('\n').length).toBeLessThan(80);
  });

  it('gives foreign text no markup, link, mention or line of its own', () => {
    function pageWith(foreign: string) {
      const hold = { code: 'HostUnfit', message: foreign } as const;
      const revision = { sourceCommit: 'abc', subject: foreign, author: foreign };
      return page({ revision, nodes: [node(foreign, { hold })] }, [event('accepted', revision)]);
    }
    const text = pageWith(HOSTILE);
    const layout = /(?<!\\)[|`]|\n/g;
    expect(text.match(layout)).toEqual(pageWith('plain').match(layout));
    expect(text.replace(/(?<!\\)`[^`]*`/g, '')).not.toMatch(/<(?!br>)|\[a\]|:\/\/|@team|#1/);
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  });
});

it('draws a bar that is empty or full only at the very ends', () => {
  const bars = [0, 1, 4999, 5000].map((done) => progressBar(done, 5000, 4));
  expect(bars).toEqual(['░░░░', '█░░░', '███░', '████']);
});
