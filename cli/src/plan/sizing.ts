/** How many shards the peak needs by each limit, if keys spread evenly. */
import {
  DEFAULT_MAX_RECORD_BYTES,
  SHARD_READ_BYTES_PER_SECOND,
  SHARD_READ_CALLS_PER_SECOND,
  SHARD_WRITE_BYTES_PER_SECOND,
  SHARD_WRITE_RECORDS_PER_SECOND,
} from "../../../common/src/limits.ts";
import { SECOND_MS } from "../../../common/src/time.ts";
import { duration, plural } from "../format.ts";
import {
  byteLoadOf,
  type Demand,
  type Limit,
  limitOf,
  loadOf,
  readLoadOf,
  recordLoadOf,
  shardsFor,
} from "../lab/analysis/demand.ts";

export interface Need {
  readonly name: Limit;
  readonly perSecond: number;
  readonly perShard: number;
  /** The fewest that this limit allows. */
  readonly shards: number;
}

export interface Sizing {
  /** With the headroom. */
  readonly shards: number;
  readonly minimumShards: number;
  readonly limitedBy: Limit;
  readonly limits: readonly Need[];
  readonly notes: readonly string[];
}

export function sizingOf(demand: Demand, headroom: number, largestBytes: number): Sizing {
  const { whole } = demand.space;
  const load = loadOf(whole, demand);
  const limitedBy = limitOf(whole, demand);
  const need = (name: Limit, load: number, perShard: number): Need => ({
    name,
    perSecond: Number((load * perShard).toPrecision(12)),
    perShard,
    shards: shardsFor(load),
  });
  const notes = notesOn(demand, headroom);
  if (largestBytes > DEFAULT_MAX_RECORD_BYTES) {
    notes.push("Records over 1 MiB need the stream's maximum record size raised.");
  }
  return {
    shards: shardsFor(load, 1 - headroom),
    minimumShards: shardsFor(load),
    limitedBy,
    limits: [
      need("write-records", recordLoadOf(whole, demand), SHARD_WRITE_RECORDS_PER_SECOND),
      need("write-bytes", byteLoadOf(whole, demand), SHARD_WRITE_BYTES_PER_SECOND),
      need("read-bytes", readLoadOf(whole, demand), SHARD_READ_BYTES_PER_SECOND),
      ...(limitedBy === "read-page"
        ? [need(limitedBy, load, SECOND_MS / demand.readers.pollMs)]
        : []),
    ],
    notes,
  };
}

function notesOn(demand: Demand, headroom: number): string[] {
  const { readers, space } = demand;
  const shardsWith = (change: Partial<Demand>): number =>
    shardsFor(loadOf(space.whole, { ...demand, ...change }), 1 - headroom);
  const notes: string[] = [];
  const withFanOut = shardsWith({ readers: { ...readers, fanOut: true } });
  if (withFanOut < shardsWith({})) {
    notes.push(`With enhanced fan-out, ${plural(withFanOut, "shard")} would do.`);
  }
  if (!readers.fanOut && readers.count > 1) {
    const everyMs = (readers.count * SECOND_MS) / SHARD_READ_CALLS_PER_SECOND;
    notes.push(
      `The readers share 5 reads a second on each shard, however many shards there are, so each may poll once in ${duration(everyMs)}.`,
    );
  }
  const aggregated = shardsWith({ aggregates: true });
  if (aggregated <= shardsWith({}) / 2) {
    notes.push(
      `The records are small. Packed into aggregates, they could fit in as few as ${plural(aggregated, "shard")}.`,
    );
  }
  return notes;
}
