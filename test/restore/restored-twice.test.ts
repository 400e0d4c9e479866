// One dump is restored twice, under a serializable default, through PgBouncer.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'pg';
import { captureLogs } from '../saga/support/rig';
import { startPgBouncer } from '../step/support/pgbouncer';
import { furtherTest } from '../support/conditions';
import { refuse } from '../support/receiver';
import { losingDatabase, restoredDump } from './support/losses';
import { eventually, LosingRig } from './support/rig';
import { paid } from './support/sagas';

captureLogs();
const rig = new LosingRig();
let bouncer, waits, rolls, whole;
const pay = () => waits.handle().send(paid, { amount: 1 }, { id: 'a' });

beforeAll(async () => {
  rig.database = await losingDatabase(restoredDump);
  const client = new Client(rig.database.url);
  await client.connect();
  await client
    .query("ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'serializable'")
    .finally(() => client.end());
  bouncer = await startPgBouncer(rig.database.url);
  rig.settings.databaseUrl = bouncer.url;
  await rig.startProcesses();

  waits = await rig.order(['pause', 'event', 'charge']);
  rolls = await rig.order(['reserve', 'pause', 'wire', 'pause', 'charge', 'pause', 'ship'], { ship: refuse });
  await Promise.all([waits.pausedAt(1), rolls.pausedAt(1)]);
  await rig.database.mark();
  whole = await rig.order(['wire', 'pause', 'ship']);
  await rolls.pass(1);
  await Promise.all([rolls.pausedAt(2), whole.pausedAt(1)]);
  await rig.database.lose();
  await rolls.pass(2);
  await rolls.pausedAt(3);
  await eventually(pay);
  // Time for the run to hear of it.
  await sleep(2000);
  await rig.database.lose();
}, 240_000);
afterAll(() => rig.close().finally(() => bouncer?.stop()));

furtherTest('a rollback undoes what both losses held', async () => {
  await rolls.pass(3);
  await rolls.seen(({ status }) => status === 'compensated');
  expect(rolls.effects()).toEqual(['reserve', 'wire', 'charge', 'charge.undo', 'wire.undo', 'reserve.undo']);
});

furtherTest('a saga that is lost whole twice finishes', async () => {
  await whole.pass(1);
  await whole.seen(({ status }) => status === 'completed');
  expect(whole.effects()).toEqual(['wire', 'ship']);
});

furtherTest('an event that is sent again after the second loss is heard', async () => {
  await waits.pass(1);
  await waits.seen(({ waits }) => waits.length === 1);
  await pay();
  await waits.seen(({ status }) => status === 'completed');
  expect(waits.effects()).toEqual(['charge']);
});
