// Needs the npm registry, so `npm test` leaves it to `npm run test:install`. It installs what is committed.
import { execFile, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { packageFile } from '../../core/system/package';
import { devDependencies, version } from '../../package.json';
import { cleanEnv, git, onCleanUp, scratchDir, until, writeFiles } from '../support/scratch';
import { newHome } from '../support/world';

const run = async (program, args, options) =>
  (await promisify(execFile)(program, args, { maxBuffer: 1e8, ...options })).stdout;
const npm = (cwd, ...args) => run('npm', [...args, '--no-audit', '--no-fund'], { cwd });

function cloneOfProject() {
  const clone = scratchDir();
  git(clone, 'clone', '--quiet', packageFile(), '.');
  return clone;
}

const gitUrl = () => `git+file://${cloneOfProject()}`;

/** Each gives the folder whose node_modules has the dependencies, and the program. */
async function globallyFromTarball(prefix) {
  const tarball = (await npm(prefix, 'pack', '--silent', gitUrl())).trim();
  await npm(prefix, 'install', '--global', '--prefix', prefix, tarball);
  return ['lib/node_modules/tilth-temporal', 'bin/tilth'];
}

async function intoProjectFromGit(prefix) {
  writeFiles(prefix, { 'package.json': '{}' });
  await npm(prefix, 'install', gitUrl());
  return ['.', 'node_modules/.bin/tilth'];
}

test.each([
  ['a tarball', globallyFromTarball],
  ['a git URL', intoProjectFromGit],
])(
  'installed from %s, it runs the demo, the viewer and skill install',
  async (_, install) => {
    const prefix = scratchDir();
    const [installed, program] = (await install(prefix)).map((file) => path.join(prefix, file));
    const tools = Object.keys(devDependencies).filter((name) => !name.startsWith('@types/'));
    expect(tools.filter((name) => fs.existsSync(path.join(installed, 'node_modules', name)))).toEqual([]);

    const options = { cwd: prefix, env: cleanEnv({ TILTH_HOME: newHome().dir, TMPDIR: scratchDir() }) };
    const tilth = (...args) => run(program, args, options);
    expect(await tilth('--version')).toBe(`${version}\n`);
    expect(JSON.parse(await tilth('demo', '--json'))).toMatchObject({ state: 'done', proof: 'current' });

    await tilth('skill', 'install', '--dir', 'skills');
    expect(fs.readFileSync(path.join(prefix, 'skills/tilth-feature-author/SKILL.md'), 'utf8')).toContain(
      'name: tilth-feature-author',
    );

    await tilth('visualize', '--export', 'session.html');
    expect(fs.readFileSync(path.join(prefix, 'session.html'), 'utf8')).toContain('Format a duration');
    const viewer = spawn(program, ['visualize', '--port', '0'], options);
    onCleanUp(() => viewer.kill());
    let said = '';
    viewer.stdout.on('data', (text) => (said += text));
    const [url] = await until(() => /http:\/\/\S+(?=\s)/.exec(said));
    expect(await (await fetch(url)).text()).toContain('<script');
  },
  900_000,
);
