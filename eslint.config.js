const js = require('@eslint/js');
const globals = require('globals');
const ts = require('typescript-eslint');

const SOURCE = ['workflows', 'activities', 'store', 'worker', 'client'];

/** Imports run one way: `layer` may not load what matches `forbidden`, though it may name its types. */
function layer(name, forbidden) {
  const patterns = [
    { regex: forbidden, allowTypeImports: name !== 'store', message: 'See docs/architecture.md.' },
  ];
  return {
    files: [`${name}/**/*.{ts,tsx}`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
  };
}

module.exports = ts.config(
  { ignores: ['dist', 'test/fixtures'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
  { files: ['**/*.js'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: SOURCE.map((folder) => `${folder}/**/*.{ts,tsx}`),
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/await-thenable': 'error',
    },
  },
  layer('workflows', '^(node:|(\\.\\./)+(activities|store|worker|client)/)'),
  layer('store', '^(\\.\\./)+(workflows|activities|worker|client)/'),
  layer('activities', '^(\\.\\./)+(workflows|worker|client)/'),
  layer('worker', '^(\\.\\./)+client/'),
  layer(
    'client',
    '^(\\.\\./)+(activities/|workflows/(?!messages$)|worker/(?!service/control$|connection$|dispatch$|probes$))',
  ),
);
