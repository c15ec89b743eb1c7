import type { Usage } from './types';
import type { CallDelta, Chunk, Delta, ReasoningDetail } from './wire';

export interface DraftCall {
  index: number | null;
  id: string;
  name: string;
  arguments: string;
  extraContent?: unknown;
}

/** The fields that a provider wants back on the assistant message, under their own names. */
interface Thinking {
  reasoning?: string;
  reasoning_content?: string;
  reasoning_details?: ReasoningDetail[];
  extra_content?: unknown;
  thought_signature?: string;
}

/** The kinds of reasoning detail that are streamed in pieces, and the field that holds the piece. */
const PIECE_FIELD = new Map<unknown, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
]);

/** What has arrived of a reply so far. */
export class Draft {
  id = '';
  model = '';
  text = '';
  finishReason = '';
  usage: Usage | null = null;
  /** An error that came under the status 200. */
  error: unknown;
  readonly thinking: Thinking = {};
  readonly calls: DraftCall[] = [];

  get reasoning(): string {
    const { reasoning, reasoning_content, reasoning_details = [] } = this.thinking;
    return reasoning || reasoning_content || reasoning_details.map(pieceOf).join('');
  }

  get isEmpty(): boolean {
    return !this.text.trim() && !this.reasoning.trim() && this.calls.length === 0;
  }

  add(chunk: Chunk): void {
    const choice = chunk.choices?.[0];
    this.id ||= chunk.id ?? '';
    this.model ||= chunk.model ?? '';
    this.usage = chunk.usage ?? this.usage;
    this.error ||= chunk.error || choice?.error;
    this.finishReason = choice?.finish_reason || this.finishReason;
    if (choice?.delta) this.addDelta(choice.delta);
    else if (choice?.message) this.addWhole(choice.message);
  }

  private addWhole({ tool_calls, reasoning_details, ...rest }: Delta): void {
    this.addDelta({ ...rest, tool_calls: tool_calls?.map((call, index) => ({ ...call, index })) });
    if (reasoning_details?.length) this.thinking.reasoning_details = reasoning_details;
    this.finishReason ||= 'stop';
  }

  private addDelta(delta: Delta): void {
    const { thinking } = this;
    this.text += delta.content || delta.refusal || '';
    for (const field of ['reasoning', 'reasoning_content'] as const) {
      if (delta[field] != null) thinking[field] = (thinking[field] ?? '') + delta[field];
    }
    if (delta.extra_content) thinking.extra_content = delta.extra_content;
    if (delta.thought_signature) thinking.thought_signature = delta.thought_signature;
    for (const detail of delta.reasoning_details ?? [])
      addDetail((thinking.reasoning_details ??= []), detail);
    for (const call of delta.tool_calls ?? []) addCall(this.calls, call);
  }
}

function pieceOf(detail: ReasoningDetail): string {
  const field = PIECE_FIELD.get(detail.type);
  return field ? String(detail[field] ?? '') : '';
}

/** Pieces of one block are joined, since its signature covers the whole. Encrypted entries stay apart. */
function addDetail(details: ReasoningDetail[], detail: ReasoningDetail): void {
  const field = PIECE_FIELD.get(detail.type);
  const last = details.at(-1);
  const followsSignedBlock = last?.signature && pieceOf(detail) && detail.signature !== last.signature;
  if (!field || !last || last.type !== detail.type || last.index !== detail.index || followsSignedBlock) {
    details.push(detail);
    return;
  }
  const joined = pieceOf(last) + pieceOf(detail);
  for (const [key, value] of Object.entries(detail)) last[key] ||= value;
  last[field] = joined;
}

function addCall(calls: DraftCall[], delta: CallDelta): void {
  let call = continuedCall(calls, delta);
  if (!call) calls.push((call = { index: delta.index ?? null, id: '', name: '', arguments: '' }));
  const piece = delta.function?.arguments ?? '';
  call.id ||= delta.id ?? '';
  call.name ||= delta.function?.name ?? '';
  call.arguments += typeof piece === 'string' ? piece : JSON.stringify(piece);
  call.extraContent = delta.extra_content ?? call.extraContent;
}

/** Not every server numbers its calls, or gives them ids: then a new id, or else a name, starts one. */
function continuedCall(calls: DraftCall[], { index, id, function: named }: CallDelta): DraftCall | undefined {
  const candidates = index == null ? calls : calls.filter((call) => call.index === index);
  const last = candidates.at(-1);
  const startsCall = named?.name && last?.name && (id || index == null);
  return candidates.findLast((call) => id && call.id === id) ?? (startsCall ? undefined : last);
}
