import { z } from 'zod';
import { writeStep } from '../../engine/ledger/steps';
import { resolvedNotLanded } from '../../engine/model/interventions';
import { busy, drop, loseReply } from '../support/receiver';
import { HOUR, useLedger } from './support/ledger';
import { operation } from './support/operation';

const ledger = useLedger();
const lookup = undefined;

test.each([
  ['unkeyed to keyed', { kind: 'unkeyed' }, { kind: 'keyed' }, 'in-doubt'],
  ['unkeyed to repeatable', { kind: 'unkeyed' }, { kind: 'repeatable' }, 'in-doubt'],
  ['keyed to unkeyed', { kind: 'keyed' }, { kind: 'unkeyed' }, 'in-doubt'],
  ['a short window to a long one', { kind: 'keyed', keyWindow: '30m' }, { keyWindow: '24h' }, 'in-doubt'],
  ['a long window to a short one', { kind: 'keyed' }, { keyWindow: '30m' }, 'in-doubt'],
])('a row in doubt is not resent after a change from %s', async (_, before, after, reason) => {
  const op = await operation(ledger, { ...before, lookup }, loseReply);
  await op.turn();
  await op.elapse(HOUR);
  op.deploy(after);
  expect(await op.finish()).toMatchObject({ is: 'parked', concern: { reason } });
  expect(op.requests()).toBe(1);
});

test.each([
  ['transaction', 'unkeyed'],
  ['keyed', 'transaction'],
])('a %s row with nothing in the air goes on as %s', async (kind, changed) => {
  const op = await operation(ledger, { kind }, busy());
  await op.turn();
  op.deploy({ kind: changed });
  op.options.kind = changed;
  op.receiver.script(op.subject, ...(changed === 'unkeyed' ? [loseReply] : []));
  expect(await op.finish()).toMatchObject({ is: 'landed' });
  expect([await op.effects(), (await op.row()).terms.kind]).toEqual([1, changed]);
});

test('a row in doubt is not finished as a transaction, and goes on when the old code is back', async () => {
  const op = await operation(ledger, { kind: 'keyed' }, drop);
  await op.turn();
  op.deploy({ kind: 'transaction' });
  expect(await op.finish()).toMatchObject({ is: 'parked', concern: { reason: 'step-changed' } });
  op.deploy({});
  expect(await op.finish()).toMatchObject({ is: 'landed' });
  expect([await op.effects(), (await op.saga()).flagged]).toEqual([1, false]);
});

test.each([
  ['a lookup', {}, 2],
  ['none', { lookup }, 1],
])(
  'a row in doubt with %s goes on as a transaction, once a person says that nothing landed',
  async (_, code, pages) => {
    const op = await operation(ledger, { kind: 'keyed', ...code }, drop);
    await op.turn();
    op.options.kind = 'transaction';
    delete op.options.lookup;
    op.deploy({});
    // The first answer ends the doubt, and the second the watch.
    for (let page = 0; page < pages; page++) {
      expect(await op.finish()).toMatchObject({ is: 'parked', concern: { reason: 'step-changed' } });
      const row = await op.row();
      await writeStep(ledger.db, row, resolvedNotLanded(row, Date.now()));
    }
    expect(await op.finish()).toMatchObject({ is: 'landed' });
    expect(await op.effects()).toBe(1);
  },
);

test.each([
  ['is gone', undefined],
  ['is now a read', { kind: 'read' }],
  ['no longer accepts its stored output', { output: z.string() }],
])('a landed step that %s neither replays nor runs', async (_, changes) => {
  const op = await operation(ledger, { kind: 'repeatable' });
  await op.turn();
  op.deploy(changes);
  expect(await op.turn()).toMatchObject({ is: 'blocked', reason: 'step-changed' });
  expect(op.requests()).toBe(1);
});

test('a step that has lost its undo blocks the rollback', async () => {
  const op = await operation(ledger, { kind: 'keyed', direction: 'undo' });
  op.deploy({ direction: 'forward', undo: 'none' });
  expect(await op.undo()).toMatchObject({ is: 'blocked', detail: 'The step no longer has an undo.' });
});
