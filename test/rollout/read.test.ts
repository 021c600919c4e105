import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { isError } from '../../src/rollout/diagnostics.js';
import { HOUR, MINUTE } from '../../src/base/duration.js';
import { LIMITS } from '../../src/rollout/limits.js';
import { readRolloutObject } from '../../src/rollout/read.js';
import { resolveRollout } from '../../src/rollout/resolve.js';
import { FORMS } from './forms.js';
import { mutated } from './mutations.js';
import { CLEAN, edited, manifestWith, messagesOf, read, rolloutOf } from './support.js';

const { manifest } = read(CLEAN);

function times<T>(count: number, make: (index: number) => T) {
  return Array.from({ length: count }, (_, index) => make(index));
}

describe('a clean file', () => {
  it('means what it says, with the defaults filled in', () => {
    expect(messagesOf(CLEAN)).toEqual([]);
    expect(rolloutOf(CLEAN)).toMatchObject({
      name: 'prod',
      maxUnavailableTotal: { percent: 20 },
      groups: [
        {
          name: 'system',
          version: '1.20',
          selector: { matchLabels: { pool: 'system', tier: '01', spot: 'no' } },
          dependsOn: [{ cluster: 'staging', group: 'workers' }],
          soakMs: 24 * HOUR,
          maxUnavailable: { nodes: 1 },
          predownload: true,
          drain: { mode: 'evict', timeoutMs: 20 * MINUTE, evictEmptyDir: true },
          timeouts: { prepareMs: 30 * MINUTE, updateMs: 30 * MINUTE, gatesMs: 30 * MINUTE },
          haltAfterFailures: 1,
          onFailure: 'halt',
          schedule: { label: 'cron 0 22 * * mon-thu for 6h Europe/Berlin' },
        },
        {
          name: 'workers',
          maxUnavailable: { percent: 10 },
          canary: { nodes: 1, soakMs: 30 * MINUTE },
          gates: { before: ['no-alerts'], after: ['ceph-healthy'], soak: [] },
          schedule: { label: 'sat,sun (week 1,last) 22:00-04:00 America/New_York' },
        },
      ],
    });
  });

  it('merges maps with the defaults key by key, and replaces lists', () => {
    const defaults = {
      drain: { timeout: '1m', mode: 'skip' },
      gates: { before: ['x'], after: ['y'] },
      taints: [{ key: 'old', effect: 'NoSchedule' }],
    };
    const own = { drain: { timeout: '2m' }, gates: { after: ['z'] }, taints: [] };
    expect(rolloutOf(manifestWith(own, { defaults })).groups[0]).toMatchObject({
      drain: { timeoutMs: 2 * MINUTE, mode: 'skip' },
      gates: { before: ['x'], after: ['z'] },
      taints: [],
    });
  });

  it('stays paused as a whole, whatever a group says', () => {
    expect(rolloutOf(manifestWith({ paused: false }, { paused: true })).groups[0].paused).toBe(
      true,
    );
  });

  it('is picked by its cluster from among several', () => {
    const both = `${CLEAN}---\n${edited('name: prod', 'name: test')}`;
    expect(read(both, 'test').manifest?.metadata.name).toBe('test');
    expect(messagesOf(both)[0]).toContain('several OSRollouts (prod, test)');
    expect(messagesOf(both, 'other')[0]).toContain('none is named "other"');
    expect(messagesOf(`${CLEAN}---\n${CLEAN}`, 'prod')[0]).toContain('a second OSRollout');
  });
});

describe('a file as people save and type it', () => {
  it.each(FORMS)('means the same with $name', ({ file, warning }) => {
    expect(read(file).manifest).toEqual(manifest);
    expect(messagesOf(file).join('\n')).toMatch(warning ?? /^$/);
  });

  it.each([
    [edited('"01"', '1_000'), 'Write "1_000"'],
    [edited('"1.20"', '2026-01-02'), 'Write "2026-01-02"'],
    [edited('"2027-01-03"', '2027-01-03 18:00:00'), 'is an unquoted date'],
    [edited('nodes: 1', 'nodes: 010'), 'Write 10.'],
  ])('warns of what YAML 1.1 reads otherwise (%#)', (file, warning) => {
    expect(read(file).manifest).toBeDefined();
    expect(messagesOf(file)).toEqual([expect.stringContaining(warning)]);
  });
});

