// How the record is told of a model's tool calls, and how the harness answers the worker.
import { templatesIn } from '../system/templates';
import { masked } from '../text/api-keys';
import { digest } from '../text/digest';
import type { Call, NewEvent } from './record/events';
import { signatureOf } from './record/fold-attempt';
import { pendingCall, stepOf } from './record/position';
import type { MaybeEvent } from './record/session-record';
import type { TaskState } from './record/state';
import { type AttemptStep, traceFields } from './step';

export const renderMessage = templatesIn('core/session/messages');

export interface CallStep extends AttemptStep {
  call: Call & { index: number };
  key: string;
}

const PREVIEW_CHARACTERS = 500;
const REPEATS_BEFORE_TELLING = 3;

/** The step of the call that the task stands at. While a submission is open, that is its `submit_case`. */
export function atCall(step: AttemptStep): CallStep {
  const call = pendingCall(step.attempt);
  if (!call) throw new Error(`${step.task.id} has no open tool call.`);
  return { ...step, call, key: stepOf(step.task, call.index + 1) };
}

export function callFields(
  step: CallStep,
): ReturnType<typeof traceFields> & { step: string; tool: string; call: number } {
  return { step: step.key, ...traceFields(step), tool: step.call.name, call: step.call.index };
}

type Writes = Extract<NewEvent, { type: 'tool_call' }>['payload']['writes'];

export function callEvent(step: CallStep, writes?: Writes): NewEvent {
  return { type: 'tool_call', payload: { ...callFields(step), args: step.call.args, writes } };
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

export function resultEvent(
  step: CallStep,
  text: string,
  { failed = false, judged }: Standing = {},
): NewEvent {
  // Masked before it is cut, so that the preview cannot end in half a key.
  const result = masked(failed && !judged ? text + repeatWarning(step) : text, step.session.record.secrets);
  const preview = { result_preview: result.slice(0, PREVIEW_CHARACTERS), result_chars: result.length };
  return { type: 'tool_result', payload: { ...callFields(step), ...preview, result, failed, judged } };
}

/** Sends the call back to the worker, with words on what to do about it. */
export function refuse(step: CallStep, text: string): void {
  step.session.append(callEvent(step), resultEvent(step, text, { failed: true }));
}

/** Ends the open submission, and gives the worker the reason as the result of its `submit_case`. */
export function sendBackEvent(step: AttemptStep, reason: string): NewEvent {
  return resultEvent(atCall(step), reason, { failed: true, judged: true });
}

/** A note for the worker's next call. One conversation is not told the same twice. */
export function noteEvent({ id, attempt, attempts, iteration }: TaskState, content: string): MaybeEvent {
  const step = `${id}/${attempts}/${digest(content, 12)}`;
  return attempt && { type: 'worker_told', payload: { step, task_id: id, iter: iteration, content } };
}
