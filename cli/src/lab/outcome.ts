/** What a run showed, be it a real one or a simulated one, in the shape that `--json` prints. */

export interface Percentiles {
  readonly p50: number;
  readonly p90: number;
  readonly p99: number;
  readonly max: number;
}

export interface Figures {
  /** The sum of the next three. */
  readonly offered: number;
  readonly accepted: number;
  /** With retries, only those that were dropped in the end. */
  readonly throttled: number;
  readonly failed: number;
  readonly latencyMs?: Percentiles | undefined;
  readonly retry?: RetryFigures | undefined;
  readonly reads?: ReadFigures | undefined;
  readonly maxReadLagMs?: number | undefined;
}

export interface RetryFigures {
  /** In records. */
  readonly maxBacklog: number;
  /** From when a record was due to when it was accepted. */
  readonly maxDelayMs: number;
  readonly dropped: number;
}

export interface ReadFigures {
  /** To GetRecords, or events of a subscription. */
  readonly calls: number;
  readonly throttled: number;
  readonly failed: number;
  readonly records: number;
  readonly lagMs?: Percentiles | undefined;
}

export interface Interval extends Figures {
  readonly startMs: number;
  readonly lengthMs: number;
  /** Only where it may change. */
  readonly openShards?: number | undefined;
}

export interface Outcome {
  readonly total: Figures;
  readonly byShard: ReadonlyMap<string, Figures>;
  readonly timeline: readonly Interval[];
  readonly elapsedMs: number;
  /** If the writes took only a part of the run, as after a program's slow start. */
  readonly writingMs?: number;
}

export const NOTHING: Figures = { offered: 0, accepted: 0, throttled: 0, failed: 0 };
