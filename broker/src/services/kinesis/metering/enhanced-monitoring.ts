import { MINUTE_MS } from "../../../../../common/src/time.ts";
import { THROUGHPUT_EXCEEDED } from "../../../kernel/errors.ts";
import type { MetricHistory } from "../../../kernel/metric-history.ts";
import type { Attachment, ServedCall, Subscriber } from "../streams/attachment.ts";
import type { Page } from "../streams/records/reads.ts";
import type { Write } from "../streams/records/write.ts";
import type { Shard } from "../streams/shards/shard.ts";
import type { Stream } from "../streams/stream.ts";
import { Minutes } from "./minutes.ts";
import { groupOf, SHARD, type ShardMetric } from "./published-names.ts";

class ShardMinutes extends Minutes<ShardMetric> {
  /** Counts while one call's records are gone through. */
  recordsOfCall = 0;
}

/**
 * Publishes the metrics of a stream's shards that have been turned on. A sample is one call or event,
 * except where AWS was recorded taking one for each record: incoming bytes, and write throttles.
 */
export class EnhancedMonitoring implements Attachment {
  readonly #stream: Stream;
  readonly #history: MetricHistory;
  /** By the shard's index, for this minute only, so that shards which have gone are forgotten. */
  #shards: ShardMinutes[] = [];
  #endMs = 0;

  constructor(stream: Stream, history: MetricHistory) {
    this.#stream = stream;
    this.#history = history;
  }

  onCall({ write, page, throttledRead }: ServedCall): void {
    if (this.#stream.state.shardMetrics.length === 0) return;
    if (write !== undefined) this.#sampleWrite(write);
    if (throttledRead) this.#sample(throttledRead, "ReadProvisionedThroughputExceeded", 1);
    if (page === undefined) return;
    this.#sample(page.shard, "ReadProvisionedThroughputExceeded", 0);
    this.#sample(page.shard, "IteratorAgeMilliseconds", page.millisBehindLatest);
    this.#sampleOutgoing(page);
  }

  onEvent(_consumer: Subscriber, page: Page): void {
    this.#sampleOutgoing(page);
  }

  #sampleWrite(write: Write): void {
    const { at } = SHARD;
    // A sample that is taken no times leaves no trace.
    const bytes = Number(this.#isOn("IncomingBytes"));
    const records = Number(this.#isOn("IncomingRecords"));
    const throttles = Number(this.#isOn("WriteProvisionedThroughputExceeded"));
    const reached: ShardMinutes[] = [];
    for (let index = 0; index < write.length; index++) {
      const minute = this.#minuteOf(write.shardOf(index), write.arrivalMs);
      const error = write.errorOf(index);
      const throttled = error === THROUGHPUT_EXCEEDED ? 1 : 0;
      minute.sample(at.WriteProvisionedThroughputExceeded, throttled, throttles);
      if (error !== undefined) continue;
      minute.sample(at.IncomingBytes, write.sizeOf(index), bytes);
      if (minute.recordsOfCall++ === 0) reached.push(minute);
    }
    for (const minute of reached) {
      minute.sample(at.IncomingRecords, minute.recordsOfCall, records);
      minute.recordsOfCall = 0;
    }
  }

  #sampleOutgoing(page: Page): void {
    this.#sample(page.shard, "OutgoingBytes", page.sizeBytes);
    this.#sample(page.shard, "OutgoingRecords", page.count);
  }

  #sample(shard: Shard, name: ShardMetric, value: number): void {
    if (!this.#isOn(name)) return;
    this.#minuteOf(shard, this.#stream.environment.clock.nowMs()).sample(SHARD.at[name], value);
  }

  #isOn(name: ShardMetric): boolean {
    return this.#stream.state.shardMetrics.includes(name);
  }

  #minuteOf(shard: Shard, nowMs: number): ShardMinutes {
    if (nowMs >= this.#endMs) {
      this.#shards = [];
      this.#endMs = nowMs - (nowMs % MINUTE_MS) + MINUTE_MS;
    }
    return this.#shards[shard.index] ?? this.#begin(shard);
  }

  /** In the current minute, even for a write that arrived in the one before and has only now ended. */
  #begin({ id, index }: Shard): ShardMinutes {
    const group = groupOf(this.#stream, { Name: "ShardId", Value: id });
    this.#shards[index] = new ShardMinutes(this.#history, SHARD, group).turnTo(this.#endMs - 1);
    return this.#shards[index];
  }
}
