import { getOrInsert } from "../../../../common/src/maps.ts";
import type { Owner } from "../../kernel/caller.ts";
import {
  type Metric,
  type MetricHistory,
  type Point,
  pointsOf,
  STATISTICS_PER_METRIC,
} from "../../kernel/metric-history.ts";
import { invalidValue } from "./errors.ts";
import type { Periods } from "./periods.ts";

export const STATISTICS = ["SampleCount", "Average", "Sum", "Minimum", "Maximum"] as const;
const PERCENTILE = /^p(100(\.0+)?|\d{1,2}(\.\d{1,10})?)$/;

/** Everything that one metric measured in one period and one unit. */
export class Datapoint {
  readonly timeMs: number;
  readonly unit: string;
  SampleCount = 0;
  Sum = 0;
  Minimum = Infinity;
  Maximum = -Infinity;
  readonly #points: Point[] = [];

  constructor(timeMs: number, unit: string) {
    this.timeMs = timeMs;
    this.unit = unit;
  }

  get Average(): number {
    return this.Sum / this.SampleCount;
  }

  add(point: Point, index: number): void {
    const at = index * STATISTICS_PER_METRIC;
    const [count = 0, sum = 0, min = 0, max = 0] = point.statistics.slice(at, at + 4);
    this.SampleCount += count;
    this.Sum += sum;
    this.Minimum = Math.min(this.Minimum, min);
    this.Maximum = Math.max(this.Maximum, max);
    this.#points.push(point);
  }

  /** By a name that `checkStatistic` has passed. */
  statistic(name: string): number | undefined {
    const simple = STATISTICS.find((each) => each === name);
    return simple ? this[simple] : this.#percentile(Number(name.slice(1)));
  }

  /** As on AWS, there is none unless every value is known and none is negative. */
  #percentile(percent: number): number | undefined {
    const counts = new Map<number, number>();
    for (const { values } of this.#points) {
      if (values === undefined || this.Minimum < 0) return undefined;
      for (const [value, times] of values) counts.set(value, (counts.get(value) ?? 0) + times);
    }
    let seen = 0;
    for (const value of Float64Array.from(counts.keys()).sort()) {
      seen += counts.get(value) as number;
      if (seen * 100 < percent * this.SampleCount) continue;
      // A value that was rounded may lie just outside these.
      return Math.min(Math.max(value, this.Minimum), this.Maximum);
    }
    return this.Maximum;
  }
}

/** An empty answer would pass for "no traffic", so what cannot be computed is refused. */
export function checkStatistic(name: string, { namespace }: Metric): void {
  if (STATISTICS.some((each) => each === name)) return;
  if (!PERCENTILE.test(name)) {
    throw invalidValue(
      `Millrace has no statistic ${name}. It has ${STATISTICS.join(", ")}, and p0 to p100.`,
    );
  }
  if (!namespace.startsWith("AWS/")) return;
  throw invalidValue(`Millrace keeps percentiles of custom metrics only, not of ${namespace}.`);
}

/** Oldest first. A period in which nothing was measured has none. */
export function datapointsOf(
  { histories, caller }: { readonly histories: readonly MetricHistory[]; readonly caller: Owner },
  metric: Metric,
  { startMs, endMs, periodMs, areTooFine }: Periods,
  wantedUnit: string | undefined,
): Datapoint[] {
  const [series] = histories.flatMap((history) => history.find(caller, metric) ?? []);
  const index = series?.group.names.indexOf(metric.name) ?? -1;
  if (series === undefined || index < 0 || areTooFine) return [];
  const datapoints = new Map<string, Datapoint>();
  for (const point of pointsOf(series)) {
    const unit = point.units[index] as string;
    const isWanted = point.timeMs >= startMs && point.timeMs < endMs && hasSamples(point, index);
    if (!isWanted || unit !== (wantedUnit ?? unit)) continue;
    const timeMs = point.timeMs - ((point.timeMs - startMs) % periodMs);
    getOrInsert(datapoints, `${timeMs} ${unit}`, () => new Datapoint(timeMs, unit)).add(
      point,
      index,
    );
  }
  return [...datapoints.values()].sort((a, b) => a.timeMs - b.timeMs);
}

export function hasSamples({ statistics }: Point, index: number): boolean {
  return statistics[index * STATISTICS_PER_METRIC] !== 0;
}
