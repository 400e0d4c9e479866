import { call } from 'stepkey/http';
import { defineStep } from 'stepkey/step';
import { z } from 'zod';
import { provider } from './provider.js';

const Charge = z.object({ id: z.uuid() });
const charges = () => `${process.env.PROVIDER_URL}/charges`;

export const chargeCard = defineStep({
  name: 'chargeCard',
  input: z.object({ bookingId: z.string(), amount: z.int() }),
  output: Charge,
  receiver: provider,

  // The provider ignores a repeat of the key for a day, so after a lost reply it is safe to send again.
  kind: 'keyed',
  keyWindow: '24h',
  async run(charge, { key, signal }) {
    const { body } = await call(charges(), { json: charge, key, signal });
    return Charge.parse(body);
  },
  // With no lookup, a doubt that outlasts that day goes to a person.

  undo: {
    kind: 'repeatable',
    async run({ output }, { signal }) {
      await call(`${charges()}/${output.id}`, { method: 'DELETE', signal });
    },
  },
});
