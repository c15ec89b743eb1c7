// Decides how a review shows a file: as binary, as a lock file, or as text in which no byte is invisible.
import { isUtf8 } from 'node:buffer';
import path from 'node:path';

const names = (list: string): Set<string> => new Set(list.split(/\s+/));

const BINARY_FORMATS = names(
  `7z a aac apk avi avif bin bmp br bz2 class db dll doc docx dylib eot exe flac gif gz heic icns ico jar jpeg
   jpg lockb m4a mkv mo mov mp3 mp4 node npy npz o odt ogg onnx otf parquet pdf pkl png pptx psd pyc rar
   safetensors so sqlite sqlite3 tar tga tgz tif tiff ttf wasm wav webm webp whl woff woff2 xls xlsx xz zip zst`,
);

/** A text format is known by its extension, or by the whole name of a file that has none. */
const TEXT_FORMATS = names(
  `asm astro awk bash bat bazel bzl c cc cfg cjs clj cmake cmd conf cpp cs csproj css csv cts cxx dart
   dockerfile el elm erl ex exs feature fish fs gemfile go gradle graphql groovy h hcl hpp hs htm html ini
   ipynb java jenkinsfile jl js json jsonl jsx justfile kt kts less lua m makefile md mdx mjs mk ml mm mts nim
   nix php pl pm properties proto ps1 psd1 psm1 py pyi r rake rakefile rb reg rs rst scala scss sh snap sol
   sql svelte svg swift tcl tex tf toml ts tsv tsx txt vb vbs vue xml yaml yml zig zsh`,
);

const SAMPLE_BYTES = 64 * 1024;
/** About half of the characters of compressed data are noise, and few of text in a legacy encoding. */
const NOISE_SHARE = 0.3;
const NOISE = /[^\P{Cc}\t\n\r]|\ufffd/gu;

function formatOf(file: string): string {
  return (path.posix.extname(file).slice(1) || path.posix.basename(file)).toLowerCase();
}

export function hasBinaryName(file: string): boolean {
  return BINARY_FORMATS.has(formatOf(file));
}

/**
 * Interpreters run a file whatever its comments hold, so no byte makes source code binary: git's own
 * test, a NUL, would hide it from review. Content decides alone only where the name says nothing.
 */
export function isBinary(file: string, content: Buffer): boolean {
  const isScript = content.toString('latin1', 0, 2) === '#!';
  if (isScript || TEXT_FORMATS.has(formatOf(file)) || utf16Encoding(content)) return false;
  if (hasBinaryName(file)) return content.includes(0) || !isUtf8(content);
  if (!content.includes(0)) return false;
  const sample = content.toString('utf8', 0, SAMPLE_BYTES).replaceAll('\0', '');
  return (sample.match(NOISE)?.length ?? 0) >= sample.length * NOISE_SHARE;
}

/** Decoding holds several copies of a file in memory. A larger one is shown as the bytes that it is. */
const LARGEST_DECODED_BYTES = 16 * 2 ** 20;
const BYTE_ORDER_MARKS = new Map([
  ['fffe', 'UTF-16LE'],
  ['feff', 'UTF-16BE'],
]);

/**
 * This matches controls, direction marks and the like, and the bracket that escapes begin with. CRLF and emoji style
 * stay.
 */
const INVISIBLE = /(?![\t\n]|\r\n|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}⟦]/gu;
const REPEATED_ESCAPE = /(⟦[^⟧]+)⟧(?:\1⟧){3,9999}/g;

/** Returns the encoding that the content's byte order mark states. Real UTF-16 has a NUL in each line break. */
function utf16Encoding(content: Buffer): string | null {
  return (content.includes(0) && BYTE_ORDER_MARKS.get(content.toString('hex', 0, 2))) || null;
}

/** UTF-16 is converted to UTF-8 if that loses nothing. Any other content stays as it is. */
export function decoded(content: Buffer): { bytes: Buffer; encoding: string | null } {
  const encoding = content.length <= LARGEST_DECODED_BYTES && utf16Encoding(content);
  try {
    if (encoding)
      return { bytes: Buffer.from(new TextDecoder(encoding, { fatal: true }).decode(content)), encoding };
  } catch {
    // The content is not the UTF-16 that its byte order mark claims.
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

const LOCK_FILES = names(
  `.terraform.lock.hcl Cargo.lock Cartfile.resolved Chart.lock Gemfile.lock MODULE.bazel.lock Package.resolved
   Pipfile.lock Podfile.lock bun.lock cabal.project.freeze composer.lock conan.lock conda-lock.yml deno.lock
   flake.lock go.sum go.work.sum gradle.lockfile mix.lock npm-shrinkwrap.json package-lock.json
   packages.lock.json paket.lock pdm.lock pixi.lock pnpm-lock.yaml poetry.lock pubspec.lock pylock.toml
   renv.lock stack.yaml.lock uv.lock yarn.lock`,
);

/** Whether a package manager writes this file. Only exact names count, so that `x.lock` hides nothing from review. */
export function isLockFile(file: string): boolean {
  return LOCK_FILES.has(path.posix.basename(file));
}
