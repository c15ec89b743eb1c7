const fs = require('node:fs');

const runsSessions = ({ path }) => /\/(world|in-process|halfway)';/.test(fs.readFileSync(path, 'utf8'));
const size = ({ path }) => fs.statSync(path).size;

/** The quick files go last, so that no worker is left alone with a slow one at the end. */
module.exports = class Sequencer {
  sort = (files) => files.toSorted((a, b) => runsSessions(b) - runsSessions(a) || size(b) - size(a));
  allFailedTests = (files) => files;
  cacheResults() {}
};
