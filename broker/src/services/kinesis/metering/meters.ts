import { getOrInsert } from "../../../../../common/src/maps.ts";
import { THROUGHPUT_EXCEEDED } from "../../../kernel/errors.ts";
import type { MetricHistory } from "../../../kernel/metric-history.ts";
import type { Attachment, ServedCall, Subscriber } from "../streams/attachment.ts";
import type { Page } from "../streams/records/reads.ts";
import type { Write } from "../streams/records/write.ts";
import type { Shard } from "../streams/shards/shard.ts";
import type { Stream } from "../streams/stream.ts";
import { Minutes } from "./minutes.ts";
import { notePoll, type Poller } from "./pollers.ts";
import {
  CONSUMER,
  type ConsumerMetric,
  groupOf,
  STREAM,
  type StreamMetric,
} from "./published-names.ts";

export const LATENCY_BOUNDS_MS = [1, 2.5, 5, 10, 25, 100, 250, 1_000, 5_000, Infinity];

export type MeteredOperation = "PutRecord" | "PutRecords" | "GetRecords";

/** Totals since the broker started. Reads are GetRecords calls, whoever makes them. */
export class ShardMeter {
  incomingRecords = 0;
  incomingBytes = 0;
  throttledRecords = 0;
  throttledBytes = 0;
  reads = 0;
  readRecords = 0;
  readBytes = 0;
  throttledReads = 0;
  readonly pollers: Poller[] = [];
}

export interface ConsumerMeter {
  readonly metrics: Minutes<ConsumerMetric>;
  /** Where the latest event of each shard ended. */
  readonly positions: WeakMap<Shard, number>;
}

/**
 * Samples a stream's `AWS/Kinesis` metrics, for CloudWatch, Prometheus and the console alike. A
 * sample is one call or event, except that write throttles have one for each record.
 */
export class StreamMeter implements Attachment {
  readonly metrics: Minutes<StreamMetric>;
  /** The calls that fell under each of the bounds, and over the one before it. */
  readonly latencies: Record<MeteredOperation, number[]> = {
    PutRecord: LATENCY_BOUNDS_MS.map(() => 0),
    PutRecords: LATENCY_BOUNDS_MS.map(() => 0),
    GetRecords: LATENCY_BOUNDS_MS.map(() => 0),
  };
  throttledBytes = 0;
  readonly #stream: Stream;
  readonly #history: MetricHistory;
  // Weak, so that each meter goes when what it measures does.
  readonly #shards = new WeakMap<Shard, ShardMeter>();
  readonly #consumers = new WeakMap<Subscriber, ConsumerMeter>();

  constructor(stream: Stream, history: MetricHistory) {
    this.#stream = stream;
    this.#history = history;
    this.metrics = new Minutes(history, STREAM, groupOf(stream));
  }

