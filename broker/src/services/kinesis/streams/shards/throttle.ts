import { SHARD_ITERATOR_CALLS_PER_SECOND } from "../../../../../../common/src/limits.ts";
import { ShardReadLimit } from "../../../../../../common/src/shard-read-limit.ts";
import { ShardWriteLimit } from "../../../../../../common/src/shard-write-limit.ts";
import { TokenBucket } from "../../../../../../common/src/token-bucket.ts";

export type ShardLimit =
  "writeRecords" | "writeBytes" | "readCalls" | "readBytes" | "iteratorCalls";

/** One shard's rate limits, as docs/throttling.md sets them out. A refusal costs nothing. */
export class ShardThrottle {
  readonly writes: ShardWriteLimit;
  readonly reads = new ShardReadLimit();
  readonly #iteratorCalls = new TokenBucket(SHARD_ITERATOR_CALLS_PER_SECOND);

  constructor(maxRecordBytes: number) {
    this.writes = new ShardWriteLimit(maxRecordBytes);
  }

  admitIterator(nowMs: number): boolean {
    return this.#iteratorCalls.tryTake(1, nowMs);
  }
}
