/** Declares sagas. It is safe to import in Temporal's workflow sandbox. */
export { defineEvent, type Saga, type SagaDefinition, type SagaEvent } from '../core/definitions';
export { Abort, type Outcome, StepFailed } from '../core/outcome';
export type { Decision } from '../core/protocol';
export { proxySteps } from '../saga/proxy';
export { defineSaga } from '../workflow/define';
export { runSaga, type RunSagaOptions } from '../workflow/run-saga';
export { attempt } from '../saga/attempt';
export { undo } from '../saga/undo';
export { approval, sleep, waitFor } from '../saga/waits';
