// This folder puts attention into plain words, with the commands that resolve it. No user's value may appear here,
// because this text goes to pagers.
import type { Attention, Flag } from '../core/attention';
import { iso } from '../core/duration';
import { remedyOf } from '../core/remedy';
import { flagOf, labelOf } from '../model/facts';
import type { SagaRecord } from '../model/record';
import { explainSaga } from './explain-saga';
import { explainStep } from './explain-step';
import type { Explanation } from './remedies';
import { withSeen, seenOf } from './seen';

const naming = ({ receiver }: { receiver?: string | undefined }) => (receiver ? { receiver } : {});

export interface Explained {
  attention: Attention;
  flag: Flag;
}

export const explain = (found: SagaRecord, schema: string): Attention[] =>
  explainEach(found, schema).map(({ attention }) => attention);

/** Those of its steps, and then its own. */
export function explainEach(found: SagaRecord, schema: string): Explained[] {
  const { saga, steps } = found;
  const asSeen = withSeen(found);
  const present = (flag: Flag, about: object, [message, ...remedies]: Explanation): Explained => ({
    flag,
    attention: {
      reason: flag.reason,
      ...about,
      workflowId: saga.id,
      since: iso(flag.since),
      message,
      remedies: remedies.map(([when, action]) => remedyOf(when, asSeen(action, flag), schema)),
    },
  });
  // Nothing else can be done for it until its quarantine has ended, but that may take a worker.
  if (flagOf(saga, 'quarantined')) {
    const flags = saga.attention.filter(({ reason }) => reason === 'quarantined' || reason === 'unpolled');
    return flags.map((flag) => present(flag, {}, explainSaga(flag, found)));
  }
  const ofSteps = steps.flatMap((row) => {
    if (!row.attention) return [];
    const about = { step: labelOf(row), key: row.key, seen: seenOf(row), ...naming(row.terms) };
    return present(row.attention, about, explainStep(row.attention, row, found));
  });
  return [...ofSteps, ...saga.attention.map((flag) => present(flag, naming(flag), explainSaga(flag, found)))];
}
