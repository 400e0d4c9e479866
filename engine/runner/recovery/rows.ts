// The part of triage that is about a saga's rows. A recorded answer is copied, and a request with none is a doubt.
import { isInFailed, nearest } from '../../core/attempts';
import type { QuarantineCause } from '../../core/attention';
import type { ChildCall } from '../../core/children';
import { fix, FIXED_AND_LOST, printOf } from '../../core/fixed';
import { fingerprint, isOnce, type StepAddress } from '../../core/identity';
import { store, type Stored } from '../../core/json';
import type { Exchange } from '../../core/witness';
import { AT_WORK, valuesOfChild, valuesOfRetry, valuesOfUndo } from '../../model/child';
import { STOPPED } from '../../model/decide';
import { flagOf, hasEffect, needsCare, standingIn } from '../../model/facts';
import { replaced } from '../../model/interventions';
import { withLoss, type Interval } from '../../model/loss';
import type { SagaRecord } from '../../model/record';
import type { RowValues, StepRow } from '../../model/rows';
import { leaseEnd, mayHaveBeenToldBy } from '../../model/rules';
import { failed, landed, presumed, type Landing } from '../../model/transitions';
import { termsOf } from '../bind';
import type { CompiledStep } from '../compile';
import { ownId } from '../replaces';
import { fixInput, withReferences } from '../values';
import { attemptsIn, callsIn, fenceIn, flaggedIn, undosIn, type CallAccount, type UndoAccount } from './transcript';

/** What the ledger still has of a saga. */
export interface Kept extends SagaRecord {
  steps: StepRow[];
  /** The ids of the races that have a winner. */
  races: Set<string>;
}

export interface Circumstances {
  lost: Interval;
  steps: Map<string, CompiledStep>;
  keyOf(address: StepAddress): string;
  /** The keys of the calls whose children do not bear out what a run was told of them. */
  unborne?: Set<string>;
  /** By the key of a child's failed call, that of a retry which only its child remembers. */
  retries?: Map<string, string>;
}

/** Something that no copy can put right. */
export interface Objection {
  cause: QuarantineCause;
  /** The call that a person should check. */
  call?: CallAddress & { key: string };
  /** The ledger lists every effect that may stand because of it. */
  isListed?: boolean;
}

type CallAddress = Pick<StepAddress, 'name' | 'callId' | 'undoes'>;
/** What a missing row is made of. A child's id depends on the row's generation. */
type Making = RowValues | ((generation: number) => RowValues);
type Answer = NonNullable<CallAccount['answer']>;

/** Each `retry` by a person gives a call its next key. */
const MOST_GENERATIONS = 100;
/** With no row, these say that a call was held back before any claim. */
const HELD_BACK = ['stopped', 'irreversible'];
const NO_OUTPUT = { output: null, fixedOutput: null };

const isTransaction = ({ terms }: Pick<StepRow, 'terms'>): boolean => terms.kind === 'transaction';

/** A saga's rows as they should be, in the order of their calls. */
export class Rows {
  readonly objections: Objection[] = [];
  private readonly byKey: Map<string, StepRow>;
  private readonly flagged: Set<string>;
  private readonly lostTransactions = new Set<string>();

  constructor(
    private readonly kept: Kept,
    private readonly exchanges: Exchange[],
    private readonly around: Circumstances,
  ) {
    this.byKey = new Map(kept.steps.map((row) => [row.key, suspected(row, around.lost)]));
    this.flagged = new Set([
      ...flaggedIn(exchanges),
      ...kept.steps.flatMap(({ key, attention }) => (attention ? key : [])),
      ...kept.saga.attention.flatMap(({ failedKey }) => failedKey ?? []),
    ]);
    for (const call of callsIn(exchanges)) this.copyCall(call);
    for (const row of this.all) this.copyRetry(row);
    const undos = undosIn(exchanges);
    for (const [key, undo] of undos) this.copyUndo(key, undo);
    // An undo that is a transaction was lost with its record. A history of 0.2.0's has only a bare "done" for one.
    for (const { name, callId, key } of standingIn({ steps: this.all })) {
      const { answer } = undos.get(key) ?? {};
      if (answer) this.noteLostUndo({ name, callId, undoes: key }, answer.recorded, true);
    }
    for (const row of this.all) this.allowForRetry(row);
    if (kept.saga.status === 'compensating' || fenceIn(exchanges)) this.allowForFence();
  }

