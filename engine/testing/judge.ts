import type { AttemptDescription, Description } from '../client/describe';
import { isWithin } from '../core/attempts';
import type { Attention } from '../core/attention';
import { printable } from '../core/text';
import type { CompiledStep } from '../runner/compile';
import { mismatch, sum, type Tally } from './counts';
import type { CallerFault, Declared, Fault } from './faults';
import type { Played } from './play';
import type { Cell } from './report';
import type { TrialCall } from './trial';
import { replacerOf, rowOf, wrongUndo } from './undos';

/** The fault that was injected, and a call that it struck. A stopped caller may leave several unanswered, or none. */
export interface Injected {
  fault: Fault | CallerFault;
  code: Declared;
  call: TrialCall;
  isUndo: boolean;
}

/** Compares the receivers' counts with what the saga's ending claims. Attention never excuses a wrong count. */
export function judge(
  played: Played,
  found: Tally,
  steps: Map<string, CompiledStep>,
  injected: Injected[],
): Pick<Cell, 'verdict' | 'problem'> {
  const { ending, calls } = played;
  const standing = calls.filter((call) => shouldStand(call, steps, played));
  const wrong =
    mismatch(found, sum(standing.flatMap(({ effects }) => effects ?? []))) || wrongUndo(played) || keptLock(ending);
  if (wrong) return { verdict: 'FAILED', problem: `${wrong}. The saga's status: ${ending.status}.` };

  const needless = ending.attention.find((attention) => !injected.some((one) => isCalledFor(attention, one, ending)));
  if (needless) return { verdict: 'FAILED', problem: `Needless attention (${needless.reason}): ${needless.message}` };
  if (ending.status === 'attention') return { verdict: 'attention' };
  if (played.isReversed) return { verdict: 'reversed' };
  return { verdict: ending.status === 'completed' ? 'once' : 'none' };
}

function shouldStand(call: TrialCall, steps: Map<string, CompiledStep>, played: Played): boolean {
  const { ending } = played;
  const step = steps.get(call.name) as CompiledStep;
  if (step.forward.kind === 'read') return !!call.forward.delivered;
  // What its replacer added is the difference between the two, so they stand and fall together.
  const replacer = replacerOf(call, played);
  if (replacer?.forward.delivered) return shouldStand(replacer, steps, played);
  const hasFailed = ({ path, status }: AttemptDescription) => status === 'failed' && isWithin(call.attempt ?? '', path);
  if (typeof step.undo !== 'string' && (ending.phase === 'compensated' || ending.attempts.some(hasFailed)))
    return false;

  const [forward, undo] = [rowOf(call, false, ending), rowOf(call, true, ending)];
  // Where the engine does not know, the kit does.
  const isOpen = (row: typeof forward): boolean => row?.status === 'in-doubt' || row?.status === 'pending';
  if (isOpen(undo)) return !call.undo.delivered;
  return isOpen(forward) ? !!call.forward.delivered : forward?.status === 'landed' || forward?.status === 'superseded';
}

const keptLock = ({ endedAt, reversing, locks: [lock] }: Description): string =>
  lock && endedAt && !reversing ? `It has ended, and still has the lock ${printable(lock.name)}` : '';

/** Whether, by what the step declares, nobody but a person could deal with this fault. */
function isCalledFor(
  { reason, key }: Attention,
  { fault, code, call, isUndo }: Injected,
  ending: Description,
): boolean {
  const row = rowOf(call, isUndo, ending);
  const hasOneTry = code.retry.maximumAttempts === 1;
  // Raised on the saga, when a step fails after an irreversible one has landed.
  if (reason === 'irreversible') return fault === 'refused' || fault === 'attempt-expired' || hasOneTry;
  if (key !== row?.key) return false;
  if (reason === 'undo-refused') return fault === 'refused' || hasOneTry;
  return reason === 'in-doubt' && !code.lookup && (code.kind === 'unkeyed' || fault === 'key-expired' || hasOneTry);
}
