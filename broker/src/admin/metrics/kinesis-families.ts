import { SECOND_MS } from "../../../../common/src/time.ts";
import type { Catalogue } from "../../services/kinesis/accounts/catalogue.ts";
import { type Lag, lagsOf, totalLag } from "../../services/kinesis/metering/lag.ts";
import {
  type ConsumerMeter,
  LATENCY_BOUNDS_MS,
  type MeteredOperation,
  meterOf,
  type ShardMeter,
  type StreamMeter,
} from "../../services/kinesis/metering/meters.ts";
import { Channel } from "../../services/kinesis/readers/channels/channel.ts";
import { Consumer } from "../../services/kinesis/readers/consumers/consumer.ts";
import { Queue } from "../../services/kinesis/readers/queues/queue.ts";
import type { Shard } from "../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../services/kinesis/streams/stream.ts";
import { families, heading, type Labelled, label, labelText, line, type Row } from "./family.ts";

/**
 * Series are read off the model at each scrape, so none outlives its subject. A metric's help is its
 * name in CloudWatch, where it has one.
 */
// biome-ignore format: a table reads best with a line to a row
export function* kinesisFamilies(catalogue: Catalogue): Generator<string> {
  const streams = catalogue.streams().map((stream) => [labelsOf(stream), streamFigures(stream)] as const);
  yield* families("kinesis_stream", streams, [
    sum("incoming_records_total", "IncomingRecords"),
    sum("incoming_bytes_total", "IncomingBytes"),
    sum("write_throughput_exceeded_total", "WriteProvisionedThroughputExceeded"),
    sum("read_throughput_exceeded_total", "ReadProvisionedThroughputExceeded"),
    sum("put_record_bytes_total", "PutRecord.Bytes"),
    sum("put_record_success_total", "PutRecord.Success"),
    sum("put_records_bytes_total", "PutRecords.Bytes"),
    sum("put_records_success_total", "PutRecords.Success"),
    sum("put_records_records_total", "PutRecords.TotalRecords"),
    sum("put_records_successful_records_total", "PutRecords.SuccessfulRecords"),
    sum("put_records_failed_records_total", "PutRecords.FailedRecords"),
    sum("put_records_throttled_records_total", "PutRecords.ThrottledRecords"),
    sum("get_records_bytes_total", "GetRecords.Bytes"),
    sum("get_records_records_total", "GetRecords.Records"),
    sum("get_records_success_total", "GetRecords.Success"),
    ["get_records_iterator_age_seconds", "GetRecords.IteratorAgeMilliseconds", lagSeconds],
    ["open_shards", "Shards that have no children", (stream) => stream.openShards],
  ]);
  yield latency("kinesis_stream_put_record_latency_seconds", "PutRecord", streams);
  yield latency("kinesis_stream_put_records_latency_seconds", "PutRecords", streams);
  yield latency("kinesis_stream_get_records_latency_seconds", "GetRecords", streams);
  yield* families("kinesis_shard", within(catalogue, "shard_id", shardsOf), [
    ["incoming_records_total", "IncomingRecords", ({ meter }) => meter.incomingRecords],
    ["incoming_bytes_total", "IncomingBytes", ({ meter }) => meter.incomingBytes],
    ["outgoing_records_total", "OutgoingRecords", ({ meter }) => meter.readRecords],
    ["outgoing_bytes_total", "OutgoingBytes", ({ meter }) => meter.readBytes],
    ["write_throughput_exceeded_total", "WriteProvisionedThroughputExceeded", ({ meter }) => meter.throttledRecords],
    ["read_throughput_exceeded_total", "ReadProvisionedThroughputExceeded", ({ meter }) => meter.throttledReads],
    ["iterator_age_seconds", "IteratorAgeMilliseconds", lagSeconds],
  ]);
  yield* families("kinesis_consumer", within(catalogue, "consumer", consumersOf), [
    sum("subscribe_success_total", "SubscribeToShard.Success"),
    sum("subscribe_rate_exceeded_total", "SubscribeToShard.RateExceeded"),
    sum("event_success_total", "SubscribeToShardEvent.Success"),
    sum("event_records_total", "SubscribeToShardEvent.Records"),
    sum("event_bytes_total", "SubscribeToShardEvent.Bytes"),
    ["behind_latest_seconds", "SubscribeToShardEvent.MillisBehindLatest", lagSeconds],
  ]);
  const queues = within(catalogue, "queue", (stream) => stream.attached(Queue).map((queue) => [queue.name, queue.figures()]));
  yield* families("kinesis_queue", queues, [
    ["backlog_records", "Records that can be received now", (queue) => queue.backlog],
    ["in_flight_records", "Records received and not yet acknowledged", (queue) => queue.inFlight],
    ["dead_letter_records", "Dead letters, visible or in flight", (queue) => queue.deadLetters],
    ["oldest_record_age_seconds", "Age of the oldest record in the backlog or in flight", (queue) => queue.oldestAgeMs / SECOND_MS],
  ]);
  const channels = within(catalogue, "channel", (stream) => stream.attached(Channel).map((channel) => [channel.name, channel.figures()]));
  yield* families("kinesis_channel", channels, [
    ["pending_records", "Records still to be delivered", (channel) => channel.recordsPending],
    ["delivered_records_total", "Records delivered", (channel) => channel.recordsDelivered],
    ["delivered_objects_total", "Objects delivered", (channel) => channel.objectsDelivered],
    ["delivered_bytes_total", "Bytes delivered, after compression", (channel) => channel.bytesDelivered],
    ["dead_letter_records_total", "Records written as dead letters", (channel) => channel.recordsDeadLettered],
    ["failing", "1 while the latest try at delivery has failed", (channel) => Number(channel.lastError !== undefined)],
  ]);
}

