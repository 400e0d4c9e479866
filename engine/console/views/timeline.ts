// A saga's calls, attempts and waits, each on a row that opens to show its facts.
import { html } from 'hono/html';
import type { AttemptDescription, Description, StepDescription, WaitDescription } from '../../client/describe';
import { stepLabel } from '../../core/text';
import { count, duration, labelWords, plain, type Status } from '../words';
import { at, badge, type Content, copyable, facts, type Html, json, idLink } from './parts';
import { axis, type Mark, sample, scaleOf, track } from './scale';
import { hasTimedOut, HINDRANCES } from './story';

interface Row {
  /** The same on every load, so that a row which is open stays open. */
  id: string;
  label: string;
  status: Status;
  from: number;
  /** Absent where the ledger does not say when it ended. */
  to: number | undefined;
  marks: Mark[];
  details: Content;
}

interface TimelineOptions {
  showValues: boolean;
  /** The key of the step that a search has matched. */
  marked: string | undefined;
}

const STEP_STATUSES: Record<StepDescription['status'], Status> = {
  sending: ['Sending', 'busy'],
  retrying: ['Will be sent again', 'busy'],
  pending: ['Pending', 'busy'],
  'in-doubt': ['In doubt', 'care'],
  landed: ['Landed', 'good'],
  'landed-late': ['Landed late', 'care'],
  failed: ['Failed', 'bad'],
  undone: ['Undone', 'plain'],
  skipped: ['Not undone: left to a person', 'care'],
  superseded: ['Superseded', 'plain'],
  replaced: ['Closed by a person', 'plain'],
};
const UNDO_STATUSES: Partial<typeof STEP_STATUSES> = { landed: ['Landed', 'undo'], replaced: ['Given up', 'bad'] };
const CHILD_STATUSES: Partial<typeof STEP_STATUSES> = {
  pending: ['Under way', 'busy'],
  skipped: ['May not be wholly undone', 'care'],
};
const ATTEMPT_STATUSES: Record<AttemptDescription['status'], Status> = {
  running: ['Running', 'busy'],
  succeeded: ['Succeeded', 'good'],
  undoing: ['Being undone', 'undo'],
  failed: ['Failed', 'bad'],
  stopped: ['Stopped', 'plain'],
};
const WAIT_STATUSES: Record<WaitDescription['status'], Status> = {
  open: ['Waiting', 'busy'],
  answered: ['Answered', 'good'],
  expired: ['Over', 'plain'],
  withdrawn: ['Withdrawn', 'plain'],
  cancelled: ['Cancelled', 'plain'],
};
const CAUSES = {
  rollback: 'The saga did not go through.',
  attempt: 'Its attempt failed.',
  undo: 'The saga’s code undid it, or it lost a race.',
  reverse: 'A person asked to reverse its effect.',
  'late-effect': 'Its effect came after it had failed.',
};
const SIGHTINGS = {
  effect: 'found the effect',
  nothing: 'found nothing new',
  pending: 'found it undecided',
  error: 'failed',
};

const ms = Date.parse;
const point = (is: 'sent' | 'looked' | 'erred' | 'cap', iso: string | undefined): Mark[] =>
  iso ? [{ is, from: ms(iso) }] : [];
const failureOf = ({ failure }: Pick<StepDescription, 'failure'>): Content =>
  failure && `${plain(failure.message)} (${plain(failure.code)})`;

