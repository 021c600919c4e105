import { join } from 'node:path';
import { groupBy } from '../../src/base/collections.js';
import { messageOf } from '../../src/runtime/errors.js';
import { controlPlaneBinaries } from '../../src/sandbox/binaries.js';
import {
  findProgram,
  installFromConda,
  installOnce,
  pathFolders,
} from '../../src/sandbox/install.js';
import { ETCD_VERSION, KUBERNETES_VERSION } from '../../src/sandbox/releases.js';
import { debianLibrary, installDebianProgram } from './debian.js';

const PACKAGES = {
  kubectl: { conda: `kubernetes-client=${KUBERNETES_VERSION}` },
  helm: { conda: 'kubernetes-helm=4.2.0' },
  kustomize: { conda: 'kustomize=5.8.1' },
  gitea: { conda: 'gitea=1.25.5' },
  prometheus: { conda: 'prometheus=2.34.0' },
  promtool: { debian: 'prometheus' },
  'prometheus-alertmanager': {
    debian: 'prometheus-alertmanager',
    dataFolder: '/usr/share/prometheus/alertmanager',
  },
  actionlint: { conda: 'actionlint=1.7.12' },
  argocd: { conda: 'argocd-cli=3.4.3' },
  'redis-server': { conda: 'redis-server=8.8' },
  lua: { conda: 'lua=5.4' },
  ssh: { conda: 'openssh=10' },
  sshd: { conda: 'openssh=10' },
  'ssh-keygen': { conda: 'openssh=10' },
  openssl: { conda: 'openssl=3' },
  gpg: { conda: 'gnupg=2' },
  gpgconf: { conda: 'gnupg=2' },
  script: { debian: 'bsdutils' },
  ostree: { debian: 'ostree' },
  chromium: { debian: 'chromium', file: 'usr/lib/chromium/chromium' },
};

/** These are unpacked even where the machine has them, because the tests need their other files. */
const UNPACKED = { rpmbuild: 'rpm', createrepo_c: 'createrepo-c', dnf: 'dnf' };

/** The path of a program: from OSROLL_SANDBOX_BIN, from PATH, or installed once into the cache. */
export async function tool(name: keyof typeof PACKAGES, env = process.env): Promise<string> {
  const setting = env.OSROLL_SANDBOX_BIN ? [env.OSROLL_SANDBOX_BIN] : [];
  const onPath = await findProgram(name, pathFolders(env));
  // kubectl must match the API server, and the one on PATH is often a cloud vendor's wrapper.
  const present = (await findProgram(name, setting)) ?? (name === 'kubectl' ? undefined : onPath);
  if (present) return present;
  try {
    const entry = await install(name, env);
    const installed = await findProgram(name, [join(entry, 'bin'), join(entry, 'sbin')]);
    if (!installed) throw new Error(`${entry} lacks it`);
    return installed;
  } catch (error) {
    if (onPath) return onPath;
    const source = PACKAGES[name];
    const origin =
      'debian' in source ? `Debian's ${source.debian}` : `conda-forge's ${source.conda}`;
    throw new Missing(`${name}: install ${origin}, and put ${name} on PATH`, error);
  }
}

/** The folder into which that program's Debian package is unpacked. */
export async function unpackedRoot(name: keyof typeof UNPACKED, env = process.env) {
  const debian = UNPACKED[name];
  return join(await needsApt(debian, installDebianProgram(name, { debian }, env)), 'root');
}

export function nssWrapper(env = process.env) {
  return needsApt('libnss-wrapper', debianLibrary('libnss-wrapper', 'libnss_wrapper.so', env));
}

/** Gets every program that `npm test` needs. Gives one message about all that cannot be had. */
export async function installAll(env = process.env): Promise<string | undefined> {
  const steps = [
    () =>
      controlPlaneBinaries({ env }).catch((error: unknown) => {
        const remedy = `install conda-forge's kubernetes-server=${KUBERNETES_VERSION} and etcd=${ETCD_VERSION}`;
        throw new Missing(`the control plane: ${remedy}, and put them on PATH`, error);
      }),
    ...keysOf(PACKAGES).map((name) => () => tool(name, env)),
    ...keysOf(UNPACKED).map((name) => () => unpackedRoot(name, env)),
    () => nssWrapper(env),
  ];
  const missing: Missing[] = [];
  for (const step of steps) await step().catch((error: Missing) => missing.push(error));
  if (missing.length === 0) return undefined;
  const paragraphs = [...groupBy(missing, ({ reason }) => reason)].map(
    ([reason, alike]) => `${alike.map(({ remedy }) => `  ${remedy}\n`).join('')}  Cause: ${reason}`,
  );
  return `The tests need programs that cannot be installed here.\n\n${paragraphs.join('\n\n')}`;
}

class Missing extends Error {
  readonly reason: string;

  constructor(
    readonly remedy: string,
    cause: unknown,
  ) {
    super(`The test needs ${remedy}. Cause: ${messageOf(cause)}`);
    this.reason = messageOf(cause);
  }
}

function needsApt(debian: string, unpacking: Promise<string>) {
  return unpacking.catch((error: unknown) => {
    throw new Missing(`${debian}: use Debian or Ubuntu, with apt sources that have it`, error);
  });
}

function keysOf<Table extends object>(table: Table) {
  return Object.keys(table) as (keyof Table)[];
}

function install(name: keyof typeof PACKAGES, env: NodeJS.ProcessEnv) {
  const source = PACKAGES[name];
  if ('debian' in source) return installDebianProgram(name, source, env);
  return installOnce(source.conda.replace('=', '-'), env, (folder) =>
    installFromConda([source.conda], folder, { env }),
  );
}
