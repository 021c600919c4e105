import { expect, it } from 'vitest';
import { temporaryFolder } from '../git/support.js';
import { installAll } from '../support/tools.js';

it('says in one message how to get each program that cannot be installed', async () => {
  const empty = await temporaryFolder({});
  const env = { PATH: empty, OSROLL_SANDBOX_BIN: empty, OSROLL_SANDBOX_CACHE: empty };
  const message = (await installAll(env)) ?? '';

  expect(message).toContain("the control plane: install conda-forge's kubernetes-server=");
  expect(message).toMatch(/helm: install conda-forge's kubernetes-helm=\S+, and put helm on PATH/);
  expect(message).toContain("chromium: install Debian's chromium, and put chromium on PATH");
  expect(message).toContain('dnf: use Debian or Ubuntu, with apt sources that have it');
  expect(message.match(/none of micromamba, mamba and conda is on PATH/g)).toHaveLength(1);
});
