// Runs commands of the built CLI one after another, each in its own folder and environment. cli-hosts.js starts it.
const { setImmediate: nextTurn } = require('node:timers/promises');
const { main } = require('../../dist/client/main');

function setEnv(env) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
}

async function countResources() {
  // A handle that is closing is listed until the end of this turn of the event loop.
  await nextTurn();
  await nextTurn();
  return process.getActiveResourcesInfo().length;
}

process.on('message', async ({ args, cwd, env }) => {
  const resources = await countResources();
  setEnv(env);
  process.chdir(cwd);
  const code = await main(args);
  // Whatever a command leaves under way must end with it, as it does in the real CLI.
  if ((await countResources()) > resources) process.exit(code);
  for (const signal of ['SIGINT', 'SIGTERM']) process.removeAllListeners(signal);
  // The command's folder may be deleted before the next one comes.
  process.chdir('/');
  process.send(code);
});
