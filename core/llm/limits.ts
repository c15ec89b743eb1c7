// How much of a reply is read. A server may ignore the output limit, or never end its answer.

export const MOST_CALLS = 200;

/** Text takes about four bytes a token, and some providers do not count reasoning towards the limit. */
const CHARACTERS_PER_TOKEN = 16;
const SPARE_CHARACTERS = 64 * 1024;

export interface ReplyLimits {
  /** The characters of text, reasoning and calls, past which no more are taken. */
  content: number;
  /** One event, or a body that is not a stream. Escapes can make JSON six times as long as its text. */
  message: number;
  /** The bytes of a whole stream, in which each token may come with hundreds of bytes around it. */
  stream: number;
}

export function replyLimits(maxOutputTokens: number): ReplyLimits {
  const content = maxOutputTokens * CHARACTERS_PER_TOKEN + SPARE_CHARACTERS;
  return { content, message: content * 8, stream: content * 128 };
}

/** The reply has passed one of its limits. */
export class Runaway extends Error {}

/** Passes `body` on, and throws `Runaway` once it has given more than `most` bytes. */
export async function* limited(body: AsyncIterable<Uint8Array>, most: number): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for await (const piece of body) {
    yield piece;
    if ((bytes += piece.length) > most) throw new Runaway();
  }
}
