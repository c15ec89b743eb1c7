// Builds dist/: the source as CommonJS, the two programs, the viewer's page and the workflow bundle.
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');
const { dependencies, version } = require('../package.json');
const { bundle } = require('./bundle');

const root = path.join(__dirname, '..');
const dist = path.join(root, 'dist');
const LAYERS = ['workflows', 'activities', 'core', 'worker', 'client'];

const FOR_NODE = {
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  supported: { 'dynamic-import': false },
};
/** Each of these is a hundred files or so, and Node takes longer to find them than to run them. */
const PARSERS = ['markdown-it', 'yaml', 'zod'];
const MODEL_CLIENT = ['openai', 'undici'];

function sourcesOf(layer) {
  return fs
    .readdirSync(path.join(root, layer), { recursive: true })
    .filter((file) => /(?<!\.d)\.ts$|\.md$/.test(file) && !file.startsWith('viewer/page/'))
    .map((file) => path.join(root, layer, file))
    .sort();
}

function digest(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(fs.readFileSync(file));
  return hash.digest('hex').slice(0, 16);
}

function bundleProgram(layer, takenIn) {
  const left = Object.keys(dependencies).filter((name) => !takenIn.includes(name));
  const options = {
    ...FOR_NODE,
    external: [...left, 'tilth-temporal'],
    minifyWhitespace: true,
    lineLimit: 200,
  };
  return bundle(`${layer}/main.ts`, path.join(dist, layer, 'main.js'), options);
}

/** One script, and one style sheet with its fonts inside. */
function bundlePage() {
  const options = { minify: true, target: 'es2023', loader: { '.woff2': 'dataurl' } };
  return bundle('client/viewer/page/main.tsx', path.join(dist, 'page/main.js'), options);
}

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: path.join(root, 'workflows/index.ts'),
    logger: new DefaultLogger('WARN'),
    // A new worker reads the whole map before its first step, so it gets lines alone.
    webpackConfigHook: (config) => ({ ...config, devtool: 'inline-nosources-cheap-module-source-map' }),
  });
  fs.writeFileSync(path.join(dist, 'workflow-bundle.js'), code);
}

async function build() {
  const sources = LAYERS.flatMap(sourcesOf);
  fs.rmSync(dist, { recursive: true, force: true });
  const modules = sources.filter(
    (file) => file.endsWith('.ts') && !file.startsWith(path.join(root, 'client')),
  );
  await esbuild.build({ ...FOR_NODE, entryPoints: modules, outdir: dist, outbase: root });
  await Promise.all([
    bundleProgram('client', PARSERS),
    bundleProgram('worker', [...PARSERS, ...MODEL_CLIENT, 'unbash']),
    bundlePage(),
    bundleWorkflows(),
  ]);
  const stamp = {
    version,
    builtAt: Date.now(),
    source: digest(sources),
    workflows: digest(sourcesOf('workflows')),
  };
  fs.writeFileSync(path.join(dist, 'build.json'), JSON.stringify(stamp));
}

module.exports = { build };
if (require.main === module) void build();
