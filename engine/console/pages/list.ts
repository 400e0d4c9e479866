import { html } from 'hono/html';
import type { ListedAttention } from '../../client/list';
import type { Found } from '../../client/search';
import { InvalidInput } from '../../core/errors';
import { filterIn, filterOf, partWords, STATUS_OPTIONS } from '../filter';
import { link, type Query, sagaLink } from '../links';
import { limitOf } from '../person';
import { hidden } from '../views/form';
import { at, badges, banner, type Content, type Html, nothing, sagaName, table } from '../views/parts';
import type { Answer, Page, Visit } from '../visit';
import { plain, reasonWords } from '../words';

const PAGE_SIZE = 50;

function sagaTable(sagas: (Found & { attention?: ListedAttention[] })[]): Html {
  const row = ({ attention: [first] = [], ...saga }: (typeof sagas)[number]): Content[] => [
    sagaName(saga, { found: saga.stepKey }),
    html`${badges(saga)} ${first && html`<span class="soft small">${reasonWords(first.reason)}</span>`}`,
    html`<span class="soft small">${at(saga.startedAt)}</span>`,
  ];
  return table(['Saga', 'Status', 'Started'], sagas.map(row));
}

function filterForm(filter: Query): Html {
  const { saga, status, scope, from, to, ...others } = filter;
  const option = ([value, [words]]: [string, [string, string]]): Html =>
    html`<option value="${value}" ${value === status && html`selected`}>${words}</option>`;
  const other = ([name, value]: [string, string | undefined]): Html =>
    html`<a
      class="badge busy"
      href="${link('list', { ...filter, [name]: undefined })}"
      aria-label="Stop filtering by ${name}"
      >${partWords([name, value])} ×</a
    >`;
  return html`<form class="card" aria-label="Filter">
    ${hidden({ view: 'list', ...others })}
    <div class="filters">
      <label>Saga <input name="saga" value="${saga}" placeholder="Any" autocapitalize="off" /></label>
      <label
        >Status
        <select name="status">
          <option value="">Any</option>
          ${STATUS_OPTIONS.map(option)}
        </select></label
      >
      <label>Started from <input name="from" type="date" value="${from}" /></label>
      <label>Through <input name="to" type="date" value="${to}" /></label>
      <label>Scope <input name="scope" value="${scope}" placeholder="Any" autocapitalize="off" /></label>
      <button>Filter</button>
    </div>
    ${Object.keys(others).length > 0 && html`<div class="row">${Object.entries(others).map(other)}</div>`}
  </form>`;
}

export async function list(visit: Visit): Promise<Page> {
  const { sagas, person, query } = visit;
  const filter = filterIn(query);
  const isFiltered = Object.keys(filter).length > 0;
  const page = (content: Content, canAct = false): Page => ({
    title: 'Sagas',
    body: html`<div class="row spread">
        <h1>Sagas</h1>
        ${canAct && html`<a class="button" href="${link('group', filter)}">Act on these</a>`}
      </div>
      <div class="stack">${filterForm(filter)}${content}</div>`,
  });

  try {
    const found = await sagas.list({ ...filterOf(visit), limit: PAGE_SIZE, after: query.after });
    if (found.sagas.length === 0) {
      const all = html`No saga matches. <a href="${link('list')}">See them all</a>.`;
      return page(nothing(isFiltered || query.after ? all : 'No saga has been started yet.'));
    }
    const paging = html`<nav class="row" aria-label="More sagas">
      ${query.after && html`<a class="button" href="${link('list', filter)}">Newest</a>`}
      ${found.next && html`<a class="button" rel="next" href="${link('list', { ...filter, after: found.next })}">Older</a>`}
    </nav>`;
    return page([sagaTable(found.sagas), paging], isFiltered && !person.readOnly);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return { ...page(banner('bad', error.message)), status: 400 };
  }
}

export async function search({ sagas, person, query: { q = '' } }: Visit): Promise<Answer> {
  if (!q.trim()) return link('list');
  const found = await sagas.search(q, { ...limitOf(person), near: true });
  const [first, second] = found;
  if (first && !second && !first.isNear) return sagaLink(first.workflowId, { found: first.stepKey });
  const { key, reference } = found.at(-1) ?? {};
  const all =
    found.length >= PAGE_SIZE &&
    html`<p><a href="${link('list', reference ? { reference } : { key })}">These are the newest. See them all</a></p>`;
  const near = first?.isNear && banner('care', 'Nothing matches exactly. Did you mean one of these?');
  const none = html`Nothing was found by that key, id or reference. An id from a receiver must be whole, and is found
    only if its step gives it as a reference, while the saga’s values are kept. The id from an undo, such as its
    refund’s, is never found: search for the payment or the order instead. You can also
    <a href="${link('list')}">look by date or status</a>.`;
  return {
    title: 'Search',
    body: html`<h1>Search for <bdi>${plain(q)}</bdi></h1>
      ${first ? [near, sagaTable(found), all] : nothing(none)}`,
  };
}
