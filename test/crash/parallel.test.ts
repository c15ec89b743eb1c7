import { newHome } from '../support/world';
import { startMortal } from './mortal';
import { parallel } from './scenarios';
import { sweep, SWEEP_TIMEOUT_MS } from './sweep';

test(
  'a parallel feature ends the same wherever its worker is killed',
  async () => {
    // Up to their landings the lanes do alike, so the one that goes furthest stands for all.
    const match = /^\w+ (T-003|.* land:|conclude:)/;
    const { undisturbed, points, missed } = await sweep(await startMortal(newHome()), parallel, match);
    expect(missed).toEqual([]);
    expect(undisturbed.subjects()).toEqual(['T-001: Task 1', 'T-002: Task 2', 'T-003: Task 3']);
    expect(undisturbed.committed('shared.txt')).toBe('one\nthree');
    expect(undisturbed.events('task_rebased').map(({ conflicts }) => conflicts)).toEqual([
      [],
      ['shared.txt'],
    ]);
    for (const effect of [
      /T-001 .* land: git update-ref -- refs\/heads/,
      /T-002 .* land: append .*task_rebased$/,
      /T-002 .* land: command test/,
      /T-003 .* land: append .*task_rebased\+tool_result/,
      /T-003 .* land: git read-tree .* in workspace/,
    ])
      expect(points).toContainEqual(expect.stringMatching(effect));
  },
  SWEEP_TIMEOUT_MS,
);
