import { MINUTE_MS } from "../../common/src/time.ts";

/** At 200 polls a second in all, a wide stream's idle shards leave time for its busy ones. */
const POLL_MS_PER_SHARD = 5;

/** The wait between polls of a shard that is caught up. */
export function pollIntervalFor(openShards: number, shortestMs: number): number {
  return Math.min(Math.max(openShards * POLL_MS_PER_SHARD, shortestMs), MINUTE_MS);
}
