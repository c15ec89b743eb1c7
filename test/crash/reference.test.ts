import { newHome } from '../support/world';
import { startMortal } from './mortal';
import { extrasOf } from './outcome';
import { ALL_KILLS } from './sample';
import { reference } from './scenarios';
import { sweep, SWEEP_TIMEOUT_MS } from './sweep';

test(
  'a session ends the same wherever its worker is killed',
  async () => {
    const { undisturbed, points, missed, killed } = await sweep(await startMortal(newHome()), reference);
    expect(missed).toEqual([]);
    expect(undisturbed.subjects()).toEqual(['T-001: Task 1', 'T-002: Task 2']);
    expect(undisturbed.committed('a.txt')).toBe('one two');
    for (const effect of [
      /prepare: command echo ran/,
      /ask: model call/,
      /tool: command echo turn/,
      /1\/1 tool: rename a.txt/,
      /1\/4 tool: rename a.txt/,
      /check: command test/,
      /review: append evaluator_verdict.*tool_result/,
      /T-002 .* land: git update-ref -- refs\/heads/,
      /conclude: append stop/,
    ])
      expect(points).toContainEqual(expect.stringMatching(effect));

    // A sample may hold no kill within a command or a setup step.
    if (!ALL_KILLS) return;
    expect(killed.some((world) => extrasOf(world, undisturbed).redone > 0)).toBe(true);
    expect(killed.flatMap((world) => world.events('stop')).map(({ reason }) => reason)).toContain('setup');
  },
  SWEEP_TIMEOUT_MS,
);
