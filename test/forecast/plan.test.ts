import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { observedSituation } from '../../src/forecast/start.js';
import { changesBetween } from '../../src/render/plan/plan-changes.js';
import { renderPlanMarkdown } from '../../src/render/plan/plan-markdown.js';
import { renderPlanText } from '../../src/render/plan/plan-text.js';
import { planSummary, type Plan } from '../../src/render/plan/plan.js';
import { resolveRollout } from '../../src/rollout/resolve.js';
import { isDowngrade } from '../../src/rollout/version-order.js';
import { Bench } from '../planner/bench.js';
import { HOSTILE, published } from '../render/builders.js';
import { rolloutFile } from '../support/sandbox/repository.js';
import { savedList, savedNode } from '../support/saved-nodes.js';
import { manifestOf, nodesOf, NOON, planFor, readSaved } from './support.js';

const NIGHTLY = [{ start: '22:00', end: '22:12' }];

function pool(name: string, fields: object = {}) {
  return { selector: { matchLabels: { pool: name } }, ...fields };
}

function starts({ moves }: Plan) {
  return moves.map(({ node, start }) => `${node} ${new Date(start).toISOString().slice(8, 16)}`);
}

function obstacles(plan: Plan) {
  return plan.obstacles.map(({ hold, group, nodes }) => `${hold.code} ${nodes.join() || group}`);
}

describe('the forecast', () => {
  it('fills each window as far as nodes fit, and skips a freeze', () => {
    const freezes = [{ from: '2027-01-05', to: '2027-01-06' }];
    const plan = planFor(rolloutFile({ windows: NIGHTLY }, { freezes }), nodesOf('c', 'b', 'a'));
    expect(starts(plan)).toEqual(['a 04T22:00', 'b 04T22:05', 'c 07T22:00']);
    expect(planSummary(plan)).toBe(
      '3 nodes to update, done by Thu 2027-01-07 22:05, if every node can be drained (no pods were seen).',
    );
    expect(plan.assumptions).toContain(
      'A node of workers takes 5m, a guess, for lack of history (--node-time).',
    );
  });

  it('waits for canaries, dependencies and soaks, and takes gates and hooks to pass', () => {
    const groups = {
      a: pool('a', { dependsOn: ['z'], maxUnavailable: 2, canary: { soak: '1h' } }),
      z: pool('z', { soak: '3d', gates: { soak: ['quiet'] }, hooks: { around: ['silence'] } }),
    };
    const nodes = ['a1', 'a2', 'a3', 'z1'].map((name) => savedNode(name, { pool: name[0] }));
    const plan = planFor(rolloutFile({ predownload: false }, { groups }), nodesOf(...nodes));
    expect(starts(plan)).toEqual(['z1 04T12:00', 'a1 07T12:05', 'a2 07T13:10', 'a3 07T13:10']);
    expect(plan.assumptions).toContain('These gates pass at once: quiet.');
    expect(plan.assumptions).toContain('These hooks take no time of their own: silence.');
  });

  it.each([
    ['UnknownGate', { gates: { before: ['typo'] } }],
    ['UnknownHook', { hooks: { around: ['typo'] } }],
  ])('stops at the %s of the status branch, while the file names it', (code, group) => {
    const { head } = published('prod', new Bench(1).commit(group).status()).file;
    function planWith(fields: object) {
      const file = rolloutFile(fields);
      const memory = { current: resolveRollout(manifestOf(file)), now: NOON, head };
      const situation = observedSituation(nodesOf('a'), 'a test', memory);
      return planFor(file, situation, { situation });
    }
    expect(obstacles(planWith(group))).toEqual([`${code} a`]);
    expect(obstacles(planWith({}))).toEqual([]);
  });

  it('goes back to the windows when an expedite lapses', () => {
    const expedite = { version: '1.1.0', until: '2027-01-04T12:03', reason: 'CVE' };
    const plan = planFor(rolloutFile({ windows: NIGHTLY, expedite }), nodesOf('a', 'b'));
    expect(starts(plan)).toEqual(['a 04T12:01', 'b 04T22:00']);
    expect(plan.moves.map(({ window }) => window.label)).toEqual([
      'expedite: CVE',
      'daily 22:00-22:12 UTC',
    ]);
  });

  it('says so when it ends before the rollout does', () => {
    const windows = [{ cron: '@yearly', duration: '5m' }];
    expect(planSummary(planFor(rolloutFile({ windows }), nodesOf('a', 'b', 'c')))).toMatch(
      /^2 nodes to update, and 1 node not done by .* 2029-01-03/,
    );
  });

  it('has nothing to do on target', () => {
    const plan = planFor(rolloutFile({ version: 'v1.0.0', soak: '1d' }), nodesOf('a'));
    expect(planSummary(plan)).toBe('No node to update.');
    expect(plan.obstacles).toEqual([]);
  });
});

