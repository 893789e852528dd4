import { SHARD_READ_BYTES_PER_SECOND, SHARD_READ_CALLS_PER_SECOND } from "./limits.ts";
import { SECOND_MS } from "./time.ts";
import { TokenBucket } from "./token-bucket.ts";

/** A page that is paid for within one polling interval refuses no later call. */
export const READ_DEBT_GRACE_MS = SECOND_MS / SHARD_READ_CALLS_PER_SECOND;

/** The two limits that a shard's pollers share, as docs/throttling.md sets them out. */
export class ShardReadLimit {
  readonly #calls = new TokenBucket(SHARD_READ_CALLS_PER_SECOND);
  #paidAtMs = 0;
  #refusedUntilMs = 0;

  /** Takes one call, or returns false and takes nothing. */
  admit(nowMs: number): boolean {
    return nowMs >= this.#refusedUntilMs && this.#calls.tryTake(1, nowMs);
  }

  /** For the page that an admitted call returned. */
  charge(sizeBytes: number, nowMs: number): void {
    const costMs = (sizeBytes * SECOND_MS) / SHARD_READ_BYTES_PER_SECOND;
    this.#paidAtMs = Math.max(this.#paidAtMs, nowMs) + costMs;
    if (this.#paidAtMs - nowMs > READ_DEBT_GRACE_MS) {
      this.#refusedUntilMs = Math.floor(this.#paidAtMs);
    }
  }

  /** Which limit a call that has just been refused ran into. */
  limitHit(nowMs: number): "readCalls" | "readBytes" {
    return nowMs < this.#refusedUntilMs ? "readBytes" : "readCalls";
  }
}
