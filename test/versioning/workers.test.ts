// Which workers are there for a saga: versions of a Worker Deployment, busy ones, and none. The tests share a server of
// their own. A worker's place, in what `who` gives, is its build id.
import { checkDeploy } from 'stepkey/worker';
import { captureLogs } from '../saga/support/rig';
import { furtherTest } from '../support/conditions';
import { busy, held, inTransit, loseReply, refuse } from '../support/receiver';
import { unique } from '../support/unique';
import { until, untilTemporal } from '../support/until';
import { served } from '../worker/support';
import * as workflows from './sagas';
import { bundleWith, stepsNamed, useForgetfulTemporal, withFleet } from './support';

captureLogs();
useForgetfulTemporal();
const { order, quick } = workflows;
const statusOf = async (run) => (await run.result()).status;

test.concurrent(
  'a saga that is pinned to a version with no workers is told of, and each printed remedy works',
  withFleet(async (fleet) => {
    const retire = await fleet.add('v1');
    await fleet.promote('v1');
    const input = { before: ['reserve'], after: ['charge'] };
    const [resumed, undone] = await Promise.all([fleet.waiting(order, input), fleet.waiting(order, input)]);
    await fleet.add('v2', { body: 'second', asPlugin: true });
    await fleet.promote('v2');
    await retire();
    await resumed.go();

    const found = await resumed.paged('unpolled');
    expect(found.message).toMatch(new RegExp(`pinned.*${fleet.deploymentName}\\.v1.*These effects stand: reserve`));
    await expect(resumed.resume()).rejects.toMatchObject({ name: 'Refused' });
    await fleet.applyRemedy(found, '--afresh');
    await fleet.applyRemedy(await undone.paged('unpolled'), ' undo ');

    expect([await statusOf(resumed), resumed.effects()]).toEqual(['completed', ['reserve', 'charge']]);
    expect([await statusOf(undone), undone.effects()]).toEqual(['compensated', ['reserve', 'reserve.undo']]);
    expect([fleet.who(resumed), fleet.who(undone)]).toEqual([
      ['v1 send reserve', 'v2 send charge'],
      ['v1 send reserve', 'v2 send reserve.undo'],
    ]);
    expect([fleet.pagesOf(resumed), fleet.pagesOf(undone)]).toEqual([['unpolled'], ['unpolled']]);
  }),
);

furtherTest(
  'the flag of a pinned saga clears when its version is back, or when Temporal is told to pin it to another',
  withFleet(async (fleet) => {
    const retire = await fleet.add('v1');
    await fleet.promote('v1');
    const input = { before: ['reserve'], after: ['charge'] };
    const [moved, kept, cancelled] = await Promise.all([0, 1, 2].map(() => fleet.waiting(order, input)));
    await fleet.add('v2');
    await retire();
    // A new run would go to v1 too.
    const { message, remedies } = await kept.paged('unpolled');
    expect([message, remedies.map(({ action }) => action)]).toEqual([
      expect.stringContaining('set-current-version'),
      ['cancel'],
    ]);
    await cancelled.cancel();
    await fleet.promote('v2');

    const afresh = ({ remedies }) => remedies.some(({ options }) => options.afresh);
    await until(async () => afresh(await cancelled.attention('unpolled')));
    await fleet.applyRemedy(await cancelled.attention('unpolled'), '--afresh');
    expect([await statusOf(cancelled), cancelled.effects()]).toEqual(['compensated', ['reserve', 'reserve.undo']]);

    await fleet.temporal.workflowService.updateWorkflowExecutionOptions({
      namespace: 'default',
      workflowExecution: { workflowId: moved.workflowId },
      workflowExecutionOptions: {
        versioningOverride: { pinned: { behavior: 1, version: fleet.versioning('v2').version } },
      },
      updateMask: { paths: ['versioning_override'] },
    });
    const isClear = async (run) => (await run.describe()).attention.length === 0;
    await until(() => isClear(moved));
    expect(await isClear(kept)).toBe(false);
    await fleet.add('v1');
    await until(() => isClear(kept));
    for (const run of [moved, kept]) await run.go().then(() => run.result());
    expect([fleet.who(moved), fleet.who(kept)]).toEqual([
      ['v1 send reserve', 'v2 send charge'],
      ['v1 send reserve', 'v1 send charge'],
    ]);
  }),
);

