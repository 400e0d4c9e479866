import { openTestbed } from 'stepkey/testing';
import { booksOf, sweepOf, tripOf } from '../../examples/trip/books';
import { trip } from '../../examples/trip/saga';
import * as steps from '../../examples/trip/steps';
import { startSimulators } from '../../simulators';
import { BOOKING_TOKEN, startBooking } from '../../simulators/booking';
import { bundleOf } from '../support/bundle';
import { furtherTest } from '../support/conditions';
import { unique } from '../support/unique';

let receivers, testbed;

beforeAll(async () => {
  receivers = { ...(await startSimulators()), booking: await startBooking() };
  Object.assign(process.env, receivers.env, { BOOKING_URL: receivers.booking.url, BOOKING_TOKEN });
  testbed = await openTestbed({
    steps,
    workflowBundle: await bundleOf(require.resolve('../../examples/trip/saga')),
    databaseUrl: process.env.DATABASE_URL,
    temporalAddress: process.env.TEMPORAL_ADDRESS,
  });
});

afterAll(async () => {
  await testbed.close();
  await Promise.all([receivers.close(), receivers.booking.close()]);
});

async function run(faults, options = {}, firstHotel?) {
  const input = tripOf(unique(), firstHotel);
  const { status, host } = await testbed.run(trip, input, faults, { direct: true, ...options });
  return { status, host, ...booksOf(receivers, input) };
}

const standing = (paid, ...hotel) => ({
  ...{ status: 'completed', authorizations: 0, holds: 0, charges: 1, paid },
  bookings: ['car-compact', 'flight-lisbon', ...hotel],
});
const NOTHING = { status: 'compensated', authorizations: 0, holds: 0, charges: 0, paid: 0, bookings: [], emails: 0 };

test.concurrent('a trip that meets no fault is booked in its caller', async () =>
  expect(await run({})).toMatchObject({ ...standing(80_000, 'hotel-harbour'), emails: 1, host: 'caller' }),
);

test.concurrent('a full hotel gives way to the second at its price, and a refused email cancels nothing', async () =>
  expect(await run({ emailItinerary: 'refused' }, {}, 'hotel-full')).toMatchObject({
    ...standing(74_000, 'hotel-garden'),
    emails: 0,
  }),
);

test.concurrent.each([
  ['before the capture voids the authorization', 'hold[car]'],
  ['after it refunds each booking, and then the rest', 'confirm[car]'],
])('a refusal %s', async (_, step) => expect(await run({ [step]: 'refused' })).toMatchObject(NOTHING));

test.concurrent('reversing the hotel gives back its room and its price once, whichever hotel it was', async () => {
  const reverse = { step: 'confirm', id: 'hotel' };
  expect(await run({ 'confirm.undo[hotel]': 'crashed' }, { reverse }, 'hotel-full')).toMatchObject(standing(35_000));
});

// All of it: npm run example:trip -- --sweep
furtherTest("the hotel's refund survives every fault", async () => {
  const only = { step: 'confirm.undo[hotel] by reverse', direct: true };
  const { cells } = await testbed.sweep({ ...sweepOf(receivers), only, print() {} });
  expect(cells.map(({ verdict }) => verdict)).toEqual(['attention', ...Array(7).fill('reversed'), 'n/a']);
});
