import { defineReceiver, defineStep } from 'stepkey/step';
import { z } from 'zod';

const stepOn = (receiver, name, more = {}) =>
  defineStep({
    name,
    input: z.object({ subject: z.string() }),
    output: z.object({ id: z.string() }),
    kind: 'unkeyed',
    run: ({ subject }, context) => receiver.request(subject, context),
    undo: { kind: 'repeatable', run: ({ input }, context) => receiver.request(`${input.subject} undo`, context) },
    ...more,
  });

const bank = defineReceiver({ name: 'bank', rate: { limit: 100, per: '1s' }, concurrency: 5 });

export const stepsOn = (receiver) => ({
  ...Object.fromEntries(['reserve', 'charge', 'ship'].map((name) => [name, stepOn(receiver, name)])),
  authorize: stepOn(receiver, 'authorize', { receiver: bank }),
  capture: stepOn(receiver, 'capture', { receiver: bank, replaces: 'authorize' }),
});

export const inputOf = (id, large = false) => ({ id, large, note: 'NUL \0 and half an emoji \ud83d' });

/** A trip that is `patient` waits for its guest to check in. Any other soon goes on without. */
export const tripOf = (id, { guest = id, patient = false } = {}) => ({
  id,
  guest,
  patienceMs: patient ? 365 * 86_400_000 : 500,
});