furtherTest(
  'a pinned saga keeps its code to its end, and what begins later goes to the current version',
  withFleet(async (fleet) => {
    await fleet.add('v1', { asPlugin: true });
    await fleet.promote('v1');
    const [rolledBack, reset, reversed, buggy] = await Promise.all([
      fleet.waiting(order, { before: ['reserve'], after: ['charge', 'ship'] }, { charge: loseReply, ship: refuse }),
      fleet.waiting(order, { before: ['reserve'], after: ['charge'] }),
      fleet.start(order, { before: ['reserve'] }),
      fleet.start(order, { before: ['reserve'], after: ['crash', 'charge'] }),
    ]);
    await reversed.closed();
    await fleet.add('v2', { body: 'second' });
    await fleet.promote('v2');

    await reset.workflow.terminate();
    await reset.resume();
    await Promise.all([rolledBack.go(), reset.go(), reversed.reverse({ wait: '60s' })]);
    const stuck = await buggy.paged('stuck');
    expect(stuck.message).toContain('pinned');
    await fleet.applyRemedy(stuck, '--afresh');
    const id = fleet.stage({ charge: busy('2s') });
    await fleet.sagas.run(quick, { id, before: ['reserve', 'charge', 'ship'] });

    expect(await Promise.all([rolledBack, reset, buggy].map(statusOf))).toEqual([
      'compensated',
      'completed',
      'completed',
    ]);
    expect(rolledBack.effects()).toEqual(['reserve', 'charge', 'charge.undo', 'reserve.undo']);
    expect(fleet.who(rolledBack)).toContain('v1 lookup charge');
    expect(fleet.who(rolledBack).filter((visit) => !visit.startsWith('v1'))).toEqual([]);
    expect([reset, reversed, buggy].map(fleet.who)).toEqual([
      ['v1 send reserve', 'v1 send charge'],
      ['v1 send reserve', 'v2 send reserve.undo'],
      ['v1 send reserve', 'v2 send charge'],
    ]);
    // The direct run hands over at the busy charge, or earlier if this process stalls.
    const afterHandOver = fleet.who({ id }).filter((visit) => !visit.startsWith('caller'));
    expect(afterHandOver.filter((visit) => !visit.startsWith('v2'))).toEqual([]);
    expect(afterHandOver.slice(-2)).toEqual(['v2 send charge', 'v2 send ship']);
    expect([reset, reversed, buggy].map((run) => run.effects().length)).toEqual([2, 2, 2]);
  }),
);

/** A saga that has rolled back, with a request of `step` in transit until `land()`. */
async function watching(fleet, step) {
  const request = inTransit();
  const run = await fleet.start(order, { before: [step] }, { [step]: [request, refuse] });
  await run.closed();
  return { ...run, land: request.land };
}

async function landAndBeUndone(run, step) {
  run.land();
  await until(() => run.effects().length === 2);
  expect(run.effects()).toEqual([step, `${step}.undo`]);
}

furtherTest(
  "a watch and a late undo stay with the saga's version while it has workers, and no other version pages",
  withFleet(async (fleet) => {
    const retire = await fleet.add('v1', { steps: stepsNamed('ship', 'post') });
    await fleet.promote('v1');
    const [old, outliving] = await Promise.all([watching(fleet, 'post'), watching(fleet, 'ship')]);
    await fleet.add('v2', { steps: stepsNamed('ship', 'courier') });
    await fleet.promote('v2');
    const young = await watching(fleet, 'courier');
    await Promise.all([old, young, outliving].map((run) => fleet.visited(run, 4)));

    await Promise.all([landAndBeUndone(old, 'post'), landAndBeUndone(young, 'courier')]);
    expect([fleet.who(old), fleet.who(young), fleet.who(outliving)]).toEqual([
      ['v1 send post', 'v1 lookup post', 'v1 send post.undo'],
      ['v2 send courier', 'v2 lookup courier', 'v2 send courier.undo'],
      ['v1 send ship', 'v1 lookup ship'],
    ]);
    expect(fleet.told).toEqual([]);

    await retire();
    await landAndBeUndone(outliving, 'ship');
    expect(fleet.who(outliving).slice(2)).toEqual(['v2 lookup ship', 'v2 send ship.undo']);
    // It is still watched, and now no worker has its step.
    await old.paged('step-changed');
  }),
);

