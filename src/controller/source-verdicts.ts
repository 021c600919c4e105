import type { Revision } from '../ledger/events.js';
import type { SourceVerdict } from '../planner/input.js';
import type { RolloutObject } from '../model/objects.js';
import { formatDiagnostic } from '../rollout/diagnostics.js';
import { readRollout, readRolloutObject } from '../rollout/read.js';
import { listOf, plural } from '../base/text.js';
import type { SourceFile } from './ports.js';

export const SOURCE_COMMIT_ANNOTATION = 'osroll.dev/source-commit';

export function fileVerdict(file: SourceFile, cluster: string): SourceVerdict {
  if (file.state !== 'found') return file;
  return verdictOf(readRollout(file.bytes, { cluster }), file.path, file.revision);
}

/** The one OSRollout in the cluster, or of several the one that is named after it. */
export function objectVerdict(objects: readonly RolloutObject[], cluster: string): SourceVerdict {
  const object =
    objects.length === 1 ? objects[0] : objects.find(({ metadata }) => metadata.name === cluster);
  if (!object) {
    const names = listOf(objects.map(({ metadata }) => metadata.name).sort());
    const message = names
      ? `There are several OSRollouts (${names}), and none is named ${cluster}`
      : 'There is no OSRollout in the cluster';
    return { state: 'missing', message };
  }
  const { name, generation, annotations } = object.metadata;
  const sourceCommit = /\b[0-9a-f]{7,64}$/.exec(annotations?.[SOURCE_COMMIT_ANNOTATION] ?? '')?.[0];
  return verdictOf(readRolloutObject(object), `osrollout/${name}`, { sourceCommit, generation });
}

function verdictOf(
  { manifest, diagnostics }: ReturnType<typeof readRollout>,
  path: string,
  revision: Revision,
): SourceVerdict {
  if (manifest) return { state: 'valid', manifest, revision };
  const [first, ...more] = diagnostics.filter(({ severity }) => severity === 'error');
  const cause = first
    ? formatDiagnostic(path, first).replace(/\n\s*/g, '. ')
    : `${path} is invalid`;
  const message = more.length > 0 ? `${cause} (and ${plural(more.length, 'more error')})` : cause;
  return { state: 'invalid', message, revision };
}
