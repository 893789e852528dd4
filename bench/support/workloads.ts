import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { PUT_RECORDS_MAX_ENTRIES } from "../../common/src/limits.ts";
import { encodeRequest, WireConnection } from "./wire-client.ts";

export interface Workload {
  readonly operation: "PutRecord" | "PutRecords" | "GetRecords";
  /** In each call. */
  readonly records: number;
  readonly recordBytes: number;
  readonly keyLength: number;
  readonly shards: number;
  readonly connections: number;
  /** For GetRecords: how many a reader follows through its shard before it starts again. */
  readonly pages: number;
  /** For GetRecords: whether each write brought a shard only one record. */
  readonly isWrittenSingly?: boolean;
}

export const putRecord = (recordBytes: number, rest?: Partial<Workload>): Workload => ({
  operation: "PutRecord",
  records: 1,
  recordBytes,
  keyLength: 16,
  shards: 6,
  connections: 16,
  pages: 1,
  ...rest,
});

export const putRecords = (records: number, bytes: number, rest?: Partial<Workload>): Workload =>
  putRecord(bytes, { operation: "PutRecords", records, connections: 4, ...rest });

export const getRecords = (records: number, bytes: number, rest?: Partial<Workload>): Workload =>
  putRecords(records, bytes, { operation: "GetRecords", shards: 4, ...rest });

const BACKLOG = { bytes: 64_000_000, records: 200_000 };

/** Readers that follow their iterators through much more than Millrace ever caches. */
export function followRecords(records: number, bytes: number): Workload {
  const workload = getRecords(records, bytes);
  const stored = Math.min(BACKLOG.records, BACKLOG.bytes / bytes);
  return { ...workload, pages: Math.ceil(stored / workload.shards / records) };
}

export type Input = Record<string, unknown>;

/** Enough different calls that no server sees the same few keys over and over. */
const DISTINCT_BYTES = 8_000_000;
const MAX_DISTINCT_CALLS = 4_096;

/** Creates and fills the stream, and returns the calls to repeat. Data is in Buffers. */
export async function prepare(port: number, workload: Workload, name = "bench"): Promise<Input[]> {
  const connection = new WireConnection(port);
  try {
    await createStream(connection, name, workload.shards);
    if (workload.operation !== "GetRecords") return writesFor(workload, name);
    return await readsFor(connection, workload, name);
  } finally {
    connection.close();
  }
}

export function writesFor(workload: Workload, StreamName: string): Input[] {
  const { operation, records, recordBytes } = workload;
  const length = Math.min(MAX_DISTINCT_CALLS, Math.ceil(DISTINCT_BYTES / records / recordBytes));
  return Array.from({ length }, () =>
    operation === "PutRecord"
      ? { StreamName, ...randomEntry(workload) }
      : { StreamName, Records: Array.from({ length: records }, () => randomEntry(workload)) },
  );
}

export function toJson(input: Input): Buffer {
  const text = JSON.stringify(input, function (this: Input, name, value) {
    const original = this[name];
    return Buffer.isBuffer(original) ? original.toString("base64") : value;
  });
  return Buffer.from(text);
}

async function createStream(
  connection: WireConnection,
  StreamName: string,
  ShardCount: number,
): Promise<void> {
  await connection.call("CreateStream", { StreamName, ShardCount });
  type Summary = { StreamDescriptionSummary: { StreamStatus: string } };
  const summary = (): Promise<Summary> => connection.call("DescribeStreamSummary", { StreamName });
  while ((await summary()).StreamDescriptionSummary.StreamStatus !== "ACTIVE") await sleep(100);
}

/** Every shard gets more than the workload's pages. Each call reads one shard's first page. */
async function readsFor(
  connection: WireConnection,
  workload: Workload,
  StreamName: string,
): Promise<Input[]> {
  type Shard = { ShardId: string; HashKeyRange: { StartingHashKey: string } };
  const { Shards } = await connection.call<{ Shards: Shard[] }>("ListShards", { StreamName });
  const length = workload.isWrittenSingly
    ? 1
    : Math.min(PUT_RECORDS_MAX_ENTRIES, Math.ceil(2_000_000 / workload.recordBytes));
  const entryFor = ({ HashKeyRange }: Shard): Input => ({
    ...randomEntry(workload),
    ExplicitHashKey: String(BigInt(HashKeyRange.StartingHashKey) + 1_000n),
  });
  const batches = workload.isWrittenSingly
    ? [Shards.map(entryFor)]
    : Shards.map((shard) => Array.from({ length }, () => entryFor(shard)));
  for (const Records of batches) {
    const write = encodeRequest("PutRecords", toJson({ StreamName, Records }));
    for (let written = 0; written <= workload.records * workload.pages; written += length) {
      const { status, body } = await connection.send(write);
      if (status !== 200) throw new Error(`PutRecords answered ${status}: ${body}`);
    }
  }

  const reads: Input[] = [];
  for (const { ShardId } of Shards) {
    const iterator = await connection.call<Input>("GetShardIterator", {
      StreamName,
      ShardId,
      ShardIteratorType: "TRIM_HORIZON",
    });
    const read = { ...iterator, Limit: workload.records };
    const page = await connection.call<{ Records: unknown[] }>("GetRecords", read);
    if (page.Records.length !== workload.records) {
      throw new Error(`A page held ${page.Records.length} records, not ${workload.records}`);
    }
    reads.push(read);
  }
  return reads;
}

function randomEntry({ recordBytes, keyLength }: Workload): Input {
  const PartitionKey = randomBytes(keyLength).toString("hex").slice(0, keyLength);
  return { Data: randomBytes(recordBytes), PartitionKey };
}
