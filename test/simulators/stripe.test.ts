import { setTimeout as sleep } from 'node:timers/promises';
import Stripe from 'stripe';
import { startStripe, STRIPE_SECRET_KEY } from '../../simulators/stripe';

let sim, stripe;
const client = (secret) =>
  new Stripe(secret, { host: '127.0.0.1', port: sim.port, protocol: 'http', maxNetworkRetries: 0 });
async function start(options = {}) {
  await sim?.close();
  sim = await startStripe(options);
  stripe = client(STRIPE_SECRET_KEY);
}
beforeEach(() => start());
afterAll(() => sim.close());

const payment = { amount: 500, currency: 'usd', customer: 'cus_1', payment_method: 'pm_card_visa', confirm: true };
const charge = (idempotencyKey, params = {}) =>
  stripe.paymentIntents.create({ ...payment, ...params }, { idempotencyKey });
const refund = (payment_intent, params = {}) => stripe.refunds.create({ payment_intent, ...params });
const replayed = { 'idempotent-replayed': 'true' };

test.each([{ automatic_payment_methods: { enabled: true } }, {}])(
  'error_on_requires_action is refused with %j',
  async (params) => {
    await expect(charge('k', { ...params, error_on_requires_action: true })).rejects.toMatchObject({ statusCode: 400 });
    expect(sim.effects()).toEqual([]);
  },
);

describe('keys', () => {
  test('a repeat is a marked replay of the state at that time', async () => {
    const first = await charge('k', { payment_method: 'pm_processing_succeeds' });
    sim.settlePayment(first.id);
    const again = await charge('k', { payment_method: 'pm_processing_succeeds' });
    expect(again).toMatchObject({ id: first.id, status: 'processing' });
    expect(again.lastResponse.headers).toMatchObject(replayed);
    expect(first.lastResponse.headers).not.toMatchObject(replayed);
    expect(sim.effects()).toMatchObject([{ operation: 'charge', id: first.id, key: 'k', live: true }]);
  });

  test('other parameters, or another endpoint, are a mismatch and the first result stays', async () => {
    const { id } = await charge('k');
    const mismatch = { type: 'StripeIdempotencyError', statusCode: 400 };
    await expect(charge('k', { amount: 501 })).rejects.toMatchObject(mismatch);
    await expect(stripe.refunds.create({ payment_intent: id }, { idempotencyKey: 'k' })).rejects.toMatchObject(
      mismatch,
    );
    expect((await charge('k')).id).toBe(id);
  });

  test('a key in flight gets 409, then the result', async () => {
    const held = sim.fault({ on: 'charge', do: { hold: 'work' } });
    const first = charge('k');
    await held.reached;
    const inUse = { type: 'StripeAPIError', statusCode: 409, code: 'idempotency_key_in_use' };
    await expect(charge('k')).rejects.toMatchObject(inUse);
    held.release();
    expect((await first).id).toBe((await charge('k')).id);
    expect(sim.effects()).toHaveLength(1);
  });

  test.each([
    ['act-then-500', 500, 1],
    ['store-500', 500, 0],
    ['refuse', 402, 0],
  ])('%s is stored as a %i, over %i charges', async (fault, statusCode, charges) => {
    sim.fault({ on: 'charge', do: fault });
    await expect(charge('k')).rejects.toMatchObject({ statusCode });
    await expect(charge('k')).rejects.toMatchObject({ statusCode, headers: replayed });
    expect(sim.live()).toHaveLength(charges);
    expect((await stripe.paymentIntents.list()).data).toHaveLength(charges);
  });

  test('401, 429 and a validation 400 are not stored', async () => {
    await expect(client('sk_test_other').paymentIntents.create(payment, { idempotencyKey: 'k' })).rejects.toMatchObject(
      {
        type: 'StripeAuthenticationError',
      },
    );
    sim.fault({ do: { status: 429 } });
    await expect(charge('k')).rejects.toMatchObject({ type: 'StripeRateLimitError' });
    await expect(charge('k', { payment_method_types: ['card'] })).rejects.toMatchObject({
      type: 'StripeInvalidRequestError',
      message: expect.stringContaining('payment_method_types'),
    });
    await expect(charge('k'.repeat(256))).rejects.toMatchObject({ statusCode: 400 });
    expect((await charge('k', { allowed_payment_method_types: ['card'] })).status).toBe('succeeded');
    expect(sim.effects()).toHaveLength(1);
  });

  test('a pruned or expired key charges again', async () => {
    await charge('k');
    sim.pruneKeys();
    await charge('k');
    expect(sim.live()).toHaveLength(2);

    await start({ keyWindowMs: 0 });
    await charge('k');
    await charge('k');
    expect(sim.live()).toHaveLength(2);
  });

  test('the SDK repeats a reset request once even with retries off, and gets the replay', async () => {
    sim.fault({ on: 'charge', do: 'lose-reply' });
    expect((await charge('k')).lastResponse.headers).toMatchObject(replayed);
    expect(sim.requests('charge')).toHaveLength(2);
    expect(sim.effects()).toHaveLength(1);
  });
});

