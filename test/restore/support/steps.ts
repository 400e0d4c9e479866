import { defineStep } from 'stepkey/step';
import { z } from 'zod';

const Id = z.object({ id: z.string() });
const retry = { maximumAttempts: 1000, initialInterval: '1s', maximumInterval: '2s' };

/** Each step asks `world` about the subject `<saga key> <step>`. Most are unkeyed, so that a second send shows. */
export function stepsOn(world) {
  function effect(name, { kind = 'unkeyed', lookup = true, timeout = '5s' } = {}) {
    const subject = (argument) => `${(argument.input ?? argument).id} ${name}`;
    return {
      kind,
      timeout,
      retry,
      ...(kind === 'keyed' && { keyWindow: '1h' }),
      ...(lookup && { settle: '200ms', lookup: (argument, { key }) => world.lookup(subject(argument), key) }),
      run: (argument, { key }) => world.request(subject(argument), { key, keyed: kind === 'keyed' }),
    };
  }
  const step = (name, forward, undo) =>
    defineStep({ name, input: Id, output: Id, ...effect(name, forward), undo: effect(`${name}.undo`, undo) });

  return {
    reserve: step('reserve'),
    charge: step('charge', { kind: 'keyed' }),
    ship: step('ship'),
    /** Nor can anything make a second undo of this one harmless. */
    loan: step('loan', {}, { lookup: false }),
    capture: { ...step('capture'), replaces: 'reserve' },
    /** Nothing can tell whether it was undone. */
    deposit: step('deposit', { kind: 'keyed' }, { kind: 'keyed', lookup: false }),
    /** Nothing can tell whether it landed. */
    wire: step('wire', { lookup: false }),
    /** Its send can stay in flight for as long as a test needs. */
    freight: step('freight', { timeout: '10m' }),
  };
}
