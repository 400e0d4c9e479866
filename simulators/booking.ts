import { z } from 'zod';
import { newId } from './base/ids';
import { type Address, serve } from './base/serve';
import type { Received, Reply } from './base/service';

export const BOOKING_TOKEN = 'simulator';

const text = z.string().min(1);
const NewHold = z.object({ reference: text, tripId: text, item: text, price: z.int().positive() });
type Status = 'held' | 'released' | 'confirmed' | 'cancelled';
type Booking = z.infer<typeof NewHold> & { id: string; status: Status };

const errorBody = (_: number, message: string, code = 'error') => ({ error: { code, message } });
const refusal = (code: string, message: string): Reply => ({ status: 422, body: errorBody(422, message, code) });
const SOLD_OUT = refusal('sold_out', 'None is left.');

/** A travel supplier that takes no idempotency key: every request for a hold makes one. */
export function startBooking(address: Address = {}) {
  const bookings: Booking[] = [];

  function hold({ body }: Received): Reply {
    const booking: Booking = { ...NewHold.parse(body), id: newId('bkg_'), status: 'held' };
    if (booking.item.endsWith('-full')) return SOLD_OUT;
    bookings.push(booking);
    return { status: 201, body: booking };
  }

  function list({ query }: Received): Reply {
    const { reference } = z.object({ reference: text }).parse(query);
    return { status: 200, body: bookings.filter((booking) => booking.reference === reference) };
  }

  const onBooking =
    (handle: (booking: Booking) => Reply) =>
    ({ params }: Received): Reply => {
      const booking = bookings.find(({ id }) => id === params.id);
      return booking ? handle(booking) : { status: 404, body: errorBody(404, 'No such booking.') };
    };

  /** A repeat changes nothing. */
  const move = (from: Status, to: Status) =>
    onBooking((booking) =>
      booking.status === from || booking.status === to
        ? { status: 200, body: Object.assign(booking, { status: to }) }
        : refusal(`is_${booking.status}`, `A booking that is ${booking.status} cannot be ${to}.`),
    );

  return serve(
    {
      credentials: [`Bearer ${BOOKING_TOKEN}`],
      invalidStatus: 400,
      errorBody,
      routes: {
        hold: { method: 'post', path: '/bookings', handle: hold, refusal: SOLD_OUT },
        list: { method: 'get', path: '/bookings', handle: list },
        get: { method: 'get', path: '/bookings/:id', handle: onBooking((body) => ({ status: 200, body })) },
        confirm: {
          method: 'post',
          path: '/bookings/:id/confirm',
          handle: move('held', 'confirmed'),
          refusal: SOLD_OUT,
        },
        release: { method: 'post', path: '/bookings/:id/release', handle: move('held', 'released') },
        cancel: { method: 'post', path: '/bookings/:id/cancel', handle: move('confirmed', 'cancelled') },
      },
      effects: () =>
        bookings.map((data) => ({
          operation: 'hold' as const,
          id: data.id,
          key: data.reference,
          live: data.status === 'held' || data.status === 'confirmed',
          data,
        })),
    },
    address,
  );
}
