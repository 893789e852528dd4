import { GetShardIteratorCommand } from "@aws-sdk/client-kinesis";
import { cutShortError, isThrottled } from "../../../common/src/client/errors.ts";
import { getRecords, type RecordsReply } from "../../../common/src/client/get-records.ts";
import { patiently } from "../client/stream.ts";
import { pollAgainInMs } from "../lab/workload/schedule.ts";
import type { LoadRun } from "./load-run.ts";
import type { Open } from "./reader.ts";

/** Polls as plainly as can be, competing for the shard's read limits. */
export function byPolling(run: LoadRun): Open {
  const { connection, reference } = run.stream;
  return async (ShardId, ShardIteratorType) => {
    const command = new GetShardIteratorCommand({ ...reference, ShardId, ShardIteratorType });
    const { ShardIterator } = await patiently(() => connection.send(command));
    return (readUpToMs) => poll(run, ShardId, ShardIterator, readUpToMs);
  };
}

async function poll(
  run: LoadRun,
  shardId: string,
  iterator: string | undefined,
  readUpToMs: number,
): Promise<number> {
  const { pollMs } = run.workload.readers;
  // Real applications do not poll in step.
  let waitMs = Math.random() * pollMs;
  while (iterator && (await run.sleep(waitMs))) {
    const atMs = run.elapsedMs();
    const counted = run.measurements.countsFor(shardId, atMs);
    let gapMs = pollMs;
    try {
      const { records, behindMs, nextIterator } = await read(run, shardId, iterator);
      for (const counts of counted) {
        counts.readRecords += records.length;
        if (records.length > 0) counts.addLag(run.elapsedMs() - readUpToMs);
      }
      // A closed shard's last pages give the time since it closed, which is no lag.
      readUpToMs = Math.max(readUpToMs, atMs - (records.length > 0 ? behindMs : 0));
      iterator = nextIterator;
    } catch (error) {
      run.noteFailure(error);
      for (const counts of counted) {
        counts[isThrottled(error) ? "throttledReads" : "failedReads"]++;
        counts.addLag(run.elapsedMs() - readUpToMs);
      }
      gapMs = pollAgainInMs(pollMs, Math.random);
    }
    for (const counts of counted) counts.reads++;
    waitMs = Math.max(1, atMs + gapMs - run.elapsedMs());
  }
  return readUpToMs;
}

async function read(run: LoadRun, shardId: string, iterator: string): Promise<RecordsReply<null>> {
  const { connection, reference: stream } = run.stream;
  // The records are only counted.
  const reply = await getRecords(connection, { stream, iterator, makeRecord: () => null });
  if (reply.nextIterator) return reply;
  const isOpen = (await run.stream.openShards()).some((shard) => shard.shardId === shardId);
  if (isOpen) throw cutShortError(`A reply for ${shardId}, which is open, has no next iterator`);
  return reply;
}
