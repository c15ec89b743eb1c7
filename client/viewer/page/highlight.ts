// Code as lines of HTML. highlight.js escapes the text, and adds only its own spans.
import type { HLJSApi } from 'highlight.js';

/** Beyond this, colour costs more than it gives. */
const MOST_CHARACTERS = 100_000;

const languageOf = (name: string): string => name.split(/[./]/).at(-1)?.toLowerCase() ?? '';

/** `name` is a language, or a file's name. */
export function highlighted(text: string, name = ''): string {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Setting up its grammars would delay every page.
  const hljs = require('highlight.js/lib/common') as HLJSApi;
  const known = text.length <= MOST_CHARACTERS && hljs.getLanguage(languageOf(name));
  return hljs.highlight(text, { language: known ? languageOf(name) : 'plaintext', ignoreIllegals: true })
    .value;
}

/** A span that runs over several lines, as a comment may, is closed and opened again on each. */
export function highlightedLines(lines: string[], name: string): string[] {
  const open: string[] = [];
  return highlighted(lines.join('\n'), name)
    .split('\n')
    .map((line) => {
      const reopened = open.join('');
      for (const [tag] of line.matchAll(/<[^>]*>/g)) {
        if (tag === '</span>') open.pop();
        else open.push(tag);
      }
      return reopened + line + '</span>'.repeat(open.length);
    });
}