function stepRow(step: StepDescription, saga: Description, now: number, showValues: boolean): Row {
  const { startedAt, endedAt, doubtedAt, lookup, errors, effects = [] } = step;
  const [from, to] = [ms(startedAt), endedAt ? ms(endedAt) : now];
  const doubted = doubtedAt ? Math.min(ms(doubtedAt), to) : to;
  const other = saga.steps.find(({ key }) => key === (step.undoes ?? step.replaces));
  const isUndo = step.direction === 'undo';
  return {
    id: step.key,
    label: labelWords(step.label),
    status:
      (step.child && CHILD_STATUSES[step.status]) ||
      (isUndo && UNDO_STATUSES[step.status]) ||
      STEP_STATUSES[step.status],
    from,
    to,
    marks: [
      { is: 'bar', from, to: doubted },
      { is: 'doubt', from: doubted, to },
      ...point('cap', endedAt),
      ...errors.flatMap((error) => (ms(error.at) <= to ? point('erred', error.at) : [])),
      ...point('sent', step.sends > 0 ? startedAt : undefined),
      ...point('sent', step.sends > 1 ? step.resentAt : undefined),
      // The watch goes on looking long after a step has ended, which would squeeze all else into a corner.
      ...point('looked', lookup && ms(lookup.at) <= to ? lookup.at : undefined),
    ],
    details: facts([
      ['Child', step.child && idLink(step.child)],
      ['Key', copyable(step.key, `the key of ${step.label}`)],
      ['Why', step.cause && CAUSES[step.cause]],
      ['Replaces', !isUndo && other?.label],
      ['Receiver', step.receiver],
      ['In attempt', step.attempt],
      ['Began', [at(startedAt), !step.child && `, ${count(step.sends, 'send')}`]],
      ['In doubt from', doubtedAt && at(doubtedAt)],
      ['Last lookup', lookup && html`${at(lookup.at)}: ${SIGHTINGS[lookup.saw]}`],
      [
        'Last errors',
        errors.length > 0 &&
          errors.map(
            (error) =>
              html`<p>${at(error.at)}: ${plain(error.message)}${error.requests && ` (${plain(error.requests)})`}</p>`,
          ),
      ],
      ['Ended', endedAt && at(endedAt)],
      // The undo of a child is also closed when a person skips one of the child's own.
      ['Failed because', !(step.child && isUndo && step.status === 'replaced') && failureOf(step)],
      ['Undo', !isUndo && { effect: '', none: 'It needs none.', irreversible: 'It cannot be undone.' }[step.undo]],
      ['Input', step.input !== undefined && json(step.input)],
      ['Output', step.output !== undefined && json(step.output)],
      [
        'Effects',
        effects.length > 0 && (showValues ? effects.map(json) : `${effects.length}. Show values to see them.`),
      ],
    ]),
  };
}

const span = (from: number, to: number | undefined, isOpen: boolean): Mark[] => [
  { is: 'cap', from },
  ...(to === undefined ? [] : [{ is: 'thin', from, to } as const]),
  ...(to === undefined || isOpen ? [] : [{ is: 'cap', from: to } as const]),
];

/** A step that waits for its receiver before its first send has no row in the ledger yet. */
function placeRow({ key, label, receiver, why, since }: Description['waitingFor'][number], now: number): Row {
  return {
    id: key,
    label: labelWords(label),
    status: [`Waiting for ${receiver}`, why === 'busy' ? 'busy' : 'care'],
    from: ms(since),
    to: now,
    marks: span(ms(since), now, true),
    details: facts([
      ['Key', copyable(key, `the key of ${label}`)],
      ['Waiting since', at(since)],
      ['Why', `It has not been sent, because ${receiver} ${HINDRANCES[why]}.`],
    ]),
  };
}

const pivotRow = (time: string): Row => ({
  id: 'pivot',
  label: 'Pivot',
  status: ['Passed', 'plain'],
  from: ms(time),
  to: undefined,
  marks: point('cap', time),
  details: facts([
    ['Passed', at(time)],
    ['Meaning', 'From here on, a failure or a cancel does not roll the saga back.'],
  ]),
});

function attemptRow(attempt: AttemptDescription, now: number): Row {
  const { path, status, startedAt, expiresAt, endedAt } = attempt;
  const [from, to] = [ms(startedAt), endedAt ? ms(endedAt) : status === 'running' ? now : undefined];
  return {
    id: `attempt ${path}`,
    label: `Attempt ${path}`,
    status: ATTEMPT_STATUSES[status],
    from,
    to,
    marks: span(from, to, !endedAt),
    details: facts([
      ['Began', at(startedAt)],
      ['Time limit', expiresAt && at(expiresAt)],
      ['Ended', endedAt && at(endedAt)],
      ['Failed because', failureOf(attempt)],
    ]),
  };
}

