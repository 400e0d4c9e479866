import { CancellationScope, condition, defineSignal, setHandler, sleep as timer } from '@temporalio/workflow';
import { attempt, defineEvent, defineSaga, proxySteps, sleep, undo, waitFor } from 'stepkey/workflow';
import { z } from 'zod';

const { reserve, charge, ship, notify, label, missing } = proxySteps();
const inline = proxySteps({ inline: true });

export const reply = defineEvent({ name: 'reply', payload: z.string() });
export const go = defineEvent({ name: 'go', payload: z.string() });

const saga = (name, body) =>
  defineSaga({
    name,
    input: z.object({ id: z.string(), value: z.any().optional() }),
    key: ({ id }) => id,
    direct: true,
    run: ({ id, value }) => body({ id }, value),
  });
const codeOf = (error) => error.code;

export const undoesOutside = saga('undoesOutside', async (it) => {
  await reserve(it);
  await attempt('swap', () => undo(reserve).then(() => ship(it))).catch(codeOf);
  await sleep('hand-over', 1);
  await charge(it);
});

export const undoesFailedInner = saga('undoesFailedInner', async (it) => {
  await attempt('only', () => reserve(it).catch(codeOf));
  await undo(reserve);
});

export const lastResort = saga('lastResort', async (it) => {
  await notify(it);
  await attempt('only', () => ship(it));
});

export const notifiesTwice = saga('notifiesTwice', async (it) => {
  await notify(it);
  await attempt('only', () => notify(it).then(() => ship(it)));
});

export const confirms = saga('confirms', (it, timeout) =>
  attempt('first', () => waitFor(reply).then(() => ship(it)), { timeout }).catch(() =>
    attempt('second', () => waitFor(reply)),
  ),
);

export const outwaited = saga('outwaited', async (it) => {
  await Promise.race([attempt('slow', () => waitFor(reply).then(() => charge(it))), waitFor(go)]);
  return waitFor(reply);
});

export const latecomer = saga('latecomer', async (it) => {
  const slow = async () => {
    await waitFor(go);
    const taking = waitFor(reply);
    await reserve(it);
    await taking;
  };
  await Promise.race([attempt('slow', slow), sleep('limit', 1)]);
  return waitFor(reply);
});

export const unserved = saga('unserved', async (it, step) => {
  const giveUp = () => waitFor(reply).then(() => ship(it));
  await attempt('only', () => Promise.all([{ label, missing }[step](it), giveUp()])).catch(codeOf);
  await waitFor(reply);
});

export const sameId = saga('sameId', (it) => attempt('A', () => ship(it)).catch(() => ship(it, { id: 'A' })));

export const tangled = saga('tangled', async (it) => {
  let isTold = false;
  setHandler(defineSignal('go'), () => void (isTold = true));
  const book = async (part) => {
    await inline.reserve({ ...it, part });
    await condition(() => isTold);
    await attempt('inner', () => inline.ship({ ...it, part }));
    return part;
  };
  const results = await Promise.all([
    ...['A', 'B'].map((part) => attempt(part, () => book(part), { timeout: '1h' }).catch(codeOf)),
    CancellationScope.withTimeout(1000, () => attempt('C', () => inline.charge(it).then(() => timer('1h')))).catch(
      codeOf,
    ),
  ]);
  await undo(ship);
  return results;
});
