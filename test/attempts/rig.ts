import { defineStep } from 'stepkey/step';
import { captureLogs, useRig } from '../saga/support/rig';

/** A rig for the sagas beside this file, with two more steps: `capture` replaces `reserve`, and `note` has no undo. */
export function useAttemptsRig() {
  captureLogs();
  const rig = useRig({ sagas: require.resolve('./sagas') });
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