  ofShard(shard: Shard): ShardMeter {
    return getOrInsert(this.#shards, shard, newShardMeter);
  }

  ofConsumer(consumer: Subscriber): ConsumerMeter {
    return getOrInsert(this.#consumers, consumer, ({ name }) => {
      const group = groupOf(this.#stream, { Name: "ConsumerName", Value: name });
      return { metrics: new Minutes(this.#history, CONSUMER, group), positions: new WeakMap() };
    });
  }

  onCall(call: ServedCall): void {
    const { operation, error, latencyMs } = call;
    if (error === "DryRunOperationException") return;
    if (operation === "GetRecords") this.#countRead(call);
    else if (operation === "PutRecord" || operation === "PutRecords") this.#countWrite(call);
    else return;
    const bucket = LATENCY_BOUNDS_MS.findIndex((boundMs) => latencyMs <= boundMs);
    (this.latencies[operation][bucket] as number) += 1;
  }

  onSubscribe(consumer: Subscriber, isRefused: boolean): void {
    const minute = this.ofConsumer(consumer).metrics.turnTo(this.#nowMs());
    minute.sample(CONSUMER.at["SubscribeToShard.RateExceeded"], Number(isRefused));
    minute.sample(CONSUMER.at["SubscribeToShard.Success"], Number(!isRefused));
  }

  onEvent(consumer: Subscriber, page: Page): void {
    const { at } = CONSUMER;
    const { metrics, positions } = this.ofConsumer(consumer);
    const minute = metrics.turnTo(this.#nowMs());
    minute.sample(at["SubscribeToShardEvent.Bytes"], page.sizeBytes);
    minute.sample(at["SubscribeToShardEvent.MillisBehindLatest"], page.millisBehindLatest);
    minute.sample(at["SubscribeToShardEvent.Records"], page.count);
    minute.sample(at["SubscribeToShardEvent.Success"], 1);
    positions.set(page.shard, page.nextPosition);
  }

  #countRead({ page, poller, throttledRead, latencyMs, error }: ServedCall): void {
    const { at } = STREAM;
    const nowMs = this.#nowMs();
    const minute = this.metrics.turnTo(nowMs);
    minute.sample(at["GetRecords.Latency"], latencyMs);
    minute.sample(at["GetRecords.Success"], Number(page !== undefined));
    minute.sample(at.ReadProvisionedThroughputExceeded, Number(error === THROUGHPUT_EXCEEDED));
    if (throttledRead !== undefined) this.ofShard(throttledRead).throttledReads += 1;
    if (page === undefined) return;
    minute.sample(at["GetRecords.Bytes"], page.sizeBytes);
    minute.sample(at["GetRecords.Records"], page.count);
    minute.sample(at["GetRecords.IteratorAgeMilliseconds"], page.millisBehindLatest);
    const onShard = this.ofShard(page.shard);
    onShard.reads += 1;
    onShard.readRecords += page.count;
    onShard.readBytes += page.sizeBytes;
    if (poller !== undefined) notePoll(onShard.pollers, poller, page.nextPosition, nowMs);
  }

  #countWrite({ operation, write, latencyMs, error }: ServedCall): void {
    const { at } = STREAM;
    const minute = this.metrics.turnTo(write?.arrivalMs ?? this.#nowMs());
    const { written, throttled, failed, bytes } = this.#countRecords(write);
    const isBatch = operation === "PutRecords";
    // To AWS, a PutRecords call has succeeded if any of its entries has.
    const success = Number(written > 0);
    minute.sample(isBatch ? at["PutRecords.Latency"] : at["PutRecord.Latency"], latencyMs);
    minute.sample(isBatch ? at["PutRecords.Success"] : at["PutRecord.Success"], success);
    minute.sample(at.WriteProvisionedThroughputExceeded, 1, throttled);
    minute.sample(at.WriteProvisionedThroughputExceeded, 0, written + failed);
    if (written > 0) {
      minute.sample(isBatch ? at["PutRecords.Bytes"] : at["PutRecord.Bytes"], bytes);
      minute.sample(at.IncomingBytes, bytes);
      minute.sample(at.IncomingRecords, written);
    }
    if (isBatch && error === undefined) {
      minute.sample(at["PutRecords.TotalRecords"], written + throttled + failed);
      minute.sample(at["PutRecords.SuccessfulRecords"], written);
      minute.sample(at["PutRecords.ThrottledRecords"], throttled);
      minute.sample(at["PutRecords.FailedRecords"], failed);
    }
  }

  /** Counts each on its shard, and returns the call's totals. */
  #countRecords(write?: Write): Record<"written" | "throttled" | "failed" | "bytes", number> {
    const totals = { written: 0, throttled: 0, failed: 0, bytes: 0 };
    for (let index = 0; write !== undefined && index < write.length; index++) {
      const onShard = this.ofShard(write.shardOf(index));
      const sizeBytes = write.sizeOf(index);
      const error = write.errorOf(index);
      if (error === undefined) {
        onShard.incomingRecords += 1;
        onShard.incomingBytes += sizeBytes;
        totals.written += 1;
        totals.bytes += sizeBytes;
      } else if (error === THROUGHPUT_EXCEEDED) {
        onShard.throttledRecords += 1;
        onShard.throttledBytes += sizeBytes;
        totals.throttled += 1;
        this.throttledBytes += sizeBytes;
      } else totals.failed += 1;
    }
    return totals;
  }

  #nowMs(): number {
    return this.#stream.environment.clock.nowMs();
  }
}

const newShardMeter = (): ShardMeter => new ShardMeter();

export function meterOf(stream: Stream): StreamMeter {
  return stream.attached(StreamMeter)[0] as StreamMeter;
}
