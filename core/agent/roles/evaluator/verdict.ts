// Getting one readable verdict from the evaluator.
import { z } from 'zod';
import type { Message } from '../../../llm/types';
import type { Reply, Verdict } from '../../../session/record/events';
import { stepOf } from '../../../session/record/position';
import { type AttemptStep, promptEvent, traceFields } from '../../../session/step';
import { digest } from '../../../text/digest';
import { askOnce } from '../../call-model';
import { omittable } from '../../tools/omittable';
import { specOf } from '../../tools/tool';
import { messagesOfTurn } from '../../transcript';
import { renderPrompt } from '../prompts';

const CATEGORIES = [
  'scope_creep',
  'acceptance_gap',
  'weak_test',
  'tests_pass_but_wrong',
  'half_finished',
  'spec_violation',
] as const;
const TRIES = 2;

const schema = z.object({
  concern: z.string().describe('What you found, in a few sentences.'),
  evidence: omittable(z.array(z.string())).describe('Files and lines, each with what it shows.'),
  verdict: z.enum(['accept', 'reject']),
  rejection_category: omittable(z.enum(CATEGORIES)).describe('Required on a rejection.'),
  next_step: omittable(z.string()).describe('Required on a rejection: what the worker must do.'),
});
const Accepted = schema.pick({ concern: true, evidence: true }).extend({ verdict: z.literal('accept') });
const Rejected = schema.extend({
  verdict: z.literal('reject'),
  rejection_category: z.enum(CATEGORIES),
  next_step: z.string().min(1),
});
const Submitted = z.discriminatedUnion('verdict', [Accepted, Rejected]);

const TOOL = specOf({ name: 'submit_verdict', description: 'Give your verdict on the task.', schema });

/** The verdict, or why there is none. Of several in one reply, a rejection wins. */
export function readVerdict({ calls }: Reply): Verdict | string {
  const readings = calls
    .filter(({ name }) => name === TOOL.name)
    .map(({ args, problem }): Verdict | string => {
      const { data, error } = Submitted.safeParse(args);
      return problem ?? (error ? z.prettifyError(error) : { ...data, evidence: data.evidence ?? [] });
    });
  const doubt = readings.find((reading) => typeof reading === 'string' || reading.verdict === 'reject');
  return doubt ?? readings[0] ?? `The reply did not call ${TOOL.name}.`;
}

/** Null if there is no answer yet. A prompt's replies are kept under its digest, so none is bought twice. */
export async function verdictOn(step: AttemptStep, prompt: string): Promise<Verdict | null> {
  const { session, task } = step;
  const system = renderPrompt('evaluator/system');
  const name = stepOf(task, 'review', digest(prompt, 12));
  session.append(promptEvent({ step: name, ...traceFields(step) }, 'evaluator', system, prompt));

  const messages: Message[] = [
    { role: 'system', content: system },
    { role: 'user', content: prompt },
  ];
  for (let tries = 1; tries <= TRIES; tries++) {
    const key = `${name}/${tries}`;
    const reply = await askOnce(step, { role: 'evaluator', key, messages, tools: [TOOL] });
    if (!reply) return null;
    const reading = readVerdict(reply);
    if (typeof reading !== 'string') return reading;
    session.append({
      type: 'evaluator_parse_error',
      payload: { step: key, ...traceFields(step), error: reading },
    });
    const again = `Your verdict could not be read. ${reading}\nCall ${TOOL.name} once, with valid arguments.`;
    const results = reply.calls.map(() => again);
    messages.push(...messagesOfTurn({ reply, results, notes: results.length > 0 ? [] : [again] }));
  }
  return {
    verdict: 'reject',
    concern:
      "The reviewer's verdict could not be read, twice. That counts as a rejection, and says nothing of the work.",
    evidence: [],
    next_step: 'Make sure that the work and your case are complete.',
  };
}
