import { setTimeout as sleep } from 'node:timers/promises';
import type { Attention } from 'stepkey/client';
import { type Child, supervise } from 'stepkey/dev';

/** Processes of one program, each replaced when it ends. */
export class Fleet {
  /** What `onAttention` was called with. */
  readonly told: Attention[] = [];
  /** The last words of each process that ended by itself. */
  readonly crashes: string[] = [];
  /** Running, and neither paused nor being killed. */
  readonly active = new Map<number, Child>();
  private readonly children = new Set<Child>();
  private stopped = false;

  constructor(
    private readonly program: 'worker' | 'shop',
    private readonly size: number,
    private readonly env: Record<string, string>,
  ) {}

  async start(): Promise<void> {
    const children = await Promise.all(Array.from({ length: this.size }, () => this.launch()));
    for (const child of children) void this.keepAlive(child);
  }

  /** What `onAttention` was told of lost commits. */
  get notices(): Attention[] {
    return this.told.filter(({ reason }) => reason === 'lost-commits');
  }

  async kill(child: Child): Promise<void> {
    this.active.delete(child.pid);
    this.children.delete(child);
    await child.kill();
  }

  async pause(child: Child, ms: number): Promise<void> {
    this.active.delete(child.pid);
    process.kill(child.pid, 'SIGSTOP');
    await sleep(ms);
    if (!this.children.has(child)) return;
    process.kill(child.pid, 'SIGCONT');
    this.active.set(child.pid, child);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all([...this.children].map((child) => this.kill(child)));
  }

  private async launch(): Promise<Child> {
    const child = await supervise(process.execPath, [require.resolve(`./${this.program}`)], {
      name: `A ${this.program}`,
      env: this.env,
      ready: /^ready$/,
      log: (line) => line.startsWith('attention ') && this.told.push(JSON.parse(line.slice('attention '.length))),
    });
    this.children.add(child);
    this.active.set(child.pid, child);
    return child;
  }

  private async keepAlive(first: Child): Promise<void> {
    for (let child: Child | undefined = first; !this.stopped;) {
      if (child) {
        const error = await child.exited;
        this.active.delete(child.pid);
        if (this.children.delete(child)) this.crashes.push(error?.message ?? `A ${this.program} ended with code 0.`);
      }
      // It refuses to start while a server is down.
      if (!this.stopped) child = await this.launch().catch(() => sleep(2000, undefined));
    }
  }
}
