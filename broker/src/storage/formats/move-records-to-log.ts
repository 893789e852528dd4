import type { Database } from "better-sqlite3";
import { MIB } from "../../../../common/src/limits.ts";
import { formatShardId } from "../../../../common/src/shard-id.ts";
import { ByteList } from "../../kernel/byte-list.ts";
import { checksumOf, damage } from "../checksum.ts";
import { usedBytes } from "../database-space.ts";
import { verifyDocuments } from "../documents.ts";
import type { GrowingFile } from "../log/folder.ts";
import { LogMap } from "../log/log-map.ts";
import { readLogStarts } from "../log/log-starts.ts";
import { type Appendable, RangeBuffer } from "../log/range-buffer.ts";
import { HEADER_BYTES } from "../log/range-header.ts";
import { type Extent, Segment } from "../log/segment.ts";
import { writeIndex } from "../log/segment-index.ts";
import { saveSegment } from "../log/segments.ts";
import { readClock } from "../saved-clock.ts";
import {
  batchesOf,
  chunksOf,
  type DamagedEnd,
  journalOf,
  type OldRecords,
} from "./format-1-records.ts";
import type { Upgrade } from "./upgrade.ts";

const WRITE_BYTES = 4 * MIB;
/** A range's header and index row are larger than a record's old header. */
const GROWTH = 1.25;

interface MovedLog extends Appendable {
  /** For the operator. */
  readonly name: string;
  readonly startPosition: number;
  lastExtent?: Extent;
}

/**
 * Copies format 1's records into segments. Nothing lists those until the migration commits, so
 * until then the folder is still a whole one of format 1.
 */
export function moveRecordsToLog(database: Database, upgrade: Upgrade): void {
  const anyRecord = "SELECT 1 FROM chunks UNION ALL SELECT 1 FROM journal";
  if (database.prepare(anyRecord).get() === undefined) return;
  verifyDocuments(database);
  upgrade.clearFolder();
  const totalBytes = usedBytes(database);
  const [neededMiB, freeMiB] = [totalBytes * GROWTH, upgrade.freeBytes()].map((n) =>
    Math.ceil(n / MIB),
  ) as [number, number];
  if (freeMiB <= neededMiB) {
    throw new Error(
      `upgrading it to format 2 needs more than ${neededMiB} MiB free, and the disk has ${freeMiB} MiB. Nothing has been changed`,
    );
  }

  const mover = new Mover(database, upgrade);
  let [movedBytes, shownPercent] = [0, -1];
  try {
    for (const source of [chunksOf, journalOf]) {
      for (const records of source(database)) {
        const percent = 5 * Math.floor((20 * movedBytes) / totalBytes);
        if (percent > shownPercent)
          upgrade.onProgress(`Upgrading the data folder to format 2: ${percent}%`);
        shownPercent = percent;
        mover.move(records);
        movedBytes += records.bytes.length;
      }
    }
    mover.finish();
  } catch (error) {
    mover.close();
    upgrade.clearFolder();
    throw error;
  }
  keepJournalTime(database);
  upgrade.onProgress("Upgrading the data folder to format 2: removing the old copy");
}

/** In format 1, a commit that only added to the journal left its time there. */
function keepJournalTime(database: Database): void {
  const { nowMs: savedMs, offsetMs } = readClock(database);
  const last = database.prepare("SELECT now_ms FROM journal ORDER BY rowid DESC").pluck().get();
  const nowMs = Math.max(savedMs, (last as number | undefined) ?? 0);
  database
    .prepare("UPDATE clock SET now_ms = ?, checksum = ?")
    .run(nowMs, checksumOf([nowMs, offsetMs]));
}

class Mover {
  readonly #database: Database;
  readonly #upgrade: Upgrade;
  readonly #logs = new LogMap<MovedLog>();
  readonly #buffer = new RangeBuffer<MovedLog>();
  #segment = new Segment(1);
  #file: GrowingFile | undefined;

