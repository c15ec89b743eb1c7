import path from 'node:path';
import { z } from 'zod';
import { readJson } from './files';

const root = path.dirname(require.resolve('tilth-temporal/package.json'));

/** A file that ships with the product. */
export function packageFile(...parts: string[]): string {
  return path.join(root, ...parts);
}

export const Build = z.object({
  version: z.string(),
  builtAt: z.number(),
  /** Digests of all the source, and of the workflows alone. */
  source: z.string(),
  workflows: z.string(),
});
export type Build = z.infer<typeof Build>;

let build: Build | undefined;

/** Read once: after an upgrade, the file describes other code than this process runs. */
export function thisBuild(): Build {
  return (build ??= Build.parse(readJson(packageFile('dist/build.json'), Build)));
}
