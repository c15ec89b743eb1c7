// Finds what a merge's conflicts have left in a tree, as opposed to text that only looks like a marker.
import { fromByteString } from '../text/bytes';
import { Blobs } from './blobs';
import { ABSENT, type Entry, GITLINK, type TreeChange, treeChanges } from './listings';
import type { Repo } from './repo';
import { gitLines, nulEnded, type Place } from './run';

export interface Merge {
  /** The work was merged onto this commit. */
  base: string;
  /** These files have conflicted. */
  conflicts: string[];
  /** The tree of the work before the merge. */
  workBefore: string | null;
}

export interface Leftover {
  path: string;
  /** The first marker's line, or null for a file that git set aside under a name of its own. */
  line: number | null;
}

/** A line that looks like a marker, between its neighbours. None of them has its line ending. */
interface Marker {
  text: string;
  above: string;
  below: string;
  line: number;
  /** The line above stands alone, as a heading does. */
  underlines: boolean;
}

const DEFAULT_MARKER_SIZE = 7;
/** A file is judged by this many of its markers, which keeps time and memory bounded. */
const MOST_MARKERS = 1000;
const NEIGHBOUR_CHARACTERS = 200;
/** Git labels the two sides with their commits, so these are markers at any size and in any file. */
const LABELLED = '(?:<+|>+) [0-9a-f]{40}[^\\n]{0,4096}';
const SET_ASIDE = /~[0-9a-f]{40,}(_\d+)?$/;
const PROSE = /\.(md|mdx|markdown|rst|adoc|txt)$|(^|\/)(README|CHANGELOG|NEWS)$/i;

/** Some conflicts of renamed files get markers that are one longer. */
function markerPattern(size: number): string {
  const run = `{${size},${size + 1}}`;
  return `${LABELLED}|=${run}|(?:<${run}|>${run}|\\|${run})(?: [^\\n]{0,4096})?`;
}

async function markerSizes(place: Place, paths: string[]): Promise<Map<string, number>> {
  const input = nulEnded(paths);
  const fields = await gitLines(place, ['check-attr', '-z', '--stdin', 'conflict-marker-size'], { input });
  const sizes = paths.map((_, at) => parseInt(fields[at * 3 + 2] ?? ''));
  return new Map(paths.map((path, at) => [path, sizes[at]! > 0 ? sizes[at]! : DEFAULT_MARKER_SIZE]));
}

function markersIn(text: string, pattern: string): Marker[] {
  const markers: Marker[] = [];
  let [line, counted] = [1, 0];
  for (const { 0: found, index } of text.matchAll(new RegExp(`^[ \\t]*(?:${pattern})[ \\t\\r]*$`, 'gm'))) {
    for (; counted < index; counted++) if (text[counted] === '\n') line++;
    const end = index + found.length;
    const [, above = '', further = ''] = linesOf(
      text.slice(Math.max(0, index - NEIGHBOUR_CHARACTERS), index),
    ).reverse();
    const [, below = ''] = linesOf(text.slice(end, end + NEIGHBOUR_CHARACTERS));
    const marker = { text: found.trim(), above, below, line, underlines: above !== '' && further === '' };
    // A slice would keep the whole file in memory.
    if (markers.push(structuredClone(marker)) === MOST_MARKERS) break;
  }
  return markers;
}

const linesOf = (text: string): string[] => text.split('\n').map((line) => line.trim());

/** What one side of the merge says about the markers of a file. */
interface Side {
  markers: Marker[];
  /** These markers of the merged file stand below a line that this side has too. */
  belowKnownLine: Set<Marker>;
}

