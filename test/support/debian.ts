import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { installOnce } from '../../src/sandbox/install.js';
import { run } from '../../src/sandbox/supervisor.js';

export interface DebianProgram {
  debian: string;
  /** The executable, if it is not `usr/bin/NAME`, or that is a script with absolute paths. */
  file?: string;
  /** A folder under /usr that it reads by a built-in path. The program then runs in the unpacked root. */
  dataFolder?: string;
}

/** Fontconfig's own settings name only the machine's fonts, and a server has neither. */
const FONTS = `<fontconfig>
  <dir>/usr/share/fonts</dir>
  <dir prefix="relative">root/usr/share/fonts</dir>
  <cachedir prefix="relative">font-cache</cachedir>
</fontconfig>
`;

/** Gives a cache entry whose `bin` has a launcher for that program of the package. */
export function installDebianProgram(name: string, program: DebianProgram, env: NodeJS.ProcessEnv) {
  const { debian, file = `usr/bin/${name}`, dataFolder } = program;
  const launcher = `#!/bin/sh
entry="\${0%/*}/.."
root="$entry/root"
for libraries in "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-* "$root"/usr/lib/*/pulseaudio; do
  export LD_LIBRARY_PATH="$libraries\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
[ -e /etc/fonts/fonts.conf ] || export FONTCONFIG_FILE="$entry/fonts.conf"
${dataFolder ? 'cd "$root" && ' : ''}exec "$root/${file}" "$@"
`;
  return installOnce(`debian-${file.replaceAll('/', '-')}`, env, async (folder) => {
    await unpack(debian, folder, env);
    if (dataFolder) await relocate(join(folder, 'root', file), dataFolder);
    await writeFile(join(folder, 'fonts.conf'), FONTS);
    await mkdir(join(folder, 'bin'));
    await writeFile(join(folder, 'bin', name), launcher, { mode: 0o755 });
  });
}

/** Makes a path that is built into a program relative, at the same length. */
async function relocate(program: string, path: string) {
  const bytes = await readFile(program, 'latin1');
  await writeFile(program, bytes.replaceAll(path, path.replace('/usr/', 'usr//')), 'latin1');
}

/** The path of a package's shared library, which is unpacked once into the cache. */
export async function debianLibrary(debianPackage: string, file: string, env: NodeJS.ProcessEnv) {
  const entry = await installOnce(`debian-${debianPackage}`, env, (folder) =>
    unpack(debianPackage, folder, env),
  );
  const libraries = join(entry, 'root/usr/lib');
  const paths = await readdir(libraries, { recursive: true });
  const path = paths.find((each) => basename(each) === file);
  if (!path) throw new Error(`${debianPackage} lacks ${file}`);
  return join(libraries, path);
}

/** Unpacks a package and the dependencies that this machine lacks into `root`. Needs no root. */
async function unpack(debianPackage: string, folder: string, env: NodeJS.ProcessEnv) {
  const apt = join(folder, 'apt');
  for (const path of ['lists/partial', 'archives/partial']) {
    await mkdir(join(apt, path), { recursive: true });
  }
  const settings = [`Dir::State::Lists=${apt}/lists`, `Dir::Cache=${apt}`, 'Debug::NoLocking=1'];
  const flags = ['--yes', '--quiet', ...settings.flatMap((setting) => ['-o', setting])];
  await run('apt-get', [...flags, 'update'], { env });
  const only = ['--download-only', '--reinstall', '--no-install-recommends'];
  await run('apt-get', [...flags, 'install', ...only, debianPackage], { env });
  for (const file of await readdir(join(apt, 'archives'))) {
    if (!file.endsWith('.deb')) continue;
    await run('dpkg-deb', ['--extract', join(apt, 'archives', file), join(folder, 'root')], {
      env,
    });
  }
  await rm(apt, { recursive: true });
}
