import { hash, randomUUID } from "node:crypto";
import type { ChangeRecord } from "../../../storage/tables/outbox.ts";
import type { TableState } from "../../../storage/tables/table-state.ts";
import { type KeyedItem, keyNames } from "../tables/indexes.ts";
import { itemBytes } from "../values/sizes.ts";
import { areEqualItems, pick } from "../values/values.ts";

interface ItemEvent {
  readonly old: KeyedItem | undefined;
  readonly after: KeyedItem | undefined;
  readonly cause: "request" | "expiry";
  readonly nowMs: number;
  /** The same time, made to rise with each of the table's changes. */
  readonly nowMicros: number;
}

const TIME_TO_LIVE_IDENTITY = { principalId: "dynamodb.amazonaws.com", type: "Service" };

/** In AWS's format. There is none if the table has no destination, or the item is as it was. */
export function changeRecord(
  table: TableState,
  { old, after, cause, nowMs, nowMicros }: ItemEvent,
): ChangeRecord | undefined {
  const destination = table.destinations.find(({ status }) => status === "ACTIVE");
  const either = old ?? after;
  if (!destination || !either || (old && after && areEqualItems(old.item, after.item))) return;
  const { streamArn, precision } = destination;
  const keys = pick(either.item, keyNames(table.primary));
  const isInMicroseconds = precision === "MICROSECOND";
  const record = {
    awsRegion: table.region,
    eventID: randomUUID(),
    eventName: !old ? "INSERT" : after ? "MODIFY" : "REMOVE",
    userIdentity: cause === "expiry" ? TIME_TO_LIVE_IDENTITY : null,
    recordFormat: "application/json",
    tableName: table.name,
    dynamodb: {
      ApproximateCreationDateTime: isInMicroseconds ? nowMicros : nowMs,
      Keys: keys,
      NewImage: after?.item,
      OldImage: old?.item,
      SizeBytes: itemBytes(keys) + (after?.bytes ?? 0) + (old?.bytes ?? 0),
      ApproximateCreationDateTimePrecision: isInMicroseconds ? precision : undefined,
    },
    eventSource: "aws:dynamodb",
  };
  const partitionKey = hash("md5", either.key).toUpperCase();
  return { streamArn, partitionKey, json: JSON.stringify(record) };
}
