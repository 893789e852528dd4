// Writes that come from inside the broker. They spend no limits.
import { ByteList } from "../../kernel/byte-list.ts";
import type { Catalogue } from "./accounts/catalogue.ts";
import { Write } from "./streams/records/write.ts";
import { append } from "./streams/records/writes.ts";
import type { Shard } from "./streams/shards/shard.ts";
import type { Stream } from "./streams/stream.ts";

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

/** Appends all of the records or none, and returns their positions. */
export function appendAll(stream: Stream, records: readonly PlacedRecord[]): number[] {
  stream.environment.store.checkSpace(records.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0));
  return appendGranted(stream, records);
}

/** Does not ask for space. A write has one arrival time, so each run of them is one. */
export function appendGranted(stream: Stream, records: readonly PlacedRecord[]): number[] {
  const runs: PlacedRecord[][] = [];
  for (const record of records) {
    const run = runs.at(-1);
    if (run?.[0]?.arrivalMs === record.arrivalMs) run.push(record);
    else runs.push([record]);
  }
  return runs.flatMap((run) => {
    const keys = ByteList.of(run.map(({ partitionKey }) => partitionKey));
    const data = ByteList.of(run.map((record) => record.data));
    const shards = run.map(({ shard }) => shard);
    const { arrivalMs } = run[0] as PlacedRecord;
    return append(stream, new Write({ keys, data }, shards, arrivalMs), "granted");
  });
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

  /** Appends at once, and resolves when the records are durable. */
  put(streamArn: string, records: { partitionKey: string; data: Buffer }[]): Promise<void> {
    const stream = this.#find(streamArn) as Stream;
    appendAll(stream, place(stream, records));
    return stream.environment.store.durable();
  }

  #find(streamArn: string): Stream | undefined {
    const stream = this.#catalogue().streamByArn(streamArn);
    return stream?.isInService ? stream : undefined;
  }
}
