import { mkdir, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import getPort from 'get-port';
import pLimit from 'p-limit';
import { Refused } from '../core/errors';
import { disposable } from './guard';
import type { Child, Log } from './supervise';

export const LOOPBACK = '127.0.0.1';

export interface ServerOptions {
  /**
   * Keeps the data in this folder, and prefers the usual ports. Without it, the ports are random and `stop` deletes the
   * data.
   */
  dataDir?: string;
  /** Gets progress lines. Default: standard error. */
  log?: Log;
}

/** A local PostgreSQL or Temporal. */
export interface Server {
  /**
   * Ends the server as a crash would, and keeps its data.
   *
   * @example
   * await postgres.halt();
   */
  halt(): Promise<void>;
  /**
   * Starts a halted server again, on the same port and data.
   *
   * @example
   * await postgres.resume();
   */
  resume(): Promise<void>;
  /**
   * Calls `halt`, then `resume`.
   *
   * @example
   * await postgres.restart();
   */
  restart(): Promise<void>;
  /**
   * Ends the server for good. Its data is deleted unless it has a `dataDir`.
   *
   * @example
   * await postgres.stop();
   */
  stop(): Promise<void>;
}

export const logToStderr: Log = (line) => process.stderr.write(`${line}\n`);

export async function choosePort(name: string, usual: number, { dataDir, log = logToStderr }: ServerOptions) {
  if (!dataDir) return getPort({ host: LOOPBACK });
  const port = await getPort({ host: LOOPBACK, port: usual });
  if (port !== usual) log(`Port ${usual} is taken, so ${name} uses ${port}.`);
  return port;
}

/** `prepare` sets the data folder up, chooses ports, and returns the function that starts the server's process. */
export async function startServer(
  { dataDir, log = logToStderr }: ServerOptions,
  prepare: (folder: string) => Promise<() => Promise<Child>>,
): Promise<Server> {
  const folder = dataDir ? resolve(dataDir) : await mkdtemp(join(tmpdir(), 'stepkey-'));
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const temporary = dataDir ? undefined : disposable(folder);
  let launch: (() => Promise<Child>) | undefined;
  let running: Child | undefined;

  async function resume() {
    if (!launch) throw new Refused('This server was stopped. Start a new one.');
    if (running) return;
    const child = (running = await launch());
    void child.exited.then((error) => {
      if (running !== child) return;
      running = undefined;
      if (error) log(error.message);
    });
  }

  async function end(how: 'stop' | 'kill') {
    const child = running;
    running = undefined;
    await child?.[how]();
  }

  async function stop() {
    launch = undefined;
    await end(temporary ? 'kill' : 'stop');
    await temporary?.remove();
  }

  async function start(retries: number) {
    launch = await prepare(folder);
    await resume().catch((error: Error) => {
      // A port that was free when we chose it can be taken before the server binds it.
      if (retries === 0 || !/address already in use/i.test(error.message)) throw error;
      return start(retries - 1);
    });
  }

  try {
    await start(3);
  } catch (error) {
    await stop();
    throw error;
  }

  // One at a time, so that a stop during a restart ends the new process too.
  const inTurn = pLimit(1);
  return {
    halt: () => inTurn(() => end('kill')),
    resume: () => inTurn(resume),
    restart: () => inTurn(() => end('kill').then(resume)),
    stop: () => inTurn(stop),
  };
}
