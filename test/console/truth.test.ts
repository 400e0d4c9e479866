// What the console says to someone who answers a customer, held against what the receivers have.
import { consoleHandler } from 'stepkey/console';
import { captureLogs } from '../saga/support/rig';
import { drop, loseReply, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { confirm, follow, leave, search, sees, test, textOf, useBrowser } from './support/browser';
import { listen } from './support/listen';
import { useShop } from './support/shop';

captureLogs();
const shop = useShop();
const open = useBrowser();
let origin;
beforeAll(async () => {
  origin = await listen(consoleHandler({ sagas: shop.sagas, authorize: () => 'support' }));
  await shop.work();
});

const openSaga = (run, options?) => open(`${origin}?view=search&q=${encodeURIComponent(run.workflowId)}`, options);
const headingOf = (page) => page.locator('.heading .row').innerText();
const ALL = ['reserveStock', 'chargeCard', 'bookCourier'];

test('search finds what a customer quotes, offers what comes near, and marks the step', async () => {
  const run = await shop.complete({ id: 'A-17', email: 'cus_9', scope: 'acme' });
  await shop.complete({ id: 'ORD-1001' });
  const { key } = (await run.describe()).steps[1];
  const page = await open(origin);
  const marked = () => page.locator('details.marked[open]').allInnerTexts();

  for (const text of ['cus_9', 'order A-17']) {
    await search(page, text);
    expect([await headingOf(page), await marked()]).toEqual([expect.stringMatching(/^order A-17 in acme/), []]);
  }
  for (const text of ['A-17 chargeCard#1', key, `stepkey=${key}`]) {
    await search(page, text);
    expect(await marked()).toEqual([expect.stringMatching(new RegExp(`chargeCard.*Matches your search.*${key}`, 's'))]);
  }
  for (const [text, meant] of Object.entries({ 'a-17': 'A-17', 'Order a17': 'A-17', '#1001': 'ORD-1001' })) {
    await search(page, text);
    expect(await textOf(page)).toMatch(new RegExp(`Did you mean.*order ${meant}`, 's'));
  }
});

test('a refund shows on the page and in the list, and one that was refused and skipped is not called done', async () => {
  const scope = unique('tenant');
  const [refunded, refused] = [await shop.complete({ scope }), await shop.complete({ scope })];
  await shop.complete({ scope });
  shop.world.script(`${refused.id} chargeCard.undo`, refuse);
  await refused.reverse({ wait: 0 });

  const page = await openSaga(refunded);
  await follow(page, 'Reverse only chargeCard');
  const { key } = (await refunded.describe()).steps[1];
  expect(await textOf(page)).toMatch(
    new RegExp(`Will not be undone\\s+reserveStock and bookCourier.*Key\\s+${key}`, 's'),
  );
  await confirm(page);

  await refused.attention();
  await search(page, refused.id);
  expect(await textOf(page)).toMatch(/and its reversal needs a person\..*The undo of chargeCard failed\./);
  await follow(page, 'Skip…');
  const charge = (await refused.describe()).steps[1];
  expect(await textOf(page)).toMatch(new RegExp(`Effect’s key\\s+${charge.key}.*Undo’s key`, 's'));
  await confirm(page);
  for (const run of [refunded, refused]) await run.when(({ reversing }) => !reversing);
  expect(refunded.effects()).toEqual([...ALL, 'chargeCard.undo']);
  expect(refused.effects()).toEqual([...ALL, 'bookCourier.undo', 'reserveStock.undo']);

  await search(page, refused.id);
  expect(await headingOf(page)).toMatch(/Partly reversed\s+An effect may still stand/);
  expect(await textOf(page)).toMatch(/chargeCard took effect and was left to a person: it still stands, unless/);
  expect(await textOf(page)).toMatch(/It cannot be reversed now. The engine will not undo chargeCard/);
  await search(page, refunded.id);
  expect(await headingOf(page)).toMatch(/Partly reversed\s*$/);
  const refund = `${refunded.id} chargeCard.undo#1`;
  expect(shop.world.book.map(({ id }) => id)).toContain(refund);
  expect(await shop.sagas.search(refund)).toEqual([]);
  await search(page, 're_3MtwBw');
  expect(await textOf(page)).toContain('The id from an undo, such as its refund’s, is never found');

  await follow(page, 'Sagas');
  await page.getByLabel('Scope').fill(`${scope} `);
  await page.getByLabel('Saga', { exact: true }).fill('order ');
  for (const [status, rows] of Object.entries({
    Any: [/Completed/, /Partly reversed An effect may still stand/, /Partly reversed\s+\d/],
    'Partly reversed': [refused.id, refunded.id],
    'An effect may still stand': [refused.id],
  })) {
    await page.getByLabel('Status').selectOption({ label: status });
    await leave(page, () => page.getByRole('button', { name: 'Filter' }).click());
    expect(await page.locator('tbody tr').allInnerTexts()).toEqual(rows.map((row) => expect.stringMatching(row)));
  }
});

test('a group leaves one out, and its result names each saga, also after a reload', async () => {
  const scope = unique('tenant');
  const runs = [];
  for (const id of ['moved on', 'left/out', 'done ü']) runs.push(await shop.doubt({ id, scope, behaviour: drop }));
  const page = await open(`${origin}?view=group&scope=${scope}&do=not-landed`);
  await page.locator('li', { hasText: 'left/out' }).getByLabel('Leave this one out').check();
  await shop.sagas.resolve(runs[0].key, { landed: true, output: { id: 'gift' }, by: 'a colleague' });
  await confirm(page);

  const result = await page.locator('main .narrow').innerText();
  expect(result).toMatch(
    /^1 action recorded. 1 had moved on.*Not changed.*moved on in.*by a colleague.*Recorded\s.*done ü.*Left out by you.*left\/out/s,
  );
  await page.reload();
  expect(await page.locator('main .narrow').innerText()).toBe(result);
  const actions = await Promise.all(runs.map(async (run) => (await run.describe()).actions.map(({ by }) => by)));
  expect(actions).toEqual([['a colleague'], [], ['support']]);
  await follow(page, 'done ü');
  await sees(page, 'Recorded as not landed');
});

test('a cancel that must wait says so before and after, and when it has come too late', async () => {
  const run = await shop.start({ card: true }, { sendCard: loseReply });
  await run.attention();
  const [page, second] = [await openSaga(run), await openSaga(run)];
  for (const one of [page, second]) await follow(one, 'Cancel');
  expect(await textOf(page)).toMatch(/rolled back only if sendCard does not land.*If so, the saga goes on/s);
  expect(await textOf(page)).not.toContain('No new step is sent');

  await confirm(page);
  expect(await page.locator('.banner.care').allInnerTexts()).toContainEqual(
    expect.stringContaining('not been rolled back'),
  );
  expect(await page.locator('.banner.good, a:text("Cancel…")').count()).toBe(0);
  await confirm(second);
  expect(await textOf(second)).toMatch(/That cannot be done now\s+It is being stopped already/);

  await follow(page, 'Record as landed');
  expect(await page.locator('#output-hint').innerText()).toMatch(/id: text/);
  await confirm(page);
  await sees(page, 'Fill in the values first');
  await page.getByLabel('Output').fill((await page.getByLabel('Output').inputValue()).replace('""', '"card-1"'));
  await confirm(page);
  await run.result();
  await page.reload();
  expect(await textOf(page)).toMatch(/It completed in .*The request to stop it came too late/);
  expect(run.effects()).toEqual(['reserveStock', 'chargeCard', 'sendCard', 'bookCourier']);
});

test('a cancel that waits goes ahead once the step is recorded as not landed', async () => {
  const run = await shop.start({ card: true }, { sendCard: drop });
  await run.attention();
  await run.cancel();
  const page = await openSaga(run);
  await follow(page, 'Record as not landed');
  const said = await page.locator('.lead').innerText();
  await confirm(page);
  await run.result();
  expect(run.effects()).toEqual(['reserveStock', 'chargeCard', 'chargeCard.undo', 'reserveStock.undo']);
  expect(said).not.toContain('sent again');
});

test('a paused scope shows at once, and so does the step that waits for it', async () => {
  const scope = unique('tenant');
  await shop.sagas.pause('payments', { scope });
  const run = await shop.start({ scope });
  await run.when(({ waitingFor }) => waitingFor[0]);
  const page = await open(origin);
  expect(await textOf(page)).toContain('requests wait for payments (paused)');
  await follow(page, 'Health');
  expect(await textOf(page)).toContain(`payments Paused for ${scope}`);
  await search(page, run.id);
  expect(await page.locator('.timeline summary').last().innerText()).toMatch(/chargeCard Waiting for payments/);
  await shop.sagas.unpause('payments', { scope });
  await run.result();
});

test('an approval that has run out of time is said to have', async () => {
  const run = await shop.start({ total: 250_000 });
  await run.awaitsApproval();
  const page = await openSaga(run);
  await follow(page, 'Approve');
  await shop.pool.query('UPDATE waits SET expires_at = now() WHERE saga_id = $1', [run.workflowId]);
  await confirm(page);
  expect(await textOf(page)).toMatch(/The approval large-order timed out at .* UTC/);
  await follow(page, 'See the saga');
  expect(await textOf(page)).toContain('Approval large-order Timed out');
});

test('on a phone, conditions read as such, nothing is meant for a terminal, and every button fits a finger', async () => {
  const run = await shop.doubt({ id: 'Gift für #7', scope: 'shop 1' });
  const raise = (reason, key, facts) =>
    shop.pool.query('SELECT raise_notice($1, $2, $3) AS id', [reason, key, facts]).then(({ rows }) => rows[0].id);
  const notices = [
    await raise('receiver-down', 'courier.1', { receiver: 'courier' }),
    await raise('lost-commits', run.workflowId, {}),
  ];
  const page = await open(origin, { viewport: { width: 360, height: 700 } });
  for (const id of ['', run.workflowId, ...notices]) {
    if (id) await search(page, id);
    for (const line of await page.locator('.card.care .choice').allInnerTexts()) expect(line).toMatch(/^If /);
    const words = await page.locator('main > :not(:has(#particulars))').allInnerTexts();
    expect(words.join()).not.toMatch(/stepkey|%[\dA-F]{2}|in-doubt|receiver-down|ledger:/);
    const boxes = await Promise.all(
      (await page.locator(':is(button, .button):visible').all()).map((one) => one.boundingBox()),
    );
    expect(boxes.filter(({ height }) => height < 44)).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  }
});
