import { sleep as timer } from '@temporalio/workflow';
import { Abort, approval, attempt, defineEvent, defineSaga, proxySteps, sleep, undo, waitFor } from 'stepkey/workflow';
import { z } from 'zod';

const { reserve, charge, ship, notify, quote, capture, note } = proxySteps();

export const reply = defineEvent({ name: 'reply', payload: z.string() });

const saga = (name, body, options = {}) =>
  defineSaga({
    name,
    input: z.object({ id: z.string(), value: z.any().optional() }),
    key: ({ id }) => id,
    direct: true,
    run: ({ id, value }) => body({ id }, value),
    ...options,
  });

/** One function for two attempts. Its effects are told apart at the receiver by `part`. */
const book = async (it, part) => {
  await reserve({ ...it, part });
  await ship({ ...it, part });
  return part;
};
const bookEither = (it, timeout?) =>
  attempt('first', () => book(it, 'A'), { timeout }).catch(() => attempt('second', () => book(it, 'B')));
const codeOf = (error) => `${error.name} ${error.code}`;

export const fallback = saga('fallback', async (it, timeout) => {
  await charge(it);
  const hotel = await bookEither(it, timeout);
  await note(it);
  return hotel;
});

export const nested = saga('nested', (it) =>
  attempt('outer', async () => {
    await attempt('inner', () => reserve(it));
    await charge(it);
    await ship(it);
  }).catch(codeOf),
);

export const sideBySide = saga('sideBySide', (it) =>
  Promise.all(['A', 'B'].map((part) => attempt(part, () => book(it, part)).catch(codeOf))),
);

export const aborts = saga('aborts', (it) =>
  attempt('only', async () => {
    await reserve(it);
    throw new Abort('Too dear', { code: 'dear' });
  }).catch((error) => [codeOf(error), error.message]),
);

export const unawaited = saga('unawaited', (it) =>
  attempt('only', async () => {
    await reserve(it);
    ship(it);
  }).catch(codeOf),
);

export const unheard = saga('unheard', async (it, what) => {
  void (what === 'call' ? ship(it) : attempt('only', () => ship(it)));
  await reserve(it);
});

export const afterIrreversible = saga('afterIrreversible', async (it) => {
  await notify(it);
  return bookEither(it);
});

export const withIrreversible = saga('withIrreversible', (it, timeout) =>
  attempt(
    'only',
    () =>
      notify(it)
        .then(() => ship(it))
        .then(() => 'shipped'),
    { timeout },
  ).catch(codeOf),
);

export const buggy = saga('buggy', (it) =>
  attempt('only', () => reserve(it).then((output) => output.missing.field)).catch(() => charge(it)),
);

export const leaks = saga('leaks', async (it) => {
  let held;
  await attempt('only', () => (held = reserve(it)).then(() => ship(it))).catch(() => {});
  await held;
  await charge(it);
});

export const raced = saga('raced', async (it) => {
  let onReserved;
  const reserved = new Promise((resolve) => (onReserved = resolve));
  const slow = attempt('slow', async () => {
    await reserve(it);
    onReserved();
    await sleep('long', '1h');
    await ship(it);
  });
  await Promise.race([slow, attempt('quick', () => reserved.then(() => timer(1)).then(() => charge(it)))]);
});

export const racedIrreversible = saga('racedIrreversible', (it) =>
  Promise.race([attempt('only', () => notify(it)), sleep('limit', '1h')]).catch(codeOf),
);

const confirm = (it, part) => async () => {
  await reserve({ ...it, part });
  return waitFor(reply);
};
export const waitsInside = saga('waitsInside', (it, timeout) =>
  attempt('first', confirm(it, 'A'), { timeout }).catch(() => attempt('second', confirm(it, 'B'))),
);

export const asksTwice = saga('asksTwice', (it, [first, second]) =>
  attempt('first', () => approval('price', { details: first })).catch(() =>
    attempt('second', () => approval('price', { details: second }).then(() => 'approved')),
  ),
);

export const undoes = saga('undoes', async (it) => {
  await reserve(it, { id: 7 });
  await charge(it);
  await undo(reserve, { id: 7 });
  await undo(reserve, { id: 7 });
  await ship(it);
});

export const undoesInner = saga('undoesInner', async (it) => {
  await bookEither(it);
  await undo(reserve);
});

export const undoesFailed = saga('undoesFailed', async (it) => {
  await reserve(it).catch(() => {});
  await undo(reserve);
});

export const undoesWrongly = saga('undoesWrongly', async (it, name) => {
  await Promise.all([quote(it), note(it), reserve(it, { id: 'a' })]);
  await undo({ quote, note, reserve, plain: () => {} }[name]);
});

/** Whether it undoes depends on a read, which a reset makes afresh. */
export const mayUndo = saga('mayUndo', async (it) => {
  await reserve(it);
  if ((await quote(it)).value) await undo(reserve);
  await waitFor(reply);
});

export const captures = saga('captures', async (it, how) => {
  if (how === 'inner') await attempt('card', () => reserve(it));
  else if (how !== 'missing') await reserve(it);
  if (how === 'undone') await undo(reserve);
  if (how === 'attempt') await attempt('pay', () => capture(it).then(() => charge(it))).catch(() => {});
  else await capture(it);
  if (how === 'then undo') await undo(reserve);
  await ship(it);
});

export const undoesWhileCapturing = saga('undoesWhileCapturing', async (it) => {
  await reserve(it);
  const capturing = capture(it).then(() => 'captured', codeOf);
  await waitFor(reply);
  await undo(reserve);
  return capturing;
});

export const sleeps = saga('sleeps', async (it, duration) => {
  await reserve(it);
  await sleep('cooling-off', duration);
  await charge(it);
});

export const locked = saga(
  'locked',
  async (it, { waits }) => {
    await reserve(it);
    if (waits) await waitFor(reply);
    await charge(it);
  },
  { locks: ({ value }) => value.locks },
);
