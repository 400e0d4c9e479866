import { DefaultLogger, Runtime } from '@temporalio/worker';

/** Each failed replay is a finding already. What is left to log is chiefly why the sagas could not be bundled. */
export function logErrorsOnly(): void {
  const logging = { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } as const;
  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging } });
}
