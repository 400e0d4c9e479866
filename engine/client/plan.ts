// Works out what an action on many sagas would touch. It changes nothing.
import { explain } from '../attention/explain';
import { withSeen } from '../attention/seen';
import type { Attention } from '../core/attention';
import { InvalidInput, NotFound, Refused } from '../core/errors';
import { checkName, isNotice, isOnce } from '../core/identity';
import { isOnStep, QUARANTINED, remedyOf, type Action, type Remedy } from '../core/remedy';
import { refuseUnset } from '../core/unset';
import { Unreadable } from '../ledger/failures';
import { hasLiveAncestor, readRecord } from '../ledger/sagas';
import { activityOf, flagOf, irreversibleIn, isUnsettled, labelOf, mayYetLandIn } from '../model/facts';
import type { SagaRecord } from '../model/record';
import { NO_OUTPUT } from '../runner/define';
import type { ClientContext } from './context';
import { describe, skippedIn } from './describe';
import { checkFilter, type Filter } from './filter';
import { listAll } from './list';
import { toReverse } from './reverse';
import { checkOutput } from './steps';

/** The action to plan for each saga or step. A `resolve` that has `outputs`, by step key, touches only those steps. */
export type Choice =
  | {
      action: 'resolve';
      landed: boolean;
      /** By step key. If this is given, only these steps are touched. Without it, a step that needs an output is left. */
      outputs?: Record<string, unknown> | undefined;
    }
  | { action: 'resume'; afresh?: boolean | undefined; anyway?: boolean | undefined }
  | { action: 'retry' | 'skip' | 'cancel' }
  | { action: 'undo'; pastPivot?: boolean | undefined }
  | { action: 'acknowledge'; nothingLost?: boolean | undefined }
  | { action: 'move'; to: string }
  | { action: 'reverse'; step?: string | undefined; id?: string | undefined }
  | { action: 'approve' | 'reject'; approval: string };

interface Subject {
  workflowId: string;
  /** The reason of the attention that the filter matched. */
  reason?: Attention['reason'] | undefined;
  /** The label of the step that it is about. */
  step?: string | undefined;
  /** That step's key. */
  key?: string | undefined;
}

/** A remedy in a plan, with the saga that it is for. For an approval, `details` are what it asks about. */
export type Planned = Remedy & Subject & { details?: unknown };

/** The result of `sagas.plan`. */
export interface Plan {
  /** Oldest saga first. Plain data, which `performAll` takes. */
  remedies: Planned[];
  /** What matches the filter but will not be touched, and why. */
  left: Left[];
}

/** With `needs`, it may have been meant: no valid output was given for it, or the codecs lack the key to its values. */
type Left = Subject & { because: string; needs?: 'output' | 'key' };
type Entry = Planned | Left;

function requireNarrow(filter: Filter): void {
  // `scopes` is what a person may see, and says nothing of what they mean.
  const { scopes: _, ...parts } = checkFilter(filter);
  if (filter.scope !== undefined || Object.values(parts).some((part) => part !== undefined)) return;
  throw new InvalidInput('The filter is empty. Say which sagas you mean, such as by saga, reason or step.');
}

/** Adds what the action implies, so that an index leaves out the sagas that it could never apply to. */
export function narrowed(choice: Choice, filter: Filter): Filter {
  const having = (status: Filter['status']): Filter =>
    filter.status === 'attention'
      ? { ...filter, attention: true, status }
      : { ...filter, status: filter.status ?? status };
  if (choice.action === 'cancel') return having('running');
  if (choice.action === 'reverse') return having('completed');
  if ('approval' in choice) return { ...filter, approval: checkName(choice.approval, 'An approval') };
  return { ...filter, attention: true };
}

function checkChoice(choice: Choice): void {
  if (choice.action === 'reverse') refuseUnset(choice, ['step']);
  if (choice.action === 'resolve' && typeof choice.landed !== 'boolean')
    throw new InvalidInput('Say whether they landed: true or false.');
  if (choice.action === 'resolve' && !choice.landed && choice.outputs)
    throw new InvalidInput('A step that did not land has no output.');
  if (choice.action === 'resume' && choice.afresh && choice.anyway)
    throw new InvalidInput('Resume afresh or anyway, not both.');
}

