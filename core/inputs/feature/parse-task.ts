import { messageOf } from '../../system/errors';
import { readPlainText, splitFrontMatter, TASK_KEYS } from './front-matter';
import { readList, splitGlobs, unquoteEntry } from './list-value';
import type { Task } from './model';
import { readTaskBody } from './task-body';
import { parseTaskId } from './task-id';
import { unfilledPlaceholders } from './templates';

export interface ParsedTask {
  /** As much as could be read, so that the other files are still checked against it. Null without an id. */
  task: Omit<Task, 'file'> | null;
  problems: string[];
}

const splitIds = (value: string): string[] =>
  value
    .split(/[\s,;]+/)
    .filter(Boolean)
    .map(unquoteEntry);

/** Throws a TilthError if the text has no front matter to read. */
export function parseTask(text: string): ParsedTask {
  const { fields, body } = splitFrontMatter(text);
  const problems = unfilledPlaceholders(text);
  for (const key of TASK_KEYS) {
    if (fields.filter((field) => field.key === key).length > 1) problems.push(`has ${key} twice.`);
  }
  const linesOf = (key: string): string[] => fields.find((field) => field.key === key)?.lines ?? [];
  const listOf = (key: string, splitSingle: (value: string) => string[]): string[] | null => {
    try {
      return readList(linesOf(key), splitSingle);
    } catch (error) {
      problems.push(`${key} ${messageOf(error)}`);
      return null;
    }
  };

  const typedId = readPlainText(linesOf('id'));
  const id = parseTaskId(typedId);
  if (!typedId) problems.push('has no id in its front matter, such as "id: T-001".');
  else if (!id) problems.push(`has the id "${typedId}". An id is T- and digits, such as T-001.`);

  const title = readPlainText(linesOf('title'));
  if (!title) problems.push('has no title in its front matter.');

  const dependsOn = listOf('depends_on', (value) => [value])?.flatMap(splitIds) ?? null;
  const scope = listOf('scope', splitGlobs);
  const checks = listOf('checks', (command) => [command]) ?? [];
  if (checks.some((check) => /^(\{\s*)?(name|run):\s/.test(check))) {
    problems.push(
      'checks takes plain commands. A check with a name or inputs belongs in .tilth/project.yaml.',
    );
  }

  const { description, criteria, empty } = readTaskBody(body);
  if (empty) problems.push('has an empty body. Say what to build, below the front matter.');
  return { task: id ? { id, title, description, criteria, dependsOn, scope, checks } : null, problems };
}
