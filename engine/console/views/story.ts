// What happened to a saga, in a few sentences that can be passed on to a customer.
import type { Description, StepDescription, WaitDescription } from '../../client/describe';
import type { Reason } from '../../core/attention';
import { CHILD_PREFIX, isChildName } from '../../core/children';
import { isNotice } from '../../core/identity';
import type { Caveat, Failure } from '../../core/outcome';
import { REVERSAL_REFUSED } from '../../core/remedy';
import { stepLabel } from '../../core/text';
import {
  callWords,
  dateTime,
  duration,
  fromNow,
  isQuarantined,
  labelWords,
  listed,
  plain,
  type Around,
} from '../words';
import { stopOf } from './stops';

const ACTIONS = new Map([
  ['resolve landed', 'Recorded as landed'],
  ['report landed', 'Reported as landed'],
  ['report refused', 'Reported as refused'],
  ['resolve not-landed', 'Recorded as not landed'],
  ['retry', 'Retried'],
  ['skip', 'Skipped'],
  ['resume', 'Resumed'],
  ['resume anyway', 'Resumed anyway'],
  ['undo', 'Asked to roll back'],
  ['cancel', 'Asked to cancel'],
  ['move', 'Moved'],
  ['acknowledge', 'Acknowledged'],
  ['reverse', 'Asked to reverse'],
  [REVERSAL_REFUSED, 'Refused to reverse'],
  ['approve', 'Approved'],
  ['reject', 'Rejected'],
  ['erase', 'Erased its values'],
  ['restored', 'Declared a restore'],
]);

/** A message may have its code in it already. */
export const failureWords = ({ message, code }: Failure): string =>
  plain(message.includes(`(${code})`) ? message : `${message} (${code})`);

export const actionWords = (action: string): string => ACTIONS.get(action) ?? action;

/** A wait also expires when its saga stops going forward, which is no timeout. */
export const hasTimedOut = ({ kind, status, expiresAt }: WaitDescription, { endedAt }: Description): boolean =>
  kind !== 'sleep' &&
  (status === 'open' || status === 'expired') &&
  Date.parse(expiresAt ?? '') <= (endedAt ? Date.parse(endedAt) : Date.now());

/** Why what a person was shown is no longer offered. The last action may be their own, from a form that was sent twice. */
export function whatChanged(saga: Description, approval: string | undefined): string {
  const wait = saga.waits.findLast(({ kind, name }) => kind === 'approval' && name === approval);
  if (wait?.expiresAt && hasTimedOut(wait, saga))
    return `The approval ${wait.name} timed out at ${dateTime(wait.expiresAt)}, so it can no longer be decided.`;
  const last = saga.actions.at(-1);
  const what =
    last && ` The last action on it was: ${actionWords(last.action)}, by ${plain(last.by)}, ${fromNow(last.at)}.`;
  return `The saga has moved on since you looked, so nothing was changed.${what ?? ''}`;
}

/** An approval stays open in the ledger until its workflow has heard. This says what the workflow is going to hear. */
export function settled(wait: WaitDescription, { waits, actions }: Description): string | undefined {
  const { kind, name, status, since, expiresAt } = wait;
  if (kind !== 'approval' || status !== 'open') return undefined;
  // An action has only the name, so among several approvals of that name it could be for any.
  const isAlone = waits.every((other) => other === wait || other.kind !== kind || other.name !== name);
  const decision = actions.find(
    ({ action, target, at }) => isAlone && ['approve', 'reject'].includes(action) && target === name && at >= since,
  );
  if (decision) return `was ${actionWords(decision.action).toLowerCase()}`;
  return expiresAt && Date.parse(expiresAt) <= Date.now() ? 'has timed out' : undefined;
}

const waitWords = ({ kind, name }: WaitDescription): string =>
  ({ approval: `the approval ${name}`, event: `the event ${name}`, sleep: `the pause ${name} to end` })[kind];

function opening(saga: Description & Around): string {
  const { phase, status, startedAt, endedAt = startedAt, reversing, reversed, waits, locks, workflowId } = saga;
  const took = duration(Date.parse(endedAt) - Date.parse(startedAt));
  const hindrance = status === 'attention' ? 'needs a person' : saga.flaggedChild && 'is held up';
  if (phase === 'compensated') {
    const isPartly = [saga, ...(saga.children ?? [])].some(({ caveats }) => caveats);
    return `It did not go through, and was ${isPartly ? 'partly ' : ''}rolled back after ${took}.`;
  }
  if (phase === 'compensating')
    return `It did not go through, and ${hindrance ? `its rollback ${hindrance}` : 'is being rolled back'}.`;
  if (phase === 'reversed') return `It completed in ${took}, and was reversed later.`;
  if (phase === 'completed') {
    if (reversing)
      return `It completed in ${took}, and ${hindrance ? `its reversal ${hindrance}` : 'is now being reversed'}.`;
    const calls = listed(reversed.map(({ step, id }) => labelWords(stepLabel(step, id))));
    return `It completed in ${took}${calls && `, and a person had ${calls} reversed later`}.`;
  }
  // Its ending may have been among the lost commits.
  if (isQuarantined(saga)) return 'The ledger has no ending for it, and it needs a person.';
  if (hindrance) return `It has not finished, and ${hindrance}.`;
  const awaited = [
    ...waits.filter((wait) => wait.status === 'open' && !settled(wait, saga)).map(waitWords),
    ...locks.filter(({ holder }) => holder !== workflowId).map(({ name }) => `the lock ${name}`),
  ];
  return awaited.length > 0 ? `It is waiting for ${listed(awaited)}.` : 'It is under way.';
}

