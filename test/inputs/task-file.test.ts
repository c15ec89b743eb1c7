import { BODY, readTask, refusal, taskFile } from './support';

const withFields = (fields) => readTask(taskFile('T-001', fields));
const withBody = (body) => readTask(taskFile('T-001', '', body));

test('a task with every key', () => {
  const text = `---
id: T-001
title: Export: add \`--format json\` #12
depends_on: []        # optional
scope: [src/export/**]     # optional
checks: [npm test]         # optional
owner: someone
---
${BODY}`;
  expect(readTask(text)).toEqual({
    id: 'T-001',
    title: 'Export: add `--format json` #12',
    file: 'T-001-a.md',
    description: '## Description\nBuild it.',
    criteria: ['It works'],
    dependsOn: [],
    scope: ['src/export/**'],
    checks: ['npm test'],
  });
});

describe('front matter', () => {
  test.each([
    ['title: "Quoted: yes"', 'Quoted: yes'],
    ["title: 'Don't panic'", "Don't panic"],
    ["title: 'It''s fine'", "It's fine"],
    ['title: "Say \\"hi\\""', 'Say "hi"'],
    ['title: “Curly”', 'Curly'],
    ['title: "a" or "b"', '"a" or "b"'],
    ["title: 'a' or 'b'", "'a' or 'b'"],
    ['title: [api] *new* {x} & true', '[api] *new* {x} & true'],
    ['title: #1 first', '#1 first'],
    ['Title:No space  ', 'No space'],
    ['title :\u00a0Spaced', 'Spaced'],
    ['title: A long\n  wrapped: one', 'A long wrapped: one'],
    ['title: >-\n  Folded\n  text', 'Folded text'],
    ['  title: Indented', 'Indented'],
    ['title: Ours\njira.id: 5\ngröße: 2\n2fa: yes', 'Ours'],
    ['title: Ours\n# a comment\nmeta:\n  title: Theirs\n  id: 7', 'Ours'],
  ])('%j', (fields, title) => {
    expect(readTask(`\n--- \nID: "t-001"\n${fields}\n---\n${BODY}`)).toMatchObject({ id: 'T-001', title });
  });

  test.each([
    ['scope: [src/**, *.md]', ['src/**', '*.md']],
    ['scope: [**/*.{js,ts}, "a, b", app/[id]/*,]', ['**/*.{js,ts}', 'a, b', 'app/[id]/*']],
    ['scope: [\n  a/**, # why\n  b/**\n]', ['a/**', 'b/**']],
    ['scope: # why\n  - *.md # docs\n\n  # more\n  - "b #c"', ['*.md', 'b #c']],
    ['scope:\n- a\n- b', ['a', 'b']],
    ['scope:\n\t* a\n\t* b', ['a', 'b']],
    ['scope: *.md', ['*.md']],
    ['scope: *', ['*']],
    ['scope: src/**, docs/**', ['src/**', 'docs/**']],
    ['scope: "src/**", "docs/**"', ['src/**', 'docs/**']],
    ['scope: src/** docs/*.md', ['src/**', 'docs/*.md']],
    ['scope: my docs/**', ['my docs/**']],
    ['scope: []', []],
    ['scope:', null],
    ['scope: null', null],
  ])('%j', (fields, scope) => {
    expect(withFields(fields).scope).toEqual(scope);
  });

  test.each([
    ['checks: cut -d, -f1 a.csv # first', ['cut -d, -f1 a.csv']],
    ['checks: [pytest -k "a, b", npm run test:unit]', ['pytest -k "a, b"', 'npm run test:unit']],
    ['checks: [ -f out ] && cat out', ['[ -f out ] && cat out']],
    ['checks: [ -f a ] && [ -f b ]', ['[ -f a ] && [ -f b ]']],
    ['checks: [grep\u00a0"a\u00a0b" c]', ['grep "a\u00a0b" c']],
    ['checks: [`npm test`]', ['npm test']],
    ['checks:\n  - ! grep -r "TODO #" src\n  - echo a: b', ['! grep -r "TODO #" src', 'echo a: b']],
    ['checks:\n  - npm test\n    -- --ci', ['npm test -- --ci']],
    ['checks:\n  - |\n    cd web &&\n      npm test\n  - true', ['cd web &&\n  npm test', 'true']],
    ['checks:\n  - |\n    cat <<E\n    - a\n    E', ['cat <<E\n- a\nE']],
  ])('%j', (fields, checks) => {
    expect(withFields(fields).checks).toEqual(checks);
  });

  test.each(['depends_on: []', 'depends-on: [ ]', 'dependsOn: []', 'Depends on: []'])('%j', (fields) => {
    expect(withFields(fields).dependsOn).toEqual([]);
  });

  test.each([
    [BODY, /must start with front matter/],
    ['---\nid: T-001\ntitle: A\nText', /no --- line to close/],
    [`---\nid: T-001\ntitle: A\n${BODY}\n---\nMore`, /no --- line to close/],
    [`---\ntitle: A\n---\n${BODY}`, /no id/],
    [`---\nid: T-001\ntitle: ""\n---\n${BODY}`, /no title/],
    [`\`\`\`md\n${taskFile('T-001')}\`\`\``, /inside a code fence/],
    [taskFile('T-001', 'scope: [app/[id]/a, b'), /scope has a \[ with no \]/],
    [taskFile('1'), /the id "1"/],
    [taskFile('T-001', 'checks: a\nchecks: b'), /checks twice/],
    [taskFile('T-001', 'scope: [a, b'), /scope has a \[ with no \]/],
    [taskFile('T-001', 'checks: a\n  - b'), /checks has several lines/],
    [taskFile('T-001', 'checks:\n  npm run lint\n  npm test'), /checks has several lines/],
    [taskFile('T-001', 'checks:\n  - name: a\n    run: b'), /plain commands/],
    [taskFile('T-001', 'checks: [{ name: a, run: b }]'), /plain commands/],
    [taskFile('T-001', '', '\n'), /empty body/],
    [taskFile('T-001', '', '## Description\n\n## Acceptance criteria\n- \n'), /empty body/],
  ])('refuses %j', (text, problem) => {
    expect(refusal(() => readTask(text)).details).toEqual([expect.stringMatching(problem)]);
  });
});

