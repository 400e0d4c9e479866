// One action on many sagas: the choice of it, what it will touch, and the doing of it.
import { html } from 'hono/html';
import type { Filter } from '../../client/filter';
import type { Result } from '../../client/perform';
import { narrowed, type Plan, type Planned } from '../../client/plan';
import { InvalidInput } from '../../core/errors';
import { isOnStep } from '../../core/remedy';
import { withoutUnset } from '../../core/unset';
import { choiceIn, choiceOf, CHOICES, isChoice, markOf, type ChoiceName } from '../choices';
import { filterIn, filterOf, partWords } from '../filter';
import { link, type Query } from '../links';
import { limitOf } from '../person';
import { actionForm, authorOf, checkWhy, field, hidden, QUEUE_FIELD, typed, type Errors } from '../views/form';
import { banner, copyable, json, lineList, nothing, section, type Content, type Html } from '../views/parts';
import { isStop, ONLY_LISTED } from '../views/stops';
import type { Page, Visit } from '../visit';
import { number } from '../words';
import { aside, groupResult, item, leaveOut, lines, shownIn, type Line } from './group-result';

/** As many as a person can look through, and as one request can act on. */
const BATCH = 200;
/** How many sagas are asked which remedies they have. */
const SAMPLE = 20;
/** No new action is begun after this, so that the person gets an answer before a proxy gives up. */
const PATIENCE_MS = 20_000;

/** `before` leads to this batch again, and `older` to the next. */
type Batch = Plan & { before?: string | undefined; older?: string | undefined };

/** `before` is a time in milliseconds. It pins a batch, so that sagas which start later do not shift it. */
function groupOf(visit: Visit): Filter {
  if (Object.keys(filterIn(visit.query)).length === 0)
    throw new InvalidInput('Say which sagas you mean: filter the list first.');
  const filter = filterOf(visit);
  const { before } = visit.query;
  return before ? { ...filter, to: new Date(Math.min(Number(before), Number(filter.to ?? Infinity))) } : filter;
}

/** Those that the action could apply to, so that a few old sagas are not hidden behind many new ones of another kind. */
function candidates(name: ChoiceName, filter: Filter): Filter {
  const choice = choiceOf(name, { approval: filter.approval });
  const [needed, wanted] = [narrowed(choice, {}).status, narrowed(choice, filter)];
  // The filter asks for another status than the action needs. An empty list of scopes matches no saga.
  return needed && needed !== wanted.status ? { ...wanted, scopes: [] } : wanted;
}

/** Plans for the newest `size` candidates only, since a filter may match millions. */
async function planBatch(visit: Visit, name: ChoiceName, size: number): Promise<Batch> {
  const filter = groupOf(visit);
  const choice = choiceOf(name, { approval: filter.approval, to: visit.form.to?.trim() });
  const { sagas, next } = await visit.sagas.list({ ...candidates(name, filter), limit: size });
  const [newest, oldest] = [sagas[0], sagas.at(-1)];
  if (!newest || !oldest) return { remedies: [], left: [] };
  const [from, to] = [Date.parse(oldest.startedAt), Date.parse(newest.startedAt) + 1];
  const plan = await visit.sagas.plan(withoutUnset(choice), { ...filter, from: new Date(from), to: new Date(to) });
  return { ...plan, before: String(to), ...(next && { older: String(from) }) };
}

const here = ({ query }: Visit, more: Query = {}): string =>
  link('group', { ...filterIn(query), do: query.do, before: query.before, ...more });

function frame(visit: Visit, title: string, content: Content): Page {
  const filter = filterIn(visit.query);
  const parts = Object.entries(filter).map((part) => html`<span class="badge plain">${partWords(part)}</span>`);
  return {
    title,
    body: html`<div class="stack">
        <h1>${title}</h1>
        <div class="row">${parts}<a class="small" href="${link('list', filter)}">See the list</a></div>
      </div>
      ${content}`,
  };
}

async function choose(visit: Visit): Promise<Page> {
  const filter = groupOf(visit);
  const hasAny = async (name: ChoiceName): Promise<boolean> =>
    (await visit.sagas.list({ ...candidates(name, filter), limit: 1 })).sagas.length > 0;
  const { sagas } = await visit.sagas.list({ ...filter, attention: true, limit: BATCH });
  const names = new Set<ChoiceName>(filter.approval && (await hasAny('approve')) ? ['approve', 'reject'] : []);
  // One saga stands for all that are held up in the same way.
  const kindOf = ({ phase, attention }: (typeof sagas)[number]): string =>
    JSON.stringify([phase, attention.map(({ reason, step }) => [reason, step])]);
  const kinds = new Map(sagas.map((saga) => [kindOf(saga), saga]));
  for (const { workflowId } of [...kinds.values()].slice(0, SAMPLE)) {
    const { attention } = await (await visit.sagas.find(workflowId)).describe();
    for (const remedy of attention.flatMap(({ remedies }) => remedies)) names.add(choiceIn(remedy));
  }
  if (filter.reason !== 'quarantined')
    for (const name of ['cancel', 'reverse'] as const) if (await hasAny(name)) names.add(name);

  const line = (name: ChoiceName): Html =>
    html`<li class="choice">
      <span>${CHOICES[name].follows}</span
      ><a class="button" href="${here(visit, { do: name })}">${CHOICES[name].label}…</a>
    </li>`;
  const choices = html`${lineList([...names].map(line))}
    <p class="soft small">You will see each saga that it touches before anything is done.</p>`;
  return frame(
    visit,
    'Act on a group',
    names.size > 0 ? section('What should be done?', choices) : nothing('There is nothing to do for these.'),
  );
}

