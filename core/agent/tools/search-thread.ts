// The thread that `search.ts` starts for one job.
import fs from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import picomatch from 'picomatch';
import { looksBinary } from './file-access';
import type { Found, SearchJob } from './search';
import { resolveInWorktree } from './worktree-path';

const MAX_MATCHES = 1000;
const MAX_NAMES = 10_000;
const SHOWN_CHARS = 300;
const CHUNK_BYTES = 64 * 1024;
/** A longer line is searched in overlapping windows. */
const WINDOW_CHARS = 1024 * 1024;
const OVERLAP_CHARS = 4096;

const buffer = Buffer.allocUnsafe(CHUNK_BYTES);

function run({ root, files, globs, regex }: SearchJob): Found {
  const isMatch = picomatch(globs, { dot: true });
  const names = files.filter((name) => isMatch(name)).sort();
  const found: Found = { lines: [], files: names.length, more: false, notUtf8: [] };
  if (!regex) return { ...found, lines: names.slice(0, MAX_NAMES), more: names.length > MAX_NAMES };

  for (const name of names) {
    for (const match of matchesIn(root, name, regex, () => found.notUtf8.push(name))) {
      if (found.lines.length === MAX_MATCHES) return { ...found, more: true };
      found.lines.push(match);
    }
  }
  return found;
}

function* matchesIn(root: string, name: string, regex: RegExp, onNotUtf8: () => void): Generator<string> {
  const fd = openIfSearchable(root, name);
  if (fd === null) return;
  try {
    let lastMatched = 0;
    for (const [number, line] of linesOf(fd, onNotUtf8)) {
      const at = number === lastMatched ? -1 : line.search(regex);
      if (at < 0) continue;
      lastMatched = number;
      yield `${name}:${number}:${excerpt(line, at)}`;
    }
  } finally {
    fs.closeSync(fd);
  }
}

/** Null for what `read_file` would refuse too, such as a link out of the worktree or a pipe. */
function openIfSearchable(root: string, name: string): number | null {
  try {
    const file = resolveInWorktree(root, `./${name}`);
    return fs.lstatSync(file).isFile() ? fs.openSync(file, 'r') : null;
  } catch {
    return null;
  }
}

/** Decodes a file's chunks and then, given none, its end. Calls back at the first that is not UTF-8. */
function decoding(onNotUtf8: () => void): (chunk?: Buffer) => string {
  let decoder = new TextDecoder('utf-8', { fatal: true });
  return (chunk) => {
    try {
      return decoder.decode(chunk, { stream: !!chunk });
    } catch {
      onNotUtf8();
      decoder = new TextDecoder();
      return decoder.decode(chunk, { stream: !!chunk });
    }
  };
}

/** Each line with its number, and nothing for a binary file. */
function* linesOf(fd: number, onNotUtf8: () => void): Generator<[number, string]> {
  const read = (): Buffer => buffer.subarray(0, fs.readSync(fd, buffer));
  const decode = decoding(onNotUtf8);
  let chunk = read();
  if (looksBinary(chunk)) return;
  let number = 1;
  let open = '';
  for (; chunk.length > 0; chunk = read()) {
    const parts = decode(chunk).split('\n');
    const rest = parts.pop();
    for (const part of parts) {
      const line = open + part;
      yield [number++, line.endsWith('\r') ? line.slice(0, -1) : line];
      open = '';
    }
    open += rest;
    if (open.length > WINDOW_CHARS) {
      yield [number, open];
      open = open.slice(-OVERLAP_CHARS);
    }
  }
  open += decode();
  if (open) yield [number, open];
}

function excerpt(line: string, at: number): string {
  const start = Math.max(0, Math.min(at - SHOWN_CHARS / 3, line.length - SHOWN_CHARS));
  const end = start + SHOWN_CHARS;
  // A copy, since a slice would keep the whole line in memory.
  const shown = Buffer.from(line.slice(start, end)).toString();
  return `${start > 0 ? '…' : ''}${shown}${end < line.length ? '…' : ''}`;
}

parentPort?.postMessage(run(workerData as SearchJob));
