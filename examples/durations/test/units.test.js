const assert = require('node:assert');
const { test } = require('node:test');
const { UNITS } = require('../src/units');

test('units run from the largest to the smallest', () => {
  assert.deepStrictEqual(Object.values(UNITS), [3600, 60, 1]);
});
