import { html } from 'hono/html';
import type { Description, StepDescription, WaitDescription } from '../../client/describe';
import type { Attention } from '../../core/attention';
import { hasWorkflow, isNotice } from '../../core/identity';
import type { Remedy } from '../../core/remedy';
import { choiceIn, CHOICES, markOf } from '../choices';
import { link, type Query, sagaLink } from '../links';
import {
  ago,
  at,
  badge,
  banner,
  type Content,
  copyable,
  facts,
  type Html,
  json,
  nothing,
  sagaId,
  section,
  table,
} from '../views/parts';
import { actionWords, failureWords, settled, story } from '../views/story';
import { timeline } from '../views/timeline';
import { openSaga, type Page, type ShownSaga, type Visit } from '../visit';
import { kindOf, plain, reasonWords, SAGA_STATUSES } from '../words';

/** A button that leads to an action's form. A person who can only look gets none. */
type Offer = (label: string, query: Query) => Content;

const OUTCOMES = new Map([
  ['done', 'Your action is recorded.'],
  ['repeated', 'That had been done already, so nothing changed.'],
  [
    'deferred',
    'Your action is recorded. A step that cannot be undone is unsettled, and the saga is rolled back only if that step does not land.',
  ],
]);

const offerOf = (remedy: Remedy, offer: Offer): Content =>
  offer(CHOICES[choiceIn(remedy)].label, { remedy: markOf(remedy) });

function attentionCard(
  { reason, step, key, receiver, since, message, remedies }: Attention,
  saga: Description,
  offer: Offer,
): Html {
  const call = saga.steps.find((row) => row.key === key);
  const said = plain((call?.failure ?? call?.errors.at(-1))?.message ?? '');
  const line = (remedy: Remedy): Html => {
    const other = saga.steps.find((row) => row.key === remedy.target && row.key !== key);
    return html`<li class="choice">
      <span>${other && html`<b>${other.label}</b>: `}${remedy.when}.</span>${offerOf(remedy, offer)}
    </li>`;
  };
  return html`<section class="card care" id="attention-${key ?? reason}">
    <div>
      <h2>${reasonWords(reason)}</h2>
      <p class="soft small">
        ${ago(since)}${step && html` · step <b>${step}</b>`}${receiver && html` · receiver <b>${receiver}</b>`} ·
        ${reason}
      </p>
    </div>
    <p>${plain(message)}</p>
    ${facts(
      call?.undoes
        ? [
            ['Effect’s key', copyable(call.undoes, 'the effect’s key')],
            ['Undo’s key', copyable(call.key, 'the undo’s key')],
            ['Last error', said],
          ]
        : [
            ['Key', key && copyable(key, 'the key to look for')],
            ['Last error', said],
          ],
    )}
    ${
      remedies.length > 0 &&
      html`<ul class="lines">
        ${remedies.map(line)}
      </ul>`
    }
  </section>`;
}

const approvalCard = ({ name, since, expiresAt, remedies = [] }: WaitDescription, offer: Offer): Html =>
  html`<section class="card busy">
    <div class="row spread">
      <div>
        <h2>Waiting for the approval ${name}</h2>
        <p class="soft small">
          Asked ${ago(since)}${expiresAt && html`, and times out ${ago(expiresAt)}`}. Its details are shown before you
          decide.
        </p>
      </div>
      <div class="row">${remedies.map((remedy) => offerOf(remedy, offer))}</div>
    </div>
  </section>`;

function whoDidWhat({ actions, steps }: Description): Html {
  const row = ({ action, target, by, why, at: time }: Description['actions'][number]): Content[] => {
    const subject =
      steps.find(({ key }) => target.startsWith(key))?.label ?? (target.startsWith('seen ') ? '' : target);
    return [
      html`${actionWords(action)}${subject && html`: <b>${plain(subject)}</b>`}`,
      html`<bdi>${plain(by)}</bdi>`,
      html`<bdi>${plain(why ?? '')}</bdi>`,
      html`<span class="soft small">${at(time)}</span>`,
    ];
  };
  return section('Who did what', table(['What', 'By', 'Why', 'When'], actions.map(row), ['By', 'Why']));
}

