// One real session in which everything that the viewer shows comes to pass.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeRepo, until } from '../support/scratch';
import { accept, bash, call, gate, submit, write } from '../support/script';
import { API_KEY, makeWorld } from '../support/world';

export const HOSTILE = `</script><!--<script><img src=x onerror="window.hacked=1">`;

const TOTALS = `/** Sums the lines of an invoice, in cents. */
exports.total = (lines) => lines.reduce((sum, line) => sum + line.cents, 0);
`;
const TOTALS_TEST = `const assert = require('node:assert');
const { total } = require('../src/totals');

assert.equal(total([]), 0);
assert.equal(total([{ cents: 250, quantity: 2 }]), 500);
`;
const csv = (cell) => `const { total } = require('./totals');

/*
 * One row for each invoice, after RFC 4180.
 */
const cell = ${cell};

exports.toCsv = (invoices) => {
  const rows = invoices.map(({ id, customer, lines }) => [id, customer, total(lines)]);
  return [['id', 'customer', 'cents'], ...rows].map((row) => row.map(cell).join(',')).join('\\r\\n');
};
`;
const HTML = `// Tried with a customer named ${HOSTILE}
const escape = (text) => text.replace(/[<>&"]/g, (mark) => \`&#\${mark.charCodeAt(0)};\`);

exports.toHtml = ({ customer }) => \`<h1>\${escape(customer)}</h1>\`;
`;

const task = (title, after, description, ...criteria) => ({
  title,
  front: `depends_on: [${after}]`,
  body: `## Description\n${description}\n\n## Acceptance criteria\n${criteria.map((each) => `- ${each}`).join('\n')}`,
});
const TASKS = [
  task(
    'Count quantities in totals',
    '',
    'A line has a `quantity`, which `total` ignores.',
    'A line counts once for each of its quantity',
  ),
  task(
    'Export invoices as CSV',
    'T-001',
    'Add `toCsv` in `src/csv.js`. Accountants open the file in a **spreadsheet**, so:\n\n- follow RFC 4180\n- keep amounts in cents',
    'The first row names the columns',
    'A customer with a comma or a quote stays one cell',
    'Rows end in CRLF',
  ),
  task(
    'Render an invoice as HTML',
    'T-001',
    `A name such as ${HOSTILE} is text. ![logo](logo.png)`,
    `The name ${HOSTILE} is escaped`,
  ),
  task('Render an invoice as PDF', 'T-003', 'Print the HTML page.', 'The file opens in a reader'),
  task('Send invoices by email', 'T-003', 'Attach the page.', 'One mail for each customer'),
  task('Add the `export` command', 'T-002, T-004', 'Offer each format.', '`--format` picks the format'),
];

const says = (text, calls, reasoning) => ({ text, calls: [calls].flat(), reasoning });
const covers = (criterion, addressed_by, evidence) => ({ criterion, addressed_by, evidence });
const read = (file) => call('read_file', { path: file });
const edit = (file, old_string, new_string) => call('edit_file', { path: file, old_string, new_string });

const OVERFLOW = {
  status: 400,
  body: { error: { code: 'context_length_exceeded', message: 'The maximum context length was exceeded.' } },
};
const totalsCase = submit({
  summary: '`total` multiplies each line by its quantity, which is 1 where none is given.',
  ac_coverage: [
    covers('A line counts once for each of its quantity', '`src/totals.js`', 'The new test passes.'),
  ],
});
const TOTALS_WORK = [
  says('I will read what is there first.', [read('src/totals.js'), bash('git log --oneline; seq 1500')]),
  says('The test comes first.', write('test/totals.js', TOTALS_TEST)),
  says(null, totalsCase),
  OVERFLOW,
  says(
    'I wrote the test and not the change.',
    edit('src/totals.js', 'line.cents', 'line.cents * (line.quantity ?? 1)'),
  ),
  says(null, bash('node test/totals.js')),
  says(null, totalsCase),
];

