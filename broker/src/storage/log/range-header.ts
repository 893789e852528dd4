import { crc32 } from "node:zlib";
import type { ByteView } from "../../../../common/src/byte-view.ts";

/*
 * A segment is record ranges end to end, and each begins with this, little-endian:
 *
 *   checksum of the rest of the header (4) | checksum of the body (4) | size with the header (4) |
 *   stream (4) | shard (4) | first position (6) | arrival, epoch ms (6) | records (2) | flags (2)
 *
 * Sizes are in bytes, and checksums are CRC-32. The only flag, 1, says that the stream was encrypted.
 * A sequence number is worked out from the shard, the position and the arrival, and is not stored.
 */
export const HEADER_BYTES = 36;
const BODY_CHECKSUM_AT = 4;
const SIZE_AT = 8;
const STREAM_AT = 12;
const SHARD_AT = 16;
const POSITION_AT = 20;
const ARRIVAL_AT = 26;
const COUNT_AT = 32;
const FLAGS_AT = 34;
const ENCRYPTED = 1;

/** Names a shard's log: its stream's serial number and its own index. */
export interface LogKey {
  readonly stream: number;
  readonly shard: number;
}

/** What the records of one call have in common. */
export interface Stamp {
  readonly arrivalMs: number;
  readonly encrypted: boolean;
}

export interface RangeHeader extends LogKey, Stamp {
  /** With the header. */
  readonly sizeBytes: number;
  readonly firstPosition: number;
  readonly count: number;
}

/** The body must be in place already. */
export function writeHeader(target: ByteView, at: number, header: RangeHeader): void {
  const { view } = target;
  view.setUint32(
    at + BODY_CHECKSUM_AT,
    crc32Of(target, at + HEADER_BYTES, at + header.sizeBytes),
    true,
  );
  view.setUint32(at + SIZE_AT, header.sizeBytes, true);
  view.setUint32(at + STREAM_AT, header.stream, true);
  view.setUint32(at + SHARD_AT, header.shard, true);
  setUint48(view, at + POSITION_AT, header.firstPosition);
  setUint48(view, at + ARRIVAL_AT, header.arrivalMs);
  view.setUint16(at + COUNT_AT, header.count, true);
  view.setUint16(at + FLAGS_AT, header.encrypted ? ENCRYPTED : 0, true);
  view.setUint32(at, headerChecksum(target, at), true);
}

/** Undefined unless a sound header is there. */
export function readHeader(source: ByteView, at: number): RangeHeader | undefined {
  const { bytes, view } = source;
  if (at + HEADER_BYTES > bytes.length) return undefined;
  if (view.getUint32(at, true) !== headerChecksum(source, at)) return undefined;
  return {
    stream: view.getUint32(at + STREAM_AT, true),
    shard: view.getUint32(at + SHARD_AT, true),
    arrivalMs: getUint48(view, at + ARRIVAL_AT),
    encrypted: view.getUint16(at + FLAGS_AT, true) === ENCRYPTED,
    sizeBytes: view.getUint32(at + SIZE_AT, true),
    firstPosition: getUint48(view, at + POSITION_AT),
    count: view.getUint16(at + COUNT_AT, true),
  };
}

export function hasSoundBody(source: ByteView, at: number, { sizeBytes }: RangeHeader): boolean {
  return (
    at + sizeBytes <= source.bytes.length &&
    source.view.getUint32(at + BODY_CHECKSUM_AT, true) ===
      crc32Of(source, at + HEADER_BYTES, at + sizeBytes)
  );
}

function crc32Of(source: ByteView, start: number, end: number): number {
  return crc32(source.part(start, end));
}

function headerChecksum(source: ByteView, at: number): number {
  return crc32Of(source, at + BODY_CHECKSUM_AT, at + HEADER_BYTES);
}

function setUint48(view: DataView, at: number, value: number): void {
  view.setUint32(at, value, true);
  view.setUint16(at + 4, value / 2 ** 32, true);
}

function getUint48(view: DataView, at: number): number {
  const high = view.getUint16(at + 4, true);
  // Multiplying would make even a small number a float, which V8 keeps in an object of its own.
  return high === 0 ? view.getUint32(at, true) : view.getUint32(at, true) + high * 2 ** 32;
}
