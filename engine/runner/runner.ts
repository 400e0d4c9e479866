// The runner carries out what model/ decides: it claims a step's row, sends, looks up and records. Sagas, `once` and
// the reconciler all send through it. It knows nothing of Temporal.
import { isInFailed } from '../core/attempts';
import { fingerprint, stepKey, type StepAddress } from '../core/identity';
import { store } from '../core/json';
import { failure } from '../core/outcome';
import { messageOf, printable } from '../core/text';
import type { Exchange } from '../core/witness';
import type { Database } from '../ledger/database';
import { haltedAt } from '../ledger/receivers';
import { readRecord } from '../ledger/sagas';
import { readStep } from '../ledger/steps';
import type { Role } from '../model/decide';
import { hasEffect, standingIn, takesInput } from '../model/facts';
import type { RowValues, StepHead, StepRow, StepView } from '../model/rows';
import { settledAt } from '../model/rules';
import { bindForward, bindUndo, fitTo, STEP_GONE, termsOf, type Binding } from './bind';
import { followChild, undoChild } from './children';
import { Claim, type RowStart } from './claim';
import type { CompiledStep } from './compile';
import type { ChildRuns, RunnerContext, StepCall } from './context';
import { drive } from './drive';
import { ownQueueOf, passOn } from './elsewhere';
import { read } from './read';
import { lookForUndo, unlessUndone } from './recovery/lost-undo';
import { findTarget, unlessReplaced } from './replaces';
import { RowHandle, type Caller, type Listener } from './row-handle';
import { NoServices } from './services';
import { parseInput, printOfSchemas, type ParsedInput } from './values';
import {
  doubtedIn,
  fenceOf,
  finished,
  inLine,
  lockedOut,
  mismatch,
  stepChanged,
  unfinished,
  waiting,
  type RowTurn,
  type Verdict,
} from './verdict';

/** How soon an undo looks again at an effect that may yet be replaced. */
const POLL_MS = 500;

const withoutServices = (key: string, { message, cause }: NoServices): Verdict => ({
  is: 'blocked',
  key,
  reason: 'no-services',
  detail: message,
  cause,
});

/**
 * Gives a step one turn: all that can be done for it now, with one send at most. No turn sleeps. A step that must wait
 * says for how long, and its caller comes back.
 */
export class Runner implements RunnerContext {
  /** By its token, what each direct run of this process has asked and been told, should the ledger lose that. */
  readonly directRuns = new Map<string, Set<Exchange>>();
  children: ChildRuns | undefined;

  constructor(
    readonly db: Database,
    readonly steps: Map<string, CompiledStep>,
    private readonly listener: Listener,
    /** The queue that this process works for, and so whose steps it may run. */
    readonly taskQueue?: string,
  ) {}

  /** The definition for a row that no call is asking for. A process that can have two under one name replaces this. */
  stepOf = ({ name }: StepHead): CompiledStep | undefined => this.steps.get(name);

  run(call: StepCall, step = this.steps.get(call.name)): Promise<Verdict> {
    const turn = this.runStep(call, step);
    if (!step?.services) return turn;
    return turn.catch(async (error: unknown) => {
      if (!(error instanceof NoServices)) throw error;
      const key = await this.keyOfCall(call.sagaId, call.name, call.callId);
      const refused = call.once || call.direct ? undefined : await this.whyRefused(call, key);
      return refused && refused.is !== 'wait' ? refused : withoutServices(key, error);
    });
  }

