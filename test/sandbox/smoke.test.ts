import { makePlace } from './support';
import { proveSandbox } from '../../activities/sandbox/prove';
test.each([true, false])('x %s', async (sandbox) => {
  const p = await makePlace({ sandbox });
  await proveSandbox(p.env);
  console.log(
    await p.run(
      'echo hi; echo err >/dev/stderr; git status; ls -A ~ /tmp; setsid sleep 100 & mktemp; nope; exit 3',
    ),
  );
  console.log(await p.run('sleep 100', { timeoutSeconds: 0.3 }));
  if (sandbox)
    console.log(await p.run('curl -sS http://unlisted.invalid/; npm view is-number version; touch .git'));
});
