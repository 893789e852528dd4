import type { Dimensions, MetricGroup } from "../../../kernel/metric-history.ts";
import type { Stream } from "../streams/stream.ts";
import { MetricTable } from "./minutes.ts";

// The names and units of the `AWS/Kinesis` metrics, by what they are of.

export const STREAM = new MetricTable({
  IncomingBytes: "Bytes",
  IncomingRecords: "Count",
  WriteProvisionedThroughputExceeded: "Count",
  ReadProvisionedThroughputExceeded: "Count",
  "PutRecord.Bytes": "Bytes",
  "PutRecord.Latency": "Milliseconds",
  "PutRecord.Success": "Count",
  "PutRecords.Bytes": "Bytes",
  "PutRecords.Latency": "Milliseconds",
  "PutRecords.Success": "Count",
  "PutRecords.TotalRecords": "Count",
  "PutRecords.SuccessfulRecords": "Count",
  "PutRecords.FailedRecords": "Count",
  "PutRecords.ThrottledRecords": "Count",
  "GetRecords.Bytes": "Bytes",
  "GetRecords.IteratorAgeMilliseconds": "Milliseconds",
  "GetRecords.Latency": "Milliseconds",
  "GetRecords.Records": "Count",
  "GetRecords.Success": "Count",
});

export const SHARD = new MetricTable({
  IncomingBytes: "Bytes",
  IncomingRecords: "Count",
  WriteProvisionedThroughputExceeded: "Count",
  OutgoingBytes: "Bytes",
  OutgoingRecords: "Count",
  IteratorAgeMilliseconds: "Milliseconds",
  ReadProvisionedThroughputExceeded: "Count",
});

export const CONSUMER = new MetricTable({
  "SubscribeToShard.RateExceeded": "Count",
  "SubscribeToShard.Success": "Count",
  "SubscribeToShardEvent.Bytes": "Bytes",
  "SubscribeToShardEvent.MillisBehindLatest": "Milliseconds",
  "SubscribeToShardEvent.Records": "Count",
  "SubscribeToShardEvent.Success": "Count",
});

export type StreamMetric = keyof typeof STREAM.at;
export type ShardMetric = keyof typeof SHARD.at;
export type ConsumerMetric = keyof typeof CONSUMER.at;

export function groupOf({ state }: Stream, ...more: Dimensions): Omit<MetricGroup, "names"> {
  const { accountId, region, name } = state;
  const dimensions = [{ Name: "StreamName", Value: name }, ...more];
  return { owner: { accountId, region }, namespace: "AWS/Kinesis", dimensions };
}
