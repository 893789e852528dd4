/** What the broker saw of a stream, as it tells `millrace observe`. Times are by its own clock. */
import type { PeakRates } from "./peak-rates.ts";

export const OBSERVATIONS_PATH = "/_millrace/observations";

/** Every attempt counts, so a record that is sent twice counts twice. */
export interface ObservedCounts {
  accepted: number;
  throttled: number;
  failed: number;
  /** GetRecords calls, and the events of subscriptions. */
  reads: number;
  throttledReads: number;
  failedReads: number;
  readRecords: number;
  maxReadLagMs: number | undefined;
}

/** Each record counts once, however often it was sent. */
export interface Volume {
  records: number;
  bytes: number;
}

export interface ObservedShard {
  readonly shardId: string;
  /** In decimal. */
  readonly range: { readonly start: string; readonly end: string };
  readonly isOpen: boolean;
  readonly counts: ObservedCounts;
  readonly volume: Volume;
  /** The heavier ones. The rest of the volume had lighter keys. */
  readonly keys: readonly (Volume & { readonly key: string })[];
}

export interface Observation {
  readonly elapsedMs: number;
  readonly wasDeleted: boolean;
  readonly total: ObservedCounts;
  readonly shards: readonly ObservedShard[];
  readonly intervalMs: number;
  readonly intervals: readonly ObservedCounts[];
  /** Of calls that failed for any reason but throttling, by the error's name. */
  readonly errors: Readonly<Record<string, number>>;
  readonly writes: PeakRates & {
    /** From the first call to when another would have been due after the last. */
    readonly spanMs: number;
    readonly calls: number;
    readonly callsWithOneRecord: number;
    /** The attempts that the limits refused or, if they are off, would have. */
    readonly overLimit: number;
    /** Refused records that did not come again, and those of them that were refused only lately. */
    readonly neverResent: number;
    readonly refusedLately: number;
  };
  readonly polls: {
    readonly calls: number;
    readonly emptyCalls: number;
    /** The calls that the limits refused or, if they are off, would have. */
    readonly overLimit: number;
    /** On the shard that was called most often. */
    readonly callsPerSecond: number;
    /** How many times over the newly written bytes were read. */
    readonly timesRead: number;
  };
  readonly fanOutConsumers: number;
  /** At the end, and only if anything read the stream. It has no reader if nobody read its shard. */
  readonly oldestUnread:
    | { readonly shardId: string; readonly reader: string | undefined; readonly ageMs: number }
    | undefined;
}