/** Of what a posted form showed, what the engine still offers. */
async function stillOffered(visit: Visit, name: ChoiceName): Promise<Batch> {
  const shown = new Set(shownIn(visit.form).map(({ mark }) => mark));
  // Wider than what was shown, since older sagas may have come to match meanwhile.
  const { remedies } = await planBatch(visit, name, 2 * BATCH);
  const [before, older] = [visit.query.before, visit.form.older];
  return { remedies: remedies.filter((one) => shown.has(markOf(one))), left: [], before, older };
}

const olderLink = (visit: Visit, before: string): Html =>
  html`<a href="${here(visit, { before })}">Go to the older ones</a>.`;

const DEFERRED =
  'If a step that cannot be undone is in flight or in doubt, its saga is rolled back only if that step does not land.';

function preview(visit: Visit, name: ChoiceName, { remedies, left, before, older }: Batch, errors: Errors = {}): Page {
  const { label, follows } = CHOICES[name];
  const line = (one: Planned): Line => {
    const box = leaveOut(markOf(one));
    return [
      one,
      [
        aside(`${one.when}.`),
        one.key && html`<span>${copyable(one.key, 'the step’s key')}</span>`,
        'details' in one && json(one.details),
        html`<label class="tick"
          ><input type="checkbox" name="${box}" ${visit.form[box] && html`checked`} /> Leave this one out</label
        >`,
      ],
    ];
  };
  const marks = remedies.map((one) => [markOf(one), isOnStep(one.action) ? one.target : '', one.workflowId].join());
  const form = actionForm(visit, errors, {
    to: here(visit, { before }),
    fields: [
      hidden({ marks: marks.join(' '), older, shownAt: new Date().toISOString() }),
      html`<h2>${number(remedies.length)} will be touched, unless you leave them out</h2>`,
      html`<ul class="lines">
        ${remedies.map(line).map(item)}
      </ul>`,
      name === 'move' && field(QUEUE_FIELD, visit.form, errors),
    ],
    button: label,
    back: here(visit, { do: undefined }),
  });
  const because = (one: Plan['left'][number]): string =>
    one.needs === 'output' ? 'It needs an output of its own. Open it to give one.' : one.because;
  const page = frame(
    visit,
    label,
    html`<div class="stack narrow">
      <p class="lead">${follows} ${isStop(choiceOf(name, {}).action) && DEFERRED}</p>
      ${name === 'undo' && remedies.some(({ reason }) => reason === 'quarantined') && banner('care', ONLY_LISTED)}
      ${older && banner('busy', html`These are from the newest ${BATCH} that match. ${olderLink(visit, older)}`)}
      ${remedies.length > 0 ? form : [nothing('That applies to none of them.'), typed(visit.form, false)]}
      ${lines(
        `${number(left.length)} will be left alone`,
        left.map((one) => [one, aside(because(one))]),
      )}
    </div>`,
  );
  return { ...page, status: Object.keys(errors).length > 0 ? 400 : 200 };
}

export async function groupForm(visit: Visit): Promise<Page> {
  const name = visit.query.do;
  return isChoice(name) ? preview(visit, name, await planBatch(visit, name, BATCH)) : choose(visit);
}

/** Does only what the person was shown and left in, and of that only what the engine still offers. */
export async function actOnGroup(visit: Visit): Promise<Page> {
  const { sagas, person, query, form } = visit;
  if (!isChoice(query.do)) throw new InvalidInput('Choose an action first.');
  const errors = query.do === 'move' && !form.to?.trim() ? { to: 'Name a task queue.' } : checkWhy(form);
  const batch = await stillOffered(visit, query.do);
  // Someone who mends a field does not read the list again, so it must not grow.
  if (errors) return preview(visit, query.do, batch, errors);

  const remedies = batch.remedies.filter((one) => !form[leaveOut(markOf(one))]);
  const results = new Map<string, Result | undefined>(remedies.map((one) => [markOf(one), undefined]));
  await sagas.performAll(remedies, {
    ...authorOf(visit),
    ...limitOf(person),
    signal: AbortSignal.timeout(PATIENCE_MS),
    onResult: (result) => results.set(markOf(result.remedy), result),
  });
  return frame(
    visit,
    CHOICES[query.do].label,
    html`<div class="stack narrow">
      ${await groupResult(visit, choiceOf(query.do, {}).action, results)}
      ${batch.older && banner('care', html`More sagas match, and were not touched. ${olderLink(visit, batch.older)}`)}
      <div class="row">
        <a class="button" href="${link('home')}">Needs a person</a
        ><a class="button" href="${here(visit)}">See what is left</a>
      </div>
    </div>`,
  );
}