function waitRow(wait: WaitDescription, saga: Description, now: number, showValues: boolean): Row {
  const { kind, name, id, status, since, expiresAt, details } = wait;
  const isDecision = ({ action, target }: Description['actions'][number]): boolean =>
    kind === 'approval' && status === 'answered' && target === name && ['approve', 'reject'].includes(action);
  const ends = [wait.answeredAt, status !== 'answered' && expiresAt, saga.endedAt].flatMap((iso) =>
    iso ? ms(iso) : [],
  );
  const from = ms(since);
  const to = status === 'open' ? now : ends.some((end) => end <= now) ? Math.max(from, Math.min(...ends)) : undefined;
  const [decision, another] = saga.actions.filter(isDecision);
  const decided: Status = decision?.action === 'approve' ? ['Approved', 'good'] : ['Rejected', 'bad'];
  return {
    id: `${kind} ${name} ${id}`,
    label: `${{ approval: 'Approval', event: 'Event', sleep: 'Pause' }[kind]} ${stepLabel(name, id)}`,
    status: decision && !another ? decided : hasTimedOut(wait, saga) ? ['Timed out', 'care'] : WAIT_STATUSES[status],
    from,
    to,
    marks: span(from, to, status === 'open'),
    details: facts([
      ['Began', at(since)],
      [kind === 'sleep' ? 'Until' : 'Time limit', expiresAt && at(expiresAt)],
      ['Answered', wait.answeredAt && at(wait.answeredAt)],
      ['Details', details !== undefined && (showValues ? json(details) : 'Show values to see them.')],
    ]),
  };
}

const LEGEND = html`<ul class="row legend soft small" aria-hidden="true">
  ${sample('sent', 'plain', 'Sent')} ${sample('erred', 'plain', 'Error')} ${sample('doubt', 'care', 'In doubt')}
  ${sample('looked', 'plain', 'Lookup')} ${sample('bar', 'undo', 'Undo')} ${sample('thin', 'plain', 'Wait or attempt')}
</ul>`;

export function timeline(saga: Description, { showValues, marked }: TimelineOptions): Html | undefined {
  const now = Date.now();
  const rows = [
    ...saga.attempts.map((attempt) => attemptRow(attempt, now)),
    ...saga.steps.map((step) => stepRow(step, saga, now, showValues)),
    ...saga.waitingFor
      .filter(({ key }) => !saga.steps.some((step) => step.key === key))
      .map((place) => placeRow(place, now)),
    ...(saga.pivotedAt ? [pivotRow(saga.pivotedAt)] : []),
    ...saga.waits.map((wait) => waitRow(wait, saga, now, showValues)),
  ].sort((a, b) => a.from - b.from);
  if (rows.length === 0) return undefined;
  const times = rows.flatMap(({ marks }) => marks.map(({ from, to = from }) => to));
  const scale = scaleOf(
    ms(saga.startedAt),
    times.reduce((a, b) => Math.max(a, b)),
  );

  const entry = ({ id, label, status, from, to, marks, details }: Row): Html =>
    html`<details
      id="row-${encodeURIComponent(id)}"
      ${id === marked && html`class="marked"`}
      ${(showValues || id === marked) && html`open`}
    >
      <summary class="moment">
        <span>${plain(label)} ${badge(status)} ${id === marked && badge(['Matches your search', 'busy'])}</span>
        ${track(marks, status[1], scale)}
        <span class="soft small">${to !== undefined && duration(to - from)}</span>
      </summary>
      <div class="stack">${details}</div>
    </details>`;
  return html`<div class="card flush timeline">
    <div class="lines">
      <div class="moment">
        <span class="soft small">Time from the start</span>${axis(scale)}<span class="soft small">Took</span>
      </div>
      ${rows.map(entry)} ${LEGEND}
    </div>
  </div>`;
}
