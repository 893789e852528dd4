import { type Advice, advise, type Freedom } from "./advice.ts";
import {
  busiestOf,
  callLoadOf,
  type Demand,
  exceeds,
  type Limit,
  type Shard,
  type ShardDemand,
  spreadOver,
} from "./demand.ts";
import { type Lasting, lastingOf } from "./lasting.ts";
import type { Pattern } from "./pattern.ts";

/** The highest steady rate of this workload at which no shard is over a limit. */
export interface Sustainable {
  readonly recordsPerSecond: number;
  readonly bytesPerSecond: number;
  /** What any more would exceed, and where. The rate is 0 for `read-calls`, which no rate changes. */
  readonly limit: Limit | "read-calls";
  readonly shardId: string;
}

/** What follows from a workload and the limits, whatever a run showed. */
export interface Analysis {
  readonly demand: Demand;
  readonly shards: readonly ShardDemand[];
  readonly sustainable: Sustainable;
  readonly lasting: Lasting;
  readonly hasRealTiming: boolean;
}

export interface AdvisedAnalysis extends Analysis {
  readonly advice: Advice;
}

/** `openShards` is in hash order. */
export function analyse(openShards: readonly Shard[], pattern: Pattern): Analysis {
  const { demand, throttledInBursts } = pattern;
  const shards = spreadOver(openShards, demand);
  return {
    demand,
    shards,
    sustainable: sustainableOf(shards, demand),
    lasting: lastingOf(shards, pattern),
    hasRealTiming: throttledInBursts !== undefined,
  };
}

function sustainableOf(shards: readonly ShardDemand[], demand: Demand): Sustainable {
  const { load, limit, shardId } = busiestOf(shards);
  if (exceeds(callLoadOf(demand.readers))) {
    return { recordsPerSecond: 0, bytesPerSecond: 0, limit: "read-calls", shardId };
  }
  // A rate that is whole must not lose a record to rounding.
  const exactRate = demand.recordsPerSecond / load + 1e-6;
  const recordsPerSecond = exactRate < 10 ? Math.floor(exactRate * 10) / 10 : Math.floor(exactRate);
  const bytesPerSecond = Math.round(recordsPerSecond * demand.space.whole.bytes);
  return { recordsPerSecond, bytesPerSecond, limit, shardId };
}

export function withAdvice(analysis: Analysis, freedom: Freedom): AdvisedAnalysis {
  return { ...analysis, advice: advise(analysis.shards, analysis.demand, freedom) };
}
