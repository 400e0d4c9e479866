import type { Sagas } from '../client/connect';
import type { Description, StepDescription } from '../client/describe';
import type { Check } from '../client/doctor';
import type { Choice, Planned } from '../client/plan';
import type { Summary } from '../client/summary';
import type { DescribeOptions } from '../client/values';
import { ignoring, NotFound, Refused } from '../core/errors';
import { withoutUnset } from '../core/unset';
import type { Query } from './links';
import { limitOf, type Person } from './person';
import type { Html } from './views/parts';
import { LOSS_NOTICE, type Around } from './words';

/** One request, from a person who has been let in. */
export interface Visit {
  sagas: Sagas;
  person: Person;
  /** With nothing empty in it. */
  query: Query;
  /** What was posted, if anything. */
  form: Query;
  /** `doctor`'s recent findings. */
  checks(): Promise<Check[]>;
}

export interface Page {
  title: string;
  body: Html;
  status?: 200 | 400 | 403 | 404 | 409 | 500 | 503;
  /** It keeps itself current. A page with a form must not. */
  live?: boolean;
}

/** A page, or the link to go on to. */
export type Answer = Page | string;

export type ShownSaga = Description & Around & { uiUrl: string };

const summaryOf = async ({ sagas, person }: Visit, id: string): Promise<Summary | undefined> =>
  (await sagas.search(id, limitOf(person))).find(({ workflowId }) => workflowId === id);

/** The only way to one saga. One in another scope is not read at all, and is told of as one that does not exist. */
export async function openSaga(visit: Visit, options?: DescribeOptions): Promise<ShownSaga> {
  const found = await summaryOf(visit, visit.query.id ?? '');
  if (!found) throw new NotFound('There is no such saga here. Search for its business key.');
  const handle = await visit.sagas.find(found.workflowId);
  return { ...(await handle.describe(options)), uiUrl: handle.uiUrl };
}

const MOST_CHILDREN = 20;

/** With the first of its children as they stand now, since its own rows say only how each ended, and with its notice. */
export async function openFamily(visit: Visit, options?: DescribeOptions): Promise<ShownSaga> {
  const saga = await openSaga(visit, options);
  // One that has simply completed is the least likely to have news.
  const rank = ({ endedAt, status }: StepDescription): number => (!endedAt ? 0 : status === 'landed' ? 2 : 1);
  const ids = new Set(saga.steps.toSorted((a, b) => rank(a) - rank(b)).flatMap(({ child }) => child ?? []));
  const children: Summary[] = [];
  for (const id of [...ids].slice(0, MOST_CHILDREN)) {
    const child = await summaryOf(visit, id);
    if (child) children.push(child);
  }
  // The notice is in no scope, but all that is taken from it is about this saga.
  const noticeId = `${LOSS_NOTICE}/${saga.workflowId}`;
  const notices = saga.endedAt ? await visit.sagas.search(noticeId) : [];
  const mayLack = notices.some(({ workflowId, status }) => workflowId === noticeId && status === 'attention');
  return { ...saga, children, mayLack };
}

/** Another saga that a page names. Nothing, if it is gone, out of scope or cannot be decoded. */
export const sagaIfAny = (visit: Visit, id: string): Promise<ShownSaga | undefined> =>
  openSaga({ ...visit, query: { id } }).catch(ignoring(NotFound, Refused));

/** What this choice would do to one saga, or why it would do nothing. Nothing, if the saga's status rules it out. */
export async function planFor(
  { sagas }: Visit,
  { saga, key, scope }: Description,
  choice: Choice,
): Promise<Planned | string | undefined> {
  const { remedies, left } = await sagas.plan(withoutUnset(choice), { saga, key, scopes: [scope] });
  return remedies[0] ?? left[0]?.because;
}
