import { once } from "node:events";
import { sleep } from "../../../common/src/backoff.ts";
import type { ListedShard } from "../../../common/src/client/list-shards.ts";
import { MINUTE_MS } from "../../../common/src/time.ts";
import {
  type ConsumerRecord,
  createConsumer,
  memoryStore,
} from "../../../consumer-kit/src/index.ts";
import type { RemoteStream } from "../client/stream.ts";
import { clientConfigOf } from "../client/target.ts";
import type { ClientFlags } from "../client-flags.ts";
import { note } from "../output.ts";
import { pollIntervalFor } from "../polling.ts";
import { type Reading, warningPrinter } from "./reading.ts";

const MIN_POLL_MS = 500;
const CHECKS_PER_POLL = 25;
/** On AWS a shard takes writes for some seconds after its children have begun. */
const RESHARD_OVERLAP_MS = MINUTE_MS;

/** Reads parents before their children, with aggregates unpacked. Returns whether none was lost. */
export async function readAllShards(
  stream: RemoteStream,
  flags: ClientFlags,
  { from, toMs, follow, onRecords, signal }: Reading,
): Promise<boolean> {
  // This also fails at once for a missing broker, which the consumer would wait for.
  let shards = await stream.shards();
  const closed = new Set(shards.filter(({ isOpen }) => !isOpen).map(({ shardId }) => shardId));
  // A shard that is open now may yet close, with records in its children from before `toMs`.
  const mayYetClose = toMs + RESHARD_OVERLAP_MS > Date.now();
  const pollIntervalMs = pollIntervalFor(shards.length - closed.size, MIN_POLL_MS);
  const consumer = createConsumer({
    stream: stream.name,
    group: "tail",
    from,
    store: memoryStore(),
    clientConfig: clientConfigOf(flags),
    pollIntervalMs,
    // A suspended process loses its leases, and must then not print anything twice.
    checkpointIntervalMs: 0,
  });
  const progress = new Progress();
  let isWhole = true;
  consumer
    .on("release", ({ shardId, reason }) => reason === "finished" && progress.noteRead(shardId))
    .on("warning", warningPrinter())
    .on("gap", ({ message }) => {
      isWhole = false;
      note(`Warning: ${message}`);
    });

  const stopping = new AbortController();
  const stopped = once(stopping.signal, "abort");
  const stop = (): void => {
    stopping.abort();
    void consumer.stop();
  };
  signal.addEventListener("abort", stop);
  const wait = (ms: number): Promise<boolean> =>
    sleep(stream.connection.runtime, ms, stopping.signal);

  const eachBatch = async (batch: readonly ConsumerRecord[]): Promise<void> => {
    await onRecords(batch.filter(({ arrivalTimeMs }) => arrivalTimeMs <= toMs));
    const { shardId, arrivalTimeMs } = batch.at(-1) as ConsumerRecord;
    const overlapMs = mayYetClose || closed.has(shardId) ? RESHARD_OVERLAP_MS : 0;
    if (arrivalTimeMs <= toMs + overlapMs) return;
    // All that follows in the shard is later still, and is not worth fetching.
    progress.notePastEnd(shardId);
    await stopped;
  };

  const untilAllRead = async (): Promise<void> => {
    if (follow && toMs > Date.now()) {
      // A shard counts as caught up on the word of a page that may be two polls old.
      while (Date.now() < toMs + 2 * pollIntervalMs) if (!(await wait(MIN_POLL_MS))) return;
      shards = await stream.shards();
    }
    while (!progress.covers(shards) && (await wait(pollIntervalMs / CHECKS_PER_POLL))) {
      for (const { shardId, lagMs } of consumer.stats().shards) {
        if (lagMs === 0) progress.noteRead(shardId);
      }
    }
  };

  await Promise.all([consumer.run({ eachBatch }).finally(stop), untilAllRead().finally(stop)]);
  return isWhole;
}

/** Which shards have no more records in the range of time. */
class Progress {
  readonly #read = new Set<string>();
  readonly #pastEnd = new Set<string>();

  noteRead(shardId: string): void {
    this.#read.add(shardId);
  }

  notePastEnd(shardId: string): void {
    this.#read.add(shardId);
    this.#pastEnd.add(shardId);
  }

  /** A shard counts only after its parents, so the open ones speak for all. */
  covers(parentsFirst: readonly ListedShard[]): boolean {
    const unread = new Set<string>();
    for (const { shardId, parentShardIds: parents } of parentsFirst) {
      const isLater = parents.some((id) => this.#pastEnd.has(id));
      if (isLater && !parents.some((id) => unread.has(id))) this.notePastEnd(shardId);
      if (!this.#read.has(shardId)) unread.add(shardId);
    }
    return !parentsFirst.some(({ shardId, isOpen }) => isOpen && unread.has(shardId));
  }
}
