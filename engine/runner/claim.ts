// The first part of a call's turn. It gets the step's services, a slot if the step is a transaction, and a pass if it
// has a receiver. Only then does it claim the row, because the claim starts a lease, which must not run down in a wait.
import { randomUUID } from 'node:crypto';
import { scopeIn, type StepAddress } from '../core/identity';
import type { Failure } from '../core/outcome';
import { readSaga } from '../ledger/sagas';
import { claimStep, readStep, type Draft } from '../ledger/steps';
import type { Code } from '../model/code';
import { cameTooSoon, takesInput } from '../model/facts';
import type { ReceiverTerms } from '../model/receiver';
import type { RowValues, StepRow, StepView } from '../model/rows';
import { lease } from '../model/transitions';
import type { Binding } from './bind';
import type { RunnerContext, StepCall } from './context';
import { requestPass, type Pass, type Queued } from './receivers/pass';
import { reclaimOnce } from './recovery/reclaim';
import type { NoServices, StepServices } from './services';
import { withTransactionSlot } from './tx/slot';
import type { RowTurn } from './verdict';

/** A new row starts with a lease for this code, or as failed with no send. */
export type RowStart = { code: Code } | { code?: undefined; failure: Failure };

interface WantedRow {
  values: RowValues;
  start: RowStart;
  services: StepServices | undefined;
  /** Joins today's code to the row, which may be one that an earlier call made. */
  bind(row: StepRow): Binding;
  /** For an undo, the row that it undoes. */
  effect?: StepRow;
}

/** `undefined` if the saga allows no new send. */
type Claimed = RowTurn | Queued | 'locked' | undefined;

export class Claim {
  private services: object | undefined;
  /** Set if the services could not be had. No row may be claimed then. */
  private lack: NoServices | undefined;

  constructor(
    private readonly runner: RunnerContext,
    private readonly wanted: WantedRow,
    private readonly call: Pick<StepCall, 'once' | 'isGivenUp' | 'direct'> & { owner?: string | undefined } = {},
  ) {}

  /** Claims the row of the current generation, and gives it a turn unless it holds other input. */
  make(first: StepAddress): Promise<Claimed> {
    const { values, start, services } = this.wanted;
    const begin = (): Promise<Claimed> =>
      values.terms.kind === 'transaction'
        ? withTransactionSlot(this.runner.db.pool, () => this.tryAt(first))
        : this.tryAt(first);
    return services && start.code ? this.getServices(services, first.sagaId, start.code).then(begin) : begin();
  }

  private async scopeOf(sagaId: string): Promise<string> {
    const { once, direct } = this.call;
    return (once ?? direct)?.scope ?? scopeIn(sagaId) ?? (await readSaga(this.runner.db, sagaId)).scope;
  }

  private async getServices(services: StepServices, sagaId: string, code: Code): Promise<void> {
    const scope = await this.scopeOf(sagaId);
    this.services = await services.get(scope, code.timeoutMs).catch((error: NoServices) => void (this.lack = error));
  }

  private tryAt(address: StepAddress): Promise<Claimed> {
    const { start } = this.wanted;
    return start.code?.receiver && !this.lack
      ? this.withPassAt(address, start.code, start.code.receiver)
      : this.claimAt(address, start);
  }

  /** Waiting for a pass spends no attempt, and leaves no lease that could run out and put the row in doubt. */
  private async withPassAt(address: StepAddress, code: Code, receiver: ReceiverTerms): Promise<Claimed> {
    const { runner, wanted } = this;
    if (this.call.isGivenUp?.()) return undefined;
    const scope = await this.scopeOf(address.sagaId);
    const applicant = { key: await runner.keyOf(address), scope, attempt: wanted.values.terms.attempt, ...address };
    const admission = await requestPass(runner.db, receiver, code, applicant, { isFirst: true, mayFail: true });
    if (admission?.is === 'queued') return admission;
    if (admission?.is === 'turned away') return this.claimAt(address, { failure: admission.failure });
    return this.claimAt(address, wanted.start, admission).finally(() => admission?.finish());
  }

  private async claimAt(address: StepAddress, start: RowStart, pass?: Pass): Promise<Claimed> {
    const { runner, services, lack } = this;
    const { values, bind } = this.wanted;
    const { once, isGivenUp, direct } = this.call;
    if (isGivenUp?.()) return undefined;
    const token = randomUUID();
    const progress = start.code
      ? ({ state: 'open', sends: 1, send: lease(token, 0, start.code) } as const)
      : ({ state: 'failed', sends: 0, failure: start.failure } as const);
    // Here and on the rest of a step's usual path, no literal begins with a spread and then adds to it. V8 gives each
    // such object a shape of its own, which slows all code that reads it.
    const draft: Draft = { key: await runner.keyOf(address), ...address, ...values, ...progress };
    const view = await this.rowFor(draft);
    if (lack && !view) throw lack;
    if (view === 'early') return this.tryAt({ ...address, generation: 0 });
    if (!view || view === 'locked') return view;

    let reclaimed: StepView | undefined;
    const reclaim = once && (async () => (reclaimed = await reclaimOnce(runner, draft, once)));
    const caller = { token, pass, services, isGivenUp, reclaim, hold: direct?.hold, track: direct?.track };
    const matches = takesInput(view.row, values.fingerprint);
    const turn: RowTurn = matches
      ? await runner.turn(view, bind(view.row), 'sender', caller)
      : { view, rest: { do: 'end' }, sent: false };
    // The `once` ended while this row was lost, and each caller is told of that ending.
    if (reclaimed && reclaimed.status !== 'running') return this.tryAt({ ...address, generation: 0 });
    // After an operator's retry, mended saga code may give other input. Outside a saga, a key keeps its first input.
    const { row } = turn.view;
    const afresh = row.replaced ? matches || !once : row.state === 'landed' && cameTooSoon(row, this.wanted.effect);
    return afresh ? this.tryAt({ ...address, generation: row.generation + 1 }) : turn;
  }

  /** Creates the row, or gives the one that exists. */
  private rowFor(draft: Draft): ReturnType<typeof claimStep> {
    const { db } = this.runner;
    const { once, direct, owner } = this.call;
    // A row that is there already may have ended, and then needs no services.
    if (this.lack) return readStep(db, draft.key);
    if (direct) return direct.claim(draft);
    // A claim whose answer was lost is repeated. If it was left, its lease would run out and put a step in doubt that was
    // never sent.
    return db.untilAnswered(() => claimStep(db, draft, once, owner), { ifSent: true });
  }
}
