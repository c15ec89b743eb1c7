// A tool call and its result as one step.
import { stripVTControlCharacters } from 'node:util';
import { duration, oneLine } from '../../core/text/format';
import { subjectOf } from '../watch/narrate';
import type { Block, Step } from './model';
import type { Logged } from './session-log';

const SUBJECT_CHARACTERS = 300;
const WORTH_TIMING_MS = 1000;

function argumentBlocks(tool: string, args: unknown): Block[] {
  const { command, path, content, old_string, new_string } = (args ?? {}) as Record<string, unknown>;
  if (tool === 'bash' && typeof command === 'string')
    return [{ title: 'Command', text: command, language: 'bash' }];
  if (typeof path === 'string' && typeof content === 'string')
    return [{ title: path, text: content, language: path }];
  if (typeof path === 'string' && typeof old_string === 'string' && typeof new_string === 'string') {
    return [
      { title: 'Replace', text: old_string, language: path },
      { title: 'With', text: new_string, language: path },
    ];
  }
  return [{ title: 'Arguments', text: JSON.stringify(args ?? null, null, 2), language: 'json' }];
}

export function callStep({ id, ts, payload: { tool, args } }: Extract<Logged, { type: 'tool_call' }>): Step {
  const text = oneLine(subjectOf(args), SUBJECT_CHARACTERS);
  return {
    id,
    ts,
    kind: 'call',
    label: tool,
    text,
    tone: 'plain',
    aside: '',
    blocks: argumentBlocks(tool, args),
  };
}

export function addResult(step: Step, { ts, payload }: Extract<Logged, { type: 'tool_result' }>): void {
  const { result, result_preview, result_chars, failed, judged } = payload;
  const isCut = result === undefined && Number(result_chars) > result_preview.length;
  const title = isCut
    ? `Result (the record keeps the start of ${Number(result_chars)} characters)`
    : 'Result';
  step.blocks.push({ title, text: stripVTControlCharacters(result ?? result_preview) });

  const took = Date.parse(ts) - Date.parse(step.ts);
  const outcome = judged ? 'sent back' : failed && 'failed';
  step.aside = [outcome, !judged && took >= WORTH_TIMING_MS && duration(took)].filter(Boolean).join(' · ');
  if (failed) step.tone = 'warn';
}