describe('a broken file', () => {
  it('gets where, what and how to mend it, for every error at once', () => {
    const file = edited(
      'Berlin',
      'Berlim',
      'maxUnavailable: 10',
      'maxUnavaliable: 10',
      '[system]',
      '[sytem]',
      '"04:00"',
      '"25:00"',
    );
    expect(messagesOf(file)).toEqual([
      'f:6:13 error: "spec.timeZone" is "Europe/Berlim", which is not a known time zone\n  Did you mean "Europe/Berlin"?',
      'f:28:19 error: "dependsOn[0]" in group "workers" names "sytem", which is not a group of this file\n  Did you mean "system"?',
      'f:29:7 error: unknown field "maxUnavaliable" in group "workers"\n  Did you mean "maxUnavailable"?',
      'f:40:16 error: "windows[0].end" in group "workers" is "25:00", which is not a time of day\n  Write hours and minutes, like "22:00".',
    ]);
  });

  it.each<[string, string | Uint8Array, RegExp]>([
    ['nothing in it', '', /^f: error: the file has no OSRollout/],
    [
      'a duplicate key',
      edited('soak: 24h', 'soak: 24h\n      soak: 1h'),
      /:23:7 .*duplicate key "soak"\n.*line 22/,
    ],
    [
      'conflict markers',
      edited('  defaults:', '<<<<<<< HEAD\n  defaults:'),
      /:12:1 .*conflict markers/,
    ],
    ['no space after a colon', edited('timeZone: ', 'timeZone:'), /:6:3 .*colon has no space/],
    ['a number for a map', edited('soak: 24h', 'canary: 1'), /a map, not 1\n.*are nodes, soak/],
    ['a tab', edited('  timeZone', '\ttimeZone'), /:6:1 .*a tab/],
    ['no-break spaces to indent', edited('  timeZone', '\u00A0\u00A0timeZone'), /:6:1 .*no-break/],
    ['a no-break space after a colon', edited('kind: ', 'kind:\u00A0'), /:2:6 .*no-break/],
    ['a code fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`, /:1:1 .*code fence/],
    [
      'a comment in JSON',
      `// fleet\n${JSON.stringify(manifest, null, 2)}`,
      /:1:1 .*\/\/ or \/\* comment/,
    ],
    ['Latin-1', Buffer.from(CLEAN, 'latin1'), /:11:18 .*not valid UTF-8/],
    ['an LFS pointer', 'version https://git-lfs.github.com/spec/v1\n', /LFS pointer/],
    ['a template', edited('"1.20"', '{{ version }}'), /render it first/],
    ['a bare cron', edited('"0 22 * * mon-thu"', '* 22 * * *'), /cron expression in quotes/],
    ['an ambiguous date', edited('"2027-01-03"', '03/04/2027'), /:10:11 .*ambiguous/],
    ['a day that no month has', edited('2027-01-03', '2027-02-30'), /not a day of the calendar/],
    ['a freeze that ends first', edited('2027-01-03', '2026-12-19'), /is not after "from"/],
    ['a zone abbreviation', edited('Europe/Berlin', 'BST'), /abbreviation/],
    ['a misspelt kind', edited('OSRollout', 'OsRollout'), /Did you mean "OSRollout"/],
    ['a misspelt required field', edited('selector', 'selecter'), /Did you mean "selector"/],
    [
      'a field indented too far',
      edited('    version', '    canary:\n      version'),
      /"version" in "spec.defaults.canary"\n.*Indent it less/,
    ],
    [
      'a default that cannot be one',
      edited('    version', '    paused: true\n    version'),
      /cannot be a default/,
    ],
  ])('names the cause: %s', (_name, file, cause) => {
    expect(read(file).manifest).toBeUndefined();
    expect(messagesOf(file).join('\n')).toMatch(cause);
  });

  it.each<[object, string]>([
    [{ version: undefined }, '"version" in group "a" is missing'],
    [{ version: '--force' }, 'is not a version'],
    [{ selector: null }, 'has no value'],
    [{ selector: { pool: 'a' } }, 'Put labels under "matchLabels"'],
    [{ selector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }, 'is needed with In'],
    [{ windows: [] }, 'is an empty list'],
    [{ windows: [{}] }, 'does not say when'],
    [{ windows: [{ always: true, days: ['sat'] }] }, 'cannot go with'],
    [{ windows: [{ day: ['sat'], start: '1:00', end: '2:00' }] }, 'Did you mean "days"'],
    [{ windows: [{ days: [], start: '1:00', end: '2:00' }] }, 'is an empty list'],
    [{ windows: [{ start: '2:00', end: '2 am' }] }, 'equals "start"'],
    [{ windows: [{ cron: '0 22 1-7 * sat', duration: '1h' }] }, 'weeks: [1]'],
    [{ windows: [{ cron: '0 0 22 * * sat', duration: '1h' }] }, 'write "0 22 * * sat"'],
    [{ windows: [{ cron: '0 0 30 feb *', duration: '1h' }] }, 'never fires'],
    [{ windows: [{ cron: '0 0 * * *' }] }, '"windows[0].duration" in group "a" is missing'],
    [{ soak: 30 }, 'has no unit'],
    [{ maxUnavailable: 0 }, 'write paused: true'],
    [{ maxUnavailable: '150%' }, 'is not a budget'],
    [{ dependsOn: [{ clusters: 'edge-*', group: 'a', atLeast: '0%' }] }, 'is not a quorum'],
    [{ dependsOn: [{ clusters: 'edge/*', group: 'a' }] }, 'is not a pattern of cluster names'],
    [{ dependsOn: [{ clusters: 'edge-*', group: 'a', atleast: 1 }] }, 'Did you mean "atLeast"?'],
    [{ dependsOn: [{ clusters: 'edge-*' }] }, 'group" in group "a" is missing'],
    [{ dependsOn: ['a'] }, 'makes a cycle: a -> a'],
    [{ taints: [{ key: 'a', effect: 'NoExecute' }] }, 'NoExecute is refused'],
    [{ topologyKey: 'rack', labels: { rack: '1' } }, 'the topologyKey of group "a" uses'],
    [{ labels: { 'osroll.dev/claimed': 'x' } }, 'keeps for itself'],
    [{ labels: JSON.parse('{"__proto__": "x"}') }, 'is not a valid name'],
  ])('refuses a group with %j, once', (group, cause) => {
    expect(messagesOf(JSON.stringify(manifestWith(group)))).toEqual([
      expect.stringContaining(cause),
    ]);
    expect(readRolloutObject(manifestWith(group)).manifest).toBeUndefined();
  });

  it('advises removing an empty field only where that helps', () => {
    const [required, optional] = [{ selector: null }, { steerPods: null }].map(
      (group) => messagesOf(JSON.stringify(manifestWith(group)))[0],
    );
    expect(required).toMatch(/Write a map\.$/);
    expect(optional).toMatch(/or remove the field\.$/);
  });

  it('suggests a word for one in full-width letters', () => {
    const file = JSON.stringify(manifestWith({ approval: 'ｒｅｑｕｉｒｅｄ' }));
    expect(messagesOf(file)[0]).toContain('Did you mean "required"?');
  });

  it('warns of an expedite that does nothing', () => {
    const expedite = { version: '2', until: '2027-01-01', reason: 'CVE' };
    expect(messagesOf(JSON.stringify(manifestWith({ expedite })))[0]).toMatch(
      /warning.*nothing is expedited/,
    );
  });
});

describe('the limits', () => {
  const group = manifestWith().spec.groups.a;
  const withGroups = (count: number) =>
    manifestWith(
      {},
      {
        groups: Object.fromEntries(
          times(count, (n) => [
            `g${n}`,
            { ...group, selector: { matchLabels: { pool: `p${n}` } } },
          ]),
        ),
      },
    );
  const withWindows = (count: number) =>
    manifestWith({ windows: times(count, () => ({ always: true })) });
  const withFreezes = (count: number) =>
    manifestWith({ freezes: times(count, () => ({ from: '2027-01-01', to: '2027-01-02' })) });

  it.each([
    [withGroups, LIMITS.groups],
    [withWindows, LIMITS.windows],
    [withFreezes, LIMITS.freezes],
  ])('let %O reach %i, and no more', (make, most) => {
    expect(messagesOf(JSON.stringify(make(most)))).toEqual([]);
    expect(messagesOf(JSON.stringify(make(most + 1)))[0]).toContain(`more than ${most} entries`);
  });

  const bomb = times(30, (n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');
  const labels = Object.fromEntries(
    times(1000, (n) => [`${'k'.repeat(70)}.io/l${n}`, 'v'.repeat(60)]),
  );
  it.each([
    ['larger than 1 MiB', CLEAN + '#'.repeat(LIMITS.fileBytes)],
    ['more than 50000 values', `x-0: &a0 a\n${bomb}\n${CLEAN}`],
    ['more than 150000 YAML tokens', `[${'a,'.repeat(500_000)}]`],
    ['more than 1000 aliases', `x-a: &a a\nx-b: [${'*a, '.repeat(1001)}]\n${CLEAN}`],
    ['nested more than 32 deep', `x-a: ${'['.repeat(40)}${']'.repeat(40)}\n${CLEAN}`],
    ['nested too deep', '['.repeat(20_000)],
    ['more than 128 KiB', JSON.stringify(manifestWith({ labels }))],
  ])('refuse a file that is or has %s', (cause, file) => {
    expect(messagesOf(file)).toEqual([expect.stringContaining(cause)]);
  });
});

describe('any input', () => {
  const splice = fc.record({
    at: fc.nat(CLEAN.length),
    length: fc.nat(12),
    text: fc.oneof(
      fc.string({ unit: 'binary', maxLength: 3 }),
      fc.constantFrom(
        '',
        '\n',
        ': ',
        '- ',
        '&a ',
        '*a',
        '<<: ',
        '!!binary ',
        '---\n',
        '? ',
        '"',
        '{',
        '\u001b[2J',
        '"\\e"',
        '~',
        '7',
      ),
    ),
  });
  const damaged = fc
    .array(splice, { minLength: 1, maxLength: 3 })
    .map((splices) =>
      splices.reduce(
        (all, { at, length, text }) => all.slice(0, at) + text + all.slice(at + length),
        CLEAN,
      ),
    );

  it('gives either printable errors, or a manifest that reads back as itself and resolves', () => {
    const seen = { valid: 0, invalid: 0 };
    const files = fc.oneof(
      damaged,
      mutated(parse(CLEAN)).map((one) => JSON.stringify(one)),
      fc.uint8Array(),
    );
    fc.assert(
      fc.property(files, (file) => {
        const result = read(file);
        expect(result.diagnostics.some(isError)).toBe(!result.manifest);
        expect(messagesOf(file).join('')).not.toMatch(/(?!\n)\p{Cc}|undefined|\[object/u);
        seen[result.manifest ? 'valid' : 'invalid']++;
        if (!result.manifest) return;
        expect(read(stringify(result.manifest)).manifest).toEqual(result.manifest);
        for (const { schedule } of resolveRollout(result.manifest).groups) schedule.openingFrom(0);
      }),
      { seed: 1, numRuns: 600 },
    );
    expect(Math.min(seen.valid, seen.invalid)).toBeGreaterThan(20);
  });

  it('means the same in every style that YAML can be written in', () => {
    const style = fc.record({
      indent: fc.integer({ min: 1, max: 6 }),
      indentSeq: fc.boolean(),
      collectionStyle: fc.constantFrom('block', 'flow'),
      defaultStringType: fc.constantFrom('PLAIN', 'QUOTE_SINGLE', 'QUOTE_DOUBLE', 'BLOCK_FOLDED'),
      lineWidth: fc.integer({ min: 20, max: 100 }),
      sortMapEntries: fc.boolean(),
    });
    fc.assert(
      fc.property(style, (options) => {
        expect(read(stringify(parse(CLEAN), options)).manifest).toEqual(manifest);
      }),
      { seed: 1, numRuns: 50 },
    );
  });
});
