import { codeOf } from '../../system/errors';

/** What `look` finds, or nothing if its file is not there. Asking first would not do: another task may be removing its worktree. */
export function ifPresent<T>(look: () => T[]): T[] {
  try {
    return look();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(codeOf(error) ?? '')) return [];
    throw error;
  }
}