furtherTest(
  'an auto-upgrading saga waits for a current version, and goes on with each next one',
  withFleet(async (fleet) => {
    const retire = await fleet.add('v1');
    const run = await fleet.start(
      order,
      { before: ['reserve'], waits: true, after: ['charge', 'ship'] },
      { ship: refuse },
    );
    await fleet.makeOld(run);
    expect((await run.paged('unpolled')).message).toContain('set-current-version');
    expect((await fleet.sagas.doctor()).at(-1)).toMatchObject({
      status: 'failed',
      detail: expect.stringContaining('set-current-version'),
    });
    await fleet.promote('v1');
    await until(async () => (await run.describe()).waits.length > 0 && (await run.describe()).attention.length === 0);
    expect((await fleet.sagas.doctor()).at(-1)).toMatchObject({ name: 'Pollers', status: 'ok' });

    await fleet.add('v2', { asPlugin: true });
    await fleet.promote('v2');
    await retire();
    await fleet.visited(run);
    const { broken } = await check(fleet, { workflowBundle: await bundleWith('second') });
    await run.approve('go', { details: {} });
    expect([await statusOf(run), broken, fleet.pagesOf(run)]).toEqual(['compensated', 1, ['unpolled']]);
    expect(run.effects()).toEqual(['reserve', 'charge', 'charge.undo', 'reserve.undo']);
    expect(fleet.who(run).filter((visit) => !visit.startsWith('v2'))).toEqual(['v1 send reserve']);
  }, 'AUTO_UPGRADE'),
);

furtherTest(
  'of the sagas in a ramp to a version with no workers, only those that go there are told of',
  withFleet(async (fleet) => {
    await fleet.add('v1');
    await fleet.promote('v1');
    const retire = await fleet.add('v2');
    await fleet.ramp('v2', 50);
    await retire();
    // Temporal chooses by a hash of the workflow id, so these always go the same way.
    const runs = await Promise.all(
      [...'abcdef'].map((id) => fleet.start(order, { id, before: ['reserve'], waits: true })),
    );
    await Promise.all(runs.map((run) => fleet.makeOld(run)));
    await until(() => runs.every((run) => run.effects().length + fleet.pagesOf(run).length > 0));
    await Promise.all(runs.map((run) => fleet.visited(run)));
    const fates = runs.map((run) => [...run.effects(), ...fleet.pagesOf(run)].join());
    expect(new Set(fates)).toEqual(new Set(['reserve', 'unpolled']));
  }, 'AUTO_UPGRADE'),
);

