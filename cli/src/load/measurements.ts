import { getOrInsert } from "../../../common/src/maps.ts";
import { firstWhere } from "../../../common/src/search.ts";
import type { Figures, Outcome } from "../lab/outcome.ts";
import { intervalMsFor } from "../lab/workload/schedule.ts";
import type { Workload } from "../lab/workload/workload.ts";
import { Histogram } from "./histogram.ts";

export type Fate = "accepted" | "throttled" | "failed";

/** What happened in one shard, one interval or the whole run. */
export class Counts {
  accepted = 0;
  throttled = 0;
  failed = 0;
  maxBacklog = 0;
  maxDelayMs = 0;
  reads = 0;
  throttledReads = 0;
  failedReads = 0;
  readRecords = 0;
  #latency: Histogram | undefined;
  #lag: Histogram | undefined;

  /** A record counts as offered once its fate is known, so the figures always add up. */
  get offered(): number {
    return this.accepted + this.throttled + this.failed;
  }

  addLatency(ms: number): void {
    this.#latency ??= new Histogram();
    this.#latency.add(ms);
  }

  addLag(ms: number): void {
    this.#lag ??= new Histogram();
    this.#lag.add(ms);
  }

  figures(retries: boolean): Figures {
    const { offered, accepted, throttled, failed, maxBacklog } = this;
    const lagMs = this.#lag?.percentiles();
    const reads = {
      calls: this.reads,
      throttled: this.throttledReads,
      failed: this.failedReads,
      records: this.readRecords,
      lagMs,
    };
    const maxDelayMs = Math.round(this.maxDelayMs);
    return {
      offered,
      accepted,
      throttled,
      failed,
      latencyMs: this.#latency?.percentiles(),
      retry: retries ? { maxBacklog, maxDelayMs, dropped: throttled + failed } : undefined,
      reads: this.reads > 0 ? reads : undefined,
      maxReadLagMs: lagMs?.max,
    };
  }
}

export class Measurements {
  readonly total = new Counts();
  /** Of failed records and reads, by the error's name. */
  readonly errors = new Map<string, number>();
  /** Records that were left out because they could not be sent in time. */
  unsent = 0;
  /** The first record that was throttled, by its place in the run. */
  firstThrottled = Number.POSITIVE_INFINITY;
  readonly #workload: Workload;
  readonly #shards = new Map<string, Counts>();
  readonly #intervalMs: number;
  readonly #intervals: readonly Counts[];
  /** How many records are due by the end of each interval. */
  readonly #dueBy: readonly number[];

  constructor(workload: Workload) {
    const { schedule } = workload;
    this.#workload = workload;
    this.#intervalMs = intervalMsFor(schedule.durationMs);
    const length = Math.ceil(schedule.durationMs / this.#intervalMs);
    this.#intervals = Array.from({ length }, () => new Counts());
    this.#dueBy = Array.from({ length }, (_, at) =>
      schedule.dueBefore((at + 1) * this.#intervalMs),
    );
  }

  shard(shardId: string): Counts {
    return getOrInsert(this.#shards, shardId, () => new Counts());
  }

  intervalAt(atMs: number): Counts {
    const index = Math.min(Math.floor(atMs / this.#intervalMs), this.#intervals.length - 1);
    return this.#intervals[index] as Counts;
  }

  /** The one in which the record was due. */
  intervalOf(record: number): Counts {
    const dueBy = this.#dueBy;
    const index = firstWhere(0, dueBy.length - 1, (at) => (dueBy[at] as number) > record);
    return this.#intervals[index] as Counts;
  }

  addRecords(fate: Fate, shard: Counts, first: number, records: number): void {
    shard[fate] += records;
    this.total[fate] += records;
    this.intervalOf(first)[fate] += records;
    if (fate === "throttled") this.firstThrottled = Math.min(this.firstThrottled, first);
  }

  /** Everything that a read of the shard at that time counts in. */
  countsFor(shardId: string, atMs: number): Counts[] {
    return [this.total, this.shard(shardId), this.intervalAt(atMs)];
  }

  addError(name: string): void {
    this.errors.set(name, (this.errors.get(name) ?? 0) + 1);
  }

  outcome(elapsedMs: number): Outcome {
    const retries = this.#workload.retryForMs > 0;
    const intervalMs = this.#intervalMs;
    const endMs = Math.ceil(Math.min(elapsedMs, this.#workload.schedule.durationMs));
    return {
      total: this.total.figures(retries),
      byShard: new Map(Array.from(this.#shards, ([id, counts]) => [id, counts.figures(retries)])),
      timeline: this.#intervals.slice(0, Math.ceil(endMs / intervalMs)).map((counts, index) => ({
        startMs: index * intervalMs,
        lengthMs: Math.min(intervalMs, endMs - index * intervalMs),
        ...counts.figures(retries),
      })),
      elapsedMs,
    };
  }
}

/** Node's own errors are all named `Error`, and differ in their code. */
export function errorName(error: unknown): string {
  const { code, name } = error as NodeJS.ErrnoException;
  return code ?? name;
}
