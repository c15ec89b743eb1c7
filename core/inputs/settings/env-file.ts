import { parse } from 'dotenv';
import type { Env } from '../../system/home';
import { readAuthoredText } from '../authored-text';

export interface EnvFile {
  /** Null if there is no such file. */
  text: string | null;
  values: Record<string, string>;
}

// Stand-ins for two characters that dotenv reads otherwise than a shell. The text holds no NUL of its own.
const HASH = '\0h';
const QUOTE = '\0q';

/** dotenv would cut `abc#def` at the `#`, and keep the backslashes of `"{\"a\": 1}"`. */
function parseLikeAShell(text: string): Record<string, string> {
  const masked = text
    .replace(/^[^=#\n]*=[ \t]*"(?:\\.|[^"\\])*"/gm, (assignment) => assignment.replaceAll('\\"', QUOTE))
    .replace(/^([^=#\n]*=[ \t]*(?:"[^"]*"|'[^']*'))#/gm, '$1 #')
    .replace(/(?<=\S)#/g, HASH);
  const unmask = (value: string): string => value.replaceAll(HASH, '#').replaceAll(QUOTE, '"');
  return Object.fromEntries(Object.entries(parse(masked)).map(([name, value]) => [name, unmask(value)]));
}

/** `${NAME}` in a value, or a whole value of `$NAME`, is that variable, from `env` or an earlier line, if it is set. */
export function readEnvFile(file: string, env: Env): EnvFile {
  const text = readAuthoredText(file);
  const values: Record<string, string> = {};
  const expand = (typed: string): string => {
    const name = typed.replace(/\W/g, '');
    return env[name] || values[name] || typed;
  };
  for (const [name, value] of Object.entries(parseLikeAShell(text ?? ''))) {
    // A command's variables are for its shell to expand: pasted in, their values would be read as code.
    values[name] = name.endsWith('_COMMAND') ? value : value.replace(/\$\{\w+\}|^\$\w+$/g, expand);
  }
  return { text, values };
}
