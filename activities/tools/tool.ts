// What every tool of the worker has in common: its definition, and how its call and result are recorded.
import { z } from 'zod';
import { masked } from '../../store/keys';
import type { Call, NewEvent } from '../../store/record/events';
import { signatureOf } from '../../store/record/fold-attempt';
import { pendingCall, stepOf } from '../../store/record/position';
import type { ToolSpec } from '../provider/types';
import { about, type AttemptStep } from '../steps/step';

export interface CallStep extends AttemptStep {
  call: Call & { index: number };
  key: string;
}

export interface Definition<Args> {
  name: string;
  description: string;
  schema: z.ZodType<Args>;
}

export interface Tool<Args = unknown> extends Definition<Args> {
  /** Records the call and, unless a claim now stands in for it, its result. */
  perform(args: Args, step: CallStep): Promise<void>;
}

const PREVIEW_CHARACTERS = 500;
const REPEATS_BEFORE_TELLING = 3;

export function specOf({ name, description, schema }: Definition<unknown>): ToolSpec {
  const parameters = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  // Gemini refuses this key.
  delete parameters.$schema;
  return { name, description, parameters };
}

/** The step of the call that the task stands at. While a claim is open, that is its `submit_case`. */
export function atCall(step: AttemptStep): CallStep {
  const call = pendingCall(step.attempt);
  if (!call) throw new Error(`${step.task.id} has no open tool call.`);
  return { ...step, call, key: stepOf(step.task, call.index + 1) };
}

export function ofCall(
  step: CallStep,
): ReturnType<typeof about> & { step: string; tool: string; call: number } {
  return { step: step.key, ...about(step), tool: step.call.name, call: step.call.index };
}

type Writes = Extract<NewEvent, { type: 'tool_call' }>['payload']['writes'];

export function called(step: CallStep, writes?: Writes): NewEvent {
  return { type: 'tool_call', payload: { ...ofCall(step), args: step.call.args, writes } };
}

function repeatWarning({ attempt, call }: CallStep): string {
  const signature = signatureOf(call);
  const times = 1 + attempt.failedCalls.filter((earlier) => earlier === signature).length;
  return times < REPEATS_BEFORE_TELLING
    ? ''
    : `\n\n[You have repeated this same call ${times} times, and it has failed each time. Find the cause or try another way. If there is none, call report_blocked.]`;
}

interface Standing {
  failed?: boolean;
  judged?: boolean;
}

export function answered(step: CallStep, text: string, { failed = false, judged }: Standing = {}): NewEvent {
  // Masked before it is cut, so that the preview cannot end in half a key.
  const result = masked(failed && !judged ? text + repeatWarning(step) : text, step.session.record.secrets);
  const preview = { result_preview: result.slice(0, PREVIEW_CHARACTERS), result_chars: result.length };
  return { type: 'tool_result', payload: { ...ofCall(step), ...preview, result, failed, judged } };
}

/** Sends the call back to the worker, with words on what to do about it. */
export function refuse(step: CallStep, text: string): void {
  step.session.append(called(step), answered(step, text, { failed: true }));
}

/** Ends the open claim, and gives the worker the reason as the result of its `submit_case`. */
export function sentBack(step: AttemptStep, reason: string): NewEvent {
  return answered(atCall(step), reason, { failed: true, judged: true });
}
