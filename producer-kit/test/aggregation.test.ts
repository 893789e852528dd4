import {
  CreateStreamCommand,
  DeleteStreamCommand,
  DescribeStreamSummaryCommand,
  MergeShardsCommand,
  UpdateStreamRecordDistributionStrategyCommand,
} from "@aws-sdk/client-kinesis";
import { describe, expect, it } from "vitest";
import { decodeAggregate } from "../../common/src/aggregate.ts";
import { byKey, collect, failureOf, numbered, StreamName, setUp, textsAt } from "./harness.ts";

const dataOf = (records) => records.map(({ data }) => data);

/** A producer that has listed the shards, and so does not know of any change that follows. */
async function warmedUp(producer, aggregation = true) {
  const sender = producer({ aggregation });
  await sender.send({ partitionKey: "warm-up", data: "" });
  return sender;
}

describe("aggregation", () => {
  it("packs each shard's records into one entry, under a real key", async () => {
    const { producer, read } = await setUp();
    const sender = producer({ aggregation: true });
    const records = numbered(2_000, { keys: 100 });
    const results = await sender.sendBatch(records);

    const stored = await read();
    expect(sender.stats.entries).toBe(4);
    expect(textsAt(results, stored)).toEqual(dataOf(records));
    expect(byKey(stored)).toEqual(byKey(records));
    const firsts = stored.filter((record) => record.subSequenceNumber === 0);
    expect(firsts.map((first) => first.outerKey)).toEqual(
      firsts.map((first) => first.partitionKey),
    );
  });

  it("lingers until the aggregates of many shards could be full, not only one request", async () => {
    const { producer } = await setUp({ shards: 100 });
    const sender = producer({ aggregation: true, lingerMs: 15_000 });
    await sender.sendAll(numbered(1));
    await sender.sendAll(numbered(3_000, { keys: 3_000, padTo: 700 }));
    expect(sender.stats.entries).toBeLessThanOrEqual(101);
  });

  it("marks its aggregates as ones whose strays it sends again", async () => {
    const { producer, readStored } = await setUp({ shards: 1 });
    await producer({ aggregation: true }).sendBatch(numbered(2));
    const [{ stored }] = await readStored();
    expect(decodeAggregate(stored.Data).aimedAt).toBe(0x583d0c);
  });

  it("keeps to maxBytes, and sends a larger record bare", async () => {
    const { producer, read } = await setUp({ shards: 1 });
    const large = { partitionKey: "large", data: "x".repeat(2_000) };
    await producer({ aggregation: { maxBytes: 1_000 } }).sendBatch([
      ...numbered(16, { padTo: 100 }),
      large,
    ]);
    const stored = await read();
    expect(Math.max(...stored.map((record) => record.subSequenceNumber))).toBe(7);
    expect(stored.filter((record) => !record.aggregated).map(({ text }) => text)).toEqual([
      large.data,
    ]);
  });

  it("with singleKey mixes no keys, so that no reshard can misroute an aggregate", async () => {
    const { producer, read, split } = await setUp({ shards: 1 });
    const sender = await warmedUp(producer, { singleKey: true });
    await split();
    await sender.sendBatch(numbered(200, { keys: 10 }));

    const stored = await read();
    expect(stored.filter((record) => record.outerKey === record.partitionKey)).toHaveLength(201);
    expect(sender.stats).toMatchObject({ entries: 11, retriedRecords: 0 });
  });

  it("falls back to plain records, with a warning, when it may not list the shards", async () => {
    const { producer, read, fault, broker } = await setUp();
    fault({ operation: "ListShards", error: "AccessDeniedException" });
    const sender = producer({ aggregation: true });
    const warnings = collect(sender, "warning");
    await sender.sendBatch(numbered(50));

    broker.faults.clear();
    expect((await read()).filter((record) => !record.aggregated)).toHaveLength(50);
    expect(warnings.map(String)).toEqual([expect.stringContaining("ListShards is not permitted")]);
  });
});

