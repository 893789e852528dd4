import { expect, it, vi } from "vitest";
import { THROTTLED } from "../support/errors.ts";
import {
  firstPage,
  iterator,
  put,
  putMany,
  register,
  StreamName,
  shardId,
  startWithOrders,
} from "../support/orders.ts";
import { subscribe } from "../support/subscriber.ts";
import { alignClock, cloudWatchOf, dimensions } from "./support.ts";

const Namespace = "AWS/Kinesis";
const SHARD = { ShardId: shardId(0) };

async function setUp(options, shards = 1) {
  const { broker, kinesis, clock } = await startWithOrders(shards, options);
  const minute = alignClock(broker);
  const cloudWatch = cloudWatchOf(broker);
  return {
    broker,
    kinesis,
    clock,
    monitor: (...ShardLevelMetrics) =>
      kinesis.enableEnhancedMonitoring({ StreamName, ShardLevelMetrics }),
    /** Each metric with exactly these dimensions, as "minute: count sum min max unit". */
    async read(more = {}) {
      const Dimensions = dimensions({ StreamName, ...more });
      const { Metrics } = await cloudWatch.listMetrics({ Namespace, Dimensions });
      const read = {};
      for (const metric of Metrics.filter((each) => each.Dimensions.length === Dimensions.length)) {
        const { Datapoints } = await cloudWatch.getMetricStatistics({
          ...metric,
          StartTime: minute(0),
          EndTime: minute(60),
          Period: 60,
          Statistics: ["SampleCount", "Sum", "Minimum", "Maximum"],
        });
        read[metric.MetricName] = Datapoints.map(
          ({ Timestamp, SampleCount, Sum, Minimum, Maximum, Unit }) =>
            `${(Timestamp - minute(0)) / 60_000}: ${SampleCount} ${Sum} ${Minimum} ${Maximum} ${Unit}`,
        ).join("; ");
      }
      return read;
    },
  };
}

const latency = (at, calls) => expect.stringMatching(`^${at}: ${calls} .* Milliseconds$`);

// The calls are those of a recording of AWS (radkawar/stackd, September 2026), and so are the figures
// for the shard, and for the stream's Incoming and GetRecords metrics.
it("publishes writes and reads by the minute, as AWS was recorded doing", async () => {
  const { kinesis, clock, monitor, read } = await setUp();
  await monitor("ALL");
  await put(kinesis, "abc");
  const Records = [5, 7].map((size) => ({ PartitionKey: "p", Data: Buffer.alloc(size) }));
  await kinesis.putRecords({ StreamName, Records });
  clock.advance({ seconds: 60 });
  let ShardIterator = await iterator(kinesis);
  for (const Limit of [1, 10, 10]) {
    ShardIterator = (await kinesis.getRecords({ ShardIterator, Limit })).NextShardIterator;
  }

  expect(await read()).toEqual({
    IncomingBytes: "0: 2 18 4 14 Bytes",
    IncomingRecords: "0: 2 3 1 2 Count",
    WriteProvisionedThroughputExceeded: "0: 3 0 0 0 Count",
    ReadProvisionedThroughputExceeded: "1: 3 0 0 0 Count",
    "PutRecord.Bytes": "0: 1 4 4 4 Bytes",
    "PutRecord.Latency": latency(0, 1),
    "PutRecord.Success": "0: 1 1 1 1 Count",
    "PutRecords.Bytes": "0: 1 14 14 14 Bytes",
    "PutRecords.Latency": latency(0, 1),
    "PutRecords.Success": "0: 1 1 1 1 Count",
    "PutRecords.TotalRecords": "0: 1 2 2 2 Count",
    "PutRecords.SuccessfulRecords": "0: 1 2 2 2 Count",
    "PutRecords.FailedRecords": "0: 1 0 0 0 Count",
    "PutRecords.ThrottledRecords": "0: 1 0 0 0 Count",
    "GetRecords.Bytes": "1: 3 18 0 14 Bytes",
    "GetRecords.IteratorAgeMilliseconds": "1: 3 60000 0 60000 Milliseconds",
    "GetRecords.Latency": latency(1, 3),
    "GetRecords.Records": "1: 3 3 0 2 Count",
    "GetRecords.Success": "1: 3 3 1 1 Count",
  });
  expect(await read(SHARD)).toEqual({
    IncomingBytes: "0: 3 18 4 8 Bytes",
    IncomingRecords: "0: 2 3 1 2 Count",
    WriteProvisionedThroughputExceeded: "0: 3 0 0 0 Count",
    OutgoingBytes: "1: 3 18 0 14 Bytes",
    OutgoingRecords: "1: 3 3 0 2 Count",
    IteratorAgeMilliseconds: "1: 3 60000 0 60000 Milliseconds",
    ReadProvisionedThroughputExceeded: "1: 3 0 0 0 Count",
  });
});

