import fs from 'node:fs';
import path from 'node:path';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, Scalar, visit } from 'yaml';
import type { z } from 'zod';
import { messageOf, TilthError } from '../../system/errors';
import { isInside } from '../../system/files';
import { readAuthoredText, startsWithFence, withPlainSpaces } from '../authored-text';
import type { Project } from './model';
import { ProjectFile } from './project-schema';

export const PROJECT_FILE = '.tilth/project.yaml';
export const MISNAMED_PROJECT_FILE = '.tilth/project.yml';

interface Problem {
  offset: number;
  message: string;
}

/** Where the value at `keys` starts, or the closest thing around it that is in the file. */
function offsetOf(document: Document, keys: PropertyKey[]): number {
  const node = document.getIn(keys, true);
  if (isNode(node) && node.range) return node.range[0];
  return keys.length > 0 ? offsetOf(document, keys.slice(0, -1)) : 0;
}

function locate(document: Document, issue: z.core.$ZodIssue): Problem[] {
  const offset = offsetOf(document, issue.path);
  if (issue.code !== 'unrecognized_keys') {
    const key = issue.path.findLast((part) => typeof part === 'string');
    return [{ offset, message: key ? `${key}: ${issue.message}` : issue.message }];
  }
  const map = document.getIn(issue.path, true) ?? document.getIn(issue.path.slice(0, -1), true);
  const typedKeys = isMap(map) ? map.items.map((pair) => pair.key).filter((key) => isScalar(key)) : [];
  return issue.message.split('\n').map((message, at) => ({
    offset: typedKeys.find((key) => key.value === issue.keys[at])?.range?.[0] ?? offset,
    message,
  }));
}

/** Reads an unquoted `*.lock` as the glob it is, and finds the values that YAML would silently change. */
function syntaxProblems(document: Document): Problem[] {
  // Errors after the first are mostly its echoes.
  const problems = document.errors.slice(0, 1).map(({ pos, code, message }) => ({
    offset: pos[0],
    message:
      code === 'MULTIPLE_DOCS' ? 'Remove this --- line: nothing after it would be read.' : `${message}.`,
  }));
  visit(document, {
    Alias(_, alias) {
      if (alias.resolve(document)) return undefined;
      return Object.assign(new Scalar(`*${alias.source}`), { range: alias.range });
    },
    Value(key, node) {
      const add = (message: string): number => problems.push({ offset: node.range?.[0] ?? 0, message });
      if (node.tag?.startsWith('!')) add('Put quotes around a value that starts with "!".');
      const token = node.srcToken;
      if (key === 'value' && token?.type === 'scalar' && token.source.includes('\n')) {
        add('These lines would be joined into one. Put a dash before each entry.');
      }
    },
  });
  return problems;
}

function linksOutOfRepo(document: Document, repoRoot: string, copy: string[]): Problem[] {
  return copy.flatMap((file, at) => {
    const full = path.join(repoRoot, file);
    if (!fs.existsSync(full) || isInside(fs.realpathSync(repoRoot), fs.realpathSync(full))) return [];
    return [
      { offset: offsetOf(document, ['copy', at]), message: `copy: ${file} links to outside the repo.` },
    ];
  });
}

/** The checkout's `.tilth/project.yaml`. An absent or empty one is the empty project. */
export function readProject(repoRoot: string): Project {
  const text = readAuthoredText(path.join(repoRoot, PROJECT_FILE));
  if (text === null && fs.existsSync(path.join(repoRoot, MISNAMED_PROJECT_FILE))) {
    throw new TilthError(`${MISNAMED_PROJECT_FILE} is not read, so its checks would not run.`, {
      hint: `Rename it: \`mv ${MISNAMED_PROJECT_FILE} ${PROJECT_FILE}\`.`,
    });
  }
  const lineCounter = new LineCounter();
  const options = {
    schema: 'failsafe',
    merge: true,
    keepSourceTokens: true,
    prettyErrors: false,
    logLevel: 'error',
    lineCounter,
  } as const;
  const document = parseDocument(withPlainSpaces(text ?? ''), options);
  const refuse = (problems: Problem[]): TilthError =>
    new TilthError(`${path.join(repoRoot, PROJECT_FILE)} is not valid.`, {
      details: problems
        .toSorted((a, b) => a.offset - b.offset)
        .map(({ offset, message }) => `project.yaml, line ${lineCounter.linePos(offset).line}: ${message}`),
      hint: 'Edit it, then check it with `tilth validate <dir>`.',
    });

  if (startsWithFence(text ?? ''))
    throw refuse([{ offset: 0, message: 'Remove the lines of ``` around the file.' }]);
  const syntax = syntaxProblems(document);
  if (syntax.length > 0) throw refuse(syntax);
  let values: unknown;
  try {
    values = document.toJS();
  } catch (error) {
    // A `<<` of something that is no map shows only here.
    throw refuse([{ offset: Math.max(0, text?.indexOf('<<') ?? 0), message: `${messageOf(error)}.` }]);
  }
  const { data, error } = ProjectFile.safeParse(values || {});
  if (error) throw refuse(error.issues.flatMap((issue) => locate(document, issue)));
  const links = linksOutOfRepo(document, repoRoot, data.copy);
  if (links.length > 0) throw refuse(links);
  return data;
}
