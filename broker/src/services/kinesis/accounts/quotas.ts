import { getOrInsert } from "../../../../../common/src/maps.ts";
import { TokenBucket } from "../../../../../common/src/token-bucket.ts";
import type { Owner } from "../../../kernel/caller.ts";
import { limitExceeded, type ServiceError } from "../../../kernel/errors.ts";
import type { Environment } from "../environment.ts";
import { Consumer } from "../readers/consumers/consumer.ts";
import { Queue } from "../readers/queues/queue.ts";
import type { Directory } from "../resources/resource.ts";
import { type Stream, streamUnderAccount } from "../streams/stream.ts";

export const ON_DEMAND_STREAM_LIMIT = 50;
export const CHANNEL_LIMIT = 100;
const STREAMS_IN_TRANSITION_LIMIT = 5;
const CONSUMER_LIMIT = 20;
const ADVANTAGE_CONSUMER_LIMIT = 50;

const LARGEST_REGIONS = ["us-east-1", "us-west-2", "eu-west-1"];
const LARGE_REGIONS = [
  "us-east-2",
  "ap-northeast-1",
  "ap-south-1",
  "ap-southeast-1",
  "ap-southeast-2",
  "eu-central-1",
  "eu-west-3",
];

/** As in the Kinesis page of the AWS General Reference. */
function defaultShardLimit(region: string): number {
  if (LARGEST_REGIONS.includes(region)) return 20_000;
  return LARGE_REGIONS.includes(region) ? 6_000 : 1_000;
}

/** A control-plane call rate, for the account or for each stream. */
export interface CallRate {
  readonly perSecond: number;
  readonly perStream?: true;
}

export function rateExceeded(accountId: string, streamName: string | undefined): ServiceError {
  const subject =
    streamName === undefined
      ? `account ${accountId}`
      : `stream ${streamUnderAccount(streamName, accountId)}`;
  return limitExceeded(`Rate exceeded for ${subject}.`);
}

/** Queues count as consumers. */
export function checkConsumerLimit(stream: Stream, hasCommitment: boolean): void {
  const hasAdvantage = stream.state.mode === "ON_DEMAND" && hasCommitment;
  const limit = hasAdvantage ? ADVANTAGE_CONSUMER_LIMIT : CONSUMER_LIMIT;
  const queues = stream.attached(Queue).length;
  if (stream.attached(Consumer).length + queues < limit) return;
  const counted = queues > 0 ? "consumers, counting queues" : "consumers";
  throw limitExceeded(
    `Stream ${stream.description} already has the maximum of ${limit} ${counted}.`,
  );
}

/** An account's limits. Each check throws AWS's error, or passes. */
export class Quotas {
  readonly #environment: Environment;
  readonly #owner: Owner;
  readonly #streams: Directory<Stream>;
  /** By operation. Weak, so that a stream takes its rates with it. */
  readonly #callBuckets = new WeakMap<Owner | Stream, Map<string, TokenBucket>>();

  constructor(environment: Environment, owner: Owner, streams: Directory<Stream>) {
    this.#environment = environment;
    this.#owner = owner;
    this.#streams = streams;
  }

  get shardLimit(): number {
    return this.#environment.behaviour.shardLimit ?? defaultShardLimit(this.#owner.region);
  }

  /** On-demand shards do not count against the shard limit. */
  get provisionedShardCount(): number {
    return this.#streams
      .all()
      .filter(({ state }) => state.mode === "PROVISIONED")
      .reduce((sum, stream) => sum + stream.shards.open.length, 0);
  }

  get onDemandStreamCount(): number {
    return this.#streams.all().filter(({ state }) => state.mode === "ON_DEMAND").length;
  }

  checkShardLimit(additional: number): void {
    const { accountId, region } = this.#owner;
    const { shardLimit, provisionedShardCount: current } = this;
    if (additional <= 0 || current + additional <= shardLimit) return;
    throw limitExceeded(
      `This request would exceed the shard limit for the account ${accountId} in ${region}. Current shard count for the account: ${current}. Limit: ${shardLimit}. Number of additional shards that would have resulted from this request: ${additional}. Refer to the AWS Service Limits page (http://docs.aws.amazon.com/general/latest/gr/aws_service_limits.html) for current limits and how to request higher limits.`,
    );
  }

  checkOnDemandStreamLimit(): void {
    if (this.onDemandStreamCount < ON_DEMAND_STREAM_LIMIT) return;
    const { accountId, region } = this.#owner;
    throw limitExceeded(
      `This request would exceed the limit of ${ON_DEMAND_STREAM_LIMIT} on-demand streams for the account ${accountId} in ${region}.`,
    );
  }

  checkStreamsInTransition(): void {
    if (!this.#environment.behaviour.controlQuotas) return;
    const inTransition = this.#streams.all().filter((stream) => !stream.isInService);
    if (inTransition.length < STREAMS_IN_TRANSITION_LIMIT) return;
    throw limitExceeded(
      `This request would exceed the limit on the number of streams that can simultaneously be in CREATING or DELETING state for the account ${this.#owner.accountId}. Limit: ${STREAMS_IN_TRANSITION_LIMIT}.`,
    );
  }

  spendCall(operation: string, rate: CallRate, streamName: string | undefined): void {
    const scope = (rate.perStream && streamName && this.#streams.get(streamName)) || this.#owner;
    const buckets = getOrInsert(this.#callBuckets, scope, () => new Map<string, TokenBucket>());
    const bucket = getOrInsert(buckets, operation, () => new TokenBucket(rate.perSecond));
    if (bucket.tryTake(1, this.#environment.clock.nowMs())) return;
    throw rateExceeded(this.#owner.accountId, streamName);
  }
}