  get all(): StepRow[] {
    return [...this.byKey.values()];
  }

  private put(row: StepRow): void {
    this.byKey.set(row.key, row);
  }

  private copyCall(call: CallAccount): void {
    const { name, callId, answer, isOut, child } = call;
    const step = this.around.steps.get(name);
    // Only a read gives an answer that comes from no row.
    if (step ? step.forward.kind === 'read' : answer && !answer.recorded) return;
    if (answer?.is === 'failed' && !answer.recorded && HELD_BACK.includes(answer.failure.code)) return;
    const address = { name, callId, undoes: null };
    const values = child ? this.valuesOfChild({ ...call, child }) : step && this.valuesOf(step, call);

    const answered = answer && this.rowAt(address, values, answer.key);
    if (answer && answered) this.copyAnswer(answered, answer, step);
    if (!isOut) return;
    const mayHaveBeenRetried = answered?.state === 'failed' && !answered.replaced && this.flagged.has(answered.key);
    if (mayHaveBeenRetried && this.mayHaveClaimed(call))
      this.objections.push({ cause: 'conflict', call: { ...address, key: this.nextKey(answered) } });
    if (child?.refusal || !this.mayHaveBeenSent(call, step)) return;
    const row = this.rowAt(address, values);
    if (row) this.put(row);
  }

  private mayHaveBeenSent(call: CallAccount, step: CompiledStep | undefined): boolean {
    // A transaction's effect goes with its record, and an irreversible call in a race is refused.
    if (step?.forward.kind === 'transaction' || (call.isRaced && step?.undo === 'irreversible')) return false;
    return this.mayHaveClaimed(call);
  }

  private mayHaveClaimed({ attempt }: CallAccount): boolean {
    const { saga, attempts } = this.kept;
    // Nothing is claimed past a fence that the ledger has kept. One in a quarantined saga may itself have been put back.
    return !!flagOf(saga, 'quarantined') || (saga.status === 'running' && !isInFailed(attempt, attempts));
  }

  /** The ledger grants no fence while an irreversible effect stands, so a person had taken on each that is known. */
  private allowForFence(): void {
    const standing = new Set(standingIn({ steps: this.all }));
    for (const row of this.all.filter(({ terms }) => terms.undo === 'irreversible')) {
      if (standing.has(row) && !row.late) this.put({ ...row, skipped: true });
      // One that is still in doubt may have been sent by a run that the ledger knew nothing of.
      if (row.state === 'open' && row.lost) this.put({ ...row, lost: { ...row.lost, isPastFence: true } });
    }
  }

  private copyAnswer(row: StepRow, answer: Answer, step: CompiledStep | undefined): void {
    const { now } = this.kept;
    const isGone = (answer.is === 'failed' && answer.failure.code === 'undone') || undefined;
    if (row.state !== 'open') {
      if (isGone && hasEffect(row) && !row.skipped) this.put({ ...row, skipped: true });
      if (!isGone && row.state !== answer.is) this.objections.push({ cause: 'conflict', call: row });
    } else if (this.around.unborne?.has(row.key)) {
      // The row stays open, so the next run is told what the child really comes to.
      this.put({ ...row, lost: { ...withLoss(row.lost, this.around.lost), heard: 'answer' } });
      this.objections.push({ cause: 'child', call: row, isListed: true });
    } else if (answer.is === 'failed' && answer.hadLanded && isTransaction(row)) {
      // Its effect went with its record, so whatever had undone it is left over.
      this.put(failed(this.asAnswered(row), answer.failure, now));
      this.objections.push({ cause: 'transaction', call: row });
    } else if (answer.is === 'failed' && answer.hadLanded) {
      // An effect that it had replaced stays replaced, and must not be undone.
      this.put({ ...landed(this.asAnswered(row), NO_OUTPUT, now), skipped: true, failure: answer.failure });
    } else if (answer.is === 'failed') {
      // The answer does not say whether its effect was presumed, and an undo by key is harmless if it was not.
      const end = row.terms.byKey && !isGone ? presumed : failed;
      this.put({ ...end(this.asAnswered(row), answer.failure, now), skipped: isGone });
    } else if (isTransaction(row)) {
      // Its effect went with its record, and the run has gone on from it. The row keeps its place for the next run.
      this.put(row);
      this.lostTransactions.add(row.key);
      this.objections.push({ cause: 'transaction', call: row, isListed: true });
    } else {
      // The answer does not say whether an earlier request is still in transit, as after an SDK's own retry. So an undo
      // waits for one to settle.
      const straggler = !row.terms.child && { unansweredAt: this.around.lost.to };
      this.put(landed({ ...this.asAnswered(row), ...straggler }, landingOf(step, row, answer), now));
    }
  }

