import fs from 'node:fs';
import path from 'node:path';
import { SETTINGS } from '../../core/inputs/settings/catalogue';
import { scratchDir, writeFiles } from '../support/scratch';
import { listing, tilth } from './support';

const REQUIRED = ['TILTH_BASE_URL', 'TILTH_API_KEY', 'TILTH_WORKER_MODEL'];
const modeOf = (file) => fs.statSync(file).mode & 0o777;

function homeWith(envFile) {
  const TILTH_HOME = scratchDir();
  writeFiles(TILTH_HOME, { '.env': envFile });
  return { TILTH_HOME };
}

function danglingLink() {
  const link = path.join(scratchDir(), 'link');
  fs.symlinkSync('no/such/disk', link);
  return link;
}

describe('init', () => {
  test('creates a private home and .env, and never overwrites', () => {
    const env = { HOME: scratchDir() };
    const home = path.join(env.HOME, '.tilth');
    const envFile = path.join(home, '.env');
    expect(tilth(['init', '--json'], { env })).toMatchObject({
      status: 0,
      json: { home, env_file: envFile, sessions_dir: path.join(home, 'sessions'), created: true },
    });
    expect([modeOf(home), modeOf(envFile)]).toEqual([0o700, 0o600]);

    fs.writeFileSync(envFile, 'TILTH_API_KEY=mine\n');
    expect(tilth(['init', '--json'], { env })).toMatchObject({ status: 0, json: { created: false } });
    expect(fs.readFileSync(envFile, 'utf8')).toBe('TILTH_API_KEY=mine\n');
  });

  test('writes every setting, each with an example that is valid', () => {
    const env = { TILTH_HOME: scratchDir() };
    const envFile = tilth(['init', '--json'], { env }).json.env_file;
    const text = fs.readFileSync(envFile, 'utf8');
    for (const { names } of Object.values(SETTINGS)) expect(text).toContain(`${names[0]}=`);
    fs.writeFileSync(envFile, text.replace(/^# (?=TILTH_)/gm, ''));
    expect(tilth(['config', '--json'], { env }).json).toMatchObject({
      missing: REQUIRED,
      problems: [],
      ignored: [],
    });
  });

  test.each(['TILTH_HOME', 'TILTH_SESSIONS_DIR'])('refuses a %s that cannot be made', (name) => {
    const { status, stderr } = tilth(['init'], { env: { [name]: danglingLink() } });
    expect([status, stderr]).toEqual([2, expect.stringMatching(/cannot be created/)]);
  });
});

describe('config', () => {
  test('flags what is missing, exits 0, writes nothing and reads no .env of the current folder', () => {
    const HOME = scratchDir();
    writeFiles(HOME, { '.env': 'TILTH_API_KEY=here' });
    const before = listing(HOME);
    const { status, json, stderr } = tilth(['config', '--json'], { cwd: HOME, env: { HOME } });
    expect([status, json.missing]).toEqual([0, REQUIRED]);
    expect(stderr).toContain('tilth init');
    expect(listing(HOME)).toEqual(before);
  });

  test('says where each value came from, and shows no credential', () => {
    const file = [
      'TILTH_API_KEY=sk-hidden-0123456789',
      'TILTH_EVALUATOR_API_KEY=hidden',
      'TILTH_WORKER_MODEL=from-file',
      'TILTH_WORKER_EXTRA_BODY={"api_key": "hidden"}',
      'TILTH_NOTIFY_COMMAND=curl https://hooks.example/hidden',
      'TILTH_MAX_SPEND=1',
    ];
    const env = { ...homeWith(file.join('\n')), TILTH_WORKER_MODEL: 'from-env' };
    const { json, all } = tilth(['config', '--json'], { env });
    expect(json.settings).toMatchObject({
      TILTH_API_KEY: { value: 'set (…6789)', source: '.env' },
      TILTH_WORKER_MODEL: { value: 'from-env', source: 'environment' },
      TILTH_MAX_TOKEN_DOLLAR_SPEND: { value: '10', source: 'default' },
      TILTH_BASE_URL: { value: null, source: 'missing' },
    });
    expect(all).toContain('TILTH_MAX_SPEND has no effect');
    expect(all).not.toContain('hidden');
  });

  test('exits 2 on a bad value, and names it', () => {
    const { status, stdout, stderr } = tilth(['config'], { env: homeWith('TILTH_SANDBOX=maybe') });
    expect(status).toBe(2);
    expect(stdout).toMatch(/TILTH_SANDBOX +\.env +maybe/);
    expect(stderr).toMatch(/TILTH_SANDBOX in .* must be on or off/);
  });
});
