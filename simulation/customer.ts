// The application's side of one saga. It keeps asking until it has an answer, as a careful caller does.
import { InDoubt, InProgress, StepFailed } from 'stepkey/step';
import { NotFound, type Outcome, Refused, ResultExpired, Unavailable } from 'stepkey/client';
import { handleOf } from '../engine/client/handle';
import { run } from '../engine/client/run';
import { start } from '../engine/client/start';
import { identify, ONCE_PREFIX } from '../engine/core/identity';
import { hasCompleted } from '../engine/core/outcome';
import { once } from '../engine/local/once';
import type { CompiledStep } from '../engine/runner/compile';
import { type Call, nodesIn, type SagaPlan, type Wait } from './case';
import { eventOf } from './listen';
import type { Process } from './process';
import { after, now, pause, SECOND } from './time';
import type { World } from './world';

const PATIENCE_MS = 6 * SECOND;

type How = SagaPlan['how'] | 'result';

class GaveUp extends Error {}
const EXPECTED = [GaveUp, Unavailable, InProgress, InDoubt, ResultExpired];

/** A repeat with no id is refused while the saga waits for another, with word that the first has arrived. */
function unlessArrived(error: unknown): void {
  if (!(error instanceof Refused && error.message.includes('it has arrived'))) throw error;
}

export class Customer {
  /** Every answer that it has had, with when it had asked, the books' next entry, and whether any workflow had begun the saga. */
  readonly told: { outcome: Outcome; at: number; askedAt: number; entry: number; hasWitness: boolean }[] = [];
  /** The books' next entry when it first asked for a reversal, and whether that was taken on. */
  reversal: { entry: number; isAccepted: boolean } | undefined;
  /** What a repeat was told once the world had come to rest, and the status that the list then had. */
  atRest: { outcome: Outcome | undefined; listed: string | undefined } | undefined;
  /** A process that may have been running the saga has died or frozen. */
  hasLostCaller = false;
  private readonly callers = new Set<Process>();
  private waiting: AbortController | undefined;

  constructor(
    private readonly world: World,
    readonly plan: SagaPlan,
  ) {}

  async live(): Promise<void> {
    const { world, plan } = this;
    const began = now();
    let hasAnswered = false;
    for (let how: How = plan.how; !(await this.ask(how)); how = this.howAgain()) {
      hasAnswered ||= (await this.answerWaits()) && (await this.sendEvents(began));
      const workflow = world.workflows.latest(world.workflowIdOf(plan));
      const later = pause(Math.max(10 * SECOND, now() - began) * (workflow?.isOpen ? 30 : 1));
      await (workflow?.isOpen ? Promise.race([workflow.closed, later]) : later);
      // What was sent in commits that were lost must be sent again. The ledger takes a repeat for one.
      if (world.losses.haveBegun) hasAnswered = false;
    }
    const isCompleted = this.told.at(-1)?.outcome.status === 'completed';
    while (isCompleted && plan.reverse !== undefined && !(await this.reverse(plan.reverse))) await pause(10 * SECOND);
  }

  /** Repeats a saga that it has asked to reverse, to hear what has become of it. */
  async lookBack(listed: string | undefined): Promise<void> {
    const heard = this.told.length;
    while (!(await this.ask('run'))) await pause(10 * SECOND);
    this.atRest = { outcome: this.told[heard]?.outcome, listed };
  }

  /** Most only ask for the result of a saga that has a workflow, which takes fewer statements than running it again. */
  private howAgain(): How {
    const { world, plan } = this;
    const isStarted = world.workflows.latest(world.workflowIdOf(plan)) && !world.losses.haveBegun;
    return isStarted && plan.id % 5 > 0 ? 'result' : 'run';
  }

  noteStruck(process: Process): void {
    if (this.callers.has(process) && this.told.length === 0) this.hasLostCaller = true;
  }

  /** Stops waiting for a direct run, which hands it over. False if there is none to wait for. */
  giveUp(): boolean {
    this.waiting?.abort(new GaveUp());
    return !!this.waiting;
  }

  /** True if it was told the outcome, or that this has expired. */
  async ask(how: How): Promise<boolean> {
    const { world, plan } = this;
    const saga = world.definitionOf(plan.id);
    const request = async (process: Process): Promise<Outcome | undefined> => {
      if (how === 'run' || plan.how === 'once') this.callers.add(process);
      if (plan.how === 'once') return this.once(process);
      // These checks are about deploys and codecs, and would only add statements here.
      process.context.checked.add(saga);
      if (how === 'start') return void (await start(process.context, saga, world.inputOf(plan.id), {}));
      const waiting = (this.waiting = new AbortController());
      // Waiting is polling, so most stop once there is a workflow, and ask again when it has closed.
      const giveUp = (): void => waiting.abort(new GaveUp());
      after(100, () => plan.id % 5 > 0 && world.workflows.latest(world.workflowIdOf(plan))?.isOpen && giveUp());
      after(PATIENCE_MS, giveUp);
      const { signal } = waiting;
      const outcome =
        how === 'result'
          ? handleOf(process.context, world.workflowIdOf(plan)).result({ signal })
          : run(process.context, saga, world.inputOf(plan.id), { signal });
      return outcome.finally(() => (this.waiting = undefined)) as Promise<Outcome>;
    };
    const askedAt = now();
    const hear = (outcome: Outcome): boolean => {
      const begun = world.workflows.all(world.workflowIdOf(plan)).map(({ exchanges }) => exchanges[0]?.reply);
      // A run that began only to reverse the saga saw nothing of its ending.
      const hasWitness = begun.some((reply) => reply && !hasCompleted((reply as { status?: string }).status));
      return this.told.push({ outcome, at: now(), askedAt, entry: world.books.count, hasWitness }) > 0;
    };
    const answer = await world.fleet.on('caller', plan.id, (process) =>
      request(process).then(
        (outcome) => outcome && hear(outcome),
        (error: unknown) => (this.expect(error, EXPECTED), error instanceof ResultExpired),
      ),
    );
    return !!answer;
  }

