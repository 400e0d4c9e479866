export type Problem =
  | 'replay'
  | 'saga-gone'
  | 'saga-input'
  | 'key-changed'
  | 'event-payload'
  | 'step-gone'
  | 'step-values'
  | 'kind-changed'
  | 'undo-changed'
  | 'lookup-gone';

export interface Finding {
  workflowId: string;
  problem: Problem;
  /** False for a change that the saga gets past, and that is worth knowing of. */
  breaks: boolean;
  /** As `show` labels it. */
  step?: string | undefined;
  message: string;
}

/** A finding about the saga in hand. */
export type Remark = Omit<Finding, 'workflowId'>;
