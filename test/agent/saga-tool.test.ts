import { sagaTool, stepTool } from 'stepkey/agent';
import { connect } from 'stepkey/client';
import { defineStep, openLedger } from 'stepkey/step';
import { createWorker } from 'stepkey/worker';
import { z } from 'zod';
import { bundleOf } from '../support/bundle';
import { furtherTest } from '../support/conditions';
import { loseReply, Receiver, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { agentWith } from './mcp';
import { booking } from './workflows';

const receiver = new Receiver();
const effect = {
  output: z.object({ id: z.string() }),
  kind: 'unkeyed',
  run: ({ subject }, context) => receiver.request(subject, context),
};
const reserve = defineStep({
  ...effect,
  name: 'reserve',
  input: z.object({ subject: z.string() }),
  undo: { kind: 'unkeyed', run: ({ input }, context) => receiver.request(`${input.subject} freed`, context) },
});
const pay = defineStep({
  ...effect,
  name: 'pay',
  input: z.object({ subject: z.string(), amount: z.int() }),
  undo: 'irreversible',
});

let worker, running, sagas, ledger;
beforeAll(async () => {
  const place = { schema: unique(), taskQueue: unique() };
  worker = await createWorker({
    ...place,
    steps: { reserve, pay },
    workflowBundle: await bundleOf(require.resolve('./workflows')),
  });
  running = worker.run();
  [sagas, ledger] = await Promise.all([connect(place), openLedger({ schema: place.schema })]);
});
afterAll(async () => {
  worker.shutdown();
  await Promise.all([running, sagas.close(), ledger.close()]);
});

const common = { description: 'Books a seat.', wait: '50s' };
const bookingTool = (options = {}) => sagaTool(booking, { sagas, ...common, keyField: 'bookingId', ...options });
const payTool = (options = {}) => stepTool(pay, { ledger, ...common, ...options });

async function conversation(tool) {
  const subject = unique();
  return { subject, ...(await agentWith(tool, { operationId: subject, scope: 'tenant-1' })) };
}

describe('a saga as a tool', () => {
  test.concurrent('hides its key from the model, and runs once', async () => {
    const { subject, call, listed } = await conversation(bookingTool());
    expect(JSON.stringify(listed)).not.toContain('bookingId');
    expect(listed.inputSchema.required).toEqual(['subject', 'amount']);
    expect(listed.annotations).toMatchObject({ readOnlyHint: false, destructiveHint: true, idempotentHint: false });
    expect((await call({ bookingId: 'mine', subject, amount: 5 })).status).toBe('invalid_arguments');

    const result = { id: `${subject}#1` };
    expect(await call({ subject, amount: 5 })).toMatchObject({ status: 'done', result });
    expect(await call({ amount: 5, subject })).toMatchObject({ status: 'already_done', result });
    const { first } = await call({ subject, amount: 6 });
    expect(first).toEqual({ status: 'already_done', result, arguments: { subject, amount: 5 } });
    expect(receiver.requests(subject)).toHaveLength(1);
  });

  test.concurrent.each([
    ['rolled_back', refuse, 1],
    ['needs_person', loseReply, 0],
  ])('answers %s to the first call and to every repeat', async (status, behaviour, undone) => {
    const { subject, call } = await conversation(bookingTool());
    receiver.script(subject, behaviour);
    expect(await call({ subject, amount: 5 })).toMatchObject({ status, isError: true });
    expect((await call({ subject, amount: 5 })).status).toBe(status);
    expect((await call({ subject, amount: 6 })).first.status).toBe(status);
    expect(receiver.requests(subject)).toHaveLength(1);
    expect(receiver.effects(`${subject} seat freed`)).toHaveLength(undone);
  });

  furtherTest("reports an approval that the saga's own body asks for", async () => {
    const { subject, call } = await conversation(bookingTool());
    expect(await call({ subject, amount: 5000 })).toMatchObject({ status: 'awaiting_approval', isError: false });
    await sagas.get(booking, subject, { scope: 'tenant-1' }).approve('large', { details: { amount: 5000 } });
    expect((await call({ subject, amount: 5000 })).result).toEqual({ id: `${subject}#1` });
  });

  test('never leaves the choice of its key to the model by oversight', async () => {
    expect(() => bookingTool({ keyField: undefined })).toThrow(/let the model choose its key/);
    const args = { bookingId: 'b', amount: 5 };
    await expect(
      bookingTool({ keyField: 'subject' }).execute(args, { operationId: 'a', scope: 'tenant-1' }),
    ).rejects.toThrow(/different keys/);
    const tooLong = { operationId: 'x'.repeat(41) };
    await expect(bookingTool().execute({ subject: 's', amount: 5 }, tooLong)).rejects.toThrow(/operationId/);
  });
});

describe.each([
  ['step', payTool, 'once:pay'],
  ['saga', bookingTool, 'booking'],
])('a %s tool that needs approval', (_, toolWith, name) => {
  async function asking() {
    const agent = await conversation(toolWith({ approval: { sagas } }));
    const args = { subject: agent.subject, amount: 5 };
    const answer = await agent.call(args);
    expect(answer).toEqual({ status: 'awaiting_approval', isError: false, message: expect.any(String) });
    const request = await sagas.find(`tenant-1/toolApproval/${name}%2F${agent.subject}`);
    const [shown] = (await request.describe()).waits;
    expect(shown.details).toMatchObject(args);
    const sent = () => receiver.log.filter(({ subject }) => subject.startsWith(agent.subject));
    return { ...agent, args, request, shown, sent };
  }

  test.concurrent('runs only the arguments that a person approved, once, and records who that was', async () => {
    const { subject, call, args, request, shown, sent } = await asking();
    const changed = { ...args, amount: 500 };
    expect((await call(args)).status).toBe('awaiting_approval');
    expect((await call({ ...args, approved: true })).status).toBe('invalid_arguments');
    expect((await call(changed)).first).toEqual({ status: 'awaiting_approval', arguments: args });
    await expect(request.approve('call', { details: { ...shown.details, ...changed } })).rejects.toThrow(
      /other details/,
    );

    await request.approve('call', { fingerprint: shown.fingerprint, by: 'on-call' });
    await request.result();
    expect(await call(changed)).toMatchObject({ status: 'different_arguments', first: { status: 'in_progress' } });
    expect(sent()).toEqual([]);

    const answers = await Promise.all([call(args), call(args)]);
    expect(answers.map(({ status }) => status).sort()).toEqual(['already_done', 'done']);
    expect((await call(changed)).first).toEqual({ status: 'already_done', arguments: args, result: answers[0].result });
    expect(receiver.requests(subject)).toHaveLength(1);
    expect((await request.describe()).actions).toMatchObject([{ action: 'approve', by: 'on-call' }]);
  });

  furtherTest('never runs after a no', async () => {
    const { call, args, request, shown, sent } = await asking();
    await request.reject('call', { details: shown.details, by: 'on-call', why: 'Too dear' });
    const error = { code: 'not_approved', message: expect.stringContaining('Too dear') };
    expect(await call(args)).toMatchObject({ status: 'not_approved', error, isError: true });
    expect((await call({ ...args, amount: 4 })).first.status).toBe('not_approved');
    expect(sent()).toEqual([]);
  });

  test('is not listed as idempotent, since it is a repeat that acts', () => {
    const key = ({ subject }) => subject;
    expect(toolWith({ key }).annotations.idempotentHint).toBe(true);
    expect(toolWith({ key, approval: { sagas } }).annotations.idempotentHint).toBe(false);
  });
});
