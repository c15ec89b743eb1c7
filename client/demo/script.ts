import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { z } from 'zod';
import type { ScriptedReply, ScriptedRequest } from './scripted-model';

const Script = z.record(
  z.string(),
  z.object({ calls: z.array(z.record(z.string(), z.unknown())), verdicts: z.array(z.unknown()) }),
);

/** Made up, so that the demo has a running cost to show. */
const COST_USD = 0.002;

/** Answers from the script in `file`. Its place is read off each request, so a call that is repeated gets the same reply. */
export function playScript(
  file: string,
  pauseMs: number,
): (request: ScriptedRequest) => Promise<ScriptedReply> {
  const script = Script.parse(parse(fs.readFileSync(file, 'utf8')));
  return async ({ role, task, messages }) => {
    await sleep(pauseMs);
    const { calls = [], verdicts = [] } = script[task ?? ''] ?? {};
    const replies = messages.filter((message) => message.role === 'assistant').length;
    const rejections = messages[1]?.content?.match(/^- \*\*Rejected/gm)?.length ?? 0;
    const call = role === 'evaluator' ? { submit_verdict: verdicts[rejections] } : calls[replies];
    if (!call) throw new Error(`${task} has gone on for longer than the demo's script.`);
    return { calls: Object.entries(call).map(([name, args]) => ({ name, args })), cost: COST_USD };
  };
}
