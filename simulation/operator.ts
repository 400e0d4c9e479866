// The person who is paged. They look at the receiver, and then run the printed remedy that is true.
import { type Attention, type Description, NotFound, Refused, Unavailable } from 'stepkey/client';
import { handleOf } from '../engine/client/handle';
import { list } from '../engine/client/list';
import { perform } from '../engine/client/perform';
import { hasEnded } from '../engine/core/outcome';
import type { Remedy } from '../engine/core/remedy';
import type { Beliefs } from './body';
import { balance, type Entry } from './books';
import { callsIn, nodesIn, type Program } from './case';
import { hash } from './dice';
import { mayBeRefused } from './judge-races';
import type { Process } from './process';
import { outputOf } from './receivers';
import { now, pause, SECOND } from './time';
import type { World } from './world';

/** These say that they clear by themselves. */
const PASSING = ['overdue', 'lookup-failing', 'step-changed', 'receiver-down'];
const NOTICE = 'ledger:lost-commits/';
const REACTION_MS = 20 * SECOND;

type Choice = { remedy: Remedy | undefined; output?: unknown } | undefined;

export class Operator {
  readonly told: Attention[] = [];
  /** The sagas on which they have run a remedy. */
  readonly actedOn = new Set<number | undefined>();
  /** Those in which they have taken an effect off the engine's hands. */
  readonly skippedIn = new Set<number | undefined>();
  /** Those that they have rolled back past a pivot. */
  readonly overruled = new Set<number | undefined>();
  private readonly busyWith = new Map<string, { isWanted: boolean }>();

  constructor(private readonly world: World) {}

  hear = (attention: Attention): void => {
    this.told.push(attention);
    this.world.count('attention', attention.reason);
    if (this.needsAction(attention)) this.attendTo(attention.workflowId);
  };

  /** Whether this saga, or its own notice, has had a page of this reason. */
  wasPaged(saga: number | undefined, reason: string): boolean {
    return this.told.some((one) => one.reason === reason && this.sagaOf(one) === saga);
  }

  wasPagedForLoss = (saga: number): boolean =>
    this.told.some(
      (one) => this.sagaOf(one) === saga && /\blost (those )?commits|ledger (has )?lost/.test(one.message),
    );

  sagaOf = ({ workflowId }: Attention): number | undefined => this.world.sagaIn([workflowId.replace(NOTICE, '')]);

  private needsAction = ({ reason, key = '' }: Attention): boolean =>
    !PASSING.includes(reason) ||
    // A lookup's refusal counts only if the engine heard the request accepted. Otherwise it fails until a person decides.
    (reason === 'lookup-failing' && this.world.receivers.hasRefused(key));

  /** False if it must be tried again. A refusal says that the saga has moved on, so it calls for another look. */
  async act(saga: number, action: (process: Process) => Promise<unknown>): Promise<boolean> {
    const { world } = this;
    const done = await world.fleet.on('operator', saga, (process) =>
      action(process).then(
        () => true,
        (error: unknown) =>
          void ([Refused, NotFound, Unavailable].some((kind) => error instanceof kind) || world.noteError(error, saga)),
      ),
    );
    return !!done;
  }

  private attendTo(id: string): void {
    const going = this.busyWith.get(id);
    if (going) return void (going.isWanted = true);
    const task = { isWanted: true };
    this.busyWith.set(id, task);
    const attend = async (): Promise<void> => {
      for (let ms = REACTION_MS; task.isWanted; ms *= 1.5) {
        await pause(ms);
        task.isWanted = false;
        let isLeft = true;
        await this.act(this.world.sagaIn([id]) ?? -1, async (process) => (isLeft = await this.look(process, id)));
        task.isWanted ||= isLeft;
      }
      this.busyWith.delete(id);
    };
    this.world.inBackground(attend());
  }

