import { getOrInsert } from "../../../common/src/maps.ts";
import type { Settings } from "../options.ts";
import type { PendingRecord } from "../records/pending-record.ts";
import type { Shard } from "../shards/shard.ts";
import type { StreamLayout } from "../shards/stream-layout.ts";
import { Fifo } from "../support/fifo.ts";
import type { BufferLevel } from "../types.ts";

/** About what a record costs in memory beside its bytes: its bookkeeping and its promise. */
const RECORD_OVERHEAD_BYTES = 512;
/** The part kept back for shards that hold little, so that a hot shard cannot shut them out. */
const RESERVED_FRACTION = 1 / 8;
const ADMITTED_PER_TURN = 64;

/** Counts the memory that records use, and keeps the sends that find it full waiting in line. */
export class SendBuffer {
  readonly #settings: Settings;
  readonly #layout: StreamLayout;
  readonly #sharedBytes: number;
  /** No line is empty. */
  readonly #lines = new Map<Shard, Fifo<PendingRecord>>();
  #records = 0;
  #bytes = 0;
  #waitingRecords = 0;
  #waitingBytes = 0;

  constructor(settings: Settings, layout: StreamLayout) {
    this.#settings = settings;
    this.#layout = layout;
    this.#sharedBytes = settings.maxBufferedBytes * (1 - RESERVED_FRACTION);
  }

  get level(): BufferLevel {
    return {
      bufferedRecords: this.#records,
      bufferedBytes: this.#bytes,
      waitingRecords: this.#waitingRecords,
    };
  }

  get hasWaiting(): boolean {
    return this.#waitingRecords > 0;
  }

  get isFull(): boolean {
    return this.hasWaiting || this.#bytes >= this.#sharedBytes;
  }

  get mayWait(): boolean {
    return this.#waitingBytes < this.#settings.maxWaitingBytes;
  }

  tryAdmit(record: PendingRecord): boolean {
    const shard = this.#layout.shardFor(record);
    return !(this.hasWaiting && this.#lines.has(shard)) && this.#tryCharge(record, shard);
  }

  wait(record: PendingRecord): void {
    getOrInsert(this.#lines, this.#layout.shardFor(record), () => new Fifo()).push(record);
    this.#waitingRecords++;
    this.#waitingBytes += costOf(record);
  }

  /** Lets waiting records in while they fit. The shards take turns. */
  *admitWaiting(): Iterable<PendingRecord> {
    // A line that is added again is visited again.
    for (const [shard, line] of this.#lines) {
      let admitted = 0;
      for (let next = line.peek(); next && admitted < ADMITTED_PER_TURN; next = line.peek()) {
        if (!this.#tryCharge(next, shard)) break;
        line.shift();
        this.#waitingRecords--;
        this.#waitingBytes -= costOf(next);
        admitted++;
        yield next;
      }
      if (admitted === 0) continue;
      this.#lines.delete(shard);
      if (line.length > 0) this.#lines.set(shard, line);
    }
  }

  /** Moves the sends that wait into the lines of the stream's present shards. */
  reroute(): void {
    if (![...this.#lines.keys()].some((shard) => shard.isRetired)) return;
    for (const record of this.extractWaiting()) this.wait(record);
  }

  /** Takes out every waiting record, oldest first. */
  extractWaiting(): PendingRecord[] {
    const records = [...this.#lines.values()].flatMap((line) => line.extract());
    this.#lines.clear();
    this.#waitingRecords = this.#waitingBytes = 0;
    return records.sort((a, b) => a.serial - b.serial);
  }

  release(record: PendingRecord): void {
    if (!record.shard) return;
    record.shard.bufferedBytes -= costOf(record);
    this.#bytes -= costOf(record);
    this.#records--;
  }

  #tryCharge(record: PendingRecord, shard: Shard): boolean {
    const { maxBufferedBytes } = this.#settings;
    const bytes = costOf(record);
    // Size is not asked until the shared part is full, or small records would starve a large one.
    const fits =
      this.#bytes < this.#sharedBytes ||
      (shard.bufferedBytes < (maxBufferedBytes - this.#sharedBytes) / this.#layout.shards.length &&
        this.#bytes + bytes <= maxBufferedBytes);
    if (!fits) return false;
    record.shard = shard;
    shard.bufferedBytes += bytes;
    this.#bytes += bytes;
    this.#records++;
    return true;
  }
}

function costOf(record: PendingRecord): number {
  return record.sizeBytes + RECORD_OVERHEAD_BYTES;
}
