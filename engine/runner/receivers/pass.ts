// Admission to a receiver. Every request to one is made under a pass, which is taken before any claim or lease.
import { randomUUID } from 'node:crypto';
import { Unavailable } from '../../core/errors';
import { type Failure, failure } from '../../core/outcome';
import type { Sql } from '../../ledger/database';
import {
  admitRequest,
  type Applicant,
  finishPass,
  GRACE_MS,
  keepPlace,
  leaveLine,
  type PassId,
  renewPass,
} from '../../ledger/receivers';
import type { Code } from '../../model/code';
import { judge, type RequestEnding, type Strikes } from '../../model/outage';
import { type Hindrance, isHalt, type ReceiverTerms, type ReceiverView, waitAfter } from '../../model/receiver';
import { LEASE_MARGIN_MS } from '../../model/rules';

/** A request is taken to reach its receiver within this time of starting. */
const TRANSIT_MS = 250;
/** Time for the claim, and then for the transit. */
const START_MS = 250 + TRANSIT_MS;
/** A wait this short is covered by the grace that every place in the line has. */
const BRIEF_MS = GRACE_MS / 3;

/** The receiver cannot take the request yet. */
export interface Queued {
  is: 'queued';
  receiver: string;
  why: Hindrance;
  ms: number;
  /** Nothing depends on its asking again before it is roused. */
  mayRest: boolean;
}

/** The step has chosen not to wait for a receiver that is down or paused. */
export interface TurnedAway {
  is: 'turned away';
  failure: Failure;
}

interface Wish {
  /** The row is yet to be claimed. */
  isFirst?: boolean;
  /** A lookup and the send that it may allow. They share a pass, since a lookup that has waited allows nothing. */
  isPair?: boolean;
  /** No send so far can have landed, so the step is free to fail. */
  mayFail?: boolean;
}

/** Nothing, if the wish is for a first claim that has been made already or would be refused. */
export async function admit(
  sql: Sql,
  terms: ReceiverTerms,
  { timeoutMs, failsWhenDown }: Pick<Code, 'timeoutMs' | 'failsWhenDown'>,
  applicant: Applicant,
  { isFirst = false, isPair = false, mayFail = false }: Wish,
): Promise<Pass | Queued | TurnedAway | undefined> {
  const token = randomUUID();
  const size = { startMs: START_MS + (isPair ? timeoutMs : 0), runMs: timeoutMs + LEASE_MARGIN_MS };
  const { result, elapsed } = await admitRequest(sql, terms, applicant, {
    token,
    isFirst,
    requests: isPair ? 2 : 1,
    ...size,
  });
  if (result.is === 'moot') return undefined;
  if (result.is === 'admitted') {
    return new Pass(sql, terms, { name: terms.name, scope: result.scope, token }, applicant.key, result, elapsed, size);
  }
  const { why } = result;
  if (failsWhenDown && mayFail && isHalt(why)) {
    await leaveLine(sql, applicant.key);
    return { is: 'turned away', failure: failure('receiver_down', `The receiver ${terms.name} is ${why}.`) };
  }
  const { ms, mayRest } = waitAfter(result, terms);
  if (!mayRest && ms > BRIEF_MS) await keepPlace(sql, applicant.key, result.now + ms + GRACE_MS);
  return { is: 'queued', receiver: terms.name, why, ms, mayRest };
}

/** If the ledger cannot be reached, a pass runs out by itself. What its request showed must be recorded all the same. */
function unlessUnavailable(error: unknown): undefined {
  if (!(error instanceof Unavailable)) throw error;
  return undefined;
}

export class Pass {
  readonly is = 'pass';
  /** Both count from the admission. */
  private startBy: number;
  private startedAt = 0;
  private requests = 0;
  private isFinished = false;

  constructor(
    private readonly sql: Sql,
    private readonly terms: ReceiverTerms,
    private readonly id: PassId,
    private readonly key: string,
    private readonly admitted: ReceiverView,
    private readonly elapsed: () => number,
    private readonly size: { startMs: number; runMs: number },
  ) {
    this.startBy = size.startMs - TRANSIT_MS;
  }

  /** Call just before a request. False if this process has been so slow that the pass has gone to another. */
  async isGood(): Promise<boolean> {
    for (let startMs = START_MS * 2; !this.isFinished && this.elapsed() > this.startBy; startMs *= 2) {
      const askedAt = this.elapsed();
      const renewal = await renewPass(this.sql, this.id, startMs, this.size.runMs).catch(unlessUnavailable);
      if (!renewal?.result) return false;
      this.startBy = askedAt + startMs - TRANSIT_MS;
    }
    return !this.isFinished;
  }

  /** A request leaves now. */
  use(): void {
    this.requests += 1;
    this.startedAt = this.elapsed();
  }

  /** Keeps the slot for a request that has outlasted its timeout. */
  async renew(): Promise<void> {
    await renewPass(this.sql, this.id, null, this.size.runMs).catch(unlessUnavailable);
  }

  /** Gives the pass back with how its last request ended. Answers the operation's strikes, this request included. */
  async finish(ending: RequestEnding, isSend: boolean, strikes?: Strikes): Promise<Strikes | undefined> {
    if (this.isFinished) return strikes;
    this.isFinished = true;
    const { admitted, key } = this;
    const request = { key, isSend, strikes, admittedAt: admitted.now };
    const answered = ending.is === 'later' || ending.is === 'unknown' ? undefined : isSend ? 'send' : 'other';
    for (let view = { ...admitted, now: admitted.now + this.elapsed() }; ;) {
      const judged = judge(view, request, ending, this.terms);
      const health = judged.health === view.health ? undefined : judged.health;
      const shown = { version: view.version, health, slowMs: judged.slowMs, answered } as const;
      const newer = await finishPass(this.sql, this.id, this.used, shown).catch(unlessUnavailable);
      if (!newer) return judged.strikes;
      view = newer;
    }
  }

  /** Gives the pass back with nothing to tell, unless it has been finished. */
  async release(): Promise<void> {
    if (this.isFinished) return;
    this.isFinished = true;
    await finishPass(this.sql, this.id, this.used).catch(unlessUnavailable);
  }

  private get used() {
    return { requests: this.requests, arrivedMs: this.startedAt + TRANSIT_MS };
  }
}
