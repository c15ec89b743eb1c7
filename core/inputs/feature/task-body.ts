// Splits a task's Markdown into description and criteria. The parser gives only line numbers, so that the
// text is always taken from the source.
import MarkdownIt from 'markdown-it';
import { dedent } from '../authored-text';

/** A span runs from line `start` up to but not including `end`. */
interface Span {
  start: number;
  end: number;
}

interface Heading extends Span {
  level: number;
  text: string;
}

/** The level of a line that is only meant as a heading: `**Notes**` or `Notes:`. */
const LABEL_LEVEL = 7;

const markdown = new MarkdownIt({ html: true });
markdown.core.ruler.enableOnly(['block']);

/** Markdown's own list markers, and those that word processors and habit produce. */
const LIST_MARKER =
  /^(\s*)(?:(?:[-*+•◦▪●‣–☐]|\(?(?:\d{1,9}|[a-z]|[ivx]{2,4})[.)])(?:\s+|$)|(?:[-•]|\d{1,3}\.)(?=[A-Z][a-z]))/;
/** Markers such as `A.`, `IV)`, `1.2`, `3:`, `**1.**`, `AC-1:`, `[ ]` and `-word` can start a wrapped line too. */
const LOOSE_MARKER =
  /^(\s*)(?=(?:\*\*)?(?:\(?(?:[A-Z]|[IVX]{2,4})[.)]|(?:[A-Z]{1,3}[- ]?)?\d+(?:\.\d+[.:)]?|[.:)]|\*\*:| -))(?:\*\*)?\s|\[[ xX]?\]\s|[-•][^\s-])/;
const RULE = /^\s*([-*_])(\s*\1){2,}\s*$/;
const LABEL = /^(?:(\*\*|__)[^*_]+\1:?|[\p{L} -]{1,40}:|acceptance criteria)\s*$/iu;

/** Rewrites a line as strict Markdown. A line inside a code fence stays code. */
function toStrict(line: string): string {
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

function findHeadings(lines: string[]): Heading[] {
  const strict = lines.map(toStrict);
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
  const strict = lines.map(toStrict);
  const indents = strict.map((line) => LIST_MARKER.exec(line)?.[1]?.length ?? Infinity);
  const margin = indents.reduce((least, indent) => Math.min(least, indent), Infinity);
  const flush = strict.map((line) => dedent(line, margin));
  return topLevel(flush, 'list_item_open', 1);
}

/** Finds the outermost list items. Loose markers count only where there is no other list. */
function findListItems(lines: string[]): Span[] {
  const items = markedItems(lines);
  return items.length > 0 ? items : markedItems(lines.map((line) => line.replace(LOOSE_MARKER, '$1- ')));
}

interface TaskBody {
  description: string;
  criteria: string[];
  /** A body with nothing but headings is empty too. */
  empty: boolean;
}

// Numbering, emphasis and emoji may surround the words, and a remark may follow a colon, dash or bracket.
const CRITERIA = /^\P{L}*acceptance[\s_-]+criteri(?:a|on)(?:\P{L}*|(?<remark>[\s*_]*(?:[(:–—]|\s-).*))$/iu;
// A list under one of these headings holds no criteria, however deep the heading is.
const NOT_CRITERIA = /^\P{L}*(?:description|context|notes?|hints?|out[ -]of[ -]scope|non-?goals)\P{L}*$/iu;

const hasRemark = (heading: Heading): boolean => Boolean(CRITERIA.exec(heading.text)?.groups?.remark);

function criteriaSections(headings: Heading[], lineCount: number): (Span & { heading: Heading })[] {
  const sections: (Span & { heading: Heading })[] = [];
  for (const heading of headings) {
    const open = sections.at(-1);
    const opens = CRITERIA.test(heading.text);
    if (open?.end === lineCount) {
      const leadsIn = heading.level === LABEL_LEVEL && !/^[*_]/.test(heading.text);
      const outranks = heading.level <= open.heading.level && !leadsIn;
      if (opens || outranks || NOT_CRITERIA.test(heading.text)) open.end = heading.start;
    }
    if (opens) sections.push({ heading, start: heading.end, end: lineCount });
  }
  return sections;
}

function itemText([first = '', ...rest]: string[]): string {
  const marker = LIST_MARKER.exec(first)?.[0] ?? '';
  const opening = first.slice(marker.length).replace(/^\[[ xX]?\](\s+|$)/, '');
  return [opening, ...rest.map((line) => dedent(line, marker.length))].join('\n').trim();
}

/** Takes the criteria out of a task's Markdown. Every other line stays in the description. */
export function readTaskBody(body: string): TaskBody {
  const lines = body.split('\n');
  const headings = findHeadings(lines);
  const criteria: string[] = [];
  const moved = lines.map(() => false);
  const hasTextLeft = (start: number, end: number): boolean =>
    lines.slice(start, end).some((line, at) => !moved[start + at] && line.trim() !== '');

  for (const { heading, start, end } of criteriaSections(headings, lines.length)) {
    let lastItem = start;
    for (const item of findListItems(lines.slice(start, end))) {
      lastItem = start + item.start;
      criteria.push(itemText(lines.slice(lastItem, start + item.end)));
      moved.fill(true, lastItem, start + item.end);
    }
    // "It must never:" means nothing without its list, nor the list without it, so they stay together too.
    if (hasTextLeft(start, lastItem)) moved.fill(false, start, end);
    else if (!hasTextLeft(start, end) && !hasRemark(heading)) moved.fill(true, heading.start, end);
  }

  const kept = lines.filter((_, at) => !moved[at]);
  const description = kept
    .join('\n')
    .replace(/^\s*\n/, '')
    .trimEnd();
  const filled = criteria.filter(Boolean);
  const onlyHeadings = kept.every((line) => /^(#{1,6}\s.*|[\s=-]*)$/.test(line));
  return { description, criteria: filled, empty: filled.length === 0 && onlyHeadings };
}