describe("a plan's doubts", () => {
  it('leave a version that no host offers without a time', () => {
    const plan = planFor(rolloutFile(), nodesOf(savedNode('a', {}, { available: ['1.0.1'] })));
    expect(planSummary(plan)).toBe(
      '1 node to update. But 1 node may not move: 1.1.0 is not available: the host last offered 1.0.1.',
    );
  });

  it('include an approval, and no pods where nothing is drained', () => {
    const file = rolloutFile({ approval: 'required', drain: { mode: 'skip' } });
    expect(planSummary(planFor(file, nodesOf('a')))).toMatch(
      /\d, if each approval is given at once.$/,
    );
  });

  it('count no node twice after a rollback', () => {
    const plan = planFor(rolloutFile(), nodesOf('a'));
    const groups = [{ ...plan.groups[0], total: 2, staying: 2 }];
    expect(planSummary({ ...plan, groups, staying: 2 })).toBe(
      '1 node to update, which leaves 2 of 2 nodes off target.',
    );
  });

  const nodes = nodesOf(...['web', 'db'].map((name) => savedNode(name, { pool: name })));
  const planWith = (defaults: object, db: object) =>
    planFor(rolloutFile(defaults, { groups: { web: pool('web'), db: pool('db', db) } }), nodes);

  it('include an expedite that lets a group pass the one before it', () => {
    const expedite = { version: '1.1.0', until: '2027-01-05', reason: 'CVE' };
    const plan = planWith({ expedite }, { dependsOn: ['web'] });
    expect(plan.warnings).toEqual([
      expect.stringMatching(
        /^db: the expedite in spec.defaults skips the wait for web, and no node/,
      ),
    ]);
    expect(planSummary(plan)).toMatch(/ See the 1 warning.$/);
    const narrow = { expedite: { ...expedite, skip: ['windows'] } };
    expect(planWith(narrow, { dependsOn: ['web'] }).warnings).toEqual([]);
  });

  it('include a default gate that a group drops', () => {
    const defaults = { gates: { before: ['quiet'], after: ['quiet'] } };
    expect(
      planWith(defaults, { gates: { before: ['lag'], after: ['lag', 'quiet'] } }).warnings,
    ).toEqual([
      'db: its gates.before replaces the list in spec.defaults, so it goes without quiet.',
    ]);
  });

  it('are not hidden in a list of maps that has changed', () => {
    const [before, after] = ['a', 'b'].map((app) =>
      manifestOf(rolloutFile({ drain: { ignorePods: [{ matchLabels: { app } }] } })),
    );
    expect(changesBetween(before, after)).toMatchObject([
      { field: 'drain.ignorePods', from: '{matchLabels.app: a}', to: '{matchLabels.app: b}' },
    ]);
  });
});

