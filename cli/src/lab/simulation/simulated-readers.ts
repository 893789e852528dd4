import {
  GET_RECORDS_MAX_BYTES,
  GET_RECORDS_MAX_RECORDS,
  SHARD_READ_BYTES_PER_SECOND,
} from "../../../../common/src/limits.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import type { Collisions } from "../analysis/collisions.ts";
import { callLoadOf, type Demand, sharingReadLimit } from "../analysis/demand.ts";
import type { Part } from "../analysis/key-space.ts";

/** One shard's readers, as a flow. */
export class SimulatedReaders {
  /** By each of them. */
  unreadBytes = 0;
  /** How long a record that is written now will wait for them. */
  lagMs = 0;
  maxLagMs = 0;
  /** These three are counted only for pollers that may collide. */
  calls = 0;
  throttled = 0;
  records = 0;
  readonly #count: number;
  readonly #collisions: Collisions | undefined;
  readonly #recordBytes: number;
  readonly #pollMs: number;
  /** What the shard's limit on bytes gives each, and what full pages would too. */
  readonly #limitPerMs: number;
  readonly #bytesPerMs: number;
  /** On the limit on bytes, over about the last poll. */
  #load = 0;

  constructor(part: Part, { readers, aggregates }: Demand, collisions: Collisions | undefined) {
    this.#count = readers.count;
    this.#collisions = collisions;
    this.#recordBytes = part.bytes / part.share || Infinity;
    this.#pollMs = readers.fanOut ? 0 : readers.pollMs;
    const entryBytes = aggregates ? Infinity : this.#recordBytes;
    const pageBytes = Math.min(GET_RECORDS_MAX_BYTES, GET_RECORDS_MAX_RECORDS * entryBytes);
    const betweenPagesMs = this.#pollMs * Math.max(1, callLoadOf(readers));
    this.#limitPerMs = SHARD_READ_BYTES_PER_SECOND / SECOND_MS / sharingReadLimit(readers);
    this.#bytesPerMs = Math.min(this.#limitPerMs, pageBytes / betweenPagesMs);
  }

  /** One step of the run, in which the shard accepted `newBytes`. */
  read(newBytes: number, lengthMs: number): void {
    const readBytes = Math.min(this.unreadBytes + newBytes, this.#bytesPerMs * lengthMs);
    this.unreadBytes += newBytes - readBytes;
    this.lagMs = this.#poll(readBytes, lengthMs) + this.unreadBytes / this.#bytesPerMs;
    this.maxLagMs = Math.max(this.maxLagMs, this.lagMs);
  }

  /** Returns how long a record may wait for a call that gets through. */
  #poll(readBytes: number, lengthMs: number): number {
    if (this.#collisions === undefined) return this.#pollMs;
    const polls = lengthMs / this.#pollMs;
    this.#load += (readBytes / lengthMs / this.#limitPerMs - this.#load) * Math.min(1, polls);
    const { refused, lagMs } = this.#collisions.at(this.#load);
    this.calls += this.#count * polls;
    this.throttled += this.#count * polls * refused;
    this.records += (this.#count * readBytes) / this.#recordBytes;
    return lagMs;
  }
}