  /** True if the saga needs another look. */
  private async look({ context }: Process, id: string): Promise<boolean> {
    const describe = (id: string) =>
      handleOf(context, id)
        .describe()
        .catch((error: unknown) => {
          if (!(error instanceof NotFound)) throw error;
        });
    const saga = await describe(id);
    const attention = saga?.attention.find(this.needsAction);
    if (!saga || !attention) return false;
    if (attention.message.includes('has not been put back yet')) return true;
    // They can come upon one of these before it has been sent to them.
    if (['lost-commits', 'quarantined'].includes(attention.reason)) this.told.push(attention);
    // What was done about other pages may have been lost too.
    if (attention.reason === 'lost-commits') {
      for (const other of (await list(context, { attention: true, limit: 1000 })).sagas)
        this.attendTo(other.workflowId);
      const named = this.sagaOf(attention) !== undefined && (await describe(id.replace(NOTICE, '')));
      if (named && !this.putUnlistedRight(await this.familyOf(context, named))) return true;
    }

    const choice = this.choose(attention, saga);
    if (choice && !choice.remedy)
      this.world.wrong(
        this.world.sagaIn([id]),
        `No printed remedy is true of ${attention.reason}: ${attention.message}`,
      );
    if (!choice?.remedy) return !choice;
    this.actedOn.add(this.world.sagaIn([id]));
    if (choice.remedy.action === 'skip') this.skippedIn.add(this.world.sagaIn([id]));
    if (choice.remedy.action === 'undo' && choice.remedy.options.pastPivot) this.overruled.add(this.world.sagaIn([id]));
    await perform(context, choice.remedy, { by: 'the operator', output: choice.output });
    this.world.count('remedies', choice.remedy.action);
    this.world.nudge();
    return true;
  }

