// The steps that the testbed's worker runs: the user's own, with shorter waits and a place for a fault.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pending, Rejected, TryLater } from '../core/answers';
import type { CompiledStep } from '../runner/compile';
import type { StepContext } from '../runner/define';
import { isOutside, onlyReads, type Try, type Declared, type Leg } from './faults';
import type { Send, Trial, TrialCall } from './trial';
import { Wire } from './wire';

const FIRST_PAUSE_MS = 500;
/** Longer than the first pause, so that a late request meets the engine's next move. */
const TRANSIT_MS = 1000;
/** The pauses between this many sends come to about that long. */
const [MOST_SENDS, LONGEST_FAILING_MS] = [8, 60_000];
/** The kit needs time to notice the wait, and to report. */
const LEAST_REPORT_MS = 5000;

type CodeContext = StepContext & { forwardKey?: string };

/** Comes between the engine and an attempt, with whatever fault strikes that. */
export type AroundSend = (send: Send, attempt: () => Promise<unknown>) => Promise<unknown>;

export interface CopyHooks {
  send: AroundSend;
  callOf(forwardKey: string): TrialCall;
  /** The parts of an attempt that act on the ledger or on Temporal. */
  controls(call: TrialCall, key: string): Pick<Try, 'rival' | 'orphanLease' | 'expireKey' | 'expireAttempt' | 'cancel'>;
  maxSettleMs: number;
}

export function copyOf(
  { name, input, output, forward, undo, replaces, services }: CompiledStep,
  around: CopyHooks,
): object {
  const byKey = typeof undo === 'object' ? undo.byKey : undefined;
  const step = { name, input, output, services: services?.needs, ...copyCode(forward, around, !!byKey) };
  if (onlyReads(forward)) return { ...step, kind: 'read', remember: forward.isRead };
  if (typeof undo === 'string') return { ...step, replaces, undo };
  const ofUndo = { ...copyCode(undo, around, false), byKey: !!byKey, cancelsPending: byKey === 'accepted' };
  return { ...step, replaces, undo: ofUndo };
}

/** No test can wait for an hour of failing, so such a step gives up by its count of sends. */
function retryOf(
  { retry: { maximumAttempts, giveUpMs, initialMs, maximumMs } }: Declared,
  maxSettleMs: number,
): object {
  return {
    ...(giveUpMs === undefined
      ? { maximumAttempts }
      : giveUpMs <= LONGEST_FAILING_MS
        ? { giveUpAfter: giveUpMs }
        : { maximumAttempts: MOST_SENDS }),
    initialInterval: Math.min(initialMs, FIRST_PAUSE_MS),
    maximumInterval: Math.min(maximumMs, maxSettleMs),
  };
}

/** Timeouts stay as declared, so a slow receiver or a busy machine is no fault. */
function copyCode(code: Declared, around: CopyHooks, isUndoneByKey: boolean): object {
  const { kind, lookup, reportMs } = code;
  const { maxSettleMs } = around;
  const find = ({ key, forwardKey }: CodeContext): [TrialCall, Leg] => {
    const call = around.callOf(forwardKey ?? key);
    return [call, forwardKey ? call.undo : call.forward];
  };

  async function attempt(argument: unknown, context: CodeContext): Promise<unknown> {
    const [call, leg] = find(context);
    // This wait stands for the `settle` that the engine lets pass before an undo.
    if (leg === call.undo) await call.forward.inTransit;
    const send = (wire = new Wire(), signal = context.signal): Promise<unknown> => {
      // To a receiver that has forgotten a key, the request is as good as one under a new key.
      const key = leg.keyExpired ? randomUUID() : context.key;
      const sending = witness(call.trial, leg, wire, () => code.run(argument, { ...context, key, signal }));
      if (isOutside(code) && !code.isUnobserved)
        void call.trial.track(wire.unawaited(sending).then((write) => (leg.unawaited ??= write)));
      return call.trial.trackUnmeasured(sending);
    };
    const { strike } = leg;
    if (!strike) return send();

    if (!leg.isLasting) leg.strike = undefined;
    leg.struck = true;
    const sendLate = (): void => {
      const late = sleep(TRANSIT_MS).then(() => send(undefined, AbortSignal.timeout(code.timeoutMs)));
      leg.inTransit = call.trial.trackUnmeasured(Promise.allSettled([late]).then(() => (leg.inTransit = undefined)));
    };
    return strike({ code, leg, isUndoneByKey, send, sendLate, ...around.controls(call, context.key) });
  }

  // The copy's `settle` is zero, which is right only when nothing was sent. After a real send, "absent" is kept from
  // the engine until the declared one has passed, so a lookup that lags gets all the time that it was promised.
  async function patientLookup(argument: unknown, context: CodeContext): Promise<unknown> {
    const [, { inTransit, sentAt = -Infinity }] = find(context);
    const isEarly = inTransit || Date.now() < sentAt + Math.min(code.settleMs, maxSettleMs);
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
    retry: retryOf(code, maxSettleMs),
    // An undo by key asks no lookup first, so only `settle` gives it time to find the effect.
    ...(isOutside(code) && {
      settle: isUndoneByKey ? Math.min(code.settleMs, maxSettleMs) : 0,
      observe: !code.isUnobserved,
    }),
    ...(reportMs && { reportedWithin: Math.max(Math.min(reportMs, maxSettleMs), LEAST_REPORT_MS) }),
    ...(kind === 'keyed' && { keyWindow: code.keyWindowMs }),
    ...(lookup && { lookup: patientLookup }),
  };
}

/** Notes what came of a real send, before any fault hides it. */
async function witness(trial: Trial, leg: Leg, wire: Wire, send: () => unknown): Promise<unknown> {
  leg.beganAt ??= trial.tick();
  try {
    const output = await wire.carry(send);
    leg.writes ??= wire.writes;
    leg.answers += 1;
    leg.answeredAt ??= trial.tick();
    leg.delivered = true;
    leg.sentAt = Date.now();
    return output;
  } catch (error) {
    if (error instanceof Pending) {
      leg.delivered = true;
      leg.writes ??= wire.writes;
    }
    if (error instanceof Rejected && !leg.declined) leg.wasRejected = true;
    if (!(error instanceof Rejected || error instanceof TryLater)) leg.sentAt = Date.now();
    throw error;
  }
}