  private async once({ context: { runner, steps } }: Process): Promise<Outcome> {
    const { id, program, locks } = this.plan;
    const call = program[0] as Call;
    const identity = { ...identify(ONCE_PREFIX + call.step, String(id), undefined), locks };
    const order = { saga: id, call: call.id, after: [], gone: [] };
    this.world.count('constructs', 'once');
    return once(runner, steps.get(call.step) as CompiledStep, order, identity, {
      waitMs: SECOND,
      signal: undefined,
    }).then(
      () => ({ status: 'completed', output: [call.id] }),
      (error: unknown) => {
        if (error instanceof StepFailed) return { status: 'compensated', code: error.code, reason: '' };
        throw error;
      },
    );
  }

  /** False if some answer may not have arrived. */
  private async answerWaits(): Promise<boolean> {
    const waits = nodesIn(this.plan.program).filter((node): node is Wait => 'answer' in node);
    const sent = await this.withHandle(async (handle) => {
      for (const wait of waits) {
        const shown = { details: wait.id, by: 'someone' };
        await (
          wait.do === 'event'
            ? handle.send(eventOf(wait), wait.id, { id: 'only' })
            : handle[wait.answer === 'yes' ? 'approve' : 'reject'](`approval-${wait.id}`, shown)
        ).catch((error: unknown) => (error instanceof Refused ? undefined : Promise.reject(error)));
      }
    });
    return sent === 'done';
  }

  /** Sends the events that several waits share, each at its time. False if one may not have arrived. */
  private async sendEvents(began: number): Promise<boolean> {
    const events = nodesIn(this.plan.program).flatMap((node) =>
      node.do === 'listen' ? node.sentAtMs.map((ms, number) => ({ node, at: began + ms, number })) : [],
    );
    for (const { node, at, number } of events.sort((a, b) => a.at - b.at)) {
      if (at > now()) await pause(at - now());
      const sent = await this.withHandle(async (handle) => {
        if (!node.isRepeated) return handle.send(eventOf(node), number, { id: String(number) });
        await handle.send(eventOf(node), number).catch(unlessArrived);
        return handle.send(eventOf(node), number).catch(unlessArrived);
      });
      if (sent !== 'done') return false;
    }
    return true;
  }

  /** True once it has been taken on or refused. */
  async reverse(which: number | 'all'): Promise<boolean> {
    const { plan, world } = this;
    const nodes = nodesIn(plan.program);
    const call = nodes.find((node): node is Call => node.do === 'call' && node.id === which);
    // A replacer is called with its target's id.
    const [id = call?.id] = nodes.flatMap((node) => (node.do === 'replace' && node.by === call ? node.call.id : []));
    if (!call && which !== 'all') return true;
    const reversal = (this.reversal ??= { entry: world.books.count, isAccepted: false });
    const result = await this.withHandle((handle) =>
      handle.reverse({ ...(call && { step: call.step }), id, by: 'someone', wait: 0 }),
    );
    if (result === 'done' && !reversal.isAccepted) world.count('constructs', 'reverse');
    // A try whose answer never came may have been taken on, though its repeat is refused after a quarantine.
    const replies = world.workflows
      .all(world.workflowIdOf(plan))
      .flatMap(({ exchanges }) => exchanges.map(({ reply }) => reply));
    reversal.isAccepted ||=
      result === 'done' || replies.some((reply) => (reply as { is?: string } | undefined)?.is === 'reversing');
    return result !== undefined;
  }

  private withHandle(
    use: (handle: ReturnType<typeof handleOf>) => Promise<unknown>,
  ): Promise<'done' | 'refused' | undefined> {
    const { world, plan } = this;
    return world.fleet.on('operator', plan.id, ({ context }) =>
      use(handleOf(context, world.workflowIdOf(plan))).then(
        () => 'done' as const,
        (error: unknown) => (
          this.expect(error, [Refused, NotFound, Unavailable]),
          // The workers' refusal holds only until the next deploy.
          error instanceof Unavailable || /before its first undo/.test(String(error)) ? undefined : 'refused'
        ),
      ),
    );
  }

  private expect(error: unknown, kinds: (abstract new (...values: never[]) => Error)[]): void {
    // A saga that the ledger has just lost is not there to wait for.
    const wasLost = this.world.losses.haveBegun && (error instanceof NotFound || error instanceof Refused);
    if (!wasLost && !kinds.some((kind) => error instanceof kind)) this.world.noteError(error, this.plan.id);
  }
}