it("counts throttles by the record for writes and by the call for reads", async () => {
  const { broker, kinesis, monitor, read } = await setUp({ throttle: true });
  await monitor("ALL");
  broker.faults.add({ operation: "PutRecords", error: "InternalFailure", times: 10 });
  for (let call = 0; call < 4; call++) await putMany(kinesis, 400);
  await expect(put(kinesis, "x")).rejects.toMatchObject({ name: THROTTLED });
  const ShardIterator = await iterator(kinesis);
  await Promise.allSettled(Array.from({ length: 7 }, () => kinesis.getRecords({ ShardIterator })));

  expect(await read()).toMatchObject({
    IncomingRecords: "0: 3 1000 210 400 Count",
    WriteProvisionedThroughputExceeded: "0: 1601 591 0 1 Count",
    ReadProvisionedThroughputExceeded: "0: 7 2 0 1 Count",
    "PutRecord.Success": "0: 1 0 0 0 Count",
    "PutRecords.Success": "0: 4 3 0 1 Count",
    "PutRecords.TotalRecords": "0: 4 1600 400 400 Count",
    "PutRecords.FailedRecords": "0: 4 10 0 10 Count",
    "PutRecords.ThrottledRecords": "0: 4 590 0 400 Count",
    "GetRecords.Success": "0: 7 5 0 1 Count",
  });
  expect(await read(SHARD)).toMatchObject({
    WriteProvisionedThroughputExceeded: "0: 1601 591 0 1 Count",
    ReadProvisionedThroughputExceeded: "0: 7 2 0 1 Count",
  });
});

it("publishes a shard's metric only while enhanced monitoring has it on", async () => {
  const { kinesis, clock, monitor, read } = await setUp();
  await put(kinesis, "before");
  expect(await read(SHARD)).toEqual({});

  clock.advance({ minutes: 1 });
  await monitor("IncomingRecords");
  await put(kinesis, "during");
  await kinesis.disableEnhancedMonitoring({ StreamName, ShardLevelMetrics: ["ALL"] });
  await put(kinesis, "after");

  expect(await read(SHARD)).toEqual({ IncomingRecords: "1: 1 1 1 1 Count" });
});

it("keeps a shard's samples in their minute after a write that began in the one before", async () => {
  const { broker, kinesis, clock, monitor, read } = await setUp({}, 2);
  await monitor("ALL");
  // A fault on one entry holds the reply back after the other has been written.
  broker.faults.add({ operation: "PutRecords", error: "InternalFailure", times: 1, delayMs: 200 });
  const entry = { PartitionKey: "k", ExplicitHashKey: "0", Data: Buffer.from("a") };
  const writing = kinesis.putRecords({ StreamName, Records: [entry, entry] });
  const isWritten = async () => (await broker.records(StreamName)).length > 0;
  await vi.waitUntil(isWritten, { interval: 5, timeout: 30_000 });
  clock.advance({ minutes: 1 });
  await firstPage(kinesis, { ShardId: shardId(1) });
  await writing;

  await firstPage(kinesis);

  expect(await read(SHARD)).toMatchObject({ OutgoingRecords: "1: 1 1 1 1 Count" });
});

it("publishes fan-out by the consumer, and counts it in the shard's outgoing records", async () => {
  const { kinesis, clock, monitor, read } = await setUp();
  await monitor("ALL");
  await put(kinesis, "abc");
  const consumer = await register(kinesis);
  const events = await subscribe(kinesis, consumer);
  await events.next();
  await expect(subscribe(kinesis, consumer)).rejects.toThrow("Another active subscription");
  clock.advance({ seconds: 5 });
  await events.next();

  expect(await read({ ConsumerName: "billing" })).toEqual({
    "SubscribeToShard.Success": "0: 2 1 0 1 Count",
    "SubscribeToShard.RateExceeded": "0: 2 1 0 1 Count",
    "SubscribeToShardEvent.Bytes": "0: 2 4 0 4 Bytes",
    "SubscribeToShardEvent.MillisBehindLatest": "0: 2 0 0 0 Milliseconds",
    "SubscribeToShardEvent.Records": "0: 2 1 0 1 Count",
    "SubscribeToShardEvent.Success": "0: 2 2 1 1 Count",
  });
  expect(await read(SHARD)).toMatchObject({ OutgoingRecords: "0: 2 1 0 1 Count" });
  expect(await read(SHARD)).not.toHaveProperty("IteratorAgeMilliseconds");
});

it("goes on under a stream's name when it is created again, until a reset", async () => {
  const { broker, kinesis, read } = await setUp();
  await put(kinesis, "a");
  await kinesis.deleteStream({ StreamName });
  await kinesis.createStream({ StreamName, ShardCount: 1 });
  await put(kinesis, "b");
  expect(await read()).toMatchObject({ IncomingRecords: "0: 2 2 1 1 Count" });

  await broker.reset();

  expect(await read()).toEqual({});
});