function matchingAttention(found: SagaRecord, { reason, step, receiver }: Filter, schema: string): Attention[] {
  const names = new Map(found.steps.map((row) => [row.key, activityOf(row)]));
  return explain(found, schema).filter(
    (attention) =>
      (reason === undefined || attention.reason === reason) &&
      (step === undefined || names.get(attention.key ?? '') === step) &&
      (receiver === undefined || attention.receiver === receiver),
  );
}

function isChosen(remedy: Remedy, choice: Choice): boolean {
  if (remedy.action === 'undo' && choice.action === 'undo') return !remedy.options.pastPivot === !choice.pastPivot;
  if (remedy.action === 'resolve' && choice.action === 'resolve') return remedy.options.landed === choice.landed;
  if (remedy.action === 'resume' && choice.action === 'resume')
    return !remedy.options.afresh === !choice.afresh && !remedy.options.anyway === !choice.anyway;
  if (remedy.action === 'acknowledge' && choice.action === 'acknowledge')
    return !remedy.options.nothingLost === !choice.nothingLost;
  return remedy.action === choice.action;
}

/** Adds what the remedy `needs`, or says why that cannot be done. */
function completed({ steps }: ClientContext, remedy: Remedy, choice: Choice, found: SagaRecord): Remedy | string {
  if (remedy.action === 'move' && choice.action === 'move')
    return { ...remedy, needs: undefined, options: { to: choice.to } };
  if (remedy.action !== 'resolve' || choice.action !== 'resolve') return remedy;
  // The outputs say which effects were found. One that needs no output has not landed just because it matches the filter.
  if (choice.outputs && choice.outputs[remedy.target] === undefined)
    return 'It is not among the outputs. Give each one that landed its own output, or null.';
  if (!remedy.needs) return remedy;
  const name = found.steps.find(({ key }) => key === remedy.target)?.name ?? '';
  const given = choice.outputs?.[remedy.target];
  if (given === undefined && steps.get(name)?.output !== NO_OUTPUT)
    return 'It needs its own output, and none was given.';
  const output = given ?? null;
  try {
    checkOutput(steps, name, output);
  } catch (error) {
    if (error instanceof InvalidInput) return error.message;
    throw error;
  }
  return { ...remedy, needs: undefined, options: { ...remedy.options, output } };
}

/** Only what `show` prints for the attention that the filter matches. */
function ofAttention(context: ClientContext, choice: Choice, filter: Filter, found: SagaRecord): Entry[] {
  const workflowId = found.saga.id;
  const labels = new Map(found.steps.map((row) => [row.key, labelOf(row)]));
  const taken = new Set<string>();
  return matchingAttention(found, filter, context.db.schema).flatMap(({ reason, step, key, remedies }): Entry[] => {
    // An attention on one step may offer to skip another, which is not what a filter that names the first means.
    const isMeant = ({ action, target }: Remedy): boolean =>
      !key || !isOnStep(action) || target === key || !(filter.step ?? filter.receiver);
    const chosen = remedies.filter((remedy) => isChosen(remedy, choice) && isMeant(remedy));
    if (chosen.length === 0) return [{ workflowId, reason, step, key, because: 'That is not one of its remedies.' }];
    return chosen.flatMap((remedy): Entry[] => {
      // A saga may have several calls to reverse, each with a remedy of its own.
      const what = remedy.action === 'reverse' ? remedy.command : remedy.target;
      if (taken.has(what)) return [];
      taken.add(what);
      const about = isOnStep(remedy.action) ? { step: labels.get(remedy.target), key: remedy.target } : { step, key };
      const ready = completed(context, remedy, choice, found);
      return [
        {
          workflowId,
          reason,
          ...about,
          ...(typeof ready === 'string'
            ? { because: ready, needs: 'output' as const }
            : remedyOf(ready.when, ready, context.db.schema)),
        },
      ];
    });
  });
}

const namesOf = (rows: { name: string }[]): string => [...new Set(rows.map(({ name }) => name))].join(', ');

/** What a cancel would do, by the rules of `stop`. Throws if it would be refused, or would change nothing. */
function effectOfCancel(found: SagaRecord): string {
  const { saga, steps } = found;
  if (saga.status !== 'running' || isNotice(saga)) throw new Refused('It is no saga that is going forward.');
  if (isOnce(saga)) {
    if (steps.some(isUnsettled)) throw new Refused('Its step may have taken effect. That must be settled first.');
    return 'It is given up, and every later call with its key fails';
  }
  const [landed, awaited] = [irreversibleIn(found), mayYetLandIn(found)].map(namesOf);
  if (landed) throw new Refused(`An irreversible step has landed: ${landed}.`);
  if (saga.pivotedAt)
    throw new Refused('It is past its pivot, and only goes forward. Reverse it once it has completed.');
  if (awaited && saga.failure) throw new Refused(`It is being stopped already, and that waits on ${awaited}.`);
  const own = awaited ? `It is rolled back only if ${awaited} does not land` : 'It is stopped, and rolled back';
  return saga.dispatch?.parent ? `${own}. To its parent, that is a step that has failed` : own;
}

