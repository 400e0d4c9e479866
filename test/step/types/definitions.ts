// Compiled, never run. Each wrong definition differs from a sound one in one thing.
import { z } from 'zod';
import { defineStep } from '../../../engine/runner/define';
import { proxySteps } from '../../../engine/saga/proxy';
import { undo } from '../../../engine/saga/undo';
import { sleep } from '../../../engine/saga/waits';

const step = { name: 'ship', input: z.object({ id: z.string() }), output: z.string() };
const run = () => 'done';
const lookup = () => ['done'];

defineStep({ ...step, kind: 'unkeyed', run, undo: 'none' });
// @ts-expect-error the kind is missing
defineStep({ ...step, run, undo: 'none' });
// @ts-expect-error the undo is missing
defineStep({ ...step, kind: 'unkeyed', run });
// @ts-expect-error the wrong output
defineStep({ ...step, kind: 'unkeyed', run: () => 7, undo: 'none' });

defineStep({ ...step, kind: 'read', run });
// @ts-expect-error a read with an undo
defineStep({ ...step, kind: 'read', run, undo: 'none' });

defineStep({ ...step, kind: 'keyed', keyWindow: '1h', run, undo: 'none' });
// @ts-expect-error no key window
defineStep({ ...step, kind: 'keyed', run, undo: 'none' });

defineStep({ ...step, kind: 'unkeyed', run, lookup, settle: '1m', undo: 'none' });
// @ts-expect-error a lookup with no settle
defineStep({ ...step, kind: 'unkeyed', run, lookup, undo: 'none' });

defineStep({ ...step, kind: 'transaction', run: (_, { tx }) => typeof tx, undo: 'none' });
// @ts-expect-error tx outside a transaction
defineStep({ ...step, kind: 'unkeyed', run: (_, { tx }) => typeof tx, undo: 'none' });

defineStep({ ...step, kind: 'unkeyed', run, undo: { kind: 'transaction', run: ({ output }, { tx }) => [output, tx] } });
// @ts-expect-error tx in an undo that is no transaction
defineStep({ ...step, kind: 'unkeyed', run, undo: { kind: 'repeatable', run: ({ output }, { tx }) => [output, tx] } });
// @ts-expect-error an undo with no kind
defineStep({ ...step, kind: 'unkeyed', run, undo: { run } });

defineStep({ ...step, kind: 'unkeyed', run, undo: 'irreversible', replaces: 'hold' });
// @ts-expect-error a read that replaces
defineStep({ ...step, kind: 'read', run, replaces: 'hold' });

export const hold = defineStep({ ...step, kind: 'unkeyed', run, undo: 'none' });
void undo(proxySteps<{ hold: typeof hold }>().hold);
// @ts-expect-error a function that is no step
void undo(run);
// @ts-expect-error a sleep with no name
void sleep('2h');
