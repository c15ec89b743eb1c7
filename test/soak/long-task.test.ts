import { expectBoundedTask } from '../session/long-task';

jest.setTimeout(600_000);

test('a task of 1,000 iterations finishes with a bounded history and prompt', () =>
  expectBoundedTask({ iterations: 1000, runs: 5 }));
