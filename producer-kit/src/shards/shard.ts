import { markOf } from "../../../common/src/aggregate-format.ts";
import type { ListedShard } from "../../../common/src/client/list-shards.ts";
import type { Pacer } from "./pacer.ts";

/** How writing to one shard is going, or to the whole stream when no shard can be predicted. */
export class Shard {
  readonly listed: ListedShard | undefined;
  /** For aggregates, which say what range they were packed for. */
  readonly mark: number | undefined;
  /** None while the stream's size is unknown. */
  readonly pacer: Pacer | undefined;

  /** Other shards have taken its place. */
  isRetired = false;
  /** Its last write landed in a shard that covers only part of its range, as during a reshard. */
  isStraddling = false;
  bufferedBytes = 0;
  requestsInFlight = 0;
  bytesInFlight = 0;
  pausedUntilMs = 0;
  writtenAtMs = 0;
  /** Since when every attempt at it has failed, and how the last one did. */
  failingSinceMs = Infinity;
  lastError: Error | undefined;
  /** The highest that it has acknowledged. */
  sequenceNumber = "";

  constructor(listed: ListedShard | undefined, pacer: Pacer | undefined) {
    this.listed = listed;
    this.mark = listed && markOf(listed.range);
    this.pacer = pacer;
  }

  noteWritten(nowMs: number): void {
    this.writtenAtMs = nowMs;
    this.failingSinceMs = Infinity;
    this.lastError = undefined;
  }

  noteFailed(attemptStartMs: number, error: Error): void {
    this.failingSinceMs = Math.min(this.failingSinceMs, Math.max(attemptStartMs, this.writtenAtMs));
    this.lastError = error;
  }
}
