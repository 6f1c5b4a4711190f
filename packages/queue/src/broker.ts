import { describeError } from '@sendwell/core/errors';
import { type Log, throttledLog, type ThrottledLog } from '@sendwell/runtime/log';
import { Queue, type Processor, type Worker, type WorkerOptions } from 'bullmq';
import { Redis, type RedisOptions } from 'ioredis';
import { ConsumerConnection, PatientWorker } from './consumer.ts';
import { tlsOptions, withOptionalInfo } from './managed-redis.ts';

const RECONNECT = {
  connectTimeout: 2000,
  retryStrategy: (tries: number) => Math.min(tries * 100, 1000),
  // A demoted primary keeps its connections, and only a new one reaches its successor. A script may wrap these errors.
  reconnectOnError: (error: Error) => /\b(READONLY|MASTERDOWN)\b/.test(error.message),
};

// A producer never waits for Redis: what it cannot say now, the sweep says later.
const PRODUCER: RedisOptions = {
  ...RECONNECT,
  enableOfflineQueue: false,
  maxRetriesPerRequest: 0,
  commandTimeout: 2000,
  socketTimeout: 3000,
};

// BullMQ needs a worker's commands to wait for the connection. It blocks for 10 s at most, so longer silence is a dead link.
const CONSUMER = { ...RECONNECT, maxRetriesPerRequest: null, socketTimeout: 12_000 } satisfies RedisOptions;

const WARN_EVERY_MS = 30_000;
const SUSPECT_FOR_MS = 10_000;

/** This process's BullMQ queues and workers. Nothing here waits for Redis, at start or at stop. */
export class Broker {
  readonly #url: string;
  readonly #prefix: string;
  readonly #log: ThrottledLog;
  readonly #producer: Redis;
  #consumer: ConsumerConnection | undefined;
  readonly #queues = new Map<string, Queue>();
  readonly #workers: Pick<Worker, 'close'>[] = [];
  #closed = false;
  #failedAt = -Infinity;

  constructor(url: string, installationId: string, log: Log) {
    this.#url = url;
    this.#prefix = `sendwell:${installationId}`;
    this.#log = throttledLog(log, WARN_EVERY_MS);
    this.#producer = withOptionalInfo(new Redis(url, { ...PRODUCER, ...tlsOptions(url) })).on('error', this.report);
    // The producer finds out within seconds that Redis was away. The workers' links died with its own, but cannot tell.
    this.#producer.once('reconnecting', () => this.#producer.on('ready', () => this.#consumer?.reconnectAll()));
  }

  get isReady(): boolean {
    return this.#producer.status === 'ready';
  }

  /** A full or read-only Redis is ready, but refuses wake-ups. */
  get isHealthy(): boolean {
    return this.isReady && performance.now() - this.#failedAt > SUSPECT_FOR_MS;
  }

  /** Logs trouble with Redis, but not each of its many echoes. */
  readonly report = (error: unknown): void => {
    if (this.#closed) return;
    this.#failedAt = performance.now();
    this.#log(
      'warn',
      { error: describeError(error) },
      'Redis is failing; due work goes out with the sweep until it is back',
    );
  };

  /** Waits a moment for the first connection, so that the first wake-ups of a healthy start are not dropped. */
  async connect(): Promise<void> {
    if (this.isReady) return;
    await new Promise((resolve) => {
      this.#producer.once('ready', resolve).once('error', resolve);
      setTimeout(resolve, 500).unref();
    });
  }

  queue<Data>(name: string): Queue<Data> {
    if (!this.#queues.has(name)) {
      const options = { skipVersionCheck: true, skipWaitingForReady: true, skipMetasUpdate: true };
      this.#queues.set(
        name,
        new Queue(name, { connection: this.#producer, prefix: this.#prefix, ...options }).on('error', this.report),
      );
    }
    return this.#queues.get(name) as Queue<Data>;
  }

  work<Data>(
    name: string,
    processor: Processor<Data, void>,
    options: Omit<WorkerOptions, 'connection'>,
  ): Worker<Data, void> {
    // A worker that is closed while Redis is down reopens its blocking connection, which would then retry for ever.
    const retryStrategy = (tries: number) => (this.#closed ? null : CONSUMER.retryStrategy(tries));
    this.#consumer ??= withOptionalInfo(
      new ConsumerConnection(this.#url, { ...CONSUMER, ...tlsOptions(this.#url), retryStrategy }),
    ).on('error', this.report);
    // Workers must check Redis's version: without it, BullMQ rounds each wait for a delayed job up to whole seconds.
    const shared = { connection: this.#consumer, prefix: this.#prefix, runRetryDelay: 1000, drainDelay: 10 };
    const worker = new PatientWorker<Data>(name, processor, { ...shared, ...options }).on('error', this.report);
    this.#workers.push(worker);
    return worker;
  }

  /** True for the first caller in each period, and again as soon as Redis has lost its data. */
  async firstToSay(name: string, periodMs: number): Promise<boolean> {
    return (await this.#producer.set(`${this.#prefix}:said:${name}`, 1, 'PX', periodMs, 'NX')) === 'OK';
  }

  /** Leaves the jobs in hand to end by themselves, and the wake-ups that follow to other deliverers. */
  async stopWorking(): Promise<void> {
    const closing = Promise.allSettled(this.#workers.splice(0).map((worker) => worker.close(true)));
    await Promise.race([closing, new Promise((resolve) => setTimeout(resolve, 1000).unref())]);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.stopWorking();
    this.#producer.disconnect();
    this.#consumer?.disconnect();
  }
}
