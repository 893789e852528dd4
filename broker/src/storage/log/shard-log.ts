import { firstWhere } from "../../../../common/src/search.ts";
import type { Signal } from "../../kernel/signal.ts";
import type { Health } from "../health.ts";
import type { LogStarts } from "./log-starts.ts";
import type { Appendable, NewRange } from "./range-buffer.ts";
import type { LogKey } from "./range-header.ts";
import { type RecordRange, StoredRecord } from "./record-range.ts";
import type { Extent, Segment } from "./segment.ts";
import type { SegmentReader } from "./segment-reader.ts";

/** What all shards' logs share. */
export interface ShardLogParts {
  readonly reader: SegmentReader;
  readonly starts: LogStarts;
  readonly health: Health;
}

/** Notified after each commit that adds to the shard, or that fails to. */
export interface LogSignals {
  readonly shard: Signal;
  readonly stream: Signal;
}

interface Place {
  readonly extent: Extent;
  readonly row: number;
  /** Of the first wanted record in that range. */
  readonly position: number;
}

/** One shard's records. Those that are appended cannot be read until they are durable. */
export class ShardLog implements Appendable {
  readonly stream: number;
  readonly shard: number;
  readonly signals: LogSignals;
  appendedEnd: number;
  appendedArrivalMs = 0;
  openRange: NewRange<this> | undefined = undefined;

  readonly #parts: ShardLogParts;
  /** Oldest first. */
  readonly #extents: Extent[];
  /** Kept apart, since with thousands of shards each step through memory shows. */
  #lastExtent: Extent | undefined;
  #startPosition: number;
  #endPosition: number;

  constructor(key: LogKey, signals: LogSignals, extents: Extent[], parts: ShardLogParts) {
    this.stream = key.stream;
    this.shard = key.shard;
    this.signals = signals;
    this.#parts = parts;
    this.#extents = extents.sort((a, b) => a.firstPosition - b.firstPosition);
    this.#lastExtent = extents.at(-1);
    this.#startPosition = parts.starts.atOpening(key);
    this.#endPosition = Math.max(this.#startPosition, extents.at(-1)?.endPosition ?? 0);
    this.appendedEnd = this.#endPosition;
  }

  /** Nothing before this position can be read. */
  get startPosition(): number {
    return this.#startPosition;
  }

  /** One past the last record that can be read. */
  get endPosition(): number {
    return this.#endPosition;
  }

  /** Whether it has taken records that cannot be read yet. */
  get hasPending(): boolean {
    return this.appendedEnd > this.#endPosition;
  }

  /** Of its newest record, pending or not. Undefined if it has none. */
  get lastArrivalMs(): number | undefined {
    return this.hasPending ? this.appendedArrivalMs : this.arrivalAt(this.#endPosition - 1);
  }

  /** The position of the first record at or after both `sinceMs` and `position`, or the end. */
  seek(sinceMs: number, position = 0): number {
    return this.#find(position, sinceMs)?.position ?? this.#endPosition;
  }

  /** Undefined if there is no such record. Like `seek`, it reads only the index. */
  arrivalAt(position: number): number | undefined {
    const place = this.#find(position, 0);
    if (place?.position !== position) return undefined;
    return this.#parts.reader.table(place.extent).arrivalMs(place.row);
  }

  /** When the record that `seek` would find arrived. Undefined if there is none. */
  firstArrivalMs(sinceMs: number, position: number): number | undefined {
    const place = this.#find(position, sinceMs);
    return place && this.#parts.reader.table(place.extent).arrivalMs(place.row);
  }

  /** Of two records that arrived at once, in any shards, the later written has no smaller a one. */
  orderAt(position: number): number {
    const { extent, row } = this.#find(position, 0) as Place;
    return extent.segment.id * 2 ** 32 + this.#parts.reader.table(extent).offset(row);
  }

  /**
   * Visits the ranges that hold the records at or after both `position` and `sinceMs`, each with
   * the index of the first such record in it, until `visit` returns false.
   */
  scanRanges(
    position: number,
    sinceMs: number,
    visit: (range: RecordRange, from: number) => boolean,
  ): void {
    for (let place = this.#find(position, sinceMs); place !== undefined; ) {
      const { extent, row } = place;
      const range = this.#parts.reader.range(extent, row);
      if (!visit(range, place.position - range.firstPosition)) {
        this.#parts.reader.keep(extent, range);
        return;
      }
      // Arrivals never go back, so every later row is wanted.
      place =
        range.endPosition < extent.endPosition
          ? { extent, row: row + 1, position: range.endPosition }
          : this.#find(range.endPosition, sinceMs);
    }
  }

  /** Visits the records at or after both `position` and `sinceMs`, until `visit` returns false. */
  scan(position: number, sinceMs: number, visit: (record: StoredRecord) => boolean): void {
    this.scanRanges(position, sinceMs, (range, from) => {
      for (let index = from; index < range.count; index++) {
        if (!visit(new StoredRecord(range, index))) return false;
      }
      return true;
    });
  }

  first(position: number, sinceMs: number): StoredRecord | undefined {
    let first: StoredRecord | undefined;
    this.scan(position, sinceMs, (record) => {
      first = record;
      return false;
    });
    return first;
  }

  /** Appends a write that gives up the records before `position` once it is durable. */
  trimTo(position: number): void {
    if (position <= this.#startPosition) return;
    this.#parts.starts.save(this, position, () => {
      this.#startPosition = Math.max(this.#startPosition, position);
    });
  }

  /** For the writer: the range is durable, and comes next in `segment`. */
  addRange(segment: Segment, range: NewRange<this>): void {
    const extent = segment.addRange(range, this.#lastExtent);
    if (extent !== this.#lastExtent) this.#extents.push(extent);
    this.#lastExtent = extent;
    this.#endPosition = extent.endPosition;
  }

  /** For reclaiming space: what is still wanted of `old` has moved to `moved`. */
  replaceExtent(old: Extent, moved: Extent | undefined): void {
    this.#extents.splice(this.#extents.indexOf(old), 1, ...(moved === undefined ? [] : [moved]));
    this.#lastExtent = this.#extents.at(-1);
  }

  #find(position: number, sinceMs: number): Place | undefined {
    const from = Math.max(position, this.#startPosition);
    if (from >= this.#endPosition) return undefined;
    const extents = this.#extents;
    const index = firstWhere(0, extents.length, (n) => {
      const { endPosition, lastArrivalMs } = extents[n] as Extent;
      return endPosition > from && lastArrivalMs >= sinceMs;
    });
    const extent = extents[index];
    if (extent === undefined) return undefined;
    if (extent.firstPosition > Math.max(from, extents[index - 1]?.endPosition ?? 0)) {
      throw this.#parts.health.damaged(`records before ${extent.segment.logName} are missing`);
    }
    const table = this.#parts.reader.table(extent);
    const row = table.find(from, sinceMs);
    const firstPosition = row === 0 ? extent.firstPosition : table.endPosition(row - 1);
    return { extent, row, position: Math.max(from, firstPosition) };
  }
}
