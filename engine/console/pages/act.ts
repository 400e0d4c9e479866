// One action on one saga: the form, and what it posts.
import { html } from 'hono/html';
import { InvalidInput, Refused } from '../../core/errors';
import { isOnStep, QUARANTINED, type Remedy } from '../../core/remedy';
import { choiceIn, CHOICES, markOf } from '../choices';
import { sagaLink } from '../links';
import { limitOf } from '../person';
import { actionForm, authorOf, checkWhy, type Errors, field, hidden, QUEUE_FIELD } from '../views/form';
import { outputField, parseOutput } from '../views/output';
import { banner, type Content, copyable, facts, json, keysOf, idLink, sagaName } from '../views/parts';
import { callOf, deferral, forFamily, isStop, ONLY_LISTED, staying } from '../views/stops';
import { hasTimedOut, story, whatChanged } from '../views/story';
import { type Answer, openFamily, type Page, planFor, type ShownSaga, type Visit } from '../visit';
import { isQuarantined, labelWords, readable } from '../words';

/** The remedy that the link names, if the engine still offers it. */
async function offered(visit: Visit, saga: ShownSaga): Promise<Remedy> {
  const { do: action, step, call: id, remedy: mark, approval } = visit.query;
  if (action === 'cancel' || action === 'reverse') {
    const planned = await planFor(visit, saga, action === 'cancel' ? { action } : { action, step, id });
    if (typeof planned === 'object') return planned;
    throw new Refused(planned ?? whatChanged(saga, undefined));
  }
  if (approval && isQuarantined(saga)) throw new Refused(QUARANTINED);
  const waits = saga.waits.filter((wait) => !hasTimedOut(wait, saga));
  const remedy = [...saga.attention, ...waits]
    .flatMap(({ remedies = [] }) => remedies)
    .find((one) => markOf(one) === mark);
  if (!remedy) throw new Refused(whatChanged(saga, approval));
  return remedy;
}

function formPage(visit: Visit, saga: ShownSaga, remedy: Remedy, errors: Errors = {}, refusal?: string): Page {
  const { label, follows } = CHOICES[choiceIn(remedy)];
  const step = saga.steps.find(({ key }) => key === remedy.target) ?? callOf(saga, remedy);
  const approval = saga.waits.find(({ remedies }) => remedies?.includes(remedy));
  const deferred = isStop(remedy.action) && deferral(saga);
  const fields: Content = [
    hidden({ mark: markOf(remedy) }),
    remedy.needs === 'output' && step && outputField(step, visit.form, errors),
    remedy.needs === 'to' && field(QUEUE_FIELD, visit.form, errors),
  ];
  return {
    title: label,
    status: refusal ? 409 : Object.keys(errors).length > 0 ? 400 : 200,
    body: html`<div class="stack narrow">
      <h1>${label}</h1>
      ${refusal && banner('bad', readable(refusal))}
      <p class="lead">${readable(remedy.when)}.</p>
      ${deferred ? banner('care', deferred) : html`<p>${follows}</p>`}
      ${isQuarantined(saga) && isStop(remedy.action) && banner('care', ONLY_LISTED)}
      ${forFamily(saga, remedy).map((words) => html`<p>${words}</p>`)}
      <div class="card">
        ${facts([
          ['Saga', sagaName(saga)],
          ['So far', story(saga)],
          ['Will not be undone', staying(saga, remedy)],
          ['Step', step && labelWords(step.label)],
          ['Child', step?.child && idLink(step.child)],
          // The step may be a child's.
          ...keysOf(isOnStep(remedy.action) ? (step ?? { key: remedy.target }) : step?.child ? undefined : step),
          ['Approval', approval?.name],
          ['Details', approval && json(approval.details)],
        ])}
      </div>
      ${actionForm(visit, errors, { fields, button: remedy.action === 'cancel' ? 'Cancel the saga' : label, back: sagaLink(saga.workflowId) })}
      ${
        !visit.person.scopes &&
        html`<details class="soft small">
          <summary>The same from a terminal</summary>
          <p>${copyable(remedy.command, 'the command')}</p>
        </details>`
      }
    </div>`,
  };
}

export async function actForm(visit: Visit): Promise<Page> {
  const saga = await openFamily(visit);
  return formPage(visit, saga, await offered(visit, saga));
}

export async function act(visit: Visit): Promise<Answer> {
  const { sagas, person, form } = visit;
  const saga = await openFamily(visit);
  const remedy = await offered(visit, saga);
  if (form.mark !== markOf(remedy))
    return formPage(visit, saga, remedy, {}, `${whatChanged(saga, undefined)} This is how it stands now.`);
  const errors = checkWhy(form);
  if (errors) return formPage(visit, saga, remedy, errors);

  try {
    const step = saga.steps.find(({ key }) => key === remedy.target);
    const given = {
      output: remedy.needs === 'output' ? parseOutput(form.output, step) : undefined,
      to: form.to?.trim(),
    };
    const { repeated } = await sagas.perform(remedy, { ...given, ...authorOf(visit), ...limitOf(person) });
    return sagaLink(saga.workflowId, { outcome: repeated ? 'repeated' : isStop(remedy.action) ? 'stop' : 'done' });
  } catch (error) {
    if (error instanceof InvalidInput && remedy.needs)
      return formPage(visit, saga, remedy, { [remedy.needs]: readable(error.message) });
    if (error instanceof Refused) return formPage(visit, saga, remedy, {}, error.message);
    throw error;
  }
}
