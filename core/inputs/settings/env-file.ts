import type { Env } from '../../system/home';
import { readAuthoredText } from '../authored-text';

export interface EnvFile {
  /** The text is null if there is no such file. */
  text: string | null;
  values: Record<string, string>;
}

// dotenv and Node's `parseEnv` both cut `abc#def` at the `#`, and neither reads `"{\"a\": 1}"` as a shell does.
const NAME = String.raw`^[^\S\n]*(?:export\s+)?([\w.-]+)(?:\s*=|:(?=\s))`;
const IN_QUOTES = String.raw`(?<quote>["'\x60])(?:\\\k<quote>|(?!\k<quote>)[^])*\k<quote>`;
/** A value is in quotes, which may span lines and have only a comment after them, or is the rest of its line. */
const ASSIGNMENT = new RegExp(String.raw`${NAME}(?:\s*(${IN_QUOTES})[^\S\n]*(?:#.*)?$|(.*))`, 'gm');
const ESCAPES: Record<string, string> = { '\\n': '\n', '\\r': '\r', '\\"': '"' };

function parse(text: string): Record<string, string> {
  const values: Record<string, string> = {};
  for (const [, name = '', inQuotes, , restOfLine = ''] of text.matchAll(ASSIGNMENT)) {
    const typed = inQuotes ?? restOfLine.replace(/\s#.*/, '').trim();
    const value = typed.replace(/^(["'`])(.*)\1$/s, '$2');
    values[name] = typed.startsWith('"')
      ? value.replace(/\\[nr"]/g, (escape) => ESCAPES[escape] ?? '')
      : value;
  }
  return values;
}

/** Expands each `${NAME}`, and a whole value of `$NAME`, if `env` or an earlier line sets that variable. */
export function readEnvFile(file: string, env: Env): EnvFile {
  const text = readAuthoredText(file);
  const values: Record<string, string> = {};
  const expand = (typed: string): string => {
    const name = typed.replace(/\W/g, '');
    return env[name] || values[name] || typed;
  };
  for (const [name, value] of Object.entries(parse(text ?? ''))) {
    // A command's variables are for its shell to expand: pasted in, their values would be read as code.
    values[name] = name.endsWith('_COMMAND') ? value : value.replace(/\$\{\w+\}|^\$\w+$/g, expand);
  }
  return { text, values };
}
