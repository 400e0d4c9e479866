import { attempt, defineSaga, proxySteps, StepFailed } from 'stepkey/workflow';
import { z } from 'zod';
import type * as steps from './steps';

const { authorize, hold, capture, confirm, emailItinerary } = proxySteps<typeof steps>();

const Offer = z.strictObject({ item: z.string().min(1), price: z.int().positive() });
type Offer = z.infer<typeof Offer>;

export const trip = defineSaga({
  name: 'trip',
  input: z.strictObject({
    tripId: z.string().min(1),
    customerId: z.string().min(1),
    email: z.email(),
    paymentMethod: z.string().min(1),
    currency: z.string().length(3),
    flight: Offer,
    /** The first choice, and the second. */
    hotels: z.tuple([Offer, Offer]),
    car: Offer,
  }),
  key: ({ tripId }) => tripId,
  direct: true,
  // One customer's trips and refunds take turns, so that two authorizations never compete for one card's limit.
  locks: ({ customerId }) => [`customer/${customerId}`],

  async run({ tripId, customerId, email, paymentMethod, currency, flight, hotels: [first, second], car }) {
    // Enough for the dearer hotel. The capture releases what is not needed.
    const most = flight.price + Math.max(first.price, second.price) + car.price;
    const { paymentId } = await authorize({ customerId, paymentMethod, amount: most, currency });

    const holdAs = async (id: string, offer: Offer) => ({
      id,
      ...offer,
      ...(await hold({ tripId, ...offer }, { id })),
    });
    const parts = await Promise.all([
      holdAs('flight', flight),
      attempt('first-choice', () => holdAs('hotel', first), { timeout: '5m' }).catch(() =>
        attempt('second-choice', () => holdAs('hotel', second)),
      ),
      holdAs('car', car),
    ]);

    const paid = parts.reduce((sum, { price }) => sum + price, 0);
    await capture({ paymentId, amount: paid });
    // Each takes the place of the hold with its id. So `confirm[hotel]` is the hotel, whichever one that is.
    for (const { id, bookingId, price } of parts) await confirm({ bookingId, paymentId, price }, { id });

    const items = parts.map(({ item }) => item);
    try {
      await emailItinerary({ to: email, tripId, items });
      return { paymentId, paid, items, isEmailed: true };
    } catch (error) {
      if (!(error instanceof StepFailed)) throw error;
      return { paymentId, paid, items, isEmailed: false };
    }
  },
});
