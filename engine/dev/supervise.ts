import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import { StepkeyError } from '../core/errors';
import { whenOrphaned } from './guard';

export type Log = (line: string) => void;

export interface SuperviseOptions {
  /** The program's name in error messages. Default: the command's. */
  name?: string;
  cwd?: string;
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
  /** Gets each line of standard output and standard error. */
  log?: Log;
  /** A line of output that says the program is ready. Without it, the program is ready once spawned. */
  ready?: RegExp;
  /** Asks the program to finish. Default: SIGTERM. */
  stopSignal?: NodeJS.Signals;
  /** Ends the program at once. Default: SIGKILL. */
  killSignal?: NodeJS.Signals;
  /** Milliseconds that `stop` waits before it kills. Default: 10 s. */
  grace?: number;
}

/** A program that `supervise` started. */
export interface Child {
  pid: number;
  /**
   * Resolves when the program has ended. Unless its exit code was 0, the value is an error that quotes its last output.
   */
  exited: Promise<StepkeyError | undefined>;
  /**
   * Sends `stopSignal`, and waits for the program to end. After `grace` it is killed.
   *
   * @example
   * await child.stop();
   */
  stop(): Promise<void>;
  /**
   * Sends `killSignal`, and waits for the program to end.
   *
   * @example
   * await child.kill();
   */
  kill(): Promise<void>;
}

const READY_WITHIN_MS = 180_000;
const LINES_QUOTED = 15;

/**
 * Starts a program that cannot outlive this process, and waits until it is ready.
 *
 * @example
 * const child = await supervise('node', ['worker.js'], { env: stack.env, ready: /RUNNING/, log: console.log });
 */
export async function supervise(command: string, args: string[], options: SuperviseOptions = {}): Promise<Child> {
  const { name = basename(command), stopSignal = 'SIGTERM', killSignal = 'SIGKILL', grace = 10_000, ready } = options;
  const child = spawn(command, args, {
    cwd: options.cwd,
    env: { ...process.env, ...options.env },
    detached: true, // its own process group: Ctrl-C reaches only us, and one kill reaches all that it forks
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const { pid } = child;
  if (pid === undefined) {
    const cause = await new Promise<Error>((resolve) => child.once('error', resolve));
    throw new StepkeyError(`${name} could not be run: ${cause.message}`, { cause });
  }
  // SIGCONT, because a suspended program acts on no signal but SIGKILL.
  const dismissGuard = whenOrphaned('kill -s "$1" -- "-$2"; kill -s CONT -- "-$2"', killSignal.slice(3), String(pid));

  const lastLines: string[] = [];
  const failure = (what: string) => new StepkeyError([`${name} ${what}.`, ...lastLines].join('\n  '));
  const announced = new Promise<void>((resolve) => {
    if (!ready) resolve();
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (lastLines.push(line) > LINES_QUOTED) lastLines.shift();
        options.log?.(line);
        if (ready?.test(line)) resolve();
      });
    }
  });

  child.once('exit', () => killGroup(pid));
  const exited = new Promise<StepkeyError | undefined>((resolve) => {
    child.once('close', (code, signal) =>
      resolve(code === 0 ? undefined : failure(`ended with ${signal ?? `code ${code}`}`)),
    );
  }).finally(dismissGuard);

  async function end(signal: NodeJS.Signals) {
    child.kill(signal);
    child.kill('SIGCONT');
    const deadline = setTimeout(() => child.kill('SIGKILL'), grace);
    await exited;
    clearTimeout(deadline);
  }

  let deadline: NodeJS.Timeout | undefined;
  const error = await Promise.race([
    announced,
    exited.then((error) => error ?? failure('ended before it was ready')),
    new Promise<Error>((resolve) => {
      deadline = setTimeout(() => resolve(failure(`was not ready in ${READY_WITHIN_MS / 1000} s`)), READY_WITHIN_MS);
    }),
  ]);
  clearTimeout(deadline);
  if (error) {
    await end(killSignal);
    throw error;
  }
  return { pid, exited, stop: () => end(stopSignal), kill: () => end(killSignal) };
}

/** Runs a program to its end, and throws unless it succeeded. */
export async function run(command: string, args: string[], options?: SuperviseOptions): Promise<void> {
  const error = await (await supervise(command, args, options)).exited;
  if (error) throw error;
}

function killGroup(leader: number) {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // The usual case: the program left nothing behind.
  }
}
