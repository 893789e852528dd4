import type { Database } from "better-sqlite3";
import { checksumOf, verify } from "../checksum.ts";
import type { Health } from "../health.ts";
import type { SyncMarks } from "../sync-marks.ts";
import type { Transactions } from "../transactions.ts";
import type { Folder, GrowingFile } from "./folder.ts";
import { Segment, segmentIdOf } from "./segment.ts";
import { readExtents, writeIndex } from "./segment-index.ts";
import { rebuildIndex } from "./segment-reader.ts";
import { scanSegment } from "./segment-scan.ts";

/** What the parts of the log share. */
export interface LogParts {
  readonly database: Database;
  readonly transactions: Transactions;
  readonly health: Health;
  readonly folder: Folder;
  /** Only on disk. */
  readonly marks: SyncMarks | undefined;
}

/** The segment that takes new records. */
export interface ActiveSegment {
  readonly segment: Segment;
  readonly file: GrowingFile;
}

/** Inside a transaction. The size is null until the segment is sealed. */
export function saveSegment(database: Database, id: number, sizeBytes: number | null): void {
  const sum = checksumOf([id, sizeBytes ?? "active"]);
  database.prepare("REPLACE INTO segments VALUES (?, ?, ?)").run(id, sizeBytes, sum);
}

/**
 * The files that make up the log. A file is part of it from the commit that lists it in the
 * database to the commit that takes it out, so a crash at any point leaves at most unlisted files.
 */
export class Segments {
  readonly sealed = new Set<Segment>();
  readonly #parts: LogParts;
  #active: ActiveSegment | undefined;
  #sealedBytes = 0;
  #lastId: number;
  #unlisted: string[];

  constructor(parts: LogParts) {
    this.#parts = parts;
    const { database, folder, marks } = parts;
    const names = new Set(folder.names().filter((name) => segmentIdOf(name) !== undefined));
    const rows = database.prepare("SELECT * FROM segments ORDER BY id").raw().all();
    this.#lastId = [...names].reduce(
      (last, name) => Math.max(last, segmentIdOf(name) ?? 0),
      marks?.segment ?? 0,
    );
    let unsealed: Segment | undefined;
    for (const [id, sizeBytes, sum] of rows as [number, number | null, number][]) {
      verify("the list of segments", sum, [id, sizeBytes ?? "active"]);
      const segment = sizeBytes === null ? this.#scanActive(id) : this.#loadSealed(id, sizeBytes);
      if (sizeBytes === null) unsealed = segment;
      if (!names.delete(segment.logName)) parts.health.damaged(`${segment.logName} is missing`);
      names.delete(segment.indexName);
      this.#lastId = Math.max(this.#lastId, id);
    }
    this.#unlisted = [...names];
    if (unsealed === undefined) return;
    this.#active = { segment: unsealed, file: folder.open(unsealed.logName, unsealed.sizeBytes) };
    // Its last records may never have been acknowledged, but from now on they can be read.
    this.noteDurable();
  }

  get active(): ActiveSegment | undefined {
    return this.#active;
  }

  get sizeBytes(): number {
    return this.#sealedBytes + (this.#active?.segment.sizeBytes ?? 0);
  }

  /** It has no files yet. */
  newSegment(): Segment {
    return new Segment(++this.#lastId);
  }

  /** Seals the active segment, if there is one, and begins another. */
  begin(): ActiveSegment {
    const { database, folder, marks, transactions } = this.#parts;
    this.seal();
    const segment = this.newSegment();
    const file = folder.open(segment.logName);
    try {
      transactions.transaction(() => saveSegment(database, segment.id, null));
    } catch (error) {
      file.close();
      this.discard(segment);
      throw error;
    }
    this.#active = { segment, file };
    // Were that commit lost unnoticed, the next start would delete the file as unlisted.
    marks?.sync();
    return this.#active;
  }

  noteDurable(): void {
    const segment = this.#active?.segment;
    const { health, marks } = this.#parts;
    // The records are durable whether or not this can be noted.
    if (segment !== undefined) health.attempt(() => marks?.noteLog(segment.id, segment.sizeBytes));
  }

  /** Not while the active segment is being written to. */
  seal(): void {
    if (this.#active === undefined) return;
    const { segment, file } = this.#active;
    this.replace(undefined, segment);
    this.#active = undefined;
    file.close();
  }

  /** In one step, takes a sealed segment out, puts in one whose records are durable, or both. */
  replace(old: Segment | undefined, added: Segment | undefined): void {
    const { database, folder, health, transactions } = this.#parts;
    health.checkNotHalted();
    if (added !== undefined) writeIndex(folder, added);
    transactions.transaction(() => {
      if (old !== undefined) database.prepare("DELETE FROM segments WHERE id = ?").run(old.id);
      if (added !== undefined) saveSegment(database, added.id, added.sizeBytes);
    });
    if (old !== undefined) {
      this.sealed.delete(old);
      this.#sealedBytes -= old.sizeBytes;
      this.discard(old);
    }
    if (added !== undefined) {
      for (const extent of added.extents) extent.table = undefined;
      this.#addSealed(added);
    }
  }

  /** Leaves the files of a segment that is not listed to `removeUnlisted`. */
  discard({ logName, indexName }: Segment): void {
    this.#unlisted.push(logName, indexName);
  }

  *removeUnlisted(): Generator<Promise<void>> {
    // After a failed sync, a commit that seemed to fail may have listed one of them.
    this.#parts.health.checkNotHalted();
    for (const name of this.#unlisted.splice(0)) yield this.#parts.folder.remove(name);
  }

  close(): void {
    this.#active?.file.close();
    this.#active = undefined;
  }

  #addSealed(segment: Segment): void {
    this.sealed.add(segment);
    this.#sealedBytes += segment.sizeBytes;
  }

  #scanActive(id: number): Segment {
    const { folder, marks } = this.#parts;
    return scanSegment(folder, id, marks?.segment === id ? marks.segmentBytes : 0);
  }

  #loadSealed(id: number, sizeBytes: number): Segment {
    const { folder, health } = this.#parts;
    let segment = new Segment(id);
    segment.sizeBytes = sizeBytes;
    const extents = readExtents(folder, segment);
    if (extents === undefined) segment = rebuildIndex(folder, health, segment);
    else segment.extents = extents;
    this.#addSealed(segment);
    return segment;
  }
}
