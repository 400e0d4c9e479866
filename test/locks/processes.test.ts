import { fork } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'stepkey/client';
import { gate, ids, Service } from '../receivers/support/service';
import { useLedger } from '../step/support/ledger';
import { bundleFileOf } from '../support/bundle';
import { exhaustively } from '../support/conditions';
import { unique } from '../support/unique';
import { until } from '../support/until';
import { directTransfer, transfer } from './support/sagas';

const SLOTS = 4;
const database = useLedger();
const children = [];
const keeping = [];
let service, settings, sagas, worker;

async function launch(options = {}) {
  const workflowBundle = await bundleFileOf(require.resolve('./support/sagas'));
  const given = JSON.stringify({ settings, workflowBundle, url: service.url, slots: SLOTS, ...options });
  const child = fork(require.resolve('./support/process.js'), [given], { execArgv: [] });
  children.push(child);
  await once(child, 'message');
  return child.on('message', (message) => keeping.push(message.keeping));
}

beforeAll(async () => {
  service = await Service.start();
  settings = { databaseUrl: database.databaseUrl, schema: database.schema, taskQueue: unique() };
  [worker, sagas] = await Promise.all([launch(), connect(settings)]);
});
afterAll(() => (children.forEach((child) => child.kill('SIGKILL')), sagas.close()));

/** Leaves each debit of this saga unanswered until the gate is opened. */
function holdUp(id) {
  const slow = gate();
  service.answer = (request) => (request.id === `${id} debit` ? slow : undefined);
  return { open: slow.open, reached: () => until(() => service.requests(`${id} debit`).length > 0) };
}
/** The requests of a lock's sagas, with resends left out. */
const order = (lock) =>
  service.log.flatMap(({ id }) => (id.startsWith(lock) ? id : [])).filter((id, n, all) => id !== all[n - 1]);
const inTurn = (keys) => keys.flatMap((id) => [`${id} debit`, `${id} credit`]);

exhaustively(() => {
  test('sagas that wait for one lock leave half of the slots, and other sagas go on', async () => {
    const lock = unique('l');
    const keys = ids(SLOTS + 1, lock);
    const held = holdUp(keys[0]);
    const runs = [await sagas.start(transfer, { id: keys[0], lock })];
    await held.reached();
    // Waiters look most often behind a holder that is new.
    await database.db.rows("UPDATE :schema.locks SET taken_at = taken_at + interval '1 hour'");
    for (const id of keys.slice(1)) runs.push(await sagas.start(transfer, { id, lock }));
    await until(() => keeping.length >= SLOTS);
    expect(await sagas.run(transfer, { id: unique(), lock: unique() })).toMatchObject({ status: 'completed' });
    held.open();
    await Promise.all(runs.map((run) => run.result()));
    expect(order(lock)).toEqual(inTurn(keys));
    expect(Math.max(...keeping)).toBeLessThanOrEqual(SLOTS / 2);
  });

  test('a killed direct caller and a killed worker leak no lock, and their sagas finish before the next', async () => {
    const [ofWorker, ofCaller] = [unique('l'), unique('l')];
    const slow = gate();
    service.answer = () => slow;
    const runs = [await sagas.start(transfer, { id: `${ofWorker}-first`, lock: ofWorker })];
    const caller = await launch({ runs: { id: `${ofCaller}-first`, lock: ofCaller } });
    await until(() => [ofWorker, ofCaller].every((lock) => order(lock).length > 0));
    await Promise.all([caller, worker].map((child) => (child.kill('SIGKILL'), once(child, 'exit'))));
    runs.push(sagas.get(directTransfer, `${ofCaller}-first`));
    expect(await runs[1].describe()).toMatchObject({ host: 'caller' });
    expect(await sagas.locks()).toHaveLength(2);

    for (const lock of [ofWorker, ofCaller]) runs.push(await sagas.start(transfer, { id: `${lock}-next`, lock }));
    slow.open();
    await launch();
    for (const run of runs) expect(await run.result()).toMatchObject({ status: 'completed' });
    for (const lock of [ofWorker, ofCaller]) expect(order(lock)).toEqual(inTurn([`${lock}-first`, `${lock}-next`]));
    expect(await sagas.locks()).toEqual([]);
  });
});
