import type { MaybeEvent } from '../../store/record/session-record';
import { stepOf } from '../../store/record/position';
import { callModel, providerFailure } from '../model/call';
import { conversationOf, messagesOfTurn } from '../model/conversation';
import { bytesOf, estimateTokens, promptRoom } from '../model/size';
import { render } from '../prompts/render';
import { truncationWarning } from '../provider/truncation';
import type { Reply } from '../provider/types';
import { WORKER_TOOLS } from '../tools/catalogue';
import { saveIfDue } from '../workspace/snapshots';
import { deliverSteers } from './steering';
import { about, type AttemptStep, held } from './step';

/** A compaction is paid for, so it has to free a fair share of the prompt. */
const WORTH_COMPACTING = 0.25;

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
    return session.append({ type: 'compaction_due', payload: { step: key, ...about(step) } });
  }

  const iter = task.iteration + 1;
  const consequences = ({ calls, finishReason, usage }: Reply): MaybeEvent[] => {
    const truncated = usage && truncationWarning(previous ?? null, { bytes, promptTokens: usage.prompt });
    const nudge = { step: key, ...about(step, iter), kind: 'no_case', streak: attempt.quietReplies + 1 };
    return [
      calls.length === 0 && {
        type: 'nudge',
        payload: { ...nudge, content: render('nudge', { cut: finishReason === 'length' }) },
      },
      !!truncated && held(task, providerFailure('worker', endpoint, truncated)),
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
