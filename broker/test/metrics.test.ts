import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import type { Broker } from "millrace";
import { describe, expect, it, onTestFinished } from "vitest";
import { createChannel, put, startWithStream } from "../../compat-tests/channels/support.ts";
import {
  ACCOUNT,
  arnOf,
  connect,
  start,
  temporaryFolder,
} from "../../compat-tests/support/fixtures.ts";
import { createQueue, FIRST_SHARD, iteratorAtStart, putMany, repeat } from "./support/observers.ts";

const ORDERS = `account="${ACCOUNT}",region="us-east-1",stream="orders"`;
const SHARD = `${ORDERS},shard_id="${FIRST_SHARD}"`;
const SAMPLE = /^([a-z_]+)\{((?:[a-z_]+="[^"\\\n]*",?)+)\} (-?[\d.e+-]+)$/;

const scrapeText = async ({ endpoint }: Broker) => (await fetch(`${endpoint}/metrics`)).text();

/** The series that have exactly these labels, by name less the prefix. Checks every line's form. */
async function scrape(broker: Broker, prefix: string, labels: string) {
  const lines = (await scrapeText(broker)).split("\n").filter((line) => /^[^#]/.test(line));
  const values: Record<string, number> = {};
  for (const line of lines) {
    const [, name, own, value] = SAMPLE.exec(line) ?? expect.unreachable(line);
    if (own === labels && name.startsWith(prefix)) values[name.slice(prefix.length)] = +value;
  }
  return values;
}

async function startFrozen() {
  const started = await start({ streams: { orders: 1 } });
  started.broker.clock.freeze();
  return started;
}

describe("/metrics", () => {
  it("counts writes as AWS does: throttles by record, and failures apart from them", async () => {
    const { broker, kinesis } = await startFrozen();
    const putOne = () =>
      kinesis.putRecord({ StreamName: "orders", PartitionKey: "k", Data: Buffer.alloc(4) });
    await putOne();
    broker.faults.add({ operation: "PutRecords", error: "InternalFailure", times: 2 });
    for (const length of [500, 500, 11, 7]) await putMany(kinesis, repeat("k", length));
    await expect(putOne()).rejects.toThrow("Rate exceeded");

    expect(await scrape(broker, "kinesis_stream_", ORDERS)).toMatchObject({
      incoming_records_total: 1_000,
      incoming_bytes_total: 9_995,
      write_throughput_exceeded_total: 18,
      put_record_success_total: 1,
      put_record_bytes_total: 5,
      put_record_latency_seconds_count: 2,
      put_records_success_total: 3,
      put_records_bytes_total: 9_990,
      put_records_records_total: 1_018,
      put_records_successful_records_total: 999,
      put_records_failed_records_total: 2,
      put_records_throttled_records_total: 17,
    });
    expect(await scrape(broker, "kinesis_shard_", SHARD)).toMatchObject({
      incoming_records_total: 1_000,
      incoming_bytes_total: 9_995,
      write_throughput_exceeded_total: 18,
    });
    expect(
      await scrape(broker, "", 'service="kinesis",operation="PutRecord",status="400"'),
    ).toEqual({
      millrace_requests_total: 1,
    });
  });

  it("counts reads, throttled calls and the iterator's age", async () => {
    const { broker, kinesis } = await startFrozen();
    await putMany(kinesis, repeat("k", 10));
    broker.clock.advance({ seconds: 90 });
    const ShardIterator = await iteratorAtStart(kinesis);
    expect(await scrape(broker, "kinesis_shard_", SHARD)).not.toHaveProperty(
      "iterator_age_seconds",
    );
    await Promise.allSettled(
      Array.from({ length: 7 }, () => kinesis.getRecords({ ShardIterator, Limit: 3 })),
    );

    expect(await scrape(broker, "kinesis_stream_", ORDERS)).toMatchObject({
      get_records_success_total: 5,
      get_records_records_total: 15,
      get_records_bytes_total: 150,
      get_records_iterator_age_seconds: 90,
      read_throughput_exceeded_total: 2,
    });
    expect(await scrape(broker, "kinesis_shard_", SHARD)).toMatchObject({
      outgoing_records_total: 15,
      outgoing_bytes_total: 150,
      iterator_age_seconds: 90,
      read_throughput_exceeded_total: 2,
    });
  });

  it("shows a reader that has stopped as falling behind, also in the shards after its own", async () => {
    const { broker, kinesis } = await startFrozen();
    const { Consumer } = await kinesis.registerStreamConsumer({
      StreamARN: arnOf("orders"),
      ConsumerName: "billing",
    });
    await putMany(kinesis, ["k"]);
    await kinesis.getRecords({ ShardIterator: await iteratorAtStart(kinesis) });
    const { EventStream } = await kinesis.subscribeToShard({
      ConsumerARN: Consumer?.ConsumerARN,
      ShardId: FIRST_SHARD,
      StartingPosition: { Type: "TRIM_HORIZON" },
    });
    for await (const _ of EventStream ?? []) break;
    const lags = async () => [
      (await scrape(broker, "kinesis_stream_", ORDERS)).get_records_iterator_age_seconds,
      (await scrape(broker, "kinesis_consumer_", `${ORDERS},consumer="billing"`))
        .behind_latest_seconds,
    ];
    broker.clock.advance({ minutes: 10 });
    expect(await lags()).toEqual([0, 0]);

    await kinesis.splitShard({
      StreamName: "orders",
      ShardToSplit: FIRST_SHARD,
      NewStartingHashKey: "1000",
    });
    await putMany(kinesis, ["k"]);
    broker.clock.advance({ seconds: 40 });
    expect(await lags()).toEqual([40, 40]);
  });

  it("goes on counting from one minute to the next", async () => {
    const { broker, kinesis } = await startFrozen();
    for (const length of [1, 2, 4]) {
      await putMany(kinesis, repeat("k", length));
      broker.clock.advance({ minutes: 1 });
    }
    expect((await scrape(broker, "kinesis_stream_", ORDERS)).incoming_records_total).toBe(7);
  });

  it("counts an injected throttle as a real one, and a write whose reply was lost", async () => {
    const { broker, kinesis } = await startFrozen();
    const record = { StreamName: "orders", PartitionKey: "k", Data: Buffer.alloc(1) };
    broker.faults.add({ error: "ProvisionedThroughputExceededException", times: 1 });
    broker.faults.add({ drop: "request", times: 1 });
    broker.faults.add({ drop: "reply", times: 1 });
    for (let n = 0; n < 3; n++) await expect(kinesis.putRecord(record)).rejects.toThrow();

    const expected = { incoming_records_total: 1, write_throughput_exceeded_total: 1 };
    expect(await scrape(broker, "kinesis_stream_", ORDERS)).toMatchObject(expected);
    expect(await scrape(broker, "kinesis_shard_", SHARD)).toMatchObject(expected);
  });

  it("does not count a write that the store refused, even if its reply was lost", async () => {
    const options = { streams: { orders: 1 }, throttle: false, memoryLimitMiB: 16, onError() {} };
    const { broker, kinesis } = await start(options);
    await broker.put(
      "orders",
      Array(17).fill({ partitionKey: "k", data: Buffer.alloc(1_000_000) }),
    );
    const write = () => putMany(kinesis, ["k"], 1_000_000);
    await expect(write()).rejects.toThrow("limit of 16 MiB");
    broker.faults.add({ drop: "reply" });
    await expect(write()).rejects.toThrow();

    expect(await scrape(broker, "kinesis_stream_", ORDERS)).toMatchObject({
      incoming_records_total: 0,
      put_records_latency_seconds_count: 2,
    });
    expect((await scrape(broker, "kinesis_shard_", SHARD)).incoming_records_total).toBe(0);
  });

  it("counts the changes that a table writes to a stream", async () => {
    const table = {
      TableName: "items",
      BillingMode: "PAY_PER_REQUEST",
      KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
      AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
      KinesisStreamSpecification: { StreamArn: arnOf("orders") },
    };
    const { broker } = await start({ streams: { orders: 1 }, tables: [table] });
    const dynamoDb = new DynamoDB(broker.clientConfig);
    onTestFinished(() => dynamoDb.destroy());
    await dynamoDb.putItem({ TableName: "items", Item: { id: { S: "a" } } });
    await broker.waitForRecords("orders", 1);

    expect((await scrape(broker, "kinesis_stream_", ORDERS)).incoming_records_total).toBe(1);
    expect((await scrape(broker, "kinesis_shard_", SHARD)).incoming_records_total).toBe(1);
  });

  it("puts a slow call in the right latency buckets", async () => {
    const { broker, kinesis } = await startFrozen();
    broker.faults.add({ delayMs: 120 });
    await putMany(kinesis, ["k"]);
    const upTo = async (le: string) =>
      (await scrape(broker, "kinesis_stream_", `${ORDERS},le="${le}"`))
        .put_records_latency_seconds_bucket;
    expect([await upTo("0.1"), await upTo("+Inf")]).toEqual([0, 1]);
  });

  it("counts a fan-out consumer's subscriptions and events", async () => {
    const { broker, kinesis } = await startFrozen();
    await putMany(kinesis, repeat("k", 3));
    const { Consumer } = await kinesis.registerStreamConsumer({
      StreamARN: arnOf("orders"),
      ConsumerName: "billing",
    });
    const subscribe = () =>
      kinesis.subscribeToShard({
        ConsumerARN: Consumer?.ConsumerARN,
        ShardId: FIRST_SHARD,
        StartingPosition: { Type: "TRIM_HORIZON" },
      });
    for await (const _ of (await subscribe()).EventStream ?? []) break;
    await expect(subscribe()).rejects.toThrow("Another active subscription");

    expect(await scrape(broker, "kinesis_consumer_", `${ORDERS},consumer="billing"`)).toMatchObject(
      {
        subscribe_success_total: 1,
        subscribe_rate_exceeded_total: 1,
        event_records_total: 3,
        event_bytes_total: 30,
        behind_latest_seconds: 0,
      },
    );
  });

  it("reports queues and channels", async () => {
    const { broker, kinesis, pass } = await startWithStream();
    const QueueARN = await createQueue(kinesis);
    await createChannel(kinesis);
    await putMany(kinesis, repeat("k", 5));
    await pass(900);
    await kinesis.receiveQueueRecords({ QueueARN, Limit: 2 });
    await putMany(kinesis, ["k"]);

    expect(await scrape(broker, "kinesis_queue_", `${ORDERS},queue="shipping"`)).toEqual({
      backlog_records: 4,
      in_flight_records: 2,
      dead_letter_records: 0,
      oldest_record_age_seconds: 900,
    });
    expect(await scrape(broker, "kinesis_channel_", `${ORDERS},channel="archive"`)).toMatchObject({
      pending_records: 1,
      delivered_records_total: 5,
      delivered_objects_total: 1,
      failing: 0,
    });
  });

  it("follows a channel through a failure and a restart", async () => {
    const dataDir = await temporaryFolder();
    const { broker, kinesis, pass } = await startWithStream({ dataDir, onError() {} });
    const figuresOf = (it: Broker) => scrape(it, "kinesis_channel_", `${ORDERS},channel="archive"`);
    await createChannel(kinesis, { format: "JSON" });
    await put(kinesis, ["1", "22", "{"]);
    const obstacle = join(dataDir, "buckets");
    await writeFile(obstacle, "");
    await expect(pass(300)).rejects.toThrow(obstacle);
    expect(await figuresOf(broker)).toMatchObject({
      delivered_records_total: 0,
      pending_records: 3,
      failing: 1,
    });

    await rm(obstacle);
    await broker.delivered();
    const figures = {
      delivered_records_total: 2,
      dead_letter_records_total: 1,
      delivered_objects_total: 1,
      delivered_bytes_total: 5,
      pending_records: 0,
      failing: 0,
    };
    expect(await figuresOf(broker)).toEqual(figures);
    await broker.close();
    expect(await figuresOf((await start({ dataDir })).broker)).toEqual(figures);
  });

  it("drops the series of expired shards and deleted streams", async () => {
    const { broker, kinesis } = await startFrozen();
    await putMany(kinesis, ["k"]);
    await kinesis.splitShard({
      StreamName: "orders",
      ShardToSplit: FIRST_SHARD,
      NewStartingHashKey: "1000",
    });
    expect(await scrapeText(broker)).toContain(FIRST_SHARD);
    broker.clock.advance({ hours: 25 });
    expect(await scrapeText(broker)).not.toContain(FIRST_SHARD);
    expect((await scrape(broker, "kinesis_stream_", ORDERS)).incoming_records_total).toBe(1);

    await kinesis.deleteStream({ StreamName: "orders" });
    expect(await scrapeText(broker)).not.toContain("orders");
    await kinesis.createStream({ StreamName: "orders", ShardCount: 1 });
    expect((await scrape(broker, "kinesis_stream_", ORDERS)).incoming_records_total).toBe(0);
  });

  it("keeps streams of one name apart, and makes no series from what a caller invents", async () => {
    const { broker } = await startFrozen();
    const abroad = connect({ ...broker.clientConfig, region: "eu-west-1" });
    await abroad.createStream({ StreamName: "orders", ShardCount: 1 });
    await putMany(abroad, ["k"]);
    await expect(putMany(abroad, ["k"], 1, "invented")).rejects.toThrow("not found");
    await fetch(broker.endpoint, {
      method: "POST",
      headers: { "content-type": "application/x-amz-json-1.1", "x-amz-target": 'invented"}\\' },
      body: "{}",
    });

    const written = async (labels: string) =>
      (await scrape(broker, "kinesis_stream_", labels)).incoming_records_total;
    expect(await written(ORDERS)).toBe(0);
    expect(await written(ORDERS.replace("us-east-1", "eu-west-1"))).toBe(1);
    expect(await scrapeText(broker)).not.toContain("invented");
  });

  it("has one heading for a metric, and a series for each of 2,500 shards", async () => {
    const { broker } = await start({ streams: { orders: 2_500 } });
    const text = await scrapeText(broker);
    expect(text.match(/^# TYPE kinesis_shard_incoming_bytes_total /gm)).toHaveLength(1);
    expect(new Set(text.match(/^kinesis_shard_incoming_bytes_total\{.*\} 0$/gm)).size).toBe(2_500);
  });

  it("has every metric in the manual", async () => {
    const { broker } = await start();
    const manual = await readFile(new URL("../../docs/metrics.md", import.meta.url), "utf8");
    const types = (await scrapeText(broker)).matchAll(/^# TYPE (?:kinesis_[a-z]+_)?(\S+)/gm);
    const names = Array.from(types, ([, name]) => name);
    expect(names).toContain("incoming_records_total");
    expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
  });
});