  private copyUndo(key: string, { name, callId, answer }: UndoAccount): void {
    const forward = this.byKey.get(key);
    // What a person did by hand may outlast the effect: a transaction is lost with its record.
    const isSkipLeftOver = answer?.skipped && (!forward || (isTransaction(forward) && !hasEffect(forward)));
    if (forward && answer?.skipped && !forward.skipped && !isSkipLeftOver) this.copySkip(forward);
    if (answer ? !answer.recorded && !isSkipLeftOver : forward?.skipped) return;
    const code = this.around.steps.get(name)?.undo;
    const ofStep =
      typeof code === 'object'
        ? { terms: termsOf(code, 'none'), input: null, fixedInput: null, fingerprint: '' }
        : undefined;
    const values = forward?.terms.child ? valuesOfUndo(forward) : ofStep;
    const address = { name, callId: forward?.callId ?? callId, undoes: key };
    if (values && isTransaction(values) && !isSkipLeftOver) {
      const isLost = answer?.recorded && this.byKey.get(answer.recorded)?.state !== 'landed';
      if (isLost) this.noteLostUndo(address, answer.recorded, !!forward);
      return;
    }

    // The undo may stand with nothing to take back. Or its effect was a direct run's, of which nothing else is known.
    if (!forward || (!hasEffect(forward) && (forward.state === 'failed' || isTransaction(forward)))) {
      const cause = forward && isTransaction(forward) ? 'transaction' : 'conflict';
      for (const call of this.closeRetried(address, values, answer)) this.objections.push({ cause, call });
      return;
    }
    // A child that has yet to end may fail, and nothing would then close this undo. If it completes, the undo is asked anew.
    if (!answer && forward.terms.child && forward.state === 'open') return;
    // No run heard that it landed, so it may have been presumed. If it is found, this undo may have come too soon.
    if (forward.state === 'open' && forward.terms.byKey)
      this.put(presumed(this.asAnswered(forward), STOPPED, this.kept.now));
    const row = this.rowAt(address, values, answer?.recorded);
    if (!row || row.state === 'landed') return;
    if (!answer) this.put(row);
    else if (row.state === 'open') this.put(landed(this.asAnswered(row), NO_OUTPUT, this.kept.now));
    else this.objections.push({ cause: 'conflict', call: row });
  }

  /** It is the undo's write that is gone, so that is what a person is told to check. */
  private noteLostUndo(undo: CallAddress, key: string | undefined, isListed: boolean): void {
    this.objections.push({ cause: 'transaction', call: { ...undo, key: key ?? this.keyAt(undo, 0) }, isListed });
  }

  /**
   * For an undo whose effect the ledger lacks. The effect may be found or made anew, and the undo must then be looked for
   * under the key that a person's last retry gave it. So the tries before that are put back as closed. Gives the calls
   * that may have landed.
   */
  private closeRetried(
    undo: CallAddress,
    values: Making | undefined,
    answer: UndoAccount['answer'],
  ): Objection['call'][] {
    const key = answer?.recorded;
    const latest = this.rowAt(undo, values, key);
    if (!latest) return [{ ...undo, key: key ?? this.keyAt(undo, 0) }];
    // No lookup can settle these two, so a person is asked. One who skipped it may have undone it by hand. And no run
    // hears of a retry until its send is answered.
    const skip = answer?.skipped || undefined;
    const retry = !answer && this.flagged.has(latest.key) ? this.nextKey(latest) : undefined;
    const lost = { ...withLoss(latest.lost, this.around.lost), retry, skip };
    if (retry || skip) this.put({ ...replaced(latest, this.kept.now), lost });
    // They cannot be watched, since a lookup takes the output of the effect.
    for (const row of this.all)
      if (row.undoes === undo.undoes && row.replaced) this.put({ ...row, unansweredAt: undefined });
    return retry ? [latest, { ...undo, key: retry }] : [latest];
  }

