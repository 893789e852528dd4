import {
  DescribeStreamSummaryCommand,
  type StreamDescriptionSummary,
} from "@aws-sdk/client-kinesis";
import { backoffMs } from "../../../common/src/backoff.ts";
import type { Connection } from "../../../common/src/client/connection.ts";
import { type ListedShard, listShards } from "../../../common/src/client/list-shards.ts";
import type { HashRange } from "../../../common/src/hash-key.ts";
import { DEFAULT_MAX_RECORD_BYTES, KIB } from "../../../common/src/limits.ts";
import { ShardMap, tilesHashSpace } from "../../../common/src/shard-map.ts";
import type { Settings } from "../options.ts";
import { Pacer } from "./pacer.ts";
import { millraceStreamOf, originOf, provenOriginOf } from "./sequence-numbers.ts";
import { Shard } from "./shard.ts";

const REFRESH_EVERY_MS = 60_000;
/** An account may describe streams only 20 times a second. */
const MIN_REFRESH_GAP_MS = 1_000;
/** AWS takes longer than this to delete a stream and create it again. */
const UNPROVEN_LISTING_LIFE_MS = 5_000;
const CREATING_POLL_MS = 500;
const REFRESH_BACKOFF = { firstMs: 200, maxMs: REFRESH_EVERY_MS };

interface Keys {
  readonly partitionKey: string;
  readonly keyHash: number;
  readonly explicitHashKey: string | undefined;
}

interface KnownShard extends ListedShard {
  readonly origin: bigint | undefined;
}

interface Route {
  readonly range: HashRange;
  readonly shard: Shard;
}

export interface LayoutListener {
  onRefreshed(): void;
  /** Called once for each message. */
  onWarning(warning: Error): void;
}

/** What the producer knows of the stream's shards. */
export class StreamLayout {
  /** False until the first look at the stream has ended, and while the stream is being created. */
  ready = false;
  /** The stream's distribution strategy is AUTO. */
  ignoresKeys = false;
  refreshDueAtMs = 0;
  /** The open ones. Until they are known, and on an AUTO stream, one stands for them all. */
  shards: readonly Shard[] = [new Shard(undefined, undefined)];

  readonly #connection: Connection;
  readonly #settings: Settings;
  readonly #listener: LayoutListener;
  readonly #warned = new Set<string>();
  #routes: ShardMap<Route> | undefined;
  /** Closed shards too, since writes still land in them for a while. */
  #listed = new Map<string, KnownShard>();
  #byIdentity = new Map<string, Shard>();
  #maxRecordBytes = DEFAULT_MAX_RECORD_BYTES;
  /** The stream that the listing is known to be of. */
  #millraceStream: bigint | undefined;
  /** Where sequence numbers tell nothing of their shard, a listing is believed while it is new. */
  #believedUntilMs = Number.NEGATIVE_INFINITY;
  #listingIsCurrent = false;
  #refreshing: Promise<void> | undefined;
  #refreshedAtMs = 0;
  #failures = 0;

  constructor(connection: Connection, settings: Settings, listener: LayoutListener) {
    this.#connection = connection;
    this.#settings = settings;
    this.#listener = listener;
  }

  /** Whether an aggregate can be aimed at a shard, and checked if it lands elsewhere. */
  get allowsAggregates(): boolean {
    return this.#listingIsCurrent && !this.ignoresKeys;
  }

