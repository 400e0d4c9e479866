// A saga stores one flag, so one that is out of date hides every other.
import { dropCalls } from '../../engine/ledger/decisions';
import { noteVerdict } from '../../engine/runner/obstacles';
import { stepHandler } from '../../engine/runner/saga/step-handler';
import { useLedger } from './support/ledger';
import { operation } from './support/operation';

const ledger = useLedger();

async function withoutItsStep(prepare?) {
  const op = await operation(ledger, { kind: 'keyed', undo: { kind: 'repeatable', run() {} } });
  const prepared = await prepare?.(op);
  const serve = stepHandler(op.deploy(undefined), 'act', () => {});
  return {
    op,
    prepared,
    serve: (request) => serve(request, { sagaId: op.id, runId: 'run', repeated: true }),
    reason: async () => (await op.saga()).attention?.reason,
  };
}

test('a blocked call that loses its race takes its flag with it', async () => {
  const { op, serve, reason } = await withoutItsStep();
  const request = { do: 'run', callId: '', input: op.input, raced: true };
  await serve(request);
  expect(await reason()).toBe('step-changed');
  await dropCalls(op.db, op.id, [{ name: 'act', callId: '' }]);
  expect([(await serve(request)).is, await reason()]).toEqual(['failed', undefined]);
});

test('an undo that is blocked for a new reason is flagged for that one', async () => {
  const { op, prepared, serve, reason } = await withoutItsStep((op) => op.run());
  const { key } = prepared;
  await op.fence();
  const unpolled = { is: 'blocked', key, reason: 'step-unpolled', detail: 'No worker polls its task queue.' };
  await noteVerdict(op.db, { sagaId: op.id, key, label: 'act', run: { id: 'run' } }, unpolled);
  expect(await reason()).toBe('step-unpolled');
  await serve({ do: 'undo', key });
  expect(await reason()).toBe('step-changed');
});
