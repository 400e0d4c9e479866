import { html } from 'hono/html';
import type { Description, StepDescription, WaitDescription } from '../../client/describe';
import type { Attention, Reason } from '../../core/attention';
import { hasWorkflow, isNotice } from '../../core/identity';
import { isOnStep, type Remedy } from '../../core/remedy';
import { choiceIn, CHOICES, markOf } from '../choices';
import { link, sagaLink, type Query } from '../links';
import {
  about,
  ago,
  at,
  badges,
  banner,
  copyable,
  facts,
  idLink,
  json,
  keysOf,
  lineList,
  nothing,
  sagaName,
  section,
  table,
  type Content,
  type Html,
} from '../views/parts';
import { stopOf } from '../views/stops';
import { actionWords, failureWords, settled, story } from '../views/story';
import { timeline } from '../views/timeline';
import { openFamily, planFor, sagaIfAny, type Page, type ShownSaga, type Visit } from '../visit';
import {
  callWords,
  isLossOfOne,
  isQuarantined,
  keyOf,
  kindOf,
  labelWords,
  plain,
  readable,
  reasonWords,
  statusesOf,
} from '../words';

/** A button that leads to an action's form. A person who can only look gets none. */
type Offer = (label: string, query: Query) => Content;

/** It goes by how the saga stands now, since the page keeps itself current. */
function outcomeBanner(outcome: string | undefined, saga: Description): Content {
  if (outcome === 'repeated') return banner('plain', 'That had been done already, so nothing changed.');
  const stop = outcome === 'stop' && stopOf(saga);
  if (stop) return banner('care', 'Your request is recorded, but the saga has not been rolled back. Here is why.');
  return (outcome === 'done' || outcome === 'stop') && banner('good', 'Your action is recorded.');
}

const offerOf = (remedy: Remedy, offer: Offer): Content =>
  offer(CHOICES[choiceIn(remedy)].label, {
    remedy: markOf(remedy),
    approval: 'approval' in remedy.options ? remedy.options.approval : undefined,
  });

/** Their messages are about the saga's code or its workers, and say nothing that support could use. */
const FOR_ENGINEERS = new Set<Reason>([
  'stuck',
  'step-changed',
  'input-mismatch',
  'outdated-run',
  'unasked',
  'lost-race',
  'no-services',
  'step-unpolled',
  'other-ledger',
  'unreadable',
]);

function attentionCard(
  { reason, step, key, receiver, since, message, remedies }: Attention,
  saga: Description,
  offer: Offer,
): Html {
  const call = saga.steps.find((row) => row.key === key);
  const said = plain((call?.failure ?? call?.errors.at(-1))?.message ?? '');
  const line = (remedy: Remedy): Html => {
    const other = saga.steps.find((row) => row.key === remedy.target && row.key !== key);
    const isChilds = isOnStep(remedy.action) && !saga.steps.some((row) => row.key === remedy.target);
    return html`<li class="choice">
      <span
        >${other && html`<b>${labelWords(other.label)}</b>: `}${readable(remedy.when)}.
        ${isChilds && html`<a href="${link('search', { q: remedy.target })}">See that effect</a>`}</span
      >${offerOf(remedy, offer)}
    </li>`;
  };
  const words = FOR_ENGINEERS.has(reason)
    ? 'The cause is in the application’s code or set-up. Pass this page on to an engineer, who can say which remedy fits.'
    : readable(message);
  return html`<section class="card care" id="attention-${key ?? reason}">
    <div>
      <h2>${reasonWords(reason)}</h2>
      <p class="soft small">${ago(since)}${about({ step, receiver })}</p>
    </div>
    <p>${words} ${reason.startsWith('receiver-') && html`<a href="${link('health')}">See the receivers</a>.`}</p>
    ${call && facts([...keysOf(call), ['Last error', said]])}
    ${
      remedies.length > 0 &&
      html`<ul class="lines">
        ${remedies.map(line)}
      </ul>`
    }
    <details id="said-${key ?? reason}" class="soft small">
      <summary>For an engineer</summary>
      <p><code>${reason}</code>: ${plain(message)}</p>
    </details>
  </section>`;
}

