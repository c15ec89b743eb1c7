// Bundles an entry point, with the licences of the packages that it takes in.
const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

const root = path.join(__dirname, '..');

function licenceOf(dir) {
  const file = fs.readdirSync(path.resolve(root, dir)).find((name) => /^licen[cs]e/i.test(name));
  const text = fs.readFileSync(path.resolve(root, dir, file), 'utf8').replaceAll('\r', '');
  return `${dir.split('node_modules/').at(-1)}\n\n${text}`;
}

async function bundle(entry, outfile, options) {
  const { metafile } = await esbuild.build({
    absWorkingDir: root,
    entryPoints: [entry],
    outfile,
    bundle: true,
    metafile: true,
    ...options,
  });
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap((file) => file.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  fs.appendFileSync(outfile, `/*!\n${[...packages].sort().map(licenceOf).join('\n\n')}*/\n`);
}

module.exports = { bundle };
