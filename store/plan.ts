// Reading a session's instructions. They come from the user's checkout alone, never from a worktree.
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { TilthError } from './errors';
import { readFeature } from './feature/read-feature';
import { readProject } from './feature/read-project';
import { sameTaskId } from './feature/task-id';
import { readText } from './files';
import type { NewEvent, Plan } from './record/events';
import type { SessionState } from './record/state';

function readContext(source: string, names: string[]): Plan['context'] {
  const files = names
    .filter((name) => fs.statSync(path.resolve(source, name), { throwIfNoEntry: false })?.isFile())
    .map((name) => ({ name, text: readText(path.resolve(source, name))?.trim() ?? '' }));
  // CLAUDE.md is often a link to AGENTS.md.
  return files.filter(({ text }, at) => text && files.findIndex((file) => file.text === text) === at);
}

export function readPlan(
  source: string,
  featureDir: string,
  contextFiles: string[],
  feature = readFeature(featureDir),
): Plan {
  return { feature, project: readProject(source), context: readContext(source, contextFiles) };
}

/**
 * The plan as the checkout has it now. If the feature's folder is gone, as when the user has switched
 * branch, the last reading holds, and with it the checks.
 */
export function rereadPlan(
  state: SessionState,
  contextFiles = state.plan?.context.map(({ name }) => name) ?? [],
): Plan {
  if (state.plan && !fs.existsSync(state.featureDir)) return state.plan;
  const plan = readPlan(state.source, state.featureDir, contextFiles);
  const clash = plan.feature.tasks.find(({ id }) => state.added.some((added) => sameTaskId(added.id, id)));
  if (clash) {
    throw new TilthError(
      `${clash.file}: \`tilth revise\` has given the id ${clash.id} to a task of this session.`,
      {
        hint: 'Give the file a higher number.',
      },
    );
  }
  return plan;
}

/** The event that records `plan`, unless the record has it already. */
export function planEvent(state: SessionState, plan: Plan, step?: string): NewEvent | null {
  return isDeepStrictEqual(plan, state.plan) ? null : { type: 'plan_read', payload: { ...plan, step } };
}
