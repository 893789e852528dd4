import { MAX_HASH_KEY } from "../../../../../../common/src/hash-key.ts";
import { KIB, MIB, PUT_RECORDS_MAX_BYTES } from "../../../../../../common/src/limits.ts";
import type { ShardMap } from "../../../../../../common/src/shard-map.ts";
import { ByteList } from "../../../../kernel/byte-list.ts";
import { constraintsViolated, invalidArgument } from "../../../../kernel/errors.ts";
import type { ShardLog } from "../../../../storage/log/shard-log.ts";
import type { Shard } from "../shards/shard.ts";
import type { Stream } from "../stream.ts";
import { Write } from "./write.ts";

export interface Entry {
  readonly Data: Buffer;
  readonly PartitionKey?: string;
  readonly ExplicitHashKey?: string;
}

/** Entries, as one list for each member. */
export type Entries = { readonly [Member in keyof Entry]-?: ByteList };

export function singleEntry({ Data, ExplicitHashKey, PartitionKey }: Entry): Entries {
  return {
    Data: ByteList.single(Data),
    ExplicitHashKey: ByteList.single(ExplicitHashKey),
    PartitionKey: ByteList.single(PartitionKey),
  };
}

export function writeRateExceeded(shard: Shard): string {
  return `Rate exceeded for shard ${shard.description}.`;
}

/** Gives the start of an entry's member paths, for messages. */
export type EntryPath = (index: number) => string;

/** Checks all entries before any is written, since one invalid entry fails the whole call. */
export function route(stream: Stream, entries: Entries, pathOf: EntryPath): Write {
  const { Data: data, PartitionKey: keys } = entries;
  const nowMs = stream.environment.clock.nowMs();
  const map = stream.shards.routing(nowMs);
  const maxBytes = stream.state.maxRecordKiB * KIB;
  const isAuto = stream.state.distribution === "AUTO";
  const shards: Shard[] = [];
  const write = new Write({ keys, data }, shards, nowMs);
  for (let index = 0; index < data.length; index++) {
    if (write.sizeOf(index) > maxBytes) {
      const counting = data.sizeOf(index) > maxBytes ? "" : ", counting the partition key";
      const rule = `Member must have length less than or equal to ${maxBytes}${counting}`;
      throw constraintsViolated([{ path: `${pathOf(index)}data`, rule }]);
    }
    shards.push(isAuto ? stream.shards.takeTurn(map) : shardByKey(map, entries, index));
  }
  if (write.sizeBytes > PUT_RECORDS_MAX_BYTES) {
    throw invalidArgument(`Records size exceeds ${PUT_RECORDS_MAX_BYTES / MIB} MB limit`);
  }
  return write;
}

export function shardByKey(map: ShardMap<Shard>, entries: Entries, index: number): Shard {
  const { ExplicitHashKey, PartitionKey: keys } = entries;
  const explicit = ExplicitHashKey.text(index);
  if (explicit === undefined)
    return map.forKeyBytes(keys.source, keys.start(index), keys.end(index));
  const hashKey = BigInt(explicit);
  if (hashKey <= MAX_HASH_KEY) return map.forHashKey(hashKey);
  throw invalidArgument(
    `Invalid ExplicitHashKey. ExplicitHashKey must be in the range: [0, 2^128-1]. Specified value was ${explicit}`,
  );
}

/** Refuses each record that its shard's limits do not admit. */
export function spendLimits(write: Write): void {
  const { arrivalMs } = write;
  for (let index = 0; index < write.length; index++) {
    const limit = write.shardOf(index).throttle?.writes;
    if (limit === undefined || write.errorOf(index) !== undefined) continue;
    if (!limit.admit(write.sizeOf(index), arrivalMs))
      write.refuse(index, limit.limitHit(arrivalMs));
  }
}

/**
 * Appends the records that have not been refused. Returns each one's position, which must not reach
 * a client until it is durable.
 */
export function append(stream: Stream, write: Write, space?: "granted"): number[] {
  for (const attachment of stream.attachments) attachment.onOffer?.(write);
  if (write.refusedCount === write.length) return [];
  const { store } = stream.environment;
  if (space !== "granted") store.checkSpace(write.sizeBytes);
  const logs: (ShardLog | undefined)[] = [];
  for (let index = 0; index < write.length; index++) {
    logs.push(write.errorOf(index) === undefined ? write.shardOf(index).log : undefined);
  }
  const stamp = { arrivalMs: write.arrivalMs, encrypted: stream.state.keyId !== null };
  return store.appendRecords(write.batch, logs, stamp);
}
