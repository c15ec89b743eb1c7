// Runs git for the test's process, since a fork of that large process takes several times as long as git itself.
const { execFile } = require('node:child_process');

const running = new Map();

process.on('message', ({ id, args, options, input }) => {
  if (!args) return running.get(id)?.kill();
  const child = execFile('git', args, options, (error, stdout, stderr) => {
    running.delete(id);
    process.send({ id, error: error && { code: error.code, signal: error.signal }, stdout, stderr });
  });
  running.set(id, child);
  child.stdin?.on('error', () => {}).end(input);
});
