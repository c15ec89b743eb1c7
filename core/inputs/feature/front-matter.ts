import { TilthError } from '../../system/errors';
import { startsWithFence } from '../authored-text';
import { unquote } from './list-value';

export const TASK_KEYS = ['id', 'title', 'depends_on', 'scope', 'checks'];

export interface Field {
  /** In lower case with underscores, however it was typed. */
  key: string;
  /** The rest of the key's line, then the lines under it. */
  lines: string[];
}

const KEY_LINE = /^(\s*)["']?([\p{L}\p{N}_$@][\p{L}\p{M}\p{N}_./ -]*)["']?\s*:(.*)$/su;

function keyOf(typed: string): string {
  return typed
    .trim()
    .toLowerCase()
    .replace(/^depends[ -]?on$/, 'depends_on');
}

function readFields(lines: string[]): Field[] {
  const fields: Field[] = [];
  let margin = Infinity;
  for (const line of lines) {
    const [, indent = '', typed, rest = ''] = KEY_LINE.exec(line) ?? [];
    const key = typed === undefined ? null : keyOf(typed);
    const open = fields.at(-1);
    // Only a key that we ignore can have keys of its own; elsewhere a deeper known key is a stray indent.
    const strayIndent = TASK_KEYS.includes(key ?? '') && TASK_KEYS.includes(open?.key ?? '');
    if (key !== null && (indent.length <= margin || strayIndent)) {
      margin = Math.min(margin, indent.length);
      fields.push({ key, lines: [rest] });
    } else {
      open?.lines.push(line);
    }
  }
  return fields;
}

/** Splits a task file at its `---` lines. The fields are not YAML: a title is plain text. */
export function splitFrontMatter(text: string): { fields: Field[]; body: string } {
  const lines = text.trimStart().split('\n');
  const isRule = (line = ''): boolean => /^-{3,}$/.test(line.trim());
  if (startsWithFence(text))
    throw new TilthError('is inside a code fence. Remove the lines of ``` around it.');
  if (!isRule(lines[0])) {
    throw new TilthError('must start with front matter: a line of ---, then id and title, then --- again.');
  }
  const end = lines.findIndex((line, at) => at > 0 && (isRule(line) || line.trimEnd() === '...'));
  const inside = lines.slice(1, end);
  // With the closing line forgotten, a rule further down would turn the task's text into ignored keys.
  const swallowsBody = inside.some((line) => /^#{2,6}\s+(description|acceptance criteria)\b/i.test(line));
  if (end < 0 || swallowsBody) throw new TilthError('has no --- line to close its front matter.');
  return { fields: readFields(inside), body: lines.slice(end + 1).join('\n') };
}

/** A value that is text to the end of its line, `#` included. A wrapped one is joined. */
export function readPlainText([first = '', ...rest]: string[]): string {
  const opening = /^\s*[|>][+-]?\s*$/.test(first) ? '' : first;
  const parts = [opening, ...rest.filter((line) => !/^\s*#/.test(line))].map((line) => line.trim());
  return unquote(parts.filter(Boolean).join(' ')).trim();
}