describe('payments', () => {
  test('a decline is stored, takes no money and leaves an intent that can be canceled', async () => {
    const declined = () => charge('k', { payment_method: 'pm_card_chargeDeclined' }).catch((error) => error);
    const error = await declined();
    expect(error).toMatchObject({ type: 'StripeCardError', code: 'card_declined', decline_code: 'generic_decline' });
    expect((await declined()).headers).toMatchObject(replayed);
    expect((await stripe.paymentIntents.list()).data).toMatchObject([{ status: 'requires_payment_method' }]);
    expect((await stripe.paymentIntents.cancel(error.payment_intent.id)).status).toBe('canceled');
    expect(sim.effects()).toEqual([]);
  });

  test('a payment that has succeeded cannot be canceled', async () => {
    const { id } = await charge('k');
    await expect(stripe.paymentIntents.cancel(id)).rejects.toMatchObject({ code: 'payment_intent_unexpected_state' });
  });

  test('a card that needs authentication waits for it, or fails when unattended', async () => {
    const card = { payment_method: 'pm_card_authenticationRequired' };
    expect((await charge('a', card)).status).toBe('requires_action');
    await expect(charge('b', { ...card, off_session: true })).rejects.toMatchObject({
      code: 'authentication_required',
    });
  });

  test.each([
    ['pm_processing_succeeds', 'succeeded', 1],
    ['pm_processing_fails', 'requires_payment_method', 0],
  ])('%s is processing, and after the delay %s', async (payment_method, status, live) => {
    await start({ processingMs: 1 });
    let intent = await charge('k', { payment_method });
    expect(intent.status).toBe('processing');
    while (intent.status === 'processing')
      intent = await sleep(5).then(() => stripe.paymentIntents.retrieve(intent.id));
    expect(intent.status).toBe(status);
    expect(sim.live()).toHaveLength(live);
  });

  test('lists go by customer and time, newest first and in pages, and have no metadata filter', async () => {
    const ids = [];
    for (const key of ['a', 'b', 'c']) ids.unshift((await charge(key)).id);
    await charge('d', { customer: 'cus_2' });
    const query = { customer: 'cus_1', limit: 2, created: { gte: 1 } };
    const all = await stripe.paymentIntents.list(query).autoPagingToArray({ limit: 10 });
    expect(all.map(({ id }) => id)).toEqual(ids);
    expect(sim.requests('listPayments')).toHaveLength(2);
    expect((await stripe.paymentIntents.list({ created: { lt: 1 } })).data).toEqual([]);
    await expect(stripe.paymentIntents.list({ metadata: { key: 'a' } })).rejects.toMatchObject({ statusCode: 400 });
  });

  test.each([
    [3_600_000, 0],
    [0, 1],
  ])('with a lag of %i ms, search finds %i', async (searchLagMs, found) => {
    await start({ searchLagMs });
    for (const key of ['a', 'b']) await charge(key, { metadata: { key } });
    expect((await stripe.paymentIntents.search({ query: "metadata['key']:'a'" })).data).toHaveLength(found);
  });
});

describe('refunds', () => {
  test('partial refunds repeat up to the total', async () => {
    const { id, latest_charge } = await charge('k');
    await refund((await charge('other')).id);
    await refund(id, { amount: 200 });
    expect(sim.live()).toHaveLength(1);
    await expect(refund(id, { amount: 301 })).rejects.toMatchObject({ statusCode: 400, param: 'amount' });
    await stripe.refunds.create({ charge: latest_charge });
    await expect(refund(id)).rejects.toMatchObject({ code: 'charge_already_refunded' });
    expect((await stripe.refunds.list({ payment_intent: id })).data).toMatchObject([{ amount: 300 }, { amount: 200 }]);
    expect(sim.live()).toEqual([]);
    expect(sim.effects('refund')).toHaveLength(3);
  });

  test.each([
    ['pm_card_pendingRefund', 'succeeded', 0],
    ['pm_card_refundFail', 'failed', 1],
  ])('a refund to %s is pending, then %s', async (payment_method, status, live) => {
    const pending = await refund((await charge('k', { payment_method })).id);
    expect(pending.status).toBe('pending');
    expect(sim.live()).toHaveLength(1);
    sim.settleRefund(pending.id);
    expect((await stripe.refunds.retrieve(pending.id)).status).toBe(status);
    expect(sim.live()).toHaveLength(live);
  });

  test('a processing payment cannot be refunded', async () => {
    const { id } = await charge('k', { payment_method: 'pm_processing_succeeds' });
    await expect(refund(id)).rejects.toMatchObject({ statusCode: 400 });
  });
});

describe('manual capture', () => {
  const authorize = () => charge('k', { capture_method: 'manual' });
  const unexpected = { statusCode: 400, code: 'payment_intent_unexpected_state' };

  test('holds the money, and takes none until one capture, which may be of a part', async () => {
    const { id, ...held } = await authorize();
    expect(held).toMatchObject({ status: 'requires_capture', amount_capturable: 500, amount_received: 0 });
    expect([sim.authorizations().length, sim.effects().length]).toEqual([1, 0]);
    await expect(refund(id)).rejects.toMatchObject({ statusCode: 400 });
    await expect(stripe.paymentIntents.capture(id, { amount_to_capture: 501 })).rejects.toMatchObject({
      statusCode: 400,
    });

    const captured = await stripe.paymentIntents.capture(id, { amount_to_capture: 300 });
    expect(captured).toMatchObject({ status: 'succeeded', amount_capturable: 0, amount_received: 300 });
    expect([sim.authorizations().length, sim.live().length]).toEqual([0, 1]);
    await expect(stripe.paymentIntents.capture(id)).rejects.toMatchObject(unexpected);
    await expect(stripe.paymentIntents.cancel(id)).rejects.toMatchObject(unexpected);
    expect(await refund(id)).toMatchObject({ amount: 300 });
    expect(sim.live()).toEqual([]);
  });

  test('a cancel releases the money for good', async () => {
    const { id } = await authorize();
    expect(await stripe.paymentIntents.cancel(id)).toMatchObject({ status: 'canceled', amount_capturable: 0 });
    expect(sim.authorizations()).toEqual([]);
    await expect(stripe.paymentIntents.capture(id)).rejects.toMatchObject(unexpected);
    await expect(stripe.paymentIntents.cancel(id)).rejects.toMatchObject(unexpected);
  });
});
