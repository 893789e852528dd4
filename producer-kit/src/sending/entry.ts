import { AggregateBuilder } from "../../../common/src/aggregate-builder.ts";
import type { PutEntry } from "../../../common/src/client/put-records-encoder.ts";
import type { AggregationOptions } from "../options.ts";
import type { PendingRecord } from "../records/pending-record.ts";
import type { Shard } from "../shards/shard.ts";
import type { Fifo } from "../support/fifo.ts";

type Records = readonly [PendingRecord, ...PendingRecord[]];

/** One entry of a PutRecords request: a record, or an aggregate under its first record's keys. */
export interface Entry {
  /** The one aimed at. */
  readonly shard: Shard;
  /** The records of one key stand together, in order. */
  readonly records: Records;
  readonly aggregate: AggregateBuilder | undefined;
  /** What counts against the shard's rate. */
  readonly sizeBytes: number;
  /** The records' own sizes, without the aggregate's framing. */
  readonly recordBytes: number;
  /** The highest sequence number that the shard had acknowledged when this set out. */
  readonly follows: string;
}

/** Takes the queue's next record. */
export function takePlainEntry(shard: Shard, queue: Fifo<PendingRecord>): Entry {
  const record = queue.shift() as PendingRecord;
  return entryOf(shard, [record], undefined, record.sizeBytes);
}

/**
 * Takes the queue's next record and as many more as fit. An aggregate is written whole or not at
 * all, so it can carry many records of one key without risk to their order.
 */
export function takeAggregateEntry(
  shard: Shard,
  queue: Fifo<PendingRecord>,
  { maxBytes, singleKey }: Required<AggregationOptions>,
): Entry {
  const first = queue.peek() as PendingRecord;
  const maxDataBytes = maxBytes - keyBytesOf(first);
  const builder = new AggregateBuilder({ groupedByKey: first.isOrdered, aimedAt: shard.mark });
  const fits = (record: PendingRecord): boolean =>
    !record.needsOwnRequest && builder.tryAdd(record, maxDataBytes);
  if (!fits(first)) return takePlainEntry(shard, queue);

  const records: [PendingRecord, ...PendingRecord[]] = [first];
  let recordBytes = first.sizeBytes;
  queue.shift();
  for (let last = first; ; ) {
    const follower = last.nextOfKey;
    if (follower && goTogether(follower, last) && fits(follower)) last = follower;
    else {
      const other = queue.peek();
      if (!other || (singleKey && !goTogether(other, first)) || !fits(other)) break;
      queue.shift();
      last = other;
    }
    records.push(last);
    recordBytes += last.sizeBytes;
  }
  return entryOf(shard, records, records.length > 1 ? builder : undefined, recordBytes);
}

function entryOf(
  shard: Shard,
  records: Records,
  aggregate: AggregateBuilder | undefined,
  recordBytes: number,
): Entry {
  const sizeBytes = aggregate ? keyBytesOf(records[0]) + aggregate.sizeBytes : recordBytes;
  return { shard, records, aggregate, sizeBytes, recordBytes, follows: shard.sequenceNumber };
}

function keyBytesOf({ sizeBytes, data }: PendingRecord): number {
  return sizeBytes - data.length;
}

export function toPutEntry({ records, aggregate }: Entry): PutEntry {
  const first = records[0];
  if (!aggregate) return first;
  const { partitionKey, explicitHashKey } = first;
  return { partitionKey, explicitHashKey, data: aggregate.finish() };
}

/** Whether the two have one key, and land in one shard however the stream is divided. */
export function goTogether(a: PendingRecord, b: PendingRecord): boolean {
  return a.partitionKey === b.partitionKey && a.explicitHashKey === b.explicitHashKey;
}

/** The first record of each key in the entry. */
export function leadersOf({ records }: Entry): PendingRecord[] {
  return records.filter((record, index) => index === 0 || records[index - 1]?.nextOfKey !== record);
}
