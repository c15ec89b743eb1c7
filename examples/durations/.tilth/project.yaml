checks:
  - { name: test, run: node --test, inputs: ['src/**', 'test/**'] }
protect: [test/units.test.js]
