/** Runs sagas and steps on a Temporal worker, and checks a deploy beforehand. */
export { createWorker, type SagaWorker, type SagaWorkerOptions } from '../worker/worker';
export { stepkeyPlugin, type StepkeyPluginOptions } from '../worker/plugin';
export type { Attention } from '../core/attention';
export { checkDeploy, type CheckOptions, type CheckReport } from '../check/check';
export type { Finding } from '../check/finding';
