// Turns a file's bytes into text in which every byte shows, so that no change is invisible.
import { isUtf8 } from 'node:buffer';

/** Decoding holds several copies of a file in memory. A larger one is shown as the bytes that it is. */
const LARGEST_DECODED_BYTES = 16 * 2 ** 20;
const BYTE_ORDER_MARKS = new Map([
  ['fffe', 'UTF-16LE'],
  ['feff', 'UTF-16BE'],
]);

/** Controls, direction marks and the like, and the bracket that escapes begin with. CRLF and emoji style stay. */
const INVISIBLE = /(?![\t\n]|\r\n|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}⟦]/gu;
const REPEATED_ESCAPE = /(⟦[^⟧]+)⟧(?:\1⟧){3,9999}/g;

/** The encoding that the content's byte order mark states. Real UTF-16 has a NUL in each line break. */
export function utf16Encoding(content: Buffer): string | null {
  return (content.includes(0) && BYTE_ORDER_MARKS.get(content.toString('hex', 0, 2))) || null;
}

/** UTF-16 is converted to UTF-8 if that loses nothing. Any other content stays as it is. */
export function decoded(content: Buffer): { bytes: Buffer; encoding: string | null } {
  const encoding = content.length <= LARGEST_DECODED_BYTES && utf16Encoding(content);
  try {
    if (encoding)
      return { bytes: Buffer.from(new TextDecoder(encoding, { fatal: true }).decode(content)), encoding };
  } catch {
    // It is not the UTF-16 that it submissions to be.
  }
  return { bytes: content, encoding: null };
}

function escapeCharacter(character: string): string {
  const code = character.codePointAt(0)!;
  const hex = code.toString(16).toUpperCase();
  return code < 0x80 ? `⟦${hex.padStart(2, '0')}⟧` : `⟦U+${hex.padStart(4, '0')}⟧`;
}

function escapeRun(run: string): string {
  const bytes = Buffer.from(run, 'latin1');
  if (isUtf8(bytes)) return bytes.toString().replace(INVISIBLE, escapeCharacter);
  return `⟦${bytes.toString('hex').toUpperCase()}⟧`;
}

/** Writes bytes that are not UTF-8 as `⟦E9⟧`, invisible characters as `⟦00⟧` or `⟦U+202E⟧`, and runs as `⟦00×500⟧`. */
export function visible(line: Buffer): string {
  const text = isUtf8(line)
    ? line.toString().replace(INVISIBLE, escapeCharacter)
    : line.toString('latin1').replace(/[\x80-\xff]+|[^\x80-\xff]+/g, escapeRun);
  return text.replace(
    REPEATED_ESCAPE,
    (run, start: string) => `${start}×${run.length / (start.length + 1)}⟧`,
  );
}