  private async runStep(call: StepCall, step: CompiledStep | undefined): Promise<Verdict> {
    const { sagaId, name, callId, once } = call;
    const address = { sagaId, name, callId, undoes: null, generation: 0 };
    if (!step) return stepChanged(await this.keyOf(address), STEP_GONE);
    if (step.taskQueue && step.taskQueue !== this.taskQueue) {
      const detail = `${name} runs only on the workers of task queue ${printable(step.taskQueue)}. Call it from a saga.`;
      return stepChanged(await this.keyOf(address), detail);
    }
    const input = store(call.input, `The input of ${name}`);
    const code = step.forward;

    if (code.kind === 'read') return read(this, step, code, call, input);

    const values: RowValues = {
      input,
      fixedInput: null,
      fingerprint: fingerprint(call.input),
      terms: termsOf(code, step.undo),
    };
    values.terms.schemas = printOfSchemas(step);
    if (call.attempt) values.terms.attempt = call.attempt;
    if (call.isInline) values.terms.inline = true;
    let start: RowStart = { code };
    // Outside a saga there is no earlier step to replace.
    if (step.replaces && !once) {
      const target = await findTarget(this.db, step, call);
      if (typeof target === 'string') values.terms.replaces = target;
      else start = { failure: target };
    }
    const unused: ParsedInput[] = [];
    try {
      const parsed = parseInput(step, input);
      values.fixedInput = parsed.fixedInput;
      unused.push(parsed);
    } catch (error) {
      // In a saga, bad input is a recorded failure. Outside one it is the caller's to correct, so the key stays unused.
      // Either way, a repeat goes by its row: the input was valid once, though a refinement may have turned false since.
      if (once && (await readStep(this.db, await this.keyOf(address)))?.row.fingerprint !== values.fingerprint)
        throw error;
      start = { failure: failure('invalid_input', messageOf(error)) };
    }
    const bind = (row: StepRow): Binding => bindForward(step, row, unused.pop());
    const turn = await new Claim(this, { values, start, services: step.services, bind }, call).make(address);
    if (turn === 'locked') return lockedOut(await this.keyOf(address));
    if (!turn) return once ? { is: 'fenced' } : this.whyRefused(call, await this.keyOf(address));
    if ('is' in turn) return inLine(turn);
    const { row } = turn.view;
    // Outside a saga, the row's own ending has ended its saga.
    const fenced = once ? undefined : fenceOf(turn.view);
    if (!takesInput(row, values.fingerprint)) return fenced ?? mismatch(turn.view, values);
    // Even when fenced, a call sees its own row through, so that the rollback finds it settled.
    if (row.state === 'open') return unfinished(turn);
    if (fenced) return fenced;
    const verdict = finished(turn, step);
    if (verdict.is !== 'landed') return verdict;
    if (row.lost?.undo && row.terms.undo === 'effect') {
      return (await lookForUndo(this.db, turn.view, step)) ?? this.run(call, step);
    }
    if (turn.replayed) this.listener('replay', row);
    return verdict;
  }

  /**
   * Says why a claim was refused. It is refused too if the ledger has just lost the saga. The read here throws then, so
   * that the loss is not taken for a rollback.
   */
  async whyRefused(
    { sagaId, attempt, direct }: Pick<StepCall, 'sagaId' | 'attempt' | 'direct'>,
    key: string,
  ): Promise<Verdict> {
    const { saga, attempts } = await readRecord(this.db, sagaId);
    if (saga.status !== 'running' || direct) return { is: 'fenced' };
    if (isInFailed(attempt, attempts)) return { is: 'cut off' };
    // It has just been given up, or the undo of the effect that it replaces got in first. The next turn finds which.
    // It may also be irreversible, and be held by a stop that is waiting, or by an ancestor that the ledger has lost.
    return waiting('another send', key, (saga.failure ?? saga.dispatch?.parent) ? POLL_MS : 0);
  }

  async keyOf(address: StepAddress): Promise<string> {
    return stepKey(address, await this.db.id());
  }

  /** The key of a call's first send, which also names the call in attention. */
  keyOfCall(sagaId: string, name: string, callId: string): Promise<string> {
    return this.keyOf({ sagaId, name, callId, undoes: null, generation: 0 });
  }

