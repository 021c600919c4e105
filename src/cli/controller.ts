import { setFlagsFromString } from 'node:v8';
import { InvalidArgumentError, type Command, type Option } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { DEFAULT_OPTIONS } from '../controller/options.js';
import { formatDuration, SECOND } from '../base/duration.js';
import { addGitOptions } from './git-options.js';
import { addNamespacedKubeOptions, withKube, type KubeOptions } from './kube-options.js';
import { addObserverOptions } from './observer-options.js';
import { countArgument, durationArgument, durationSetting, setting } from './options.js';
import { createLog, logLevelSetting, shutdownSignal } from './process.js';
import { runReplica, type ReplicaSettings } from './run-controller.js';
import { listenArgument } from './serve.js';

interface Flags extends ReplicaSettings, KubeOptions {
  readonly logLevel: string;
}

/** On a large machine V8 lets garbage grow to three times the cache before it collects any. */
const TIDY_V8 = '--heap-growing-percent=20';

export function define(command: Command): void {
  addSettings(command).action(async (flags: Flags) => {
    const problem = usageProblem(flags);
    if (problem) command.error(`error: ${problem}`);
    setFlagsFromString(TIDY_V8);
    const log = createLog(flags.logLevel);
    const { cluster, source, namespace } = flags;
    log.info({ version: packageJson.version, cluster, source, namespace }, 'starting');
    const signal = shutdownSignal();
    await withKube({ ...flags, log }, (deps) => runReplica(deps, flags, signal));
  });
}

export function addSettings(command: Command): Command {
  const { pollMs, maxStalenessMs, commitIntervalMs, timeoutGraceMs, maxDownloads } =
    DEFAULT_OPTIONS;
  const own = [
    setting('--cluster <name>', "this cluster's name in the repository")
      .argParser(clusterArgument)
      .makeOptionMandatory(),
    setting('--source <kind>', 'obey the file in Git, or the OSRollout in the cluster')
      .choices(['git', 'cluster'])
      .default('git'),
    duration('--poll', 'how often to fetch the repository', pollMs),
    duration('--max-staleness', 'pause when the source is unread for this long', maxStalenessMs),
    duration('--commit-interval', 'the least time between status commits', commitIntervalMs),
    setting(
      '--offline-for <duration>',
      'obey the accepted file this long without Git, across restarts',
    ).argParser(durationArgument),
    setting('--heartbeat <duration>', 'commit a sign of life at least this often').argParser(
      durationArgument,
    ),
    duration('--timeout-grace', 'no timeout fires this soon after a reconnection', timeoutGraceMs),
    duration('--lease-duration', 'how long a silent leader keeps its Lease', 15 * SECOND),
    setting('--max-downloads <count>', 'how many nodes may predownload at once')
      .argParser(countArgument)
      .default(maxDownloads),
    setting(
      '--gates <file>',
      'the gates and hooks that rollout files may name; read again as it changes',
    ),
    setting('--pod-name <name>', "the controller's own pod, so that its node goes last"),
    setting('--listen <host:port>', 'serve probes, metrics and the webhook').argParser(
      listenArgument,
    ),
    setting('--no-install-crd', 'do not install or upgrade the OSRollout CRD'),
    logLevelSetting(),
  ];
  for (const option of own) command.addOption(option);
  addNamespacedKubeOptions(command);
  addGitOptions(command);
  addObserverOptions(command);
  return command;
}

function duration(flag: string, description: string, fallbackMs: number): Option {
  return durationSetting(`${flag} <duration>`, description, formatDuration(fallbackMs));
}

function clusterArgument(text: string): string {
  if (/^\w[\w.-]{0,252}$/.test(text)) return text;
  throw new InvalidArgumentError('Write letters, digits, dots, dashes and underscores.');
}

function usageProblem(flags: Flags): string | undefined {
  const { poll, maxStaleness, leaseDuration, heartbeat, commitInterval } = flags;
  if (heartbeat && heartbeat < commitInterval)
    return '--heartbeat must not be shorter than --commit-interval';
  if (poll <= 0) return '--poll must be above 0';
  if (poll >= maxStaleness) {
    return '--poll must be shorter than --max-staleness, or the rollout would pause between fetches';
  }
  return leaseDuration < SECOND ? '--lease-duration must be at least 1s' : undefined;
}
