import {
  DEFAULT_MAX_RECORD_BYTES,
  KIB,
  MIB,
  MIN_RETENTION_HOURS,
} from "../../../../../common/src/limits.ts";
import { getOrInsert } from "../../../../../common/src/maps.ts";
import { DEFAULT_ACCOUNT_ID, type Owner } from "../../../kernel/caller.ts";
import { limitExceeded } from "../../../kernel/errors.ts";
import { MetricHistory } from "../../../kernel/metric-history.ts";
import { Signal } from "../../../kernel/signal.ts";
import { NO_STREAM } from "../../../storage/documents.ts";
import type { Environment } from "../environment.ts";
import { EnhancedMonitoring } from "../metering/enhanced-monitoring.ts";
import { StreamMeter } from "../metering/meters.ts";
import type { Buckets } from "../readers/channels/buckets.ts";
import { Channel } from "../readers/channels/channel.ts";
import { CHANNELS } from "../readers/channels/state.ts";
import { Consumer } from "../readers/consumers/consumer.ts";
import { CONSUMERS } from "../readers/consumers/state.ts";
import { Queue } from "../readers/queues/queue.ts";
import { QUEUES } from "../readers/queues/state.ts";
import { tryParseArn } from "../resources/arn.ts";
import { newLifeCycle } from "../resources/resource.ts";
import type { Tags } from "../resources/state.ts";
import { OnDemandScaler } from "../streams/on-demand.ts";
import { firstShards } from "../streams/shards/resharding.ts";
import { saveShards } from "../streams/shards/shard-set.ts";
import {
  LAST_SERIAL,
  SHARDS,
  type ShardState,
  STREAMS,
  type StreamSettings,
  type StreamState,
} from "../streams/state.ts";
import { checkBrokerShardLimit, Stream } from "../streams/stream.ts";
import { Account, accountKey } from "./account.ts";
import { ACCOUNTS } from "./state.ts";

/** Any caller can name a new account or region, and each has quotas of its own. */
const MAX_ACCOUNTS = 10_000;

export interface NewStream extends Partial<StreamSettings> {
  readonly name: string;
  readonly shardCount: number;
  readonly tags?: Tags;
}

/** Every account and stream that the broker holds. */
export class Catalogue {
  readonly environment: Environment;
  readonly buckets: Buckets;
  /** Kept apart, so that ten thousand shards cannot push out their streams' past. */
  readonly published = {
    ofStreams: new MetricHistory(32 * MIB),
    ofShards: new MetricHistory(64 * MIB),
  };
  readonly streamRemoved = new Signal();
  readonly #accounts = new Map<string, Account>();
  #lastSerial: number;

  constructor(environment: Environment, buckets: Buckets) {
    this.environment = environment;
    this.buckets = buckets;
    const { documents } = environment.store;
    this.#lastSerial = documents.all(LAST_SERIAL, NO_STREAM)[0] ?? NO_STREAM;
    for (const state of documents.all(ACCOUNTS, NO_STREAM)) {
      this.#accounts.set(accountKey(state), new Account(environment, state));
    }
    for (const state of documents.all(STREAMS)) {
      const account = this.account(state);
      const stream = this.#open(account, state, documents.all(SHARDS, state.serial));
      for (const consumer of documents.all(CONSUMERS, state.serial)) {
        stream.attach(new Consumer(stream, consumer));
      }
      for (const queue of documents.all(QUEUES, state.serial)) {
        account.queues.add(stream.attach(new Queue(stream, queue)));
      }
      for (const channel of documents.all(CHANNELS, state.serial)) {
        account.channels.add(stream.attach(new Channel(stream, buckets, channel)));
      }
    }
  }

  account(owner: Owner): Account {
    return getOrInsert(this.#accounts, accountKey(owner), () => {
      if (this.#accounts.size >= MAX_ACCOUNTS) this.#forgetIdleAccount();
      const { accountId, region } = owner;
      return new Account(this.environment, { accountId, region, dailyUses: [] });
    });
  }

  existingAccount(owner: Owner): Account | undefined {
    return this.#accounts.get(accountKey(owner));
  }

  /** An account exists once it has called, in any region. */
  knowsAccount(accountId: string): boolean {
    return (
      accountId === DEFAULT_ACCOUNT_ID ||
      [...this.#accounts.values()].some((account) => account.accountId === accountId)
    );
  }

  streams(): Stream[] {
    return [...this.#accounts.values()].flatMap((account) => account.streams.all());
  }

  streamByArn(text: string | undefined): Stream | undefined {
    const arn = tryParseArn(text ?? "");
    const stream = arn && this.existingAccount(arn)?.streams.get(arn.name);
    return stream?.arn === text ? stream : undefined;
  }

  /** The stream is CREATING for `delayMs`. The caller has checked the name and the quotas. */
  createStream(account: Account, { shardCount, ...given }: NewStream, delayMs: number): Stream {
    const { clock, store } = this.environment;
    checkBrokerShardLimit(this.environment, shardCount);
    const createdAtMs = clock.nowMs();
    const state: StreamState = {
      serial: this.#lastSerial + 1,
      accountId: account.accountId,
      region: account.region,
      name: given.name,
      createdAtMs,
      ...newLifeCycle(createdAtMs, delayMs),
      mode: given.mode ?? "PROVISIONED",
      distribution: given.distribution ?? "USER_PARTITION_KEY",
      retentionHours: given.retentionHours ?? MIN_RETENTION_HOURS,
      maxRecordKiB: given.maxRecordKiB ?? DEFAULT_MAX_RECORD_BYTES / KIB,
      keyId: null,
      shardMetrics: [],
      warmMiBps: given.warmMiBps ?? null,
      tags: given.tags ?? [],
      keptSinceMs: 0,
      nextShardIndex: shardCount,
    };
    const shards = firstShards(shardCount, createdAtMs);
    store.transaction(() => {
      store.documents.put(LAST_SERIAL, NO_STREAM, "", state.serial);
      store.documents.put(STREAMS, state.serial, "", state);
      saveShards(this.environment, state.serial, shards);
    });
    this.#lastSerial = state.serial;
    return this.#open(account, state, shards);
  }

  /** Inside `Store.reset`. The last serial number stays, so that old iterators stay invalid. */
  clear(): void {
    const { store } = this.environment;
    for (const key of this.#accounts.keys()) store.documents.delete(ACCOUNTS, NO_STREAM, key);
    store.afterCommit(() => {
      for (const stream of this.streams()) stream.release();
      this.#accounts.clear();
      for (const history of Object.values(this.published)) history.clear();
    });
  }

  #open(account: Account, state: StreamState, shards: readonly ShardState[]): Stream {
    const stream = new Stream(this.environment, state, shards);
    stream.attach(new StreamMeter(stream, this.published.ofStreams));
    stream.attach(new EnhancedMonitoring(stream, this.published.ofShards));
    stream.attach(new OnDemandScaler(stream));
    stream.deleted.watch(() => this.streamRemoved.notify());
    return account.streams.add(stream);
  }

  #forgetIdleAccount(): void {
    for (const [key, account] of this.#accounts) {
      if (!account.isIdle) continue;
      this.#accounts.delete(key);
      return;
    }
    throw limitExceeded(
      `Millrace holds streams or settings for at most ${MAX_ACCOUNTS} pairs of account and region.`,
    );
  }
}
