import { types } from "node:util";
import { MAX_HASH_KEY } from "../../../common/src/hash-key.ts";
import { KIB } from "../../../common/src/limits.ts";
import {
  checkValue,
  listOf,
  matching,
  members,
  required,
  satisfying,
  wholeNumber,
} from "../../../common/src/options.ts";
import { BrokerError, checkOpen, ServiceError } from "../kernel/errors.ts";
import { appendGranted, type PlacedRecord, place } from "../services/kinesis/inlet.ts";
import type { Shard } from "../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../services/kinesis/streams/stream.ts";
import type { NewRecord, PutResult } from "./control-types.ts";

export const KEY = matching("a string of 1 to 256 characters", /^.{1,256}$/su);
export const RECORD_CHECKS = {
  data: required(
    satisfying("a string or bytes", (data) => typeof data === "string" || types.isUint8Array(data)),
  ),
  explicitHashKey: satisfying(
    "a decimal string from 0 to 2^128 - 1",
    (key) => typeof key === "string" && /^\d{1,39}$/.test(key) && BigInt(key) <= MAX_HASH_KEY,
  ),
};

/** Writes all of the records or none, and spends none of the shards' limits. */
export async function putRecords(
  stream: Stream,
  records: readonly NewRecord[],
): Promise<PutResult[]> {
  const { store } = stream.environment;
  const partitionKey = stream.state.distribution === "AUTO" ? KEY : required(KEY);
  const check = required(
    listOf(members<NewRecord>({ partitionKey, arrivalTimeMs: wholeNumber(0), ...RECORD_CHECKS })),
  );
  checkValue("records", records, check, BrokerError);
  checkOpen(store);
  if (!stream.isInService) throw new BrokerError(`Stream ${stream.name} is not active.`);
  try {
    const placed = place(stream, records);
    checkSizes(stream, placed);
    checkArrivals(stream, placed);
    store.checkSpace(placed.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0));
    const positions = appendGranted(stream, placed);
    await store.durable();
    return placed.map(({ shard, arrivalMs }, index) => ({
      shardId: shard.id,
      sequenceNumber: shard.sequenceNumbers.of(positions[index] as number, arrivalMs),
    }));
  } catch (cause) {
    throw cause instanceof ServiceError ? new BrokerError(cause.message, { cause }) : cause;
  }
}

function checkSizes({ name, state }: Stream, records: readonly PlacedRecord[]): void {
  const index = records.findIndex(({ sizeBytes }) => sizeBytes > state.maxRecordKiB * KIB);
  if (index < 0) return;
  throw new BrokerError(
    `records[${index}] is larger, with its key, than the ${state.maxRecordKiB} KiB that ${name} takes.`,
  );
}

/** Reading by time, and each key's order across a reshard, rest on arrivals that never fall. */
function checkArrivals(stream: Stream, records: readonly PlacedRecord[]): void {
  const nowMs = stream.environment.clock.nowMs();
  const horizonMs = stream.horizonMs(nowMs);
  const lastArrivals = new Map<Shard, number>();
  for (const [index, { shard, arrivalMs, isBackdated }] of records.entries()) {
    const refuse = (reason: string): never => {
      throw new BrokerError(`records[${index}].arrivalTimeMs is ${reason}.`);
    };
    if (arrivalMs > nowMs) refuse("in the future. Advance the clock first");
    if (isBackdated) {
      const lastMs = lastArrivals.get(shard) ?? shard.log.lastArrivalMs ?? 0;
      const { parents, openedAtMs } = shard.state;
      if (arrivalMs < horizonMs) refuse(`past the retention of ${stream.name}`);
      if (arrivalMs < lastMs) refuse(`before the last record of ${shard.id}, at ${lastMs}`);
      if (parents.length > 0 && arrivalMs < openedAtMs) {
        refuse(`before the reshard that opened ${shard.id}, at ${openedAtMs}`);
      }
    }
    lastArrivals.set(shard, arrivalMs);
  }
}
