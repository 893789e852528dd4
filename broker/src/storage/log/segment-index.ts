import { crc32 } from "node:zlib";
import type { Folder } from "./folder.ts";
import { RangeTable, ROW_BYTES } from "./range-table.ts";
import { Extent, type Segment } from "./segment.ts";

/*
 * A sealed segment's index repeats what its ranges' headers say, by shard. Little-endian:
 *
 *   extents (4) | a checked block of their summaries | a checked block with each one's table
 *   checked block: checksum, which starts from the segment's id (4) | bytes
 *   summary: stream (4) | shard (4) | first position (6) | end position (6) |
 *            last arrival, epoch ms (6) | size of its ranges (4) | number of its ranges (4)
 *   table: for each range, offset (4) | size (4) | end position (6) | arrival, epoch ms (6)
 */
const COUNT_BYTES = 4;
const CHECKSUM_BYTES = 4;
const SUMMARY_BYTES = 34;

/** Durable on return. The segment's extents must have their tables. */
export function writeIndex(folder: Folder, segment: Segment): void {
  const { extents } = segment;
  const bytes = Buffer.allocUnsafe(placeTables(extents));
  const finishBlock = (start: number, end: number): void => {
    bytes.writeUInt32LE(crc32(bytes.subarray(start + CHECKSUM_BYTES, end), segment.id), start);
  };
  let at = bytes.writeUInt32LE(extents.length) + CHECKSUM_BYTES;
  for (const extent of extents) {
    at = bytes.writeUInt32LE(extent.stream, at);
    at = bytes.writeUInt32LE(extent.shard, at);
    at = bytes.writeUIntLE(extent.firstPosition, at, 6);
    at = bytes.writeUIntLE(extent.endPosition, at, 6);
    at = bytes.writeUIntLE(extent.lastArrivalMs, at, 6);
    at = bytes.writeUInt32LE(extent.sizeBytes, at);
    at = bytes.writeUInt32LE(extent.rangeCount, at);
    const table = extent.table as RangeTable;
    finishBlock(extent.tableAt, table.encode(bytes, extent.tableAt + CHECKSUM_BYTES));
  }
  finishBlock(COUNT_BYTES, at);

  const file = folder.open(segment.indexName);
  try {
    file.append(bytes);
  } finally {
    file.close();
  }
}

/** Undefined if the index is damaged or missing. */
export function readExtents(folder: Folder, segment: Segment): Extent[] | undefined {
  const head = folder.read(segment.indexName, 0, COUNT_BYTES);
  const length = head.length === COUNT_BYTES ? head.readUInt32LE() * SUMMARY_BYTES : Infinity;
  // A summary is smaller than any range, so this bounds what a damaged count can allocate.
  const bytes = length <= segment.sizeBytes && readBlock(folder, segment, COUNT_BYTES, length);
  if (!bytes) return undefined;

  const extents: Extent[] = [];
  for (let at = 0; at < length; at += SUMMARY_BYTES) {
    const key = { stream: bytes.readUInt32LE(at), shard: bytes.readUInt32LE(at + 4) };
    const extent = new Extent(segment, key, bytes.readUIntLE(at + 8, 6));
    extent.endPosition = bytes.readUIntLE(at + 14, 6);
    extent.lastArrivalMs = bytes.readUIntLE(at + 20, 6);
    extent.sizeBytes = bytes.readUInt32LE(at + 26);
    extent.rangeCount = bytes.readUInt32LE(at + 30);
    extents.push(extent);
  }
  placeTables(extents);
  const sizeBytes = extents.reduce((sum, extent) => sum + extent.sizeBytes, 0);
  return sizeBytes === segment.sizeBytes ? extents : undefined;
}

/** Undefined if the index is damaged or missing. */
export function readTable(folder: Folder, extent: Extent): RangeTable | undefined {
  const bytes = readBlock(folder, extent.segment, extent.tableAt, extent.rangeCount * ROW_BYTES);
  return bytes && RangeTable.decode(bytes);
}

/** Returns the size of the index. */
function placeTables(extents: readonly Extent[]): number {
  let at = COUNT_BYTES + CHECKSUM_BYTES + extents.length * SUMMARY_BYTES;
  for (const extent of extents) {
    extent.tableAt = at;
    at += CHECKSUM_BYTES + extent.rangeCount * ROW_BYTES;
  }
  return at;
}

function readBlock(
  folder: Folder,
  segment: Segment,
  at: number,
  length: number,
): Buffer | undefined {
  const block = folder.read(segment.indexName, at, CHECKSUM_BYTES + length);
  if (block.length < CHECKSUM_BYTES + length) return undefined;
  const bytes = block.subarray(CHECKSUM_BYTES);
  return block.readUInt32LE() === crc32(bytes, segment.id) ? bytes : undefined;
}
