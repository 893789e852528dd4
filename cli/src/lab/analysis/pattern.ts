import type { PeakRates } from "../../../../common/src/peak-rates.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import type { Outcome } from "../outcome.ts";
import { ignoringKeys, type KeyMix } from "../workload/key-mix.ts";
import { type Level, Profile } from "../workload/profile.ts";
import { SEND_EVERY_MS } from "../workload/schedule.ts";
import type { Workload } from "../workload/workload.ts";
import { Collisions } from "./collisions.ts";
import type { Demand } from "./demand.ts";
import { KeySpace } from "./key-space.ts";
import { SizeBias } from "./size-bias.ts";

/** What an aggregate adds to each record: its tags, its lengths and the index of its key. */
const AGGREGATE_FRAME_BYTES = 8;
const KEY_FRAME_BYTES = 2;

/** A demand, and how it varies over a run. */
export interface Pattern {
  readonly demand: Demand;
  readonly levels: readonly Level[];
  readonly sizeBias?: SizeBias | undefined;
  /** For pollers that are modelled. */
  readonly collisions?: Collisions | undefined;
  /** For real ones: the share of their calls that AWS's limits refuse. */
  readonly throttledPolls?: number | undefined;
  /** For real timing, which has bursts: the share of records that AWS's limits refuse in them. */
  readonly throttledInBursts?: number | undefined;
}

/** For a replay, it lacks what only a simulation can tell. `withBursts` adds that. */
export function patternOf(workload: Workload, ignoresKeys: boolean): Pattern {
  const { schedule, traffic, aggregates, readers, retryForMs } = workload;
  const meanRate = (schedule.total * SECOND_MS) / Math.max(schedule.durationMs, SECOND_MS);
  const isProfile = schedule instanceof Profile;
  const recordsPerSecond = isProfile ? schedule.peakRate : meanRate;
  const mix = aggregates ? aggregated(traffic.mix, recordsPerSecond) : traffic.mix;
  const space = new KeySpace(ignoresKeys ? ignoringKeys(mix) : mix);
  const demand = { recordsPerSecond, space, aggregates, readers };
  const collisions = Collisions.among(readers);
  if (!isProfile) return { demand, collisions, levels: steadyAt(meanRate) };
  if (retryForMs > 0) {
    // A backlog evens out the peaks, but nothing drains it if the mean is too high.
    const rate = (schedule.recordsBefore(schedule.durationMs) * SECOND_MS) / schedule.durationMs;
    return { demand, collisions, levels: steadyAt(rate) };
  }
  const sizeBias = aggregates ? undefined : new SizeBias(traffic, ignoresKeys);
  return { demand, collisions, levels: schedule.levels(), sizeBias };
}

/** `simulate` is called only for a replay. */
export function withBursts(
  pattern: Pattern,
  { schedule }: Workload,
  simulate: () => Pick<Outcome, "total">,
): Pattern {
  if (schedule instanceof Profile) return pattern;
  const { total } = simulate();
  const wasRefused = total.throttled > 0 || (total.retry?.maxBacklog ?? 0) > 0;
  const meanRate = pattern.demand.recordsPerSecond;
  const recordsPerSecond = peakRateOf(schedule.peakRates(), meanRate, wasRefused);
  return {
    ...pattern,
    demand: { ...pattern.demand, recordsPerSecond },
    throttledInBursts: total.throttled / (total.offered || 1),
  };
}

/**
 * The rate to size for, when traffic has real timing. A busy second that the shards absorbed is no
 * fault, so it counts only if something was refused. Otherwise the busiest minute does.
 */
export function peakRateOf(peaks: PeakRates, meanRate: number, wasRefused: boolean): number {
  return Math.max(meanRate, wasRefused ? peaks.busiestSecond : peaks.busiestMinute);
}

export function steadyAt(rate: number): Level[] {
  return [{ rate, durationMs: SECOND_MS }];
}

/** The records of a key that share an aggregate also share one copy of the key. */
function aggregated({ keys, unique }: KeyMix, rate: number): KeyMix {
  const frameBytes = AGGREGATE_FRAME_BYTES + KEY_FRAME_BYTES;
  return {
    unique: { ...unique, recordBytes: unique.recordBytes + frameBytes },
    keys: keys.map((each) => {
      const together = Math.max(1, (each.share * rate * SEND_EVERY_MS) / SECOND_MS);
      const savedBytes = (Buffer.byteLength(each.key) + KEY_FRAME_BYTES) * (1 - 1 / together);
      return { ...each, recordBytes: each.recordBytes + frameBytes - savedBytes };
    }),
  };
}
