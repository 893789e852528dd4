import {
  byteLoadOf,
  callLoadOf,
  exceeds,
  pageLoadOf,
  readLoadOf,
  recordLoadOf,
  type ShardDemand,
} from "./demand.ts";
import type { Pattern } from "./pattern.ts";
import { NO_BIAS } from "./size-bias.ts";

/** What would happen if each rate lasted, so that a shard's burst hid nothing. */
export interface Lasting {
  /** The share of records. */
  readonly throttled: number;
  /** The share of GetRecords calls. */
  readonly throttledReads: number;
  /** Some shard gives its readers less than it accepts, so their lag has no bound. */
  readonly readersFallBehind: boolean;
}

export function lastingOf(shards: readonly ShardDemand[], pattern: Pattern): Lasting {
  const { demand, levels, sizeBias, collisions } = pattern;
  const { throttledInBursts = 0, throttledPolls = 0 } = pattern;
  const totalMs = levels.reduce((sum, { durationMs }) => sum + durationMs, 0);
  const records = levels.reduce((sum, { rate, durationMs }) => sum + rate * durationMs, 0);
  const callLoad = callLoadOf(demand.readers);
  let [throttled, throttledReads, readersFallBehind] = [0, 0, false];
  for (const shard of shards) {
    const readLoad = readLoadOf(shard, demand);
    if (!exceeds(Math.max(shard.load, callLoad)) && !collisions?.at(readLoad).refused) continue;
    const recordLoad = recordLoadOf(shard, demand);
    const byteLoad = byteLoadOf(shard, demand);
    const bias = (byteLoad > recordLoad && sizeBias?.of(shard.range, shards.length)) || NO_BIAS;
    let meanOfPeak = 0;
    for (const { rate, durationMs } of levels) {
      const ofPeak = rate / (demand.recordsPerSecond || 1);
      const writeLoad = Math.max(recordLoad, byteLoad) * ofPeak;
      const refused = excessOf(writeLoad);
      if (refused > 0) throttled += refused * bias(writeLoad) * shard.share * rate * durationMs;
      const acceptedOfPeak = ofPeak * (1 - refused);
      const overLimit = excessOf(Math.max(readLoad * acceptedOfPeak, callLoad));
      const colliding = collisions?.at(readLoad * acceptedOfPeak).refused ?? 0;
      throttledReads += Math.max(overLimit, colliding) * durationMs;
      meanOfPeak += (acceptedOfPeak * durationMs) / totalMs;
    }
    readersFallBehind ||= exceeds(Math.max(readLoad, pageLoadOf(shard, demand)) * meanOfPeak);
  }
  return {
    throttled: Math.max(throttled / (records || 1), throttledInBursts),
    throttledReads: Math.max(throttledReads / totalMs / shards.length, throttledPolls),
    readersFallBehind,
  };
}

/** The share of a load that is over the limit. */
function excessOf(load: number): number {
  return exceeds(load) ? 1 - 1 / load : 0;
}
