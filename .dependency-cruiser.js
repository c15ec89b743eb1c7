// Which code may import which. Imports of types count too. The reasons are in docs/architecture.md.

/** Each layer imports only from those after it. */
const LAYERS = [
  'client',
  'worker',
  'workflows',
  'activities',
  'core/agent',
  'core/session',
  'core/llm',
  'core/sandbox',
  'core/inputs',
  'core/git',
  'core/system',
  'core/text',
];

const inAny = (folders) => `^(${folders.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-circles', {}, { circular: true }),
    ...LAYERS.slice(1).map((layer, at) =>
      forbid('imports-run-one-way', { path: inAny([layer]) }, { path: inAny(LAYERS.slice(0, at + 1)) }),
    ),
    forbid('core-knows-no-temporal', { path: '^core/' }, { path: '@temporalio/' }),
    forbid('public-sdk-only', {}, { path: '@temporalio/[^/]+/(lib|src)/(?!index\\.)' }),
    forbid(
      'workflows-load-no-io',
      { path: '^workflows/' },
      {
        pathNot: '^workflows/|@temporalio/workflow/',
        dependencyTypesNot: ['type-only'],
      },
    ),
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
};