describe("an aggregate made for a shard that is gone", () => {
  it("is sent again whole when a split leaves some of its keys outside", async () => {
    const { producer, read, split } = await setUp({ shards: 1 });
    const sender = await warmedUp(producer);
    await split();
    const records = numbered(200, { keys: 20 });
    const results = await sender.sendBatch(records);

    const stored = (await read()).slice(1);
    expect(textsAt(results, stored)).toEqual(dataOf(records));
    expect(byKey(stored)).toEqual(byKey(records));
    expect(stored.filter((record) => record.aggregated)).toHaveLength(200);
    expect(results.filter((result) => result.possiblyDuplicated)).toHaveLength(200);
  });

  it("is not sent again when a merge leaves all its keys inside", async () => {
    const { producer, read, kinesis } = await setUp({ shards: 2 });
    const sender = await warmedUp(producer);
    await kinesis.send(
      new MergeShardsCommand({
        StreamName,
        ShardToMerge: "shardId-000000000000",
        AdjacentShardToMerge: "shardId-000000000001",
      }),
    );
    const records = numbered(200);
    const results = await sender.sendBatch(records);
    expect(textsAt(results, await read())).toEqual(dataOf(records));
    expect(sender.stats.retriedRecords).toBe(0);
  });

  it("is not acknowledged while the range of its shard cannot be learnt", async () => {
    const { producer, read, split, fault, broker } = await setUp({ shards: 1 });
    const sender = await warmedUp(producer);
    await split();
    fault({ operation: "ListShards", error: "LimitExceededException" });
    const records = numbered(200);
    const results = await sender.sendBatch(records);

    broker.faults.clear();
    expect(textsAt(results, await read())).toEqual(dataOf(records));
  });

  it.each([1, 0])("is caught when a namesake stream is made %i minutes later", async (minutes) => {
    const { producer, read, kinesis, broker } = await setUp({ shards: 0 });
    broker.clock.freeze();
    await kinesis.send(new CreateStreamCommand({ StreamName, ShardCount: 1 }));
    const sender = producer({ aggregation: true });
    await sender.sendBatch(numbered(2));
    await kinesis.send(new DeleteStreamCommand({ StreamName }));
    broker.clock.advance({ minutes });
    await kinesis.send(new CreateStreamCommand({ StreamName, ShardCount: 2 }));
    const records = [
      { partitionKey: "k", data: "in shard 0", explicitHashKey: 0n },
      ...numbered(50),
    ];
    const results = await sender.sendBatch(records);
    expect(textsAt(results, await read())).toEqual(dataOf(records));
  });

  it("stays readable while writes still land in the closed parent", async () => {
    const { producer, read, split, broker } = await setUp({ shards: 1, realistic: true });
    const sender = await warmedUp(producer);
    broker.clock.freeze();
    await split();
    const records = numbered(1_200, { keys: 20 });
    const results = [];
    for (let from = 0; from < records.length; from += 100) {
      // A new producer sees the children as soon as they are listed.
      const next = from % 200 ? sender : producer({ aggregation: true });
      results.push(...(await next.sendBatch(records.slice(from, from + 100))));
      broker.clock.advance({ seconds: 5 });
    }

    const stored = (await read()).slice(1);
    expect(textsAt(results, stored)).toEqual(dataOf(records));
    expect(byKey(stored)).toEqual(byKey(records));
    expect(new Set(results.map((result) => result.shardId)).size).toBe(3);
  });
});

describe("a stream that places records itself (AUTO)", () => {
  async function onDemand() {
    const setup = await setUp({ shards: 0 });
    const { kinesis } = setup;
    await kinesis.send(
      new CreateStreamCommand({ StreamName, StreamModeDetails: { StreamMode: "ON_DEMAND" } }),
    );
    const summary = await kinesis.send(new DescribeStreamSummaryCommand({ StreamName }));
    const switchToAuto = () =>
      kinesis.send(
        new UpdateStreamRecordDistributionStrategyCommand({
          StreamARN: summary.StreamDescriptionSummary.StreamARN,
          RecordDistributionStrategy: "AUTO",
        }),
      );
    return { ...setup, switchToAuto };
  }

  it("gets plain records, and the caller one warning", async () => {
    const { producer, read, switchToAuto } = await onDemand();
    await switchToAuto();
    const sender = producer({ aggregation: true });
    const warnings = collect(sender, "warning");
    await sender.sendBatch(numbered(100));
    expect((await read()).filter((record) => !record.aggregated)).toHaveLength(100);
    expect(warnings.map(String)).toEqual([expect.stringContaining("AUTO")]);
  });

  it.each([{ mayDescribe: true }, { mayDescribe: false }])(
    "loses nothing when the switch comes mid-way: %o",
    async ({ mayDescribe }) => {
      const { producer, read, switchToAuto, fault } = await onDemand();
      const sender = await warmedUp(producer, { maxBytes: 200 });
      const warnings = collect(sender, "warning");
      await switchToAuto();
      if (!mayDescribe)
        fault({ operation: "DescribeStreamSummary", error: "AccessDeniedException" });
      const records = numbered(400);
      const results = await sender.sendBatch(records);

      expect(textsAt(results, await read())).toEqual(dataOf(records));
      expect(Math.max(...results.map((result) => result.attempts))).toBe(2);
      expect(warnings.map(String)).toContainEqual(expect.stringContaining("places records itself"));
    },
  );

  it("refuses records when order was demanded", async () => {
    const { producer, read, switchToAuto } = await onDemand();
    await switchToAuto();
    const error = await failureOf(producer({ ordered: true }).send(numbered(1)[0]));
    expect(error).toMatchObject({ code: "order-unavailable", certainlyNotWritten: true });
    expect(await read()).toEqual([]);
  });
});
