import { isNamed } from "../../../common/src/client/errors.ts";
import type { ListedShard } from "../../../common/src/client/list-shards.ts";
import { mayPass, NotYetError } from "../errors.ts";
import { expiredUnfinished } from "../shard/expiry-watch.ts";
import { allSettled } from "../support/all-settled.ts";
import { Ticker } from "../support/ticker.ts";
import type { WorkerContext } from "../worker-context.ts";
import type { Origin, WorkerState } from "./entries.ts";
import type { Leases } from "./group-store.ts";
import type { HeldShards } from "./held-shards.ts";
import { Lease } from "./lease.ts";
import { Lineage, latestGeneration, startOf } from "./lineage.ts";
import { currentOrigin } from "./origin.ts";
import { numberOf, toNumbers, toShardIds } from "./shard-numbers.ts";

/** Takes and sheds shards until this worker holds its share. It checks each one for itself. */
export class LeaseTaker {
  readonly #context: WorkerContext;
  readonly #held: HeldShards;
  readonly #ticker: Ticker;
  /** Has the leader hear of finished shards without delay. */
  readonly #onFinished: () => void;
  #generation = 0;
  #finished = new Set<string>();
  #taking: readonly string[] = [];
  #verifiedAtMs: number;

  constructor(context: WorkerContext, held: HeldShards, onFinished: () => void) {
    this.#context = context;
    this.#held = held;
    this.#onFinished = onFinished;
    this.#ticker = new Ticker(context.runtime, context.stream.signal);
    this.#verifiedAtMs = context.runtime.monotonicMs();
  }

