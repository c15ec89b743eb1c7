import picomatch from 'picomatch';

// Without the `s` flag, `**` would miss a file with a line break in its name.
const OPTIONS = { dot: true, flags: 's', nonegate: true };

/** Returns the globs that a pattern stands for. A pattern that ends in a plain name covers all under it too. */
function expand(pattern: string): string[] {
  const glob = pattern
    // A backslash is a Windows separator unless it escapes a bracket.
    .replace(/\\(?![[\](){}])/g, '/')
    .replace(/^(\.?\/)+|\/+$/g, '')
    // Folders such as `app/(shop)` are common, and picomatch would read them as a regex group.
    .replace(/(?<![?*+@!\\])\(([^()|]*)\)/g, '\\($1\\)');
  if (glob === '' || glob === '.') return ['**'];
  if (pattern.endsWith('/')) return [glob, `${glob}/**`];
  return /[*?][^/]*$/.test(glob) ? [glob] : [glob, `${glob}/**`];
}

/** Matches paths from the repo's root. A pattern that starts with `!` takes paths out again. */
export function globMatcher(patterns: readonly string[]): (repoPath: string) => boolean {
  const isExclusion = (pattern: string): boolean => /^!(?!\()/.test(pattern);
  const wanted = patterns.filter((pattern) => !isExclusion(pattern)).flatMap(expand);
  const unwanted = patterns.filter(isExclusion).flatMap((pattern) => expand(pattern.slice(1)));
  const included = picomatch(wanted.length === 0 && unwanted.length > 0 ? ['**'] : wanted, OPTIONS);
  const excluded = picomatch(unwanted, OPTIONS);
  return (repoPath) => included(repoPath) && !excluded(repoPath);
}
