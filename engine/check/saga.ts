// Compares a saga's own values with the new workflows module.
import { keyHasChanged } from '../client/key-drift';
import { admit, isEvent, isSaga, type SagaDefinition, type SagaEvent } from '../core/definitions';
import { restore } from '../core/json';
import { parse } from '../core/schema';
import { messageOf } from '../core/text';
import type { WholeSaga } from '../ledger/in-flight';
import type { Remark } from './finding';

interface Definitions {
  sagas: Map<string, SagaDefinition>;
  events: SagaEvent[];
}

/** Temporal finds a saga by the name of its export, so one under another name does not count. */
export function definitionsIn(workflows: object): Definitions {
  const exported = Object.entries(workflows) as [string, unknown][];
  const sagas = exported.flatMap(([name, value]) =>
    isSaga(value) && value.definition.name === name ? [[name, value.definition] as const] : [],
  );
  return { sagas: new Map(sagas), events: exported.map(([, value]) => value).filter(isEvent) };
}

export const KEY_CHANGED: Remark = {
  problem: 'key-changed',
  breaks: true,
  message:
    'The key function now gives another key for its input, so a repeated start would be refused, or run again. Keep the old keys for such inputs.',
};

function errorIn(check: () => unknown): string | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Why the saga could not even begin a run, if so. */
export function checkStart({ saga, input }: WholeSaga, { sagas }: Definitions): Remark | undefined {
  const definition = sagas.get(saga.name);
  if (!definition) {
    const message = `No saga named ${saga.name} is exported. Keep it until these have ended.`;
    return { problem: 'saga-gone', breaks: true, message };
  }
  const error = saga.status === 'running' && errorIn(() => admit(definition, restore(input), saga.scope || undefined));
  return error ? { problem: 'saga-input', breaks: true, message: error } : undefined;
}

export function checkValues(found: WholeSaga, { sagas, events }: Definitions, runsAfresh: boolean): Remark[] {
  const { saga, input, fixedInput } = found;
  const definition = sagas.get(saga.name);
  const remarks = definition && keyHasChanged(definition, { key: saga.key, input, fixedInput }) ? [KEY_CHANGED] : [];
  if (saga.status !== 'running') return remarks;

  // One that a live run has taken is in its history, which the replay covers.
  for (const { name, payload } of found.events.filter(({ taken }) => runsAfresh || !taken)) {
    const errors = events
      .filter((event) => event.name === name)
      .map((event) => errorIn(() => parse(event.payload, restore(payload), `The stored event ${name}`)));
    // Two sagas may each have an event of this name, and nothing says which is meant.
    const message = errors.every(Boolean) && errors[0];
    if (message && !remarks.some((remark) => remark.message === message))
      remarks.push({ problem: 'event-payload', breaks: true, message });
  }
  return remarks;
}
