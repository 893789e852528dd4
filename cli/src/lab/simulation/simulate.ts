import { shardsToHalve } from "../../../../common/src/on-demand.ts";
import { formatShardId } from "../../../../common/src/shard-id.ts";
import { ShardMap } from "../../../../common/src/shard-map.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import type { Shard, StreamLayout } from "../analysis/demand.ts";
import type { Pattern } from "../analysis/pattern.ts";
import type { Figures, Interval, Outcome, ReadFigures } from "../outcome.ts";
import { meanRecordBytes, shardOf } from "../workload/key-mix.ts";
import { Profile } from "../workload/profile.ts";
import { intervalMsFor, SEND_EVERY_MS } from "../workload/schedule.ts";
import type { Workload } from "../workload/workload.ts";
import { SimulatedShard, type StandIn } from "./simulated-shard.ts";

/** Steps times shards. It sets how finely a run is cut, within the bounds below. */
const STEP_BUDGET = 6_000_000;
const MAX_STEPS = 20_000;

export interface SimulatedStream extends StreamLayout {
  readonly openShards: readonly StandIn[];
  /** For an on-demand stream: from its first busy second to its splits. */
  readonly scaleAfterMs?: number | undefined;
}

export interface Prediction extends Outcome {
  /** At the end, in hash order. */
  readonly openShards: readonly Shard[];
}

/**
 * Runs a workload through the broker's own write limits. A replay goes record by record. A profile
 * goes as a flow, in steps, so its cost does not depend on its rate.
 */
export function simulate(
  workload: Workload,
  pattern: Pattern,
  stream: SimulatedStream,
): Prediction {
  return new Simulation(workload, pattern, stream).run();
}

type Counts = Record<
  "offered" | "throttled" | "maxBacklog" | "maxDelayMs" | "maxReadLagMs",
  number
>;

class Simulation {
  readonly #workload: Workload;
  readonly #ignoresKeys: boolean;
  readonly #countsReads: boolean;
  readonly #scaleAfterMs: number | undefined;
  /** How much aggregation adds to a record's size. */
  readonly #growth: number;
  readonly #all: SimulatedShard[];
  /** The time of each step's end, and how many records had been dropped by then. */
  readonly #drops: { atMs: number; records: number }[] = [{ atMs: 0, records: 0 }];
  /** In hash order. */
  #open: SimulatedShard[];
  /** Only a replay needs it. */
  #routing: ShardMap<SimulatedShard> | undefined;
  #openCount: number;
  #atMs = 0;
  #reviewAtMs = Number.POSITIVE_INFINITY;
  #offered = 0;
  #throttled = 0;

  constructor(workload: Workload, pattern: Pattern, stream: SimulatedStream) {
    const { openShards: shards, maxRecordBytes, ignoresKeys, scaleAfterMs } = stream;
    const { demand, sizeBias, collisions } = pattern;
    const { retryForMs } = workload;
    const conditions = { demand, sizeBias, collisions, maxRecordBytes, retryForMs };
    this.#workload = workload;
    this.#ignoresKeys = ignoresKeys;
    this.#countsReads = collisions !== undefined;
    this.#scaleAfterMs = scaleAfterMs;
    this.#growth = demand.space.whole.bytes / meanRecordBytes(workload.traffic.mix);
    this.#openCount = shards.reduce((sum, { copies = 1 }) => sum + copies, 0);
    this.#open = shards.map((shard) => new SimulatedShard(shard, conditions, this.#openCount));
    this.#all = [...this.#open];
  }

  run(): Prediction {
    const { durationMs } = this.#workload.schedule;
    const intervalMs = intervalMsFor(durationMs);
    const timeline: Interval[] = [];
    for (let startMs = 0; startMs < durationMs; startMs += intervalMs) {
      timeline.push(this.#runInterval(Math.min(startMs + intervalMs, durationMs)));
    }
    const most = (valueAt: (interval: Interval) => number | undefined): number =>
      Math.max(...timeline.map((interval) => valueAt(interval) ?? 0));
    const byShard = this.#all.map((shard): [string, Figures] => {
      const counts = { ...shard, maxReadLagMs: shard.readers.maxLagMs };
      return [shard.shardId, this.#figuresOf(counts, this.#readsOf([shard]))];
    });
    const total = {
      offered: this.#workload.schedule.total,
      throttled: this.#throttled,
      maxBacklog: most(({ retry }) => retry?.maxBacklog),
      maxDelayMs: most(({ retry }) => retry?.maxDelayMs),
      maxReadLagMs: most(({ maxReadLagMs }) => maxReadLagMs),
    };
    return {
      total: this.#figuresOf(total, this.#readsOf(this.#all)),
      byShard: new Map(byShard),
      timeline,
      elapsedMs: durationMs,
      openShards: this.#open,
    };
  }