furtherTest(
  'a step on its own task queue keeps to the version of its saga if that queue is in the deployment',
  withFleet(async (fleet) => {
    const [bank, print] = [unique(), unique()];
    const [pay, label] = [served('pay', { taskQueue: bank }), served('label', { taskQueue: print })];
    const deploy = async (version) => {
      await fleet.add(version, { steps: { ...fleet.steps, pay, label } });
      const stop = await fleet.add(version, { taskQueue: bank, steps: { pay }, body: null, place: `bank-${version}` });
      const { workflowService } = fleet.temporal;
      const request = { namespace: 'default', deploymentVersion: fleet.versioning(version).version };
      await until(async () =>
        JSON.stringify(await workflowService.describeWorkerDeploymentVersion(request)).includes(bank),
      );
      await fleet.promote(version, [fleet.settings.taskQueue, bank]);
      return stop;
    };
    await fleet.add(undefined, { taskQueue: print, steps: { label }, body: null, place: 'printer' });
    const retireBank = await deploy('v1');
    const [pinned, stranded, late, outliving] = await Promise.all([
      fleet.waiting(order, { after: ['pay', 'label', 'ship'] }, { pay: loseReply, ship: refuse }),
      fleet.waiting(order, { after: ['pay'] }),
      watching(fleet, 'pay'),
      watching(fleet, 'pay'),
    ]);
    await deploy('v2');
    await pinned.go().then(() => pinned.result());
    await landAndBeUndone(late, 'pay');
    expect(pinned.effects()).toEqual(['pay', 'label', 'label.undo', 'pay.undo']);
    const places = (run) => [...new Set(fleet.who(run).map((visit) => visit.split(' ')[0]))];
    expect([places(pinned), places(late)]).toEqual([['bank-v1', 'printer', 'v1'], ['bank-v1']]);

    await retireBank();
    await stranded.go();
    await landAndBeUndone(outliving, 'pay');
    expect(fleet.who(outliving).at(-1)).toBe('bank-v2 send pay.undo');
    expect((await stranded.paged('step-unpolled')).message).toContain(
      `no worker of version ${fleet.deploymentName}.v1`,
    );
    await fleet.add('v1', { taskQueue: bank, steps: { pay }, body: null, place: 'bank-v1' });
    expect([await statusOf(stranded), fleet.who(stranded)]).toEqual(['completed', ['bank-v1 send pay']]);
  }),
);

const check = (fleet, code) => checkDeploy({ ...fleet.settings, steps: fleet.steps, workflows, ...code });

furtherTest(
  'check passes over what a pinned run does itself, and names what the new code would be left with',
  withFleet(async (fleet) => {
    await fleet.add('v1');
    await fleet.promote('v1');
    const runs = {
      landed: await fleet.waiting(order, { before: ['reserve'] }),
      sending: await fleet.start(order, { before: ['charge'] }, { charge: busy('1h') }),
      watched: await watching(fleet, 'ship'),
    };
    await until(async () => (await runs.sending.describe()).steps[0]?.errors?.length > 0);
    const workflowBundle = await bundleWith('second');
    async function findings(code) {
      const report = await check(fleet, { workflowBundle, ...code });
      const nameOf = (id) => Object.keys(runs).find((name) => runs[name].workflowId === id);
      return report.findings
        .map((one) => `${nameOf(one.workflowId)} ${one.problem} ${one.breaks ? 'breaks' : 'note'}`)
        .sort();
    }

    expect(await findings({})).toEqual([]);
    expect(await findings({ workerDeploymentOptions: fleet.versioning('v2') })).toEqual([]);
    expect(await findings({ workerDeploymentOptions: fleet.versioning('v1') })).toEqual(['landed replay breaks']);
    expect(await findings({ workflows: { quick } })).toEqual(['landed saga-gone note', 'sending saga-gone note']);
    expect(await findings({ steps: {} })).toEqual([
      'landed step-gone breaks',
      'sending step-gone note',
      'watched step-gone breaks',
    ]);
  }),
);

/** Waits until Temporal lists no worker that polls the queue for activities. */
const unlisted = ({ temporal }, name) =>
  untilTemporal(async () => {
    const request = { namespace: 'default', taskQueue: { name }, taskQueueType: 2 };
    return (await temporal.workflowService.describeTaskQueue(request)).pollers.length === 0;
  });
const ONE_SLOT = { maxConcurrentActivityTaskExecutions: 1 };

test.concurrent(
  'a queue whose workers are all busy pages nobody, and one whose workers have gone does',
  withFleet(async (fleet) => {
    const [slow, elsewhere] = [held(), unique()];
    const steps = { ship: served('ship', { timeout: '1h' }) };
    await fleet.add(undefined, { taskQueue: elsewhere, place: 'bystander' });
    const stop = await fleet.add(undefined, { steps, place: 'home', ...ONE_SLOT });
    const run = await fleet.start(order, { before: ['ship'], waits: true }, { ship: slow });
    try {
      await slow.reached;
      await unlisted(fleet, fleet.settings.taskQueue);
      await fleet.makeOld(run);
      await fleet.visited(run);
      expect(fleet.told).toEqual([]);
      await expect(run.move(elsewhere)).rejects.toThrow('stays there');
      expect((await fleet.sagas.doctor()).at(-1)).toMatchObject({ name: 'Pollers', status: 'ok' });
    } finally {
      slow.release();
    }
    await stop();
    expect((await run.paged('unpolled')).message).toContain('No worker polls');
    expect(run.effects()).toEqual(['ship']);
  }),
);

