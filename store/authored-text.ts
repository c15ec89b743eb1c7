import fs from 'node:fs';
import { codeOf, messageOf, TilthError } from './errors';

const MAX_BYTES = 1024 * 1024;
const NOT_UTF8 = 'is not UTF-8 text. Save it as UTF-8.';

/**
 * A file that a person wrote, with LF line ends and no BOM, or null if there is none.
 * Whatever is wrong with it is a TilthError that starts with `label`.
 */
export function readAuthoredText(file: string, label = file): string | null {
  const refuse = (problem: string): TilthError => new TilthError(`${label}: ${problem}`);
  let text: string;
  try {
    if (fs.statSync(file).size > MAX_BYTES) throw refuse('is over the limit of 1 MB a file.');
    text = new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file));
  } catch (error) {
    if (error instanceof TilthError) throw error;
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return null;
    if (codeOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA') throw refuse(NOT_UTF8);
    throw refuse(`cannot be read (${messageOf(error)}).`);
  }
  if (text.includes('\0')) throw refuse(NOT_UTF8);
  return text.replace(/\r+\n?/g, (end) => (end.endsWith('\n') ? '\n' : '\n'.repeat(end.length)));
}