  constructor(database: Database, upgrade: Upgrade) {
    this.#database = database;
    this.#upgrade = upgrade;
    const startOf = readLogStarts(database);
    const shards = database.prepare(`
      SELECT shard.stream, shard.id, owner.body ->> 'name' FROM documents AS shard
      LEFT JOIN documents AS owner ON owner.stream = shard.stream AND owner.kind = 'stream'
      WHERE shard.kind = 'shard'`);
    for (const [stream, id, streamName] of shards.raw().all() as [number, string, string][]) {
      const key = { stream, shard: Number(id) };
      const log = {
        ...key,
        name: `${formatShardId(key.shard)} in ${streamName}`,
        startPosition: startOf(key),
        appendedEnd: 0,
        appendedArrivalMs: 0,
        openRange: undefined,
      };
      this.#logs.set(key, log);
    }
  }

  /** Passes over what was deleted or trimmed, and over journal records that are in a chunk too. */
  move(records: OldRecords): void {
    const log = this.#logs.get(records);
    if (log === undefined) return;
    if (records.damaged === undefined) this.#addSound(log, records);
    else this.#addDamaged(log, records.bytes, records.damaged);
    if (this.#buffer.sizeBytes >= WRITE_BYTES) this.#write();
    if (this.#segment.sizeBytes >= this.#upgrade.segmentBytes) this.#seal();
  }

  finish(): void {
    if (this.#buffer.sizeBytes > 0) this.#write();
    if (this.#segment.sizeBytes > 0) this.#seal();
  }

  close(): void {
    this.#file?.close();
    this.#file = undefined;
  }

  #addSound(log: MovedLog, { firstPosition, bytes }: OldRecords): void {
    let position = firstPosition;
    for (const batch of batchesOf(bytes)) {
      const next = Math.max(log.startPosition, log.appendedEnd);
      if (position > next) throw damage("records are missing");
      if (position + batch.data.length > next) {
        log.appendedEnd = position;
        this.#buffer.add(batch, Array(batch.data.length).fill(log), batch);
      }
      position += batch.data.length;
    }
  }

  /**
   * Damaged records keep their positions, in ranges that fail their checksums. So they spoil the
   * same reads as before, and no others. The first holds the old bytes, for whoever wants to salvage them.
   */
  #addDamaged(log: MovedLog, bytes: Buffer, { endPosition, lastArrivalMs }: DamagedEnd): void {
    const next = Math.max(log.startPosition, log.appendedEnd);
    if (endPosition <= next) return;
    log.appendedEnd = next;
    const empty = Array<undefined>(endPosition - next).fill(undefined);
    const batch = { keys: ByteList.of(empty), data: ByteList.of([bytes, ...empty.slice(1)]) };
    const buffer = this.#buffer;
    const soundCount = buffer.ranges.length;
    buffer.add(batch, Array(empty.length).fill(log), {
      arrivalMs: lastArrivalMs,
      encrypted: false,
    });
    for (const { offset } of buffer.ranges.slice(soundCount)) {
      (buffer.bytes[offset + HEADER_BYTES] as number) ^= 1;
    }
    const arrival = new Date(lastArrivalMs).toISOString();
    this.#upgrade.onProgress(
      `Damaged records of ${log.name} stay unreadable: ${empty.length}, up to ${arrival}`,
    );
  }

  #write(): void {
    this.#file ??= this.#upgrade.folder.open(this.#segment.logName);
    this.#file.append(this.#buffer.bytes);
    for (const range of this.#buffer.ranges) {
      range.log.lastExtent = this.#segment.addRange(range, range.log.lastExtent);
    }
    this.#buffer.clear();
  }

  #seal(): void {
    const segment = this.#segment;
    this.close();
    writeIndex(this.#upgrade.folder, segment);
    saveSegment(this.#database, segment.id, segment.sizeBytes);
    for (const extent of segment.extents) extent.table = undefined;
    this.#segment = new Segment(segment.id + 1);
  }
}
