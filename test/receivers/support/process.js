// A process on the built engine. It is a worker, or else calls `once` for each id that its parent sends.
const { openLedger } = require('stepkey/step');
const { stepsOn } = require('./steps');

const { settings, steps: given, worker } = JSON.parse(process.argv[2]);
const steps = stepsOn(...given);

async function work() {
  // Only here, because they take longer to load than all else.
  const { DefaultLogger, Runtime } = require('@temporalio/worker');
  const { createWorker } = require('stepkey/worker');
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const onAttention = (attention) => process.send({ attention });
  void (await createWorker({ ...settings, ...worker, steps, onAttention })).run();
}

async function takeCalls() {
  const ledger = await openLedger({ ...settings, reconcileEvery: false });
  process.on('message', async (ids) => {
    await Promise.all(ids.map((id) => ledger.once(steps.pay, id, { key: id, wait: '20m' })));
    process.send({ done: true });
  });
}

process.on('disconnect', () => process.exit());
void (worker ? work() : takeCalls()).then(() => process.send({ ready: true }));
