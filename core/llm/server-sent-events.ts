// Reads a stream of server-sent events in linear time. The SDK's reader copies an event again for each piece of it.
import { Runaway } from './limits';

export interface ServerSentEvent {
  event: string;
  data: string;
}

const LINE_BREAK = /\r\n|\r|\n/;

/** The whole lines of each piece that arrives. */
async function* linesOf(body: AsyncIterable<Uint8Array>, longest: number): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let open = '';
  let endedInReturn = false;
  for await (const bytes of body) {
    const text = decoder.decode(bytes, { stream: true });
    const lines = (endedInReturn ? text.replace(/^\n/, '') : text).split(LINE_BREAK);
    endedInReturn = text.endsWith('\r');
    lines[0] = open + lines[0];
    open = lines.pop()!;
    yield lines;
    if (open.length > longest) throw new Runaway();
  }
  // Some servers leave out the blank line after their last event.
  yield [open, ''];
}

/** Throws `Runaway` at an event of more than `longest` characters. */
export async function* serverSentEvents(
  body: AsyncIterable<Uint8Array>,
  longest: number,
): AsyncGenerator<ServerSentEvent> {
  let [event, data] = ['', ''];
  for await (const lines of linesOf(body, longest)) {
    for (const line of lines) {
      if (line.startsWith('event:')) event = line.slice('event:'.length).trim();
      else if (line.startsWith('data:')) data += `${line.replace(/^data: ?/, '')}\n`;
      else if (line === '' && (event || data)) {
        yield { event, data: data.slice(0, -1) };
        event = data = '';
      }
      if (data.length > longest) throw new Runaway();
    }
  }
}
