import fs from 'node:fs';
import path from 'node:path';
import { codeOf, messageOf, TilthError } from '../../core/system/errors';

export function cannotCreate(file: string, error: unknown): TilthError {
  return new TilthError(`${file} cannot be created (${messageOf(error)}).`, {
    hint: 'Check that no file is in the way, and that the folder is yours to write to.',
  });
}

/** Writes a new file and returns true, or leaves what is there and returns false. */
export function createFile(file: string, text: string, modes: { file?: number; dir?: number } = {}): boolean {
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: modes.dir });
    fs.writeFileSync(file, text, { flag: 'wx', mode: modes.file });
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST' && fs.existsSync(file)) return false;
    throw cannotCreate(file, error);
  }
}
