import { type HashRange, midpoint } from "../../../../common/src/hash-key.ts";
import {
  SHARD_WRITE_BYTES_PER_SECOND,
  SHARD_WRITE_RECORDS_PER_SECOND,
} from "../../../../common/src/limits.ts";
import { isBusySecond } from "../../../../common/src/on-demand.ts";
import { ShardWriteLimit } from "../../../../common/src/shard-write-limit.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import type { Collisions } from "../analysis/collisions.ts";
import { byteLoadOf, type Demand, recordLoadOf, type Shard } from "../analysis/demand.ts";
import type { Part } from "../analysis/key-space.ts";
import { type Bias, NO_BIAS, type SizeBias } from "../analysis/size-bias.ts";
import { SimulatedReaders } from "./simulated-readers.ts";

export interface Conditions {
  readonly demand: Demand;
  readonly sizeBias: SizeBias | undefined;
  readonly collisions: Collisions | undefined;
  readonly retryForMs: number;
  readonly maxRecordBytes: number;
}

/** In a flow, one shard can stand for several that have the same traffic. */
export interface StandIn extends Shard {
  readonly copies?: number;
}

/** One shard, with the producer's backlog for it and its readers. */
export class SimulatedShard implements Shard {
  readonly shardId: string;
  readonly range: HashRange;
  readonly copies: number;
  readonly part: Part;
  readonly readers: SimulatedReaders;
  offered = 0;
  throttled = 0;
  /** The records that wait, less those that will be dropped. */
  backlog = 0;
  /** How long a record that is due now will wait for the shard. */
  delayMs = 0;
  maxBacklog = 0;
  maxDelayMs = 0;
  busySeconds = 0;
  readonly #conditions: Conditions;
  readonly #limit: ShardWriteLimit;
  readonly #bias: Bias;
  #atMs: number;
  #stepStartMs: number;
  #backlogBytes = 0;
  #recordsInStep = 0;
  #bytesInStep = 0;

  constructor(shard: StandIn, conditions: Conditions, shardCount: number, atMs = 0) {
    const { shardId, range, copies = 1 } = shard;
    const { demand, sizeBias, collisions, maxRecordBytes } = conditions;
    this.shardId = shardId;
    this.range = range;
    this.copies = copies;
    this.part = demand.space.partIn(range);
    this.#conditions = conditions;
    this.#limit = new ShardWriteLimit(maxRecordBytes);
    const isShortOfBytes = byteLoadOf(this.part, demand) > recordLoadOf(this.part, demand);
    this.#bias = (isShortOfBytes && sizeBias?.of(range, shardCount)) || NO_BIAS;
    this.#atMs = this.#stepStartMs = atMs;
    this.readers = new SimulatedReaders(this.part, demand, collisions);
  }

  offerRecord(bytes: number, atMs: number): void {
    const { retryForMs, demand } = this.#conditions;
    if (retryForMs > 0 || demand.aggregates) {
      this.offerFlow(0, 0, atMs);
      this.offerFlow(1, bytes, atMs);
      return;
    }
    this.offered++;
    if (this.#limit.admit(bytes, atMs)) this.#accept(1, bytes);
    else this.throttled++;
    this.#atMs = atMs;
  }

  /** Records that come evenly, from the last offer until `toMs`. */
  offerFlow(records: number, bytes: number, toMs: number): void {
    const { retryForMs, demand } = this.#conditions;
    const waiting = this.backlog + records;
    const waitingBytes = this.#backlogBytes + bytes;
    const entries = demand.aggregates ? 0 : waiting;
    const share = this.#limit.admitFlow(entries, waitingBytes, this.#atMs, toMs);
    const refused = 1 - share;
    this.offered += records;
    this.#accept(waiting * share, waitingBytes * share);
    if (retryForMs > 0) {
      const seconds = Math.max(
        entries / SHARD_WRITE_RECORDS_PER_SECOND,
        waitingBytes / SHARD_WRITE_BYTES_PER_SECOND,
      );
      this.#holdBack(waiting * refused, waitingBytes * refused, seconds * refused * SECOND_MS);
    } else if (refused > 0) {
      const load = (bytes * SECOND_MS) / (toMs - this.#atMs) / SHARD_WRITE_BYTES_PER_SECOND;
      this.throttled += records * refused * this.#bias(load);
    }
    this.#atMs = toMs;
  }

  /** Returns whether the shard was busy, by the measure of an on-demand stream. */
  endStep(): boolean {
    const lengthMs = this.#atMs - this.#stepStartMs;
    const seconds = lengthMs / SECOND_MS;
    const entries = this.#conditions.demand.aggregates ? 0 : this.#recordsInStep;
    const isBusy = isBusySecond(entries / seconds, this.#bytesInStep / seconds);
    if (isBusy) this.busySeconds += seconds;
    this.readers.read(this.#bytesInStep, lengthMs);
    this.#stepStartMs = this.#atMs;
    this.#recordsInStep = this.#bytesInStep = 0;
    return isBusy;
  }

  /** The two halves, which take over what is waiting and what is unread. */
  halve(newId: () => string, shardCount: number): SimulatedShard[] {
    const { start, end } = this.range;
    const middle = midpoint(this.range);
    const ranges = [
      { start, end: middle - 1n },
      { start: middle, end },
    ];
    return ranges.map((range) => {
      const shard = { shardId: newId(), range };
      const child = new SimulatedShard(shard, this.#conditions, shardCount, this.#atMs);
      const ofBytes = child.part.bytes / this.part.bytes;
      child.backlog = (this.backlog * child.part.share) / this.part.share;
      child.#backlogBytes = this.#backlogBytes * ofBytes;
      child.readers.unreadBytes = this.readers.unreadBytes * ofBytes;
      return child;
    });
  }

  #accept(records: number, bytes: number): void {
    this.#recordsInStep += records;
    this.#bytesInStep += bytes;
  }

  /** A record that would wait too long is counted as dropped at once, since nothing can save it. */
  #holdBack(records: number, bytes: number, waitMs: number): void {
    const { retryForMs } = this.#conditions;
    const kept = waitMs > retryForMs ? retryForMs / waitMs : 1;
    this.throttled += records * (1 - kept);
    this.backlog = records * kept;
    this.#backlogBytes = bytes * kept;
    this.delayMs = waitMs * kept;
    this.maxBacklog = Math.max(this.maxBacklog, this.backlog);
    this.maxDelayMs = Math.max(this.maxDelayMs, this.delayMs);
  }
}
