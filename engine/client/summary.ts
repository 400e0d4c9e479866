import { iso } from '../core/duration';
import type { SagaStatus } from '../core/outcome';
import type { SagaRow } from '../model/rows';

/** A saga in brief. */
export interface Summary {
  workflowId: string;
  saga: string;
  /** Its business key. */
  key: string;
  scope: string;
  status: SagaStatus | 'attention';
  /** The same as `status`, except that it is never `attention`. */
  phase: SagaStatus;
  startedAt: string;
}

export const summarise = (
  { id, name, key, scope, status, flagged }: Pick<SagaRow, 'id' | 'name' | 'key' | 'scope' | 'status' | 'flagged'>,
  createdAt: number,
): Summary => ({
  workflowId: id,
  saga: name,
  key,
  scope,
  status: flagged ? 'attention' : status,
  phase: status,
  startedAt: iso(createdAt),
});
