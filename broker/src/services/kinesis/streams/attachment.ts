import type { Page } from "./records/reads.ts";
import type { Write } from "./records/write.ts";
import type { Shard } from "./shards/shard.ts";

/** How readers and meters follow a stream, which knows nothing else about them. */
export interface Attachment {
  /** New records can be read. */
  onRecords?(): void;
  /** Each record's fate is known. Its data can be read only now, since the buffer is reused. */
  onOffer?(write: Write): void;
  onCall?(call: ServedCall): void;
  /** A fan-out consumer has subscribed to a shard, or has been refused for doing so too soon. */
  onSubscribe?(consumer: Subscriber, isRefused: boolean): void;
  onEvent?(consumer: Subscriber, page: Page): void;
  /** Inside the transaction that drops every record, when the stream is emptied or deleted. */
  onEmpty?(): void;
  /** Inside the transaction that drops expired records and shards. */
  onSweep?(): void;
  onDelete?(): void;
  /** Records that arrived from this moment on are kept for it, even if they have expired. */
  oldestNeededMs?(): number;
}

/** The same object for as long as a consumer is registered. */
export interface Subscriber {
  readonly name: string;
}

/** A call on a stream that has been answered. */
export interface ServedCall {
  readonly operation: string;
  readonly latencyMs: number;
  /** The type that the whole call failed with. */
  readonly error: string | undefined;
  /** What PutRecord or PutRecords offered to the shards. */
  readonly write: Write | undefined;
  /** What GetRecords returned, or else the shard that throttled it. */
  readonly page: Page | undefined;
  readonly throttledRead: Shard | undefined;
  readonly poller: PollerIdentity | undefined;
}

/** Who made a GetRecords call, as far as the broker can tell. */
export interface PollerIdentity {
  /** The same for every iterator that descends from one GetShardIterator. */
  readonly chain: number;
  readonly userAgent: string;
  /** Where this call's iterator stood. */
  readonly position: number;
  /** The most records that it asked for. */
  readonly limit: number;
}
