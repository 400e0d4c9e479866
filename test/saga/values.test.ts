import { defineStep } from 'stepkey/step';
import { z } from 'zod';
import config from '../cli/project/encrypted/stepkey.config';
import { exhaustively } from '../support/conditions';
import { held } from '../support/receiver';
import { captureLogs, useRig } from './support/rig';
import { buggy, dated, drawn } from './values/sagas';

captureLogs();
const dataConverter = {
  ...config.dataConverter,
  failureConverterPath: require.resolve('./values/failure-converter.js'),
};
const rig = useRig({ workflowBundle: undefined, workflowsPath: require.resolve('./values/sagas') }, { dataConverter });

const booking = (name, at) =>
  defineStep({
    name,
    input: z.null(),
    output: z.object({ at }),
    kind: 'unkeyed',
    undo: 'none',
    run: () => ({ at: '2027-03-01' }),
  });
Object.assign(rig.steps, {
  book: booking('book', z.coerce.date()),
  bookOddly: booking(
    'bookOddly',
    z.string().transform((text) => new URLSearchParams(text)),
  ),
});

// Their worker needs a bundle of its own, for its converter.
exhaustively(() => {
  test.concurrent("the body gets the input that the saga's key was drawn from", async () => {
    const run = await rig.sagas.start(drawn, {});
    expect(`drawn/${(await run.result()).output}`).toBe(run.workflowId);
  });

  test.concurrent("a default in the saga's input is not drawn again after a reset", async () => {
    const quote = held();
    const run = await rig.start(drawn, {}, { quote });
    await quote.reached;
    await rig.resetToStart(run);
    quote.release();
    expect([(await run.closed()).status, run.effects()]).toEqual(['completed', ['charge']]);
  });

  test.concurrent('a Date in an output reaches the body as a Date', async () => {
    expect(await (await rig.start(dated, { name: 'book' })).result()).toEqual({ status: 'completed', output: 2027 });
  });

  test.concurrent('a class instance in an output goes to a person, with the remedy', async () => {
    expect((await (await rig.start(dated, { name: 'bookOddly' })).paged('step-changed')).message).toContain(
      'plain data',
    );
  });

  test.concurrent('an encoded failure is decoded for the page', async () => {
    expect((await (await rig.start(buggy)).paged('stuck')).message).toContain('The body has a bug.');
  });
});
