import { defineStep } from 'stepkey/step';
import { onEachHost } from '../saga/support/local-rig';
import { captureLogs, useRig } from '../saga/support/rig';

/** A rig for the sagas beside this file, with two more steps: `capture` replaces `reserve`, and `note` has no undo. */
export function useAttemptsRig() {
  captureLogs();
  return withSteps(useRig({ sagas: require.resolve('./sagas') }));
}

/** As `onEachHost`, with those steps. `temporal` is the file's rig. */
export const attemptsOnEachHost = (declare, temporal) =>
  onEachHost(
    (rig) => declare(rig === temporal ? rig : withSteps(rig)),
    () => temporal,
  );

function withSteps(rig) {
  const like = (name, options) => {
    const ask = (subject, { key }) => rig.world.request(subject, { key, keyed: true });
    const { charge } = rig.steps;
    return defineStep({
      ...charge,
      name,
      run: ({ id }, context) => ask(`${id} ${name}`, context),
      undo: { ...charge.undo, run: ({ input }, context) => ask(`${input.id} ${name}.undo`, context) },
      ...options,
    });
  };
  Object.assign(rig.steps, { capture: like('capture', { replaces: 'reserve' }), note: like('note', { undo: 'none' }) });
  return rig;
}
