// Audits and exports the rows that `fill` made, and prints the results with the most heap that stayed in use.
const { hash } = require('node:crypto');
const { connect } = require('stepkey/client');
const { defineStep } = require('stepkey/step');
const { z } = require('zod');

const [schema, count] = [process.argv[2], Number(process.argv[3])];
const keyOf = (n) => hash('md5', String(n)).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
const item = (n, id = `id-${n}`) => ({ key: keyOf(n), id, output: { id } });
const now = Date.now();
const period = { from: new Date(now - 7_200_000), to: new Date(now) };

/** In an order of its own, with number 0 left out, number 1 made twice and one stranger. */
async function* list({ from }) {
  if (from.getTime() !== period.from.getTime()) return;
  yield item(1, 'second');
  for (let n = 1; n < count; n++) yield item((n * 7919) % count);
  yield item(-1);
}

async function measured(work) {
  const heap = () => (global.gc(), Math.round(process.memoryUsage().heapUsed / 2 ** 20));
  const [began, before] = [performance.now(), heap()];
  let most = before;
  const timer = setInterval(() => (most = Math.max(most, heap())), 1000);
  await work().finally(() => clearInterval(timer));
  return { heapBeforeMiB: before, heapMostMiB: most, seconds: Math.round((performance.now() - began) / 1000) };
}

async function main() {
  const sagas = await connect({ schema });
  const step = defineStep({ name: 'bulk', input: z.unknown(), kind: 'unkeyed', run() {}, undo: 'none', list });
  let [report, lines] = [undefined, 0];
  const audit = await measured(async () => (report = await sagas.audit(step, period)));
  const exported = await measured(async () => {
    for await (const chunk of sagas.export({ ...period, format: 'csv' })) lines += String(chunk).split('\n').length - 1;
  });
  console.log(JSON.stringify({ audit, export: exported, report, lines }));
  await sagas.close();
}

void main();
