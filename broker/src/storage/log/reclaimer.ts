import { MIB } from "../../../../common/src/limits.ts";
import { MINUTE_MS } from "../../../../common/src/time.ts";
import type { Folder } from "./folder.ts";
import type { LogMap } from "./log-map.ts";
import type { Extent, Segment } from "./segment.ts";
import type { SegmentReader } from "./segment-reader.ts";
import type { Segments } from "./segments.ts";
import type { ShardLog } from "./shard-log.ts";

/** Background work. It yields after each short step, with a promise if it has to wait for one. */
export type Steps = Generator<Promise<unknown> | undefined, void>;

const COPY_STEP_BYTES = MIB;
const COPY_STEP_RANGES = 1_000;
/** Sealing the active segment to save less than this would only leave many tiny files. */
const MIN_ACTIVE_SAVING_BYTES = MIB / 2;
/** Tests make and delete streams in quick turns, and a new segment for each would cost several syncs. */
const IN_USE_MS = MINUTE_MS;

/**
 * Gives back the space of records that no shard wants. A segment with none wanted is dropped. One
 * with enough unwanted is replaced by a copy of the rest.
 */
export class Reclaimer {
  readonly #segments: Segments;
  readonly #logs: LogMap<ShardLog>;
  readonly #reader: SegmentReader;
  readonly #folder: Folder;

  constructor(segments: Segments, logs: LogMap<ShardLog>, reader: SegmentReader, folder: Folder) {
    this.#segments = segments;
    this.#logs = logs;
    this.#reader = reader;
    this.#folder = folder;
  }

  /** `wasteShare` is how much of a segment must be unwanted for it to be copied. */
  isWorthSealing(segment: Segment, wasteShare: number, nowMs: number): boolean {
    const { extents, sizeBytes } = segment;
    const wantedBytes = extents.reduce((sum, each) => sum + this.#wantedBytes(each), 0);
    const minSaving = Math.max(sizeBytes * wasteShare, MIN_ACTIVE_SAVING_BYTES);
    // A reset can take the clock back, and leave arrivals in the future.
    const isInUse = extents.some((each) => Math.abs(nowMs - each.lastArrivalMs) < IN_USE_MS);
    return sizeBytes - wantedBytes >= minSaving || (wantedBytes === 0 && !isInUse);
  }

  *reclaimSealed(wasteShare: number): Steps {
    yield* this.#segments.removeUnlisted();
    const wasteful: { segment: Segment; wantedBytes: number }[] = [];
    for (const segment of [...this.#segments.sealed]) {
      let wantedBytes = 0;
      for (const extent of segment.extents) {
        wantedBytes += this.#wantedBytes(extent);
        yield;
      }
      if (wantedBytes <= segment.sizeBytes * (1 - wasteShare))
        wasteful.push({ segment, wantedBytes });
    }
    // On a full disk, the small copies make room for the large ones.
    for (const { segment, wantedBytes } of wasteful.sort((a, b) => a.wantedBytes - b.wantedBytes)) {
      try {
        if (wantedBytes === 0) this.#replace(segment, undefined, new Map());
        else yield* this.#compact(segment);
      } catch (error) {
        // Part of a copy may have filled the disk, and then nothing could be deleted.
        yield* this.#segments.removeUnlisted();
        throw error;
      }
      yield* this.#segments.removeUnlisted();
    }
  }

  #wantedFrom(extent: Extent): number {
    return this.#logs.get(extent)?.startPosition ?? Number.POSITIVE_INFINITY;
  }

  #wantedBytes(extent: Extent): number {
    const position = this.#wantedFrom(extent);
    if (position <= extent.firstPosition) return extent.sizeBytes;
    if (position >= extent.endPosition) return 0;
    const table = this.#reader.table(extent);
    let sum = 0;
    for (let row = table.find(position, 0); row < table.length; row++) sum += table.sizeBytes(row);
    return sum;
  }

  *#compact(old: Segment): Steps {
    const copy = this.#segments.newSegment();
    const moved = new Map<Extent, Extent>();
    const file = this.#folder.open(copy.logName);
    try {
      for (const bytes of this.#copyInSteps(old, copy, moved)) {
        if (bytes.length > 0) file.append(bytes);
        yield;
      }
      this.#replace(old, copy.sizeBytes > 0 ? copy : undefined, moved);
    } finally {
      file.close();
      if (!this.#segments.sealed.has(copy)) this.#segments.discard(copy);
    }
  }

  /** Ranges are copied unchecked, checksums and all, so a damaged one stays just as damaged. */
  *#copyInSteps(old: Segment, copy: Segment, moved: Map<Extent, Extent>): Generator<Buffer> {
    const pieces: Buffer[] = [];
    let stepEnd = COPY_STEP_BYTES;
    for (const extent of old.extents) {
      const position = this.#wantedFrom(extent);
      if (position >= extent.endPosition) continue;
      const table = this.#reader.table(extent);
      const first = table.find(position, 0);
      const firstPosition = first === 0 ? extent.firstPosition : table.endPosition(first - 1);
      const target = copy.addExtent(extent, firstPosition);
      moved.set(extent, target);
      for (let row = first; row < table.length; row++) {
        const sizeBytes = table.sizeBytes(row);
        const piece = this.#folder.read(old.logName, table.offset(row), sizeBytes);
        pieces.push(piece.length === sizeBytes ? piece : Buffer.concat([piece], sizeBytes));
        target.addRange(
          sizeBytes,
          table.endPosition(row) - target.endPosition,
          table.arrivalMs(row),
        );
        if (copy.sizeBytes < stepEnd && pieces.length < COPY_STEP_RANGES) continue;
        stepEnd = copy.sizeBytes + COPY_STEP_BYTES;
        yield Buffer.concat(pieces.splice(0));
      }
    }
    yield Buffer.concat(pieces);
  }

  #replace(old: Segment, copy: Segment | undefined, moved: Map<Extent, Extent>): void {
    this.#segments.replace(old, copy);
    for (const extent of old.extents) {
      this.#logs.get(extent)?.replaceExtent(extent, moved.get(extent));
      this.#reader.forget(extent);
    }
  }
}
