import fs from 'node:fs';
import path from 'node:path';
import { BWRAP } from '../../core/sandbox/bubblewrap/bwrap';
import { findProgram } from '../../core/system/programs';
import { scratchDir } from '../support/scratch';

const INSTALLER = `echo "$@" >> "$HOME/calls"
/bin/mkdir -p "$5/bin" && echo '#!/bin/sh' > "$5/bin/bwrap" && /bin/chmod +x "$5/bin/bwrap"`;

function machine() {
  const dir = scratchDir();
  const add = (name, script = '') =>
    fs.writeFileSync(path.join(dir, name), `#!/bin/sh\n${script}`, { mode: 0o755 });
  const calls = () => fs.readFileSync(path.join(dir, 'calls'), 'utf8').trim().split('\n');
  return { dir, add, calls, env: { HOME: dir, PATH: dir } };
}

test('a program on PATH wins, and nothing is written', async () => {
  const { dir, add, env } = machine();
  add('bwrap');
  add('micromamba', INSTALLER);
  expect(await findProgram(BWRAP, env)).toBe(path.join(dir, 'bwrap'));
  expect(fs.readdirSync(dir).sort()).toEqual(['bwrap', 'micromamba']);
});

test('a relative PATH entry is not trusted', async () => {
  const { dir, add, env } = machine();
  add('bwrap');
  await expect(findProgram(BWRAP, { ...env, PATH: path.relative('.', dir) })).rejects.toMatchObject({
    message: 'The program `bwrap` is not installed.',
    hint: expect.stringContaining('apt install bubblewrap'),
  });
});

test('callers at once install it once, from conda-forge alone', async () => {
  const { dir, add, calls, env } = machine();
  add('conda', INSTALLER);
  const say = jest.fn();
  const found = await Promise.all([1, 2, 3].map(() => findProgram(BWRAP, env, say)));
  expect(new Set(found)).toEqual(new Set([path.join(dir, '.cache/tilth/bin/bwrap')]));
  expect(calls()).toEqual([expect.stringMatching(/--override-channels --channel conda-forge bubblewrap$/)]);
  expect(say).toHaveBeenCalledTimes(1);
});

test('an install that was cut is reported and never used, and the next call installs anew', async () => {
  const { add, calls, env } = machine();
  add('micromamba', `${INSTALLER}\necho 'No space left on device' >&2; kill -9 $$`);
  await expect(findProgram(BWRAP, env)).rejects.toMatchObject({
    details: ['conda-forge: No space left on device'],
  });
  add('micromamba', INSTALLER);
  expect(fs.existsSync(await findProgram(BWRAP, env))).toBe(true);
  expect(calls()).toHaveLength(2);
});

test('another source is tried when conda-forge fails', async () => {
  const { dir, add, env } = machine();
  add('micromamba', 'exit 1');
  add('downloaded');
  const otherSources = [{ name: 'a site', install: async () => path.join(dir, 'downloaded') }];
  expect(fs.realpathSync(await findProgram({ ...BWRAP, otherSources }, env))).toBe(
    path.join(dir, 'downloaded'),
  );
});
