import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { readFeature } from '../../core/inputs/feature/read-feature';
import { TilthError } from '../../core/system/errors';
import { cleanEnv, scratchDir, writeFiles } from '../support/scratch';

export const BODY = '## Description\nBuild it.\n\n## Acceptance criteria\n- It works\n';

export function taskFile(id, fields = '', body = BODY) {
  return `---\nid: ${id}\ntitle: Task ${id}\n${fields && `${fields}\n`}---\n${body}`;
}

export function featureDir(files, dir = path.join(scratchDir(), 'export')) {
  writeFiles(dir, { 'overview.md': 'The goal.\n', ...files });
  return dir;
}

export function readTask(content) {
  return readFeature(featureDir({ 'T-001-a.md': content })).tasks[0];
}

/** The TilthError that `action` throws. */
export function refusal(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof TilthError) return error;
    throw error;
  }
  throw new Error('It was not refused.');
}

/** Runs the built CLI as a user whose home folder is empty. */
export function tilth(args, { cwd = scratchDir(), env = {} } = {}) {
  const main = path.join(__dirname, '../../dist/client/main.js');
  const { status, stdout, stderr } = spawnSync(process.execPath, [main, ...args], {
    cwd,
    env: cleanEnv({ HOME: scratchDir(), CLAUDE_CONFIG_DIR: '', ...env }),
    encoding: 'utf8',
  });
  return {
    status,
    stdout,
    stderr,
    all: stdout + stderr,
    json: args.includes('--json') ? JSON.parse(stdout) : null,
  };
}

/** Every file and folder under `dir` with its time of change, to show that nothing was written. */
export function listing(dir) {
  const names = ['.', ...fs.readdirSync(dir, { recursive: true })];
  return Object.fromEntries(names.map((name) => [name, fs.statSync(path.join(dir, name)).mtimeMs]));
}