  /** Does by hand whatever the remedy takes for granted. Nothing, while the receiver cannot say yet. */
  private choose({ reason, key = '', remedies, message }: Attention, saga: Description): Choice {
    const { books, receivers, seed } = this.world;
    const offered = (action: Remedy['action'], options: object = {}): Remedy | undefined =>
      remedies.find(
        (one) =>
          one.action === action &&
          Object.entries(options).every(([name, value]) => Reflect.get(one.options, name) === value),
      );
    // They tire of retries. A child may fail each time, and after a quarantine each new key is in doubt in its turn.
    const isTired = saga.steps.filter(({ status }) => status === 'replaced').length >= 3;
    const isHopeful = !isTired && hash(seed, this.told.length) < 0.5;
    const step = saga.steps.find((one) => one.key === key);
    const otherKey = /under the key (\S+)\./.exec(message)?.[1] ?? '';
    const skip = (remedy = offered('skip')): Choice => {
      const effectKey = saga.steps.find((one) => one.key === remedy?.target)?.undoes ?? remedy?.target ?? '';
      if (!saga.steps.every((one) => receivers.isSettled(one.key))) return undefined;
      const ofChild = this.callsOfChild(saga, effectKey);
      if (ofChild.length > 0 && !receivers.isQuiet(this.world.sagaIn([saga.workflowId]) ?? -1)) return undefined;
      for (const one of [effectKey, ...ofChild.flat().map((entry) => entry.key)]) this.undoByHand(one);
      return { remedy };
    };
    const giveUp = (): Choice => (offered('undo') ? { remedy: offered('undo') } : skip());
    if (!receivers.isSettled(key)) return undefined;

    if (reason === 'not-reversed') {
      if (this.world.fleet.lacksSteps) return undefined;
      return { remedy: offered('reverse') };
    }

    switch (reason) {
      case 'overrun':
      case 'lookup-failing':
      case 'in-doubt': {
        const [effect] = books.under(key);
        if (reason === 'in-doubt' && step?.kind === 'unkeyed') this.undoExtras(key);
        if (effect)
          return { remedy: offered('resolve', { landed: true }), output: step?.undoes ? undefined : outputOf(effect) };
        const retriedAs = otherKey;
        if (!receivers.isSettled(retriedAs)) return undefined;
        if (receivers.wasAsked(retriedAs) && offered('retry')) return { remedy: offered('retry') };
        this.undoByHand(retriedAs);
        return { remedy: (isHopeful && !retriedAs && offered('retry')) || offered('resolve', { landed: false }) };
      }
      case 'duplicate':
        this.undoExtras(key);
        return { remedy: offered('resolve') };
      case 'undo-refused':
        // They may have undone it by hand already, and then had their command refused.
        return isHopeful && !books.entries.some((entry) => entry.isByHand && entry.key === step?.undoes)
          ? { remedy: offered('retry') }
          : skip();
      case 'late-effect':
        return step?.undoes ? this.lateUndo(key, offered('skip')) : skip();
      case 'irreversible':
        // They may have undone it by hand already, and then had their command fail.
        if (books.of(this.world.sagaIn([saga.workflowId]) ?? -1).some(({ isByHand }) => isByHand)) return giveUp();
        // A child that is tried again makes all its calls anew, which the books could not tell from duplicates.
        return isHopeful && offered('retry') && this.callsOfChild(saga, offered('retry')?.target).flat().length === 0
          ? { remedy: offered('retry') }
          : giveUp();
      case 'abandoned':
        return offered('resume') && (isHopeful || !offered('undo')) ? { remedy: offered('resume') } : giveUp();
      case 'maybe-undone': {
        const [effect] = books.under(offered('skip')?.target ?? '');
        return {
          remedy: effect && balance(books.of(effect.saga, effect.call)) <= 0 ? offered('skip') : offered('resume'),
        };
      }
      case 'maybe-replaced': {
        const number = this.world.sagaIn([saga.workflowId]) ?? -1;
        if (!receivers.isQuiet(number)) return undefined;
        const [effect] = books.under(offered('skip')?.target ?? '');
        const isReplaced = nodesIn(this.programOf(saga)).some(
          (node) => node.do === 'replace' && node.call.id === effect?.call && books.of(number, node.by.id).length > 0,
        );
        return { remedy: isReplaced ? offered('skip') : offered('resume') };
      }
      case 'quarantined': {
        const number = this.world.sagaIn([saga.workflowId]) ?? -1;
        // A deploy that brings the step back would end it.
        if (message.includes('lack a step') && this.world.fleet.lacksSteps && isHopeful) return undefined;
        const isPromised = this.world.customerOf(number).told.some(({ outcome }) => outcome.status !== 'compensated');
        return { remedy: (!isHopeful && !isPromised && offered('undo')) || offered('resume') };
      }
      case 'lost-commits': {
        const isWhole = !this.world.losses.haveBegun && isHopeful;
        return { remedy: (isWhole && offered('acknowledge', { nothingLost: true })) || offered('acknowledge') };
      }
      case 'repeated-event':
        return { remedy: offered('resume', { anyway: true }) };
      case 'lost-race': {
        const unused = remedies.find(({ action, target }) => action === 'skip' && !this.isUsed(saga, target));
        if (!isHopeful) return giveUp();
        return unused ? skip(unused) : { remedy: offered('resume', { anyway: true }) ?? offered('skip') };
      }
      case 'stuck':
        // The reconciler is about to give its rollback a new run.
        if (saga.phase !== 'running') return undefined;
        return mayBeRefused(this.programOf(saga)) && /\battempt\b/.test(message) ? giveUp() : { remedy: undefined };
      default:
        return giveUp();
    }
  }

  /** If the key is that of a call of a child: for each call in that child, what the books have of it. */
  private callsOfChild(saga: Description, key: string | undefined): Entry[][] {
    const { child = '' } = saga.steps.find((step) => step.key === key) ?? {};
    const [, number = -1, id] = /^part\/(\d+)\.(\d+)/.exec(child)?.map(Number) ?? [];
    const nodes = nodesIn(this.programOf(saga)).filter((node) => node.do === 'child' && node.id === id);
    const calls = callsIn(nodes.flatMap((node) => ('body' in node ? node.body : [])));
    return calls.map((call) => this.world.books.of(number, call.id).filter(({ change }) => change > 0));
  }

