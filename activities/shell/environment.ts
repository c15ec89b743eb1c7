import type { Env } from '../../store/home';
import type { CommandSpec } from './model';
import { isSecretName, isSecretValue, realKeys, withoutLogins } from './secrets';

/** Our own settings, and what would point git at the user's checkout or bash at a start-up file. */
const NOT_PASSED_ON =
  /^(TILTH_|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|CONFIG_(COUNT|KEY_|VALUE_|PARAMETERS))|(BASH_ENV|OLDPWD)$)/;

const UNATTENDED = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  MANPAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  TERM: 'dumb',
  NO_COLOR: '1',
  PIP_PROGRESS_BAR: 'off',
};

/** The user's variables that look like secrets, and that the project has not let in. */
export function withheldNames({ env, allowEnv }: CommandSpec): string[] {
  return Object.keys(env).filter(
    (name) => !allowEnv.includes(name) && (isSecretName(name) || isSecretValue(env[name] ?? '')),
  );
}

export function commandEnv(spec: CommandSpec): Env {
  const withheld = new Set(withheldNames(spec));
  const keys = realKeys(spec.secrets);
  const env: Env = {};
  for (const [name, value = ''] of Object.entries(spec.env)) {
    if (spec.env[name] === undefined || keys.some((key) => value.includes(key))) continue;
    if (NOT_PASSED_ON.test(name) && !spec.allowEnv.includes(name)) continue;
    if (!withheld.has(name)) env[name] = value;
    // Without its registry's address, a package manager would quietly ask the public one for a private name.
    else if (/(index|index_url|registry|goproxy)$/i.test(name) && !isSecretValue(withoutLogins(value))) {
      env[name] = withoutLogins(value);
    }
  }
  return {
    ...env,
    ...UNATTENDED,
    FORCE_COLOR: undefined,
    TMPDIR: spec.tempDir,
    TILTH_TASK: spec.task ?? undefined,
  };
}
