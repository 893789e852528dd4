/** Makes a workload's pattern of what the broker saw, so that it is judged as any other. */
import { covers, type HashRange, hashKeyOf } from "../../../common/src/hash-key.ts";
import type { Observation, ObservedShard, Volume } from "../../../common/src/observation.ts";
import { SECOND_MS } from "../../../common/src/time.ts";
import { KeySpace } from "../lab/analysis/key-space.ts";
import { type Pattern, peakRateOf, steadyAt } from "../lab/analysis/pattern.ts";
import { ignoringKeys, type KeyMix, type KeyShare, UNNAMED } from "../lab/workload/key-mix.ts";
import type { Readers } from "../lab/workload/workload.ts";

/** Records without a heavy key are stood in for by points: so many in all, and in each shard. */
const STAND_INS = { inAll: 20_000, perShard: 16 };
/** A reader that has read this much more than everything once has only met some records again. */
const REREADING = 0.1;

export function observedPattern(observation: Observation, ignoresKeys: boolean): Pattern {
  const { shards, writes, polls, total } = observation;
  const records = shards.reduce((sum, { volume }) => sum + volume.records, 0);
  const meanRate = (records * SECOND_MS) / writes.spanMs;
  const mix = mixOf(shards, records);
  const demand = {
    recordsPerSecond: peakRateOf(writes, meanRate, writes.overLimit > 0),
    space: new KeySpace(ignoresKeys ? ignoringKeys(mix) : mix),
    // The broker sees an aggregate as the one record that it counts as.
    aggregates: false,
    readers: readersOf(observation),
  };
  const offered = total.accepted + total.throttled + total.failed;
  return {
    demand,
    levels: steadyAt(meanRate),
    throttledInBursts: writes.overLimit / (offered || 1),
    throttledPolls: polls.overLimit / (total.reads || 1),
  };
}

export function rangeOf({ range }: ObservedShard): HashRange {
  return { start: BigInt(range.start), end: BigInt(range.end) };
}

function mixOf(shards: readonly ObservedShard[], allRecords: number): KeyMix {
  // Such a key came with explicit hash keys, as the KPL's does, and so says nothing of placement.
  const placedByHand = new Set(
    shards.flatMap((shard) => {
      const range = rangeOf(shard);
      return shard.keys.map(({ key }) => key).filter((key) => !covers(range, hashKeyOf(key)));
    }),
  );
  const shareOf = ({ records, bytes }: Volume, parts = 1): Omit<KeyShare, "key"> => ({
    share: records / allRecords / parts,
    recordBytes: bytes / records,
  });
  const keys = shards.flatMap((shard): KeyShare[] => {
    const named = shard.keys.filter(({ key }) => !placedByHand.has(key));
    const rest = named.reduce<Volume>(
      (left, { records, bytes }) => ({
        records: left.records - records,
        bytes: left.bytes - bytes,
      }),
      shard.volume,
    );
    const wanted = Math.ceil((STAND_INS.inAll * rest.records) / (allRecords || 1));
    const points = rest.records > 0 ? Math.max(STAND_INS.perShard, wanted) : 0;
    return [
      ...named.map((each) => ({ key: each.key, ...shareOf(each) })),
      ...pointsIn(rangeOf(shard), points).map((point) => ({
        key: UNNAMED,
        explicitHashKey: String(point),
        ...shareOf(rest, points),
      })),
    ];
  });
  return { keys, unique: { share: 0, recordBytes: 0 } };
}

function pointsIn({ start, end }: HashRange, length: number): bigint[] {
  return Array.from(
    { length },
    (_, index) => start + ((end - start) * BigInt(2 * index + 1)) / BigInt(2 * length),
  );
}

function readersOf({ polls, fanOutConsumers }: Observation): Readers {
  if (polls.calls === 0) return { count: fanOutConsumers, pollMs: 0, fanOut: true };
  const count = Math.max(1, Math.ceil(polls.timesRead - REREADING));
  const pollMs = (count * SECOND_MS) / (polls.callsPerSecond || 1);
  return { count, pollMs, fanOut: false };
}
