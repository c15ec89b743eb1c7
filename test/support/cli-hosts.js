// A pool of processes that have the built CLI loaded. Each is a cli-host.js, and ends with the process that owns it.
const { fork } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');

class CliHosts {
  #hosts = new Set();

  /** `makeDir` gives a new folder for a host's output. */
  constructor(makeDir) {
    this.makeDir = makeDir;
  }

  /** Runs a command in an idle host, or else in a new one that starts with `hostEnv`. */
  async run(command, hostEnv) {
    const host = [...this.#hosts].find(({ busy }) => !busy) ?? this.#start(hostEnv);
    const { child, files } = host;
    for (const file of files) fs.truncateSync(file);
    this.#setBusy(host, true);
    child.send(command);
    const [code] = await Promise.race([once(child, 'message'), host.exited]);
    this.#setBusy(host, false);
    const [stdout, stderr] = files.map((file) => fs.readFileSync(file, 'utf8'));
    return { code, stdout, stderr };
  }

  /** Kills `all` hosts, or the `busy` ones. */
  async end(which) {
    const ended = [...this.#hosts].filter(({ busy }) => busy || which === 'all');
    for (const host of ended) {
      this.#setBusy(host, true);
      host.child.kill('SIGKILL');
    }
    await Promise.all(ended.map(({ exited }) => exited));
  }

  /** An idle host does not keep its owner alive. */
  #setBusy(host, busy) {
    host.busy = busy;
    for (const handle of [host.child, host.child.channel]) handle?.[busy ? 'ref' : 'unref']();
  }

  /** Its output goes to files, since all that a command wrote to a file is there when the host answers. */
  #start(env) {
    const dir = this.makeDir();
    const files = ['stdout', 'stderr'].map((name) => path.join(dir, name));
    const fds = files.map((file) => fs.openSync(file, 'a'));
    const child = fork(path.join(__dirname, 'cli-host.js'), {
      env,
      execArgv: [],
      stdio: ['ignore', ...fds, 'ipc'],
    });
    for (const fd of fds) fs.closeSync(fd);
    const host = { child, files, exited: once(child, 'exit') };
    child.once('exit', () => this.#hosts.delete(host));
    this.#hosts.add(host);
    return host;
  }
}

module.exports = { CliHosts };