  #runInterval(endMs: number): Interval {
    const [startMs, offered, throttled] = [this.#atMs, this.#offered, this.#throttled];
    const peaks = { maxBacklog: 0, maxDelayMs: 0, maxReadLagMs: 0 };
    while (this.#atMs < endMs) {
      this.#step(this.#nextStepEndMs(endMs));
      let backlog = this.#doomedRecords();
      for (const shard of this.#open) {
        backlog += shard.backlog * shard.copies;
        peaks.maxDelayMs = Math.max(peaks.maxDelayMs, shard.delayMs);
        peaks.maxReadLagMs = Math.max(peaks.maxReadLagMs, shard.readers.lagMs);
      }
      peaks.maxBacklog = Math.max(peaks.maxBacklog, backlog);
      if (this.#atMs >= this.#reviewAtMs) this.#scale();
    }
    return {
      startMs,
      lengthMs: endMs - startMs,
      ...this.#figuresOf({
        offered: this.#offered - offered,
        throttled: this.#throttled - throttled,
        ...peaks,
      }),
      openShards: this.#scaleAfterMs === undefined ? undefined : this.#openCount,
    };
  }

  /** A step never spans a change of stage, so no spike is lost in its mean. */
  #nextStepEndMs(intervalEndMs: number): number {
    const { schedule } = this.#workload;
    const steps = Math.min(MAX_STEPS, STEP_BUDGET / this.#openCount);
    const stepMs = Math.max(SEND_EVERY_MS, Math.ceil(schedule.durationMs / steps));
    const stageEndMs = schedule instanceof Profile ? schedule.stageEndMs(this.#atMs) : Infinity;
    return Math.min(this.#atMs + stepMs, intervalEndMs, stageEndMs, this.#reviewAtMs);
  }

  #step(toMs: number): void {
    const { schedule } = this.#workload;
    const isFlow = schedule instanceof Profile;
    const throttledBefore = this.#throttledInOpenShards();
    const records = isFlow
      ? schedule.recordsBefore(toMs) - schedule.recordsBefore(this.#atMs)
      : this.#replayUpTo(toMs);
    const flow = isFlow ? records : 0;
    let isBusy = false;
    for (const shard of this.#open) {
      shard.offerFlow(flow * shard.part.share, flow * shard.part.bytes, toMs);
      if (shard.endStep()) isBusy = true;
    }
    if (isBusy && this.#scaleAfterMs !== undefined && this.#reviewAtMs === Infinity) {
      const busyAtMs = Math.min(toMs, this.#atMs + SECOND_MS);
      this.#reviewAtMs = Math.max(toMs, busyAtMs + this.#scaleAfterMs);
    }
    this.#offered += records;
    this.#throttled += this.#throttledInOpenShards() - throttledBefore;
    this.#drops.push({ atMs: toMs, records: this.#throttled });
    this.#atMs = toMs;
  }

  /** Returns how many records there were. */
  #replayUpTo(toMs: number): number {
    const { schedule, traffic } = this.#workload;
    const shards = this.#open;
    this.#routing ??= new ShardMap(shards);
    const from = schedule.dueBefore(this.#atMs);
    const to = toMs < schedule.durationMs ? schedule.dueBefore(toMs) : schedule.total;
    for (let index = from; index < to; index++) {
      const record = traffic.recordAt(index);
      const shard = this.#ignoresKeys
        ? (shards[index % shards.length] as SimulatedShard)
        : shardOf(record, this.#routing);
      const sentAtMs = Math.ceil(schedule.dueAtMs(index) / SEND_EVERY_MS) * SEND_EVERY_MS;
      shard.offerRecord(record.sizeBytes * this.#growth, Math.min(sentAtMs, toMs));
    }
    return to - from;
  }

  #throttledInOpenShards(): number {
    let sum = 0;
    for (const shard of this.#open) sum += shard.throttled * shard.copies;
    return sum;
  }

  /** Counted as dropped when they fell due, but still in the producer's memory until their time. */
  #doomedRecords(): number {
    const sinceMs = this.#atMs - this.#workload.retryForMs;
    while ((this.#drops[1]?.atMs ?? Infinity) < sinceMs) this.#drops.shift();
    const [before, after = before] = this.#drops;
    if (!before || !after) return 0;
    const within = Math.max(0, sinceMs - before.atMs) / (after.atMs - before.atMs);
    return this.#throttled - before.records - (after.records - before.records) * within;
  }

  #scale(): void {
    const shards = this.#open;
    const halved = new Set(shardsToHalve(shards, ({ busySeconds }) => busySeconds));
    for (const shard of shards) shard.busySeconds = 0;
    this.#reviewAtMs = Number.POSITIVE_INFINITY;
    if (halved.size === 0) return;
    let made = this.#all.length;
    this.#openCount += halved.size;
    this.#routing = undefined;
    this.#open = shards.flatMap((shard) => {
      if (!halved.has(shard)) return shard;
      const halves = shard.halve(() => formatShardId(made++), this.#openCount);
      this.#all.push(...halves);
      return halves;
    });
  }

  /** Only of pollers that may be refused. */
  #readsOf(shards: readonly SimulatedShard[]): ReadFigures | undefined {
    if (!this.#countsReads) return undefined;
    const sum = (name: "calls" | "throttled" | "records"): number =>
      Math.round(shards.reduce((sum, { readers, copies }) => sum + readers[name] * copies, 0));
    return { calls: sum("calls"), throttled: sum("throttled"), failed: 0, records: sum("records") };
  }

  #figuresOf(counts: Counts, reads?: ReadFigures): Figures {
    const { retryForMs, readers } = this.#workload;
    const [offered, throttled] = [Math.round(counts.offered), Math.round(counts.throttled)];
    const retry = {
      maxBacklog: Math.round(counts.maxBacklog),
      maxDelayMs: Math.round(counts.maxDelayMs),
      dropped: throttled,
    };
    return {
      offered,
      accepted: offered - throttled,
      throttled,
      failed: 0,
      retry: retryForMs > 0 ? retry : undefined,
      reads,
      maxReadLagMs: readers.count > 0 ? Math.round(counts.maxReadLagMs) : undefined,
    };
  }
}
