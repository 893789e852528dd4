import { type HashRange, MAX_HASH_KEY } from "../../../common/src/hash-key.ts";
import { MAX_SHARDS } from "../lab/analysis/advice.ts";
import {
  type Demand,
  evenShards,
  loadOf,
  type Shard,
  shardsFor,
  shardsOver,
} from "../lab/analysis/demand.ts";
import { splitPoints } from "../lab/analysis/split-points.ts";

const WHOLE_SPACE = { start: 0n, end: MAX_HASH_KEY };
/** Traffic with bursts may need shards that are this lightly loaded. */
const LIGHTEST_LOAD = 0.05;
/** Counts of shards that differ by less than this share are not told apart. */
const PRECISION = 0.002;
/** Each equal count that is tried is this much higher than the last, and at least one. */
const EQUAL_GROWTH = 1.04;

export interface Fewest {
  readonly shards: number;
  /** Where to split a stream of one shard. */
  readonly splitPoints: readonly bigint[];
  /** A count of equal shards that passes too, if one was found. */
  readonly equalShards: number | undefined;
}

/**
 * Undefined if no layout passes. `maxLoad` is a bound on each shard's load that is known beforehand,
 * and `known` is a count of equal shards that is known to pass.
 */
export function fewestShards(
  demand: Demand,
  { maxLoad, known }: { maxLoad: number; known: number | undefined },
  passes: (shards: readonly Shard[]) => boolean,
): Fewest | undefined {
  const points = fewestPoints(demand, maxLoad, passes);
  if (known !== undefined && (points === undefined || points.length >= known)) {
    const splitPoints = evenShards(known).map(({ range }) => range.start);
    return { shards: known, splitPoints: splitPoints.slice(1), equalShards: known };
  }
  if (points === undefined) return undefined;
  const shards = points.length + 1;
  const equalShards = equalShardsBetween(shards, known ?? MAX_SHARDS, passes) ?? known;
  return { shards, splitPoints: points, equalShards };
}

/** Packs the hash space into parts of at most some load, and seeks the highest load that passes. */
function fewestPoints(
  demand: Demand,
  maxLoad: number,
  passes: (shards: readonly Shard[]) => boolean,
): bigint[] | undefined {
  const streamLoad = loadOf(demand.space.whole, demand);
  let [low, high] = [
    Math.max(LIGHTEST_LOAD, streamLoad / MAX_SHARDS),
    Math.min(maxLoad, streamLoad),
  ];
  let best: bigint[] | undefined;
  const attempt = (load: number): void => {
    const points = splitPoints(WHOLE_SPACE, demand.space.keys, demand, load);
    if (points.length >= MAX_SHARDS) low = load;
    else if (passes(shardsOver(rangesOf(points)))) [best, low] = [points, load];
    else high = load;
  };
  if (shardsFor(streamLoad, high) > MAX_SHARDS) return undefined;
  attempt(high);
  // The answer is often at exactly the limit, which halving would only come near.
  if (low < 1 && high > 1) attempt(1);
  while (high / low > 1 + PRECISION) attempt(Math.sqrt(low * high));
  return best;
}

function equalShardsBetween(
  least: number,
  most: number,
  passes: (shards: readonly Shard[]) => boolean,
): number | undefined {
  for (
    let count = least;
    count <= most;
    count = Math.max(count + 1, Math.floor(count * EQUAL_GROWTH))
  ) {
    if (passes(evenShards(count))) return count;
  }
  return undefined;
}

function rangesOf(points: readonly bigint[]): HashRange[] {
  return [0n, ...points].map((start, index) => ({
    start,
    end: (points[index] ?? MAX_HASH_KEY + 1n) - 1n,
  }));
}
