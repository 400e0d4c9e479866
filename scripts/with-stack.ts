import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type Stack, startStack, supervise } from 'stepkey/dev';
import { type Simulators, startSimulators } from '../simulators';

export interface Stage {
  stack: Stack;
  simulators: Simulators;
  /** Differs on every run. Put it in business keys, since a database that was given remembers earlier runs. */
  run: string;
  taskQueue: string;
  /** Has `stop` called at the end, last in, first out. */
  defer(stop: () => Promise<unknown>): void;
  /** Runs a TypeScript file as a process until the end, and waits for it to print `ready`. Its death ends the script. */
  launch(file: string, options: LaunchOptions): Promise<void>;
}

interface LaunchOptions {
  name: string;
  ready: RegExp;
  env?: Record<string, string>;
  log?(line: string): void;
}

/**
 * Runs a script against a local stack and the simulators, whose settings it puts in `process.env`. Stops everything
 * and exits when the script ends, fails or is interrupted. With `keep`, the data stays and Ctrl-C is a normal end.
 */
export function withStack(script: (stage: Stage) => Promise<void>, { keep = false, dynamicConfig = {} } = {}): void {
  const toStop: (() => Promise<unknown>)[] = [];
  let stopping = false;
  let crash: (error: Error) => void;
  const crashed = new Promise<never>((_, reject) => (crash = reject));

  async function main(): Promise<void> {
    const stack = await startStack({
      dataDir: keep ? '.stepkey' : undefined,
      ui: keep,
      dynamicConfig,
      log: console.log,
    });
    toStop.push(stack.stop);
    const simulators = await startSimulators();
    toStop.push(simulators.close);

    // On servers that were given, the usual queue may have real orders, which must never reach a simulator.
    const taskQueue = stack.postgres && stack.temporal ? 'stepkey' : 'stepkey-demo';
    const settings = { ...simulators.env, STEPKEY_TASK_QUEUE: taskQueue };
    Object.assign(process.env, stack.env, settings);
    await stack.publish(settings);

    const launch: Stage['launch'] = async (file, { name, ready, env = {}, log }) => {
      const child = await supervise(process.execPath, ['--import', 'tsx', file], {
        name,
        env: { ...settings, ...env },
        ready,
        log: (line) => stopping || log?.(line),
        grace: 45_000,
      });
      toStop.push(() => child.stop());
      void child.exited.then((error) => crash(error ?? new Error(`${name} has stopped.`)));
    };
    const run = randomBytes(3).toString('hex');
    await script({ stack, simulators, run, taskQueue, launch, defer: (stop) => void toStop.push(stop) });
  }

  const interrupted = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal))).then(() => {
    process.exitCode = keep ? 0 : 130;
  });

  void Promise.race([main(), crashed, interrupted])
    .catch((error: Error) => {
      console.error(error.message);
      process.exitCode = 1;
    })
    .then(async () => {
      stopping = true;
      // npm passes Ctrl-C on, so it arrives twice.
      process.on('SIGINT', () => undefined);
      for (const stop of toStop.reverse()) await stop();
      process.exit();
    });
}
