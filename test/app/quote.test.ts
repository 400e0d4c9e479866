import { connect } from 'stepkey/client';
import { openQuickTest } from 'stepkey/testing';
import { createWorker } from 'stepkey/worker';
import * as steps from '../../examples/quote/steps';
import { sendQuoteTool } from '../../examples/quote/tool';
import { startSimulators } from '../../simulators';
import { quote } from '../../examples/quote/saga';
import { agentWith } from '../agent/mcp';
import { bundleOf } from '../support/bundle';
import { exhaustively } from '../support/conditions';
import { unique } from '../support/unique';
import { until } from '../support/until';

let sims, quick;

beforeAll(async () => {
  sims = await startSimulators();
  Object.assign(process.env, sims.env);
  quick = await openQuickTest({ steps, databaseUrl: process.env.DATABASE_URL });
});
afterAll(() => Promise.all([quick.close(), sims.close()]));

/** A quote whose id is in every request about it, so that its faults and effects are its own. */
function newQuote() {
  const id = unique();
  const lines = ['Desk', 'Chair'].map((item) => ({ item: `${item} ${id}`, amount: 100 }));
  const args = { title: id, to: 'customer-1@example.com', currency: 'eur', lines };
  const isOurs = (value) => JSON.stringify(value).includes(id);
  const fault = (simulator, rule) => simulator.fault({ ...rule, when: ({ body }) => isOurs(body) });
  const count = (book) => {
    const records = sims.salesforce[book]().filter(isOurs);
    const quotes = records.filter(({ data }) => data.attributes.type === 'Vendor_Quote__c').length;
    const [pdfs, emails] = [sims.pdf, sims.email].map((simulator) => simulator[book]().filter(isOurs).length);
    return { pdfs, quotes, lines: records.length - quotes, emails };
  };
  const batches = () => sims.salesforce.requests('upsertMany').filter(({ body }) => isOurs(body));
  const run = async () => (await quick.run(quote, { quoteId: id, ...args })).outcome;

  /** Has Salesforce fail the second line of the next batch that no earlier fault strikes. */
  async function failSecondLine(code) {
    const batch = fault(sims.salesforce, { on: 'upsertMany', do: { hold: 'request' } });
    await batch.reached;
    sims.salesforce.failRecord(batches().at(-1).body.records[1].External_Id__c, code);
    batch.release();
  }
  return { id, args, fault, batches, run, failSecondLine, made: () => count('effects'), left: () => count('live') };
}

const ONE_OF_EACH = { pdfs: 1, quotes: 1, lines: 2, emails: 1 };
const NOTHING = { pdfs: 0, quotes: 0, lines: 0, emails: 0 };

test('lost replies from every service make one of each', async () => {
  const { fault, run, made } = newQuote();
  fault(sims.pdf, { on: 'render', do: 'lose-reply' });
  fault(sims.salesforce, { on: 'upsert', do: 'lose-reply' });
  fault(sims.salesforce, { on: 'upsertMany', do: 'lose-reply' });
  fault(sims.email, { on: 'send', do: 'lose-reply' });
  expect((await run()).status).toBe('completed');
  expect(made()).toEqual(ONE_OF_EACH);
});

test('a locked record, alone or in a batch, and a spent quota are tried again', async () => {
  const { fault, run, made, batches, failSecondLine } = newQuote();
  fault(sims.salesforce, { on: 'upsert', do: { status: 400, body: [{ errorCode: 'UNABLE_TO_LOCK_ROW' }] } });
  fault(sims.salesforce, { on: 'upsert', do: { status: 403 } });
  const [outcome] = await Promise.all([run(), failSecondLine('UNABLE_TO_LOCK_ROW')]);
  expect(outcome.status).toBe('completed');
  expect(batches()).toHaveLength(2);
  expect(made()).toEqual(ONE_OF_EACH);
});

test('when one line of a batch is refused, the line that was written is deleted with the rest', async () => {
  const { run, made, left, failSecondLine } = newQuote();
  const [outcome] = await Promise.all([run(), failSecondLine('FIELD_CUSTOM_VALIDATION_EXCEPTION')]);
  expect(outcome).toMatchObject({ status: 'compensated', reason: expect.stringContaining('line 2 (FIELD_CUSTOM') });
  expect(made()).toEqual({ pdfs: 1, quotes: 1, lines: 1, emails: 0 });
  expect(left()).toEqual(NOTHING);
});

test('a line that an unanswered batch wrote is deleted, though the resend reports it refused', async () => {
  const { fault, run, made, left, failSecondLine } = newQuote();
  fault(sims.salesforce, { on: 'upsertMany', do: 'lose-reply' });
  const [outcome] = await Promise.all([run(), failSecondLine('FIELD_CUSTOM_VALIDATION_EXCEPTION')]);
  expect(outcome.code).toBe('lines_refused');
  expect(made().lines).toBe(2);
  expect(left()).toEqual(NOTHING);
});

test.each([
  ['salesforce', 'upsert', { status: 300, body: [] }, 'DUPLICATE_EXTERNAL_ID'],
  ['email', 'send', 'refuse', 'invalid_email'],
])('a refusal by %s leaves nothing behind', async (service, on, refusal, code) => {
  const { fault, run, left } = newQuote();
  fault(sims[service], { on, do: refusal });
  expect(await run()).toMatchObject({ status: 'compensated', code });
  expect(left()).toEqual(NOTHING);
});

exhaustively(() => {
  describe('on a worker', () => {
    let worker, running, sagas;

    beforeAll(async () => {
      // A render that takes a while can be found unfinished.
      await sims.close();
      sims = await startSimulators({ pdf: { renderMs: 1000 } });
      Object.assign(process.env, sims.env);
      const place = { schema: unique(), taskQueue: unique() };
      const workflowBundle = await bundleOf(require.resolve('../../examples/quote/saga'));
      worker = await createWorker({ ...place, steps, workflowBundle });
      running = worker.run();
      sagas = await connect(place);
    });
    afterAll(() => (worker.shutdown(), Promise.all([running, sagas.close()])));

    test('a tool called again while its render outlives the timeout makes one of each', async () => {
      const { id, args, fault, made } = newQuote();
      const { call } = await agentWith(sendQuoteTool(sagas, 0), { operationId: id, scope: 'customer-1' });
      const render = fault(sims.pdf, { on: 'render', do: { hold: 'request' } });
      expect((await call(args)).status).toBe('in_progress');
      await render.reached;
      expect((await call(args)).status).toBe('in_progress');
      expect((await call({ ...args, title: `${id} again` })).first).toEqual({ status: 'in_progress', arguments: args });

      await until(
        async () => (await sagas.get(quote, id, { scope: 'customer-1' }).describe()).steps[0].status === 'in-doubt',
      );
      expect((await call(args)).status).toBe('in_progress');
      render.release();
      const { output } = await sagas.get(quote, id, { scope: 'customer-1' }).result();
      expect(await call(args)).toMatchObject({ status: 'already_done', result: output });
      expect(made()).toEqual(ONE_OF_EACH);
    });
  });
});