const approvalCard = (
  { name, since, expiresAt, remedies = [] }: WaitDescription,
  saga: Description,
  offer: Offer,
): Html =>
  html`<section class="card busy">
    <div class="row spread">
      <div>
        <h2>Waiting for the approval ${name}</h2>
        <p class="soft small">
          Asked ${ago(since)}${expiresAt && html`, and times out ${ago(expiresAt)}`}.
          ${isQuarantined(saga) ? 'It cannot be decided while the saga is quarantined.' : 'Its details are shown before you decide.'}
        </p>
      </div>
      <div class="row">${!isQuarantined(saga) && remedies.map((remedy) => offerOf(remedy, offer))}</div>
    </div>
  </section>`;

function whoDidWhat({ actions, steps }: Description): Html {
  const row = ({ action, target, by, why, at: time }: Description['actions'][number]): Content[] => {
    const subject =
      steps.find(({ key }) => target.startsWith(key))?.label ?? (target.startsWith('seen ') ? '' : target);
    return [
      html`${actionWords(action)}${subject && html`: <b>${labelWords(subject)}</b>`}`,
      html`<bdi>${plain(by)}</bdi>`,
      html`<bdi>${plain(why ?? '')}</bdi>`,
      html`<span class="soft small">${at(time)}</span>`,
    ];
  };
  return section('Who did what', table(['What', 'By', 'Why', 'When'], actions.map(row), ['By', 'Why']));
}

function lockTable({ locks, workflowId }: Description): Html {
  const who = (id: string | null): Content => (id === workflowId ? 'this saga' : id ? idLink(id) : 'nobody');
  const rows = locks.map(({ name, holder, waiting }) => [
    plain(name),
    who(holder),
    waiting.length > 0 ? waiting.map((id) => html`<div>${who(id)}</div>`) : 'nobody',
  ]);
  return section('Locks', table(['Lock', 'Held by', 'Waiting'], rows, ['Held by', 'Waiting']));
}

