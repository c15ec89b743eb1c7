// The sandbox starts with an empty home. This finds the programs to show in it, so that a credential file
// which nobody thought of stays hidden.
import fs from 'node:fs';
import path from 'node:path';
import type { Env } from '../../system/home';
import { holds } from './bubblewrap';

/** Version managers and installers whose programs on PATH lead to files elsewhere in their folder. */
const UNDER_HOME = [
  ...['.nvm', '.fnm', '.volta', '.nodenv', '.pyenv', '.rustup', '.rbenv', '.rvm', '.goenv', '.jenv', '.asdf'],
  ...['.sdkman', '.ghcup', '.opam', '.local/pipx', 'miniconda3', 'anaconda3', 'miniforge3'],
  ...['mise', 'fnm', 'pipx', 'uv/python', 'uv/tools', 'pypoetry/venv'].map((name) => `.local/share/${name}`),
];
const ROOT_VARIABLE =
  /^(NVM_DIR|FNM_DIR|ASDF(_DATA)?_DIR|MISE_DATA_DIR|SDKMAN_DIR|(VOLTA|RUSTUP|JAVA|ANDROID)_HOME|(PYENV_|RBENV_|DOTNET_|GO)ROOT)$/;
const CERTIFICATE_VARIABLE = /(CA_CERTS(_FILE)?|CA_BUNDLE|CAINFO|CAFILE|CERT_FILE|CERT_DIR|^PIP_CERT)$/i;
/** A folder with one of these is an installation and nothing else: a virtualenv, conda, Go, a JDK. */
const INSTALLATION_MARKERS = ['pyvenv.cfg', 'conda-meta', 'pkg/tool', 'lib/jvm.cfg'];
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'include'];

/** Existing paths that the user's programs need, given that those `isShown` are there anyway. */
export function toolchainPaths(env: Env, home: string, isShown: (file: string) => boolean): string[] {
  const wanted = (files: string[]): string[] =>
    [...new Set(files.filter(path.isAbsolute).map((file) => path.resolve(file)))].filter(
      (file) => !isShown(file) && fs.existsSync(file) && !isTooWide(file, home),
    );
  const named = Object.entries(env)
    .filter(([name]) => ROOT_VARIABLE.test(name) || CERTIFICATE_VARIABLE.test(name))
    .map(([, value = '']) => value);
  const roots = wanted([...UNDER_HOME.map((name) => `${home}/${name}`), ...named]);
  const onPath = (env.PATH ?? '')
    .split(path.delimiter)
    .filter((dir) => !roots.some((root) => holds(root, dir)));
  const all = [...new Set([...roots, ...wanted(wanted(onPath).flatMap(installationOf))])];
  return all.filter((file) => !all.some((other) => file.startsWith(`${other}/`)));
}

function isTooWide(dir: string, home: string): boolean {
  const real = fs.realpathSync.native(dir);
  return [home, '/tmp', '/run', '/var'].some((guarded) => holds(dir, guarded) || holds(real, guarded));
}

function installationOf(dir: string): string[] {
  if (path.basename(dir) !== 'bin') return [dir];
  const prefix = path.dirname(dir);
  if (INSTALLATION_MARKERS.some((marker) => fs.existsSync(path.join(prefix, marker)))) return [prefix, dir];
  return [dir, ...BESIDE_BIN.map((name) => path.join(prefix, name))];
}
