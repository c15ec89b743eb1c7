// The evaluator reads a diff, or a part of one, and ends its turn with a verdict.
import { z } from 'zod';
import type { NewEvent, Verdict } from '../../../session/record/events';
import type { Conversation } from '../../../session/record/state';
import { conversationFields, type ConversationStep } from '../../../session/step';
import { callEvent, refuse, resultEvent, steerInterruption } from '../../../session/tool-calls';
import { omittable, type Tool } from '../../tools/tool';
import type { Role } from '../role';

const CATEGORIES = [
  'scope_creep',
  'acceptance_gap',
  'weak_test',
  'tests_pass_but_wrong',
  'half_finished',
  'spec_violation',
] as const;

const schema = z.object({
  concern: z.string().describe('What you found, in a few sentences.'),
  evidence: omittable(z.array(z.string())).describe('Files and lines, each with what it shows.'),
  verdict: z.enum(['accept', 'reject']),
  // An acceptance is not refused for what it puts in these two.
  rejection_category: omittable(z.enum(CATEGORIES)).catch(undefined).describe('Required on a rejection.'),
  next_step: omittable(z.string())
    .catch(undefined)
    .describe('Required on a rejection: what the worker must do.'),
});
const Accepted = schema.pick({ concern: true, evidence: true }).extend({ verdict: z.literal('accept') });
const Rejected = schema.extend({
  verdict: z.literal('reject'),
  rejection_category: z.enum(CATEGORIES),
  next_step: z.string().min(1),
});
const Submitted = z.discriminatedUnion('verdict', [Accepted, Rejected]);

const NO_CALL = 'The reply did not call submit_verdict.';
const UNREADABLE: Verdict = {
  verdict: 'reject',
  concern:
    "The reviewer's verdict could not be read, twice. That counts as a rejection, and says nothing of the work.",
  evidence: [],
  next_step: 'Make sure that the work and your case are complete.',
};

/** Gives the last reply's verdict, or why it has none. Of several in one reply, a rejection wins. */
function readVerdict({ turns }: Conversation): Verdict | string {
  const readings = (turns.at(-1)?.reply.calls ?? [])
    .filter(({ name }) => name === submitVerdictTool.name)
    .map(({ args, problem }): Verdict | string => {
      const { data, error } = Submitted.safeParse(args);
      return problem ?? (error ? z.prettifyError(error) : { ...data, evidence: data.evidence ?? [] });
    });
  const doubt = readings.find((reading) => typeof reading === 'string' || reading.verdict === 'reject');
  return doubt ?? readings[0] ?? NO_CALL;
}

/** Gives the verdict of a review that is over. */
export function verdictOf(review: Conversation): Verdict {
  const reading = readVerdict(review);
  return typeof reading === 'string' ? UNREADABLE : reading;
}

const askAgain = (why: string): string =>
  `Your verdict could not be read. ${why}\nCall submit_verdict once, with valid arguments.`;

function parseErrorEvent(step: ConversationStep, error: string, reply = step.conversation.replies): NewEvent {
  const payload = { step: `${step.conversation.id}/${reply}`, ...conversationFields(step), error };
  return { type: 'evaluator_parse_error', payload };
}

const submitVerdictTool: Tool = {
  name: 'submit_verdict',
  description: 'Give your verdict on the task.',
  schema,
  perform(_, step) {
    const reading = readVerdict(step.conversation);
    if (typeof reading !== 'string')
      return step.session.append(
        callEvent(step),
        resultEvent(step, 'Your verdict is recorded.', { ends: true }),
      );
    step.session.append(parseErrorEvent(step, reading));
    refuse(step, askAgain(reading));
  },
};

export const EVALUATOR: Role = {
  name: 'evaluator',
  tools: [submitVerdictTool],
  compacts: false,
  onBadCall: parseErrorEvent,
  onNoCall: (step, _, nudge) => [
    parseErrorEvent(step, NO_CALL, step.conversation.replies + 1),
    nudge(askAgain(NO_CALL)),
  ],
  // Nothing is spent on a submission that a message has overtaken.
  onSteer: steerInterruption,
};