/** For one step, and for several. */
const FATES: [StepDescription['status'][], string, string][] = [
  [['landed', 'landed-late'], 'has taken effect', 'have taken effect'],
  [['undone'], 'took effect and was undone', 'took effect and were undone'],
  [
    ['skipped'],
    'took effect and was left to a person: it still stands, unless they have undone it by hand',
    'took effect and were left to a person: they still stand, unless that person has undone them by hand',
  ],
  [['failed'], 'failed', 'failed'],
  [['in-doubt'], 'may or may not have taken effect', 'may or may not have taken effect'],
  [['pending'], 'is with its receiver, which has not decided', 'are with their receivers, which have not decided'],
  [['sending', 'retrying'], 'is being tried', 'are being tried'],
];

const UNFINISHED: StepDescription['status'][] = ['failed', 'in-doubt', 'pending', 'sending', 'retrying'];

const FATES_OF_CHILDREN: typeof FATES = [
  [['landed', 'landed-late'], 'has completed', 'have completed'],
  [['undone'], 'completed and was reversed', 'completed and were reversed'],
  [['skipped'], 'completed and may not be wholly undone', 'completed and may not be wholly undone'],
  [['failed'], 'did not go through', 'did not go through'],
  [['pending', 'sending', 'retrying', 'in-doubt'], 'has not finished', 'have not finished'],
];

const fatesOf = (calls: StepDescription[], fates: typeof FATES, noun: string, nouns: string): string[] =>
  fates.flatMap(([statuses, one, several]) => {
    const names = calls
      .filter(({ status }) => statuses.includes(status))
      .map(({ name, id }) => stepLabel(name.replace(CHILD_PREFIX, ''), id));
    if (names.length === 0) return [];
    return names.length === 1 ? `The ${noun} ${listed(names)} ${one}.` : `The ${nouns} ${listed(names)} ${several}.`;
  });

const CHILD_CAVEATS: Record<Caveat, string> = {
  reversing: 'is being reversed',
  'partly-reversed': 'has been partly reversed',
  skipped: 'has an effect that was left to a person, which may still stand',
};

export const HINDRANCES: Record<Description['waitingFor'][number]['why'], string> = {
  busy: 'is at its limit',
  slowed: 'has asked for a break',
  down: 'is down',
  paused: 'is paused',
};
const MOST_QUEUED = 3;
const AFTER_LOSS = new Set<Reason>(['quarantined', 'maybe-undone', 'maybe-replaced']);

export function story(saga: Description & Around): string {
  if (isNotice({ ...saga, name: saga.saga }))
    return `This is a notice from the engine, not a saga. It is ${saga.status === 'attention' ? 'open' : 'closed'}.`;
  const calls = saga.steps.filter(({ direction }) => direction === 'do');
  const [steps, children] = [
    calls.filter(({ name }) => !isChildName(name)),
    calls.filter(({ name }) => isChildName(name)),
  ];
  // An undo that has landed is told as the fate of its step.
  const undos = saga.steps.filter(({ undoes, child, status }) => undoes && !child && UNFINISHED.includes(status));
  const fates = [
    ...fatesOf(steps, FATES, 'step', 'steps'),
    ...fatesOf(undos, FATES, 'undo of', 'undos of'),
    ...fatesOf(children, FATES_OF_CHILDREN, 'child', 'children'),
    ...(saga.children ?? []).flatMap(({ saga: name, key, caveats = [] }) =>
      caveats.length > 0
        ? `The child ${stepLabel(name, key)} ${caveats.map((one) => CHILD_CAVEATS[one]).join(' and ')}.`
        : [],
    ),
  ];
  const notes = [
    stopOf(saga),
    saga.phase === 'running' &&
      saga.pivotedAt &&
      'It is past its pivot, so a failure or a cancel no longer rolls it back.',
    (saga.mayLack || saga.attention.some(({ reason }) => AFTER_LOSS.has(reason))) &&
      'The ledger may have lost some of its record, so what follows may not be all.',
  ].filter(Boolean);
  const queued = saga.waitingFor
    .slice(0, MOST_QUEUED)
    .map(({ label, receiver, why }) => `The ${callWords(label)} waits for ${receiver}, which ${HINDRANCES[why]}.`);
  const unheard = saga.waits.flatMap((wait) => {
    const words = settled(wait, saga);
    return words ? `The approval ${wait.name} ${words}, and its workflow has yet to hear.` : [];
  });
  return plain([opening(saga), notes, unheard, fates, queued].flat().join(' '));
}
