import fs from 'node:fs';
import path from 'node:path';
import { messageOf, TilthError } from '../../core/system/errors';
import { readText } from '../../core/system/files';
import { userHomeDir } from '../../core/system/home';
import { packageFile } from '../../core/system/package';
import { digest } from '../../core/text/digest';
import type { Context, Result } from '../command';

const SKILL = 'tilth-feature-author';

export function run({ env, cwd, out }: Context, input: { dir?: string; force?: boolean }): Result {
  const claudeDir = env.CLAUDE_CONFIG_DIR || path.join(userHomeDir(env), '.claude');
  const dir = path.resolve(cwd, input.dir ?? path.join(claudeDir, 'skills'), SKILL);
  const file = path.join(dir, 'SKILL.md');
  // The digest of what was installed tells an older version, which may go, from the user's own edits.
  const stampFile = path.join(dir, '.installed');
  const shipped = fs.readFileSync(packageFile('skills', SKILL, 'SKILL.md'), 'utf8');
  const present = readText(file);
  const changed = present !== shipped;
  if (present !== null && changed && readText(stampFile) !== digest(present) && !input.force) {
    throw new TilthError(`${file} was edited, or came from elsewhere, and was left as it is.`, {
      hint: 'Add --force to `tilth skill install` to replace it.',
    });
  }

  try {
    fs.mkdirSync(dir, { recursive: true });
    if (changed) fs.writeFileSync(file, shipped);
    fs.writeFileSync(stampFile, digest(shipped));
  } catch (error) {
    throw new TilthError(`${file} cannot be written (${messageOf(error)}).`, {
      hint: 'Name another skills folder with `tilth skill install --dir <dir>`.',
    });
  }
  out.say(changed ? `Installed ${file}.` : `${file} is up to date.`);
  out.say(`In your repo, ask the agent to write a tilth feature, or type /${SKILL}.`);
  return { json: { skill: SKILL, path: file, changed } };
}
