import type { Shard } from "../streams/shards/shard.ts";

/** The first record that a reader still needs of each shard that it is known in. */
export type ReadPositions = Pick<ReadonlyMap<Shard, number>, "get">;

export interface Lag {
  readonly records: number;
  /** The age of the oldest of them. */
  readonly ageMs: number;
}

/**
 * What is unread now, so that a reader that has stopped falls behind. Shards that descend from the
 * reader's own count in full until it reaches them. `shards` has parents before their children.
 */
export function lagsOf(
  positions: ReadPositions,
  shards: readonly Shard[],
  { withDescendants = true } = {},
): Map<Shard, Lag> {
  const lags = new Map<Shard, Lag>();
  const owed = new Set<number>();
  for (const shard of shards) {
    const isAhead = withDescendants && shard.state.parents.some((parent) => owed.has(parent));
    const position = positions.get(shard) ?? (isAhead ? 0 : undefined);
    if (position === undefined) continue;
    owed.add(shard.index);
    lags.set(shard, lagFrom(shard, position));
  }
  return lags;
}

/** The records in all of the shards, and the greatest age. Undefined if there are no shards. */
export function totalLag(lags: ReadonlyMap<Shard, Lag>): Lag | undefined {
  if (lags.size === 0) return undefined;
  return [...lags.values()].reduce((sum, { records, ageMs }) => ({
    records: sum.records + records,
    ageMs: Math.max(sum.ageMs, ageMs),
  }));
}

function lagFrom({ log, stream }: Shard, position: number): Lag {
  const first = log.seek(stream.horizonMs(), position);
  const arrivalMs = log.arrivalAt(first);
  const ageMs = arrivalMs === undefined ? 0 : stream.environment.clock.nowMs() - arrivalMs;
  return { records: log.endPosition - first, ageMs };
}
