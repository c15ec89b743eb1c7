import fs from 'node:fs';
import path from 'node:path';
import { scratchDir } from '../support/scratch';

/** Puts a shell script first on the world's PATH, and gives its file. */
export function fakeProgram(world, name, script) {
  const file = path.join(scratchDir(), name);
  fs.writeFileSync(file, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  world.env.PATH = `${path.dirname(file)}:${world.env.PATH}`;
  return file;
}

export const PR_URL = 'https://git.example/acme/widgets/pull/7';

/** A `gh` that keeps one pull request in files beside itself. */
export function fakeGh(world, { loggedIn = true } = {}) {
  const gh = fakeProgram(
    world,
    'gh',
    `echo "$*" >> "$0.calls"
case "$1 $2" in
  'auth status') exit ${loggedIn ? 0 : 1} ;;
  'pr view') test -f "$0.body" && exec "${process.execPath}" -p "JSON.stringify({ url: '${PR_URL}', state: 'OPEN', body: fs.readFileSync('$0.body', 'utf8') })" ;;
  'pr create' | 'pr edit') cat > "$0.body"; echo ${PR_URL} ;;
esac`,
  );
  return {
    bodyFile: `${gh}.body`,
    body: () => fs.readFileSync(`${gh}.body`, 'utf8'),
    calls: () => fs.readFileSync(`${gh}.calls`, 'utf8').trim().split('\n'),
  };
}
