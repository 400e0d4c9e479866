import { attempt, defineSaga, proxySteps, sleep, StepFailed, undo } from 'stepkey/workflow';
import { z } from 'zod';
import type * as steps from './steps';

const StepName = z.enum([
  'quote',
  'book',
  'charge',
  'chargeElsewhere',
  'reserve',
  'ship',
  'authorize',
  'capture',
  'holdRoom',
  'bookRoom',
  'notify',
]);
export type StepName = z.infer<typeof StepName>;

const Purchase = z.object({
  id: z.string(),
  inline: z.boolean(),
  /** The steps to run. `chargeElsewhere` is never among them: it stands in for a `charge` that fails. */
  steps: z.array(StepName),
  /** The steps that their receivers will refuse. */
  refused: z.array(StepName),
  /** With `holdRoom` and `bookRoom`: the first choice's timeout, and how many choices refuse the booking. */
  room: z.object({ timeoutMs: z.int(), soldOut: z.int() }).optional(),
  /** The body undoes `reserve` itself. */
  unreserves: z.boolean().optional(),
  /** How long it sleeps before `capture` and `notify`. */
  sleepMs: z.int().optional(),
  lock: z.string().optional(),
});
export type Purchase = z.infer<typeof Purchase>;

const ordinary = proxySteps<typeof steps>();
const inline = proxySteps<typeof steps>({ inline: true });

/** Its output is what it was told: the id of each effect that it means to keep. */
async function buy(input: Purchase): Promise<string[]> {
  const proxy = input.inline ? inline : ordinary;
  const run = async (name: StepName, more = {}) =>
    (await proxy[name]({ saga: input.id, refuse: input.refused.includes(name), ...more })).id;
  const ifPlanned = async (name: StepName, more = {}) => (input.steps.includes(name) ? [await run(name, more)] : []);

  async function findRoom({ timeoutMs, soldOut }: NonNullable<Purchase['room']>): Promise<string[]> {
    const take = (choice: string, refuse: boolean) => async () => [
      await run('holdRoom', { choice }),
      await run('bookRoom', { choice, refuse }),
    ];
    return attempt('first', take('first', soldOut > 0), { timeout: timeoutMs }).catch(() =>
      attempt('second', take('second', soldOut > 1)),
    );
  }

  await ifPlanned('quote');
  const kept = await ifPlanned('book');
  const [authorization] = await ifPlanned('authorize');
  try {
    kept.push(...(await ifPlanned('charge')));
  } catch (error) {
    if (!(error instanceof StepFailed)) throw error;
    kept.push(await run('chargeElsewhere'));
  }
  const [reserved, shipped, room] = await Promise.all([
    ifPlanned('reserve'),
    ifPlanned('ship'),
    input.room ? findRoom(input.room) : [],
  ]);
  if (input.unreserves) await undo(proxy.reserve);
  else kept.push(...reserved);
  if (input.sleepMs) await sleep('cooling-off', input.sleepMs);
  kept.push(...shipped, ...room, ...(await ifPlanned('capture', { replaces: authorization })));
  return [...kept, ...(await ifPlanned('notify'))];
}

const shared = {
  input: Purchase,
  key: ({ id }: Purchase) => id,
  locks: ({ lock }: Purchase) => (lock ? [lock] : []),
  run: buy,
};
export const purchase = defineSaga({ ...shared, name: 'purchase' });
export const directPurchase = defineSaga({ ...shared, name: 'directPurchase', direct: true });
