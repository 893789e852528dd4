/** What a workload asks of each shard. A `load` is in shards: 1 is all that one shard takes. */
import { evenRanges, type HashRange } from "../../../../common/src/hash-key.ts";
import {
  GET_RECORDS_MAX_BYTES,
  GET_RECORDS_MAX_RECORDS,
  SHARD_READ_BYTES_PER_SECOND,
  SHARD_READ_CALLS_PER_SECOND,
  SHARD_WRITE_BYTES_PER_SECOND,
  SHARD_WRITE_RECORDS_PER_SECOND,
} from "../../../../common/src/limits.ts";
import { formatShardId } from "../../../../common/src/shard-id.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import { type PlacedKey, UNNAMED } from "../workload/key-mix.ts";
import type { Readers } from "../workload/workload.ts";
import type { KeySpace, Part, PositionedKey } from "./key-space.ts";

/** Shares are sums of fractions, so a load of exactly one shard may come out a hair above it. */
const ROUNDING = 1e-9;
const KEYS_NAMED = 3;

export type Limit = "write-records" | "write-bytes" | "read-bytes" | "read-page";

export interface Demand {
  /** At the peak. */
  readonly recordsPerSecond: number;
  readonly space: KeySpace;
  /** An aggregate counts as one record, and so only the bytes matter. */
  readonly aggregates: boolean;
  readonly readers: Readers;
}

export interface Shard {
  readonly shardId: string;
  readonly range: HashRange;
}

export interface StreamLayout {
  /** In hash order. */
  readonly openShards: readonly Shard[];
  readonly maxRecordBytes: number;
  /** The stream places records itself, each on the next shard in turn. */
  readonly ignoresKeys: boolean;
}

export interface ShardDemand extends Shard, Part {
  readonly load: number;
  /** The one that it is nearest to. */
  readonly limit: Limit;
}

export interface KeyLoad extends PlacedKey {
  readonly share: number;
  readonly load: number;
}

/** Against whichever limit is reached first. */
export function loadOf(part: Part, demand: Demand): number {
  return Math.max(writeLoadOf(part, demand), readLoadOf(part, demand), pageLoadOf(part, demand));
}

function writeLoadOf(part: Part, demand: Demand): number {
  return Math.max(recordLoadOf(part, demand), byteLoadOf(part, demand));
}

export function recordLoadOf({ share }: Part, { recordsPerSecond, aggregates }: Demand): number {
  return aggregates ? 0 : (share * recordsPerSecond) / SHARD_WRITE_RECORDS_PER_SECOND;
}

export function byteLoadOf({ bytes }: Part, { recordsPerSecond }: Demand): number {
  return (bytes * recordsPerSecond) / SHARD_WRITE_BYTES_PER_SECOND;
}

export function readLoadOf({ bytes }: Part, { recordsPerSecond, readers }: Demand): number {
  return (bytes * recordsPerSecond * sharingReadLimit(readers)) / SHARD_READ_BYTES_PER_SECOND;
}

/** Each fan-out reader has a limit of its own, so they do not add up. */
export function sharingReadLimit({ count, fanOut }: Readers): number {
  return fanOut ? Math.min(count, 1) : count;
}

/** Of each shard's limit on GetRecords calls. It is the same at any rate and on any shard. */
export function callLoadOf({ count, pollMs, fanOut }: Readers): number {
  return fanOut ? 0 : (count * SECOND_MS) / pollMs / SHARD_READ_CALLS_PER_SECOND;
}

/** How many full pages gather between one reader's polls, each of which takes at most one. */
export function pageLoadOf({ share, bytes }: Part, demand: Demand): number {
  const { recordsPerSecond, aggregates, readers } = demand;
  if (readers.count === 0 || readers.fanOut) return 0;
  const pages = Math.max(
    aggregates ? 0 : share / GET_RECORDS_MAX_RECORDS,
    bytes / GET_RECORDS_MAX_BYTES,
  );
  return (pages * recordsPerSecond * readers.pollMs) / SECOND_MS;
}

export function limitOf(part: Part, demand: Demand): Limit {
  const load = loadOf(part, demand);
  if (exceeds(load, writeLoadOf(part, demand))) {
    return exceeds(load, readLoadOf(part, demand)) ? "read-page" : "read-bytes";
  }
  return byteLoadOf(part, demand) > recordLoadOf(part, demand) ? "write-bytes" : "write-records";
}

export function exceeds(load: number, limit = 1): boolean {
  return load > limit + ROUNDING;
}

export function shardsFor(load: number, loadPerShard = 1): number {
  return Math.max(1, Math.ceil(load / loadPerShard - ROUNDING));
}

/** The shards of a new stream. */
export function evenShards(count: number): Shard[] {
  return shardsOver(evenRanges(count));
}

export function shardsOver(ranges: readonly HashRange[]): Shard[] {
  return ranges.map((range, index) => ({ shardId: formatShardId(index), range }));
}

export function spreadOver(openShards: readonly Shard[], demand: Demand): ShardDemand[] {
  return openShards.map(({ shardId, range }) => {
    const part = demand.space.partIn(range);
    return { shardId, range, ...part, load: loadOf(part, demand), limit: limitOf(part, demand) };
  });
}

export function busiestOf<Each extends { readonly load: number }>(shards: readonly Each[]): Each {
  return shards.reduce((most, shard) => (exceeds(shard.load, most.load) ? shard : most));
}

export function heaviestKeysIn(range: HashRange, demand: Demand): KeyLoad[] {
  let heaviest: KeyLoad[] = [];
  for (const key of demand.space.keysIn(range)) {
    const isLight = loadOf(key, demand) <= (heaviest[KEYS_NAMED - 1]?.load ?? 0);
    if (isLight || key.of.key === UNNAMED) continue;
    heaviest = [...heaviest, keyLoadOf(key, demand)].sort(byLoad).slice(0, KEYS_NAMED);
  }
  return heaviest;
}

export function keyLoadOf(positioned: PositionedKey, demand: Demand): KeyLoad {
  const { key, explicitHashKey, share } = positioned.of;
  return { key, explicitHashKey, share, load: loadOf(positioned, demand) };
}

/** The highest first. */
export function byLoad(a: { readonly load: number }, b: { readonly load: number }): number {
  return b.load - a.load;
}
