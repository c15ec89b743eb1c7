import { git, gitBytes, GitError, type Place } from './run';

export interface BlobFacts {
  bytes: number;
  /** It has a NUL anywhere. Git's own test reads only the start, and obeys attributes. */
  binary: boolean;
}

/** Blobs are read in batches of about this size, so that many large ones are never in memory at once. */
const BATCH_BYTES = 16 * 2 ** 20;

export async function inspectBlobs(place: Place, ids: string[]): Promise<Map<string, BlobFacts>> {
  const facts = new Map<string, BlobFacts>();
  for (const batch of await inBatches(place, [...new Set(ids)])) {
    const output = await gitBytes(place, ['cat-file', '--batch=%(objectsize)'], { input: batch.join('\n') });
    let at = 0;
    for (const id of batch) {
      const start = output.indexOf('\n', at) + 1;
      const bytes = Number(output.toString('latin1', at, start));
      facts.set(id, { bytes, binary: output.subarray(start, start + bytes).includes(0) });
      at = start + bytes + 1;
    }
  }
  return facts;
}

async function inBatches(place: Place, ids: string[]): Promise<string[][]> {
  if (ids.length === 0) return [];
  const sizes = await git(place, ['cat-file', '--batch-check=%(objectsize)'], { input: ids.join('\n') });
  const batches: string[][] = [];
  let room = 0;
  for (const [at, size] of sizes.split('\n').entries()) {
    if (!/^\d+$/.test(size)) throw new GitError('cat-file', 0, size);
    if (room <= Number(size)) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)!.push(ids[at]!);
    room -= Number(size);
  }
  return batches;
}
