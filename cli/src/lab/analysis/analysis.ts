import { type Advice, advise, type Freedom } from "./advice.ts";
import { harmlessLoadOf } from "./collisions.ts";
import {
  busiestOf,
  callLoadOf,
  type Demand,
  exceeds,
  type Limit,
  readLoadOf,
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
  /** A lower rate, if pollers can be refused above it for each other's large pages. */
  readonly readersCollideAbove?: number | undefined;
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
  const recordsPerSecond = roundedDown(demand.recordsPerSecond / load);
  const bytesPerSecond = Math.round(recordsPerSecond * demand.space.whole.bytes);
  const readLoad = shards.reduce((most, shard) => Math.max(most, readLoadOf(shard, demand)), 0);
  const harmless = roundedDown(
    (demand.recordsPerSecond * harmlessLoadOf(demand.readers)) / readLoad,
  );
  const readersCollideAbove = harmless < recordsPerSecond ? harmless : undefined;
  return { recordsPerSecond, bytesPerSecond, limit, shardId, readersCollideAbove };
}

function roundedDown(rate: number): number {
  // A rate that is whole must not lose a record to rounding.
  const exact = rate + 1e-6;
  return exact < 10 ? Math.floor(exact * 10) / 10 : Math.floor(exact);
}

export function withAdvice(analysis: Analysis, freedom: Freedom): AdvisedAnalysis {
  return { ...analysis, advice: advise(analysis.shards, analysis.demand, freedom) };
}
