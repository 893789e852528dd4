import { KIB, MIB } from "../limits.ts";
import { getOrInsert } from "../maps.ts";

/** Smaller buffers are quick to get anyway. */
export const MIN_POOLED_BYTES = 16 * KIB;
const MAX_SPARE_BYTES = 24 * MIB;

/** By capacity, which is a power of two. */
const spares = new Map<number, ArrayBufferLike[]>();
const lent = new WeakSet<ArrayBufferLike>();
let spareBytes = 0;

/**
 * Does what `Buffer.allocUnsafe` does. Fresh memory costs a page fault for every 4 KiB, which takes
 * several times as long as filling it, so this uses memory that has been given back.
 */
export function takeBuffer(length: number): Buffer {
  if (length < MIN_POOLED_BYTES) return Buffer.allocUnsafe(length);
  const capacity = 2 ** (32 - Math.clz32(length - 1));
  const spare = spares.get(capacity)?.pop();
  if (spare !== undefined) spareBytes -= capacity;
  const memory = spare ?? Buffer.allocUnsafeSlow(capacity).buffer;
  lent.add(memory);
  return Buffer.from(memory, 0, length);
}

/** Only once nothing will read it again. Never to give one back is harmless. */
export function giveBack({ buffer: memory }: Buffer): void {
  const capacity = memory.byteLength;
  if (!lent.delete(memory) || spareBytes + capacity > MAX_SPARE_BYTES) return;
  spareBytes += capacity;
  getOrInsert(spares, capacity, (): ArrayBufferLike[] => []).push(memory);
}
