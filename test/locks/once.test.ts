import { fork } from 'node:child_process';
import { once } from 'node:events';
import { InProgress, openLedger } from 'stepkey/step';
import { stepFor } from '../step/support/step';
import { onEachDatabase } from '../step/support/ledger';
import { busy, held, loseReply, Receiver, slowly } from '../support/receiver';
import { unique } from '../support/unique';

onEachDatabase((where) => {
  const receiver = new Receiver();
  let ledger, step;
  beforeAll(async () => {
    step = stepFor(receiver, where.schema, { kind: 'unkeyed', timeout: '1s', settle: '100ms' });
    ledger = await openLedger({ ...where, steps: { act: step }, reconcileEvery: '200ms' });
  });
  afterAll(() => ledger.close());
  const call = (subject, locks, options = {}) => ledger.once(step, { subject }, { key: subject, locks, ...options });

  test.concurrent('calls that share any lock never overlap, and all of them finish', async () => {
    const names = [unique(), unique(), unique()];
    const [inUse, clashes] = [new Set(), []];
    const calls = Array.from({ length: 12 }, (_, n) => {
      const [subject, locks] = [unique(), [names[n % 3], names[(n + 1) % 3]]];
      receiver.script(subject, async (act) => {
        clashes.push(...locks.filter((name) => inUse.has(name)));
        for (const name of locks) inUse.add(name);
        return slowly(10)(act, {}).finally(() => locks.forEach((name) => inUse.delete(name)));
      });
      return call(subject, locks).then(() => receiver.effects(subject).length);
    });
    expect([await Promise.all(calls), clashes]).toEqual([Array(12).fill(1), []]);
  });

  test.concurrent('a caller that gives up waiting leaves its key unused, and its place lapses', async () => {
    const [locks, first, second, third] = [[unique()], unique(), unique(), unique()];
    const request = held();
    receiver.script(first, request);
    const holder = call(first, locks);
    await request.reached;
    await expect(call(second, locks, { wait: 0 })).rejects.toThrow(InProgress);
    request.release();
    await Promise.all([holder, call(third, locks)]);
    expect([receiver.requests(second), await ledger.recall(step, { key: second })]).toEqual([[], undefined]);
  });

  test.concurrent('a step that comes back from a long pause takes its lock again before it sends', async () => {
    const [locks, first, second] = [[unique()], unique(), unique()];
    const request = held();
    receiver.script(first, busy());
    receiver.script(second, request);
    await expect(call(first, locks, { wait: 0 })).rejects.toThrow(InProgress);
    const holder = call(second, locks);
    await request.reached;
    await expect(call(first, locks, { wait: 0 })).rejects.toThrow(InProgress);
    expect(receiver.requests(first)).toHaveLength(1);
    request.release();
    await Promise.all([holder, call(first, locks)]);
    expect(receiver.effects(first)).toHaveLength(1);
  });

  test.concurrent('the lock of a killed process is free once its send is known not to have landed', async () => {
    const [locks, first, second] = [[unique()], unique(), unique()];
    const { databaseUrl, schema } = where;
    const child = fork(
      require.resolve('./hanging-caller.js'),
      [JSON.stringify({ databaseUrl, schema, key: first, locks })],
      { execArgv: [] },
    );
    await once(child, 'message');
    child.kill('SIGKILL');
    await call(second, locks);
    const [{ saw }] = await where.db.rows(
      `SELECT progress#>>'{looked,saw}' AS saw FROM :schema.steps WHERE saga_id = $1`,
      [`once:act/${first}`],
    );
    expect(saw).toBe('nothing');
  });

  test.concurrent('a lock is kept while nothing can say whether its step landed', async () => {
    const blind = {
      ...stepFor(receiver, where.schema, { kind: 'unkeyed', lookup: undefined, settle: 0 }),
      name: 'blind',
    };
    const [locks, first, second] = [[unique()], unique(), unique()];
    receiver.script(first, loseReply);
    await expect(ledger.once(blind, { subject: first }, { key: first, locks })).rejects.toThrow(/needs a person/);
    await expect(call(second, locks, { wait: '7s' })).rejects.toThrow(InProgress);
    expect(receiver.requests(second)).toEqual([]);
  });
});
