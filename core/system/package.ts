import path from 'node:path';
import { z } from 'zod';
import { readJson } from './files';

const root = path.dirname(require.resolve('tilth-temporal/package.json'));

/** Returns the path of a file that ships with the product. */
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

/** The stamp is read once, since after an upgrade it describes other code than this process runs. */
export function thisBuild(): Build {
  return (build ??= Build.parse(readJson(packageFile('dist/build.json'), Build)));
}
