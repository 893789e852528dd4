import type { ObservedCounts } from "../../../../common/src/observation.ts";

const MAX_INTERVALS = 300;
const FIRST_INTERVAL_MS = 250;

export function noCounts(): ObservedCounts {
  const writes = { accepted: 0, throttled: 0, failed: 0 };
  const reads = { reads: 0, throttledReads: 0, failedReads: 0, readRecords: 0 };
  return { ...writes, ...reads, maxReadLagMs: undefined };
}

export function addLag(counts: ObservedCounts, lagMs: number | undefined): void {
  if (lagMs !== undefined) counts.maxReadLagMs = Math.max(counts.maxReadLagMs ?? 0, lagMs);
}

/** Counts over time, in bounded memory: the intervals double in length when there are too many. */
export class Timeline {
  intervalMs = FIRST_INTERVAL_MS;
  intervals: ObservedCounts[] = [];

  at(elapsedMs: number): ObservedCounts {
    while (elapsedMs >= this.intervalMs * MAX_INTERVALS) this.#joinPairs();
    const index = Math.floor(elapsedMs / this.intervalMs);
    while (this.intervals.length <= index) this.intervals.push(noCounts());
    return this.intervals[index] as ObservedCounts;
  }

  #joinPairs(): void {
    const joined: ObservedCounts[] = [];
    this.intervals.forEach(({ maxReadLagMs, ...sums }, index) => {
      if (index % 2 === 0) joined.push(noCounts());
      const counts = joined.at(-1) as ObservedCounts;
      for (const name of Object.keys(sums) as (keyof typeof sums)[]) counts[name] += sums[name];
      addLag(counts, maxReadLagMs);
    });
    this.intervals = joined;
    this.intervalMs *= 2;
  }
}