  /** For the heartbeat. */
  get status(): Pick<WorkerState, "claims" | "finished"> {
    return {
      claims: toNumbers(new Set([...this.#held.shardIds(), ...this.#taking])),
      finished: { generation: this.#generation, shards: toNumbers(this.#finished) },
    };
  }

  wake(): void {
    this.#ticker.wake();
  }

  /** Until the worker stops. */
  async run(): Promise<void> {
    while (await this.#ticker.wait(this.#context.settings.watchMs)) await this.tryRound();
  }

  /** Rejects only for a failure that trying again cannot mend. */
  async tryRound(): Promise<void> {
    const { reporter, stream } = this.#context;
    try {
      await this.#round();
    } catch (error) {
      if (stream.signal.aborted) return;
      // The stream's watcher decides when a missing stream is gone for good.
      const isMissing = isNamed(error, "ResourceNotFoundException");
      if (!mayPass(error, stream.connection) && !isMissing) throw error;
      if (!(error instanceof NotYetError)) reporter.warn("Could not take over shards", error);
    }
  }

  async #round(): Promise<void> {
    const { settings, store, membership } = this.#context;
    const [origin, stored] = await Promise.all([
      currentOrigin(this.#context),
      store.readShare(settings.workerId),
    ]);
    const share = new Set(toShardIds(stored?.state.shards));
    const isRewound = this.#generation !== latestGeneration(origin);
    this.#generation = latestGeneration(origin);
    this.#finished = new Set(isRewound ? [] : [...this.#finished].filter((id) => share.has(id)));
    this.#held.keepOnly(share, origin);
    if (!membership.isValid) return;
    const wanted = [...share].filter((id) => !this.#held.has(id) && !this.#finished.has(id));
    if (wanted.length > 0) await this.#acquire(wanted, origin);
    this.#held.noteShareFollowed();
    await this.#verifyNowAndThen();
  }

  async #acquire(wanted: readonly string[], origin: Origin): Promise<void> {
    const { stream, membership } = this.#context;
    const leases = await this.#readWithParents(wanted, origin);
    const lineage = new Lineage(stream, leases, origin);
    const settled = wanted.filter((id) => lineage.isSettled(id));
    for (const shardId of settled) this.#finished.add(shardId);
    if (settled.length > 0) this.#onFinished();

    const isDue = (shardId: string): boolean => {
      // A lease from after a rewind that we have yet to see must not be set back.
      if ((leases.get(shardId)?.state.generation ?? 0) > this.#generation) return false;
      const shard = stream.shards.get(shardId);
      if (shard) return lineage.isReadable(shard);
      return stream.hasExpired(shardId) && !lineage.isSettled(shardId);
    };
    const free = await this.#unclaimed(wanted.filter(isDue), leases);
    if (free.length === 0 || stream.signal.aborted) return;
    // Claimed before it is taken, so that nobody can find our lease and think it void.
    this.#taking = free;
    const isClaimed = await membership.publish();
    const { lapses } = membership;
    const taken: [ListedShard, Lease][] = [];
    const take = async (shardId: string): Promise<void> => {
      const shard = stream.shards.get(shardId);
      if (shard) {
        const lease = await this.#take(shard, leases, lineage);
        if (lease) taken.push([shard, lease]);
      } else await this.#writeOff(shardId, leases, lineage);
    };
    try {
      if (isClaimed) await allSettled(free.map(take));
    } finally {
      // Shards start only once all are taken, since their reads would slow the remaining writes.
      if (membership.lapses === lapses) {
        for (const [shard, lease] of taken) {
          this.#held.start(shard, lease, startOf(origin, shard.shardId), origin.streamCreatedAtMs);
        }
      }
      this.#taking = [];
    }
  }

  /** Makes sure, too, that the listing is new enough to judge these leases by. */
  async #readWithParents(wanted: readonly string[], origin: Origin): Promise<Leases> {
    const { store, stream } = this.#context;
    const leases: Leases = new Map();
    const read = (shardIds: Iterable<string>): Promise<unknown> =>
      allSettled(
        Array.from(shardIds, async (shardId) => {
          const lease = await store.readLease(shardId);
          if (lease) leases.set(shardId, lease);
        }),
      );
    const parentsOf = (id: string): readonly string[] =>
      stream.shards.get(id)?.parentShardIds ?? [];
    const lineage = new Lineage(stream, leases, origin);

    if (wanted.some((id) => id > stream.newestShardId)) await this.#relist(origin);
    await read(wanted);
    const unbegun = wanted.filter((id) => !lineage.progressOf(id));
    await read(new Set(unbegun.flatMap(parentsOf)));
    // Leases are deleted, parents first, once their shards expire. With none in the family, only a
    // listing made after this look can tell a new shard from one that was finished and forgotten.
    const hasNoTrace = (id: string): boolean => !parentsOf(id).some((p) => lineage.progressOf(p));
    if (unbegun.some(hasNoTrace)) await this.#relist(origin);
    return leases;
  }

  async #relist(origin: Origin): Promise<void> {
    const { stream, watcher } = this.#context;
    await watcher.refreshedSoon();
    if (stream.createdAtMs !== origin.streamCreatedAtMs) {
      throw new NotYetError("The stream has been re-created");
    }
  }

  /** Owners are read after their leases, so one that no longer claims its shard has let it go. */
  async #unclaimed(shardIds: readonly string[], leases: Leases): Promise<string[]> {
    const { settings, store } = this.#context;
    const ownerOf = (shardId: string): string | undefined => leases.get(shardId)?.state.owner;
    const claimed = new Set<string>();
    for (const owner of new Set(shardIds.map(ownerOf))) {
      if (owner === undefined || owner === settings.workerId) continue;
      const worker = (await store.readWorker(owner))?.state;
      const claims = worker?.claims && new Set(worker.claims);
      for (const id of shardIds) {
        if (worker && ownerOf(id) === owner && (claims?.has(numberOf(id)) ?? true)) claimed.add(id);
      }
    }
    return shardIds.filter((id) => !claimed.has(id));
  }

  async #take(shard: ListedShard, leases: Leases, lineage: Lineage): Promise<Lease | undefined> {
    const { store, settings } = this.#context;
    const { shardId } = shard;
    const { version = 0, state: previous } = leases.get(shardId) ?? {};
    const epoch = (previous?.epoch ?? 0) + 1;
    const state = { ...lineage.resumePointOf(shard), owner: settings.workerId, epoch };
    const isTaken = await store.putLease(shardId, version, state);
    return isTaken ? new Lease(this.#context, shardId, version + 1, state) : undefined;
  }

  /** The gap is reported only once the last owner is fenced off, and before it can be forgotten. */
  async #writeOff(shardId: string, leases: Leases, lineage: Lineage): Promise<void> {
    const { store, reporter } = this.#context;
    const progress = lineage.progressOf(shardId);
    if (!progress) return;
    const version = leases.get(shardId)?.version ?? 0;
    const fenced = { ...progress, owner: undefined, epoch: progress.epoch + 1 };
    if (!(await store.putLease(shardId, version, fenced))) return;
    reporter.gap(expiredUnfinished(shardId));
    await store.putLease(shardId, version + 1, { ...fenced, finished: true });
    this.wake();
  }

  /** An idle shard writes nothing, so it would not learn that someone had changed its lease by hand. */
  async #verifyNowAndThen(): Promise<void> {
    const { runtime, settings, store } = this.#context;
    if (runtime.monotonicMs() - this.#verifiedAtMs < settings.resyncMs) return;
    this.#verifiedAtMs = runtime.monotonicMs();
    await allSettled(
      this.#held.all().map(async (runner) => {
        const stored = await store.readLease(runner.lease.shardId);
        if (stored?.state.epoch !== runner.lease.saved.epoch) runner.lose();
      }),
    );
  }
}
