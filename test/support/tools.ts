import { join } from 'node:path';
import { messageOf } from '../../src/runtime/errors.js';
import {
  findProgram,
  installFromConda,
  installOnce,
  pathFolders,
} from '../../src/sandbox/install.js';
import { KUBERNETES_VERSION } from '../../src/sandbox/releases.js';
import { installDebianProgram } from './debian.js';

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
    throw new Error(
      `This test needs ${name}, which is not on PATH and cannot be installed: ${messageOf(error)}\n` +
        `Install ${origin}, and put ${name} on PATH.`,
    );
  }
}

function install(name: keyof typeof PACKAGES, env: NodeJS.ProcessEnv) {
  const source = PACKAGES[name];
  if ('debian' in source) return installDebianProgram(name, source, env);
  return installOnce(source.conda.replace('=', '-'), env, (folder) =>
    installFromConda([source.conda], folder, { env }),
  );
}
