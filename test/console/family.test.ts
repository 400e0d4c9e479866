import { consoleHandler } from 'stepkey/console';
import { captureLogs } from '../saga/support/rig';
import { exhaustively } from '../support/conditions';
import { drop, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { until } from '../support/until';
import { confirm, follow, search, sees, test, textOf, useBrowser } from './support/browser';
import { listen } from './support/listen';
import { bundle, order } from './support/sagas';
import { useShop } from './support/shop';
import { load } from './support/visitor';

captureLogs();
const shop = useShop();
const open = useBrowser();
const scope = unique('tenant');
let origin;
beforeAll(async () => {
  origin = await listen(consoleHandler({ sagas: shop.sagas, authorize: () => ({ name: 'support', scopes: [scope] }) }));
  await shop.work();
});

async function start(input) {
  const parent = shop.follow(await shop.sagas.start(bundle, input, { scope }), input.id);
  const child = shop.follow(shop.sagas.get(order, input.id, { scope }), input.id);
  await until(() => child.describe());
  return [parent, child];
}

test('a child leads to its parent, is held by its pivot, and is reversed through it', async () => {
  const [parent, child] = await start({ id: 'B-1' });
  await parent.awaitsApproval();
  const page = await open(origin);
  await search(page, 'B-1@example.com');
  expect(await textOf(page)).toMatch(
    /It is a child of bundle B-1.*cannot be reversed now. Its parent has not finished/s,
  );
  expect(await textOf(page)).not.toContain('Reverse only');

  await follow(page, 'bundle B-1');
  expect(await textOf(page)).toMatch(
    /cannot be cancelled now. It is past its pivot.*order B-1 in \S+\s+Completed.*Pivot Passed/s,
  );
  await parent.approve('send-off', { details: {} });
  await parent.result();
  expect((await load(origin, `?view=group&scope=${scope}&do=reverse`)).text).toContain(
    'B-1 is a child, so it is reversed through its parent.',
  );

  await child.reverse({ step: 'bookCourier', wait: 0 });
  await sees(page, /Completed\s+A child is partly reversed.*The child order\[B-1\] has been partly reversed/s);
  expect(await page.locator('.heading .good').count()).toBe(0);
  expect(await textOf(page)).not.toContain('Reverse only this child');
  expect(await page.locator('.timeline details').first().textContent()).not.toContain('1 send');

  await follow(page, 'order B-1');
  await follow(page, /^Reverse…/);
  expect(await textOf(page)).toMatch(/A child is reversed whole.*Will not be undone\s+bookPost/s);
  await confirm(page);
  await sees(page, /bundle B-1 in \S+\s+Partly reversed.*The child order\[B-1\] completed and was reversed/s);
  const effects = ['reserveStock', 'chargeCard', 'bookCourier'];
  expect(parent.effects()).toEqual([...effects, 'bookPost', ...effects.toReversed().map((name) => `${name}.undo`)]);
});

exhaustively(() => {
  test('a parent shows that its child needs a person, that a cancel would wait on it, and what the child has left', async () => {
    shop.world.script('B-2 sendCard', drop);
    shop.world.script('B-2 chargeCard.undo', refuse);
    const [parent, child] = await start({ id: 'B-2', card: true });
    await child.attention();
    const page = await open(origin);
    await search(page, parent.workflowId);
    expect(await textOf(page)).toMatch(/The child order\[B-2\] has not finished.*order B-2 in \S+\s+Needs a person/s);
    expect(await textOf(page)).toMatch(/and is held up\..*It waits for order B-2 in \S+, which needs a person/s);
    await follow(page, 'Cancel');
    expect(await textOf(page)).toMatch(
      /only if sendCard does not land.*Each child that is running is cancelled.*may have to wait/s,
    );
    await search(page, child.workflowId);
    await follow(page, 'Cancel');
    expect(await textOf(page)).toMatch(
      /To its parent, that is a step that has failed.*Its parent is then rolled back too/s,
    );

    expect(await parent.cancel()).toMatchObject({ deferred: true });
    await search(page, child.workflowId);
    await follow(page, 'Record as not landed');
    await confirm(page);
    const refusal = await child.when(({ attention }) => attention.find(({ reason }) => reason === 'undo-refused'));
    await shop.sagas.skip(refusal.key);
    expect(await parent.result()).toMatchObject({ status: 'compensated' });
    expect(parent.effects()).toEqual(['reserveStock', 'chargeCard', 'reserveStock.undo']);
    await search(page, parent.workflowId);
    expect(await textOf(page)).toMatch(/A child’s effect may still stand.*was partly rolled back/s);
  });
});
