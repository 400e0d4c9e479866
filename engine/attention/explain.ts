// This folder puts attention into plain words, with the commands that resolve it. No user's value may appear here,
// because this text goes to pagers.
import type { Attention } from '../core/attention';
import { iso } from '../core/duration';
import { remedyOf } from '../core/remedy';
import type { SagaRecord } from '../model/record';
import { explainSaga } from './explain-saga';
import { explainStep } from './explain-step';
import { type Explanation, labelOf } from './remedies';
import { marking, seenOf } from './seen';

const naming = ({ receiver }: { receiver?: string | undefined }) => (receiver ? { receiver } : {});

export function explain(found: SagaRecord, schema: string): Attention[] {
  const { saga, steps } = found;
  const marked = marking(found);
  const present = ([message, ...remedies]: Explanation, since: number) => ({
    workflowId: saga.id,
    since: iso(since),
    message,
    remedies: remedies.map(([when, action]) => remedyOf(when, marked(action), schema)),
  });
  const ofSteps = steps.flatMap((row) => {
    if (!row.attention) return [];
    const { reason, since } = row.attention;
    return {
      reason,
      step: labelOf(row),
      key: row.key,
      seen: seenOf(row),
      ...naming(row.terms),
      ...present(explainStep(row.attention, row, found), since),
    };
  });
  const own = saga.attention;
  return own
    ? [...ofSteps, { reason: own.reason, ...naming(own), ...present(explainSaga(own, found), own.since) }]
    : ofSteps;
}
