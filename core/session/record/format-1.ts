// Reads an event of record format 1 as this release would have written it.
//
// A record that began in format 1 goes on in the current format, and an older worker may still be writing to it
// after a newer command has. So each event is known by its own shape.
import { z } from 'zod';
import type { Envelope } from './events';
import type { SessionState } from './state';

const OF_A_CONVERSATION =
  /^(prompt_assembled|model_(request|call|fault)|nudge|steer_delivered|worker_told|compact(ion_due|ed)|tool_(call|result))$/;

const WireReply = z.looseObject({ message: z.looseObject({}) });

/** The step of a review begins with the conversation's id, and any other event is the worker's. */
function conversationOf({ task_id, step }: Envelope['payload'], state: SessionState): string {
  const review = /^.*\/review\/\w+/.exec(String(step))?.[0];
  return review ?? `${task_id}/${state.tasks.get(String(task_id))?.attempts}`;
}

export function fromFormat1(event: Envelope, state: SessionState): Envelope[] {
  const { ts, type, payload } = event;
  if (payload.conversation !== undefined) return [event];
  const changed = (fields: object, as = type): Envelope => ({
    ts,
    type: as,
    payload: { ...payload, ...fields },
  });
  const conversation = conversationOf(payload, state);

  if (type === 'errand_ended') return [changed({ failure: payload.trouble }, 'job_ended')];
  // A failed baseline gave `resume --allow-failing` as its `next`. That is seldom the way on, so it joins the detail.
  if (type === 'stop' && payload.reason === 'baseline' && payload.next)
    return [changed({ detail: `${payload.detail} \`${payload.next}\``, next: undefined })];
  // What the evaluator was told after a reply with no call was not recorded.
  if (type === 'evaluator_parse_error' && String(payload.error).startsWith('The reply did not call'))
    return [event, changed({ conversation, phase: 'evaluator', content: payload.error }, 'nudge')];
  if (!OF_A_CONVERSATION.test(type)) return [event];

  if (payload.fault === 'passing') return [changed({ conversation, fault: 'transient' })];
  const wire = WireReply.safeParse(payload.reply).data;
  if (!wire) return [changed({ conversation })];
  // Format 1 names no later host. A wrong guess only leaves the signed reasoning out.
  const host = URL.parse(state.firstBaseUrl)?.host ?? '';
  const model = state.models[payload.phase === 'evaluator' ? 'evaluator' : 'worker'];
  return [
    changed({
      conversation,
      reply: { ...wire, native: { protocol: 'chat', host, model, blocks: wire.message } },
    }),
  ];
}
