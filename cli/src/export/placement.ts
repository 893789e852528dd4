import type { ListedShard } from "../../../common/src/client/list-shards.ts";
import { covers, hashKeyOf, midpoint } from "../../../common/src/hash-key.ts";
import { getOrInsert } from "../../../common/src/maps.ts";
import type { ConsumerRecord } from "../../../consumer-kit/src/index.ts";

/** Bounds the memory for a stream whose every record has a new key. */
const MAX_FOLLOWED_KEYS = 1_000_000;

/**
 * Kinesis does not give back an explicit hash key, so the middle of the record's shard stands in.
 * A key keeps its first stand-in through reshards, since only records that share one stay in order.
 */
export class Placement {
  readonly #shards: ReadonlyMap<string, ListedShard>;
  /** The keys that were seen in a closed shard, each with the latest shard that it has reached. */
  readonly #followed = new Map<string, { shardId: string; readonly standIn: string | undefined }>();
  readonly #lineages = new Map<string, Set<string>>();

  constructor(shards: readonly ListedShard[]) {
    this.#shards = new Map(shards.map((shard) => [shard.shardId, shard]));
  }

  /** Undefined where the key's own hash will do. Give it a parent's records before its children's. */
  hashKeyFor({ shardId, partitionKey }: ConsumerRecord): string | undefined {
    const shard = this.#shards.get(shardId);
    if (!shard) return undefined;
    const followed = this.#followed.get(partitionKey);
    if (followed && this.#lineageOf(shardId).has(followed.shardId)) {
      followed.shardId = shardId;
      return followed.standIn;
    }
    const wasPlaced = !covers(shard.range, hashKeyOf(partitionKey));
    const standIn = wasPlaced ? String(midpoint(shard.range)) : undefined;
    if (!shard.isOpen && !followed && this.#followed.size < MAX_FOLLOWED_KEYS) {
      this.#followed.set(partitionKey, { shardId, standIn });
    }
    return standIn;
  }

  /** The shard and all its ancestors. */
  #lineageOf(shardId: string): Set<string> {
    return getOrInsert(this.#lineages, shardId, () => {
      const parents = this.#shards.get(shardId)?.parentShardIds ?? [];
      return new Set([shardId, ...parents.flatMap((parent) => [...this.#lineageOf(parent)])]);
    });
  }
}
