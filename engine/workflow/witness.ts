import { defineQuery, proxySinks, setHandler, workflowInfo } from '@temporalio/workflow';
import { sagaId, type StepAddress, stepKey, UNSALTED_PREFIX } from '../core/identity';
import type { Bookkeeping, StepRequest } from '../core/protocol';
import { type Labelled, subjectOf } from '../core/subject';
import { stepLabel } from '../core/text';
import {
  CHECK_REPLAY,
  type CheckSinks,
  LOG_QUERY,
  type LogEntry,
  ledgerInMemo,
  type Telling,
  Witness,
} from '../core/witness';

/** At six bytes for an escaped character, this stays under Temporal's limit of 2 MiB on an answer. */
const PAGE_LENGTH = 300_000;
/** Each `retry` by a person gives a call its next key. */
const MOST_GENERATIONS = 100;

type Call = Pick<StepAddress, 'name' | 'callId' | 'undoes'>;

/** All that this run has asked of the ledger and been told. Replay rebuilds it, so it adds nothing to the history. */
class LoggingWitness extends Witness {
  private log = '';
  private count = 0;
  /** A replay may be given any workflow id, so the one that the input gives counts too. */
  private readonly ids = new Set([workflowInfo().workflowId]);
  private readonly check = workflowInfo().taskQueue.startsWith(CHECK_REPLAY)
    ? proxySinks<CheckSinks>().stepkeyCheck
    : undefined;

  constructor() {
    super(ledgerInMemo(workflowInfo().memo));
    setHandler(defineQuery<string, [number]>(LOG_QUERY), (offset) => this.log.slice(offset, offset + PAGE_LENGTH));
  }

  /** Logs a request, and gives the function that logs its reply. */
  asking(type: string, request: object): (reply: Telling & Labelled) => void {
    const index = this.count++;
    this.write([index, { type, request }]);
    const { admitted } = request as Partial<Bookkeeping['stepkey.begin']['request']>;
    if (typeof admitted === 'object') this.ids.add(sagaId(admitted));
    return (reply) => {
      this.write([index, { reply }]);
      this.hear(reply);
      // How a saga began is the one answer that no deploy can give to another request.
      if (!reply.answers && type !== 'stepkey.begin') this.known.unlabelled = true;
    };
  }

  scheduling(type: string, request: object): void {
    this.check?.scheduled(subjectOf(type, request));
  }

  /** The key that the ledger gives to a row of this saga. */
  keyOf(call: Call, generation = 0, id = workflowInfo().workflowId): string {
    return stepKey({ ...call, sagaId: id, generation }, this.known.ledger ?? UNSALTED_PREFIX);
  }

  /** An unlabelled answer to a call still has the call's key. Says so, if that is another call's. */
  whyNotOwnKey(
    name: string,
    request: Partial<StepRequest>,
    { key, answers }: Labelled & { key?: string },
  ): string | undefined {
    if (answers || !key || request.do !== 'run') return undefined;
    const { callId = '' } = request;
    for (let generation = 0; generation < MOST_GENERATIONS; generation++)
      for (const id of this.ids)
        if (this.keyOf({ name, callId, undoes: null }, generation, id) === key) return undefined;
    return `The code now asks for ${stepLabel(name, callId)} where its history has the call with key ${key}.`;
  }

  private write(entry: LogEntry): void {
    const line = `${JSON.stringify(entry)}\n`;
    this.log += line;
    this.check?.logged(line);
  }
}

// Module state is per workflow run.
let current: LoggingWitness | undefined;

export const witness = (): LoggingWitness => (current ??= new LoggingWitness());
