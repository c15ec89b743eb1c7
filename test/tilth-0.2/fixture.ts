// Writes a session as Tilth 0.2 leaves it: its files, its kinds of event, and its commits.
import fs from 'node:fs';
import { newSessionId } from '../../core/session/record/catalog';
import { commitFiles, writeFiles } from '../support/scratch';
import { makeWorld } from '../support/world';

const CALL_COST = 0.25;
const FAILURES = ['iter_cap', 'no_case'];

/**
 * A feature of three tasks. Each of `attempts` is a task's number and how that attempt ended: `done`, a
 * reason for failing, `killed`, or `killed before its commit`. Each has left the file `old-<position>.txt`.
 */
export async function oldSession(attempts, { archived = false, ...options } = {}) {
  const world = await makeWorld({ tasks: 3, ...options });
  world.id = newSessionId();
  const workspace = world.file('workspace');
  const where = { source: world.repo, feature_dir: world.feature, branch: world.branch() };
  world.git('worktree', 'add', '--quiet', '-b', world.branch(), workspace);

  const ts = '2026-01-02T03:04:05Z';
  const files = { 'events.jsonl': '', 'progress.txt': '' };
  const append = (file, line) => (files[file] = `${files[file] ?? ''}${line}\n`);
  const log = (type, payload) => append('events.jsonl', JSON.stringify({ ts, type, payload }));
  const statuses = {};
  log('session_start', { ...where, worker_model: 'old', evaluator_model: 'old', task_count: 3 });

  for (const [at, [number, ending]] of attempts.entries()) {
    const [task_id, title] = [`T-00${number}`, `Task ${number}`];
    if (statuses[task_id]) log('session_resume', { retried: [task_id], pending: [], unwound_commit: false });
    delete statuses[task_id];
    log('context_reset', { task_id });
    log('model_call', { task_id, iter: 1, prompt_tokens: 90, eval_tokens: 10, cost: CALL_COST });
    writeFiles(workspace, { [`old-${at}.txt`]: `${task_id}\n` });
    if (ending === 'killed') continue;

    const failed = FAILURES.includes(ending);
    statuses[task_id] = failed ? 'failed' : 'done';
    append('progress.txt', `${task_id}\t${failed ? `failed:${ending}` : 'done'}\t${title}`);
    if (failed) {
      log('task_failed', { task_id, reason: ending });
      commitFiles(workspace, {}, `${task_id}: FAILED (${ending}): ${title}`);
      log('stop', { reason: ending });
      continue;
    }
    const verdict = { verdict: 'accept', concern: `Old verdict on ${task_id}.`, evidence: [] };
    append(`ledger/${task_id}.jsonl`, JSON.stringify({ ts, iter: 1, diff_summary: '', case: null, verdict }));
    log('evaluator_verdict', { task_id, iter: 1, ...verdict });
    log('task_done', { task_id, summary: 'Done.' });
    if (ending === 'done')
      log('commit', { task_id, sha: commitFiles(workspace, {}, `${task_id}: ${title}`).slice(0, 7) });
  }

  const finished = statuses['T-003'] === 'done';
  if (finished) log('stop', { reason: 'all_done' });
  if (archived) {
    world.git('worktree', 'remove', '--force', workspace);
    world.git('branch', '-D', world.branch());
    log('archived', { branch: world.branch(), worktree: workspace });
  }
  const status = finished ? 'all_done' : FAILURES.includes(attempts.at(-1)[1]) ? 'failed' : 'running';
  const checkpoint = {
    session_id: world.id,
    started_at: Date.parse(ts) / 1000,
    ...where,
    workspace,
    status,
    archived,
  };
  writeFiles(world.file(), {
    ...files,
    'task-status.json': JSON.stringify(statuses),
    'checkpoint.json': JSON.stringify(checkpoint),
  });
  return world;
}

/** The text of every file of the record itself. */
export function recordFiles(world) {
  const entries = fs.readdirSync(world.file(), { withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(entries.map(({ name }) => [name, fs.readFileSync(world.file(name), 'utf8')]));
}
