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

/** One way in which new code affects a saga in flight. */
export interface Finding {
  workflowId: string;
  problem: Problem;
  /** False if the saga can carry on despite the change. */
  breaks: boolean;
  /** The step's label, as `stepkey show` prints it. */
  step?: string | undefined;
  message: string;
}

/** A finding about the saga in hand. */
export type Remark = Omit<Finding, 'workflowId'>;