function labelsOf({ state }: Stream): string {
  return labelText({ account: state.accountId, region: state.region, stream: state.name });
}

type Parts<Subject> = [name: string, subject: Subject][];

/** What all streams have of one kind, told apart by one more label. */
function within<Subject>(
  catalogue: Catalogue,
  key: string,
  partsOf: (stream: Stream) => Parts<Subject>,
): Labelled<Subject>[] {
  return catalogue.streams().flatMap((stream) => {
    const labels = labelsOf(stream);
    return partsOf(stream).map(([name, part]) => [`${labels},${label(key, name)}`, part] as const);
  });
}

function streamFigures(
  stream: Stream,
): Pick<StreamMeter, "metrics" | "latencies"> & Lagging & { openShards: number } {
  const { metrics, latencies } = meterOf(stream);
  const lag = totalLag(pollingLags(stream));
  return { metrics, latencies, lag, openShards: stream.shards.open.length };
}

function shardsOf(stream: Stream): Parts<Lagging & { meter: ShardMeter }> {
  const meter = meterOf(stream);
  const lags = pollingLags(stream);
  return stream.shards
    .listed()
    .map((shard) => [shard.id, { meter: meter.ofShard(shard), lag: lags.get(shard) }]);
}

function consumersOf(stream: Stream): Parts<Lagging & Pick<ConsumerMeter, "metrics">> {
  return stream.attached(Consumer).map((consumer) => {
    const { metrics, positions } = meterOf(stream).ofConsumer(consumer);
    const lag = totalLag(lagsOf(positions, stream.shards.listed()));
    return [consumer.name, { metrics, lag }];
  });
}

/** From where the latest GetRecords on each shard ended, whoever made it. */
function pollingLags(stream: Stream): Map<Shard, Lag> {
  const meter = meterOf(stream);
  const positions = { get: (shard: Shard) => meter.ofShard(shard).pollers.at(-1)?.position };
  return lagsOf(positions, stream.shards.listed());
}

interface Lagging {
  /** Undefined until something has read. */
  readonly lag: Lag | undefined;
}

function lagSeconds({ lag }: Lagging): number | undefined {
  return lag && lag.ageMs / SECOND_MS;
}

/** A counter of all that CloudWatch's metric has summed. */
function sum<Name extends string>(
  counter: string,
  metric: Name,
): Row<{ metrics: { total(name: Name): number } }> {
  return [counter, metric, ({ metrics }) => metrics.total(metric)];
}

function latency(
  name: string,
  operation: MeteredOperation,
  streams: readonly Labelled<Pick<StreamMeter, "metrics" | "latencies">>[],
): string {
  const metric = `${operation}.Latency` as const;
  const series = streams.flatMap(([labels, { metrics, latencies }]) => {
    let calls = 0;
    const buckets = LATENCY_BOUNDS_MS.map((boundMs, index) => {
      const le = boundMs === Infinity ? "+Inf" : boundMs / SECOND_MS;
      calls += latencies[operation][index] as number;
      return line(`${name}_bucket`, `${labels},${label("le", le)}`, calls);
    });
    if (calls === 0) return [];
    const seconds = metrics.total(metric) / SECOND_MS;
    return [...buckets, line(`${name}_sum`, labels, seconds), line(`${name}_count`, labels, calls)];
  });
  return heading(name, metric, "histogram") + series.join("");
}
