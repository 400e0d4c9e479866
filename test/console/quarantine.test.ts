// What the console says and offers after lost commits. No workflow runs: each saga is a direct run, whose rows are then edited.
import { consoleHandler } from 'stepkey/console';
import { Database } from '../../engine/ledger/database';
import { fenceSaga } from '../../engine/ledger/sagas';
import { unique } from '../support/unique';
import { listen } from './support/listen';
import { useShop } from './support/shop';
import { load } from './support/visitor';

const shop = useShop();
const scope = unique('tenant');
const query = (text, ...values) => shop.pool.query(text, values);
const pageOf = (run, more = '') => load(origin, `?view=saga&id=${encodeURIComponent(run.workflowId)}${more}`);
let origin, completed, child, parent, released, earlierForm;

beforeAll(async () => {
  origin = await listen(consoleHandler({ sagas: shop.sagas, authorize: () => ({ name: 'support', scopes: [scope] }) }));
  const complete = (id) => shop.complete({ id, scope });
  [completed, child, parent, released] = [
    await complete('C'),
    await complete('K'),
    await complete('P'),
    await complete('R'),
  ];
  earlierForm = await (await pageOf(completed)).follow('Reverse…');

  const unfinished = [child.workflowId, parent.workflowId];
  await query(
    "UPDATE sagas SET status = 'running', ended_at = NULL, output = NULL, owner = NULL WHERE id = ANY ($1)",
    unfinished,
  );
  await query(
    "INSERT INTO waits (saga_id, name, call_id, match, details) VALUES ($1, 'approval:large-order', '', 'print', '{}')",
    child.workflowId,
  );
  await query(
    `UPDATE steps SET name = 'child:order', call_id = 'K', state = 'open', output = NULL,
       progress = '{"sends": 1, "accepted": {}}', terms = terms || jsonb_build_object('child', jsonb_build_object('id', $1::text))
     WHERE saga_id = $2 AND name = 'bookCourier'`,
    ...unfinished,
  );
  await query('UPDATE ledger SET losses = 1');
  await query("INSERT INTO losses VALUES (1, 'declared', 0, ms(now()), 0)");
  await query('UPDATE sagas SET checked = 1 WHERE id = ANY ($1)', [parent.workflowId, released.workflowId]);
  for (const { workflowId } of [completed, child]) {
    await query(
      `INSERT INTO blocks (saga_id, run_id, kind, subject, facts, since) VALUES ($1, '', 'quarantine', '1', '{"reason": "quarantined"}', 1)`,
      workflowId,
    );
    await query('SELECT reflag($1)', workflowId);
  }
});

test('a quarantined saga is offered no reversal and no approval, alone or in a group', async () => {
  const [ended, waiting] = [(await pageOf(completed)).text, (await pageOf(child)).text];
  expect(ended).toMatch(/It cannot be reversed now. It is quarantined.*Quarantined after lost commits.*Resume…/);
  expect(waiting).toMatch(/The ledger has no ending for it.*cannot be decided while the saga is quarantined/);
  expect(ended + waiting).not.toMatch(/Reverse…|Reverse only|Approve…|Reject…/);

  const refusal = await earlierForm.send({ why: 'A refund' });
  expect(refusal).toMatchObject({ status: 409, text: expect.not.stringContaining('again') });

  const group = async (filter) => (await load(origin, `?view=group&${filter}`)).text;
  expect((await group('reason=quarantined')).match(/[A-Z][a-z ]+…/g).sort()).toEqual(['Resume…', 'Roll back…']);
  for (const filter of ['key=C&do=reverse', 'approval=large-order&do=approve'])
    expect(await group(filter)).toMatch(/applies to none of them.*1 will be left alone.*It is quarantined/);
});

test('a rollback out of quarantine promises only what the ledger lists', async () => {
  const forms = [await (await pageOf(child)).follow('Roll back…'), await load(origin, '?view=group&key=K&do=undo')];
  for (const { text } of forms) expect(text).toContain('only the effects that the ledger lists are undone');
});

test('the cancel of a parent is not called done while its child is quarantined', async () => {
  const form = await (await pageOf(parent)).follow('Cancel…');
  expect(form.text).toContain('The rollback may have to wait for that, and does not happen if');
  // As a cancel does, but with no word to Temporal.
  const db = new Database(shop.settings);
  await fenceSaga(db, parent.workflowId, { code: 'cancelled', message: 'Cancelled.' }).finally(() => db.close());
  const { text } = await pageOf(parent, '&outcome=stop');
  expect(text).toMatch(/has not been rolled back.*It has not been stopped yet: a child may have.*It waits for order K/);
  expect(text).not.toContain('Cancel…');
});

test('a saga that has ended is not plainly completed while its notice is open', async () => {
  const { rows } = await query("SELECT raise_notice('lost-commits', $1, '{}') AS id", released.workflowId);
  expect((await pageOf(released)).text).toMatch(/Completed Its record may be incomplete.*what follows may not be all/);

  const unscoped = await listen(consoleHandler({ sagas: shop.sagas, authorize: () => 'engineer' }));
  const notice = await load(unscoped, `?view=saga&id=${encodeURIComponent(rows[0].id)}`);
  expect(notice.text).toMatch(/lost commits of \S+\/order\/R.*It is about order R/);
  await (await notice.follow('Acknowledge…')).send({ why: 'Checked' });
  expect((await pageOf(released)).text).not.toContain('may be incomplete');
});

test('a saga that had ended before its quarantine has its notice once it is resumed', async () => {
  await (await (await pageOf(completed)).follow('Resume…')).send({ why: 'It should stand' });
  expect((await pageOf(completed)).text).toMatch(/Completed Its record may be incomplete/);
});
