import { call } from 'stepkey/http';
import { defineStep, Rejected, type StepContext, type Tx } from 'stepkey/step';
import { z } from 'zod';
import { type Operation, OPERATIONS, SETTLE_MS, TIMEOUT_MS, TOKEN } from './terms';

const input = z.object({
  saga: z.string(),
  refuse: z.boolean(),
  choice: z.string().optional(),
  replaces: z.string().optional(),
});
const output = z.object({ id: z.string() });
type Input = z.infer<typeof input>;
type Output = z.infer<typeof output>;
type Done = { input: Input; output: Output };

const pace = { initialInterval: 200, maximumInterval: 2000 };
// Few enough attempts that some steps run out of them while in doubt.
const forward = { input, output, timeout: TIMEOUT_MS, retry: { ...pace, maximumAttempts: 3 } };
const backward = { timeout: TIMEOUT_MS, retry: pace };

async function post<Answer>(path: string, json: object, { key, signal }: StepContext): Promise<Answer> {
  const { body } = await call(`${process.env.RECEIVERS_URL}/${path}`, {
    json,
    key,
    signal,
    headers: { authorization: TOKEN, 'sent-at': String(Date.now()), 'sent-by': String(process.pid) },
    classify: ({ status }) => (status === 402 ? new Rejected('Refused.', { code: 'refused' }) : undefined),
  });
  return body as Answer;
}

const doing = <Name extends Operation>(name: Name) => ({
  ...forward,
  ...OPERATIONS[name],
  name,
  run: (input: Input, context: StepContext) => post<Output>(name, input, context),
});

const undoing = <Name extends Operation>(name: Name) => ({
  ...backward,
  ...OPERATIONS[name],
  settle: SETTLE_MS,
  run: ({ input, output }: Done, context: StepContext) => post(name, { saga: input.saga, undoes: output.id }, context),
});

const withLookup = {
  settle: SETTLE_MS,
  watch: '2m',
  lookup: (argument: Input | Done, context: StepContext) =>
    post<Output[]>('lookup', { saga: 'saga' in argument ? argument.saga : argument.input.saga }, context),
} as const;

/**
 * The table has no constraint that would hide a second write. A booking's id is its key, so that one which is lost and
 * made again gives the same output, and needs no person.
 */
async function enter({ tx, key }: StepContext & { tx: Tx }, saga: string, undoes: string | null): Promise<Output> {
  await tx.query('INSERT INTO bookings (id, saga, undoes) VALUES ($1, $2, $3)', [key, saga, undoes]);
  return { id: key };
}

export const quote = defineStep({
  ...forward,
  name: 'quote',
  kind: 'read',
  run: (input, context) => post<Output>('quote', input, context),
});

export const book = defineStep({
  ...forward,
  name: 'book',
  kind: 'transaction',
  async run({ saga, refuse }, context) {
    const booking = await enter(context, saga, null);
    if (refuse) throw new Rejected('Refused after the write, which must roll back.', { code: 'refused' });
    return booking;
  },
  undo: {
    ...backward,
    kind: 'transaction',
    run: ({ input, output }, context) => enter(context, input.saga, output.id),
  },
});

export const charge = defineStep({ ...doing('charge'), ...withLookup, undo: undoing('charge.undo') });

export const chargeElsewhere = defineStep({
  ...doing('chargeElsewhere'),
  ...withLookup,
  undo: { ...undoing('chargeElsewhere.undo'), ...withLookup },
});

export const reserve = defineStep({ ...doing('reserve'), ...withLookup, undo: undoing('reserve.undo') });

export const ship = defineStep({ ...doing('ship'), ...withLookup, undo: undoing('ship.undo') });

export const authorize = defineStep({ ...doing('authorize'), ...withLookup, undo: undoing('authorize.undo') });

export const capture = defineStep({
  ...doing('capture'),
  ...withLookup,
  replaces: 'authorize',
  undo: undoing('capture.undo'),
});

export const holdRoom = defineStep({ ...doing('holdRoom'), ...withLookup, undo: undoing('holdRoom.undo') });

export const bookRoom = defineStep({ ...doing('bookRoom'), ...withLookup, undo: undoing('bookRoom.undo') });

export const notify = defineStep({ ...doing('notify'), ...withLookup, undo: 'irreversible' });