const opening = (saga: ShownSaga): Html =>
  html`<div class="stack">
    <div class="row">
      <h1>
        <span class="soft">${kindOf(saga)}</span> <bdi>${keyOf(saga)}</bdi>
        ${saga.scope && html`<span class="soft">in <bdi>${plain(saga.scope)}</bdi></span>`}
      </h1>
      ${badges(saga)}
    </div>
    ${saga.parent && html`<p>It is a child of ${idLink(saga.parent)}.</p>`}
    ${isLossOfOne(saga) && html`<p>It is about ${idLink(saga.key)}.</p>`}
    <p class="lead">${story(saga)}</p>
    ${saga.failure && html`<p><b>${saga.phase === 'running' ? 'Why it is to stop' : 'Cause'}:</b> ${failureWords(saga.failure)}</p>`}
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

const cannotBe = (done: string, why: string): Html =>
  html`<p class="soft small note"><b>It cannot be ${done} now.</b> ${readable(why)}</p>`;

/** A child is reversed as a call of its parent, so that the parent does not go on saying that it stands. */
async function throughParent(visit: Visit, child: Description, id: string, offer: Offer): Promise<Content> {
  const parent = await sagaIfAny(visit, id);
  const call = parent?.steps.findLast((step) => step.child === child.workflowId && step.direction === 'do');
  if (!parent || !call) return undefined;
  if (isQuarantined(parent)) return cannotBe('reversed', 'Its parent is quarantined after lost commits.');
  if (parent.phase === 'running')
    return cannotBe('reversed', `Its parent has not finished.${parent.pivotedAt ? '' : ' Cancel that, or wait.'}`);
  const planned = await planFor(visit, parent, { action: 'reverse', step: call.name, id: call.id });
  if (typeof planned === 'object') return offer('Reverse', { id, do: 'reverse', step: call.name, call: call.id });
  return planned && cannotBe('reversed', planned);
}

function childTable({ steps, phase, children = [] }: ShownSaga): Content {
  const all = new Set(steps.flatMap(({ child }) => child ?? [])).size;
  const notes = [
    all > children.length && `This page speaks only for these. The timeline leads to all ${all}.`,
    phase === 'completed' && children.some((child) => child.phase === 'completed') && 'To reverse one child, open it.',
  ].filter(Boolean);
  const rows = children.map((child) => [sagaName(child), badges(child)]);
  const note = notes.length > 0 && html`<p class="soft small">${notes.join(' ')}</p>`;
  return rows.length > 0 && section('Children', [table(['Child', 'Status'], rows), note]);
}

/** The button that stops or reverses the whole saga, or why there is none. The client decides. */
async function wholeAction(visit: Visit, saga: Description, offer: Offer): Promise<Content> {
  const identity = { ...saga, name: saga.saga };
  const isReversible = saga.phase === 'completed' && hasWorkflow(identity) && !saga.expired;
  if (visit.person.readOnly || (saga.phase === 'running' ? isNotice(identity) : !isReversible)) return undefined;
  if (isReversible && saga.parent && !isQuarantined(saga)) return throughParent(visit, saga, saga.parent, offer);
  const [action, label, done] = isReversible
    ? (['reverse', 'Reverse', 'reversed'] as const)
    : (['cancel', 'Cancel', 'cancelled'] as const);
  const planned = await planFor(visit, saga, { action });
  if (typeof planned === 'object')
    return saga.failure && stopOf(saga) ? cannotBe(done, 'It is being stopped already.') : offer(label, { do: action });
  return planned && cannotBe(done, planned);
}

/** A child's own page has its button, since the client must be asked about each. */
const canReverse = ({ direction, status, undo, child }: StepDescription): boolean =>
  direction === 'do' && status === 'landed' && undo === 'effect' && !child;

/** The client is asked about one step alone, which finds what rules them all out. It decides each when its form is asked for. */
async function reversible(visit: Visit, saga: Description, offer: Offer): Promise<Content> {
  const effects = saga.steps.filter(canReverse);
  const [first] = effects;
  if (!first || saga.phase !== 'completed' || saga.reversing || visit.person.readOnly) return undefined;
  const planned = await planFor(visit, saga, { action: 'reverse', step: first.name, id: first.id });
  if (typeof planned !== 'object') return undefined;
  const line = ({ label, name, id, key }: StepDescription): Html =>
    html`<li class="choice">
      <span><b>${plain(label)}</b> <span class="soft">${copyable(key, `the key of ${label}`)}</span></span>
      ${offer(`Reverse only ${plain(label)}`, { do: 'reverse', step: name, call: id })}
    </li>`;
  return section('Effects that can be reversed', lineList(effects.map(line)));
}

export async function saga(visit: Visit): Promise<Page> {
  const { values: shown, outcome, found: marked } = visit.query;
  const showValues = shown === 'shown';
  const saga = await openFamily(visit, { inputs: showValues, outputs: showValues });
  const id = saga.workflowId;
  const offer: Offer = (label, query) =>
    !visit.person.readOnly && html`<a class="button" href="${link('act', { id, ...query })}">${label}…</a>`;

  const match = saga.steps.find(({ key }) => key === marked);
  const values = html`<a
    class="button"
    href="${sagaLink(id, { values: showValues ? undefined : 'shown', found: marked })}"
    >${showValues ? 'Hide' : 'Show'} values</a
  >`;
  return {
    title: `${kindOf(saga)} ${keyOf(saga)}${saga.scope && ` in ${plain(saga.scope)}`}: ${statusesOf(saga)[0]?.[0]}`,
    live: true,
    body: html`${outcomeBanner(outcome, saga)}
      ${match && banner('busy', html`Your search matches <a href="#row-${match.key}">the ${callWords(match.label)}</a>.`)}
      <div class="choice heading">${opening(saga)} ${await wholeAction(visit, saga, offer)}</div>
      ${saga.flaggedChild && banner('care', html`It waits for ${idLink(saga.flaggedChild)}, which needs a person.`)}
      ${saga.attention.map((attention) => attentionCard(attention, saga, offer))}
      ${saga.waits.map((wait) => wait.remedies && !settled(wait, saga) && approvalCard(wait, saga, offer))}
      ${childTable(saga)}
      ${!isNotice({ ...saga, name: saga.saga }) && section('Timeline', timeline(saga, { showValues, marked }) ?? nothing('No step has been sent.'), !saga.expired && values)}
      ${await reversible(visit, saga, offer)} ${saga.actions.length > 0 && whoDidWhat(saga)}
      ${saga.locks.length > 0 && lockTable(saga)} ${section('Details', particulars(saga))}`,
  };
}
