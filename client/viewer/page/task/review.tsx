// What a reviewer needs first: the criteria with their evidence, what to look into, and each case beside its verdict.
import type { JSX } from 'preact';
import type { Criterion, TaskView } from '../../model';
import { Flags } from '../flags';
import { Badge, Card, Words } from '../parts';
import { useReveal } from '../route';
import { Claim, SubmissionCard } from './submission';
import type { TabProps } from './tab';

function CriterionRow({
  criterion: { text, claim },
  isClaimed,
}: {
  criterion: Criterion;
  isClaimed: boolean;
}): JSX.Element {
  return (
    <li>
      <div>
        <Words text={text ?? claim?.criterion ?? ''} />
        {text && claim && claim.criterion !== text && (
          <small>
            In the worker's words: <Words text={claim.criterion} />
          </small>
        )}
      </div>
      {claim ? (
        <Claim claim={claim} />
      ) : (
        isClaimed && (
          <div>
            <Badge tone="warn">no entry of the case names it</Badge>
          </div>
        )
      )}
    </li>
  );
}

function Criteria({ view: { criteria, submissions } }: { view: TaskView }): JSX.Element {
  const latest = submissions.findLast((each) => each.case);
  const standing = latest?.verdict ? `${latest.verdict.verdict}ed` : 'not reviewed';
  const extra = criteria.filter(({ text }) => text === null);
  const own = criteria.filter(({ text }) => text !== null);
  const list = (rows: Criterion[]): JSX.Element => (
    <ol class="criteria">
      {rows.map((criterion) => (
        <CriterionRow criterion={criterion} isClaimed={!!latest} />
      ))}
    </ol>
  );
  return (
    <Card
      title="Criteria and evidence"
      aside={
        latest
          ? `the worker's case at iteration ${latest.iteration}, ${standing}`
          : 'no case has been submitted'
      }
    >
      {list(own)}
      {own.length > 0 && extra.length > 0 && <h3 class="divider">Also claimed</h3>}
      {list(extra)}
      {criteria.length === 0 && <p class="empty">The record holds no criteria for this task.</p>}
    </Card>
  );
}

export function Review({ session, task, view, step }: TabProps): JSX.Element {
  const { submissions, descriptionHtml, scope } = view;
  const latest = submissions.findLast((each) => each.case);

  useReveal(step, true);
  return (
    <>
      <Criteria view={view} />
      <Flags session={session} only={task.id} />
      {submissions
        .map((submission, at) => (
          <SubmissionCard
            key={submission.step}
            session={session.id}
            task={task.id}
            submission={submission}
            number={at + 1}
            isLatest={submission === latest}
            isLinked={submission.step === step}
          />
        ))
        .reverse()}
      {descriptionHtml && (
        <Card
          title="Description"
          aside={
            scope && (
              <>
                scope <span class="mono">{scope.join(', ')}</span>
              </>
            )
          }
        >
          <div class="body markdown" dangerouslySetInnerHTML={{ __html: descriptionHtml }} />
        </Card>
      )}
    </>
  );
}
