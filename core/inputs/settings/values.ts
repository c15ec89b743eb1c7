// How each kind of setting is typed. A message completes the sentence "NAME must be ...".
import { z } from 'zod';
import { withPlainSpaces } from '../authored-text';
import { Limits } from './model';

export type Value<T> = z.ZodType<T, string>;

/** A value read by `read`, which gives undefined for text that it cannot take. */
function value<T>(expected: string, read: (text: string) => T | undefined): Value<T> {
  return z.string().transform((text, context) => {
    const result = read(withPlainSpaces(text).trim());
    if (result !== undefined) return result;
    context.addIssue(expected);
    return z.NEVER;
  });
}

/** No commas: `1,500` is one and a half to some and fifteen hundred to others. */
function readNumber(text: string, range: z.ZodType<number>): number | undefined {
  const plain = /^(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return plain ? range.safeParse(Number(text.replaceAll('_', ''))).data : undefined;
}

const readDollars = (text: string): number | undefined =>
  readNumber(text.trim().replace(/^\$/, ''), Limits.shape.usd);
const number = (expected: string, range: z.ZodType<number>): Value<number> =>
  value(expected, (text) => readNumber(text, range));

export const text = value('text', (typed) => typed);
export const count = number('a whole number above 0', z.int().positive());

export const limits = {
  usd: value('an amount of dollars, such as 10 or 2.50', readDollars),
  minutes: number('a number of minutes above 0, such as 120 or 0.5', Limits.shape.minutes),
  iterations: count,
  evaluations: number('a whole number, or 0 for no limit', Limits.shape.evaluations),
  parallel: count,
};

export const onOrOff = value('on or off', (typed) => {
  if (/^(on|true|yes|1)$/i.test(typed)) return true;
  return /^(off|false|no|0)$/i.test(typed) ? false : undefined;
});

export const fileList = value('file names with commas between', (typed) =>
  typed
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean),
);

export const price = value('two prices in USD per million tokens, in then out, such as 3,15', (typed) => {
  const parts = typed.split(',');
  const [input, output] = parts.map(readDollars);
  return parts.length === 2 && input !== undefined && output !== undefined ? { input, output } : undefined;
});

export const jsonObject = value('a JSON object, such as {"reasoning_effort": "low"}', (typed) => {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(typed));
  } catch {
    return undefined;
  }
});

export const model = value("a model's name, with no stray quotes", (typed) =>
  /["'`“”‘’\n]|\$\{/.test(typed) ? undefined : typed,
);

export const apiKey = value('the key alone, with no spaces, stray quotes or unset ${VARIABLE}', (typed) =>
  /^[!-~]+$/.test(typed) && !/^["'`]|["'`]$|\$[{(]|^\$[A-Z_]+$/.test(typed) ? typed : undefined,
);

/** A request's path is appended to it, and fetch refuses a URL with a login. */
export const baseUrl = value(
  'an http(s) URL with no login or query, such as https://openrouter.ai/api/v1',
  (typed) => {
    if (!/^https?:\/\/[^\s?#]+$/i.test(typed) || !URL.canParse(typed)) return undefined;
    const { username, password, href } = new URL(typed);
    return username || password ? undefined : href.replace(/(\/chat\/completions)?\/*$/, '');
  },
);
