import type { HashRange } from "../../../../common/src/hash-key.ts";
import type { ShardMap } from "../../../../common/src/shard-map.ts";

/** In place of a key, for a point that stands in for many light ones. No real key is empty. */
export const UNNAMED = "";

export interface PlacedKey {
  readonly key: string;
  /** In decimal. It chooses the shard in place of the key. */
  readonly explicitHashKey?: string | undefined;
  /** The key's `hashPrefixOf`, if it is at hand. */
  readonly hashPrefix?: number;
}

export interface KeyShare extends PlacedKey {
  /** Of all the records, from 0 to 1. */
  readonly share: number;
  /** The mean of data plus key. */
  readonly recordBytes: number;
}

/** Which partition keys a workload's records carry, and how large each key's records are. */
export interface KeyMix {
  /** The keys that recur. */
  readonly keys: readonly KeyShare[];
  /** The records that each have a new key, and so cover the hash space evenly. */
  readonly unique: Omit<KeyShare, keyof PlacedKey>;
}

/** The keys and sizes of a workload's records, both in sum and one by one. */
export interface Traffic {
  readonly description: string;
  readonly mix: KeyMix;
  /** Of data. */
  readonly size: { readonly from: number; readonly to: number };
  /** By its place in the run. Every run has the same records. */
  recordAt(index: number): TrafficRecord;
}

export interface TrafficRecord extends PlacedKey {
  readonly dataBytes: number;
  /** Data plus key. */
  readonly sizeBytes: number;
}

export function shardOf<Shard extends { readonly range: HashRange }>(
  { key, explicitHashKey, hashPrefix }: PlacedKey,
  shards: ShardMap<Shard>,
): Shard {
  if (explicitHashKey === undefined) return shards.forPartitionKey(key, hashPrefix);
  return shards.forHashKey(BigInt(explicitHashKey));
}

export function meanRecordBytes({ keys, unique }: KeyMix): number {
  return keys.reduce(
    (bytes, { share, recordBytes }) => bytes + share * recordBytes,
    unique.share * unique.recordBytes,
  );
}

/** What a stream that places records itself makes of the mix. */
export function ignoringKeys(mix: KeyMix): KeyMix {
  return { keys: [], unique: { share: 1, recordBytes: meanRecordBytes(mix) } };
}

/**
 * From 0 to 1. Multiples of an irrational number cover that span evenly from the first few on, so
 * drawing with them gives each key its share even in a short run.
 */
export function evenDraw(index: number, step = (Math.sqrt(5) - 1) / 2): number {
  return (index * step) % 1;
}
