// The keys of project.yaml. Every scalar arrives as text, so that `true` and `1.0` stay the commands they are.
import path from 'node:path';
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { splitAtCommas, splitGlobs, unquoteEntry } from './list-value';
import { type Check, DEFAULT_CHECK_TIMEOUT_SECONDS, DEFAULT_MAX_DIFF_MB } from './model';

const isBlank = (value: unknown): boolean => value == null || ['', '~', 'null'].includes(value as string);

/** A list, a single value or nothing. `split` says what a single value holds. */
function listOf<T>(item: z.ZodType<T>, split = splitAtCommas): z.ZodType<T[]> {
  return z.preprocess((value) => {
    if (isBlank(value)) return [];
    return typeof value === 'string' ? split(value) : [value].flat();
  }, z.array(item));
}

/** An object that reports each unknown key at its own place, with the nearest valid one. */
function withKeys<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => unknownKey(key, Object.keys(shape))).join('\n')
        : `expected the keys ${Object.keys(shape).join(', ')}.`,
  });
}

function unknownKey(key: string, valid: string[]): string {
  if (/\s/.test(key)) return `"${key}" was read as a key. Put quotes around a command that has ": " in it.`;
  const nearest = valid.find((name) => name.startsWith(key)) ?? closest(key.toLowerCase(), valid);
  return `unknown key "${key}". The nearest valid key is "${nearest}".`;
}

function text(what: string): z.ZodString {
  const error = ({ input }: { input?: unknown }): string =>
    `expected ${what}${typeof input === 'object' && input ? ', in quotes if it has ": " or brackets in it' : ''}.`;
  return z.string({ error }).trim().min(1, { error, abort: true });
}

function numberIn(range: z.ZodType<number, number>, what: string): z.ZodType<number> {
  return text(what)
    .refine((value) => range.safeParse(Number(value)).success, `expected ${what}.`)
    .transform(Number);
}

const commands = <T>(item: z.ZodType<T>): z.ZodType<T[]> => listOf(item, (command) => [command]);
// YAML takes curly quotes as part of the text, and such a glob would protect nothing.
const globs = listOf(text('a glob').transform(unquoteEntry), splitGlobs);

const check = z
  .preprocess(
    (value) => (typeof value === 'string' ? { run: value } : value),
    withKeys({
      name: text('a name').optional(),
      run: text('a command to run'),
      inputs: globs.optional(),
      timeout_seconds: numberIn(z.number().positive().max(86_400), 'seconds, from 1 to 86400').optional(),
    }),
  )
  .transform(({ name, run, inputs, timeout_seconds }): Check => ({
    name: name ?? run,
    run,
    // With no inputs a passed check would never run again.
    inputs: inputs?.length ? inputs : null,
    timeoutSeconds: timeout_seconds ?? DEFAULT_CHECK_TIMEOUT_SECONDS,
  }));

const checks = commands(check).superRefine((list, context) => {
  list.forEach(({ name }, at) => {
    if (list.findIndex((other) => other.name === name) < at) {
      context.addIssue({ code: 'custom', path: [at], message: `two checks are named "${name}".` });
    }
  });
});

const repoPath = text('a path')
  .transform((file) => path.posix.normalize(file).replace(/(?<=.)\/$/, ''))
  .refine(
    (file) => !/^(\/|~\/|(\.|\.\.|\.git)(\/|$))/i.test(file),
    'expected a path inside the repo, from its root, and outside .git.',
  );

const host = text('a host')
  .toLowerCase()
  .regex(
    /^([^\s/@]+|[\da-f.:]+\/\d{1,3})$/,
    'expected a host such as git.example.com, with no scheme or path.',
  );

export const ProjectFile = withKeys({
  setup: commands(text('a command')).default([]),
  checks: checks.default([]),
  protect: globs.default([]),
  copy: listOf(repoPath).default([]),
  network: listOf(host)
    // `all` is every public host, so a private address beside it still has its meaning.
    .transform((hosts) => (hosts.join() === 'all' ? ('all' as const) : hosts))
    .default([]),
  forward: listOf(numberIn(z.int().min(1).max(65_535), 'a port, from 1 to 65535')).default([]),
  env: listOf(text('a name').regex(/^[A-Za-z_]\w*$/, "expected a variable's name, with no value.")).default(
    [],
  ),
  generated: globs
    // A list of exclusions alone stands for every other file, which would end all review.
    .refine(
      (list) => list.length === 0 || list.some((glob) => !glob.startsWith('!')),
      'expected a glob of the generated files, beside those that start with "!".',
    )
    .default([]),
  max_diff_mb: z.preprocess(
    (value) => (isBlank(value) ? `${DEFAULT_MAX_DIFF_MB}` : value),
    numberIn(z.number().positive().max(100), 'a number of megabytes, above 0 and up to 100'),
  ),
}).transform(({ max_diff_mb, ...rest }) => ({ ...rest, maxDiffMb: max_diff_mb }));
