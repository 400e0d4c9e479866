import { call } from 'stepkey/http';
import { defineStep, Rejected } from 'stepkey/step';
import { z } from 'zod';
import { provider } from './provider.js';

const Seat = z.object({ id: z.uuid() });
const seats = () => `${process.env.PROVIDER_URL}/seats`;

export const reserveSeat = defineStep({
  name: 'reserveSeat',
  input: z.object({ bookingId: z.string(), show: z.string() }),
  output: Seat,
  receiver: provider,

  // The provider reserves a seat on every request. The key goes along as a reference, for the lookup to find.
  kind: 'unkeyed',
  async run(seat, { key, signal }) {
    const { body } = await call(seats(), {
      json: { ...seat, reference: key },
      signal,
      // Rejected means that the provider said no and did nothing.
      classify: ({ status }) => (status === 410 ? new Rejected('The show is sold out') : undefined),
    });
    return Seat.parse(body);
  },

  // Asked after a lost reply. Only if it finds nothing once `settle` has passed is the request sent again.
  async lookup(_, { key, signal }) {
    const { body } = await call(`${seats()}?reference=${key}`, { signal });
    return z.array(Seat).parse(body);
  },
  settle: '2s',

  undo: {
    kind: 'repeatable',
    async run({ output }, { signal }) {
      await call(`${seats()}/${output.id}`, { method: 'DELETE', signal });
    },
  },
});
