import { brand } from './brand';
import { StepkeyError } from './errors';
import { messageOf, printable } from './text';

/** A saga is `running` until it is `completed`, or `compensating` while it rolls back and then `compensated`. */
export type SagaStatus = 'running' | 'completed' | 'compensating' | 'compensated';

export const hasEnded = (status: SagaStatus): status is 'completed' | 'compensated' =>
  status === 'completed' || status === 'compensated';

/** Why a step failed, or why a saga was rolled back. Its text is safe to print. */
export interface Failure {
  code: string;
  message: string;
}

export const failure = (code: string, message: string): Failure => ({
  code: printable(String(code), 100),
  message: printable(message, 700),
});

/** How a saga ended: with the body's output, or rolled back. */
export type Outcome<Output = unknown> =
  { status: 'completed'; output: Output } | { status: 'compensated'; reason: string; code: string };

/** A step's effect did not happen and will not, so it is safe to try something else. */
export class StepFailed extends StepkeyError {
  override name = 'StepFailed';
  readonly code: string;

  constructor(
    readonly step: string,
    readonly key: string,
    { code, message }: Failure,
  ) {
    super(`${step} failed (${code}): ${message}`);
    this.code = code;
  }
}
brand(StepFailed, 'StepFailed');

/**
 * Throw it from a saga's body to give up. Unless the body catches it, the saga is rolled back.
 *
 * @example
 * if (input.amount > 100_000) throw new Abort('The order is over the limit', { code: 'over_limit' });
 */
export class Abort extends StepkeyError {
  override name = 'Abort';
  /** Becomes the `code` of the outcome. Default: `aborted`. */
  readonly code: string;

  constructor(reason: string, options: { code?: string } = {}) {
    super(messageOf(reason));
    this.code = options.code ?? 'aborted';
  }
}
brand(Abort, 'Abort');
