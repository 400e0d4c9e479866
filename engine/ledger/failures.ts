// What an error from PostgreSQL says about the request that met it.
import { Refused, Unavailable } from '../core/errors';
import { messageOf, printable } from '../core/text';

/** A half-open connection never fails by itself, at either end. */
export const ANSWER_TIMEOUT_MS = 15_000;

/**
 * SQLSTATEs that say "not now": connection, credentials, no database, conflict, resources, shutdown, standby. A system
 * or internal error is among them because a pooler reports a lost server as one, when the commit may have happened.
 */
const TRANSIENT = /^(08|28|3D|40|53|57|58|XX|25006|25P03|55P03)/;

export const codeOf = (error: unknown): string => String((Object(error) as { code?: unknown }).code);

/** A broken constraint, or a value that is too long, out of range, or not of its column's type or encoding. */
const UNFIT = /^(23\w{3}|22001|22003|22007|22008|22021|22P02|22P05)$/;

/** The same input would meet this error of PostgreSQL's again. */
export const cannotPass = (error: unknown): boolean => UNFIT.test(codeOf(error)) && 'severity' in Object(error);

export class DatabaseUnavailable extends Unavailable {
  constructor(cause: unknown, message?: string) {
    const check = isReadOnly(cause) ? 'it is the primary, and not read-only' : 'it is running';
    const usual = `PostgreSQL is not available (${messageOf(cause)}). Check that ${check}, and check DATABASE_URL.`;
    super(message ?? usual, { cause });
  }
}

/** No connection could be had, so the request certainly did not reach the database. */
class Unreachable extends DatabaseUnavailable {}

/** By the code of Node's TLS error, or PostgreSQL's SQLSTATE. The first that fits is given. */
const REMEDIES: [RegExp, what: string, remedy: string][] = [
  [
    /^(ERR_TLS_CERT_ALTNAME_INVALID|HOSTNAME_MISMATCH)$/,
    "PostgreSQL's certificate is for another host",
    'Connect by a name that the certificate lists.',
  ],
  [
    /^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/,
    "PostgreSQL's certificate is out of date",
    "Renew it, or correct this machine's clock.",
  ],
  [
    /^(CERT_|UNABLE_TO_|INVALID_(CA|PURPOSE)$)|SELF_SIGNED_CERT/,
    "PostgreSQL's certificate is not trusted",
    'Name the file of the authority that signed it in PGSSLROOTCERT, or as sslrootcert in DATABASE_URL. Unlike psql, sslmode=require checks it too.',
  ],
  [/^ERR_(SSL|TLS|OSSL)_/, 'TLS with PostgreSQL failed', 'Check the certificate in PGSSLCERT and the key in PGSSLKEY.'],
  [
    /^28000$/,
    'PostgreSQL refused the connection',
    'Check the user, and whether the server asks for TLS (sslmode=verify-full) or a certificate (PGSSLCERT and PGSSLKEY).',
  ],
];

/**
 * What to throw when no connection could be had. A bad certificate is `Unreachable` too: it can be replaced while a
 * step's record is waiting to be written, and that write must go on being tried.
 */
export function connectionFailure(error: unknown): Error {
  const [, what, remedy] = REMEDIES.find(([codes]) => codes.test(codeOf(error))) ?? [];
  return new Unreachable(error, what && `${what} (${messageOf(error)}). ${remedy}`);
}

/** For work that was still waiting for PostgreSQL, as in an outage, when its process closed the ledger. */
export const closedFailure = (error: unknown): Error =>
  new Unreachable(error, 'The ledger was closed before PostgreSQL had answered. Open it again, and repeat the call.');

/** A codec failed, which says nothing about the value. The codec's own words may quote one, so they stay in `cause`. */
export class CodecUnavailable extends Unavailable {
  constructor(
    readonly verb: 'encode' | 'decode',
    cause: unknown,
  ) {
    super(
      `The codecs could not ${verb} a value of the ledger. Check that their keys can be had, and that they are the same as in the other processes.`,
      { cause },
    );
  }
}