  /** As the command did it, which also closed the undos that had not landed. */
  private copySkip(forward: StepRow): void {
    this.put({ ...forward, skipped: true });
    for (const row of this.all)
      if (row.undoes === forward.key && !hasEffect(row) && !row.replaced) this.put(replaced(row, this.kept.now));
  }

  /** The row stays open, so that a new run waits for that child, and a rollback reverses it. */
  private copyRetry(row: StepRow): void {
    const key = this.around.retries?.get(row.key);
    const values = (generation: number): RowValues => valuesOfRetry(this.kept.saga, row, generation);
    const retry = key && this.rowAt(row, values, key);
    if (!retry) return;
    this.put(retry);
    this.objections.push({ cause: 'conflict', call: retry, isListed: true });
  }

  /** No run hears of a person's retry until its send is answered, so a person must say whether there was one. */
  private allowForRetry(row: StepRow): void {
    const { saga, now } = this.kept;
    // Outside a saga, nothing at all remembers the send that follows one, or that a person was asked. So it is enough
    // that there was time to ask one.
    const wasAsked =
      this.flagged.has(row.key) || (isOnce(saga) && row.doubt && mayHaveBeenToldBy(row, this.around.lost.to));
    const isSuspect = row.replaced ? isOnce(saga) : wasAsked && !hasEffect(row) && !row.accepted;
    if (!isSuspect || isTransaction(row)) return;
    const lost = { ...withLoss(row.lost, this.around.lost), retry: this.nextKey(row) };
    // A command that was written for the attention as it was must be refused now, so the attention starts afresh.
    const concern = row.state === 'open' ? ({ reason: 'in-doubt' } as const) : row.attention;
    this.put({ ...row, lost, attention: concern && { ...concern, since: now, told: undefined } });
  }

  /**
   * The row with `key` at this place, or else the latest there. One that is missing is made from `values`, in doubt.
   * Without those, which take the step's code, there is an objection instead.
   */
  private rowAt({ name, callId, undoes }: CallAddress, values: Making | undefined, key?: string): StepRow | undefined {
    const address = { name, callId, undoes };
    const { now } = this.kept;
    const generations = Array.from({ length: key || this.flagged.size > 0 ? MOST_GENERATIONS : 0 }, (_, n) => n);
    const known = key
      ? generations.find((generation) => this.keyAt(address, generation) === key)
      : generations.findLast((generation) => this.flagged.has(this.keyAt(address, generation)));
    for (let generation = 0; ; generation++) {
      const call = { ...address, key: this.keyAt(address, generation) };
      const row = this.byKey.get(call.key) ?? (values && this.blank(call, generation, values));
      if (!row) return void this.objections.push({ cause: 'step-gone', call });
      if (generation >= (known ?? 0) && (key || !row.replaced)) return row;
      // A later generation is known, so a person had closed this one.
      if (!row.replaced) this.put(replaced(row, now));
    }
  }

  private blank(call: CallAddress & { key: string }, generation: number, making: Making): StepRow {
    const { saga, now } = this.kept;
    const { lost } = this.around;
    const values = typeof making === 'function' ? making(generation) : making;
    const progress = { state: 'open', sends: 0, version: 0, claimedAt: now, attention: null } as const;
    const made = { ...call, sagaId: saga.id, generation, ...values, ...progress, ...NO_OUTPUT };
    const row = values.terms.child ? { ...made, ...AT_WORK, lost: withLoss(undefined, lost) } : suspected(made, lost);
    return { ...row, lost: row.lost && { ...row.lost, heard: 'call' } };
  }

