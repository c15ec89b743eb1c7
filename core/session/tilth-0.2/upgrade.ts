// Tilth 0.2 kept part of a session's state outside its events. One event brings it into the log.
import { z } from 'zod';
import type * as Features from '../../inputs/feature/read-feature';
import { TilthError } from '../../system/errors';
import { readJson, readText } from '../../system/files';
import { FORMAT, type NewEvent, Tokens } from '../record/events';
import type { SessionPaths } from '../record/paths';
import type { SessionState } from '../record/state';

const Checkpoint = z.object({
  format: z.undefined().optional(),
  started_at: z.number(),
  source: z.string(),
  feature_dir: z.string().nullish(),
  branch: z.string(),
  usage: z.object({ worker: Tokens, evaluator: Tokens }).optional(),
  status: z.string().optional(),
  archived: z.boolean().default(false),
});

const Statuses = z.record(z.string().regex(/^T-\d+$/), z.enum(['pending', 'done', 'failed']));

function readCheckpoint(paths: SessionPaths): z.infer<typeof Checkpoint> {
  try {
    return Checkpoint.parse(readJson(paths.checkpoint, Checkpoint));
  } catch {
    throw new Error('neither its first event nor checkpoint.json says what it is');
  }
}

/** Its record names a task only once that has begun, and gives its title only once it has ended. */
function plannedTitles(featureDir: string): [string, string][] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the parsers are slow to load
  const { readFeature } = require('../../inputs/feature/read-feature') as typeof Features;
  try {
    return readFeature(featureDir).tasks.map(({ id, title }) => [id, title]);
  } catch (error) {
    if (error instanceof TilthError) return [];
    throw error;
  }
}

export function upgradeEvent(paths: SessionPaths, state: SessionState): NewEvent {
  const checkpoint = readCheckpoint(paths);
  const statuses = readJson(paths.file('task-status.json'), Statuses) ?? {};
  const progress = (readText(paths.file('progress.txt')) ?? '').split('\n').filter(Boolean);
  const featureDir = checkpoint.feature_dir ?? state.featureDir;
  const finished = checkpoint.status === 'all_done';
  const planned = new Map(finished || checkpoint.archived ? [] : plannedTitles(featureDir));
  const titles = new Map(progress.map((line) => line.split('\t')).map(([id, , title]) => [id, title]));

  const tasks = [...new Set([...state.tasks.keys(), ...Object.keys(statuses), ...planned.keys()])].map(
    (id) => {
      const seen = state.tasks.get(id);
      // It marked a task done before it committed, so a kill between the two left work that still needs its commit.
      const uncommitted = statuses[id] === 'done' && seen !== undefined && seen.status !== 'done';
      return {
        id,
        title: titles.get(id) ?? planned.get(id) ?? id,
        status: uncommitted ? 'pending' : (statuses[id] ?? 'pending'),
      };
    },
  );
  return {
    type: 'record_upgraded',
    payload: {
      format: FORMAT,
      source: checkpoint.source,
      feature_dir: featureDir,
      branch: checkpoint.branch,
      started_at: new Date(checkpoint.started_at * 1000).toISOString(),
      finished,
      archived: checkpoint.archived,
      usage: checkpoint.usage,
      tasks,
      progress,
    },
  };
}