const csvWork = (crash) => [
  says(
    'I will see how totals are exported.',
    [read('src/totals.js'), call('grep', { pattern: 'exports' })],
    'The export needs totals, so their shape decides the columns.',
  ),
  says(null, write('src/csv.js', csv('(value) => String(value)'))),
  says(
    null,
    submit({
      summary: 'Added `toCsv`, with a header and a row for each invoice.',
      ac_coverage: [covers('The first row names the columns', '`toCsv`')],
    }),
  ),
  crash,
  says(null, bash(`node -p 'require("./src/csv").toCsv([{ id: 7, customer: "Acme, Inc.", lines: [] }])'`)),
  says(
    null,
    submit({
      summary:
        'Added `toCsv`. A cell with a comma, a quote or a line break is quoted, and its quotes are doubled.',
      ac_coverage: [
        covers('Rows end in CRLF', '`toCsv` in `src/csv.js`'),
        covers(
          'The first row names the columns',
          '`toCsv` in `src/csv.js`',
          'The output begins with `id,customer,cents`.',
        ),
        covers(
          'Commas and quotes are escaped',
          '`cell` in `src/csv.js`',
          '`Acme, Inc.` came out as `"Acme, Inc."`.',
        ),
      ],
      work_arounds: [
        'Quoted cells by hand, since the project has no CSV library and the task allows no new one.',
      ],
      uncertainties: [
        'A spreadsheet may run a name that begins with `=` as a formula. The task does not say whether to guard that.',
      ],
    }),
  ),
];
const CSV_REJECTION = call('submit_verdict', {
  verdict: 'reject',
  rejection_category: 'acceptance_gap',
  concern: 'Cells are never quoted, so a customer with a comma splits into two columns.',
  evidence: ['src/csv.js:6 returns the value as it is'],
  next_step: 'Quote cells that hold a comma, a quote or a line break, and show it on such a name.',
});

const HTML_WORK = [
  says(`I will try ${HOSTILE} as a name.`, write('src/html.js', HTML), HOSTILE),
  says(null, [
    bash(`head -1 src/html.js; printf '\\033[31mred\\033[0m \\342\\200\\256'`),
    write('logo.png', '\0PNG'),
  ]),
  says(
    null,
    submit({ summary: HOSTILE, ac_coverage: [covers(`The name ${HOSTILE} is escaped`, HOSTILE, HOSTILE)] }),
  ),
];

/** `pace` is how long a reply takes, in milliseconds. */
export async function playStory({ home, pace = 0 } = {}) {
  const quoting = `(value) => (/[",\\r\\n]/.test(value) ? \`"\${value.replaceAll('"', '""')}"\` : value)`;
  const crash = gate(
    says('The reviewer is right. I will quote the cells.', write('src/csv.js', csv(quoting))),
  );
  const review = gate(accept(`${HOSTILE} is escaped.`));
  const pause = gate(says(null, write('src/pdf.js', 'exports.toPdf = () => {};\n')));
  const slowly = (script) =>
    script.map((entry, at) => async (request) => {
      await sleep(pace * (1 + (at % 3) / 2));
      const reply = typeof entry === 'function' ? await entry(request) : entry;
      return {
        cost: JSON.stringify(request.messages).length / 500_000,
        ...('name' in reply ? { calls: [reply] } : reply),
      };
    });
  // A compaction shortens the conversation, so this script keeps its own place.
  const totals = slowly(TOTALS_WORK);

  const repo = path.join(
    makeRepo({ 'src/totals.js': TOTALS, 'test/totals.js': '', 'notes.txt': `Key: ${API_KEY}\n` }),
    '../billing',
  );
  fs.renameSync(path.join(repo, '../my repo'), repo);
  const world = await makeWorld({
    home,
    repo,
    tasks: TASKS,
    project: { checks: [{ name: 'test', run: 'node test/totals.js' }] },
    worker: {
      'T-001': (request) => totals.shift()(request),
      'T-002': slowly(csvWork(crash)),
      'T-003': slowly([says(null, bash('echo "See src/html.js" >> notes.txt')), ...HTML_WORK]),
      'T-004': slowly([
        says(null, bash('echo "No PDF yet" >> notes.txt')),
        pause,
        says('There is no printer here.', bash('which wkhtmltopdf')),
      ]),
    },
    evaluator: {
      'T-001': slowly([accept('The quantity is counted, and the test would fail without it.')]),
      'T-002': slowly([
        CSV_REJECTION,
        accept('Cells are quoted as RFC 4180 asks, and the run on a name with a comma shows it.'),
      ]),
      'T-003': slowly([review]),
    },
  });
  const feature = path.join(repo, '.tilth/invoice-export');
  fs.renameSync(world.feature, feature);

  await world.json('start', feature, '--iterations', '7', '--usd', '2', '--minutes', '5');
  await world.json('skip', world.id, '--task', 'T-005');
  // Both lanes wait for the model, so the crash cuts no command.
  await Promise.all([crash.reached, review.reached]);
  await until(async () => (await world.json('status', world.id)).running_seconds > 0);
  await world.kill('worker');
  await until(() => world.events('recovered').length > 0);
  crash.open();
  review.open();
  await pause.reached;
  await world.json('pause', world.id);
  pause.open();
  await world.json('resume', world.id);
  return world;
}
