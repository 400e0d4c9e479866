import type { Admitted, SagaDefinition } from '../core/definitions';
import { type Dispatch, type Priority, priorityOf } from '../core/dispatch';
import { dispatchWith } from '../runner/tracing';

export interface DispatchOptions {
  /** Laid over the saga's own `priority`. The first start's stays: a repeat does not change it. */
  priority?: Priority | undefined;
}

export const dispatchOf = (
  saga: SagaDefinition,
  admitted: Admitted,
  given: Priority | undefined,
): Dispatch | undefined => dispatchWith(priorityOf(saga, admitted, given));
