// Sends the git calls that the product makes in this process to git-host.js.
import childProcess from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { cleanEnv, onCleanUp } from './scratch';

const { execFile, fork } = childProcess;
const host = fork(path.join(__dirname, 'git-host.js'), {
  env: cleanEnv(),
  execArgv: [],
  serialization: 'advanced',
});
const waiting = new Map();
let calls = 0;

host.on('message', ({ id, error, stdout, stderr }) => {
  waiting.get(id)(error, Buffer.from(stdout), Buffer.from(stderr));
  waiting.delete(id);
});

function execGit(args, { signal, ...options }, done) {
  const id = ++calls;
  const kill = () => host.send({ id });
  signal?.addEventListener('abort', kill);
  waiting.set(id, (error, ...output) => {
    signal?.removeEventListener('abort', kill);
    done(error && signal?.aborted ? { code: 'ABORT_ERR' } : error, ...output);
  });
  const stdin = { on: () => stdin, end: (input) => host.send({ id, args, options, input }) };
  return { stdin };
}

childProcess.execFile = new Proxy(execFile, {
  apply: (_, __, [program, ...rest]) => (program === 'git' ? execGit(...rest) : execFile(program, ...rest)),
});

onCleanUp(() => {
  childProcess.execFile = execFile;
  host.disconnect();
  return once(host, 'exit');
});
