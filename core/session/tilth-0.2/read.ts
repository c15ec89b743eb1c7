// Reads a record of Tilth 0.2, which is format 0, as our own events.
import { z } from 'zod';
import type * as Features from '../../inputs/feature/read-feature';
import { TilthError } from '../../system/errors';
import { readJson, readText } from '../../system/files';
import {
  Case,
  type Envelope,
  FORMAT,
  LedgerEntry,
  type NewEvent,
  type RunTerms,
  Tokens,
} from '../record/events';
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

const TilthLimits = z.object({
  max_token_dollar_spend: z.number(),
  max_wall_clock_minutes: z.number(),
  max_iterations_per_task: z.number(),
  max_evaluator_calls_per_task: z.number(),
});

const Statuses = z.record(z.string().regex(/^T-\d+$/), z.enum(['pending', 'done', 'failed']));

function termsOf(recorded: unknown, { terms }: SessionState): RunTerms {
  const old = TilthLimits.safeParse(recorded).data;
  if (!old) return terms;
  const limits = {
    ...terms.limits,
    usd: old.max_token_dollar_spend,
    minutes: old.max_wall_clock_minutes,
    iterations: old.max_iterations_per_task,
    evaluations: old.max_evaluator_calls_per_task,
  };
  return { ...terms, limits, configured: limits };
}

/** Tilth 0.2's ledger says more than its events do. The entries that we have added to the file since have a step. */
function ledgerEntries(paths: SessionPaths, task: string): LedgerEntry[] {
  return (readText(paths.ledger(task)) ?? '').split('\n').flatMap((line) => {
    try {
      const entry = LedgerEntry.parse(JSON.parse(line));
      return entry.step ? [] : entry;
    } catch {
      return [];
    }
  });
}

/** Tilth 0.2 logged whole seconds. Each later event of one second gets a millisecond more, so that their order shows. */
function timeOf(ts: string, { lastEventAt }: SessionState): string {
  const next = Date.parse(lastEventAt) + 1;
  return next > Date.parse(ts) ? new Date(next).toISOString() : ts;
}

/** Gives the events that we would have written for one of Tilth 0.2's. */
export function fromTilth(event: Envelope, state: SessionState, paths: SessionPaths): Envelope[] {
  const { type, payload } = event;
  const ts = timeOf(event.ts, state);
  const as = (newType: string, fields?: object): Envelope => ({
    ts,
    type: newType,
    payload: { ...payload, ...fields },
  });
  const task = String(payload.task_id);

  if (type === 'session_start') return [as(type, { terms: termsOf(payload.limits, state) })];
  if (type === 'context_reset' && /^T-\d+$/.test(task))
    return [as(type), as('ledger_imported', { entries: ledgerEntries(paths, task) })];
  // Tilth 0.2 kept a reply's reasoning, and nothing else of it.
  if (type === 'model_call')
    return [
      as(type, { reply: { text: '', reasoning: z.string().catch('').parse(payload.reasoning), calls: [] } }),
    ];
  if (type === 'tool_call' && payload.tool === 'submit_case') {
    const submitted = Case.safeParse(payload.args).data ?? { summary: '', ac_coverage: [] };
    return [as(type), as('case_submitted', { case: submitted, tree: '' })];
  }
  if (type === 'case_parse_error') {
    const iter = state.tasks.get(task)?.iteration ?? 0;
    return [
      as(type),
      as('tool_result', { iter, tool: 'submit_case', result: payload.error, failed: true, judged: true }),
    ];
  }
  return [as(type)];
}

function readCheckpoint(paths: SessionPaths): z.infer<typeof Checkpoint> {
  try {
    return Checkpoint.parse(readJson(paths.checkpoint, Checkpoint));
  } catch {
    throw new Error('neither its first event nor checkpoint.json says what it is');
  }
}

/** Tilth 0.2's record names a task only once that has begun, and gives its title only once it has ended. */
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

/** Tilth 0.2 kept part of a session's state outside its events. This one event brings that into the log. */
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
      // Tilth 0.2 marked a task done before it committed, so a kill between the two left work that still needs its commit.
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
