import type { ClusterFiles } from '../git/status/cluster-files.js';
import { withClusterFiles, type StatusQuery } from '../git/status/status-reader.js';
import {
  readStatusFile,
  type ClusterStatus,
  type StatusFile,
} from '../render/status/status-file.js';
import { InputError } from '../runtime/errors.js';
import { oneLine } from '../base/text.js';

/** A cluster, as its status branch shows it. */
export type PublishedCluster = ClusterStatus & Pick<ClusterFiles, 'branch' | 'eventLogs'>;

export const FETCH_HINT = "git fetch origin '+refs/heads/osroll/*:refs/remotes/origin/osroll/*'";

/** One cluster at a time, so that a fleet of any size fits in memory. There must be one. */
export function forEachPublished(
  query: StatusQuery,
  use: (cluster: PublishedCluster) => void | Promise<void>,
): Promise<void> {
  return withClusterFiles(query, async (found) => {
    if (found.length === 0) throw nothingPublished(query);
    for (const files of found) await use(await readPublished(files));
  });
}

export async function readPublished(files: ClusterFiles): Promise<PublishedCluster> {
  const text = await files.status();
  const file: StatusFile =
    text === undefined ? { kind: 'unreadable', problem: 'it is too large' } : readStatusFile(text);
  const named = file.kind === 'ok' ? file.head.metadata?.name : undefined;
  return { ...files, cluster: files.cluster || (named ?? files.branch), text: text ?? '', file };
}

export function warn(message: string): void {
  process.stderr.write(`warning: ${oneLine(message)}\n`);
}

export function nothingPublished({ repo, cluster }: StatusQuery): InputError {
  const what = cluster === undefined ? 'any cluster' : `cluster ${oneLine(cluster)}`;
  const fetch =
    repo === undefined
      ? `Fetch it (${FETCH_HINT}), or check`
      : 'Check that --repo is the one that the controller pushes to, not a clone of it, and';
  return new InputError(
    `${repo === undefined ? 'this clone' : 'the repository'} has no status of ${what}. ` +
      `${fetch} that --status-branch and --status-path are the controller's`,
  );
}
