// `npm run soak`. Loads the tests' TypeScript without jest.
const fs = require('node:fs');
const esbuild = require('esbuild');

require.extensions['.ts'] = (module, file) => {
  const options = { loader: 'ts', format: 'cjs', target: 'node20', supported: { 'dynamic-import': false } };
  module._compile(esbuild.transformSync(fs.readFileSync(file, 'utf8'), options).code, file);
};

require('./command.ts');
