import { ByteView } from "../../../../common/src/byte-view.ts";
import { MIN_POOLED_BYTES } from "../../../../common/src/fast/buffer-pool.ts";
import { MIB } from "../../../../common/src/limits.ts";
import { formatShardId } from "../../../../common/src/shard-id.ts";
import { isDamage } from "../checksum.ts";
import type { Health } from "../health.ts";
import { Cache } from "./cache.ts";
import type { Folder } from "./folder.ts";
import { hasSoundBody, readHeader } from "./range-header.ts";
import type { RangeTable } from "./range-table.ts";
import { RecordRange } from "./record-range.ts";
import type { Extent, Segment } from "./segment.ts";
import { readTable, writeIndex } from "./segment-index.ts";
import { scanSegment } from "./segment-scan.ts";

const TABLE_CACHE_BYTES = 16 * MIB;
const RANGE_CACHE_BYTES = 2 * MIB;
/** Too small to be pooled, so that releasing one of its ranges leaves the others whole. */
const WINDOW_BYTES = MIN_POOLED_BYTES - 1;

/** Makes a sealed segment's index again from its log file, and returns what that holds. */
export function rebuildIndex(folder: Folder, health: Health, segment: Segment): Segment {
  const scanned = scanSegment(folder, segment.id, segment.sizeBytes);
  health.damaged(`${segment.indexName} was unreadable, and has been rebuilt with no loss`);
  // On a full disk the tables stay in memory, and the next start tries again.
  health.attempt(() => {
    writeIndex(folder, scanned);
    for (const extent of scanned.extents) extent.table = undefined;
  });
  return scanned;
}

/** Reads tables and ranges, and lets nothing through unchecked. */
export class SegmentReader {
  readonly #folder: Folder;
  readonly #health: Health;
  readonly #tables = new Cache<Extent, RangeTable>(TABLE_CACHE_BYTES);
  /** The range in which a reader of the extent last stopped. */
  readonly #ranges = new Cache<Extent, RecordRange>(RANGE_CACHE_BYTES);
  #window: { segment: Segment; start: number; end: number; bytes: Buffer } | undefined;

  constructor(folder: Folder, health: Health) {
    this.#folder = folder;
    this.#health = health;
  }

  table(extent: Extent): RangeTable {
    return extent.table ?? this.#tables.get(extent) ?? this.#load(extent);
  }

  range(extent: Extent, row: number): RecordRange {
    const { logName } = extent.segment;
    const table = this.table(extent);
    const recent = this.#ranges.get(extent);
    if (recent?.endPosition === table.endPosition(row)) return recent;

    const source = new ByteView(this.#read(extent.segment, table, row));
    const header = readHeader(source, 0);
    const isSound =
      header?.stream === extent.stream &&
      header.shard === extent.shard &&
      header.firstPosition + header.count === table.endPosition(row) &&
      hasSoundBody(source, 0, header);
    if (isSound) return new RecordRange(source, header);
    const arrival = new Date(table.arrivalMs(row)).toISOString();
    throw this.#health.damaged(
      `the records that reached ${formatShardId(extent.shard)} at ${arrival} cannot be read from ${logName}, at byte ${table.offset(row)}. Later ones can, with AT_TIMESTAMP`,
    );
  }

  /** For a reader that has stopped in this range, and is likely to come back for the rest. */
  keep(extent: Extent, range: RecordRange): void {
    if (range.isShared) return;
    range.isShared = true;
    this.#ranges.set(extent, range, range.source.bytes.length);
  }

  /** In memory, what is cached would keep a dropped segment alive. */
  forget(extent: Extent): void {
    this.#tables.delete(extent);
    this.#ranges.delete(extent);
    this.#window = undefined;
  }

  /** Records that were written one at a time are a range each, so neighbours are read together. */
  #read(segment: Segment, table: RangeTable, row: number): Buffer {
    const start = table.offset(row);
    const end = table.end(row);
    let window = this.#window;
    if (window?.segment !== segment || start < window.start || end > window.end) {
      let last = row;
      while (last + 1 < table.length && table.end(last + 1) - start <= WINDOW_BYTES) last++;
      const bytes = this.#folder.read(segment.logName, start, table.end(last) - start);
      if (last === row) return bytes;
      window = { segment, start, end: start + bytes.length, bytes };
      this.#window = window;
    }
    return window.bytes.subarray(start - window.start, end - window.start);
  }

  #load(extent: Extent): RangeTable {
    const table = readTable(this.#folder, extent) ?? this.#repair(extent);
    return this.#tables.set(extent, table, table.memoryBytes);
  }

  #repair(extent: Extent): RangeTable {
    const { segment } = extent;
    try {
      const { extents } = rebuildIndex(this.#folder, this.#health, segment);
      const rebuilt = extents[segment.extents.indexOf(extent)];
      const table = rebuilt && (rebuilt.table ?? readTable(this.#folder, rebuilt));
      if (table !== undefined) return table;
    } catch (error) {
      if (!isDamage(error)) throw error;
    }
    throw this.#health.damaged(`neither ${segment.indexName} nor ${segment.logName} can be read`);
  }
}
