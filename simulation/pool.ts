// A process's connections. Each statement waits for its turn, and is where faults strike.
import { EventEmitter } from 'node:events';
import type { Pool, QueryConfig, QueryResult } from 'pg';
import type { Process } from './process';
import type { World } from './world';

const broken = (): Error => new Error('Connection terminated unexpectedly');

class Connection extends EventEmitter {
  /** The saga of its transaction, for the statements that name none. */
  private saga: number | undefined;

  constructor(
    private readonly world: World,
    private readonly process: Process,
  ) {
    super();
  }

  release(): void {}

  query(config: string | QueryConfig, given?: unknown[]): Promise<QueryResult> {
    const { world, process } = this;
    const { database, faults, scheduler } = world;
    const { text, values = given ?? [] } = typeof config === 'string' ? { text: config, values: given } : config;
    const saga = (this.saga = world.sagaIn(values) ?? this.saga);

    return new Promise((resolve, reject) => {
      const later = (action: () => unknown): void => scheduler.post(process, saga ?? -1, action, this);
      const execute = async (fault: ReturnType<typeof faults.next>): Promise<void> => {
        if (saga !== undefined && fault?.does === 'statement is lost') faults.note(saga, fault.does);
        if (database.broken.has(this) || fault?.does === 'statement is lost') return reject(broken());
        const answer = await database.query(this, text, values).then(
          (result) => () => resolve(result),
          (error: unknown) => () => reject(error),
        );
        await world.afterStatement(process, values);
        if (saga !== undefined && fault?.does === "statement's answer is lost") {
          faults.note(saga, fault.does);
          return reject(broken());
        }
        if (faults.strikesProcess(fault, 'after', process) || !database.holder) later(answer);
        else answer();
      };
      later(() => {
        const fault = saga === undefined ? undefined : faults.next(saga, 'statement');
        return faults.strikesProcess(fault, 'before', process) ? later(() => execute(undefined)) : execute(fault);
      });
    });
  }
}

export const poolOf = (world: World, process: Process): Pool =>
  Object.assign(new EventEmitter(), {
    options: { max: 10 },
    connect: async () => new Connection(world, process),
  }) as unknown as Pool;
