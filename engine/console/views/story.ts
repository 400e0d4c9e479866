// What happened to a saga, in a few sentences that can be passed on to a customer.
import type { Description, StepDescription, WaitDescription } from '../../client/describe';
import { isNotice } from '../../core/identity';
import { duration, listed, plain } from '../words';

const waitWords = ({ kind, name }: WaitDescription): string =>
  ({ approval: `the approval ${name}`, event: `the event ${name}`, sleep: `the pause ${name} to end` })[kind];

function opening({
  phase,
  status,
  startedAt,
  endedAt = startedAt,
  reversing,
  actions,
  waits,
  locks,
  workflowId,
}: Description): string {
  const took = duration(Date.parse(endedAt) - Date.parse(startedAt));
  if (phase === 'compensated') return `It did not go through, and was rolled back after ${took}.`;
  if (phase === 'compensating')
    return `It did not go through, and ${status === 'attention' ? 'its rollback needs a person' : 'is being rolled back'}.`;
  if (phase === 'completed') {
    if (reversing) return `It completed in ${took}, and is now being reversed.`;
    const wasReversed = actions.some(({ action }) => action === 'reverse');
    return `It completed in ${took}${wasReversed ? ', and a person had effects of it reversed later' : ''}.`;
  }
  if (status === 'attention') return 'It has not finished, and needs a person.';
  const awaited = [
    ...waits.filter((wait) => wait.status === 'open').map(waitWords),
    ...locks.filter(({ holder }) => holder !== workflowId).map(({ name }) => `the lock ${name}`),
  ];
  return awaited.length > 0 ? `It is waiting for ${listed(awaited)}.` : 'It is under way.';
}

/** For one step, and for several. */
const FATES: [StepDescription['status'][], string, string][] = [
  [['landed', 'landed-late'], 'has taken effect', 'have taken effect'],
  [['undone'], 'took effect and was undone', 'took effect and were undone'],
  [['skipped'], 'took effect and was left to a person', 'took effect and were left to a person'],
  [['failed'], 'failed', 'failed'],
  [['in-doubt'], 'may or may not have taken effect', 'may or may not have taken effect'],
  [['pending'], 'is with its receiver, which has not decided', 'are with their receivers, which have not decided'],
  [['sending', 'retrying'], 'is being tried', 'are being tried'],
];

const HINDRANCES: Record<Description['waitingFor'][number]['why'], string> = {
  busy: 'is at its limit',
  slowed: 'has asked for a break',
  down: 'is down',
  paused: 'is paused',
};
const MOST_QUEUED = 3;

export function story(saga: Description): string {
  if (isNotice({ ...saga, name: saga.saga }))
    return `This is a notice from the engine, not a saga. It is ${saga.status === 'attention' ? 'open' : 'closed'}.`;
  const calls = saga.steps.filter(({ direction }) => direction === 'do');
  const fates = FATES.flatMap(([statuses, one, several]) => {
    const names = calls.filter(({ status }) => statuses.includes(status)).map(({ label }) => label);
    if (names.length === 0) return [];
    return names.length === 1 ? `The step ${listed(names)} ${one}.` : `The steps ${listed(names)} ${several}.`;
  });
  const queued = saga.waitingFor
    .slice(0, MOST_QUEUED)
    .map(({ label, receiver, why }) => `The step ${label} waits for ${receiver}, which ${HINDRANCES[why]}.`);
  return plain([opening(saga), ...fates, ...queued].join(' '));
}
