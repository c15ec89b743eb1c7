import { bytesOf, truncationWarning } from '../../core/llm/size';

/** The first warning in a conversation that grows by `step` bytes a call, with tokens counted by `count`. */
function firstWarning(step, count) {
  let previous = null;
  for (let bytes = 8000; bytes < 400_000; bytes += step) {
    const current = { bytes, promptTokens: Math.round(count(bytes)) };
    const warning = truncationWarning(previous, current);
    if (warning) return warning;
    previous = current;
  }
  return null;
}

describe.each([300, 5000])('in steps of %i bytes', (step) => {
  test.each([
    ['cuts at its window', (bytes) => Math.min(bytes / 4, 4096)],
    ['drops whole messages', (bytes) => Math.min(bytes / 4, 4096 - (bytes % 397))],
  ])('a server that %s is named, with the remedy', (_, count) => {
    expect(firstWarning(step, count)).toMatch(/truncating.*OLLAMA_CONTEXT_LENGTH.*TILTH_CONTEXT_TOKENS/);
  });

  test.each([
    ['ordinary text', (bytes) => bytes / 4],
    ['very compressible text', (bytes) => 2000 + bytes / 128],
    ['a small constant count', () => 1200],
    ['tokenizers that take turns', (bytes) => bytes / (Math.floor(bytes / step) % 2 ? 4 : 4.4)],
    ['a count that leaves out the cached part', (bytes) => (bytes === 8000 + step * 40 ? 9000 : bytes / 200)],
  ])('%s is no truncation', (_, count) => {
    expect(firstWarning(step, count)).toBeNull();
  });
});

test('a compacted conversation is no truncation', () => {
  expect(
    truncationWarning({ bytes: 90_000, promptTokens: 5000 }, { bytes: 80_000, promptTokens: 4900 }),
  ).toBeNull();
});

test('reasoning and signatures add no bytes, but calls do', () => {
  const sizeOf = (reply) => bytesOf([{ role: 'assistant', reply }]);
  const plain = { text: '', calls: [{ name: 'bash', args: {} }] };
  expect(sizeOf({ ...plain, reasoning: 'Hm', native: { blocks: { signature: 'x' } } })).toBe(sizeOf(plain));
  expect(sizeOf(plain)).toBeGreaterThan(sizeOf({ ...plain, calls: [] }));
});
