import type { Observation } from "../../../common/src/observation.ts";
import { SECOND_MS } from "../../../common/src/time.ts";
import { duration, quoted } from "../format.ts";

/** A record that has waited less may only be between two polls. */
const LONG_UNREAD_MS = 5 * SECOND_MS;
/** The time of writing is cut into so many parts. */
const PARTS = 4;
/** From each part to the next as a share of its length, and in all. Less may be chance. */
const LEAST_GROWTH = { perPart: 0.05, inAllMs: SECOND_MS };

export function aboutUnread({ oldestUnread }: Observation): string[] {
  if (oldestUnread === undefined || oldestUnread.ageMs < LONG_UNREAD_MS) return [];
  const { shardId, reader, ageMs } = oldestUnread;
  const waited = `At the end, a record in ${shardId} had waited ${duration(ageMs)}`;
  if (reader === undefined) return [`${waited}. Nothing reads that shard.`];
  return [`${waited} for the reader ${quoted(reader)}, which is slow or has stopped.`];
}

/** A reader that is slower than the writer shows only the lag that the run had time to build. */
export function lagGrewThroughout({ intervals, intervalMs }: Observation): boolean {
  const first = intervals.findIndex(({ accepted }) => accepted > 0);
  const last = intervals.findLastIndex(({ accepted }) => accepted > 0);
  const length = Math.floor((last + 1 - first) / PARTS);
  const lagsMs = Array.from({ length: PARTS }, (_, part) => {
    const start = last + 1 - (PARTS - part) * length;
    const inPart = intervals.slice(start, start + length);
    return Math.max(...inPart.flatMap(({ maxReadLagMs }) => maxReadLagMs ?? []));
  });
  if (!lagsMs.every(Number.isFinite)) return false;
  const risesMs = lagsMs.slice(1).map((lagMs, index) => lagMs - (lagsMs[index] as number));
  return (
    risesMs.every((riseMs) => riseMs > LEAST_GROWTH.perPart * length * intervalMs) &&
    risesMs.reduce((sum, riseMs) => sum + riseMs) > LEAST_GROWTH.inAllMs
  );
}
