// The form that every action has: it asks why, and comes back with all that was typed.
import { html } from 'hono/html';
import type { Query } from '../links';
import type { Visit } from '../visit';
import { plain } from '../words';
import { type Content, facts, type Html } from './parts';

/** By the field's name. */
export type Errors = Record<string, string | undefined>;

export const hidden = (fields: Query): Html[] =>
  Object.entries(fields).map(([name, value]) => html`<input type="hidden" name="${name}" value="${value}" />`);

/** The longest that the ledger keeps. */
const LONGEST_WHY = 500;

export function checkWhy({ why = '' }: Query): Errors | undefined {
  if (!why.trim()) return { why: 'Say why, for whoever looks at this later.' };
  return why.length > LONGEST_WHY ? { why: `Shorten it to ${LONGEST_WHY} characters.` } : undefined;
}

export const authorOf = ({ person, form }: Visit): { by: string; why: string | undefined } => ({
  by: person.name,
  why: form.why?.trim(),
});

interface Field {
  name: string;
  label: string;
  hint: Content;
  isJson?: boolean;
  isOptional?: boolean;
}

export function field({ name, label, hint, isJson, isOptional }: Field, form: Query, errors: Errors): Html {
  const error = errors[name];
  const common = html`id="${name}" name="${name}" aria-describedby="${name}-hint${error && ` ${name}-error`}"
  ${!isOptional && html`required`} ${error && html`aria-invalid="true" autofocus`}`;
  // A browser drops a line break that comes first in a text area, so one is put before what was typed.
  const text = `\n${form[name] ?? ''}`;
  return html`<div class="stack tight">
    <label for="${name}">${label}</label>
    <p id="${name}-hint" class="soft small">${hint}</p>
    ${
      isJson
        ? html`<textarea ${common} class="code" rows="5" spellcheck="false" autocapitalize="off">${text}</textarea>`
        : html`<input ${common} value="${form[name]}" autocomplete="off" />`
    }
    ${error && html`<p id="${name}-error" class="error" role="alert">${plain(error)}</p>`}
  </div>`;
}

export const QUEUE_FIELD: Field = { name: 'to', label: 'Task queue', hint: 'One that a worker polls.' };

interface ActionForm {
  /** Default: this page. */
  to?: string;
  fields: Content;
  button: string;
  back: string;
}

export const actionForm = ({ person, form }: Visit, errors: Errors, { to, fields, button, back }: ActionForm): Html =>
  html`<form method="post" ${to && html`action="${to}"`} class="card">
    ${fields}
    ${field({ name: 'why', label: 'Why?', hint: `It is recorded under your name, ${plain(person.name)}.` }, form, errors)}
    <div class="row"><button class="primary">${button}</button><a class="button" href="${back}">Go back</a></div>
  </form>`;

/** For a page that cannot show the form again. An action is safe to repeat, since it is refused once it has been done. */
export function typed(form: Query, canRepeat: boolean): Content {
  const text = (value: string | undefined): Content => value && html`<pre>${value}</pre>`;
  return (
    form.why !== undefined &&
    html`<form method="post" class="card">
      <h2>What you typed</h2>
      ${facts([
        ['Why', text(form.why)],
        ['Output', text(form.output)],
        ['Task queue', text(form.to)],
        ['Scope', text(form.scope)],
      ])}
      ${canRepeat && [hidden(form), html`<div><button class="primary">Send it again</button></div>`]}
    </form>`
  );
}
