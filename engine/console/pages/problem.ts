import { html } from 'hono/html';
import { InvalidInput, NotFound, StepkeyError } from '../../core/errors';
import { DatabaseUnavailable, mayPass } from '../../ledger/failures';
import { link, type Query, sagaLink } from '../links';
import { typed } from '../views/form';
import type { Content } from '../views/parts';
import type { Page, Visit } from '../visit';
import { plain, readable } from '../words';

const page = (status: Page['status'] & number, title: string, words: string, more?: Content): Page => ({
  status,
  title,
  body: html`<div class="stack narrow">
    <h1>${title}</h1>
    <p class="lead">${readable(words)}</p>
    ${more}
  </div>`,
});

export const notLetIn = (form: Query): Page =>
  page(
    403,
    'You have no access',
    'Sign in to the application that this console is part of. If it was started from a terminal, open the link that was printed there.',
    form.why !== undefined && [
      html`<p>Nothing was changed. Sign in from another tab, and then send this again.</p>`,
      typed(form, true),
    ],
  );
export const readOnly = ({ form }: Visit): Page =>
  page(403, 'You can only look', 'Your access is read only. Nothing was changed.', typed(form, false));
export const FORGED = page(
  403,
  'That did not come from the console',
  'Nothing was changed. Open the console, and act from there.',
);
export const NO_PAGE = page(404, 'Not found', 'The console has no such page.');

function wayBack({ query: { view, id } }: Visit): Content {
  if (view === 'act' && id)
    return html`<p><a href="${sagaLink(id)}">See the saga as it is now, and who did what</a></p>`;
  return view === 'receiver' && html`<p><a href="${link('health')}">See the receivers as they are now</a></p>`;
}

/** With no `visit`, the person has not been let in, and is told only what is wrong with their own form. */
export function problem(error: unknown, visit: Visit | undefined, form: Query = {}): Page {
  const after = (canRepeat: boolean): Content => [typed(form, canRepeat), visit && wayBack(visit)];
  if (error instanceof InvalidInput) return page(400, 'That cannot be used', error.message, after(false));
  if (!visit || !(error instanceof StepkeyError)) {
    const words = 'The console met an error that it cannot explain. The log of its process has the cause.';
    return page(500, 'Something went wrong', words, after(true));
  }
  if (error instanceof NotFound) return page(404, 'Not found', error.message, typed(form, false));
  if (!mayPass(error)) return page(409, 'That cannot be done now', error.message, after(false));

  const isAction = visit.form.why !== undefined;
  const next = isAction
    ? 'Your action may or may not have been recorded. It is safe to send it again.'
    : 'This page tries again by itself.';
  const isLedger = error instanceof DatabaseUnavailable;
  const title = isLedger ? 'PostgreSQL is not available' : 'Not available just now';
  const more = [isLedger && !visit.person.scopes && html`<p class="soft">${plain(error.message)}</p>`, after(true)];
  // A message may end in a command, and `readable` drops the whole sentence that has one.
  const cause = isLedger
    ? 'The ledger is kept there, so nothing can be shown or done.'
    : error.message.replace(/\.?$/, '.');
  // A page with a form would be replaced under the person's hands once it is back, so those are loaded by hand.
  const live = ['home', 'saga', 'health'].includes(visit.query.view ?? 'home');
  return {
    ...page(503, title, `${cause} ${isAction || live ? next : 'Load this page again in a moment.'}`, more),
    live,
  };
}
