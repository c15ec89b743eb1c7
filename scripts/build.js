// Builds dist/: the source as CommonJS, the viewer's page, and the workflow bundle that the worker loads ready-made.
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');
const { buildPage } = require('./build-page');

const root = path.join(__dirname, '..');
const dist = path.join(root, 'dist');
const LAYERS = ['workflows', 'activities', 'store', 'worker', 'client'];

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

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: path.join(root, 'workflows/index.ts'),
    logger: new DefaultLogger('WARN'),
  });
  fs.writeFileSync(path.join(dist, 'workflow-bundle.js'), code);
}

async function build() {
  const sources = LAYERS.flatMap(sourcesOf);
  fs.rmSync(dist, { recursive: true, force: true });
  await esbuild.build({
    entryPoints: sources.filter((file) => file.endsWith('.ts')),
    outdir: dist,
    outbase: root,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    supported: { 'dynamic-import': false },
  });
  fs.chmodSync(path.join(dist, 'client/main.js'), 0o755);
  await Promise.all([buildPage(root), bundleWorkflows()]);
  const stamp = {
    version: require('../package.json').version,
    builtAt: Date.now(),
    source: digest(sources),
    workflows: digest(sourcesOf('workflows')),
  };
  fs.writeFileSync(path.join(dist, 'build.json'), JSON.stringify(stamp));
}

module.exports = { build };
if (require.main === module) void build();
