import path from 'node:path';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { readFeature } from '../../core/inputs/feature/read-feature';
import { readProject } from '../../core/inputs/feature/read-project';
import { parseTask } from '../../core/inputs/feature/task-file';
import { readEnvFile } from '../../core/inputs/settings/environment';
import { TilthError } from '../../core/system/errors';
import { scratchDir, writeFiles } from '../support/scratch';
import { featureDir, taskFile } from './support';

const dir = scratchDir();
const holds = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 200 });

const textOf = (pieces, minLength = 1) => fc.string({ unit: fc.constantFrom(...pieces), minLength });
const phrase = textOf([...'abcé語 :#`*[]{},\'"\\$=!&|-']).map((text) => `a${text}z`);

/** The ways that an editor saves the same text. */
const saving = fc.tuple(fc.constantFrom('', '\ufeff'), fc.constantFrom('\n', '\r\n', '\r')).map(
  ([bom, end]) =>
    (text) =>
      bom + text.replaceAll('\n', end),
);

/** What was read, or the refusal. Any other error fails the test. */
function outcome(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof TilthError) return [error.message, ...error.details];
    throw error;
  }
}

describe('a task file', () => {
  const read = (text) => readFeature(featureDir({ 'T-1.md': text }, path.join(dir, 'feature'))).tasks[0];

  // Each @ becomes a word of its own.
  const line = fc.tuple(
    fc.constantFrom('', '', '', ' ', '  ', '    ', '\t'),
    fc.constantFrom(
      ...['## Acceptance criteria', '**Acceptance criteria:**', '### Acceptance criteria (@)'],
      ...['# Acceptance criteria: @', '## @', '#### @', '**@**', '@:', '## Notes', '---', '===', '', ''],
      ...['- @', '- @ @', '* [x] @', '1. @', 'b) @', '• @', 'A. @', '1.2 @', '-@', '-', '@', '> - @'],
      ...['```', '~~~ @', '<!-- @', '-->', '<div>@', '[@]: /@', '| @ | @ |'],
    ),
  );
  const body = fc.array(line, { maxLength: 20, size: 'max' }).map((lines) => {
    const words = [];
    const text = lines
      .map((parts) => parts.join(''))
      .join('\n')
      .replace(/@/g, () => {
        words.push(`w${'o'.repeat(words.length)}rd`);
        return words.at(-1);
      });
    return { text, words };
  });

  test('never loses a word', () => {
    const keepsAll = fc.property(
      fc.constantFrom('', '## Acceptance criteria\n'),
      body,
      (start, { text, words }) => {
        const { description, criteria } = parseTask(taskFile('T-1', '', start + text)).task;
        const kept = [description, ...criteria].join('\n');
        expect(words.filter((word) => !kept.includes(word))).toEqual([]);
      },
    );
    fc.assert(keepsAll, { seed: 1, numRuns: 2000 });
  });

  test('reads the same however it was saved', () => {
    holds(body, saving, ({ text }, save) => {
      const file = taskFile('T-1', 'scope:\n  - a/**\nchecks: [npm test]', text);
      expect(outcome(() => read(save(file)))).toEqual(outcome(() => read(file)));
    });
  });

  test('gives back its title, checks and criteria as they were typed', () => {
    const phrases = fc.array(phrase, { minLength: 1, maxLength: 4 });
    holds(phrase, phrases, phrases, fc.constantFrom('- ', '* ', '1. '), (title, checks, criteria, marker) => {
      const front = `id: T-1\ntitle: ${title}\nchecks: ${JSON.stringify(checks)}`;
      const list = criteria.map((criterion) => marker + criterion).join('\n');
      const task = read(`---\n${front}\n---\n## Acceptance criteria\n${list}\n`);
      expect(task).toMatchObject({ title, checks, criteria });
    });
  });

  test('with any front matter is read or refused, and never crashes', () => {
    const fields = textOf(['\nscope:', '\nchecks:', '\ndepends_on:', '\n  - ', '\n', ...'[]{}"\'|>#,* a']);
    holds(fields, saving, (text, save) => {
      const file = taskFile('T-1', text);
      expect(outcome(() => read(save(file)))).toEqual(outcome(() => read(file)));
    });
  });
});

describe('a .env', () => {
  function read(text) {
    writeFiles(dir, { '.env': text });
    return readEnvFile(path.join(dir, '.env'), {}).values;
  }

  const word = textOf([...'abé09-_./:,=+#']).map((text) => `a${text}`);
  const sentence = textOf([...'ab #=:,{}"']);
  const value = fc.oneof(
    word.map((text) => [text, text]),
    sentence.map((text) => [`'${text}'`, text]),
    sentence.map((text) => [JSON.stringify(text), text]),
  );
  const assignment = fc.tuple(
    fc.constantFrom('', 'export ', '  ', '# a "note"\n', '\n'),
    fc.constantFrom('=', ' = '),
    value,
    fc.constantFrom('', ' ', ' # why'),
  );

  test('gives back each value, however it was quoted and saved', () => {
    holds(fc.array(assignment, { maxLength: 5 }), saving, (assignments, save) => {
      const lines = assignments.map(([start, is, [typed], end], at) => `${start}V${at}${is}${typed}${end}`);
      const expected = assignments.map(([, , [, meant]], at) => [`V${at}`, meant]);
      expect(read(save(lines.join('\n')))).toEqual(Object.fromEntries(expected));
    });
  });
});

describe('a project.yaml', () => {
  function read(text) {
    writeFiles(dir, { '.tilth/project.yaml': text });
    return readProject(dir);
  }

  test('gives back each command, in either style of YAML and however it was saved', () => {
    const commands = fc.uniqueArray(fc.oneof(phrase, fc.constantFrom('true', '1.0', 'no')), { maxLength: 4 });
    holds(
      commands,
      commands,
      fc.constantFrom('block', 'flow'),
      saving,
      (setup, checks, collectionStyle, save) => {
        const project = read(save(stringify({ setup, checks }, { collectionStyle, lineWidth: 0 })));
        expect([project.setup, project.checks.map((check) => check.run)]).toEqual([setup, checks]);
      },
    );
  });

  test('with any text is read or refused, and never crashes', () => {
    const keys = ['\nchecks: ', '\nsetup: ', '\nprotect: ', '\nforward: ', 'run: ', '<<: '];
    holds(textOf([...keys, '\n  - ', '\n', '&a ', '*a', ...'[]{}"\'|#,!?: \ta1']), saving, (text, save) => {
      expect(outcome(() => read(save(text)))).toEqual(outcome(() => read(text)));
    });
  });
});
