/** Checks where a written entry landed, and tells the layout what that shows about the stream. */
import type { ListedShard } from "../../../common/src/client/list-shards.ts";
import { covers, hashKeyOf } from "../../../common/src/hash-key.ts";
import type { PendingRecord } from "../records/pending-record.ts";
import { isAfter, originOf } from "../shards/sequence-numbers.ts";
import type { StreamLayout } from "../shards/stream-layout.ts";
import { type Entry, goTogether } from "./entry.ts";
import { type Landing, type Outcome, Setback } from "./outcome.ts";

export function noteLanding(entry: Entry, landing: Landing, layout: StreamLayout): void {
  const { shard, follows } = entry;
  const { ShardId, SequenceNumber } = landing;
  if (ShardId !== shard.listed?.shardId) {
    if (shard.listed && !shard.isRetired) layout.noteMisprediction(ShardId);
    return;
  }
  shard.isStraddling = false;
  if (isAfter(SequenceNumber, shard.sequenceNumber)) shard.sequenceNumber = SequenceNumber;
  // A key's order rests on this, and AWS promises it only for PutRecord's SequenceNumberForOrdering.
  else if (!isAfter(SequenceNumber, follows) && originOf(SequenceNumber) === originOf(follows)) {
    layout.warnOnce(
      `${ShardId} numbered a record below one that it had already acknowledged,` +
        " so the records of a key may be out of order there",
    );
  }
}

/**
 * The Kinesis Client Library drops a whole aggregate, silently, if the range of the shard that
 * holds it misses even one of the records. Such an aggregate must be sent again.
 */
export function outcomeOfAggregate(
  entry: Entry,
  landing: Landing,
  holder: ListedShard | undefined,
  layout: StreamLayout,
): Outcome {
  if (holder && coversAll(holder, entry, layout)) return landing;
  const message = `An aggregate landed in ${landing.ShardId}, which may not cover all its keys`;
  return new Setback(Object.assign(new Error(message), { name: "WrongShard" }));
}

function coversAll(
  { range }: ListedShard,
  { shard, records }: Entry,
  layout: StreamLayout,
): boolean {
  const aimedAt = (shard.listed as ListedShard).range;
  shard.isStraddling = !covers(range, aimedAt.start) || !covers(range, aimedAt.end);
  if (!shard.isStraddling) return true;

  const isInside = ({ partitionKey, explicitHashKey }: PendingRecord): boolean =>
    covers(range, explicitHashKey ? BigInt(explicitHashKey) : hashKeyOf(partitionKey));
  const [first] = records;
  if (isInside(first)) {
    return records.every((record) => goTogether(record, first) || isInside(record));
  }
  layout.noteKeyIgnored();
  return false;
}