  /**
   * Undoes the effect of a row that has one. The caller has seen it decided that the effect must go. `owner` is its
   * token, if it is a direct run.
   */
  async undo(key: string, owner?: string): Promise<Verdict> {
    const view = await readStep(this.db, key);
    if (!view || view.row.skipped) return { is: 'done', skipped: view?.row.skipped };
    const { row } = view;
    // The record of the effect was in commits that the ledger has lost. A doubt is settled here and now, since the
    // rollback would otherwise go on to earlier effects, out of order.
    if (row.state === 'open') {
      const settling = await this.followUp(key, 'closer');
      return settling.is === 'done' ? waiting('another send', key, 0) : settling;
    }
    if (!hasEffect(row)) return { is: 'done' };
    if (row.terms.child) return undoChild(this, view);
    if (view.expired) {
      const detail = 'Retention dropped its input before its effect turned up.';
      return row.late ? stepChanged(key, detail) : { is: 'done' };
    }
    if (row.unusable) return { is: 'parked', key, concern: { reason: 'bad-output' } };
    const passed = await passOn(this, row, 'undo');
    if (passed) return passed;
    const step = this.stepOf(row);
    const binding = bindUndo(step, row);
    if (!binding.code) return stepChanged(key, binding.problem);

    const heldBack =
      row.lost && ((await unlessUndone(this.db, row)) ?? (await unlessReplaced(this.db, this.steps, row)));
    if (heldBack) return heldBack;

    // A request still in transit could otherwise land after the undo, and bring the effect back.
    const quietAt = Math.max(settledAt(row, bindForward(step, row).code), (row.foundAt ?? 0) + 1);
    if (view.now < quietAt) return waiting('the receiver', key, quietAt - view.now);

    const address = { sagaId: row.sagaId, name: row.name, callId: row.callId, undoes: key, generation: 0 };
    const values = { input: null, fixedInput: null, fingerprint: '', terms: termsOf(binding.code, 'none') };
    const claim = new Claim(
      this,
      { values, start: binding, services: binding.services, bind: () => binding, effect: row },
      { owner },
    );
    const turn = await claim.make(address).catch((error: unknown) => {
      if (error instanceof NoServices) return error;
      throw error;
    });
    if (turn instanceof NoServices) return withoutServices(key, turn);
    if (!turn || turn === 'locked') return this.whyNotUndone(row);
    if ('is' in turn) return inLine(turn);
    const undo = turn.view.row;
    // The key is for the run to check against the ledger after lost commits.
    if (undo.state === 'landed')
      return { is: 'done', key: undo.key, doubted: doubtedIn(undo), inline: row.terms.inline };
    return undo.state === 'open'
      ? unfinished(turn)
      : { is: 'parked', key: undo.key, concern: { reason: 'undo-refused' } };
  }

  /** A step that replaces the effect may yet fail, and then the undo is needed after all. */
  private async whyNotUndone({ sagaId, key }: StepRow): Promise<Verdict> {
    const stands = standingIn(await readRecord(this.db, sagaId)).some((row) => row.key === key);
    return stands ? waiting('a step that replaces it', key, POLL_MS) : { is: 'done' };
  }

  /**
   * Gives a turn to a row that no call is asking for just now. It sends nothing. The role `for-sender` is for a row
   * whose activity is resting (see temporal/rest.ts): it decides as the sender would, and stops short of the send.
   */
  async followUp(key: string, role: Exclude<Role, 'sender'> | 'for-sender'): Promise<Verdict> {
    const view = await readStep(this.db, key);
    if (!view) return { is: 'done' };
    const { row } = view;
    if (row.terms.child) return followChild(this, view, role === 'closer');
    // The activity of a step with its own queue does not rest while it has anything to do, so nobody need decide for it.
    if (role === 'for-sender' && (await ownQueueOf(this, row.name))) return { is: 'done' };
    const passed = await passOn(this, row, 'follow-up');
    if (passed) return passed;
    const step = this.stepOf(row);
    const forward = row.undoes && (await readStep(this.db, row.undoes));
    // A loss has just taken its effect's row, or put it in doubt again. Until that is settled the undo has no output to go by.
    if (row.undoes && (!forward || forward.row.state === 'open')) return waiting('another send', key, POLL_MS);
    const binding = forward ? bindUndo(step, forward.row) : bindForward(step, row);
    const turn = await (role === 'for-sender'
      ? this.turn(view, binding, 'sender', { isGivenUp: () => true })
      : this.turn(view, binding, role));
    return turn.rest.do === 'end' ? { is: 'done' } : unfinished(turn);
  }

  /** Gives a row that exists one turn in this role. `token` is that of a claim which the caller has just tried. */
  async turn(view: StepView, binding: Binding, role: Role, claim?: { token?: string } & Caller): Promise<RowTurn> {
    const handle = new RowHandle(this.db, this.listener, view, fitTo(view.row, binding), role, claim);
    const receiver = binding.code?.receiver;
    // An outage matters only to attention. A first send can have none yet, and a replay raises none.
    if (receiver && !claim?.pass && (view.row.state === 'open' || role === 'observer'))
      handle.haltedAt = await haltedAt(this.db, receiver, view.scope);
    const driving = drive(handle, claim?.token);
    const driven = await (receiver ? driving.finally(() => handle.pass?.finish()) : driving);
    return { view: handle.view, replayed: view.row.state !== 'open', ...driven };
  }
}
