// Every page works without this. It keeps a page current, copies keys, and stops a form from being sent twice.
export default /* js */ `'use strict';
const EVERY_MS = 4000;
const byId = (id) => document.getElementById(id);
document.documentElement.classList.add('scripted');

// The notice of an action is for whoever took it, so it stays out of the address that they may pass on.
const source = location.href;
const address = new URL(source);
address.searchParams.delete('outcome');
if (new URL(source).searchParams.has('outcome')) history.replaceState(null, '', address);

const MOST_SKIPPED = 3;
let skipped = 0;
let served = byId('main').innerHTML;
let currentAt = new Date();

function replaceMain(next) {
  const main = byId('main');
  const nameOf = (element) =>
    [element.closest('[id]').id, element.tagName, element.getAttribute('href'), element.dataset.copy].join();
  const focused = main.contains(document.activeElement) && nameOf(document.activeElement);
  const folds = [...main.querySelectorAll('details')].map(({ id, open }) => [id, open]);
  main.replaceChildren(...next.childNodes);
  for (const [id, open] of folds) byId(id)?.toggleAttribute('open', open);
  [...main.querySelectorAll('a, button, summary')].find((one) => nameOf(one) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(source, { redirect: 'error', signal: AbortSignal.timeout(30000) });
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  const next = page.getElementById('main');
  if (!page.querySelector('[data-stepkey]')) throw new Error('Something else has answered.');
  if (document.title !== page.title) byId('said').textContent = document.title = page.title;
  if (next.innerHTML === served) return;
  // Someone who selects text gets time to copy it, but a selection that is left behind must not freeze the page.
  if (!getSelection().isCollapsed && skipped++ < MOST_SKIPPED) return;
  skipped = 0;
  served = next.innerHTML;
  replaceMain(next);
}

async function keepCurrent() {
  try {
    await refresh();
    currentAt = new Date();
    byId('stale').hidden = true;
  } catch {
    const time = currentAt.toISOString().slice(11, 19);
    byId('stale').textContent = 'The console does not answer. This page is as it was at ' + time + ' UTC.';
    byId('stale').hidden = false;
  }
  setTimeout(keepCurrent, EVERY_MS);
}
if ('live' in document.body.dataset) setTimeout(keepCurrent, EVERY_MS);

document.addEventListener('click', async ({ target }) => {
  const button = target.closest('[data-copy]');
  if (!button) return;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    byId('said').textContent = button.textContent = 'Copied';
    setTimeout(() => (button.textContent = 'Copy'), 1500);
  } catch {
    // A browser gives no clipboard to a page that came over plain HTTP from another machine.
    getSelection().selectAllChildren(button.previousElementSibling);
  }
});

document.addEventListener('submit', (event) => {
  const form = event.target;
  if (form.method !== 'post') return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = 'true';
});
addEventListener('pageshow', () => [...document.forms].forEach((form) => (form.ariaBusy = null)));

document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target.matches('input, textarea, select')) return;
  event.preventDefault();
  byId('q')?.focus();
});
`;
