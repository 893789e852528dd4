import type { Database } from "better-sqlite3";
import { ByteView } from "../../../../common/src/byte-view.ts";
import { ByteList } from "../../kernel/byte-list.ts";
import { damage, isSound, verify } from "../checksum.ts";
import type { RecordBatch } from "../log/range-buffer.ts";
import type { LogKey, Stamp } from "../log/range-header.ts";

/*
 * Format 1 kept records in the database, little-endian. A row of `chunks` is one shard's records
 * end to end. A row of `journal`, which has the newest, is sections end to end.
 *
 *   record:  data length (3) | flags (1) | key length (2) | arrival, epoch ms (6) | key | data
 *   section: stream (4) | shard (4) | length of its records (4) | first position (6) | records
 */
const RECORD_HEADER_BYTES = 12;
const SECTION_HEADER_BYTES = 18;

/** Consecutive records of one shard. */
export interface OldRecords extends LogKey {
  readonly firstPosition: number;
  readonly bytes: Buffer;
  /** Set if the records are damaged. This and the shard are then all that can be trusted. */
  readonly damaged?: DamagedEnd;
}

export interface DamagedEnd {
  readonly endPosition: number;
  readonly lastArrivalMs: number;
}

export interface OldBatch extends RecordBatch, Stamp {}

type Chunk = [
  row: number,
  stream: number,
  shard: number,
  firstPosition: number,
  endPosition: number,
  lastArrivalMs: number,
  checksum: number,
  records: Buffer,
];

/** Oldest first. It goes by the table, since nothing has checked a large store's index. */
export function* chunksOf(database: Database): Generator<OldRecords> {
  const inIndex = database.prepare(`
    SELECT 1 FROM chunks INDEXED BY chunks_in_order
    WHERE stream = ? AND shard = ? AND end_position = ? AND last_arrival_ms = ? AND rowid = ?`);
  const next = database.prepare("SELECT rowid, * FROM chunks WHERE rowid > ? ORDER BY rowid").raw();
  for (
    let row = next.get(0) as Chunk | undefined;
    row;
    row = next.get(row[0]) as Chunk | undefined
  ) {
    const [id, stream, shard, firstPosition, endPosition, lastArrivalMs, sum, bytes] = row;
    if (isSound(sum, [stream, shard, firstPosition, endPosition, lastArrivalMs], bytes)) {
      yield { stream, shard, firstPosition, bytes };
    } else if (inIndex.get(stream, shard, endPosition, lastArrivalMs, id) === undefined) {
      // Without a second copy that agrees, nothing tells which positions have been used.
      throw damage("wrong checksum on stored records whose place is unknown");
    } else {
      const damaged = { endPosition, lastArrivalMs };
      yield { stream, shard, firstPosition, bytes: Buffer.from(bytes), damaged };
    }
  }
}

export function* journalOf(database: Database): Generator<OldRecords> {
  const rows = database.prepare("SELECT * FROM journal ORDER BY rowid").raw().all();
  for (const [nowMs, sum, row] of rows as [number, number, Buffer][]) {
    verify("the newest records", sum, [nowMs], row);
    for (let at = 0; at < row.length; ) {
      const start = at + SECTION_HEADER_BYTES;
      const end = start + row.readUInt32LE(at + 8);
      const [stream, shard] = [row.readUInt32LE(at), row.readUInt32LE(at + 4)];
      yield {
        stream,
        shard,
        firstPosition: row.readUIntLE(at + 12, 6),
        bytes: row.subarray(start, end),
      };
      at = end;
    }
  }
}

/** Splits the records wherever their arrival time or encryption changes. */
export function* batchesOf(bytes: Buffer): Generator<OldBatch> {
  const source = new ByteView(bytes);
  const arrivalAt = (at: number): number => bytes.readUIntLE(at + 6, 6);
  for (let at = 0; at < bytes.length; ) {
    const [arrivalMs, flags] = [arrivalAt(at), bytes[at + 3]];
    const [keys, data]: [number[], number[]] = [[], []];
    while (at < bytes.length && arrivalAt(at) === arrivalMs && bytes[at + 3] === flags) {
      const keyStart = at + RECORD_HEADER_BYTES;
      const dataStart = keyStart + bytes.readUInt16LE(at + 4);
      at = dataStart + bytes.readUIntLE(at, 3);
      keys.push(keyStart, dataStart);
      data.push(dataStart, at);
    }
    const encrypted = flags === 1;
    yield {
      keys: new ByteList(source, keys),
      data: new ByteList(source, data),
      arrivalMs,
      encrypted,
    };
  }
}
