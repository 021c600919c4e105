import type * as z from 'zod';
import { errorAt, quote, type Diagnostic, type Path, type Position } from './diagnostics.js';
import { manifestOutline, type JsonSchema } from './json-schema.js';
import { isMap, type Fault } from './schema/values.js';
import { closest, didYouMean } from './suggest.js';

type Issue = z.core.$ZodIssue;

/** Where the value at a path stands, or its key; for an absent one, the nearest key above it. */
export type Locate = (path: Path, part?: 'key') => Position;

const KINDS: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

/** The schema's complaints in the words of the file. */
export function explainIssues(issues: Issue[], input: unknown, locate: Locate): Diagnostic[] {
  const unknown = issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys.map((key) => ({ path: issue.path, key })) : [],
  );
  const meant = new Set(unknown.map(({ path, key }) => closest(key, fieldsAt(path))));
  const faults = issues
    .filter((issue) => issue.code !== 'unrecognized_keys')
    .map((issue) => faultOf(issue, valueAt(input, issue.path)))
    // A misspelt field is one mistake, not an unknown field and a missing one.
    .filter(({ isMissing, path }) => !(isMissing && meant.has(String(path.at(-1)))));
  return [
    ...unknown.map(({ path, key }) =>
      errorAt(
        locate([...path, key], 'key'),
        `unknown field ${quote(key)}${path.length > 0 ? ` in ${subjectOf(path)}` : ''}`,
        unknownFieldHint(path, key),
      ),
    ),
    ...faults.map(({ path, message, hint }) =>
      errorAt(locate(path), `${subjectOf(path)} ${message}`, hint),
    ),
  ];
}

function valueAt(value: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (parent, key) =>
      typeof parent === 'object' && parent !== null && Object.hasOwn(parent, key)
        ? Reflect.get(parent, key)
        : undefined,
    value,
  );
}

/** `"drain.timeout" in group "workers"` */
export function subjectOf(path: Path): string {
  const [top, section, name, ...inner] = path;
  if (top !== 'spec' || section !== 'groups' || name === undefined) {
    return path.length > 0 ? dotted(path) : 'the document';
  }
  const group = `group ${quote(String(name))}`;
  return inner.length > 0 ? `${dotted(inner)} in ${group}` : group;
}

function dotted(path: Path): string {
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return quote(steps.join('').replace(/^\./, ''));
}

function faultOf(issue: Issue, value: unknown): Fault {
  const { path } = issue;
  if (issue.code === 'custom') return { path, message: issue.message, ...issue.params };
  if (value === undefined) {
    return { path, message: 'is missing', hint: schemaAt(path)?.description, isMissing: true };
  }
  switch (issue.code) {
    case 'invalid_type': {
      const wanted = KINDS[issue.expected] ?? issue.expected;
      const isRequired = schemaAt(path.slice(0, -1))?.required?.includes(String(path.at(-1)));
      return value === null
        ? {
            path,
            message: 'has no value',
            hint: `Write ${wanted}${isRequired ? '' : ', or remove the field'}.`,
          }
        : { path, message: `must be ${wanted}, not ${describe(value)}`, hint: fieldsHint(path) };
    }
    case 'invalid_value': {
      const words = issue.values.map(String);
      const hint = didYouMean(typeof value === 'string' ? value : '', words);
      const message = `must be ${words.join(' or ')}, not ${describe(value)}`;
      return { path, message, hint: hint ?? schemaAt(path)?.description };
    }
    case 'too_small':
      return issue.origin === 'array'
        ? { path, message: 'is an empty list', hint: emptyListHint(path) }
        : { path, message: `must be at least ${issue.minimum}` };
    case 'too_big': {
      if (issue.origin === 'number') return { path, message: `must be at most ${issue.maximum}` };
      const unit = issue.origin === 'array' ? 'entries' : 'characters';
      return { path, message: `has more than ${issue.maximum} ${unit}` };
    }
    case 'not_multiple_of':
      return { path, message: 'must be a whole number' };
    default:
      return { path, message: `is invalid: ${issue.message}` };
  }
}

function fieldsHint(path: Path): string | undefined {
  const fields = fieldsAt(path);
  return fields.length > 0 ? `Its fields are ${fields.join(', ')}.` : undefined;
}

function emptyListHint(path: Path): string {
  return path.at(-1) === 'windows'
    ? 'For any time write windows: [{always: true}]; for none, paused: true.'
    : 'List at least one, or remove the field to mean all.';
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isMap(value)) return 'a map';
  return typeof value === 'string' ? quote(value) : String(value);
}

export function schemaAt(path: Path, outline = manifestOutline()): JsonSchema | undefined {
  return path.reduce<JsonSchema | undefined>((schema, key) => {
    const values = schema?.additionalProperties;
    if (typeof values === 'object') return values;
    return typeof key === 'number' ? schema?.items : schema?.properties?.[String(key)];
  }, outline);
}

function fieldsAt(path: Path, outline?: JsonSchema): string[] {
  return Object.keys(schemaAt(path, outline)?.properties ?? {});
}

export function unknownFieldHint(path: Path, key: string, outline?: JsonSchema): string {
  const fields = fieldsAt(path, outline);
  if (fields.includes('matchExpressions') && !closest(key, fields)) {
    return 'Put labels under "matchLabels".';
  }
  return (
    didYouMean(key, fields) ??
    misplacedHint(path, key, outline) ??
    `The fields are ${fields.join(', ')}.`
  );
}

/** Most fields that are spelt well and still unknown are indented badly. */
function misplacedHint(path: Path, key: string, outline?: JsonSchema): string | undefined {
  const belongsAt = (place: Path): boolean => fieldsAt(place, outline).includes(key);
  const parents = fieldsAt(path, outline).filter((field) => belongsAt([...path, field]));
  if (parents.length > 0) return `It belongs under ${parents.map(quote).join(' or ')}.`;
  if (path.at(-1) === 'defaults' && belongsAt(['spec', 'groups', ''])) {
    return 'It cannot be a default. Set it in each group.';
  }
  for (let depth = path.length - 1; depth > 0; depth--) {
    const above = path.slice(0, depth);
    if (belongsAt(above)) return `It belongs in ${subjectOf(above)}. Indent it less.`;
  }
  return undefined;
}
