// Reads lists as people type them in front matter. They look like YAML, which would refuse `[*.md]`
// and would read `- ! grep TODO src` as a tag on `grep TODO src`.
import { TilthError } from '../../system/errors';
import { dedent, QUOTED, withPlainSpaces } from '../authored-text';

const QUOTED_OR_COMMENT = new RegExp(String.raw`(${QUOTED})|(?<!\S)#.*`, 'g');
const QUOTED_OR_PUNCTUATION = new RegExp(String.raw`${QUOTED}|[[\]{}(),]`, 'g');
const BLOCK_SCALAR = /^([|>])[+-]?$/;
const ITEM = /^\s*(?:[-*](?:\s+|$))/;

/** Drops quotes that go around the whole text, but not those of `"a" or "b"`. */
export function unquote(text: string): string {
  if (/^"(?:\\.|[^"\\])*"$/.test(text)) return text.slice(1, -1).replace(/\\(["\\])/g, '$1');
  if (/^'(?:''|\b'\b|[^'])*'$/.test(text)) return text.slice(1, -1).replaceAll("''", "'");
  return /^(“[^“”]*”|‘[^‘]*’)$/.test(text) ? text.slice(1, -1) : text;
}

/** In a list, backticks around an entry are a Markdown habit; a shell would run the command's output. */
export function unquoteEntry(text: string): string {
  return /^`[^`]+`$/.test(text) ? text.slice(1, -1) : unquote(text);
}

/** Splits at the commas outside quotes and brackets, so `*.{js,ts}` stays whole. */
export function splitAtCommas(text: string): string[] {
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of text.matchAll(QUOTED_OR_PUNCTUATION)) {
    if ('[{('.includes(mark)) depth += 1;
    else if (']})'.includes(mark)) depth = Math.max(0, depth - 1);
    else if (mark === ',' && depth === 0) {
      items.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return [...items, text.slice(start)].map((item) => item.trim()).filter(Boolean);
}

/** A space can be part of a path, so it separates only globs that each have a wildcard. */
export function splitGlobs(text: string): string[] {
  return splitAtCommas(text).flatMap((entry) => {
    const parts = entry.split(/\s+/);
    return (parts.every((part) => part.includes('*')) ? parts : [entry]).map(unquoteEntry);
  });
}

function isUnclosed(text: string): boolean {
  const marks = text.match(QUOTED_OR_PUNCTUATION) ?? [];
  const count = (bracket: string): number => marks.filter((mark) => mark === bracket).length;
  return text.startsWith('[') && count('[') > count(']');
}

function withoutComment(line: string): string {
  return line.replace(QUOTED_OR_COMMENT, '$1').trim();
}

/** Reads one value that may run over several lines, or be a `|` or `>` block. */
function readScalar([first = '', ...rest]: string[]): string {
  const style = BLOCK_SCALAR.exec(withoutComment(first))?.[1];
  if (!style) return unquoteEntry([first, ...rest].map(withoutComment).filter(Boolean).join(' '));
  const indent = rest.find((line) => line.trim())?.search(/\S/) ?? 0;
  const lines = rest.map((line) => dedent(line, indent));
  return lines.join(style === '|' ? '\n' : ' ').trim();
}

function readBlockList(lines: string[]): string[] {
  const items: string[][] = [];
  let blockIndent = Infinity;
  for (const line of lines) {
    const indent = line.search(/\S/);
    if (ITEM.test(line) && indent <= blockIndent) {
      const value = line.replace(ITEM, '');
      items.push([value]);
      blockIndent = BLOCK_SCALAR.test(withoutComment(value)) ? indent : Infinity;
    } else {
      items.at(-1)?.push(line);
    }
  }
  return items.map(readScalar);
}

/**
 * Reads a key's value (the rest of its line, then the lines under it) as a list, or null if it has none.
 * `splitSingle` says what a value without brackets or dashes holds.
 */
export function readList(typed: string[], splitSingle: (value: string) => string[]): string[] | null {
  const lines = typed.map(withPlainSpaces);
  const filled = lines.map(withoutComment).filter(Boolean);
  const text = filled.join(' ');
  if (/^(|~|null)$/.test(text)) return null;
  if (ITEM.test(text) && !withoutComment(lines[0] ?? '').startsWith('*'))
    return readBlockList(lines).filter(Boolean);
  // A command such as `[ -f a ] && [ -f b ]` is no list, since its first bracket closes early.
  if (/^\[(?![^[\]"']*\].).*\]$/s.test(text))
    return splitAtCommas(text.slice(1, -1)).map(unquoteEntry).filter(Boolean);
  if (isUnclosed(text)) throw new TilthError('has a [ with no ] to close it.');
  if (filled.length > 1 && !BLOCK_SCALAR.test(filled[0] ?? '')) {
    throw new TilthError('has several lines. Put a dash before each entry.');
  }
  return splitSingle(readScalar(lines));
}
