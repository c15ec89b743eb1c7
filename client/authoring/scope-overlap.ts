import { globMatcher } from '../../core/inputs/feature/globs';

export interface Scope {
  matches(repoPath: string): boolean;
  /** For each glob, a path that it matches, and the folder before its first wildcard. */
  samples: { glob: string; path: string; folder: string; name: string }[];
}

export function readScope(globs: string[]): Scope {
  const samples = globs.map((glob) => {
    const fromRoot = glob.replace(/^\.?\/|\/$/g, '');
    const path = fromRoot.replace(/\{([^,}]*)[^}]*\}/g, '$1').replace(/\*+|\?/g, 'x');
    const folder = fromRoot.replace(/\/?[^/]*[*?{].*/, '');
    return { glob, path, folder, name: path.slice(path.lastIndexOf('/') + 1) };
  });
  return { matches: globMatcher(globs), samples };
}

/**
 * A glob of `a` under which some path is in both scopes, or null if none was found. It tries each glob's
 * own sample and the file names of one scope in the folders of the other, so it never cries wolf.
 */
function globInBoth(a: Scope, b: Scope): string | null {
  const inBoth = (path: string): boolean => b.matches(path) && a.matches(path);
  const shared = a.samples.find(
    ({ path, folder }) =>
      inBoth(path) || b.samples.some(({ name }) => folder !== '' && inBoth(`${folder}/${name}`)),
  );
  return shared?.glob ?? null;
}

export function sharedGlob(a: Scope, b: Scope): string | null {
  return globInBoth(a, b) ?? globInBoth(b, a);
}
