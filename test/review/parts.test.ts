import fc from 'fast-check';
import { splitDiff } from '../../core/agent/roles/evaluator/parts';
import { fenced } from '../../core/text/format';

const line = fc.string({
  unit: fc.constantFrom('a', 'é', '漢', '🌱', '`', ' '),
  maxLength: 400,
  size: 'max',
});
const file = fc
  .array(line, { minLength: 1, maxLength: 8 })
  .map((lines) => ({ path: 'f', omitted: null, patch: `${lines.join('\n')}\n` }));

test('the parts of a diff each fit, and together hold every character in order', () => {
  const property = fc.property(
    fc.array(file, { maxLength: 5 }),
    fc.integer({ min: 100, max: 3000 }),
    (files, room) => {
      const parts = splitDiff(files, room);
      expect(Math.max(...parts.map((part) => Buffer.byteLength(part)))).toBeLessThanOrEqual(room);
      expect(parts.join('').replaceAll('["f", continued]\n', '')).toBe(
        files.map(({ patch }) => patch).join(''),
      );
    },
  );
  fc.assert(property, { seed: 2, numRuns: 200 });
});

test('no text can close the fence around it', () => {
  const property = fc.property(
    fc.string({ unit: fc.constantFrom('`', '`', '\n', 'a'), maxLength: 40 }),
    (text) => {
      const [opening, ...rest] = fenced(text).split('\n');
      expect(rest.pop()).toBe(opening);
      expect(rest.join('\n')).not.toContain(opening);
    },
  );
  fc.assert(property, { seed: 2, numRuns: 200 });
});