function lockTable({ locks, workflowId }: Description): Html {
  const who = (id: string | null): Content => (id === workflowId ? 'this saga' : id ? sagaId(id) : 'nobody');
  const rows = locks.map(({ name, holder, waiting }) => [
    plain(name),
    who(holder),
    waiting.length > 0 ? waiting.map((id) => html`<div>${who(id)}</div>`) : 'nobody',
  ]);
  return section('Locks', table(['Lock', 'Held by', 'Waiting'], rows, ['Held by', 'Waiting']));
}

const opening = (saga: Description): Html =>
  html`<div class="stack">
    <div class="row">
      <h1><span class="soft">${kindOf(saga)}</span> <bdi>${plain(saga.key)}</bdi></h1>
      ${badge(SAGA_STATUSES[saga.status])}
    </div>
    <p class="lead">${story(saga)}</p>
    ${saga.failure && html`<p><b>Cause:</b> ${failureWords(saga.failure)}</p>`}
    ${saga.expired && html`<p class="soft">Its inputs, outputs and errors are no longer kept.</p>`}
  </div>`;

const particulars = (saga: ShownSaga): Html =>
  html`<div class="card" id="particulars">
    ${facts([
      ['Business key', copyable(saga.key, 'the business key')],
      ['Workflow id', copyable(saga.workflowId, 'the workflow id')],
      ['Scope', saga.scope && html`<a href="${link('list', { scope: saga.scope })}">${plain(saga.scope)}</a>`],
      ['Started', at(saga.startedAt)],
      ['Ended', saga.endedAt && at(saga.endedAt)],
      [
        'Workflow',
        saga.host === 'caller'
          ? 'None. It is only in the ledger.'
          : html`<a href="${saga.uiUrl}" rel="noreferrer">Open in the Temporal UI</a>
              <span class="soft">· task queue ${plain(saga.taskQueue)}</span>`,
      ],
      ['Input', saga.input !== undefined && json(saga.input)],
      ['Output', saga.output !== undefined && json(saga.output)],
    ])}
  </div>`;

export async function saga(visit: Visit): Promise<Page> {
  const showValues = visit.query.values === 'shown';
  const saga = await openSaga(visit, { inputs: showValues, outputs: showValues });
  const { workflowId: id, phase } = saga;
  const offer: Offer = (label, query) =>
    !visit.person.readOnly && html`<a class="button" href="${link('act', { id, ...query })}">${label}…</a>`;

  // These only leave out buttons that would lead nowhere. The client decides, when the form is asked for.
  const identity = { ...saga, name: saga.saga };
  const canReverse = ({ direction, status, undo }: StepDescription): boolean =>
    hasWorkflow(identity) &&
    phase === 'completed' &&
    !saga.expired &&
    direction === 'do' &&
    status === 'landed' &&
    undo === 'effect';
  const canCancel = phase === 'running' && !isNotice(identity);
  const actionsOn = (step: StepDescription): Content =>
    canReverse(step) &&
    html`<div>${offer(`Reverse only ${step.label}`, { do: 'reverse', step: step.name, call: step.id })}</div>`;

  const buttons = [
    canCancel && offer('Cancel', { do: 'cancel' }),
    saga.steps.some(canReverse) && offer('Reverse', { do: 'reverse' }),
  ];

  const outcome = OUTCOMES.get(visit.query.outcome ?? '');
  const values = html`<a class="button" href="${sagaLink(id, { values: showValues ? undefined : 'shown' })}"
    >${showValues ? 'Hide' : 'Show'} values</a
  >`;
  return {
    title: `${kindOf(saga)} ${plain(saga.key)}: ${SAGA_STATUSES[saga.status][0]}`,
    live: true,
    body: html`${outcome && banner('good', outcome)}
      <div class="choice heading">
        ${opening(saga)}
        <div class="row">${buttons}</div>
      </div>
      ${saga.attention.map((attention) => attentionCard(attention, saga, offer))}
      ${saga.waits.map((wait) => wait.remedies && !settled(wait, saga) && approvalCard(wait, offer))}
      ${section('Timeline', timeline(saga, { showValues, actionsOn }) ?? nothing('No step has been sent.'), !saga.expired && values)}
      ${saga.actions.length > 0 && whoDidWhat(saga)} ${saga.locks.length > 0 && lockTable(saga)}
      ${section('Details', particulars(saga))}`,
  };
}
