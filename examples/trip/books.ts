// What the simulators say that a trip came to, and the sweep that is judged by it.
import type { SweepOptions } from 'stepkey/testing';
import type { input } from 'zod';
import { trip } from './saga';

type Schema = typeof trip.definition.input;
type Trip = input<Schema>;

interface Book<Operation = never> {
  effects(operation?: Operation): { id: string; live: boolean; data: Record<string, unknown> }[];
}

interface Receivers {
  stripe: Book<'charge' | 'refund'> & { authorizations(): { customer: string | null }[] };
  booking: Book;
  email: Book;
}

export const tripOf = (id: string, firstHotel = 'hotel-harbour'): Trip => ({
  tripId: id,
  customerId: `cus_${id}`,
  email: `${id}@example.com`,
  paymentMethod: 'pm_card_visa',
  currency: 'eur',
  flight: { item: 'flight-lisbon', price: 24_000 },
  hotels: [
    { item: firstHotel, price: 45_000 },
    { item: 'hotel-garden', price: 39_000 },
  ],
  car: { item: 'car-compact', price: 11_000 },
});

const total = (amounts: unknown[]): number => amounts.reduce((sum: number, amount) => sum + Number(amount), 0);

export function booksOf({ stripe, booking, email }: Receivers, { tripId, customerId, email: to }: Trip) {
  const charges = stripe.effects('charge').filter(({ data }) => data.customer === customerId);
  const refunds = stripe.effects('refund').filter(({ data }) => charges.some(({ id }) => id === data.payment_intent));
  const bookings = booking.effects().filter(({ data }) => data.tripId === tripId);
  const that = (...statuses: string[]) =>
    bookings.map(({ data }) => data).filter(({ status }) => statuses.includes(String(status)));
  const forBookings = refunds.filter(({ data }) => 'bookingId' in Object(data.metadata));
  return {
    authorizations: stripe.authorizations().filter(({ customer }) => customer === customerId).length,
    charges: charges.filter(({ live }) => live).length,
    holds: that('held').length,
    bookings: that('confirmed')
      .map(({ item }) => String(item))
      .sort(),
    /** The prices of all that was ever confirmed, less the refunds that were made for one booking. */
    sold:
      total(that('confirmed', 'cancelled').map(({ price }) => price)) -
      total(forBookings.map(({ data }) => data.amount)),
    /** What the customer is out of pocket. */
    paid: total(charges.map(({ data }) => data.amount_received)) - total(refunds.map(({ data }) => data.amount)),
    emails: email.effects().filter(({ data }) => data.to === to).length,
  };
}

export const sweepOf = (receivers: Receivers): SweepOptions<Schema> => ({
  saga: trip,
  input: (id) => tripOf(id),
  effects(input) {
    // Not `paid`: the capture adds to it and a booking's undo takes from it, so it belongs to no one call.
    const { authorizations, charges, holds, bookings, sold, emails } = booksOf(receivers, input);
    return { authorizations, charges, holds, bookings: bookings.length, sold, emails };
  },
  adds: { confirm: (_, { price }: { price: number }) => ({ holds: -1, bookings: 1, sold: price }) },
  reverse: { step: 'confirm', id: 'hotel' },
});