/** Whether the marker is the file's own text: it was there before the merge, or underlines a new heading. */
function belongs(path: string, marker: Marker, all: Marker[], sides: Side[]): boolean {
  const alike = (markers: Marker[]): Marker[] => markers.filter(({ text }) => text === marker.text);
  const earlier = sides.map((side) => alike(side.markers));
  if (earlier.some((markers) => markers.length >= alike(all).length)) return true;
  const hadNeighbour = (which: 'above' | 'below'): boolean =>
    earlier.flat().some((other) => other[which] === marker[which]);
  if (!marker.text.startsWith('=')) return earlier.flat().length > 0;
  if (hadNeighbour('above') && hadNeighbour('below')) return true;
  return PROSE.test(path) && marker.underlines && !sides.some((side) => side.belowKnownLine.has(marker));
}

interface Suspect extends TreeChange {
  pattern: string;
  markers: Marker[];
  sides: Side[];
}

/** Calls `use` with the text of each suspect's file, as `entryOf` gives it. */
async function readEach(
  place: Place,
  suspects: Suspect[],
  entryOf: (suspect: Suspect) => Entry,
  use: (suspect: Suspect, text: string) => void,
): Promise<void> {
  const blobs = await Blobs.of(place, suspects.map(entryOf));
  await blobs.read(
    suspects,
    (suspect) => [entryOf(suspect)],
    (batch, contentOf) => {
      for (const suspect of batch) use(suspect, contentOf(entryOf(suspect)).toString('latin1'));
    },
  );
}

function noteSide({ pattern, markers, sides }: Suspect, text: string): void {
  const endsALine = (words: string): boolean =>
    text.includes(`${words}\n`) || text.includes(`${words}\r`) || text.endsWith(words);
  const belowKnownLine = new Set(markers.filter(({ above }) => endsALine(above)));
  sides.push({ markers: markersIn(text, pattern), belowKnownLine });
}

/** Returns the suspects' files as they were before the merge. If git has pruned that tree, there are none. */
async function entriesBefore(repo: Repo, { base, workBefore }: Merge): Promise<Map<string, Entry>> {
  const changes =
    workBefore && (await repo.has(workBefore)) ? await treeChanges(repo.place, base, workBefore) : [];
  return new Map(changes.map(({ path, after }) => [path, after]));
}

/** Returns the files of `tree` in which a conflict is not wholly resolved. */
export async function leftoverConflicts(repo: Repo, merge: Merge, tree: string): Promise<Leftover[]> {
  if (merge.conflicts.length === 0) return [];
  const { place } = repo;
  const conflicts = new Set(merge.conflicts);
  const files = (await treeChanges(place, merge.base, tree)).filter(
    ({ after }) => after.mode !== ABSENT && after.mode !== GITLINK,
  );
  const conflicted = files.map(({ path }) => path).filter((path) => conflicts.has(fromByteString(path)));
  const sizes = await markerSizes(place, conflicted);
  const scanned = files.map((file): Suspect => {
    const size = sizes.get(file.path);
    return { ...file, pattern: size ? markerPattern(size) : LABELLED, markers: [], sides: [] };
  });
  // The conflicted files are read apart, so that no amount of other files can crowd them out.
  for (const isConflicted of [true, false]) {
    await readEach(
      place,
      scanned.filter(({ path }) => sizes.has(path) === isConflicted),
      ({ after }) => after,
      (suspect, text) => (suspect.markers = markersIn(text, suspect.pattern)),
    );
  }

  const suspects = scanned.filter(({ markers }) => markers.length > 0);
  if (suspects.length > 0) {
    const work = await entriesBefore(repo, merge);
    await readEach(place, suspects, ({ before }) => before, noteSide);
    await readEach(place, suspects, ({ path, before }) => work.get(path) ?? before, noteSide);
  }
  const marked = suspects.flatMap(({ path, markers, sides }) => {
    const first = markers.find((marker) => !belongs(path, marker, markers, sides));
    return first ? [{ path: fromByteString(path), line: first.line }] : [];
  });
  const setAside = conflicted.filter((path) => SET_ASIDE.test(path));
  return [...marked, ...setAside.map((path) => ({ path: fromByteString(path), line: null }))];
}
