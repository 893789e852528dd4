// Writes that come from inside the broker. They spend no limits.
import { ByteList } from "../../kernel/byte-list.ts";
import type { Catalogue } from "./accounts/catalogue.ts";
import { Write } from "./streams/records/write.ts";
import { append } from "./streams/records/writes.ts";
import type { Shard } from "./streams/shards/shard.ts";
import type { Stream } from "./streams/stream.ts";
import { Usage } from "./streams/usage.ts";

interface InnerRecord {
  readonly partitionKey?: string | undefined;
  readonly data: string | Uint8Array;
  readonly explicitHashKey?: string | undefined;
  readonly arrivalTimeMs?: number | undefined;
}

export interface PlacedRecord {
  readonly partitionKey: string | undefined;
  readonly data: Buffer;
  readonly sizeBytes: number;
  readonly shard: Shard;
  readonly arrivalMs: number;
  readonly isBackdated: boolean;
}

export function place(stream: Stream, records: readonly InnerRecord[]): PlacedRecord[] {
  const nowMs = stream.environment.clock.nowMs();
  const map = stream.shards.routing(nowMs);
  const shardFor = ({ partitionKey = "", explicitHashKey }: InnerRecord): Shard => {
    if (stream.state.distribution === "AUTO") return stream.shards.takeTurn(map);
    if (explicitHashKey === undefined) return map.forPartitionKey(partitionKey);
    return map.forHashKey(BigInt(explicitHashKey));
  };
  return records.map((record) => {
    const { partitionKey, arrivalTimeMs: arrivalMs = nowMs } = record;
    const data = Buffer.from(record.data);
    const sizeBytes = data.length + Buffer.byteLength(partitionKey ?? "");
    const isBackdated = arrivalMs < nowMs;
    return { partitionKey, data, sizeBytes, shard: shardFor(record), arrivalMs, isBackdated };
  });
}

/** Returns their positions. Does not ask for space. */
export function appendGranted(stream: Stream, records: readonly PlacedRecord[]): number[] {
  const runs: PlacedRecord[][] = [];
  for (const record of records) {
    const run = runs.at(-1);
    if (run?.[0]?.arrivalMs === record.arrivalMs) run.push(record);
    else runs.push([record]);
  }
  return runs.flatMap((run) => append(stream, writeOf(run), "granted"));
}

/** The records must share one arrival time. */
function writeOf(records: readonly PlacedRecord[]): Write {
  const keys = ByteList.of(records.map(({ partitionKey }) => partitionKey));
  const data = ByteList.of(records.map((record) => record.data));
  const shards = records.map(({ shard }) => shard);
  return new Write({ keys, data }, shards, records[0]?.arrivalMs ?? 0);
}

/** How another service reaches streams. */
export class Inlet {
  readonly #catalogue: () => Catalogue;

  constructor(catalogue: () => Catalogue) {
    this.#catalogue = catalogue;
  }

  has(streamArn: string): boolean {
    return this.#find(streamArn) !== undefined;
  }

  /** Appends at once, and resolves when the records are durable. Metrics count it as PutRecords. */
  async put(streamArn: string, records: { partitionKey: string; data: Buffer }[]): Promise<void> {
    const stream = this.#find(streamArn) as Stream;
    const { runtime, store } = stream.environment;
    const startedMs = runtime.monotonicMs();
    const usage = new Usage("PutRecords");
    usage.stream = stream;
    usage.write = writeOf(place(stream, records));
    append(stream, usage.write);
    await store.durable();
    usage.settle(runtime.monotonicMs() - startedMs, undefined);
  }

  #find(streamArn: string): Stream | undefined {
    const stream = this.#catalogue().streamByArn(streamArn);
    return stream?.isInService ? stream : undefined;
  }
}
