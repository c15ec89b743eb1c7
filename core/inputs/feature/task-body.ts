import { dedent } from './dedent';
import { findHeadings, findListItems, type Heading, LABEL_LEVEL, LIST_MARKER, type Span } from './outline';

export interface TaskBody {
  description: string;
  criteria: string[];
  /** True if there are only headings, or nothing. */
  empty: boolean;
}

// Numbering, emphasis and emoji may surround the words, and a remark may follow a colon, dash or bracket.
const CRITERIA = /^\P{L}*acceptance[\s_-]+criteri(?:a|on)(?:\P{L}*|(?<remark>[\s*_]*(?:[(:–—]|\s-).*))$/iu;
// A list under one of these says the opposite of a criterion, however deep the heading is.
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