  /** The answer may have been to a second send, so where a lookup can find the first, the row is still watched. */
  private asAnswered(row: StepRow): StepRow {
    const { lost } = this.around;
    const { unansweredAt } = this.kept.steps.find(({ key }) => key === row.key) ?? {};
    return {
      ...row,
      sends: Math.max(row.sends, 1),
      send: undefined,
      attention: null,
      lost: { ...withLoss(row.lost, lost), heard: 'answer' },
      unansweredAt: row.terms.watchMs > 0 ? lost.to : unansweredAt,
    };
  }

  private valuesOfChild({ isRaced, ...call }: CallAccount & { child: ChildCall }): Making {
    return (generation) => valuesOfChild(this.kept.saga, { ...call, raced: isRaced || undefined }, generation);
  }

  private valuesOf(step: CompiledStep, call: CallAccount): RowValues | undefined {
    const { input, attempt, answer } = call;
    if (step.forward.kind === 'read') return undefined;
    const replaces = step.replaces && this.targetOf(step.replaces, call);
    const terms = { ...termsOf(step.forward, step.undo), attempt, replaces };
    const stored = store(input, 'The input');
    const drew = answer?.is === 'landed' ? answer.drew : undefined;
    const fixed = drew ? fixedAgain(step, stored) : null;
    // A transaction will be made anew, so it may draw anew.
    const isSame = fixed === null || printOf(fixed) === drew || isTransaction({ terms });
    return { terms, input: stored, fixedInput: isSame ? fixed : FIXED_AND_LOST, fingerprint: fingerprint(input) };
  }

  /** As the runner found it when the call was claimed. */
  private targetOf(name: string, { callId, attempt: from = '' }: CallAccount): string | undefined {
    const calls = this.all
      .filter((row) => row.name === name && !row.undoes && !row.replaced)
      .map(({ key, callId, terms, state }) => {
        const hasLanded = state === 'landed' || this.lostTransactions.has(key);
        return { key, callId, attempt: terms.attempt ?? '', hasLanded };
      });
    const attempts = attemptsIn(this.exchanges);
    const hasSucceeded = (path: string): boolean => !!attempts.get(path)?.hasEnded && !attempts.get(path)?.failure;
    return nearest(calls, { id: ownId(callId, from), from }, hasSucceeded)[0]?.key;
  }

  private keyAt({ name, callId, undoes }: CallAddress, generation: number): string {
    return this.around.keyOf({ sagaId: this.kept.saga.id, name, callId, undoes, generation });
  }

  private nextKey(row: StepRow): string {
    return this.keyAt(row, row.generation + 1);
  }
}

/** What the loss itself means for a row, whatever any run says. */
function suspected(row: StepRow, interval: Interval): StepRow {
  if (row.state === 'landed' || isTransaction(row) || row.terms.child) return row;
  const lost = withLoss(row.lost, interval);
  // Its effect may have come late, and been undone by the reconciler.
  if (row.state === 'failed') return needsCare(row) ? { ...row, lost } : row;
  // While a lease lasts, nobody else sends. If its holder has reported already, the lease ends in an ordinary doubt.
  if (row.send && leaseEnd(row.send) > interval.to) return { ...row, lost };
  return { ...row, lost, doubt: true, unansweredAt: Math.max(interval.to, row.unansweredAt ?? 0) };
}

/** The run has the output as it was parsed. */
function landingOf(step: CompiledStep | undefined, row: StepRow, answer: Extract<Answer, { is: 'landed' }>): Landing {
  if (row.terms.child) return { output: store(answer.output, 'The output'), fixedOutput: null };
  const taken = { json: answer.output, types: answer.types };
  const output = step?.output.safeParse(taken.json).success ? store(taken.json, 'The output') : null;
  const landing = { output, fixedOutput: output === null ? JSON.stringify(taken) : fix(taken, output) };
  return step ? withReferences(step, row, landing) : landing;
}

function fixedAgain(step: CompiledStep, input: Stored): Stored {
  try {
    return fixInput(step, input);
  } catch {
    // Today's schema refuses the input. That is attention by itself, until a deploy mends it.
    return null;
  }
}
