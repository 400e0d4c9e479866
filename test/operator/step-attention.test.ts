import { Pending } from 'stepkey/step';
import { onEachHost } from '../saga/support/local-rig';
import { remediesOf, remedy } from '../saga/support/remedy';
import { captureLogs } from '../saga/support/rig';
import { chain, fallback } from '../saga/support/sagas';
import { busy, drop, held, inTransit, loseReply, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { until } from '../support/until';

captureLogs();
const refused = { name: 'Refused' };
const hang = () => new Promise(() => {});
const badOutput = (act) => (act(), { id: 7 });
const undoIsDown = { ship: refuse, 'rush.undo': busy('1h') };

onEachHost((rig) => {
  function withBrokenLookup(step, answer) {
    const id = unique('k');
    rig.world.lookups.set(`${id} ${step}`, answer);
    return { id, steps: [step] };
  }

  const CASES = {
    'in-doubt': (wire) => rig.start(chain, { steps: ['wire'] }, { wire }),
    overrun: (rush) => rig.start(chain, { steps: ['rush'] }, { rush }),
    'bad-output': (wire) => rig.start(chain, { steps: ['reserve', 'wire'] }, { wire }),
    'undo-refused': (undo) => rig.start(chain, {}, { ship: refuse, 'charge.undo': undo }),
    'lookup-failing': (rush) => rig.start(chain, withBrokenLookup('rush', drop), { rush }),
    overdue: (scripts) => rig.start(chain, { steps: ['rush', 'ship'] }, scripts),
  };

  test.concurrent.each([
    ['in-doubt', 'resolve --landed', loseReply, 'completed', ['wire']],
    ['in-doubt', 'resolve --not-landed', drop, 'completed', ['wire']],
    ['overrun', 'resolve --landed', (act) => (act(), hang()), 'completed', ['rush']],
    ['bad-output', 'skip', badOutput, 'compensated', ['reserve', 'wire', 'reserve.undo']],
    ['undo-refused', 'retry', refuse, 'compensated', ['reserve', 'charge', 'charge.undo', 'reserve.undo']],
    ['overdue', 'undo', { rush: busy('1h') }, 'compensated', []],
    ['overdue', 'retry', undoIsDown, 'compensated', ['rush', 'rush.undo']],
    ['in-doubt', 'retry', drop, 'completed', ['wire']],
    ['overrun', 'resolve --not-landed', hang, 'completed', ['rush']],
    ['bad-output', 'resolve --landed', badOutput, 'completed', ['reserve', 'wire']],
    ['undo-refused', 'skip', refuse, 'compensated', ['reserve', 'charge', 'reserve.undo']],
    ['overdue', 'retry', { rush: busy('1h') }, 'completed', ['rush', 'ship']],
    ['overdue', 'skip', undoIsDown, 'compensated', ['rush']],
  ])('%s is told, and resolved by %s', async (reason, name, fault, status, effects) => {
    const run = await CASES[reason](fault);
    const found = await run.paged(reason);
    expect(found.message).toContain(found.step);
    expect(await run.describe()).toMatchObject({ status: 'attention', endedAt: undefined });
    const repeat = await remedy(rig, found, name);
    expect(await run.result()).toMatchObject({ status });
    await repeat();
    expect(run.effects()).toEqual(effects);
  });

  test.concurrent.each([
    ['resolve --landed', loseReply],
    ['resolve --not-landed', drop],
  ])('lookup-failing is told, and resolved by %s', async (name, fault) => {
    const run = await CASES['lookup-failing'](fault);
    await remedy(rig, await run.paged('lookup-failing'), name);
    await run.reaches('completed');
    expect(run.effects()).toEqual(['rush']);
    // The first send is still watched, by the same broken lookup.
    await remedy(rig, await run.attention('lookup-failing'), 'resolve --landed');
    expect(await run.result()).toMatchObject({ status: 'completed' });
  });

  test.concurrent(
    'a request that the receiver never decides is overdue, and can be resolved as not landed',
    async () => {
      const pending = () => Promise.reject(new Pending());
      const run = await rig.start(chain, withBrokenLookup('rush', pending), { rush: pending });
      const found = await run.paged('overdue');
      expect(remediesOf(found)).toEqual(['resolve --landed', 'resolve --not-landed']);
      await expect(rig.sagas.retry(found.key)).rejects.toMatchObject(refused);
      await remedy(rig, found, 'resolve --not-landed');
      expect(await run.result()).toMatchObject({ status: 'compensated', code: 'not_completed' });
    },
  );

  test.concurrent('a request that lands after its resend did is a duplicate, and both effects are named', async () => {
    const first = inTransit();
    const run = await rig.start(chain, { steps: ['ship'] }, { ship: first });
    await run.result();
    first.land();
    const found = await run.paged('duplicate');
    expect((await run.describe()).steps[0].effects).toEqual([1, 2].map((n) => ({ id: `${run.id} ship#${n}` })));
    const repeat = await remedy(rig, found, 'resolve --landed');
    expect(await run.result()).toEqual({ status: 'completed', output: { id: `${run.id} ship#1` } });
    await repeat();
  });

  test.concurrent('a late effect with no undo is told, and resolved by skip', async () => {
    const first = inTransit();
    const run = await rig.start(fallback, { steps: ['notify', 'ship'] }, { notify: [first, refuse] });
    await run.result();
    first.land();
    const repeat = await remedy(rig, await run.paged('late-effect'), 'skip');
    expect(await run.result()).toMatchObject({ status: 'completed' });
    await repeat();
  });

  test.concurrent('a late effect whose undo is refused is told, and undone after a retry', async () => {
    const first = inTransit();
    const run = await rig.start(chain, { steps: ['ship'] }, { ship: [first, refuse], 'ship.undo': refuse });
    await run.result();
    first.land();
    await remedy(rig, await run.paged('undo-refused'), 'retry');
    await until(() => run.effects().length === 2);
    expect([(await run.result()).status, run.effects()]).toEqual(['compensated', ['ship', 'ship.undo']]);
  });

  test.concurrent('a cancel waits on a doubt, and undoes what a person then finds', async () => {
    const run = await CASES['in-doubt'](loseReply);
    await run.attention('in-doubt');
    await run.cancel();
    const found = await run.attention('in-doubt');
    expect(remediesOf(found)).toEqual(['resolve --landed', 'resolve --not-landed']);
    await remedy(rig, found, 'resolve --landed');
    expect([(await run.result()).status, run.effects()]).toEqual(['compensated', ['wire', 'wire.undo']]);
  });

  test.concurrent('an action is refused when it does not fit, or the state has moved on', async () => {
    const { sagas } = rig;
    const second = held(drop);
    const run = await CASES['in-doubt']([drop, second]);
    const { key, seen } = await run.attention('in-doubt');
    await expect(sagas.resolve(key, { landed: true, output: { id: 7 } })).rejects.toMatchObject({
      name: 'InvalidInput',
    });
    await expect(sagas.skip(key)).rejects.toMatchObject(refused);
    await expect(run.resume()).rejects.toMatchObject(refused);
    await sagas.resolve(key, { landed: false, seen });

    await second.reached;
    await expect(sagas.retry(key)).rejects.toMatchObject(refused);
    second.release();
    const again = await run.attention('in-doubt');
    await expect(sagas.retry(key, { seen })).rejects.toMatchObject(refused);
    // What was said of the first send is not taken for the second.
    expect(await sagas.resolve(key, { landed: false, seen })).toMatchObject({ repeated: true });
    await expect(sagas.resolve(key, { landed: true, output: { id: 'a' }, seen })).rejects.toMatchObject(refused);
    await sagas.resolve(key, { landed: true, output: { id: 'b' }, seen: again.seen });

    expect(await run.result()).toEqual({ status: 'completed', output: { id: 'b' } });
    const late = [
      () => sagas.resolve(key, { landed: true, output: { id: 'c' } }),
      () => sagas.retry(key),
      () => sagas.skip(key),
      run.undo,
      run.cancel,
    ];
    for (const action of late) await expect(action()).rejects.toMatchObject(refused);
    expect([(await run.describe()).actions.length, run.requests('wire').length]).toEqual([2, 2]);
  });

  test.concurrent("one saga's hanging or failing lookup does not hold up another's watch", async () => {
    const [hangs, fails, sound] = await Promise.all(['archive', 'ship', 'ship'].map((step) => rig.watched(step)));
    const [hanging, failing] = [held(() => []), held(drop)];
    rig.world.lookups.set(`${hangs.id} archive`, hanging);
    rig.world.lookups.set(`${fails.id} ship`, failing);
    failing.release();
    await Promise.all([hanging.reached, failing.reached]);
    sound.land();
    await until(() => sound.effects().length === 2).finally(hanging.release);
    expect(sound.effects()).toEqual(['ship', 'ship.undo']);
  });

  test.concurrent('a step that did not land is sent again under its key, though its attempts are spent', async () => {
    const run = await rig.start(chain, { steps: ['charge', 'wire'] }, { wire: [drop, drop, drop] });
    for (let sends = 1; sends <= 3; sends++) {
      await run.reaches('running');
      const found = await run.attention('in-doubt');
      expect(found.remedies[1].when).toContain('sent again under the same key');
      await remedy(rig, found, 'resolve --not-landed');
    }
    expect([(await run.result()).status, run.effects()]).toEqual(['completed', ['charge', 'wire']]);
    expect(new Set(run.requests('wire').map(({ key }) => key)).size).toBe(1);
  });
});
