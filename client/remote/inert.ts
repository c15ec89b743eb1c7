import { oneLine } from '../../core/text/format';
import { printable } from '../terminal';

/**
 * GitHub finds mentions, issue references, links and closing keywords in the text that escapes leave
 * behind, and in a squashed commit's raw message. A zero-width space is what keeps it from them.
 */
const TRIGGERS = /@(?=\S)|#(?=\d)|\bGH(?=-\d)|:(?=\/\/)|www(?=\.)|<(?=!--)/gi;

const escaped = (prose: string): string => prose.replace(/[\\`*_[\]>&~|$#]/g, '\\$&').replaceAll('<', '&lt;');

/** One line of Markdown that only shows the text. Code spans are kept, since nothing in one takes effect. */
export function inert(text: string, most: number): string {
  return oneLine(printable(text), most)
    .replace(TRIGGERS, '$&\u200b')
    .split(/(`[^`]+`)/)
    .map((piece, at) => (at % 2 === 1 ? piece : escaped(piece)))
    .join('')
    .replace(/^(\d+(?=[.)])|(?=[-+=]))/, '$1\\');
}
