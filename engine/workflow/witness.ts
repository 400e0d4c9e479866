import { defineQuery, setHandler, workflowInfo } from '@temporalio/workflow';
import { type StepAddress, stepKey, UNSALTED_PREFIX } from '../core/identity';
import { LOG_QUERY, type LogEntry, markedLedger, type Telling, Witness } from '../core/witness';

/** At six bytes for an escaped character, this stays under Temporal's limit of 2 MiB on an answer. */
const PAGE_LENGTH = 300_000;

/** All that this run has asked of the ledger and been told. Replay rebuilds it, so it adds nothing to the history. */
class LoggingWitness extends Witness {
  private log = '';
  private count = 0;

  constructor() {
    super(markedLedger(workflowInfo().memo));
    setHandler(defineQuery<string, [number]>(LOG_QUERY), (offset) => this.log.slice(offset, offset + PAGE_LENGTH));
  }

  /** Logs a request, and gives the function that logs its reply. */
  asking(type: string, request: object): (reply: Telling) => void {
    const index = this.count++;
    this.write([index, { type, request }]);
    return (reply) => {
      this.write([index, { reply }]);
      this.hear(reply);
    };
  }

  /** The key that the ledger gives to a row of this saga. */
  keyOf(address: Pick<StepAddress, 'name' | 'callId' | 'undoes'>): string {
    const sagaId = workflowInfo().workflowId;
    return stepKey({ ...address, sagaId, generation: 0 }, this.known.ledger ?? UNSALTED_PREFIX);
  }

  private write(entry: LogEntry): void {
    this.log += `${JSON.stringify(entry)}\n`;
  }
}

// Module state is per workflow run.
let current: LoggingWitness | undefined;

export const witness = (): LoggingWitness => (current ??= new LoggingWitness());
