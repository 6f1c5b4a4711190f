import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, Worker } from 'bullmq';
import { Redis, type RedisOptions } from 'ioredis';
import { withOptionalInfo } from './managed-redis.ts';

const REFUSAL_PAUSE_MS = 1000;

/** The workers' connection. It keeps track of the copies that BullMQ makes of it to block on. */
export class ConsumerConnection extends Redis {
  readonly #copies: Pick<Redis, 'stream'>[] = [];

  override duplicate<Override extends Partial<RedisOptions> | undefined = undefined>(override?: Override) {
    const copy = withOptionalInfo(super.duplicate(override));
    this.#copies.push(copy);
    return copy;
  }

  /** Drops every socket. Each connection then opens another, and repeats the commands that had no answer. */
  reconnectAll(): void {
    for (const connection of [this, ...this.#copies]) connection.stream?.destroy();
  }
}

/** BullMQ asks again at once when Redis refuses, as a full or read-only one does, and so burns a core. This one pauses. */
export class PatientWorker<Data> extends Worker<Data, void> {
  protected override moveToActive(token: string, name?: string): Promise<Job<Data, void>> {
    return super.moveToActive(token, name).catch(async (error: unknown) => {
      await sleep(REFUSAL_PAUSE_MS, undefined, { ref: false });
      throw error;
    });
  }
}
