import { z } from 'zod';
import { lacksKey } from '../session/record/masking';
import type { AttemptStep } from '../session/step';
import { atCall, callFields, type CallStep, refuse } from '../session/tool-calls';
import { saveIfDue } from '../session/worktrees/snapshots';
import { oneLine } from '../text/format';
import { TOOLS } from './tools/catalogue';

async function perform(step: CallStep): Promise<void> {
  const { name, args, problem } = step.call;
  const tool = TOOLS.find((each) => each.name === name);
  if (!tool) {
    return refuse(
      step,
      `There is no tool "${oneLine(name, 80)}". The tools are ${TOOLS.map((each) => each.name).join(', ')}.`,
    );
  }
  if (lacksKey(args)) {
    return refuse(
      step,
      'This call held an API key, which is masked and cannot be restored, so it was not carried through. ' +
        'See how things stand, and make it again with the text that you mean.',
    );
  }
  const parsed = tool.schema.safeParse(args);
  if (parsed.success && !problem) return tool.perform(parsed.data, step);

  const error =
    problem ??
    `The arguments of ${name} are not valid, so nothing was done.\n${parsed.error && z.prettifyError(parsed.error)}`;
  if (name === 'submit_case')
    step.session.append({ type: 'case_parse_error', payload: { ...callFields(step), error } });
  refuse(step, error);
}

/** Runs the next call of the worker's last reply. Its mistakes go back to it as results. */
export async function runTool(step: AttemptStep): Promise<void> {
  await perform(atCall(step));
  // A stop saves the work itself, once everything has been cut.
  if (!step.signal.aborted) await saveIfDue(step);
}
