// The steps that the testbed's worker runs: the user's own, with shorter waits and a place for a fault.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pending, Rejected, TryLater } from '../core/answers';
import type { CompiledStep } from '../runner/compile';
import type { StepContext } from '../runner/define';
import type { Attempt, Declared } from './faults';
import type { Leg, Send, Trial, TrialCall } from './trial';

const FIRST_PAUSE_MS = 500;
/** Longer than the first pause, so that a late request meets the engine's next move. */
const TRANSIT_MS = 1000;

type CodeContext = StepContext & { forwardKey?: string };

/** Comes between the engine and an attempt, with whatever fault strikes that. */
export type AroundSend = (send: Send, attempt: () => Promise<unknown>) => Promise<unknown>;

export interface Surroundings {
  send: AroundSend;
  callOf(forwardKey: string): TrialCall;
  /** The parts of an attempt that act on the ledger or on Temporal. */
  controls(
    call: TrialCall,
    key: string,
  ): Pick<Attempt, 'rival' | 'orphanLease' | 'expireKey' | 'expireAttempt' | 'cancel'>;
  maxSettleMs: number;
}

export function copyOf(
  { name, input, output, forward, undo, replaces, services }: CompiledStep,
  around: Surroundings,
): object {
  const step = { name, input, output, services: services?.needs, ...copyCode(forward, around) };
  if (forward.kind === 'read') return step;
  return { ...step, replaces, undo: typeof undo === 'string' ? undo : copyCode(undo, around) };
}

/** Timeouts stay as declared, so a slow receiver or a busy machine is no fault. */
function copyCode(code: Declared, around: Surroundings): object {
  const { kind, retry, lookup } = code;
  const find = ({ key, forwardKey }: CodeContext): [TrialCall, Leg] => {
    const call = around.callOf(forwardKey ?? key);
    return [call, forwardKey ? call.undo : call.forward];
  };

  async function attempt(argument: unknown, context: CodeContext): Promise<unknown> {
    const [call, leg] = find(context);
    // This wait stands for the `settle` that the engine lets pass before an undo.
    if (leg === call.undo) await call.forward.inTransit;
    const send = (signal = context.signal): Promise<unknown> => {
      // To a receiver that has forgotten a key, the request is as good as one under a new key.
      const key = leg.keyExpired ? randomUUID() : context.key;
      return call.trial.trackUnmeasured(
        witness(call.trial, leg, () => code.run(argument, { ...context, key, signal })),
      );
    };
    if (!leg.strike || (leg.struck && !leg.isLasting)) return send();

    leg.struck = true;
    const sendLate = (): void => {
      const late = sleep(TRANSIT_MS).then(() => send(AbortSignal.timeout(code.timeoutMs)));
      leg.inTransit = call.trial.trackUnmeasured(Promise.allSettled([late]).then(() => (leg.inTransit = undefined)));
    };
    return leg.strike({ code, send, sendLate, ...around.controls(call, context.key) });
  }

  // The copy's `settle` is zero, which is right only when nothing was sent. After a real send, "absent" is kept from
  // the engine until the declared one has passed, so a lookup that lags gets all the time that it was promised.
  async function patientLookup(argument: unknown, context: CodeContext): Promise<unknown> {
    const [, { inTransit, sentAt = -Infinity }] = find(context);
    const isEarly = inTransit || Date.now() < sentAt + Math.min(code.settleMs, around.maxSettleMs);
    const found = await lookup?.(argument, context);
    if (isEarly && Array.isArray(found) && found.length === 0)
      throw new Error('Nothing yet, and settle has not passed.');
    return found;
  }

  return {
    kind,
    run: (argument: unknown, context: CodeContext) =>
      around.send({ call: find(context)[0], isUndo: !!context.forwardKey }, () => attempt(argument, context)),
    timeout: code.timeoutMs,
    retry: {
      maximumAttempts: retry.maximumAttempts,
      initialInterval: Math.min(retry.initialMs, FIRST_PAUSE_MS),
      maximumInterval: retry.maximumMs,
    },
    ...(kind !== 'read' && kind !== 'transaction' && { settle: 0 }),
    ...(kind === 'keyed' && { keyWindow: code.keyWindowMs }),
    ...(lookup && { lookup: patientLookup }),
  };
}

/** Notes what came of a real send, before any fault hides it. */
async function witness(trial: Trial, leg: Leg, send: () => unknown): Promise<unknown> {
  leg.beganAt ??= trial.tick();
  try {
    const output = await send();
    leg.answers += 1;
    leg.answeredAt ??= trial.tick();
    leg.delivered = true;
    leg.sentAt = Date.now();
    return output;
  } catch (error) {
    if (error instanceof Pending) leg.delivered = true;
    if (!(error instanceof Rejected || error instanceof TryLater)) leg.sentAt = Date.now();
    throw error;
  }
}