/** The codecs work, and yet cannot decode this value. So the fault is its own, and other work can go on. */
export class Unreadable extends Refused {
  constructor(id?: string, cause?: unknown) {
    super(
      `The codecs cannot decode a value of ${id ? printable(id) : 'the ledger'}. Give them the key that it was written with, and run stepkey encode. If that key is gone, a saga that has ended can be erased.`,
      { cause },
    );
  }
}

export const lacksCodec = (cause?: unknown): Refused =>
  new Refused(
    "The ledger's values are encoded, and this process has no codec for them. Give it the same codecs as the others, in stepkey.config.ts or as the option codecs, and restart it.",
    { cause },
  );

/** The database now holds another ledger than the one that this process opened. */
export class LedgerReplaced extends Refused {}

/** Commits may have been lost, and this saga may not move until it has been compared with what its runs remember. */
export class Unrecovered extends Unavailable {
  constructor(
    readonly sagaId: string,
    cause?: unknown,
  ) {
    super(
      `The ledger may have lost commits, and no worker has checked ${sagaId} since. Call again when one has. If none polls its task queue, run: stepkey move`,
      { cause },
    );
  }
}

/** It is no refusal, so that the sender of an event tries again later. */
export class Quarantined extends Unavailable {
  constructor(readonly sagaId: string) {
    super(`${sagaId} is quarantined after lost commits, and waits for a person. See: stepkey show ${sagaId}`);
  }
}

/** A quarantine lasts until a person ends it. Anything else that is unavailable may be waited out. */
export const mayPass = (error: unknown): boolean => error instanceof Unavailable && !(error instanceof Quarantined);

/** What to throw for a statement's error. The SQLSTATEs that begin with SK are the ledger's own. */
export function translate(error: unknown): unknown {
  const { message, detail } = error as { message: string; detail: string };
  switch (codeOf(error)) {
    case 'SK001':
    case 'SK003':
      return new Refused(message, { cause: error });
    case 'SK002':
      return new LedgerReplaced(message, { cause: error });
    case 'SK004':
      return new Unrecovered(detail, error);
    case 'SK020':
      return lacksCodec(error);
    default:
      return isTransient(error) ? new DatabaseUnavailable(error) : error;
  }
}

const isReadOnly = (error: unknown): boolean => codeOf(error) === '25006';

/** The database or a codec is away, or the database takes no writes, and this request certainly changed nothing. */
export const wasTurnedAway = (error: unknown): boolean =>
  error instanceof Unreachable ||
  (error instanceof CodecUnavailable && error.verb === 'encode') ||
  isReadOnly((error as Error).cause);

const severityOf = (error: unknown): string | undefined => (Object(error) as { severity?: string }).severity;

/** An error with no severity is the driver's own: the server said nothing. A fatal one has ended the session. */
export const isTransient = (error: unknown): boolean =>
  [undefined, 'FATAL', 'PANIC'].includes(severityOf(error)) || TRANSIENT.test(codeOf(error));

/** PostgreSQL chose this transaction as the loser of a deadlock or a serialization conflict. */
export const isConflict = (error: unknown): boolean => ['40001', '40P01'].includes(codeOf(error));

/** The session lacks a statement that this connection has prepared, or has one that it has not: a pooler is between them. */
export const isUnprepared = (error: unknown): boolean => ['26000', '42P05'].includes(codeOf(error));

export const isLockTimeout = (error: unknown): boolean => codeOf(error) === '55P03';

/** The server refused the statement or timed it out, so it changed nothing. After any other error it may have committed. */
export const wasRolledBack = (error: unknown): boolean =>
  error instanceof DatabaseUnavailable
    ? isLockTimeout(error.cause) || codeOf(error.cause) === '57014'
    : severityOf((error as Error).cause ?? error) !== undefined;
