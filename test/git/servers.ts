import { spawn } from 'node:child_process';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { createServer as createHttpServer, type RequestListener } from 'node:http';
import { createServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { userInfo } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { onFreePort } from '../../src/sandbox/free-port.js';
import { run, supervise } from '../../src/sandbox/supervisor.js';
import { nssWrapper, tool } from '../support/tools.js';
import { type Origin, temporaryFolder } from './support.js';

/** Git looks for these on PATH. */
export async function putOnPath(...names: Parameters<typeof tool>[0][]) {
  for (const name of names) process.env.PATH += delimiter + dirname(await tool(name));
}

/** Serves for as long as the test runs. Gives the base URL. */
export async function serve(listener: RequestListener, tls?: ServerOptions) {
  const server = tls ? createServer(tls, listener) : createHttpServer(listener);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Self-signed, for 127.0.0.1, so the certificate is its own authority. */
export async function certificate() {
  const cwd = await temporaryFolder();
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key';
  const subject = '-subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:behind-proxy.test';
  await run(await tool('openssl'), `req -x509 ${key} ${subject} -out cert`.split(' '), { cwd });
  return {
    key: await readFile(join(cwd, 'key'), 'utf8'),
    cert: await readFile(join(cwd, 'cert'), 'utf8'),
  };
}

/** Git's own HTTP server, which is a CGI program. */
export function gitBackend(origin: Origin): RequestListener {
  return (request, response) => {
    const [path, query = ''] = (request.url ?? '').split('?');
    const backend = spawn('git', ['http-backend'], {
      env: {
        ...process.env,
        GIT_PROJECT_ROOT: origin.root,
        GIT_HTTP_EXPORT_ALL: '1',
        GIT_PROTOCOL: String(request.headers['git-protocol'] ?? ''),
        REMOTE_USER: 'osroll',
        REQUEST_METHOD: request.method,
        PATH_INFO: path?.replace(/^\/team/, ''),
        QUERY_STRING: query,
        CONTENT_TYPE: request.headers['content-type'],
        HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      },
    });
    request.pipe(backend.stdin).on('error', () => {});
    void buffer(backend.stdout).then((output) => {
      const end = output.indexOf('\r\n\r\n');
      const lines = output.subarray(0, end).toString().split('\r\n');
      const { Status = '200', ...headers } = Object.fromEntries(lines.map((l) => l.split(': ')));
      response.writeHead(Number.parseInt(Status), headers).end(output.subarray(end + 4));
    });
  };
}

export async function sshKey(passphrase = '') {
  const path = join(await temporaryFolder(), 'key');
  await run(await tool('ssh-keygen'), [
    '-q',
    '-t',
    'ed25519',
    '-a',
    '1',
    '-N',
    passphrase,
    '-f',
    path,
  ]);
  return {
    path,
    secret: await readFile(path, 'utf8'),
    public: await readFile(`${path}.pub`, 'utf8'),
  };
}

/**
 * Variables that give a program its own accounts. Under root, sshd needs a user `sshd`, which only
 * an installed server adds. And the machine's entry for the current user may be locked or lack a shell.
 */
async function sshdAccounts() {
  const { uid, gid } = userInfo();
  const folder = await temporaryFolder({
    passwd: `git:*:${uid}:${gid}::/:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n`,
    group: `git:*:${gid}:\n`,
  });
  return {
    LD_PRELOAD: await nssWrapper(),
    NSS_WRAPPER_PASSWD: join(folder, 'passwd'),
    NSS_WRAPPER_GROUP: join(folder, 'group'),
  };
}

/** A real sshd that lets this key run Git's two commands, as the current user under the name `git`. */
export async function startSshd(origin: Origin, publicKey: string) {
  const hostKey = await sshKey();
  const folder = await temporaryFolder({ authorized: `restrict ${publicKey}` });
  // Under root, sshd insists on the empty folder that its service would create. Builds differ in which.
  const needed = process.getuid?.() === 0 ? ['/run/sshd', '/var/empty'] : [];
  for (const path of needed) await mkdir(path, { recursive: true });
  const sshd = await tool('sshd');
  const env = await sshdAccounts();
  return onFreePort(async (port) => {
    const settings = [
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${hostKey.path}`,
      `AuthorizedKeysFile ${join(folder, 'authorized')}`,
      'AuthenticationMethods publickey',
      'ForceCommand git shell -c "$SSH_ORIGINAL_COMMAND"',
      'StrictModes no',
      'PidFile none',
    ];
    await writeFile(join(folder, 'config'), `${settings.join('\n')}\n`);
    const server = supervise(sshd, ['-D', '-e', '-f', join(folder, 'config')], { env });
    onTestFinished(() => server.kill().then(() => {}));
    await server.until(() => server.output().includes('Server listening'));
    return {
      repo: `ssh://git@127.0.0.1:${port}${origin.bare}`,
      knownHosts: (key = hostKey.public) => `[127.0.0.1]:${port} ${key}`,
    };
  });
}
