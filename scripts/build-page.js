// Bundles the viewer's page into dist/page/: one script, and one style sheet with its fonts inside.
const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

/** The licences of the bundled packages, which must travel with every exported page. */
function licencesOf(root, inputs) {
  const packages = new Set(
    inputs.flatMap((file) => file.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const texts = [...packages].sort().map((dir) => {
    const name = dir.split('node_modules/').at(-1);
    return `${name}\n\n${fs.readFileSync(path.resolve(root, dir, 'LICENSE'), 'utf8').replaceAll('\r', '')}`;
  });
  return `/*!\n${texts.join('\n\n')}*/\n`;
}

async function buildPage(root) {
  const outdir = path.join(root, 'dist/page');
  const { metafile } = await esbuild.build({
    absWorkingDir: root,
    entryPoints: ['client/viewer/page/main.tsx'],
    outdir,
    bundle: true,
    minify: true,
    metafile: true,
    target: 'es2023',
    loader: { '.woff2': 'dataurl' },
  });
  fs.appendFileSync(path.join(outdir, 'main.js'), licencesOf(root, Object.keys(metafile.inputs)));
}

module.exports = { buildPage };
