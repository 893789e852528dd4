import { epochSeconds, SECOND_MS } from "../../../../../../common/src/time.ts";
import { ServiceError } from "../../../../kernel/errors.ts";
import type { RecordRange } from "../../../../storage/log/record-range.ts";
import type { Shard } from "../shards/shard.ts";

/** Where a reader stands, in the log and in time. */
export interface Cursor {
  readonly position: number;
  readonly reachedMs: number;
}

/** The records of a range from index `from` up to `to`. */
export interface PagePart {
  readonly range: RecordRange;
  readonly from: number;
  readonly to: number;
}

export interface Page {
  readonly shard: Shard;
  readonly parts: readonly PagePart[];
  /** Of records. */
  readonly count: number;
  readonly sizeBytes: number;
  readonly nextPosition: number;
  /** The time up to which the reader has now seen the shard. */
  readonly reachedMs: number;
  readonly millisBehindLatest: number;
  /** Whether it ends a closed shard. As on AWS, that takes an empty page after the last records. */
  readonly isLast: boolean;
}

export interface PageLimits {
  readonly maxRecords: number;
  /** A page still holds one record that is larger than this. */
  readonly maxBytes: number;
}

/** Reads from `position`, or from the oldest record if that one has expired. Spends no budget. */
export function readPage(shard: Shard, position: number, limits: PageLimits): Page {
  const { log, stream } = shard;
  const { parts, count, sizeBytes } = gather(shard, position, limits);
  const nowMs = stream.environment.clock.nowMs();
  const last = parts.at(-1);
  const nextPosition = last === undefined ? log.endPosition : last.range.firstPosition + last.to;
  // A closed shard has no tip to catch up with, so its reader stays behind.
  const isDrained = shard.endsAt(nextPosition, nowMs);
  const isAtTip = !isDrained && nextPosition === log.endPosition;
  const reachedMs = isAtTip ? nowMs : (last?.range.arrivalMs ?? shard.closedAtMs);
  return {
    shard,
    parts,
    count,
    sizeBytes,
    nextPosition,
    reachedMs,
    millisBehindLatest: lagMs(reachedMs, nowMs),
    isLast: isDrained && last === undefined,
  };
}

function gather(
  { log, stream }: Shard,
  position: number,
  { maxRecords, maxBytes }: PageLimits,
): Pick<Page, "parts" | "count" | "sizeBytes"> {
  const parts: PagePart[] = [];
  let count = 0;
  let sizeBytes = 0;
  try {
    log.scanRanges(position, stream.horizonMs(), (range, from) => {
      let to = from;
      for (; to < range.count && count < maxRecords; to++, count++) {
        const withRecord = sizeBytes + range.sizeOf(to);
        if (withRecord > maxBytes && count > 0) break;
        sizeBytes = withRecord;
      }
      if (to > from) parts.push({ range, from, to });
      return to === range.count && count < maxRecords;
    });
  } catch (error) {
    // The page ends before damaged records, and the read that starts with them fails.
    if (count === 0 || !(error instanceof ServiceError)) throw error;
  }
  return { parts, count, sizeBytes };
}

/**
 * The empty page that a realistic broker gives although the reader has not caught up: always
 * across a long time without records, and now and then elsewhere.
 */
export function realisticEmptyPage(shard: Shard, from: Cursor): Page | undefined {
  const { behaviour, clock, runtime } = shard.stream.environment;
  if (behaviour.emptyPageChance === 0) return undefined;
  const nowMs = clock.nowMs();
  const horizonMs = shard.stream.horizonMs();
  const waitingMs = shard.log.firstArrivalMs(horizonMs, from.position);
  const quietUntilMs = waitingMs ?? Math.min(nowMs, shard.closedAtMs);
  const furthestMs = Math.max(from.reachedMs, horizonMs) + behaviour.quietMsPerPage;
  const isBehindAt = (ms: number): boolean => lagMs(ms, nowMs) > 0;
  if (furthestMs < quietUntilMs && isBehindAt(furthestMs))
    return emptyPage(shard, from.position, furthestMs);
  if (waitingMs === undefined || !isBehindAt(quietUntilMs)) return undefined;
  return runtime.random() < behaviour.emptyPageChance
    ? emptyPage(shard, from.position, quietUntilMs)
    : undefined;
}

/** For a reader that has more to come. It never says 0, which would claim that it has caught up. */
export function emptyPage(shard: Shard, position: number, reachedMs: number): Page {
  const nowMs = shard.stream.environment.clock.nowMs();
  return {
    shard,
    parts: [],
    count: 0,
    sizeBytes: 0,
    nextPosition: position,
    reachedMs,
    millisBehindLatest: Math.max(SECOND_MS, lagMs(reachedMs, nowMs)),
    isLast: false,
  };
}

export function readRateExceeded({ id, stream }: Shard): string {
  return `Rate exceeded for Shard - ${stream.accountId}/${stream.name}/${id}`;
}

/** AWS measures from now, in whole seconds. */
function lagMs(reachedMs: number, nowMs: number): number {
  return (epochSeconds(nowMs) - epochSeconds(reachedMs)) * SECOND_MS;
}
