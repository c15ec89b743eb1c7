// npm runs this before it packs or links the package. For `npm install -g` of a git URL, it installs no build tools first.
const fs = require('node:fs');
const path = require('node:path');

if (fs.existsSync(path.join(__dirname, '../node_modules/esbuild'))) {
  void require('./build').build();
} else {
  console.error('Tilth cannot be built, since npm has not installed its build tools.');
  console.error(
    'In a clone, run `npm ci` first. From a git URL: npm install -g "$(npm pack --silent <url>)"',
  );
  process.exitCode = 1;
}
