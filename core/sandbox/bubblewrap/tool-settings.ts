// The settings of git and the package managers, without their credentials, and with their caches moved.
import fs from 'node:fs';
import path from 'node:path';
import { makePrivateDir, readText } from '../../system/files';
import type { Env } from '../../system/home';
import { isSecretName, isSecretValue, withoutLogins } from '../secrets';
import { type Mount, mountOver } from './bubblewrap';

const SETTINGS_FILES = [
  ...['.gitconfig', '.config/git/config', '.config/git/ignore', '.config/git/attributes'],
  ...['.npmrc', '.yarnrc', '.yarnrc.yml', '.config/pip/pip.conf', '.pip/pip.conf', '.config/uv/uv.toml'],
  ...['.cargo/config.toml', '.config/go/env', '.tool-versions', '.config/mise/config.toml'],
];
export const SYSTEM_SETTINGS_FILES = [
  ...['/etc/gitconfig', '/etc/npmrc', '/usr/etc/npmrc', '/usr/local/etc/npmrc'],
  ...['/etc/pip.conf', '/etc/uv/uv.toml', '/etc/environment'],
];
const CACHE_VARIABLES = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  pnpm_config_store_dir: 'pnpm',
  YARN_GLOBAL_FOLDER: 'yarn',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  GOCACHE: 'go-build',
};
/** For tools that keep their cache beside their settings, and have no variable for it alone. */
const CACHE_FOLDERS = ['.cargo/registry', '.cargo/git', '.m2/repository'];
const CACHE_LOCKS = ['.cargo/.package-cache', '.cargo/.package-cache-mutate'];
/** The user's own proxy is not reachable from inside; ours passes requests on to it. */
const WITHHELD_KEY = /^(https?[-_]?)?proxy$|extraheader|^helper$|npmAuthIdent/i;

/** Works line by line, since that fits INI, TOML and YAML alike. A line that goes takes its continuation along. */
export function withoutCredentials(settings: string): string {
  return withoutLogins(settings)
    .split(/(?<!\\\r?\n)(?<=\n)/)
    .filter((line) => {
      const key = /([\w-]+)["']?\s*=|^\s*([\w-]+):\s|:(_\w+)"\s/.exec(line)?.slice(1).join('') ?? '';
      return !isSecretName(key) && !WITHHELD_KEY.test(key) && !isSecretValue(line);
    })
    .join('');
}

export function homeSettings(home: string, cacheDir: string): Mount[] {
  const copies = SETTINGS_FILES.flatMap((name): Mount[] => {
    const at = path.join(home, name);
    const text = fs.existsSync(at) ? readText(at) : null;
    return text === null ? [] : [{ kind: 'copy', at, text: withoutCredentials(text) }];
  });
  const links = [...CACHE_FOLDERS, ...CACHE_LOCKS].map((name): Mount => ({
    kind: 'link',
    at: path.join(home, name),
    to: cachePath(cacheDir, name),
  }));
  // Left to itself, pnpm would put its store in the worktree, the only place on the same mount.
  const pnpm = `store-dir=${path.join(cacheDir, 'pnpm')}\n`;
  return [...copies, ...links, { kind: 'copy', at: path.join(home, '.config/pnpm/rc'), text: pnpm }];
}

export function makeCache(cacheDir: string): void {
  for (const name of CACHE_FOLDERS) makePrivateDir(cachePath(cacheDir, name));
}

export function toolEnv(
  { home, cacheDir, mounts }: { home: string; cacheDir: string; mounts: Mount[] },
  usersPath = '/usr/bin:/bin',
): Env {
  const inCache = (dir: string): string => path.join(cacheDir, dir);
  const caches = Object.entries(CACHE_VARIABLES).map(([name, dir]) => [name, inCache(dir)]);
  const userLib = path.join(home, '.local/lib');
  const showsUserPackages =
    mountOver(mounts, userLib)?.kind === 'read' &&
    fs.existsSync(userLib) &&
    fs.readdirSync(userLib).some((name) => name.startsWith('python'));
  return {
    ...Object.fromEntries(caches),
    PATH: [inCache('python/bin'), inCache('go/bin'), usersPath].join(path.delimiter),
    HOME: home,
    CARGO_HOME: path.join(home, '.cargo'),
    XDG_CONFIG_HOME: undefined,
    XDG_DATA_HOME: undefined,
    XDG_STATE_HOME: undefined,
    XDG_RUNTIME_DIR: undefined,
    // Where pip installs outside a virtualenv. In the home, that would be gone by the next command.
    PYTHONUSERBASE: showsUserPackages ? undefined : inCache('python'),
    // pyenv follows each `pip install` with a rewrite of its shims, and fails the install if it may not.
    'BASH_FUNC_pyenv-rehash%%': '() { :; }',
    // The cache is another mount, and uv warns at length when it cannot link from there.
    UV_LINK_MODE: 'copy',
  };
}

function cachePath(cacheDir: string, name: string): string {
  return path.join(cacheDir, name.slice(1).replace('/', '-'));
}
