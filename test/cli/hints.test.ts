import { join } from 'node:path';
import { connect } from 'stepkey/client';
import { defineReceiver, defineStep, openLedger } from 'stepkey/step';
import { z } from 'zod';
import { reviewReceivers } from '../../engine/ledger/receivers';
import { useLedger } from '../step/support/ledger';
import { table } from '../support/conditions';
import { unique } from '../support/unique';
import { PROJECT, stepkey } from './run';

const ledger = useLedger();
const config = join(PROJECT, 'stepkey.config.ts');

table(['list'], ['identity', 'doctor'])('the command that %s suggests is for the same ledger', async (command) => {
  const schema = unique('absent');
  const { out, err } = await stepkey([command, '--schema', schema, '--config', config]);
  expect(out + err).toContain(`stepkey migrate --schema ${schema} --config ${config}\n`);
});

test('so is the one for a ledger with another id', async () => {
  const { err } = await stepkey(['identity', '--schema', ledger.schema], { env: { STEPKEY_LEDGER_ID: 'staging' } });
  expect(err).toContain(`--name staging --schema ${ledger.schema}\n`);
});

test("so is the one in an attention's message", async () => {
  const receiver = defineReceiver({ name: 'bank' });
  const types = { input: z.null(), output: z.null() };
  const ping = defineStep({ name: 'ping', kind: 'repeatable', receiver, ...types, run: () => null, undo: 'none' });
  const caller = await openLedger({ schema: ledger.schema, reconcileEvery: false });
  await caller.once(ping, null, { key: 'first' }).finally(() => caller.close());
  const sagas = await connect({ schema: ledger.schema });
  try {
    await sagas.pause('bank');
    await ledger.db.rows('UPDATE :schema.receiver_pauses SET paused_at = paused_at - 2 * 3600000');
    await reviewReceivers(ledger.db, []);
    const [notice] = (await sagas.list({ reason: 'receiver-paused' })).sagas;
    const { out } = await stepkey(['show', notice.workflowId, '--schema', ledger.schema]);
    expect(out).toContain(`npx stepkey receivers --schema ${ledger.schema}\n`);
  } finally {
    await sagas.close();
  }
});

table(['list'], ['start order', 'erase', 'pause bank'])('%s says what is wrong with an empty scope', async (words) => {
  const err = expect.stringMatching(/--scope.*cannot be empty.*shell variable/);
  expect(await stepkey([...words.split(' '), '--scope', ''])).toEqual({ code: 2, out: '', err });
});
