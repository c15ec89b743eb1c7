import fs from 'node:fs';
import path from 'node:path';
import { readDiff } from '../../core/git/diff';
import { Repo } from '../../core/git/repo';
import { globMatcher } from '../../core/inputs/feature/globs';
import { cleanEnv, commitFiles, makeRepo, scratchDir } from '../support/scratch';

/** Commits `files`, of which a null one is deleted. */
export function commitChange(root, files) {
  const gone = Object.keys(files).filter((name) => files[name] === null);
  for (const name of gone) fs.rmSync(path.join(root, name), { recursive: true });
  return commitFiles(
    root,
    Object.fromEntries(Object.entries(files).filter(([name]) => !gone.includes(name))),
  );
}

/** The diff that `change` makes to the files `before`, with each file's entry under `of`. */
export async function diffOf(before, change, { generated = [], maxDiffMb = 1 } = {}) {
  const root = makeRepo(before);
  commitChange(root, change);
  const repo = await Repo.open(root, cleanEnv());
  const rules = { maxDiffMb, isGenerated: globMatcher(generated), tempDir: scratchDir() };
  const diff = await readDiff(repo, 'HEAD~', 'HEAD', rules);
  return { ...diff, of: Object.fromEntries(diff.files.map((file) => [file.path, file])) };
}

export const lines = (count, lineAt) => Array.from({ length: count }, (_, at) => `${lineAt(at)}\n`).join('');
