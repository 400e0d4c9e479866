// Sagas that use what 0.2.0 added. Recordings were made with them, so never change them: add others beside them.
import { attempt, defineEvent, defineSaga, proxySteps, runSaga, sleep, undo, waitFor } from 'stepkey/workflow';
import { z } from 'zod';

const { authorize, capture, charge, reserve, ship } = proxySteps();

export const checkedIn = defineEvent({ name: 'checkedIn', payload: z.null() });

export const trip = defineSaga({
  name: 'trip',
  input: z.object({ id: z.string(), guest: z.string(), patienceMs: z.number() }),
  key: ({ id }) => id,
  locks: ({ guest }) => [`guest/${guest}`],
  async run({ id, patienceMs }) {
    const about = (what) => ({ subject: `${id} ${what}` });
    const bookHotel = async (hotel) => (await reserve(about(`hold ${hotel}`)), charge(about(`pay ${hotel}`)));

    await authorize(about('authorize'));
    const hotel = await attempt('first', () => bookHotel('a'), { timeout: '365d' }).catch(() =>
      attempt('second', () => bookHotel('b')),
    );
    await reserve(about('car'), { id: 'car' });
    await undo(reserve, { id: 'car' });
    const ticket = await Promise.race(['fast', 'slow'].map((how) => ship(about(how), { id: how })));
    await sleep('cooling-off', 500);
    await Promise.race([waitFor(checkedIn), sleep('patience', patienceMs)]);
    await capture(about('capture'));
    await ship(about('itinerary'));
    return { hotel, ticket };
  },
});

export const sale = defineSaga({
  name: 'sale',
  input: z.object({ id: z.string() }),
  key: ({ id }) => id,
  direct: true,
  async run({ id }) {
    await authorize({ subject: `${id} authorize` });
    return capture({ subject: `${id} capture` });
  },
});

/** An ordinary workflow. */
export const sells = (id, scope) => runSaga(sale, { id }, { scope });
