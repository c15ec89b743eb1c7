// A session's worktrees: made when first needed, and rebuilt from the record when lost.
import fs from 'node:fs';
import path from 'node:path';
import { TilthError } from '../../store/errors';
import { wipRef } from '../../store/git/refs';
import type { Repo } from '../../store/git/repo';
import { Worktree } from '../../store/git/worktree';
import { type TaskState, WORKSPACE } from '../../store/record/state';
import type { LiveSession } from '../live/live-session';
import { redoEdit } from '../tools/file-tools';
import { branchTip } from './branch';
import { endStrayCommands } from './commands';
import { putBack } from './snapshots';

const opened = new WeakMap<Repo, Map<string, Worktree>>();

function find(repo: Repo, dir: string): Worktree | null {
  const known = opened.get(repo) ?? new Map<string, Worktree>();
  opened.set(repo, known);
  const cached = known.get(dir);
  const worktree =
    cached && fs.existsSync(dir) && fs.existsSync(cached.gitDir) ? cached : Worktree.open(repo, dir);
  if (worktree) known.set(dir, worktree);
  return worktree;
}

/** Copies the project's `copy` files that the worktree lacks. They must be ignored there, or they would be committed. */
export async function copyFromCheckout(session: LiveSession, name: string): Promise<void> {
  const dir = session.paths.worktree(name);
  for (const file of session.project.copy) {
    const [from, to] = [path.join(session.state.source, file), path.join(dir, file)];
    const worktree = find(await session.repo(), dir);
    if (!worktree || fs.lstatSync(to, { throwIfNoEntry: false })) continue;
    if (!fs.existsSync(from)) {
      const text = `${file} is listed under \`copy\`, but the checkout has no such file.`;
      session.append({ type: 'notice', payload: { step: `copy/${session.state.run}/${file}`, text } });
      continue;
    }
    const asGitSeesIt = `./${path.normalize(fs.statSync(from).isDirectory() ? `${file}/` : file)}`;
    await worktree.git(['--no-literal-pathspecs', 'check-ignore', '--quiet', '--', asGitSeesIt]).catch(() => {
      throw new TilthError(
        `${file} is listed under \`copy\`, but the session's .gitignore does not cover it.`,
        {
          hint: 'Take it off the list, or add it to .git/info/exclude.',
        },
      );
    });
    // In one step, so that a file which is there is whole.
    const staged = session.paths.file('copy', name);
    await fs.promises.rm(staged, { recursive: true, force: true });
    await fs.promises.cp(from, staged, { recursive: true, dereference: true });
    fs.mkdirSync(path.dirname(to), { recursive: true });
    fs.renameSync(staged, to);
  }
}

/** A folder that git no longer knows may hold the user's edits, so it is moved and not removed. */
function moveAside(session: LiveSession, dir: string): void {
  const aside = `${dir}.stale-${Date.now()}`;
  fs.renameSync(dir, aside);
  session.append({
    type: 'notice',
    payload: { text: `Git no longer knew ${dir}. Its files are now in ${aside}.` },
  });
}

async function build(session: LiveSession, repo: Repo, name: string): Promise<Worktree> {
  const { state } = session;
  const dir = session.paths.worktree(name);
  const work = [...state.tasks.values()].find((task) => task.work?.worktree === name)?.work;
  const branch = name === WORKSPACE ? state.branch : null;
  const commit = (name !== WORKSPACE && work?.base) || (await branchTip(session));

  const halfMade = state.worktrees.get(name)?.ready === false;
  if (fs.existsSync(dir) && !halfMade) moveAside(session, dir);
  session.append({ type: 'worktree_creating', payload: { worktree: name } });
  const worktree = await Worktree.create(repo, dir, { commit, branch });
  if (work?.snapshot) await worktree.restore(commit, work.snapshot);
  await copyFromCheckout(session, name);
  for (const call of work?.editsSince ?? []) await redoEdit(session, name, worktree, call);
  session.append({ type: 'worktree_ready', payload: { worktree: name } });
  return worktree;
}

/** The worktree, with nothing left in it of a command or check that a crash cut short. */
export function openWorktree(session: LiveSession, name: string): Promise<Worktree> {
  return session.registry.exclusive(`open ${name}`, async () => {
    await endStrayCommands(session);
    const repo = await session.repo();
    const known = session.state.worktrees.get(name);
    const found = find(repo, session.paths.worktree(name));
    if (!found || known?.ready === false) return build(session, repo, name);
    // Tilth 0.2 made this one.
    if (!known) session.append({ type: 'worktree_ready', payload: { worktree: name } });
    if (known?.pinned && !session.checking.has(name)) await putBack(session, found, known.pinned);
    return found;
  });
}

/** Frees what a finished task no longer needs. What cannot be freed now is tried again at the next stop. */
export async function clearAway(session: LiveSession, { id }: TaskState): Promise<void> {
  const { paths } = session;
  const repo = await session.repo();
  const own = fs.existsSync(paths.worktree(id));
  await Promise.allSettled([
    own && repo.deleteRefs(wipRef(session.id, id)).then(() => Worktree.remove(repo, paths.worktree(id))),
    fs.existsSync(paths.temp(id)) && Worktree.remove(null, paths.temp(id)),
  ]);
}
