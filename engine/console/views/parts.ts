// The pieces that pages share. `html` escapes every value that is put into it, and nothing here turns that off.
import { html } from 'hono/html';
import type { Summary } from '../../client/summary';
import { sagaLink } from '../links';
import { dateTime, fromNow, kindOf, plain, type Status, type Tone } from '../words';

export type Html = ReturnType<typeof html>;
export type Content = Html | string | number | false | undefined | Content[];

export const badge = ([words, tone]: Status): Html => html`<span class="badge ${tone}">${words}</span>`;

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

export const sagaName = (saga: Pick<Summary, 'workflowId' | 'saga' | 'key' | 'scope'>): Html =>
  html`<span
    ><a href="${sagaLink(saga.workflowId)}"
      >${kindOf(saga)} <b><bdi>${plain(saga.key)}</bdi></b></a
    >
    ${saga.scope && html`<span class="soft small">in <bdi>${plain(saga.scope)}</bdi></span>`}</span
  >`;

export const sagaId = (id: string): Html => html`<a href="${sagaLink(id)}">${id}</a>`;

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

export const nothing = (words: Content): Html => html`<div class="card"><p class="soft">${words}</p></div>`;
