import { execFile } from 'node:child_process';
import { chmod, readdir, readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { renderFleetMarkdown } from '../../../src/render/fleet/fleet-text.js';
import { fleetOf } from '../../../src/render/fleet/fleet.js';
import { renderPlanMarkdown } from '../../../src/render/plan/plan-markdown.js';
import { renderStatusPage } from '../../../src/render/status/status-page.js';
import { HOUR } from '../../../src/base/duration.js';
import { nodesOf, planFor } from '../../forecast/support.js';
import { git, temporaryFolder, writeFiles } from '../../git/support.js';
import { event, HOSTILE, node, NOW, status, summaryOf } from '../../render/builders.js';
import { projectFile, rolloutOf } from '../../rollout/support.js';
import { BINARY } from '../../support/binary.js';
import { startGitea } from '../../support/gitea.js';
import { savedList, savedNode } from '../../support/saved-nodes.js';
import { tool } from '../../support/tools.js';
import {
  exampleFile,
  fleetRepository,
  simulateFleet,
  versionChange,
  type Branches,
} from './fleet.js';
import { run } from './support.js';

const exec = promisify(execFile);
const PLAN = 'plan clusters/prod/rollout.yaml --at 2027-01-11T12:00';

// Staging before any change, soaking 1.26.1, and halted on 1.27.0. Production stays on 1.25.0.
let [idle, soaking, halted]: Branches[] = [];

let gitea: Awaited<ReturnType<typeof startGitea>>;

afterAll(() => gitea?.stop());

beforeAll(async () => {
  gitea = await startGitea();
  const { clock, clusters, branches } = await simulateFleet();
  idle = branches();
  clusters.staging.commit(exampleFile('staging', '1.26.1'), 'Move to 1.26.1');
  await clock.advance(1.5 * HOUR);
  soaking = branches();
  clusters.staging.nodes.get('general-1').host.bad.set('1.27.0', 'falls-back');
  clusters.staging.commit(exampleFile('staging', '1.27.0'), 'Move to 1.27.0');
  await clock.advance(HOUR / 2);
  halted = branches();
});

async function checkoutWith(branches: Branches, version: string) {
  return writeFiles((await fleetRepository(branches)).checkout, versionChange(version));
}

describe('osroll plan, with only a clone', () => {
  it("shows the change against --base, and follows another cluster's own forecast", async () => {
    const checkout = await checkoutWith(idle, '1.26.1');
    const { json: plan } = await run(
      checkout,
      `${PLAN} --base main -o json --peer clusters/staging/rollout.yaml`,
    );
    expect(plan).toMatchObject({
      changes: [
        {
          groups: ['databases', 'system', 'workers'],
          field: 'version',
          from: '1.25.0',
          to: '1.26.1',
        },
      ],
      // Staging has soaked by Tuesday's window, and the databases have only Saturday's.
      groups: [
        { name: 'system', start: '2027-01-12T21:00:00Z', waitsFor: { code: 'DependencyPending' } },
        { name: 'workers', start: '2027-01-13T21:00:00Z' },
        { name: 'databases', start: '2027-01-16T00:00:00Z' },
      ],
      finish: '2027-01-16T00:05:00Z',
      obstacles: [],
    });
  });

  it('forecasts and checks a dependency on every cluster that fits a pattern', async () => {
    const checkout = await checkoutWith(soaking, '1.26.1');
    const depend = (entry: string) =>
      writeFiles(checkout, {
        'clusters/prod/rollout.yaml': exampleFile('prod', '1.26.1').replace(
          'staging/workers',
          entry,
        ),
      });
    await depend('{ clusters: "*", group: workers }');
    expect((await run(checkout, `${PLAN} -o json`)).json.moves[0]).toMatchObject({
      start: '2027-01-12T21:00:00Z',
    });
    await depend('{ clusters: "stag*", group: worker }');
    const { stderr } = await run(
      checkout,
      'validate clusters/prod/rollout.yaml clusters/staging/rollout.yaml',
    );
    expect(stderr).toContain(
      'names "staging/worker", but clusters/staging/rollout.yaml has no such group',
    );
  });

  it('does not guess when another cluster will be done', async () => {
    const { stdout } = await run(await checkoutWith(idle, '1.26.1'), PLAN);
    expect(stdout).toContain(
      'When staging/workers completes 1.26.1 is unknown. Give its rollout file with --peer.',
    );
    expect(stdout).toMatch(/^Plan: 4 nodes cannot move.$/m);
  });

  it("takes the end of a soak from the other cluster's status", async () => {
    const { json: plan } = await run(await checkoutWith(soaking, '1.26.1'), `${PLAN} -o json`);
    expect(plan.moves[0]).toMatchObject({ node: 'system-1', start: '2027-01-12T21:00:00Z' });
  });

  it('shows a halt, what it holds up, and that a revert clears it', async () => {
    const checkout = await checkoutWith(halted, '1.27.0');
    const staging = `${PLAN.replace('prod', 'staging')} -o json`;
    const codes = async (line: string) =>
      (await run(checkout, line)).json.obstacles.map(({ code }) => code);
    expect(await codes(staging)).toContain('Halted');
    expect(await codes(`${PLAN} -o json`)).toContain('DependencyHalted');
    await writeFiles(checkout, versionChange('1.26.1'));
    expect((await run(checkout, staging)).json).toMatchObject({
      summary: 'No node to update.',
      obstacles: [],
    });
  });

  it('takes nodes from --nodes, and their time from the history at --repo', async () => {
    const { bare } = await fleetRepository(soaking);
    const folder = await temporaryFolder({
      'r.yaml': exampleFile('staging', '1.24.0'),
      'n.json': JSON.stringify(savedList([savedNode('saved', {}, { version: '1.26.1' })])),
    });
    const { stdout } = await run(folder, ['plan', 'r.yaml', '--nodes', 'n.json', '--repo', bare]);
    expect(stdout).toContain('workers: 1 of 1 node, 1.26.1 → 1.24.0 (DOWNGRADE)');
    expect(stdout).toMatch(/A node of workers takes 3m\w*, the median of its latest updates/);
  });

  it('names a --base that the clone lacks, and takes one that lacks the file', async () => {
    const checkout = await checkoutWith(idle, '1.25.0');
    expect(await run(checkout, `${PLAN} --base none`)).toMatchObject({
      code: 1,
      stderr: 'error: --base: this clone has no commit "none"; fetch it first\n',
    });
    expect((await run(checkout, `${PLAN} --base osroll/prod`)).stdout).toContain(
      'Changes against osroll/prod, which lacks the file',
    );
  });
});

describe('osroll history', () => {
  it('tells from a fresh clone when a node was updated, in which window and on whose commit', async () => {
    const { bare, root } = await fleetRepository(halted);
    await git(root, ['clone', bare, 'fresh']);
    const history = (flags: string) =>
      run(join(root, 'fresh'), `history --cluster staging ${flags}`);
    const { stdout } = await history('--node general-2 --type updated');
    expect(stdout.split('\n').slice(1, -1)).toEqual([
      expect.stringMatching(
        /^2027-01-11T08:0\d:\d\dZ {2}workers {2}updated general-2 from 1.25.0 to 1.26.1/,
      ),
      expect.stringContaining('window mon-fri 09:00-16:00 Europe/Berlin'),
      expect.stringContaining('took 3m'),
      expect.stringContaining('"Move to 1.26.1" by author'),
    ]);
    const { json: later } = await history(
      '--since 2027-01-11T08:30 --until 2027-01-11 --type failed,updated -o json',
    );
    expect(later).toMatchObject([
      { type: 'failed', node: 'general-1', reason: 'FallbackBoot', subject: 'Move to 1.27.0' },
    ]);
    expect((await history('--until 2027-01-10')).stdout).toBe('No event matches.\n');
    expect(await history('--group worker')).toMatchObject({
      code: 0,
      stderr: 'warning: no event names the group "worker". Did you mean "workers"?\n',
    });
  });
});

describe('osroll status --repo', () => {
  it('shows every cluster in one table', async () => {
    const { bare, root } = await fleetRepository(soaking);
    const { code, stdout } = await run(root, ['status', '--repo', bare]);
    expect(code).toBe(0);
    expect(
      stdout
        .split('\n\n')[0]
        .split('\n')
        .map((row) => row.split(/ +/).slice(0, 6).join(' ')),
    ).toEqual([
      'CLUSTER GROUP TARGET PROGRESS STATE REASON',
      'prod databases 1.25.0 ██████████ 1/1 Complete',
      expect.stringMatching(/^prod system 1.25.0 ██████████ 1\/1/),
      'prod workers 1.25.0 ██████████ 2/2 Complete',
      'staging workers 1.26.1 ██████████ 2/2 Soaking',
    ]);
    expect(stdout).toContain('Total: 2 clusters (2 soaking): 6 of 6 nodes on target');
    const { stdout: page } = await run(root, [
      'status',
      '--repo',
      bare,
      '--cluster',
      's*',
      '-o',
      'markdown',
    ]);
    expect(page).toContain('| `1.26.1` | 2 | soaking in 1 cluster |');
    expect(page).not.toContain('prod');
  });

  it('fails on a halt and on a status that cannot be read, and still shows the rest', async () => {
    const { bare, root } = await fleetRepository([
      ...halted,
      ['edge', new Map([['status.yaml', '{']])],
    ]);
    const overview = (...flags: string[]) =>
      run(root, ['status', '--repo', bare, '-o', 'json', ...flags]);
    expect((await overview()).json.clusters).toMatchObject([
      { cluster: 'edge', problem: 'it is not YAML as osroll writes it' },
      { cluster: 'prod' },
      { cluster: 'staging', groups: [{ state: 'Halted', failures: [{ node: 'general-1' }] }] },
    ]);
    for (const [cluster, code] of Object.entries({ edge: 1, prod: 0, staging: 1 })) {
      expect((await overview('--cluster', cluster)).code).toBe(code);
    }
  });
});

it('gives foreign text no link, mention, picture or block, as a real Gitea renders it', async () => {
  await gitea.createRepository('pages');
  async function elementsOf(Text: string) {
    const answer = await fetch(`${gitea.url}/api/v1/markup`, {
      method: 'POST',
      headers: {
        authorization: `token ${gitea.tokens.operator}`,
        'content-type': 'application/json',
      },
      body: JSON.stringify({ Text, Mode: 'comment', Context: '/operator/pages' }),
    });
    return (await answer.text()).match(/<\w+/g);
  }
  function pagesWith(foreign: string) {
    const hold = { code: 'HostUnfit', message: foreign } as const;
    const revision = { sourceCommit: 'abc', subject: foreign, author: foreign };
    const now = status({ revision, nodes: [node(foreign, { hold })] });
    const unfit = savedNode(foreign, {}, { bootId: 'b', unfit: foreign });
    return (
      renderStatusPage({
        cluster: 'prod',
        status: now,
        recent: [event('accepted', revision)],
        time: NOW,
      }) +
      renderFleetMarkdown(fleetOf([summaryOf(foreign, now)], NOW)) +
      '\n' +
      renderPlanMarkdown(planFor(exampleFile('staging'), nodesOf(unfit)))
    );
  }
  const plain = await elementsOf(pagesWith('plain'));
  expect(plain).toContain('<table');
  for (const foreign of [
    HOSTILE,
    '@operator www.example.com :tada: $x$ ![a](b) **b** a@example.com',
  ]) {
    expect(await elementsOf(pagesWith(foreign))).toEqual(plain);
  }
});

describe('fixtures/fleet', () => {
  const WORKFLOW = 'fixtures/fleet/.github/workflows/osroll.yaml';

  /** Runs a job's commands in a shallow clone of one branch, as a runner does. */
  async function runJob(commands: string[], url: string, env: Record<string, string>) {
    const home = await temporaryFolder({ 'bin/osroll': `#!/bin/sh\nexec node '${BINARY}' "$@"\n` });
    await chmod(join(home, 'bin/osroll'), 0o755);
    await git(home, ['clone', '--depth=1', '--branch=update', url, 'job']);
    const PATH = [join(home, 'bin'), dirname(process.execPath), process.env.PATH].join(':');
    await exec('sh', ['-ec', commands.join('\n')], {
      cwd: join(home, 'job'),
      env: { PATH, HOME: home, KUBECONFIG: '/nonexistent', ...env },
    });
    return join(home, 'job');
  }

  it('has a GitHub workflow that keeps one comment per cluster current, on a real Gitea', async () => {
    await exec(await tool('actionlint'), [WORKFLOW]);
    const { steps } = parse(projectFile(WORKFLOW)).jobs.plan;
    const forge = await gitea.createRepository('fleet');
    const origin = await fleetRepository(idle);
    await origin.local('push', forge.pushUrl, 'main', 'osroll/prod', 'osroll/staging');
    await origin.local('switch', '--create', 'update');

    for (const version of ['1.26.0', '1.26.1']) {
      await origin.commit(versionChange(version));
      await origin.local('push', forge.pushUrl, 'update');
      if (version === '1.26.0') await forge.openPull('Update', 'update');
      await runJob(
        steps.flatMap((step) => step.run ?? []),
        forge.cloneUrl,
        {
          GITHUB_API_URL: `${gitea.url}/api/v1`,
          GITHUB_REPOSITORY: 'operator/fleet',
          GITHUB_BASE_REF: 'main',
          NUMBER: '1',
          FORGE_TOKEN: gitea.tokens.osroll,
        },
      );
    }
    expect(await forge.api('operator', 'GET', '/issues/1/comments')).toMatchObject([
      { body: expect.stringMatching(/plan for prod\n+\*\*4 nodes to update, done by.*`1.26.1`/s) },
      { body: expect.stringMatching(/plan for staging\n+\*\*2 nodes to update.*`1.26.1`/s) },
    ]);
  });

  it('has a GitLab job that does the same, and passes over a cluster with no status yet', async () => {
    const writes: string[] = [];
    const server = createServer(async (request, response) => {
      const { method, url, headers } = request;
      if (method !== 'GET') {
        const { body } = (await json(request)) as { body: string };
        writes.push(`${headers.authorization} ${method} ${url} ${body.split('\n')[0]}`);
      }
      if (url.endsWith('page=2'))
        return response.end('[{"id": 9, "body": "<!-- osroll plan: prod -->\\nold"}]');
      response.setHeader('link', `<http://${headers.host}${url}&page=2>; rel="next"`).end('[]');
    });
    await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
    onTestFinished(() => void server.close());

    const origin = await fleetRepository(idle);
    const base = await origin.local('rev-parse', 'main');
    await origin.local('switch', '--create', 'update');
    await origin.commit({
      ...versionChange('1.26.1'),
      'clusters/edge/rollout.yaml': exampleFile('staging').replace('staging', 'edge'),
    });
    await runJob(
      parse(projectFile('fixtures/fleet/.gitlab-ci.yml')).osroll.script,
      `file://${origin.bare}`,
      {
        CI_API_V4_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
        CI_MERGE_REQUEST_PROJECT_ID: '7',
        CI_MERGE_REQUEST_IID: '1',
        CI_MERGE_REQUEST_DIFF_BASE_SHA: base,
        FORGE_TOKEN: 'token',
      },
    );
    expect(writes).toEqual([
      'Bearer token PUT /projects/7/merge_requests/1/notes/9 <!-- osroll plan: prod -->',
      'Bearer token POST /projects/7/merge_requests/1/notes <!-- osroll plan: staging -->',
    ]);
  });

  it('sums up the plans of the clusters that share a file', async () => {
    const file = (version: string) =>
      exampleFile('staging', version).replace('name: staging', 'name: edge');
    const staging = idle.find(([name]) => name === 'staging')[1].get('status.yaml');
    const site = (name: string, rollout: string) =>
      [name, new Map([['status.yaml', staging.replace('rollout: staging', rollout)]])] as const;
    const origin = await fleetRepository([
      site('store-1', 'rollout: edge'),
      site('edge-of-an-earlier-release', ''),
      site('edge-canary', 'rollout: edge-canary'),
      ['edge-spoilt', new Map([['status.yaml', '{']])],
    ]);
    await origin.commit({ 'clusters/edge/rollout.yaml': file('1.25.0') });
    await origin.local('switch', '--create', 'update');
    await origin.commit({ 'clusters/edge/rollout.yaml': file('1.26.1') });
    const job = await runJob(
      [
        "git fetch origin main:main '+refs/heads/osroll/*:refs/remotes/origin/osroll/*'",
        'sh ci/plan.sh main',
      ],
      `file://${origin.bare}`,
      {},
    );
    expect(await readdir(join(job, 'plans'))).toEqual(['edge.md']);
    expect(await readFile(join(job, 'plans/edge.md'), 'utf8')).toMatch(
      /^<!-- osroll plan: edge -->.*4 nodes in 2 clusters to update, 1 cluster unknown.*`edge-spoilt`.*`1.25.0` \| `1.26.1`.*`store-1`/s,
    );
    const { stdout } = await run(
      job,
      'plan clusters/edge/rollout.yaml --cluster store-* --at 2027-01-11T12:00',
    );
    expect(stdout).toMatch(/^Plan: 2 nodes in 1 cluster to update, done by Mon 2027-01-11 12:/m);
  });

  it.each(['staging', 'prod'])(
    'has a Renovate preset that finds the version of every group of %s',
    (cluster) => {
      const [{ managerFilePatterns, matchStrings }] = JSON.parse(
        projectFile('fixtures/fleet/renovate.json'),
      ).customManagers;
      expect(`clusters/${cluster}/rollout.yaml`).toMatch(
        new RegExp(managerFilePatterns[0].slice(1, -1)),
      );
      const file = exampleFile(cluster);
      const { 0: found, groups } = new RegExp(matchStrings[0]).exec(file);
      expect(groups).toMatchObject({
        datasource: 'github-releases',
        depName: 'bottlerocket-os/bottlerocket',
      });
      const updated = rolloutOf(file.replace(found, found.replace(groups.currentValue, '9.9.9')));
      expect(new Set(updated.groups.map(({ version }) => version))).toEqual(new Set(['9.9.9']));
    },
  );
});
