import { html } from 'hono/html';
import type { Check } from '../../client/doctor';
import { ASSETS } from '../assets';
import { link, type View } from '../links';
import type { Page, Visit } from '../visit';
import { listed, plain } from '../words';
import { banner, type Html } from './parts';

const PAGES: [View, string][] = [
  ['home', 'Needs a person'],
  ['list', 'Sagas'],
  ['health', 'Health'],
];

function navigation({ person: { name, readOnly, scopes }, query: { view = 'home', q } }: Visit): Html {
  const who = [name, scopes && (listed([...scopes]) || 'no scopes'), readOnly && 'read only'].filter(Boolean);
  return html`<nav class="pages" aria-label="Pages">
      ${PAGES.map(([to, words]) => html`<a href="${link(to)}" ${to === view && html`aria-current="page"`}>${words}</a>`)}
    </nav>
    <form role="search">
      <input type="hidden" name="view" value="search" />
      <input
        id="q"
        name="q"
        type="search"
        value="${q}"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search by key, workflow id or step key"
        autocomplete="off"
        autocapitalize="off"
        spellcheck="false"
      />
    </form>
    <span class="who soft small">${plain(who.join(' · '))}</span>`;
}

const TEMPORAL_AWAY = banner(
  'bad',
  html`<b>Temporal is not available.</b> Workflows stand still until it is back. These pages read the ledger, which does
    not need it.`,
);

export const layout = ({ title, body, live }: Page, visit: Visit | undefined, checks: Check[] = []): Html =>
  html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · stepkey</title>
        <link rel="icon" href="${ASSETS.icon.href}" />
        <link rel="stylesheet" href="${ASSETS.style.href}" />
        <script defer src="${ASSETS.script.href}"></script>
      </head>
      <body data-stepkey ${live && html`data-live`}>
        <a class="skip" href="#main">Skip to the content</a>
        <header class="top">
          <div><span class="brand">stepkey</span>${visit && navigation(visit)}</div>
        </header>
        <p id="stale" class="banner bad" role="alert" hidden></p>
        <main id="main" tabindex="-1">
          ${checks.some(({ name, status }) => name === 'Temporal' && status === 'failed') && TEMPORAL_AWAY} ${body}
        </main>
        <p id="said" class="unseen" role="status"></p>
      </body>
    </html>`;
