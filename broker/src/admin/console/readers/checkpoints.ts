// Finds the applications that keep their checkpoints in the broker's own tables.

import { nextTurn } from "../../../../../common/src/runtime.ts";
import { parseShardId } from "../../../../../common/src/shard-id.ts";
import { epochSeconds } from "../../../../../common/src/time.ts";
import { parseSequenceNumber } from "../../../services/kinesis/streams/records/sequence-numbers.ts";
import type { Shard } from "../../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../../services/kinesis/streams/stream.ts";
import { attributeOf, type Item } from "../../../storage/tables/item.ts";
import type { Internals } from "../../internals.ts";
import type { Places } from "./places.ts";

const KIT_PARTITION = /^(?:roster|leases(\/\d+)?) (\S+) (.+)$/s;
/** A table's key names tell whose it is. */
const BY_KEYS = new Map([
  ["leaseKey", kclPlaces],
  ["partition,key", kitPlaces],
]);

/** As much of the consumer kit's entries as tells a group's place. */
interface KitStart {
  readonly generation: number;
  readonly startAtMs?: number;
  readonly startAfter?: Record<string, string>;
  readonly sequenceNumber?: string;
}
interface KitOrigin extends KitStart {
  readonly streamCreatedAtMs: number;
  readonly shardStarts?: Record<string, KitStart>;
}
interface KitLease {
  readonly generation: number;
  readonly finished?: boolean;
  readonly checkpoint?: { readonly sequenceNumber: string; readonly subSequenceNumber?: number };
}

export async function checkpointedPlaces(
  stream: Stream,
  dynamoDb: Internals["dynamoDb"],
): Promise<Places[]> {
  const { runtime, store } = stream.environment;
  /** Says whether there is still a stream to report on. */
  const giveWay = async (): Promise<boolean> => {
    await nextTurn(runtime);
    return store.isOpen && !stream.isDeleted;
  };
  const found: Places[] = [];
  for (const table of dynamoDb.tables()) {
    const placesIn = BY_KEYS.get(table.keys.join());
    if (!placesIn) continue;
    // Reading thousands of leases is slow, and so is placing them.
    const items = dynamoDb.itemsOf(table);
    if (!(await giveWay())) break;
    found.push(...placesIn(stream, items, table.name));
    if (!(await giveWay())) break;
  }
  return found;
}

/** A lease table does not name its stream, but a checkpoint's number can come from only one. */
function kclPlaces(stream: Stream, leases: readonly Item[], name: string): Places[] {
  const positions = new Map<Shard, number>();
  let isOfStream = false;
  for (const lease of leases) {
    // An application of several streams puts the account, the name and a time before the shard.
    const [shardId = "", , streamName = stream.name] = textOf(lease, "leaseKey")
      .split(":")
      .reverse();
    const shard = shardId.startsWith("shardId-") && stream.shards.get(parseShardId(shardId) ?? -1);
    if (!shard || streamName !== stream.name) continue;
    const checkpoint = textOf(lease, "checkpoint");
    const numbered = positionOf(shard, checkpoint);
    isOfStream ||= numbered !== undefined;
    if (numbered !== undefined) positions.set(shard, numbered + 1);
    else if (checkpoint === "TRIM_HORIZON") positions.set(shard, 0);
    else if (checkpoint === "SHARD_END") positions.set(shard, shard.log.endPosition);
  }
  return isOfStream ? [{ kind: "KCL", name, positions }] : [];
}

function kitPlaces(stream: Stream, entries: readonly Item[]): Places[] {
  const groups = new Map<string, Map<string, unknown>>();
  for (const entry of entries) {
    const [, numbered, streamArn, group = ""] =
      KIT_PARTITION.exec(textOf(entry, "partition")) ?? [];
    if (streamArn !== stream.arn) continue;
    const byKey = groups.get(group) ?? new Map();
    const key = textOf(entry, "key");
    // A lease in a numbered partition overrides what format 1 left in the first.
    if (numbered || !byKey.has(key)) byKey.set(key, parsed(textOf(entry, "value")));
    groups.set(group, byKey);
  }
  return [...groups].flatMap(([name, byKey]): Places[] => {
    const origin = byKey.get("origin") as KitOrigin | undefined;
    if (
      !origin ||
      epochSeconds(origin.streamCreatedAtMs) !== epochSeconds(stream.state.createdAtMs)
    )
      return [];
    const positionIn = (shard: Shard): [Shard, number] => {
      const start = origin.shardStarts?.[shard.id] ?? origin;
      return [shard, kitPosition(shard, start, byKey.get(shard.id) as KitLease | undefined)];
    };
    return [{ kind: "group", name, positions: new Map(stream.shards.listed().map(positionIn)) }];
  });
}

function kitPosition(shard: Shard, start: KitStart, stored: KitLease | undefined): number {
  // A rewind voids what was done before it.
  const lease = stored?.generation === start.generation ? stored : undefined;
  if (lease?.finished) return shard.log.endPosition;
  const checkpoint = lease?.checkpoint;
  const done = positionOf(shard, checkpoint?.sequenceNumber);
  if (done !== undefined) return checkpoint?.subSequenceNumber === undefined ? done + 1 : done;
  const before = positionOf(shard, start.startAfter?.[shard.id]) ?? -1;
  return (
    positionOf(shard, start.sequenceNumber) ?? shard.log.seek(start.startAtMs ?? 0, before + 1)
  );
}

/** Undefined unless the number is one of this shard's. */
function positionOf(shard: Shard, sequenceNumber = ""): number | undefined {
  const fields = /^\d{56}$/.test(sequenceNumber) ? parseSequenceNumber(sequenceNumber) : undefined;
  if (fields?.shardIndex !== shard.index) return undefined;
  const position = shard.sequenceNumbers.positionOf(fields);
  return position && Math.min(position, shard.log.endPosition);
}

function textOf(item: Item, name: string): string {
  const value = attributeOf(item, name);
  return value !== undefined && "S" in value ? value.S : "";
}

/** Anyone can write to a table, so what is there may be anything. */
function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
