// The real worker, which SIGKILLs itself just before or just after an effect, as `mortal.json` in its home says.
// Tests drive it through mortal.ts.
const fs = require('node:fs');
const path = require('node:path');
const { runSupervised } = require('../../dist/worker/supervised');
const { watchEffects } = require('./effects');

/** How long stopped sessions wait for one that is having no effects, and for the last effects of one that is done. */
const PATIENCE_MS = 15_000;
const WINDING_UP_MS = 200;

const controlFile = path.join(process.env.TILTH_HOME, 'mortal.json');
const journalFile = path.join(process.env.TILTH_HOME, 'mortal.jsonl');

const records = new Map();
const stopped = new Set();
let patience;

const die = () => process.kill(process.pid, 'SIGKILL');

const journal = () => fs.readFileSync(journalFile, 'utf8');

const hasDiedAt = (point) => journal().includes(JSON.stringify({ point, fatal: true }).slice(0, -1));

/** Each point that matches is fatal once. In `company`, the kill waits until every unfinished session is at one. */
function stopsAt(moment, { session, name }, doPart) {
  if (stopped.has(session)) return true;
  const { match, company } = JSON.parse(fs.readFileSync(controlFile, 'utf8'));
  const point = `${moment} ${name}`;
  const fatal = match !== null && new RegExp(match).test(point) && !hasDiedAt(point);
  fs.appendFileSync(journalFile, `${JSON.stringify({ point, fatal, session, pid: process.pid })}\n`);
  if (fatal) doPart?.();
  if (fatal) stopped.add(session);
  if (fatal && (company === 1 || !session)) die();
  if (stopped.size === 0) return false;

  const haveAllBegun = new Set(journal().match(/"session":"[^"]+"/g)).size >= company;
  const goesOn = ({ id, state }) => state.stop?.reason !== 'all_done' && !stopped.has(id);
  const isLast = haveAllBegun && ![...records.values()].some(goesOn);
  if (fatal && isLast) die();
  clearTimeout(patience);
  patience = setTimeout(die, isLast ? WINDING_UP_MS : PATIENCE_MS);
  return fatal;
}

runSupervised(
  watchEffects({
    stopsAt,
    hasStopped: (session) => stopped.has(session),
    follow: (record) => records.set(record.id, record),
  }),
);
