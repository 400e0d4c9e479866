// This folder puts attention into plain words, with the commands that resolve it. No user's value may appear here,
// because this text goes to pagers.
import type { Attention, Flag } from '../core/attention';
import { iso } from '../core/duration';
import { isNotice } from '../core/identity';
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

const OUTDATED =
  'The ledger may have lost commits, and this saga has not been put back yet, so it may have moved on. Do nothing by hand. Look again when a reconciler has visited it, within a few minutes.';

/** Such an attention offers no remedy. The command would be refused, but only after its work by hand had been done. */
const mayBeOutdated = ({ saga }: SagaRecord, { reason }: Flag): boolean =>
  saga.needsRecovery && !isNotice(saga) && reason !== 'quarantined' && reason !== 'unpolled';

/** For someone who looks at the saga. */
export const explain = (found: SagaRecord, schema: string): Attention[] =>
  explainAll(found, schema).map(({ attention, flag }) =>
    mayBeOutdated(found, flag) ? { ...attention, message: OUTDATED, remedies: [] } : attention,
  );

/** What a person may be paged for. */
export const toTell = (found: SagaRecord, schema: string): Explained[] =>
  explainAll(found, schema).filter(({ flag }) => !mayBeOutdated(found, flag));

/** Those of its steps, and then its own. */
function explainAll(found: SagaRecord, schema: string): Explained[] {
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