function cancellation(found: SagaRecord): [when: string, Action] {
  const action: Action = { action: 'cancel', target: found.saga.id, options: {} };
  // A healthy saga moves on all the time, and cancelling it means the same wherever it has got to.
  return [effectOfCancel(found), found.saga.flagged ? withSeen(found)(action) : action];
}

function reversal(found: SagaRecord, { step, id }: Choice & { action: 'reverse' }): [when: string, Action] {
  const standing = toReverse(found, { step, id });
  const rows = standing.filter(({ key }) => !found.reversed.includes(key));
  if (rows.length > 0)
    return [
      `These will be undone: ${namesOf(rows)}`,
      { action: 'reverse', target: found.saga.id, options: { step, id } },
    ];
  if (standing.length > 0) throw new Refused(`It is being reversed already. Not undone yet: ${namesOf(standing)}.`);
  const skipped = namesOf(skippedIn(found).filter(({ name }) => name === (step ?? name)));
  throw new Refused(
    skipped
      ? `The engine will not undo ${skipped}, since a person has skipped that. It stands, unless they have undone it by hand.`
      : 'Nothing of it is left to reverse.',
  );
}

function entriesOf(context: ClientContext, choice: Choice, filter: Filter, found: SagaRecord): Entry[] {
  const { schema } = context.db;
  const workflowId = found.saga.id;
  const barred = flagOf(found.saga, 'quarantined') && { workflowId, because: QUARANTINED };
  if ('approval' in choice) {
    return describe(found, schema).waits.flatMap(({ name, details, remedies = [] }) =>
      remedies
        .filter(({ action }) => action === choice.action && name === choice.approval)
        .map((remedy) => barred ?? { ...remedy, workflowId, details }),
    );
  }
  if (choice.action !== 'cancel' && choice.action !== 'reverse') return ofAttention(context, choice, filter, found);
  // To ask again for refused reversals must not make a whole one of what was a single call's.
  if (choice.action === 'reverse' && choice.step === undefined && filter.reason === 'not-reversed')
    return ofAttention(context, choice, filter, found);

  const [attention] = matchingAttention(found, filter, schema);
  const { flagged, reason, step, receiver } = checkFilter(filter);
  // It has recovered since it was listed.
  if (!attention && (flagged ?? reason ?? step ?? receiver)) return [];
  const subject = { workflowId, reason: attention?.reason };
  if (barred) return [{ ...subject, ...barred }];
  try {
    const [when, action] = choice.action === 'reverse' ? reversal(found, choice) : cancellation(found);
    return [{ ...subject, ...remedyOf(when, action, schema) }];
  } catch (error) {
    if (error instanceof Refused || error instanceof NotFound) return [{ ...subject, because: error.message }];
    throw error;
  }
}

export async function plan(context: ClientContext, choice: Choice, filter: Filter): Promise<Plan> {
  checkChoice(choice);
  requireNarrow(filter);
  refuseUnset(filter, Object.keys(filter));
  const bySaga: Entry[][] = [];
  for await (const { workflowId } of listAll(context, narrowed(choice, filter))) {
    const found = await readRecord(context.db, workflowId).catch((error: unknown) => {
      if (error instanceof Unreadable) bySaga.push([{ workflowId, because: error.message, needs: 'key' }]);
      // Retention has deleted it since it was listed.
      else if (!(error instanceof NotFound)) throw error;
    });
    const isOwned =
      choice.action === 'reverse' && found?.saga.dispatch?.parent && (await hasLiveAncestor(context.db, workflowId));
    if (isOwned)
      bySaga.push([{ workflowId, because: 'It is part of a saga that has not finished. Cancel that, or wait.' }]);
    else if (found) bySaga.push(entriesOf(context, choice, filter, found));
  }
  const entries = bySaga.reverse().flat();
  return {
    remedies: entries.filter((entry) => 'action' in entry),
    left: entries.filter((entry) => 'because' in entry),
  };
}
