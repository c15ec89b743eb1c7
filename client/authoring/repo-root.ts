import { simpleGit } from 'simple-git';

/** The top of the checkout that holds `dir`, or null if there is none. */
export async function repoRootOf(dir: string): Promise<string | null> {
  try {
    return await simpleGit(dir).revparse('--show-toplevel');
  } catch {
    return null;
  }
}
