// The structure of a task's Markdown, as line numbers, so that its text is always taken from the source.
import MarkdownIt from 'markdown-it';
import { dedent } from './dedent';

/** Lines `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
}

export interface Heading extends Span {
  level: number;
  text: string;
}

/** The level of a line that is only meant as a heading: `**Notes**` or `Notes:`. */
export const LABEL_LEVEL = 7;

const markdown = new MarkdownIt({ html: true });
markdown.core.ruler.enableOnly(['block']);

/** Markdown's own list markers, and those that word processors and habit produce. */
export const LIST_MARKER =
  /^(\s*)(?:(?:[-*+•◦▪●‣–☐]|\(?(?:\d{1,9}|[a-z]|[ivx]{2,4})[.)])(?:\s+|$)|(?:[-•]|\d{1,3}\.)(?=[A-Z][a-z]))/;
// `A.`, `IV)`, `1.2`, `3:`, `**1.**`, `AC-1:`, `[ ]` and `-word`. A wrapped line can start so too.
const LOOSE_MARKER =
  /^(\s*)(?=(?:\*\*)?(?:\(?(?:[A-Z]|[IVX]{2,4})[.)]|(?:[A-Z]{1,3}[- ]?)?\d+(?:\.\d+[.:)]?|[.:)]|\*\*:| -))(?:\*\*)?\s|\[[ xX]?\]\s|[-•][^\s-])/;
const RULE = /^\s*([-*_])(\s*\1){2,}\s*$/;
const LABEL = /^(?:(\*\*|__)[^*_]+\1:?|[\p{L} -]{1,40}:|acceptance criteria)\s*$/iu;

/** The line as strict Markdown would have it. Inside a code fence that changes nothing. */
function regular(line: string): string {
  if (RULE.test(line)) return line;
  return line
    .replace(/[^\S\t]/g, ' ')
    .replace(/^(#{2,6})(?=[A-Z]|acceptance)/, '$1 ')
    .replace(LIST_MARKER, '$1- ');
}

function topLevel(lines: string[], type: string, depth: number): (Span & { tag: string })[] {
  return markdown
    .parse(lines.join('\n'), {})
    .flatMap(({ map, tag, ...token }) =>
      map && token.type === type && token.level === depth ? [{ start: map[0], end: map[1], tag }] : [],
    );
}

export function findHeadings(lines: string[]): Heading[] {
  const strict = lines.map(regular);
  // An unindented line straight after a list item is that item, wrapped, unless it is bold.
  let inItem = false;
  const isLabel = strict.map((line, at) => {
    inItem = LIST_MARKER.test(line) || (inItem && line.trim() !== '');
    const underlined = /^(=+|-+)\s*$/.test(strict[at + 1] ?? '');
    const wrapped = inItem && !/^(\*\*|__|acceptance criteria)/i.test(line);
    return /^\S/.test(line) && LABEL.test(line) && !underlined && !wrapped;
  });
  const marked = strict.map((line, at) => (isLabel[at] ? `# ${line}` : line));
  return topLevel(marked, 'heading_open', 0).map(({ start, end, tag }) => ({
    start,
    end,
    level: isLabel[start] ? LABEL_LEVEL : Number(tag.slice(1)),
    text: strict.slice(start, end).join(' '),
  }));
}

/** A list that is indented as a whole is a list, not code. */
function markedItems(lines: string[]): Span[] {
  const strict = lines.map(regular);
  const indents = strict.map((line) => LIST_MARKER.exec(line)?.[1]?.length ?? Infinity);
  const margin = indents.reduce((least, indent) => Math.min(least, indent), Infinity);
  return topLevel(
    strict.map((line) => dedent(line, margin)),
    'list_item_open',
    1,
  );
}

/** The outermost list items. Loose markers count only where there is no other list. */
export function findListItems(lines: string[]): Span[] {
  const items = markedItems(lines);
  return items.length > 0 ? items : markedItems(lines.map((line) => line.replace(LOOSE_MARKER, '$1- ')));
}
