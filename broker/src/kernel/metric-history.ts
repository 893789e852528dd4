import type { Owner } from "./caller.ts";

export type Dimensions = readonly { readonly Name: string; readonly Value: string }[];

export interface Metric {
  readonly namespace: string;
  readonly name: string;
  readonly dimensions: Dimensions;
}

/** Metrics that have the same dimensions and are recorded together. */
export interface MetricGroup {
  readonly owner: Owner;
  readonly namespace: string;
  readonly dimensions: Dimensions;
  readonly names: readonly string[];
}

/** What a group measured at one time. */
export interface Point {
  readonly timeMs: number;
  /** By the metric's index in its group. */
  readonly units: readonly string[];
  /** The count, sum, minimum and maximum of each metric in turn. */
  readonly statistics: number[];
  /** How often each value came, where a lone metric knows them all. */
  values?: Map<number, number>;
}

export const STATISTICS_PER_METRIC = 4;

/** What the objects around a series' text and a point's numbers take on the heap, as measured. */
const SERIES_BYTES = 500;
const DIMENSION_BYTES = 100;
const POINT_BYTES = 260;
const VALUES_BYTES = 200;
const VALUE_BYTES = 70;

/** A point that has this many different values rounds further ones, which bounds how many it holds. */
const MAX_EXACT_VALUES = 1_000;
const ROUNDED_DIGITS = 3;

export interface Series {
  readonly key: string;
  /** Rises with each new series. */
  readonly serial: number;
  readonly group: MetricGroup;
  oldest: Entry | undefined;
  newest: Entry | undefined;
}

interface Entry {
  readonly series: Series;
  readonly point: Point;
  next: Entry | undefined;
  nextInSeries: Entry | undefined;
}

/** Metrics over time, in bounded memory: the points that were added first are dropped first. */
export class MetricHistory {
  readonly #maxBytes: number;
  readonly #series = new Map<string, Series>();
  #oldest: Entry | undefined;
  #newest: Entry | undefined;
  #sizeBytes = 0;
  #serial = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** In the order of their serial numbers. */
  all(): Iterable<Series> {
    return this.#series.values();
  }

  find(owner: Owner, { namespace, name, dimensions }: Metric): Series | undefined {
    const ofNames = (names: string[]): Series | undefined =>
      this.#series.get(keyOf({ owner, namespace, dimensions, names }));
    return ofNames([name]) ?? ofNames([]);
  }

  add(group: MetricGroup, point: Point): void {
    const series = this.#seriesOf(group);
    const entry: Entry = { series, point, next: undefined, nextInSeries: undefined };
    if (series.newest) series.newest.nextInSeries = entry;
    if (this.#newest) this.#newest.next = entry;
    series.oldest ??= entry;
    this.#oldest ??= entry;
    series.newest = entry;
    this.#newest = entry;
    this.#grow(pointBytes(point));
  }

  /**
   * Adds a lone metric's point, or joins it to the metric's newest if the time and unit are the same.
   * As separate points, the values of a busy minute would push each other out, and spoil its sum.
   */
  merge(group: MetricGroup, point: Point): void {
    const newest = this.#series.get(keyOf(group))?.newest?.point;
    if (newest?.timeMs !== point.timeMs || newest.units[0] !== point.units[0]) {
      this.add(group, point);
      return;
    }
    const bytesBefore = pointBytes(newest);
    absorb(newest, point);
    this.#grow(pointBytes(newest) - bytesBefore);
  }

  clear(): void {
    this.#series.clear();
    this.#oldest = undefined;
    this.#newest = undefined;
    this.#sizeBytes = 0;
  }

  #seriesOf(group: MetricGroup): Series {
    const key = keyOf(group);
    let series = this.#series.get(key);
    if (series === undefined) {
      series = { key, serial: this.#serial++, group, oldest: undefined, newest: undefined };
      this.#series.set(key, series);
      this.#sizeBytes += seriesBytes(series);
    }
    return series;
  }

  #grow(bytes: number): void {
    this.#sizeBytes += bytes;
    while (this.#oldest !== this.#newest && this.#sizeBytes > this.#maxBytes) this.#dropOldest();
  }

  #dropOldest(): void {
    const { series, point, next, nextInSeries } = this.#oldest as Entry;
    this.#oldest = next;
    this.#sizeBytes -= pointBytes(point);
    series.oldest = nextInSeries;
    if (nextInSeries !== undefined) return;
    this.#series.delete(series.key);
    this.#sizeBytes -= seriesBytes(series);
  }
}

/** In the order in which they were added. */
export function* pointsOf({ oldest }: Series): Generator<Point> {
  for (let entry = oldest; entry !== undefined; entry = entry.nextInSeries) yield entry.point;
}

function absorb(point: Point, other: Point): void {
  const [count = 0, sum = 0, min = 0, max = 0] = point.statistics;
  const [moreCount = 0, moreSum = 0, otherMin = 0, otherMax = 0] = other.statistics;
  point.statistics.splice(
    0,
    STATISTICS_PER_METRIC,
    count + moreCount,
    sum + moreSum,
    Math.min(min, otherMin),
    Math.max(max, otherMax),
  );
  if (point.values && other.values) {
    for (const [value, times] of other.values) countValue(point.values, value, times);
  } else point.values = undefined;
}

export function countValue(values: Map<number, number>, value: number, times: number): void {
  const isExact = values.size < MAX_EXACT_VALUES || values.has(value);
  const kept = isExact ? value : Number(value.toPrecision(ROUNDED_DIGITS));
  values.set(kept, (values.get(kept) ?? 0) + times);
}

/** A group of several metrics is found by its dimensions alone. Their order does not matter. */
function keyOf({ owner, namespace, dimensions, names }: MetricGroup): string {
  const pairs = dimensions.map(({ Name, Value }) => JSON.stringify([Name, Value])).sort();
  const name = names.length === 1 ? names[0] : "";
  return [JSON.stringify([owner.accountId, owner.region, namespace, name]), ...pairs].join();
}

/** The text is held twice, in the key and in the group, at up to two bytes a character. */
function seriesBytes({ key, group }: Series): number {
  return SERIES_BYTES + group.dimensions.length * DIMENSION_BYTES + key.length * 4;
}

function pointBytes({ statistics, values }: Point): number {
  const ofValues = values ? VALUES_BYTES + values.size * VALUE_BYTES : 0;
  return POINT_BYTES + statistics.length * Float64Array.BYTES_PER_ELEMENT + ofValues;
}
