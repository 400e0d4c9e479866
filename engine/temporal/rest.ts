// Temporal Cloud bills each attempt of an activity. So one that has waited long rests between attempts, while the
// reconciler watches its row, and whoever finds that there is news for it rouses it.
import { fingerprint } from '../core/identity';
import { isHalt } from '../model/receiver';
import type { SagaRecord } from '../model/record';

/** The type of the failure with which an activity waits. */
export const WAITING = 'Waiting';

/** A wait of at most this long is over before anybody could rouse the activity. */
export const PROMPT_WAIT_MS = 5000;
const LONGEST_REST_MS = 1_800_000;

/** A quarter of the wait so far, which bounds the cost of a missed rousing. Nothing, while the wait is young. */
export const restFor = (waitedMs: number): number | undefined =>
  waitedMs / 4 > PROMPT_WAIT_MS ? Math.min(waitedMs / 4, LONGEST_REST_MS) : undefined;

/** What a resting activity leaves in its last failure. */
export interface RestNote {
  /** The row that it waits on, if any. */
  key?: string | undefined;
  /** Its `markOf` before its last turn. */
  mark: string;
}

/** Changes whenever an activity that waits on this row, or on the saga, might be able to go on. */
export function markOf(
  { saga, steps, actions, dropped, locks, places, attempts }: SagaRecord,
  key: string | undefined,
): string {
  const row = steps.find((row) => row.key === key);
  const ofRow = row && [row.state, row.doubt, row.accepted, row.overran, row.unusable, row.replaced, row.skipped];
  // A row that is settled can still hold up a call, until an operator has acted on the saga.
  const isOpen = row?.state === 'open';
  const news: unknown[] = [
    saga.status,
    !!saga.failure,
    dropped.length,
    ofRow?.map(String) ?? null,
    isOpen ? null : actions.length,
  ];
  const failed = attempts.filter(({ failure }) => failure).length;
  if (failed > 0) news.push(failed);
  if (locks.length > 0) news.push(locks.every(({ holder, waiting }) => (holder ?? waiting[0]) === saga.id));
  if (places.some((place) => place.key === key && isHalt(place.why))) news.push('halted');
  return fingerprint(news).slice(0, 8);
}
