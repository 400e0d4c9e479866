import { CHILD_PREFIX, type ChildStart } from '../core/children';
import { sagaId, stepKey } from '../core/identity';
import { stepLabel } from '../core/text';
import { identityOfChild } from '../model/child';
import type { StepCall } from '../runner/context';
import type { Tally } from './counts';
import type { CallerFault, Leg } from './faults';

/** Where a body calls a step or a child. */
export interface Site {
  sagaId: string;
  name: string;
  key: string;
  /** The path of the attempt that it is in. */
  attempt: string | undefined;
  /** If its saga is a child, the call of that. */
  parent: ChildSite | undefined;
}

interface ChildSite extends Site {
  /** Such as `page[2]`. */
  label: string;
  locks: string[];
}

type Asked = Pick<StepCall, 'sagaId' | 'name' | 'callId' | 'attempt'> & { input?: unknown };

export const labelIn = ({ name, id, parent }: Pick<TrialCall, 'name' | 'id' | 'parent'>): string =>
  stepLabel(name, id) + (parent ? ` in ${parent.label}` : '');

/** One call of a step by the body of the saga or of a descendant. */
export interface TrialCall extends Site {
  trial: Trial;
  id: string;
  input: unknown;
  /** What the table and the points call it. */
  label: string;
  forward: Leg;
  undo: Leg;
  /** What it adds to the counts. */
  effects?: Tally | undefined;
}

/** A call's send, or its undo's. */
export interface Send {
  call: TrialCall;
  isUndo: boolean;
}

export interface Plan {
  /** Sees each call before its first attempt, to arm its legs. */
  prepare(call: TrialCall): void;
  /** If given, a call whose `effects` are not known is run alone, between two counts. */
  count?: (() => Promise<Tally>) | undefined;
  /** Keeps steps off the fast path. */
  ordinary?: boolean | undefined;
  /** Where the caller of a direct run is stopped, and how. */
  stop?: { point: string; fault: CallerFault } | undefined;
}

/** One run of a saga on the testbed, with its descendants. */
export class Trial {
  readonly calls = new Map<string, TrialCall>();
  /** By the child's workflow id. */
  readonly children = new Map<string, ChildSite>();
  measuring: { call: TrialCall; before: Promise<Tally> } | undefined;
  /** No more steps may start. */
  over = false;
  /** Its saga was seen to have ended, with no reversal under way. */
  hasEnded = false;
  /** What went wrong in the kit or a user's hook. The engine would take it for a fault, and retry. */
  broken: { error: unknown } | undefined;
  /** The sends whose leases ran out while their caller was stopped. */
  lapsed: Send[] = [];
  /** Each step in the worker waits for this. */
  beforeWorkerStep: (() => Promise<void>) | undefined;
  /** Work that would spoil a measurement begun now. */
  readonly unmeasured = new Set<Promise<unknown>>();
  private ticks = 0;
  private readonly busy = new Set<Promise<unknown>>();

  constructor(
    readonly sagaId: string,
    private readonly scope: string,
    private readonly ledgerId: string,
    readonly plan: Plan,
  ) {}

  call(asked: Asked): TrialCall {
    const site = this.siteOf(asked);
    const known = this.calls.get(site.key);
    if (known) return known;
    const { callId: id, input } = asked;
    const legs = { forward: { answers: 0 }, undo: { answers: 0 } };
    const call = { ...site, trial: this, id, input, label: labelIn({ ...site, id }), ...legs };
    this.calls.set(call.key, call);
    this.plan.prepare(call);
    return call;
  }

  /** Notes the call of a child, and makes this its trial too, unless another call has had its key. */
  adopt(asked: Asked, { key, locks = [] }: ChildStart, trials: Map<string, Trial>): void {
    const id = sagaId(identityOfChild({ scope: this.scope, dispatch: null }, asked.name, key, 0));
    if (trials.has(id)) return;
    trials.set(id, this);
    this.children.set(id, {
      ...this.siteOf(asked),
      label: stepLabel(asked.name.slice(CHILD_PREFIX.length), key),
      locks,
    });
  }

  private siteOf({ sagaId, name, callId, attempt }: Asked): Site {
    const key = stepKey({ sagaId, name, callId, undoes: null, generation: 0 }, this.ledgerId);
    return { sagaId, name, key, attempt, parent: this.children.get(sagaId) };
  }

  /** For work that can change the counts. */
  track<T>(work: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = Promise.allSettled([work]).then(() => this.busy.delete(settled));
    this.busy.add(settled);
    return work;
  }

  /** As `track`, for work that a measurement must wait out. */
  trackUnmeasured<T>(work: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = Promise.allSettled([work]).then(() => this.unmeasured.delete(settled));
    this.unmeasured.add(settled);
    return this.track(work);
  }

  /** A number above all that it gave before. */
  tick = (): number => ++this.ticks;

  /** For the kit's own work, whose failure spoils the trial. */
  async guard(work: Promise<unknown>): Promise<void> {
    await this.track(work).catch((error: unknown) => (this.broken ??= { error }));
  }

  get isQuiet(): boolean {
    return this.busy.size === 0;
  }
}