describe('what stands in the way', () => {
  it('is named for each node and group, even outside a window', () => {
    const groups = {
      a: pool('a', { maxUnavailable: 2 }),
      gpu: { selector: { matchLabels: { gpu: 'yes' } } },
      later: pool('later', { dependsOn: ['typo'] }),
      typo: pool('none'),
    };
    const nodes = nodesOf(
      savedNode('fine', { pool: 'a' }),
      savedNode('both', { pool: 'a', gpu: 'yes' }),
      savedNode('silent', { pool: 'a' }, null),
      { ...savedNode('cordoned', { pool: 'a' }), spec: { unschedulable: true } },
      savedNode('waiting', { pool: 'later' }),
      'stray',
    );
    const plan = planFor(rolloutFile({ windows: NIGHTLY }, { groups }), nodes);
    expect(starts(plan)).toEqual(['fine 04T22:00']);
    expect(obstacles(plan)).toEqual(
      expect.arrayContaining([
        'GroupOverlap both',
        'NoAgent silent',
        'CordonedByOther cordoned',
        'DependencyEmpty waiting',
        'GroupEmpty typo',
      ]),
    );
    expect(plan.unmanaged).toEqual(['stray']);
    expect(planSummary(plan)).toBe('1 node to update, and 4 nodes cannot move.');
  });

  it('includes a PDB that allows nothing, and a pod without a controller', async () => {
    const owner = {
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      name: 'db',
      uid: 'rs',
      controller: true,
    };
    const pod = (name: string, nodeName: string, ownerReferences: object[]) => ({
      kind: 'Pod',
      metadata: { name, namespace: 'default', uid: name, labels: { app: name }, ownerReferences },
      spec: { nodeName },
      status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
    });
    const pdb = {
      kind: 'PodDisruptionBudget',
      metadata: { name: 'db', namespace: 'default' },
      spec: { selector: { matchLabels: { app: 'db' } } },
      status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 },
    };
    const pods = [pod('db', 'a', [owner]), pod('bare', 'b', []), pod('web', 'c', [owner])];
    const saved = savedList([...['a', 'b', 'c'].map((name) => savedNode(name)), ...pods, pdb]);
    const plan = planFor(rolloutFile({ windows: NIGHTLY }), await readSaved(JSON.stringify(saved)));
    expect(starts(plan)).toEqual(['c 04T22:00']);
    expect(obstacles(plan)).toEqual(['PdbExhausted a', 'UnmanagedPod b']);
    expect(plan.obstacles[0].hold.message).toContain('default/db');
  });

  it('may be a version that the hosts do not offer', () => {
    const plan = planFor(rolloutFile(), nodesOf(savedNode('a', {}, { available: ['1.0.1'] })));
    expect(plan.risks).toMatchObject([
      { nodes: ['a'], hold: { message: '1.1.0 is not available: the host last offered 1.0.1' } },
    ]);
  });

  it('is a pause, or a budget that a broken node uses up', () => {
    expect(obstacles(planFor(rolloutFile({}, { paused: true }), nodesOf('a')))).toEqual([
      'Paused a',
    ]);
    const down = savedNode('a');
    down.status.conditions[0].status = 'Unknown';
    const plan = planFor(rolloutFile({ windows: NIGHTLY }), nodesOf(down, 'b'));
    expect(obstacles(plan)).toEqual(['NodeNotReady a', 'BudgetFull b']);
  });
});

describe('changes', () => {
  function between(before: string, after: string) {
    return changesBetween(manifestOf(before), manifestOf(after));
  }

  it('are told once for all groups that share them', () => {
    const groups = { a: pool('a'), b: pool('b') };
    const after = { version: '1.0.9', maxUnavailable: '10%', windows: NIGHTLY };
    expect(
      between(
        rolloutFile({}, { groups: { ...groups, c: pool('c') } }),
        rolloutFile(after, { groups, paused: true }),
      ),
    ).toEqual([
      { groups: [], field: 'paused', to: 'true' },
      { groups: ['a', 'b'], field: 'version', from: '1.1.0', to: '1.0.9', downgrade: true },
      { groups: ['a', 'b'], field: 'windows', from: 'always', to: 'daily 22:00-22:12 UTC' },
      { groups: ['a', 'b'], field: 'maxUnavailable', to: '10%' },
      { groups: ['c'], field: 'group', from: 'c' },
    ]);
  });

  it('leave out a field that only moves to the defaults', () => {
    const own = rolloutFile(
      {},
      { groups: { workers: { selector: {}, soak: '1h', version: 'v1.1.0' } } },
    );
    expect(between(own, rolloutFile({ soak: '1h' }))).toEqual([]);
  });

  it('include the labels and taints that nodes would get', () => {
    const file = rolloutFile({
      version: '1.0.0',
      labels: { team: 'db' },
      taints: [{ key: 'db', effect: 'NoSchedule' }],
    });
    expect(planFor(file, nodesOf('a', savedNode('b', { team: 'db' }))).nodeChanges).toEqual([
      { action: 'add', what: 'label team=db', nodes: ['a'] },
      { action: 'add', what: 'taint db:NoSchedule', nodes: ['a', 'b'] },
    ]);
  });

  it.each([
    ['1.10.0', '1.9.0', true],
    ['1.9.0', 'v1.10.0', false],
    ['1.2.0', '1.2.0-rc.1', true],
    ['1.2.0-rc.2', '1.2.0', false],
    ['1.2.0-alpha.3', '1.2.0-beta.1', false],
    ['1.2.0-rc.10', '1.2.0-rc.9', true],
    ['1.2.0-9f3a1c27', '1.2.0-b41e7d03', false],
    ['41.20250105.3.0', '41.20241215.3.0', true],
    ['9f3a1c2', '1b7e4d0', false],
  ])('from %s to %s are a downgrade: %s', (from, to, expected) => {
    expect(isDowngrade(from, to)).toBe(expected);
  });
});

