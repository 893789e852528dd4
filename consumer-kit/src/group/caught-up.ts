import { sleep } from "../../../common/src/backoff.ts";
import { isNamed } from "../../../common/src/client/errors.ts";
import type { ListedShard } from "../../../common/src/client/list-shards.ts";
import { HOUR_MS, SECOND_MS } from "../../../common/src/time.ts";
import { mayPass } from "../errors.ts";
import { PositionRefusedError } from "../reading/source.ts";
import { type ConsumerRecord, hasReached } from "../record.ts";
import { undonePages } from "../shard/undone-pages.ts";
import { allSettled } from "../support/all-settled.ts";
import { Limiter } from "../support/limiter.ts";
import type { WorkerContext } from "../worker-context.ts";
import { type Origin, readThroughMs } from "./entries.ts";
import type { HeldShards } from "./held-shards.ts";
import { Lineage, latestGeneration, startOf } from "./lineage.ts";

const CONCURRENT_CHECKS = 32;
const FIRST_WAIT_MS = 10;

/**
 * Waits until the group has done every record that the stream has now, whichever worker reads it.
 * A shard counts once the next record after its checkpoint is shown to be a later one, or none.
 * Says whether it did: the worker may stop first.
 */
export async function untilCaughtUp(context: WorkerContext, held: HeldShards): Promise<boolean> {
  const { runtime, settings, store, stream, watcher } = context;
  const { signal, clock, connection } = stream;
  watcher.hurry();
  await watcher.refreshed(signal);
  // AWS tells its time in whole seconds, and can take up to a second to make a record readable.
  const marginMs = connection.lastStamp?.isMillrace ? 0 : SECOND_MS;
  const throughMs = clock.nowMs() + marginMs;
  if (marginMs > 0) await sleep(runtime, marginMs, signal);
  let check: BacklogCheck | undefined;
  for (
    let waitMs = FIRST_WAIT_MS;
    !signal.aborted;
    waitMs = Math.min(waitMs * 1.2, settings.watchMs)
  ) {
    try {
      const origin = (await store.readOrigin())?.state;
      if (origin?.streamCreatedAtMs === stream.createdAtMs) {
        if (check?.generation !== latestGeneration(origin))
          check = new BacklogCheck(context, held, origin, throughMs);
        if (await check.isClear()) return true;
      }
    } catch (error) {
      // The shard's reader reports these, and deals with them.
      const isReadersJob =
        error instanceof PositionRefusedError || isNamed(error, "ResourceNotFoundException");
      if (!signal.aborted && !isReadersJob && !mayPass(error, connection)) throw error;
    }
    await sleep(runtime, waitMs, signal);
  }
  return false;
}

/** The shards that may still have records from before some time to do. A rewind needs a new one. */
class BacklogCheck {
  readonly generation: number;
  readonly #context: WorkerContext;
  readonly #held: HeldShards;
  readonly #origin: Origin;
  readonly #throughMs: number;
  /** Each with the record that it was last seen to be waiting at. */
  readonly #pending: Map<ListedShard, ConsumerRecord | undefined>;
  readonly #checks = new Limiter(CONCURRENT_CHECKS);

  constructor(context: WorkerContext, held: HeldShards, origin: Origin, throughMs: number) {
    this.generation = latestGeneration(origin);
    this.#context = context;
    this.#held = held;
    this.#origin = origin;
    this.#throughMs = throughMs;
    this.#pending = new Map(
      Array.from(context.stream.shards.values(), (shard) => [shard, undefined]),
    );
  }

  async isClear(): Promise<boolean> {
    const check = async (shard: ListedShard): Promise<void> => {
      const oldest = await this.#oldestUndone(shard);
      if (oldest === "unread") return;
      if (oldest && oldest.arrivalTimeMs <= this.#throughMs) this.#pending.set(shard, oldest);
      else this.#pending.delete(shard);
    };
    await allSettled(
      [...this.#pending.keys()].map((shard) => this.#checks.run(() => check(shard))),
    );
    return this.#pending.size === 0;
  }

  async #oldestUndone(shard: ListedShard): Promise<ConsumerRecord | "unread" | undefined> {
    const { store, stream } = this.#context;
    const { shardId } = shard;
    const start = startOf(this.#origin, shardId);
    const held = this.#held.get(shardId);
    const runner = held?.lease.saved.generation === start.generation ? held : undefined;
    if (runner?.oldestInHand) return runner.oldestInHand;
    if (stream.hasExpired(shardId)) return undefined;

    const lease = runner ? undefined : await store.readLease(shardId);
    const stored = new Lineage(
      stream,
      new Map(lease && [[shardId, lease]]),
      this.#origin,
    ).resumePointOf(shard);
    if (stored.finished) return undefined;
    const position = runner?.lease.position ?? stored;
    const readMs = readThroughMs(start, position);
    if (readMs > this.#throughMs) return undefined;
    // Its owner needs all the shard's reads to cross hours of empty pages, and says when it has.
    const isFarBehind = (): boolean => readMs < stream.clock.nowMs() - HOUR_MS;
    if (isFarBehind()) return "unread";
    // Reads are few and shared, so none is spent until the shard has moved.
    const known = this.#pending.get(shard);
    const isStillThere = known && known.arrivalTimeMs > stream.horizonMs;
    if (isStillThere && !hasReached(position.checkpoint, { sequenceNumber: known.sequenceNumber }))
      return known;
    for await (const { records } of undonePages(stream, shardId, position, start)) {
      if (records.length > 0) return records[0];
      if (isFarBehind()) return "unread";
    }
    return undefined;
  }
}
