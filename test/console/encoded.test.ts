import { consoleHandler } from 'stepkey/console';
import { aes, dumpOf, leaksIn, SECRET } from '../privacy/support';
import { until } from '../support/until';
import { listen } from './support/listen';
import { useShop } from './support/shop';
import { load } from './support/visitor';

const codec = aes('a');
const shop = useShop({ codecs: [codec] });

test('on a ledger with codecs, pages show plain text, and what is typed is stored encoded', async () => {
  const origin = await listen(consoleHandler({ sagas: shop.sagas, authorize: () => `agent ${SECRET}` }));
  const run = await shop.doubt({ step: 'bookCourier', behaviour: () => Promise.reject(new Error(`lost ${SECRET}`)) });
  const saga = await (await load(origin, '?view=home')).follow(run.id);
  expect(saga.text).toContain(`lost ${SECRET}`);
  const form = await saga.follow('Record as landed');

  codec.state.down = ['encode', 'decode'];
  const away = await form.send({ output: JSON.stringify({ id: `out ${SECRET}` }), why: 'Found it' });
  codec.state.down = [];
  expect([away.status, away.text]).toEqual([503, expect.stringMatching(/The codecs could not.*Found it/)]);
  expect(away.text).not.toContain('key service');

  const values = await (await away.send({ why: `why ${SECRET}` })).follow('Show values');
  for (const what of ['out', 'why', 'agent']) expect(values.text).toContain(`${what} ${SECRET}`);
  await (await load(origin, '?view=receiver&name=payments')).send({ why: `pause ${SECRET}` });
  await until(async () => expect((await load(origin, '?view=health')).text).toMatch(/Its values are encoded/));
  expect((await load(origin, '?view=health')).text).toContain(`by agent ${SECRET}: pause ${SECRET}`);
  expect(leaksIn(dumpOf(shop.settings.schema))).toEqual([]);

  await shop.pool.query('UPDATE sagas SET due_at = now()');
  await shop.sagas.reconcile();
  await shop.sagas.erase({ id: run.workflowId });
  const erased = await load(origin, `?view=saga&id=${encodeURIComponent(run.workflowId)}&values=shown`);
  expect([erased.status, erased.text]).toEqual([200, expect.stringContaining('no longer kept')]);
  expect(erased.text).not.toContain(`out ${SECRET}`);
});