  /** Whether the result that the body has returned, as the workflow's history shows it, names this effect. */
  private isUsed(saga: Description, key: string): boolean {
    const { books, workflows } = this.world;
    const ending = workflows.latest(saga.workflowId)?.exchanges.findLast(({ type }) => type === 'stepkey.complete');
    const { output = [] } = (ending?.request ?? {}) as { output?: number[] | Beliefs };
    const entries = [...books.under(key), ...this.callsOfChild(saga, key).flat()];
    return entries.some(({ call }) => ('after' in output ? output.after : output).includes(call));
  }

  private programOf({ workflowId }: Description): Program {
    return this.world.planOf(this.world.sagaIn([workflowId]) ?? -1).program;
  }

  /** An undo that had been given up on has landed after all. If another did its work meanwhile, that is put right. */
  private lateUndo(key: string, remedy: Remedy | undefined): Choice {
    const { books } = this.world;
    const [undo] = books.under(key);
    const left = undo ? balance(books.of(undo.saga, undo.call)) : 0;
    if (undo && left !== 0) this.byHand({ ...undo, change: left < 0 ? 1 : -1 });
    return { remedy };
  }

  private async familyOf(context: Process['context'], { workflowId }: Description): Promise<Description[]> {
    const saga = this.world.sagaIn([workflowId]) ?? -1;
    const { sagas } = await list(context, { limit: 1000 });
    const ids = sagas.flatMap((one) => (this.world.sagaIn([one.workflowId]) === saga ? one.workflowId : []));
    return Promise.all(ids.map((id) => handleOf(context, id).describe()));
  }

  /** Takes back what the receivers have of a saga and the ledger does not list. False if it is too soon to tell. */
  private putUnlistedRight(family: Description[]): boolean {
    const { books, receivers } = this.world;
    const saga = this.world.sagaIn(family.map(({ workflowId }) => workflowId)) ?? -1;
    if (!family.every(({ phase }) => hasEnded(phase)) || !receivers.isQuiet(saga)) return false;
    const all = family.flatMap((one) => one.steps);
    // A transaction that never landed accounts for nothing, and nor does the closed undo of an effect that is not listed.
    const effects = all.filter(
      ({ kind, status, undoes }) => !undoes && (kind !== 'transaction' || status !== 'failed'),
    );
    const steps = all.filter((step) => effects.some(({ key }) => key === (step.undoes ?? step.key)));
    const isListed = ({ key }: Entry): boolean => steps.some((step) => [step.key, `extra ${step.key}`].includes(key));
    for (const call of new Set(books.of(saga).map((entry) => entry.call))) {
      const entries = books.of(saga, call);
      const unlisted = entries.filter((entry) => !isListed(entry));
      // The undo of an effect that it lists is the engine's to find.
      const listed = entries.filter((entry) => entry.change > 0 && isListed(entry));
      const isEngines =
        balance(unlisted) < 0 && unlisted.some((undo) => listed.some(({ key }) => key === undo.forwardKey));
      for (let left = isEngines ? 0 : balance(unlisted); left !== 0; left -= Math.sign(left))
        this.byHand({ ...(unlisted[0] as Entry), change: left > 0 ? -1 : 1 });
    }
    return true;
  }

  /** Takes back all but the first of the effects under a key. */
  private undoExtras(key: string): void {
    const { books } = this.world;
    const mended = books.entries.filter((entry) => entry.key === `extra ${key}`).length;
    for (const other of books.under(key).slice(1 + mended))
      this.byHand({ ...other, key: `extra ${key}`, change: other.change > 0 ? -1 : 1 });
  }

  private undoByHand(key: string): void {
    const { books } = this.world;
    const effect = books.under(key)[0] ?? books.entries.find((entry) => entry.key === key && entry.change > 0);
    if (effect && balance(books.of(effect.saga, effect.call)) * effect.change > 0)
      this.byHand({ ...effect, change: -1 });
  }

  private byHand(entry: Parameters<World['books']['add']>[0]): void {
    this.world.books.add({ ...entry, at: now(), isByHand: true, isTooLate: false, isTransaction: false });
  }
}