  shardFor({ partitionKey, keyHash, explicitHashKey }: Keys): Shard {
    if (!this.#routes) return this.shards[0] as Shard;
    return explicitHashKey === undefined
      ? this.#routes.forPartitionKey(partitionKey, keyHash).shard
      : this.#routes.forHashKey(BigInt(explicitHashKey)).shard;
  }

  /** The shard that gave this sequence number, if it is one that we have listed. */
  knownShard(shardId: string, sequenceNumber: string): ListedShard | undefined {
    const shard = this.#listed.get(shardId);
    if (!shard) return undefined;
    const { lastStamp, runtime } = this.#connection;
    const number = BigInt(sequenceNumber);
    const isProven = originOf(number) === shard.origin;
    const isKnown = lastStamp?.isMillrace
      ? isProven && millraceStreamOf(number) === this.#millraceStream
      : isProven || runtime.monotonicMs() < this.#believedUntilMs;
    return isKnown ? shard : undefined;
  }

  /** Looks again if it must. Gives nothing, and suspends aggregation, if it cannot find out. */
  async findShard(shardId: string, sequenceNumber: string): Promise<ListedShard | undefined> {
    await this.#refreshing;
    const known = this.knownShard(shardId, sequenceNumber);
    if (known) return known;
    await this.#refresh();
    const shard = this.#listed.get(shardId);
    if (shard && this.#listingIsCurrent) {
      this.#millraceStream = millraceStreamOf(sequenceNumber);
      if (originOf(sequenceNumber) !== shard.origin) {
        this.#believedUntilMs = this.#refreshedAtMs + UNPROVEN_LISTING_LIFE_MS;
      }
      return shard;
    }
    this.#listingIsCurrent = false;
    this.#refreshSoon();
    return undefined;
  }

  /** A write landed in a shard other than the one aimed at. */
  noteMisprediction(shardId: string): void {
    if (this.#listed.get(shardId)?.isOpen !== false) this.#refreshSoon();
  }

  /** A write landed in a shard that does not cover its key, which only an AUTO stream does. */
  noteKeyIgnored(): void {
    this.#setIgnoresKeys(true);
    this.#refreshSoon();
  }

  refreshIfDue(nowMs: number): void {
    if (nowMs >= this.refreshDueAtMs) void this.#refresh();
  }

  #refreshSoon(): void {
    if (this.#refreshing) return;
    this.refreshDueAtMs = Math.min(this.refreshDueAtMs, this.#refreshedAtMs + MIN_REFRESH_GAP_MS);
  }

  #refresh(): Promise<void> {
    this.refreshDueAtMs = Infinity;
    this.#refreshing ??= this.#load();
    return this.#refreshing;
  }

  /** Never rejects. Writing goes on without a layout, and PutRecords tells what is really wrong. */
  async #load(): Promise<void> {
    const { stream, requestTimeoutMs: timeoutMs } = this.#settings;
    const [summary, shards] = await Promise.all([
      this.#connection.send(new DescribeStreamSummaryCommand(stream), { timeoutMs }).then(
        (output) => output.StreamDescriptionSummary,
        (error) =>
          this.#noteFailure(error, "DescribeStreamSummary", "an AUTO stream is noticed late"),
      ),
      listShards(this.#connection, stream, { timeoutMs }).catch((error) =>
        this.#noteFailure(error, "ListShards", "records are neither paced nor aggregated"),
      ),
    ]);
    const { runtime } = this.#connection;
    this.#refreshedAtMs = runtime.monotonicMs();
    this.ready = summary?.StreamStatus !== "CREATING";
    if (this.ready) this.#adopt(summary, shards);
    this.#failures = summary && this.#listingIsCurrent ? 0 : this.#failures + 1;
    const waitMs = this.#failures
      ? backoffMs(runtime, this.#failures, REFRESH_BACKOFF)
      : REFRESH_EVERY_MS;
    this.refreshDueAtMs = this.#refreshedAtMs + (this.ready ? waitMs : CREATING_POLL_MS);
    this.#refreshing = undefined;
    // In the same tick as the change of shards, or a new send could pass one that waits for an old shard.
    this.#listener.onRefreshed();
  }

  #adopt(summary: StreamDescriptionSummary | undefined, shards: ListedShard[] | undefined): void {
    if (summary) this.#setIgnoresKeys(summary.RecordDistributionStrategy === "AUTO");
    const open = shards?.filter((shard) => shard.isOpen) ?? [];
    // Pages read during a reshard need not fit together.
    this.#listingIsCurrent = tilesHashSpace(open);
    if (!shards || !this.#listingIsCurrent) return;
    this.#listed = new Map(
      shards.map((shard) => [
        shard.shardId,
        { ...shard, origin: provenOriginOf(shard.startingSequenceNumber) },
      ]),
    );

    const maxRecordBytes = summary ? maxRecordBytesOf(summary) : this.#maxRecordBytes;
    const reusable = maxRecordBytes === this.#maxRecordBytes ? this.#byIdentity : undefined;
    this.#maxRecordBytes = maxRecordBytes;
    this.#byIdentity = new Map();
    const shardFor = (id: string, listed: ListedShard | undefined, count: number): Shard => {
      const shard = reusable?.get(id) ?? new Shard(listed, new Pacer(count, maxRecordBytes));
      this.#byIdentity.set(id, shard);
      return shard;
    };
    if (this.ignoresKeys) {
      this.#routes = undefined;
      shardFor(`all ${open.length}`, undefined, open.length);
    } else {
      this.#routes = new ShardMap(
        open.map((each) => ({ range: each.range, shard: shardFor(identity(each), each, 1) })),
      );
    }
    const current = new Set(this.#byIdentity.values());
    for (const shard of this.shards) shard.isRetired = !current.has(shard);
    this.shards = [...current];
  }

  #setIgnoresKeys(ignoresKeys: boolean): void {
    this.ignoresKeys = ignoresKeys;
    if (ignoresKeys && (this.#settings.order === "preferred" || this.#settings.aggregation)) {
      this.warnOnce(
        "The stream places records itself (AUTO), so they are neither ordered nor aggregated",
      );
    }
  }

  #noteFailure(error: Error, operation: string, consequence: string): undefined {
    if (error.name === "AccessDeniedException") {
      this.warnOnce(`${operation} is not permitted, so ${consequence}`, error);
    }
  }

  warnOnce(message: string, cause?: Error): void {
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.#listener.onWarning(new Error(message, { cause }));
  }
}

function maxRecordBytesOf({ MaxRecordSizeInKiB }: StreamDescriptionSummary): number {
  return MaxRecordSizeInKiB ? MaxRecordSizeInKiB * KIB : DEFAULT_MAX_RECORD_BYTES;
}

/** A stream that is deleted and created again uses the same ids for other shards. */
function identity({ shardId, range, startingSequenceNumber }: ListedShard): string {
  return `${shardId} ${range.start} ${range.end} ${startingSequenceNumber}`;
}
