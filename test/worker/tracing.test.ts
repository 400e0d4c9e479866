import { SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { defineStep, openLedger, Rejected } from 'stepkey/step';
import { z } from 'zod';
import { captureLogs, useRig } from '../saga/support/rig';
import { table } from '../support/conditions';
import { inTransit, loseReply, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { until } from '../support/until';
import { workflowBundle } from './support';
import { chain } from './workflows';

captureLogs();
const exporter = new InMemorySpanExporter();
const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
provider.register();
const tracer = trace.getTracer('application');
const rig = useRig(false);
let ledger;
beforeAll(async () => {
  await rig.work({ workflowBundle: await workflowBundle() });
  ledger = await openLedger({ schema: rig.settings.schema, reconcileEvery: false });
});
afterAll(() => ledger.close());

const childrenOf = (span) =>
  exporter
    .getFinishedSpans()
    .filter(({ parentSpanContext }) => parentSpanContext?.spanId === span.spanContext().spanId);
const told = (span) => childrenOf(span).map(({ name, attributes }) => `${name}: ${attributes['stepkey.outcome']}`);
const inRequest = (work) => tracer.startActiveSpan('request', (span) => work().then(() => (span.end(), span)));

table(['run'], ['start'])("each send, lookup and undo is a span under the caller's, from %s", async (how) => {
  const id = rig.stage({ ship: loseReply, wire: refuse });
  const request = await inRequest(() => rig.sagas[how](chain, { id, steps: ['quote', 'charge', 'ship', 'wire'] }));
  await rig.sagas.get(chain, id).result();
  expect([...new Set(told(request))]).toEqual([
    'send quote: landed',
    'send charge: landed',
    'send ship: unknown',
    'lookup ship: found',
    'send wire: rejected',
    'undo ship: landed',
    'undo charge: landed',
  ]);
  const sends = told(request).filter((one) => !one.startsWith('lookup'));
  expect(sends).toHaveLength(rig.world.log.filter(({ subject }) => subject.startsWith(id)).length);
});

test.concurrent("the reconciler's undo of a late effect joins the saga's trace", async () => {
  const late = inTransit();
  const id = rig.stage({ ship: [late, refuse] });
  const request = await inRequest(() => rig.sagas.run(chain, { id, steps: ['ship'] }));
  late.land();
  await until(() => expect(told(request)).toContain('undo ship: landed'));
});

test.each(['transaction', 'unkeyed'])(
  'concurrent calls of a %s step each keep their own caller, and their own children',
  async (kind) => {
    const run = async (name) => (await null, tracer.startSpan(name).end());
    const step = defineStep({ name: kind, input: z.string(), kind, run, undo: 'none' });
    const keys = Array.from({ length: 30 }, () => unique());
    const requests = await Promise.all(keys.map((key) => inRequest(() => ledger.once(step, key, { key }))));
    const grandchildren = requests.map((request) =>
      childrenOf(request)
        .flatMap(childrenOf)
        .map(({ name }) => name),
    );
    expect(grandchildren).toEqual(keys.map((key) => [key]));
  },
);

test("a span holds no value and no error's text", async () => {
  const run = () => Promise.reject(new Rejected('s3cret', { code: 's3cret' }));
  const step = defineStep({ name: 'leak', input: z.string(), kind: 'unkeyed', run, undo: 'none' });
  const request = await inRequest(() => ledger.once(step, 's3cret', { key: unique() }).catch(() => {}));
  const [{ name, attributes, events, status }] = childrenOf(request);
  expect(status).toEqual({ code: SpanStatusCode.ERROR });
  expect(JSON.stringify([name, attributes, events])).not.toContain('s3cret');
});
