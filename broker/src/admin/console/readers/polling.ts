import { ITERATOR_LIFETIME_MS } from "../../../../../common/src/limits.ts";
import { getOrInsert } from "../../../../../common/src/maps.ts";
import { clientNameIn } from "../../../../../common/src/user-agent.ts";
import { meterOf } from "../../../services/kinesis/metering/meters.ts";
import type { Shard } from "../../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../../services/kinesis/streams/stream.ts";
import type { Places } from "./places.ts";

type Positions = Map<Shard, number>;

/**
 * GetRecords callers, by the name in their user agent. Where several have one name, the one that is
 * furthest behind counts. One whose iterator has expired with records unread is listed apart.
 */
export function pollingPlaces(stream: Stream, shards: readonly Shard[]): Places[] {
  const meter = meterOf(stream);
  const expiredMs = stream.environment.clock.nowMs() - ITERATOR_LIFETIME_MS;
  const byName = new Map<string, { isReading: boolean; current: Positions; left: Positions }>();
  for (const shard of shards) {
    for (const { userAgent, position, lastReadMs, isReplaced } of meter.ofShard(shard).pollers) {
      if (isReplaced) continue;
      const name = clientNameIn(userAgent);
      const found = getOrInsert(byName, name, () => ({
        isReading: false,
        current: new Map(),
        left: new Map(),
      }));
      const hasExpired = lastReadMs < expiredMs;
      found.isReading ||= !hasExpired;
      const positions = hasExpired && position < shard.log.endPosition ? found.left : found.current;
      positions.set(shard, Math.min(position, positions.get(shard) ?? position));
    }
  }
  return [...byName].flatMap(([name, { isReading, current, left }]): Places[] => {
    const stopped = { kind: "polling", name, note: "stopped" } as const;
    if (!isReading) return [{ ...stopped, positions: new Map([...current, ...left]) }];
    const reading = { kind: "polling", name, positions: current } as const;
    return left.size > 0
      ? [reading, { ...stopped, positions: left, withDescendants: false }]
      : [reading];
  });
}
