import { inputOfBody } from '../core/admit';
import { retriedAs, retryIn } from '../core/children';
import type { SagaDefinition } from '../core/definitions';
import { Refused } from '../core/errors';
import { restore, type Stored } from '../core/json';
import type { Sql } from '../ledger/database';
import { latestStart } from '../ledger/sagas';

/** Whether today's `key` function gives another key for the input that a saga was started with. */
export function keyHasChanged(
  saga: SagaDefinition,
  start: { key: string; input: Stored; fixedInput: Stored },
): boolean {
  let keys: string[];
  try {
    const input = inputOfBody(saga, { given: restore(start.input) }, start.fixedInput);
    keys = [saga.key(input), saga.key(input)];
  } catch {
    // Today's code would refuse a repeat of that start anyway.
    return false;
  }
  const [key = '', again] = keys;
  const asRetried = retriedAs({ scope: '', name: saga.name, key }, retryIn(start.key)).key;
  // A key that is drawn afresh each time never stood for a repeat.
  return key === again && start.key !== key && start.key !== asRetried;
}

/**
 * A `key` function that has changed gives a repeated start a new identity, and so runs it again. So it is tried on
 * the input of the last saga that was started, which must get the key that it has.
 */
export async function requireSameKeys(sql: Sql, saga: SagaDefinition): Promise<void> {
  const last = await latestStart(sql, saga.name);
  if (!last || !keyHasChanged(saga, last)) return;
  throw new Refused(
    `The key function of ${saga.name} now gives another key for the input of ${last.id}, so a repeated start would run again. Keep the old keys for such inputs, and tell new ones apart by a new field.`,
  );
}
