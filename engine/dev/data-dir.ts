import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { Refused } from '../core/errors';
import { disposable, type Disposable } from './guard';

/**
 * Claims a folder for one stack. Each claimant leaves a file before it looks for others,
 * so of two that race at least one sees the other, and a dead claimant's file is safe for anyone to clear.
 */
export function claim(dataDir: string): Disposable {
  const claims = resolve(dataDir, 'claims');
  const mine = `${process.pid}.${randomUUID()}`;
  mkdirSync(claims, { recursive: true, mode: 0o700 });
  writeFileSync(join(claims, mine), '');
  for (const other of readdirSync(claims).filter((name) => name !== mine)) {
    const pid = parseInt(other);
    if (isAlive(pid)) {
      rmSync(join(claims, mine));
      throw new Refused(
        `Process ${pid} already runs a stack on ${resolve(dataDir)}. Stop it first. If it is no stack, delete ${claims}.`,
      );
    }
    rmSync(join(claims, other), { force: true });
  }
  return disposable(join(claims, mine));
}

/** Writes `<dataDir>/env`, where other processes find the running stack. */
export function publishEnv(dataDir: string, env: Record<string, string>): Disposable {
  const path = resolve(dataDir, 'env');
  // Dotenv has no escapes. The values are URLs and addresses, in which %27 is a quote.
  const lines = Object.entries(env).map(([name, value]) => `${name}='${value.replaceAll("'", '%27')}'\n`);
  writeFileSync(path, lines.join(''), { mode: 0o600 });
  return disposable(path);
}

/**
 * Copies the settings of the local stack that runs on `dataDir` into `process.env`. It does nothing if none runs there,
 * or if the environment names other servers.
 *
 * @example
 * useDevStack();
 * const sagas = await connect();
 */
export function useDevStack(dataDir = '.stepkey'): void {
  const path = resolve(dataDir, 'env');
  if (!existsSync(path)) return;
  const published = parseEnv(readFileSync(path, 'utf8')) as NodeJS.Dict<string>;
  const servers = ['DATABASE_URL', 'PGHOST', 'TEMPORAL_ADDRESS', 'TEMPORAL_PROFILE'];
  if (servers.some((name) => process.env[name] && process.env[name] !== published[name])) return;
  for (const [name, value] of Object.entries(published)) process.env[name] ||= value;
}

function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
