// Tells the files that a reviewer cannot read from those that a program may read as text.
import { isUtf8 } from 'node:buffer';
import path from 'node:path';
import { utf16Encoding } from './visible-text';

const names = (list: string): Set<string> => new Set(list.split(/\s+/));

const BINARY_FORMATS = names(
  `7z a aac apk avi avif bin bmp br bz2 class db dll doc docx dylib eot exe flac gif gz heic icns ico jar jpeg
   jpg lockb m4a mkv mo mov mp3 mp4 node npy npz o odt ogg onnx otf parquet pdf pkl png pptx psd pyc rar
   safetensors so sqlite sqlite3 tar tga tgz tif tiff ttf wasm wav webm webp whl woff woff2 xls xlsx xz zip zst`,
);

/** By extension, or by whole name for a file that has none. */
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
