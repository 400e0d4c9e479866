import { html } from 'hono/html';
import { InvalidInput, NotFound, StepkeyError, Unavailable } from '../../core/errors';
import { DatabaseUnavailable } from '../../ledger/failures';
import { sagaLink } from '../links';
import { hidden } from '../views/form';
import { type Content, facts } from '../views/parts';
import type { Page, Visit } from '../visit';
import { plain } from '../words';

const page = (status: Page['status'] & number, title: string, words: string, more?: Content): Page => ({
  status,
  title,
  body: html`<div class="stack narrow">
    <h1>${title}</h1>
    <p class="lead">${plain(words)}</p>
    ${more}
  </div>`,
});

export const NOT_LET_IN = page(
  403,
  'You have no access',
  'Sign in to the application that this console is part of. If it was started from a terminal, open the link that was printed there.',
);
export const READ_ONLY = page(403, 'You can only look', 'Your access is read only. Nothing was changed.');
export const FORGED = page(
  403,
  'That did not come from the console',
  'Nothing was changed. Open the console, and act from there.',
);
export const NO_PAGE = page(404, 'Not found', 'The console has no such page.');

/** So that nothing typed is lost. An action is safe to send again, since it is refused once it has been done. */
function typed({ form, query }: Visit, canRepeat: boolean): Content {
  const { why, output, to, scope } = form;
  const text = (value: string | undefined): Content => value && html`<pre>${value}</pre>`;
  return [
    why !== undefined &&
      html`<form method="post" class="card">
        <h2>What you typed</h2>
        ${facts([
          ['Why', text(why)],
          ['Output', text(output)],
          ['Task queue', text(to)],
          ['Scope', text(scope)],
        ])}
        ${
          canRepeat &&
          html`${hidden(form)}
            <div><button class="primary">Send it again</button></div>`
        }
      </form>`,
    query.view === 'act' && query.id && html`<p><a href="${sagaLink(query.id)}">See the saga as it is now</a></p>`,
  ];
}

export function problem(error: unknown, visit: Visit | undefined): Page {
  if (!visit || !(error instanceof StepkeyError)) {
    const words = 'The console met an error that it cannot explain. The log of its process has the cause.';
    return page(500, 'Something went wrong', words, visit && typed(visit, true));
  }
  if (error instanceof NotFound) return page(404, 'Not found', error.message);
  if (error instanceof InvalidInput) return page(400, 'That cannot be used', error.message, typed(visit, false));
  if (!(error instanceof Unavailable)) return page(409, 'That cannot be done now', error.message, typed(visit, false));

  const isAction = visit.form.why !== undefined;
  const next = isAction
    ? 'Your action may or may not have been recorded. It is safe to send it again.'
    : 'This page tries again by itself.';
  const isLedger = error instanceof DatabaseUnavailable;
  const title = isLedger ? 'PostgreSQL is not available' : 'Not available just now';
  const more = [
    isLedger && !visit.person.scopes && html`<p class="soft">${plain(error.message)}</p>`,
    typed(visit, true),
  ];
  const cause = isLedger ? 'The ledger is kept there, so nothing can be shown or done.' : error.message;
  // A page with a form would be replaced under the person's hands once it is back, so those are loaded by hand.
  const live = ['home', 'saga', 'health'].includes(visit.query.view ?? 'home');
  return {
    ...page(503, title, `${cause} ${isAction || live ? next : 'Load this page again in a moment.'}`, more),
    live,
  };
}
