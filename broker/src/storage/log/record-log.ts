import { getOrInsert } from "../../../../common/src/maps.ts";
import { LogMap } from "./log-map.ts";
import { LogStarts } from "./log-starts.ts";
import { LogWriter, type WriterOptions } from "./log-writer.ts";
import type { LogKey } from "./range-header.ts";
import { Reclaimer, type Steps } from "./reclaimer.ts";
import type { Extent } from "./segment.ts";
import { SegmentReader } from "./segment-reader.ts";
import { type LogParts, Segments } from "./segments.ts";
import { type LogSignals, ShardLog, type ShardLogParts } from "./shard-log.ts";

/** Every shard's records, in segment files that all shards share. docs/storage.md describes it. */
export class RecordLog {
  readonly writer: LogWriter;
  readonly #segments: Segments;
  readonly #reclaimer: Reclaimer;
  readonly #shared: ShardLogParts;
  readonly #logs = new LogMap<ShardLog>();
  /** What was found at start, until its shard is opened. */
  #unopened = new LogMap<Extent[]>();

  constructor(parts: LogParts, options: WriterOptions) {
    const { database, transactions, folder, health } = parts;
    const reader = new SegmentReader(folder, health);
    this.#shared = { reader, starts: new LogStarts(database, transactions), health };
    this.#segments = new Segments(parts);
    this.writer = new LogWriter(this.#segments, health, options);
    this.#reclaimer = new Reclaimer(this.#segments, this.#logs, reader, folder);
    for (const { extents } of this.#segments.sealed) this.#keepUnopened(extents);
    this.#keepUnopened(this.unsealedExtents);
  }

  get logCount(): number {
    return this.#logs.size;
  }

  get sizeBytes(): number {
    return this.#segments.sizeBytes + this.writer.pendingBytes;
  }

  get unsealedExtents(): readonly Extent[] {
    return this.#segments.active?.segment.extents ?? [];
  }

  open(key: LogKey, signals: LogSignals): ShardLog {
    const log = new ShardLog(key, signals, this.#unopened.get(key) ?? [], this.#shared);
    this.#logs.set(key, log);
    return log;
  }

  drop(log: ShardLog): void {
    this.#logs.delete(log);
  }

  /** Records of a log that is not open count as unwanted, so open every shard's first. */
  *reclaim(wasteShare: number, nowMs: number): Steps {
    this.#unopened = new LogMap();
    // Dropping comes first, since on a full disk it is what makes room for the rest.
    yield* this.#reclaimer.reclaimSealed(wasteShare);
    const active = this.#segments.active?.segment;
    // A segment that is being written to just now will be full soon.
    if (
      active &&
      !this.writer.isWriting &&
      this.#reclaimer.isWorthSealing(active, wasteShare, nowMs)
    ) {
      this.#segments.seal();
      yield* this.#reclaimer.reclaimSealed(wasteShare);
    }
    for (const key of this.#shared.starts.keys()) {
      if (this.#logs.get(key) === undefined) this.#shared.starts.forget(key);
      yield;
    }
  }

  /** Leaves the next start nothing to scan. Not while a commit is under way. */
  seal(): void {
    this.#segments.seal();
  }

  close(): void {
    this.writer.close();
    this.#segments.close();
  }

  #keepUnopened(extents: readonly Extent[]): void {
    for (const extent of extents)
      getOrInsert(this.#unopened, extent, (): Extent[] => []).push(extent);
  }
}
