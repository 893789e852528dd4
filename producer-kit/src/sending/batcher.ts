import type { Connection } from "../../../common/src/client/connection.ts";
import { MIB, PUT_RECORDS_MAX_ENTRIES } from "../../../common/src/limits.ts";
import type { Settings } from "../options.ts";
import type { PendingRecord } from "../records/pending-record.ts";
import type { Shard } from "../shards/shard.ts";
import type { StreamLayout } from "../shards/stream-layout.ts";
import type { Fifo } from "../support/fifo.ts";
import { type Entry, takeAggregateEntry, takePlainEntry } from "./entry.ts";
import { ShardQueues } from "./shard-queues.ts";

/** Far below AWS's 10 MiB: several small requests overlap better, and put less at stake in each. */
const REQUEST_BYTES = MIB;
/** About what an entry adds to the request and its reply, beside its own bytes. */
const ENTRY_OVERHEAD_BYTES = 128;
/** A shard that is out of tokens rests this long, so that its next request is worth making. */
const PACING_PAUSE_MS = 25;

export interface Batch {
  readonly entries: Entry[];
  readonly shards: Set<Shard>;
  /** With each entry's overhead. */
  sizeBytes: number;
}

/** Holds the records that are free to go, and forms requests from them. */
export class Batcher {
  /** When a shard that the last `take` passed over will have tokens again. */
  resumeAtMs = Infinity;
  readonly #connection: Connection;
  readonly #settings: Settings;
  readonly #layout: StreamLayout;
  /** These go first, as their deadlines are running. */
  readonly #retries = new ShardQueues();
  readonly #untried = new ShardQueues();
  #addedRecords = 0;
  #addedBytes = 0;

  constructor(connection: Connection, settings: Settings, layout: StreamLayout) {
    this.#connection = connection;
    this.#settings = settings;
    this.#layout = layout;
  }

  get isEmpty(): boolean {
    return this.#retries.isEmpty && this.#untried.isEmpty;
  }

  /** Whether so much has come since the last `take` that lingering for more gains nothing. */
  get fillsRequest(): boolean {
    const { aggregation } = this.#settings;
    if (!aggregation) {
      return this.#addedBytes >= REQUEST_BYTES || this.#addedRecords >= PUT_RECORDS_MAX_ENTRIES;
    }
    // Spread over many shards, a request's worth makes only small aggregates.
    const fullBytes = this.#layout.shards.length * aggregation.maxBytes;
    return this.#addedBytes >= Math.max(fullBytes, REQUEST_BYTES);
  }

  add(record: PendingRecord): void {
    const { shard } = record;
    const present = shard && !shard.isRetired ? shard : this.#layout.shardFor(record);
    (record.failed ? this.#retries : this.#untried).add(present, record);
    this.#addedRecords++;
    this.#addedBytes += record.sizeBytes;
  }

  /** Removes and returns the records that match. A shard that gets no test keeps all of its own. */
  extract(
    testFor: (shard: Shard) => ((record: PendingRecord) => boolean) | undefined = () => () => true,
  ): [Shard, PendingRecord][] {
    return this.#retries.extract(testFor).concat(this.#untried.extract(testFor));
  }

  /** The next request, if anything may be sent now. `windowBytes` may be in flight in all. */
  take(nowMs: number, windowBytes: number): Batch | undefined {
    const batch: Batch = { entries: [], shards: new Set(), sizeBytes: 0 };
    const maxBytes = Math.min(REQUEST_BYTES, windowBytes / 2);
    // A slow shard must leave connections and bytes for the others.
    const share = 1 / Math.min(2, this.#layout.shards.length);
    const maxRequests = this.#settings.maxRequestsInFlight * share;
    const visit = (shard: Shard, queue: Fifo<PendingRecord>): boolean => {
      if (shard.requestsInFlight >= maxRequests) return false;
      if (shard.bytesInFlight >= windowBytes * share) return false;
      const isFull =
        nowMs >= shard.pausedUntilMs && this.#fill(batch, maxBytes, shard, queue, nowMs);
      if (nowMs < shard.pausedUntilMs)
        this.resumeAtMs = Math.min(this.resumeAtMs, shard.pausedUntilMs);
      return isFull;
    };
    this.resumeAtMs = Infinity;
    this.#addedRecords = this.#addedBytes = 0;
    if (!this.#retries.visitUntil(visit)) this.#untried.visitUntil(visit);
    for (const shard of batch.shards) shard.requestsInFlight++;
    return batch.entries.length > 0 ? batch : undefined;
  }

  /** Says whether the batch is full. */
  #fill(
    batch: Batch,
    maxBytes: number,
    shard: Shard,
    queue: Fifo<PendingRecord>,
    nowMs: number,
  ): boolean {
    const pacer = this.#connection.hasLimits ? shard.pacer : undefined;
    for (let next = queue.peek(), isFirst = true; next; next = queue.peek(), isFirst = false) {
      const allowanceBytes = pacer?.allowanceBytes(nowMs) ?? Infinity;
      if (next.sizeBytes > allowanceBytes) {
        // Pauses end on a common beat, so that the shards share requests.
        shard.pausedUntilMs = (Math.floor(nowMs / PACING_PAUSE_MS) + 1) * PACING_PAUSE_MS;
        return false;
      }
      const isAlone = next.needsOwnRequest;
      if (isAlone && batch.entries.length > 0) return true;

      const entry = this.#takeEntry(shard, queue, Math.min(allowanceBytes, maxBytes));
      shard.pacer?.begin(entry.sizeBytes);
      shard.bytesInFlight += entry.sizeBytes;
      if (isFirst) batch.shards.add(shard);
      batch.sizeBytes += entry.sizeBytes + ENTRY_OVERHEAD_BYTES;
      const count = batch.entries.push(entry);
      if (isAlone || count === PUT_RECORDS_MAX_ENTRIES || batch.sizeBytes >= maxBytes) return true;
    }
    return false;
  }

  #takeEntry(shard: Shard, queue: Fifo<PendingRecord>, maxBytes: number): Entry {
    const { aggregation } = this.#settings;
    if (!aggregation || !shard.listed || !this.#layout.allowsAggregates) {
      return takePlainEntry(shard, queue);
    }
    return takeAggregateEntry(shard, queue, {
      maxBytes: Math.min(aggregation.maxBytes, maxBytes),
      singleKey: aggregation.singleKey || shard.isStraddling,
    });
  }
}