describe('criteria', () => {
  test.each([
    '# Acceptance Criteria',
    '###### ACCEPTANCE CRITERIA:',
    '## Acceptance criteria ##',
    '##Acceptance criteria',
    '##\u00a0Acceptance\u00a0criteria',
    '## 2. ✅ **Acceptance criteria**',
    '**Acceptance criteria:**',
    'Acceptance criteria:',
    'Acceptance criteria\n---',
  ])('under %j', (heading) => {
    expect(withBody(`Build it.\n\n${heading}\n- a\n- b\n`)).toMatchObject({
      description: 'Build it.',
      criteria: ['a', 'b'],
    });
  });

  test.each([
    '* ',
    '+ ',
    '1. ',
    '7) ',
    '(1) ',
    'a. ',
    'ii. ',
    '• ',
    '•\t',
    '– ',
    '☐ ',
    '[ ] ',
    '- [ ] ',
    '- [x] ',
    '-\u00a0',
    '-',
    '  - ',
    '    - ',
    '\t- ',
  ])('marked with %j', (marker) => {
    expect(withBody(`## Acceptance criteria\n${marker}One\n${marker}Two\n`).criteria).toEqual(['One', 'Two']);
  });

  test.each(['A. ', 'IV) ', '1.1 ', '1: ', '1 - ', '**1.** ', 'AC1: ', '**AC-1**: ', '-'])(
    'an item labelled %j keeps its label',
    (label) => {
      const { criteria } = withBody(`## Acceptance criteria\n${label}one\nwrapped\n${label}two\n`);
      expect(criteria).toEqual([`${label}one\nwrapped`, `${label}two`]);
    },
  );

  test('a wrapped line that starts like a label stays with its item', () => {
    expect(withBody('## Acceptance criteria\n- Ends within\n1.5 s, also with\n-v').criteria).toEqual([
      'Ends within\n1.5 s, also with\n-v',
    ]);
  });

  test.each([' (all must hold)', ': all must hold', ' – all must hold'])(
    'the remark %j is kept',
    (remark) => {
      const heading = `## Acceptance criteria${remark}`;
      expect(withBody(`${heading}\n- a`)).toMatchObject({ description: heading, criteria: ['a'] });
    },
  );

  test('wrapped, nested and fenced parts stay with their item', () => {
    const body =
      '## Acceptance criteria\n1. One\n   wrapped\n2. Two\nlazily:\n  - nested\n3. Three\n\n   ```\n   ## x\n   - y\n   ```\n';
    expect(withBody(body).criteria).toEqual([
      'One\nwrapped',
      'Two\nlazily:\n- nested',
      'Three\n\n```\n## x\n- y\n```',
    ]);
  });

  test('a heading inside a code fence is text', () => {
    const body = 'Write:\n\n~~~md\n## Acceptance criteria\n- sample\n~~~';
    expect(withBody(body)).toMatchObject({ description: body, criteria: [] });
  });

  test('prose and code in the section, and what follows it, stay in the description', () => {
    const task = withBody('Intro\n## Acceptance criteria\n- a\n\nSo:\n```\n- code\n```\n## Later\n- b\n');
    expect(task.criteria).toEqual(['a']);
    expect(task.description).toBe('Intro\n## Acceptance criteria\nSo:\n```\n- code\n```\n## Later\n- b');
  });

  test('a list stays beside the words that lead into it', () => {
    const body = '## Acceptance criteria\nIt never:\n- deletes a file\n\n### Errors\n- exit 2';
    expect(withBody(body)).toMatchObject({ description: body, criteria: ['deletes a file', 'exit 2'] });
  });

  test.each(['### Out of scope', '**Non-goals**', 'Out of scope:'])(
    'a list under %j is no criterion',
    (heading) => {
      expect(withBody(`## Acceptance criteria\n- a\n\n${heading}\n- b`)).toMatchObject({
        description: `${heading}\n- b`,
        criteria: ['a'],
      });
    },
  );

  test('a second criteria section counts too, and a commented-out item does not', () => {
    const task = withBody('## Acceptance criteria\n- a\n<!--\n- old\n-->\n## B\n## Acceptance criteria\n- b');
    expect(task.criteria).toEqual(['a', 'b']);
    expect(task.description).toContain('- old');
  });
});
