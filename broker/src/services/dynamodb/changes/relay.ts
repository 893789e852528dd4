import { MIB } from "../../../../../common/src/limits.ts";
import { getOrInsert } from "../../../../../common/src/maps.ts";
import type { Cancel } from "../../../../../common/src/runtime.ts";
import { SECOND_MS } from "../../../../../common/src/time.ts";
import { ServiceError } from "../../../kernel/errors.ts";
import { type ChangeRecord, Outbox, type QueuedChange } from "../../../storage/tables/outbox.ts";
import type { Environment } from "../environment.ts";

const BATCH_RECORDS = 500;
const BATCH_BYTES = MIB;

/**
 * Takes change records to their streams. A record is stored with its item, sent once both are
 * durable, and forgotten once the stream has it. A crash can repeat one, but not lose or invent one.
 */
export class Relay {
  readonly #environment: Environment;
  readonly #outbox: Outbox;
  readonly #onStreamGone: (streamArn: string) => void;
  /** How many records `send` has been given. */
  queuedCount = 0;
  #durableId: number;
  #sentId = 0;
  #sending: Promise<void> | undefined;
  #cancelRetry: Cancel | undefined;
  #isClosed = false;

  constructor(environment: Environment, onStreamGone: (streamArn: string) => void) {
    this.#environment = environment;
    this.#onStreamGone = onStreamGone;
    this.#outbox = new Outbox(environment.store);
    this.#durableId = this.#outbox.lastId;
  }

  /** Call it inside the write that changes the item. */
  send(record: ChangeRecord): void {
    const id = this.#outbox.add(record);
    this.queuedCount += 1;
    this.#environment.store.afterCommit(() => {
      this.#durableId = id;
      this.start();
    });
  }

  /** Resolves when the streams have the changes that are durable now, or have refused them. */
  async caughtUp(): Promise<void> {
    const id = this.#durableId;
    while (this.#sending && this.#sentId < id) await this.#sending;
  }

  /** Sends what is waiting, one batch after another. */
  start(): void {
    if (this.#sending || this.#sentId >= this.#durableId) return;
    this.#cancelRetry?.();
    // Not at once: the commit that called this may have more records to announce.
    this.#sending = Promise.resolve()
      .then(() => this.#sendBatch())
      .then(
        () => {
          this.#sending = undefined;
          this.start();
        },
        (error) => this.#retryAfter(error),
      );
  }

  /** Call it inside a transaction. */
  clear(): void {
    this.#outbox.clear();
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelRetry?.();
  }

  async #sendBatch(): Promise<void> {
    const batch = this.#nextBatch();
    const lastId = batch.at(-1)?.id ?? this.#durableId;
    const byStream = new Map<string, QueuedChange[]>();
    for (const change of batch) getOrInsert(byStream, change.streamArn, () => []).push(change);
    // All must have ended before a retry, which would otherwise repeat those still on their way.
    const results = await Promise.allSettled(
      [...byStream].map(([streamArn, changes]) => this.#sendTo(streamArn, changes, lastId)),
    );
    for (const result of results) if (result.status === "rejected") throw result.reason;
    this.#sentId = lastId;
  }

  async #sendTo(streamArn: string, changes: QueuedChange[], lastId: number): Promise<void> {
    const { store, streams } = this.#environment;
    if (streams.has(streamArn)) {
      await streams.put(
        streamArn,
        changes.map(({ partitionKey, json }) => ({ partitionKey, data: Buffer.from(json) })),
      );
    } else this.#onStreamGone(streamArn);
    store.append(() => this.#outbox.deleteThrough(lastId, streamArn));
  }

  #nextBatch(): QueuedChange[] {
    const batch: QueuedChange[] = [];
    let bytes = 0;
    for (const change of this.#outbox.through(this.#durableId)) {
      bytes += change.json.length;
      if (batch.push(change) === BATCH_RECORDS || bytes >= BATCH_BYTES) break;
    }
    return batch;
  }

  #retryAfter(error: unknown): void {
    const { runtime, store } = this.#environment;
    this.#sending = undefined;
    if (this.#isClosed) return;
    if (!(store.health.explain(error) instanceof ServiceError)) runtime.report(error);
    this.#cancelRetry = runtime.afterInBackground(SECOND_MS, () => this.start());
  }
}
