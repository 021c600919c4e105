import { Lexer, LineCounter, parseAllDocuments, type YAMLError } from 'yaml';
import { decodeText, encodingWarnings } from './decode.js';
import { errorAt, type Diagnostic, type Position } from './diagnostics.js';
import { LIMITS } from './limits.js';
import { buildTrees, type Tree } from './yaml-tree.js';

export interface YamlFile {
  /** Every top-level object, those inside a Kubernetes List among them. */
  readonly objects: readonly Tree[];
  readonly errors: readonly Diagnostic[];
  readonly warnings?: readonly Diagnostic[];
  readonly positionOf: (offset: number) => Position;
}

const QUOTE_HINT = 'Check the indentation, and put a value that has ": " or " #" in quotes.';

/** JSON is read too, as the YAML that it is. */
export function readYaml(bytes: Uint8Array): YamlFile {
  const lines = new LineCounter();
  function positionOf(offset: number): Position {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  }
  const text = decodeText(bytes);
  if (typeof text !== 'string') return { objects: [], errors: [text], positionOf };
  if (hasTooManyTokens(text)) {
    const error = errorAt({}, `the file has more than ${LIMITS.tokens} YAML tokens`);
    return { objects: [], errors: [error], positionOf };
  }

  const documents = parseAllDocuments(text, {
    lineCounter: lines,
    schema: 'core',
    merge: false,
    // The tree finds duplicates in linear time, and names both places.
    uniqueKeys: false,
    prettyErrors: false,
  });
  const broken = documents.flatMap(({ errors, warnings }) => {
    // What follows the first syntax error of a document is mostly its echo.
    const first = errors.find(({ code }) => code === 'TAB_AS_INDENT') ?? errors[0];
    const fault = first ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    return fault ? [syntaxError(fault, text, positionOf(fault.pos[0]))] : [];
  });
  if (broken.length > 0) return { objects: [], errors: broken, positionOf };

  const roots = documents.map(({ contents }) => contents);
  const { trees, errors } = buildTrees(roots, positionOf);
  return {
    objects: trees.flatMap(unwrap),
    errors,
    warnings: encodingWarnings(bytes, text),
    positionOf,
  };
}

export function textAt(tree: Tree | undefined, ...keys: string[]): string | undefined {
  return keys.reduce((parent, key) => parent?.fields?.get(key), tree)?.scalar?.source;
}

function hasTooManyTokens(text: string): boolean {
  let count = 0;
  for (const _token of new Lexer().lex(text)) if (++count > LIMITS.tokens) return true;
  return false;
}

function unwrap(tree: Tree): readonly Tree[] {
  const isList = textAt(tree, 'kind')?.endsWith('List');
  const objects = (isList ? tree.fields?.get('items') : tree)?.items ?? [tree];
  return objects.filter(({ fields }) => fields);
}

function syntaxError(error: YAMLError, text: string, position: Position): Diagnostic {
  const line = text.split('\n')[(position.line ?? 1) - 1] ?? '';
  if (error.code === 'TAB_AS_INDENT' || /^ *\t/.test(line)) {
    return errorAt(position, 'the line is indented with a tab', 'YAML is indented with spaces.');
  }
  if (/^\s*\/[/*]/.test(line)) {
    return errorAt(
      position,
      'the line has a // or /* comment',
      'YAML has # comments, and JSON none.',
    );
  }
  if (error.code === 'RESOURCE_EXHAUSTION') return errorAt(position, 'the file is nested too deep');
  if (/\bexpect: *[!>]/.test(line)) {
    return errorAt(position, 'YAML gives ! and > a meaning', 'Put the comparison in quotes.');
  }
  if (/^[ -]*[a-z]+:[^\s/]/i.test(line)) {
    return errorAt(position, 'the colon has no space after it', 'Write "field: value".');
  }
  const hint = /\bcron: *[*@]/.test(line) ? 'Put the cron expression in quotes.' : QUOTE_HINT;
  return errorAt(position, `invalid YAML: ${error.message}`, hint);
}
