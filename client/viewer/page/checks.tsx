// Checks' results, each unfolding into its output.
import type { JSX } from 'preact';
import { address } from '../addresses';
import type { CheckResult, OutputView } from '../model';
import { useResource } from './data';
import { Fold, Icon } from './parts';
import { duration } from './words';

function Output({ session, check }: { session: string; check: CheckResult }): JSX.Element {
  const { value, error } = useResource<OutputView>(address.output(session, check.output));
  const output = value?.text.trimEnd() ?? error?.error ?? '…';
  return (
    <pre class="code">{[`$ ${check.run}`, output, `[${check.outcome}]`].filter(Boolean).join('\n')}</pre>
  );
}

export function Checks({
  session,
  checks,
}: {
  session: string;
  checks: (CheckResult & { afterMerge?: boolean })[];
}): JSX.Element {
  return (
    <div class="checks">
      {checks.map((check) => (
        <Fold
          summary={
            <>
              <span class={check.passed ? 'good' : 'bad'}>
                <Icon name={check.passed ? 'done' : 'failed'} />
              </span>
              <span class="mono gist">{check.name}</span>
              <span class="aside">
                {check.passed ? 'passed' : 'failed'}
                {check.afterMerge && ' on the merge'} ·{' '}
                {check.reused ? 'unchanged' : duration(check.duration_ms)}
              </span>
            </>
          }
        >
          {() => <Output session={session} check={check} />}
        </Fold>
      ))}
    </div>
  );
}
