// What every checkpoint fixture shows: a group whose only worker died in the middle of a shard.
import { join } from "node:path";

/** Its stream `orders` has been split and merged, and is dated so far ahead that nothing expires. */
export const DATA_FOLDER = join(import.meta.dirname, "../durability/fixtures/format-1/data");

export const GROUP = {
  stream: "orders",
  group: "billing",
  from: "trim-horizon",
  leaseMs: 1_000,
} as const;

/** The record that the worker had in hand, and the one in the shard that waits for it. */
export const UNFINISHED = ["third", "after the reshards"];

export const DYNAMODB_TABLE = "leases";