describe('the comment', () => {
  it('flags a downgrade, and draws each window', () => {
    const file = rolloutFile({ version: '0.9.0', windows: NIGHTLY });
    const base = { name: 'main', manifest: manifestOf(rolloutFile({ windows: NIGHTLY })) };
    const page = renderPlanMarkdown(planFor(file, nodesOf('a', 'b', 'c'), { base }));
    expect(page).toMatch(/^<!-- osroll plan: test -->\n/);
    expect(page).toContain('| workers | `version` | `1.1.0` | `0.9.0` ⚠️ **downgrade** |');
    expect(page).toContain('  2 nodes :crit, 2027-01-04 22:00:00, 2027-01-04 22:10:00\n');
    expect(page).toContain('  1 node :crit, 2027-01-05 22:00:00');
  });

  it('fits in a pull request with as many groups as a file may have', () => {
    const names = Array.from({ length: 200 }, (_, n) => `${'g'.repeat(55)}${n}`);
    const groups = Object.fromEntries(names.map((name) => [name, pool(name)]));
    const nodes = names.flatMap((name) => [
      savedNode(name + 'n'.repeat(190), { pool: name }, { bootId: 'b' }),
      savedNode(name + 'u'.repeat(190), { pool: name }, { bootId: 'b', unfit: '_'.repeat(200) }),
    ]);
    const page = renderPlanMarkdown(
      planFor(rolloutFile({ predownload: false }, { groups }), nodesOf(...nodes)),
    );
    expect(page.slice(0, 200)).toContain('200 nodes to update');
    expect(page.length).toBeLessThan(65_536);
  });

  it('gives foreign text no markup, mention, line or escape, and neither does the terminal', () => {
    const expedite = {
      version: '1.1.0',
      until: '2028-01-01',
      reason: HOSTILE.replace('\u009b', ''),
    };
    const held = savedNode('held');
    held.metadata.annotations['osroll.dev/hold'] = HOSTILE;
    const nodes = nodesOf(
      savedNode(HOSTILE, {}, { bootId: 'b' }),
      held,
      savedNode('unfit', {}, { unfit: HOSTILE }),
    );
    const plan = planFor(rolloutFile({ expedite }), nodes, { base: { name: HOSTILE } });
    const [page, text] = [renderPlanMarkdown(plan), renderPlanText(plan)];
    expect(page + text).not.toMatch(/(?!\n)[\p{Cc}\u202e]|^Signed-off-by/mu);
    expect(page.match(/^```/gm)).toHaveLength(2);
    expect(/```mermaid\n.*?```/s.exec(page)[0]).not.toContain('img');
    const prose = page.replace(/(?<!\\)`[^`\n]*`/g, '');
    expect(prose).toContain('img');
    expect(prose).not.toMatch(/<img|[^\\]\]\(|@team|#1|:\/\//);
  });
});

describe('a file of nodes', () => {
  const items = [savedNode('a', { rack: '01' }), savedNode('b')];
  const list = savedList(items);

  it.each([
    ['JSON', JSON.stringify(list)],
    ['YAML', stringify(list)],
    ['YAML documents', items.map((item) => stringify(item)).join('---\n')],
    [
      "PowerShell's UTF-16",
      Buffer.from(`\uFEFF${stringify(list).replaceAll('\n', '\r\n')}`, 'utf16le'),
    ],
    [
      "the API server's list",
      JSON.stringify({
        kind: 'NodeList',
        items: items.map((item) => ({ ...item, kind: undefined })),
      }),
    ],
  ])('is read from %s', async (_form, content) => {
    expect(await readSaved(content)).toEqual(nodesOf(...items));
  });

  it.each([
    ['NAME   STATUS\na      Ready\n', 'has no Node. Save it with: kubectl get'],
    [JSON.stringify(list).slice(0, -20), 'is not JSON or YAML (line'],
    [JSON.stringify(savedList([items[0], items[0]])), 'has node a twice'],
    ['kind: Node\nmetadata: {}\n', 'in Node number 1, metadata.name is missing'],
  ])('is refused by its cause (%#)', async (content, cause) => {
    await expect(readSaved(content)).rejects.toThrow(cause);
  });
});
