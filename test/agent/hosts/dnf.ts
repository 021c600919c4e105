import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../../src/sandbox/supervisor.js';
import { unpackedRoot } from '../../support/tools.js';
import type { Archive } from './archive.js';
import { LinuxHost } from './linux.js';

/** Shell lines after which Debian's unpacked package runs. `home` keeps rpm's database in the root. */
async function environmentOf(name: Parameters<typeof unpackedRoot>[0], home: string) {
  const root = await unpackedRoot(name);
  const settings = existsSync(`${root}/usr/lib/rpm/rpmrc`) ? `${root}/usr/lib/rpm` : '/usr/lib/rpm';
  return `root=${root}
export PATH=$root/usr/bin:/usr/bin:/bin HOME=${home} RPM_CONFIGDIR=${settings}
export LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu:$root/lib/x86_64-linux-gnu
export PYTHONPATH=$root/usr/lib/python3/dist-packages`;
}

/** Publishes a repository whose packages each have one file and one configuration file. */
export async function publishRpms(
  archive: Archive,
  path: string,
  names: string[],
  version: string,
) {
  const folder = join(archive.folder, path);
  for (const name of names) {
    archive.write(
      `${path}/${name}.spec`,
      `Name: ${name}\nVersion: ${version}\nRelease: 1\nSummary: test\nLicense: none\nBuildArch: noarch\nAutoReqProv: no
%description
%install
mkdir -p %{buildroot}/etc %{buildroot}/usr/share
printf ${version} | tee %{buildroot}/etc/${name}.conf >%{buildroot}/usr/share/${name}
%files
%config(noreplace) /etc/${name}.conf
/usr/share/${name}\n`,
    );
  }
  const defines = `-D '_topdir ${folder}' -D '_tmppath ${folder}' -D '__spec_install_post :'`;
  await run('/bin/sh', [
    '-ec',
    `${await environmentOf('rpmbuild', folder)}
rpmbuild --quiet -bb --nodeps ${defines} ${folder}/*.spec
${await environmentOf('createrepo_c', folder)}
createrepo_c --quiet --no-database ${folder}`,
  ]);
}

/** Debian's real dnf and rpm, for which the stand-in's folder is the root. */
export class DnfHost extends LinuxHost {
  override readonly platform = 'dnf';

  constructor(private readonly archive: Archive) {
    super();
  }

  override async start() {
    await super.start();
    const { folder, archive } = this;
    // rpm enters the root that it installs into, which takes a namespace for any user but root.
    const enter = 'exec unshare --map-root-user';
    this.write('.rpmmacros', '%_dbpath /var/lib/rpm\n');
    this.write('etc/dnf/dnf.conf', '[main]\nplugins=0\ngpgcheck=0\nretries=1\n');
    this.install(
      'dnf',
      `${await environmentOf('dnf', folder)}
${enter} python3 $root/usr/bin/dnf-3 --installroot=${folder} "$@"`,
    );
    const rpm = `${await environmentOf('rpmbuild', folder)}\n${enter} rpm --root=${folder} "$@"`;
    this.install('rpm', rpm);
    this.install('needs-restarting', '');
    this.write(
      'etc/yum.repos.d/all.repo',
      `[distro]\nbaseurl=${archive.url}/$releasever\n\n[vendor]\nbaseurl=${archive.url}/vendor\n`,
    );
    return this;
  }
}
