const { once } = require('node:events');

module.exports = async () => {
  globalThis.reaper.stdin.end();
  await once(globalThis.reaper, 'exit');
};
