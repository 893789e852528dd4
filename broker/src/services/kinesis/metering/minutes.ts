import { MINUTE_MS } from "../../../../../common/src/time.ts";
import {
  type MetricGroup,
  type MetricHistory,
  STATISTICS_PER_METRIC,
} from "../../../kernel/metric-history.ts";

/** The names and units of metrics that are published together. */
export class MetricTable<Name extends string> {
  readonly names: readonly Name[];
  readonly units: readonly string[];
  /** Where each metric's statistics start in a point. */
  readonly at: Readonly<Record<Name, number>>;
  readonly empty: readonly number[];

  constructor(units: Record<Name, string>) {
    this.names = Object.keys(units) as Name[];
    this.units = Object.values(units);
    const starts = this.names.map((name, index) => [name, index * STATISTICS_PER_METRIC]);
    this.at = Object.fromEntries(starts);
    this.empty = this.names.flatMap(() => [0, 0, Infinity, -Infinity]);
  }
}

/** Gathers one group's samples by the minute. A minute is in the history from its first sample. */
export class Minutes<Name extends string> {
  readonly #history: MetricHistory;
  readonly #group: MetricGroup;
  readonly #table: MetricTable<Name>;
  /** The sums of the minutes before this one, in the order of the table. */
  #earlierSums: number[] = [];
  #endMs = 0;
  #statistics: number[] = [];

  constructor(
    history: MetricHistory,
    table: MetricTable<Name>,
    { owner, namespace, dimensions }: Omit<MetricGroup, "names">,
  ) {
    this.#history = history;
    this.#table = table;
    this.#group = { owner, namespace, dimensions, names: table.names };
  }

  /** Call before sampling. */
  turnTo(nowMs: number): this {
    if (nowMs < this.#endMs) return this;
    const timeMs = nowMs - (nowMs % MINUTE_MS);
    const statistics = this.#table.empty.slice();
    this.#history.add(this.#group, { timeMs, units: this.#table.units, statistics });
    this.#earlierSums = this.#table.names.map((name) => this.total(name));
    this.#endMs = timeMs + MINUTE_MS;
    this.#statistics = statistics;
    return this;
  }

  /** The sum of every sample so far. */
  total(name: Name): number {
    const at = this.#table.at[name];
    return (this.#earlierSums[at / STATISTICS_PER_METRIC] ?? 0) + (this.#statistics[at + 1] ?? 0);
  }

  /** `at` comes from the table. */
  sample(at: number, value: number, times = 1): void {
    if (times === 0) return;
    const statistics = this.#statistics;
    (statistics[at] as number) += times;
    (statistics[at + 1] as number) += value * times;
    if (value < (statistics[at + 2] as number)) statistics[at + 2] = value;
    if (value > (statistics[at + 3] as number)) statistics[at + 3] = value;
  }
}
