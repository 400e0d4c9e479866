import { approval, attempt, defineSaga, proxySteps, sleep, undo } from 'stepkey/workflow';
import { z } from 'zod';

const steps = proxySteps({ inline: true });

const saga = (name, run, more = {}) =>
  defineSaga({ name, input: z.object({ id: z.string() }).loose(), key: ({ id }) => id, direct: true, run, ...more });

/** A name with `-` in front is undone. */
const take = (name, id) => (name.startsWith('-') ? undo(steps[name.slice(1)]) : steps[name]({ id }));

/** Makes the calls that `first` names in one attempt, or else those that `second` names in another. */
export const either = saga('either', ({ id, first, second }) => {
  const calls = (names) => async () => {
    for (const name of names) await take(name, id);
  };
  return attempt('a', calls(first), { timeout: '1h' }).catch(() => attempt('b', calls(second)));
});

export const undoing = saga(
  'undoing',
  async ({ id, names }) => {
    for (const name of names) await take(name, id);
  },
  { locks: ({ id, lock = id }) => [lock] },
);

export const sleeping = saga(
  'sleeping',
  async ({ id }) => {
    await steps.charge({ id });
    await sleep('cooling-off', '30d');
    const wasApproved = await Promise.race([approval('go', { details: id }), sleep('patience', '7d')]);
    await steps[wasApproved ? 'ship' : 'note']({ id });
  },
  { direct: false },
);
