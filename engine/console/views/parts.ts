// The pieces that pages share. `html` escapes every value that is put into it, and nothing here turns that off.
import { html } from 'hono/html';
import type { Summary } from '../../client/summary';
import { NOTICE_PREFIX } from '../../core/identity';
import { type Query, sagaLink } from '../links';
import {
  dateTime,
  fromNow,
  keyOf,
  kindOf,
  plain,
  callWords,
  type Status,
  statusesOf,
  type Tone,
  unescaped,
  type Around,
} from '../words';

export type Html = ReturnType<typeof html>;
export type Content = Html | string | number | false | undefined | Content[];

export const badge = ([words, tone]: Status): Html => html`<span class="badge ${tone}">${words}</span>`;

export const badges = (saga: Summary & Around): Html[] => statusesOf(saga).map((status) => html`${badge(status)} `);

export const banner = (tone: Tone, content: Content): Html =>
  html`<p class="banner ${tone}" role="${tone === 'bad' ? 'alert' : 'status'}">${content}</p>`;

export const ago = (iso: string): Html => html`<time datetime="${iso}" title="${dateTime(iso)}">${fromNow(iso)}</time>`;

export const at = (iso: string): Html => html`<time datetime="${iso}" title="${fromNow(iso)}">${dateTime(iso)}</time>`;

export const copyable = (text: string, what: string): Html =>
  html`<code>${plain(text)}</code
    ><button type="button" class="copy" data-copy="${text}" aria-label="Copy ${what}">Copy</button>`;

/** Never shortened, since a decision may rest on it. */
export const json = (value: unknown): Html =>
  html`<pre>
${JSON.stringify(value ?? null, null, 2)
      .split('\n')
      .map(plain)
      .join('\n')}</pre>`;

/** Leaves out each fact that has no value. */
export const facts = (pairs: [name: string, value: Content][]): Html =>
  html`<dl class="facts">
    ${pairs.map(
      ([name, value]) =>
        value &&
        html`<dt>${name}</dt>
          <dd>${value}</dd>`,
    )}
  </dl>`;

/** A receiver knows an effect by the effect's key, so an undo has both. */
export function keysOf(step: { key: string; undoes?: string | undefined } | undefined): [string, Content][] {
  if (!step?.undoes) return [['Key', step && copyable(step.key, 'the key to look for')]];
  return [
    ['Effect’s key', copyable(step.undoes, 'the effect’s key')],
    ['Undo’s key', copyable(step.key, 'the undo’s key')],
  ];
}

/** Follows the first words of a line about an attention. */
export const about = ({ step, receiver }: { step?: string | undefined; receiver?: string | undefined }): Content => [
  step && html` · ${callWords(step)}`,
  receiver && html` · receiver ${receiver}`,
];

export const sagaName = (saga: Pick<Summary, 'workflowId' | 'saga' | 'key' | 'scope'>, query?: Query): Html =>
  html`<span
    ><a href="${sagaLink(saga.workflowId, query)}"
      >${kindOf(saga)} <b><bdi>${keyOf(saga)}</bdi></b></a
    >
    ${saga.scope && html`<span class="soft small">in <bdi>${plain(saga.scope)}</bdi></span>`}</span
  >`;

/** As `sagaName`, where only the id is known. */
export function idLink(id: string): Html {
  const [first = '', ...rest] = id.split('/').map(unescaped);
  const [scope, saga = '', ...key] =
    rest.length === 2 && !id.startsWith(NOTICE_PREFIX) ? [first, ...rest] : ['', first, ...rest];
  // A long id is cut short, and ends in a hash.
  if (id.includes('~')) return html`<a href="${sagaLink(id)}">${plain(unescaped(id.replace(/~.*/, '…')))}</a>`;
  return sagaName({ workflowId: id, saga, key: key.join('/'), scope });
}

export const section = (title: string, content: Content, aside?: Content): Html =>
  html`<section>
    <div class="row spread">
      <h2>${title}</h2>
      ${aside}
    </div>
    ${content}
  </section>`;

/** At a phone's width the headings are hidden, so each of the `labelled` columns repeats its own. */
export const table = (headings: string[], rows: Content[][], labelled: string[] = []): Html => {
  const cell = (content: Content, column: number): Html =>
    content !== undefined && labelled.includes(headings[column] ?? '')
      ? html`<td data-label="${headings[column]}">${content}</td>`
      : html`<td>${content}</td>`;
  return html`<div class="card flush">
    <table>
      <thead>
        <tr>
          ${headings.map((heading) => html`<th scope="col">${heading}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          (cells) =>
            html`<tr>
              ${cells.map(cell)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
};

export const lineList = (lines: Content): Html =>
  html`<div class="card flush">
    <ul class="lines">
      ${lines}
    </ul>
  </div>`;

export const nothing = (words: Content): Html => html`<div class="card"><p class="soft">${words}</p></div>`;
