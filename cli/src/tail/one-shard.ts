import { GetShardIteratorCommand, type GetShardIteratorInput } from "@aws-sdk/client-kinesis";
import { decodeAggregate } from "../../../common/src/aggregate.ts";
import { backoffMs, sleep } from "../../../common/src/backoff.ts";
import { isNamed, isRetryable, isThrottled } from "../../../common/src/client/errors.ts";
import { getRecords, type RecordsReply } from "../../../common/src/client/get-records.ts";
import type { ConsumerRecord, StartingPoint } from "../../../consumer-kit/src/index.ts";
import { patiently, type RemoteStream } from "../client/stream.ts";
import { type Reading, warningPrinter } from "./reading.ts";

const IDLE_POLL_MS = 500;

/** Both ends are included. */
export interface SequenceRange {
  readonly first: string;
  readonly last: string | undefined;
}

type Position = Omit<GetShardIteratorInput, "ShardId">;
type Fetched = Omit<ConsumerRecord, "value" | "subSequenceNumber" | "subSequenceCount">;

/** Reads one shard, and not its children, with aggregates unpacked. */
export async function readShard(
  stream: RemoteStream,
  shardId: string,
  range: SequenceRange | undefined,
  { from, toMs, follow, onRecords, signal }: Reading,
): Promise<void> {
  const last = range?.last === undefined ? undefined : BigInt(range.last);
  for await (const page of pagesOf(stream, shardId, startOf(from, range), signal)) {
    const { records, behindMs, askedAtMs } = page;
    const wanted = records.filter(
      ({ sequenceNumber, arrivalTimeMs }) =>
        arrivalTimeMs <= toMs && (last === undefined || BigInt(sequenceNumber) <= last),
    );
    await onRecords(wanted.flatMap(unpacked));
    const isAtLast = last !== undefined && wanted.at(-1)?.sequenceNumber === range?.last;
    if (isAtLast || wanted.length < records.length) return;
    if (records.length === 0 && behindMs === 0) {
      if (!follow || last !== undefined || askedAtMs > toMs) return;
      await sleep(stream.connection.runtime, IDLE_POLL_MS, signal);
    }
  }
}

/** Goes on through throttling, an outage, and an iterator that expires while a pipe is not read. */
async function* pagesOf(
  { connection, reference: stream }: RemoteStream,
  shardId: string,
  start: Position,
  signal: AbortSignal,
): AsyncGenerator<RecordsReply<Fetched> & { askedAtMs: number }> {
  const { runtime } = connection;
  const warn = warningPrinter();
  const open = async (position: Position): Promise<string | undefined> => {
    const command = new GetShardIteratorCommand({ ...stream, ShardId: shardId, ...position });
    return (await patiently(() => connection.send(command))).ShardIterator;
  };
  const makeRecord = (key = "", data: Buffer, sequenceNumber: string, arrivalTimeMs: number) => ({
    shardId,
    partitionKey: key,
    data,
    sequenceNumber,
    arrivalTimeMs,
  });
  let iterator = await open(start);
  const openedAt = new Date(connection.lastStamp?.timeMs ?? Date.now());
  let position = start.ShardIteratorType === "LATEST" ? startOf(openedAt) : start;
  for (let failures = 0; !signal.aborted; ) {
    try {
      iterator ??= (await open(position)) as string;
      const askedAtMs = Date.now();
      const page = await getRecords(connection, { stream, iterator, makeRecord });
      const StartingSequenceNumber = page.records.at(-1)?.sequenceNumber;
      if (StartingSequenceNumber) {
        position = { ShardIteratorType: "AFTER_SEQUENCE_NUMBER", StartingSequenceNumber };
      }
      yield { ...page, askedAtMs };
      if (!page.nextIterator) return;
      [iterator, failures] = [page.nextIterator, 0];
    } catch (cause) {
      if (isNamed(cause, "ExpiredIteratorException")) iterator = undefined;
      else if (!isRetryable(cause, connection)) throw cause;
      else if (!isThrottled(cause)) {
        warn({ message: `Could not read ${shardId}: ${(cause as Error).message}`, cause });
      }
      await sleep(runtime, backoffMs(runtime, ++failures), signal);
    }
  }
}

function startOf(from: StartingPoint, range?: SequenceRange): Position {
  if (range)
    return { ShardIteratorType: "AT_SEQUENCE_NUMBER", StartingSequenceNumber: range.first };
  if (from instanceof Date) return { ShardIteratorType: "AT_TIMESTAMP", Timestamp: from };
  return { ShardIteratorType: from === "latest" ? "LATEST" : "TRIM_HORIZON" };
}

function unpacked(record: Fetched): ConsumerRecord[] {
  const decoded = decodeAggregate(record.data);
  const parts = decoded.kind === "aggregate" ? decoded.records : [record];
  return parts.map(({ partitionKey, data }, subSequenceNumber) => ({
    ...record,
    partitionKey,
    data,
    value: data,
    subSequenceNumber,
    subSequenceCount: parts.length,
  }));
}
