import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { inspectBlobs } from './blobs';
import { isLockFile } from './lock-files';
import type { Repo } from './repo';
import { git, gitBytes, recordText } from './run';
import { ABSENT, GITLINK, treeChanges, type Entry, type TreeChange } from './trees';

export interface FileDiff {
  path: string;
  /** Lines; 0 for an omitted file. */
  added: number;
  removed: number;
  /** The file's size: its old one if it was deleted. */
  bytes: number;
  omitted: 'binary' | 'lock file' | null;
  /** Only the header, for an omitted file. */
  patch: string;
}

const NOTHING: Entry = { mode: ABSENT, id: '' };

// Ten lines of context, since the evaluator cannot open a file.
const PATCH_FLAGS = `-p -U10 --text --no-textconv --no-ext-diff --no-renames --no-color --diff-algorithm=myers
  --indent-heuristic --ignore-submodules=none --submodule=short --src-prefix=a/ --dst-prefix=b/`.split(/\s+/);

/** The whole diff. No attribute or setting can hide or reshape any of it, and nothing is written to the repo. */
export async function diffTrees(repo: Repo, from: string, to: string): Promise<FileDiff[]> {
  const changes = await treeChanges(repo.place, from, to);
  const entries = changes.flatMap(({ before, after }) => [before, after]);
  const ids = entries.filter(({ mode }) => mode !== ABSENT && mode !== GITLINK).map(({ id }) => id);
  const blobs = await inspectBlobs(repo.place, ids);

  const files = changes.map((change) => {
    const { mode, id } = change.after.mode === ABSENT ? change.before : change.after;
    const lockFile = mode.startsWith('100') && isLockFile(change.path);
    const omitted: FileDiff['omitted'] = blobs.get(id)?.binary ? 'binary' : lockFile ? 'lock file' : null;
    // Text that replaces a binary is shown whole.
    const before = omitted || blobs.get(change.before.id)?.binary ? NOTHING : change.before;
    return {
      change,
      omitted,
      bytes: blobs.get(id)?.bytes ?? 0,
      before,
      after: omitted ? NOTHING : change.after,
    };
  });

  const hunks = await hunksBetween(repo, files);
  return files.map(({ change, omitted, bytes }, at) => {
    const lines = hunks.get(at) ?? [];
    return {
      path: recordText(change.path),
      added: lines.filter((line) => line.startsWith('+')).length,
      removed: lines.filter((line) => line.startsWith('-')).length,
      bytes,
      omitted,
      patch: `${[...header(change, lines.length > 0), ...lines].join('\n')}\n`,
    };
  });
}

function header({ path: record, before, after }: TreeChange, hasHunks: boolean): string[] {
  const [a, b] = ['a', 'b'].map((side) => {
    const name = `${side}/${recordText(record)}`;
    return /[\p{Cc}"\\]/u.test(name) ? JSON.stringify(name) : name;
  });
  const [added, deleted] = [before.mode === ABSENT, after.mode === ABSENT];
  const lines = [`diff --git ${a} ${b}`];
  if (added) lines.push(`new file mode ${after.mode}`);
  else if (deleted) lines.push(`deleted file mode ${before.mode}`);
  else if (before.mode !== after.mode) lines.push(`old mode ${before.mode}`, `new mode ${after.mode}`);
  if (hasHunks) lines.push(`--- ${added ? '/dev/null' : a}`, `+++ ${deleted ? '/dev/null' : b}`);
  return lines;
}

/**
 * The lines of each pair's hunks, by its position. Git compares two throwaway trees whose files are
 * named by number, so no path has to survive an argument list or be parsed out of a patch.
 */
async function hunksBetween(
  repo: Repo,
  pairs: { before: Entry; after: Entry }[],
): Promise<Map<number, string[]>> {
  if (pairs.length === 0) return new Map();
  const objects = fs.mkdtempSync(path.join(os.tmpdir(), 'tilth-diff-'));
  try {
    const place = { ...repo.place, config: ['diff.suppressBlankEmpty=false', 'core.fsync=none'] };
    const env = {
      GIT_OBJECT_DIRECTORY: objects,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(path.join(repo.commonDir, 'objects')),
    };
    const input = [pairs.map(({ before }) => before), pairs.map(({ after }) => after)].map(listing).join('');
    const trees = (await git(place, ['mktree', '--batch'], { env, input })).split('\n');
    return splitPatch(`${await gitBytes(place, ['diff-tree', ...PATCH_FLAGS, ...trees, '--'], { env })}`);
  } finally {
    fs.rmSync(objects, { recursive: true, force: true });
  }
}

function listing(entries: Entry[]): string {
  const lines = entries.map(({ mode, id }, at) =>
    mode === ABSENT ? '' : `${mode} ${mode === GITLINK ? 'commit' : 'blob'} ${id}\t${at}\n`,
  );
  return `${lines.join('')}\n`;
}

function splitPatch(patch: string): Map<number, string[]> {
  const hunks = new Map<number, string[]>();
  let lines: string[] = [];
  let inHeader = true;
  for (const line of patch.split('\n').slice(0, -1)) {
    if (line.startsWith('diff --git a/')) {
      // A file that becomes a symlink comes as two patches.
      const at = parseInt(line.slice('diff --git a/'.length));
      lines = hunks.get(at) ?? [];
      hunks.set(at, lines);
      inHeader = true;
    } else if (line.startsWith('@@ ')) {
      // What follows the line numbers depends on attributes.
      lines.push(line.slice(0, line.indexOf(' @@') + ' @@'.length));
      inHeader = false;
    } else if (!inHeader) lines.push(line);
  }
  return hunks;
}
