import type { Admitted, SagaDefinition } from '../core/definitions';
import { type Dispatch, type Priority, priorityOf } from '../core/dispatch';
import { dispatchWith } from '../runner/tracing';

export interface DispatchOptions {
  /** Overrides the saga's own `priority`, field by field. A repeated start does not change it. */
  priority?: Priority | undefined;
}

export const dispatchOf = (
  saga: SagaDefinition,
  admitted: Admitted,
  given: Priority | undefined,
): Dispatch | undefined => dispatchWith(priorityOf(saga, admitted, given));