furtherTest(
  "a step's own queue whose workers are all busy gets the request, and pages nobody",
  withFleet(async (fleet) => {
    const [slow, bank] = [held(), unique()];
    const steps = { pay: served('pay', { taskQueue: bank, timeout: '1h' }) };
    await fleet.add(undefined, { taskQueue: bank, steps, body: null, place: 'bank', ...ONE_SLOT });
    const stop = await fleet.add(undefined, { steps, place: 'home' });
    const runs = [await fleet.start(order, { before: ['pay'] }, { pay: slow })];
    try {
      await slow.reached;
      await unlisted(fleet, bank);
      // A new worker, which has never seen that queue polled.
      await stop();
      await fleet.add(undefined, { steps, place: 'home' });
      runs.push(await fleet.start(order, { before: ['pay'] }));
      const queueOf = async ({ workflow }) =>
        (await workflow.describe()).raw.pendingActivities[0].activityOptions.taskQueue;
      await untilTemporal(async () => (await queueOf(runs[1])).name === bank);
    } finally {
      slow.release();
    }
    for (const run of runs) expect([await statusOf(run), run.effects()]).toEqual(['completed', ['pay']]);
    expect(fleet.told).toEqual([]);
  }),
);

furtherTest(
  'a worker that is busy goes on leaving signs of life',
  withFleet(async (fleet) => {
    const slow = held();
    await fleet.add(undefined, { steps: { ship: served('ship', { timeout: '1h' }) }, place: 'home', ...ONE_SLOT });
    await fleet.start(order, { before: ['ship'] }, { ship: slow });
    await slow.reached;
    await fleet.age(fleet.settings.taskQueue);
    try {
      await unlisted(fleet, fleet.settings.taskQueue);
      await untilTemporal(async () => expect((await fleet.sagas.doctor()).at(-1).status).toBe('ok'));
    } finally {
      slow.release();
    }
  }),
);

test.concurrent(
  'a paused workflow pages nobody, and takes up an approval or a cancel when it is unpaused',
  withFleet(async (fleet) => {
    await fleet.add(undefined, { place: 'home' });
    const input = { before: ['reserve'], after: ['charge'] };
    const runs = await Promise.all([fleet.waiting(order, input), fleet.waiting(order, input)]);
    const [approved, cancelled] = runs;
    const { workflowService } = fleet.temporal;
    const request = ({ workflowId }) => ({ namespace: 'default', workflowId, requestId: unique(), identity: 'test' });
    for (const run of runs) {
      // The ledger shows a wait before the run has heard of it, and a pause during a workflow task does not take hold.
      await untilTemporal(async () => {
        const { raw } = await run.workflow.describe();
        return !raw.pendingWorkflowTask && raw.pendingActivities.length === 0;
      });
      await workflowService.pauseWorkflowExecution(request(run));
    }
    await Promise.all([approved.go(), cancelled.cancel(), fleet.sagas.start(order, approved.input)]);
    await Promise.all(runs.map((run) => fleet.visited(run, 2)));
    for (const run of runs)
      expect([(await run.workflow.describe()).status.name, run.effects()]).toEqual(['PAUSED', ['reserve']]);

    for (const run of runs) await workflowService.unpauseWorkflowExecution(request(run));
    expect([await statusOf(approved), approved.effects()]).toEqual(['completed', ['reserve', 'charge']]);
    expect([await statusOf(cancelled), cancelled.effects()]).toEqual(['compensated', ['reserve', 'reserve.undo']]);
    expect(fleet.told).toEqual([]);
  }),
);
