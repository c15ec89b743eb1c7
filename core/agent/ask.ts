import { bytesOf, estimateTokens, promptRoom } from '../llm/size';
import { truncationWarning } from '../llm/truncation';
import type { Reply } from '../llm/types';
import { stepOf } from '../session/record/position';
import type { MaybeEvent } from '../session/record/session-record';
import { steersFor } from '../session/record/state';
import { type AttemptStep, holdEvent, traceFields } from '../session/step';
import { saveIfDue } from '../session/worktrees/snapshots';
import { callModel, providerFailure } from './call-model';
import { renderPrompt } from './roles/prompts';
import { WORKER_TOOLS } from './tools/catalogue';
import { conversationOf, messagesOfTurn } from './transcript';

/** A compaction is paid for, so it has to free a fair share of the prompt. */
const WORTH_COMPACTING = 0.25;

function deliverSteers(step: AttemptStep): void {
  const { session, task } = step;
  const messages = steersFor(session.state, task.id).map(({ message }) => message);
  if (messages.length === 0) return;
  const content = renderPrompt('steering', { messages });
  session.append({
    type: 'steer_delivered',
    payload: { ...traceFields(step), content, count: messages.length },
  });
}

/** One iteration: the worker's next reply. */
export async function askWorker(step: AttemptStep): Promise<void> {
  const { session, task, attempt } = step;
  const endpoint = session.settings.worker;
  await saveIfDue(step);
  deliverSteers(step);

  const messages = conversationOf(attempt);
  const bytes = bytesOf(messages);
  const previous = attempt.prompts.at(-1);
  const promptTokens = estimateTokens(bytes, previous);
  const key = stepOf(task, 'ask');
  const isWorthCompacting = (): boolean =>
    !session.record.has('compaction_due', key) &&
    bytesOf(attempt.turns.flatMap(messagesOfTurn)) > bytes * WORTH_COMPACTING;
  if (promptTokens > promptRoom(endpoint) && isWorthCompacting()) {
    return session.append({ type: 'compaction_due', payload: { step: key, ...traceFields(step) } });
  }

  const iter = task.iteration + 1;
  const consequences = ({ calls, finishReason, usage }: Reply): MaybeEvent[] => {
    const truncated = usage && truncationWarning(previous ?? null, { bytes, promptTokens: usage.prompt });
    const nudge = {
      step: key,
      ...traceFields(step, iter),
      kind: 'no_case',
      streak: attempt.quietReplies + 1,
    };
    return [
      calls.length === 0 && {
        type: 'nudge',
        payload: { ...nudge, content: renderPrompt('worker/nudge', { cut: finishReason === 'length' }) },
      },
      !!truncated && holdEvent(task, providerFailure('worker', endpoint, truncated)),
    ];
  };
  await callModel(step, {
    role: 'worker',
    key,
    iter,
    messages,
    tools: WORKER_TOOLS,
    bytes,
    promptTokens,
    consequences,
  });
}
