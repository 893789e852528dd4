import { describe, expect, it } from "vitest";
import { observing, repeat } from "./observing.ts";

describe("an observation", () => {
  it("passes a producer that fits, whatever the size of its batches", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });

    broker.clock.advance({ minutes: 1 });
    await repeat(3, 1_000, broker, async () => [await put(entries(450)), await put(entries(450))]);

    expect(await result()).toMatchObject({
      accepted: 2700,
      acceptedPerSecond: 900,
      shards: [{ load: expect.closeTo(0.9), heaviestKey: undefined }],
      sustainable: { recordsPerSecond: 1000 },
      habits: [],
      threshold: { passed: true },
    });
  });

  it("fails an excess that the shard's burst hid", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });

    await repeat(20, 100, broker, () => put(entries(108)));

    expect(await result()).toMatchObject({
      throttled: 0,
      lasting: { throttled: expect.closeTo(0.074) },
      threshold: { passed: false },
    });
  });

  it("finds the bursts that AWS would refuse, on a broker with no limits", async () => {
    const { broker, put, entries, result } = await observing({
      streams: { s: 1 },
      throttle: false,
    });

    await repeat(2, 10_000, broker, () => repeat(4, 0, broker, () => put(entries(500))));

    expect(await result()).toMatchObject({
      throttled: 0,
      lasting: { throttled: 0.5 },
      threshold: { passed: false },
    });
  });

  it("names a hot key, and the refused records that never came again", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 2 } });

    await repeat(8, 250, broker, () => put(entries(500, (id) => (id % 5 ? "hot" : `key-${id}`))));

    const { advice, habits, throttled } = await result();
    expect(advice.hotKeys).toMatchObject([{ key: "hot", share: 0.8, load: expect.closeTo(1.6) }]);
    expect(throttled).toBeGreaterThan(500);
    expect(habits).toMatchObject([{ name: "lost-records" }]);
    expect(habits[0].text).toContain(`${throttled} records`);
  });

  it("takes a retry for neither a loss nor more demand", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });
    let refused = [];
    await repeat(3, 0, broker, async () => (refused = await put(entries(500))));
    while (refused.length > 0) {
      broker.clock.advance(100);
      refused = await put(refused);
    }

    expect(await result()).toMatchObject({
      accepted: 1500,
      throttled: 1500,
      shards: [{ load: expect.closeTo(1.5) }],
      habits: [],
    });
  });

  it("takes a batch that failed as a whole for as large as the others", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });
    await put(entries(200));
    broker.faults.add({ operation: "PutRecords", error: "KMSThrottlingException" });

    await expect(put(entries(200))).rejects.toThrow();

    expect(await result({ maxThrottled: 0.01 })).toMatchObject({
      failed: 200,
      threshold: { passed: false },
    });
  });

  it("does not blame a key whose records were placed by hand", async () => {
    const { put, entries, result } = await observing({ streams: { s: 2 } });

    for (const ExplicitHashKey of ["0", "0", "0", String(2n ** 127n)]) {
      await put(entries(500, () => "a").map((entry) => ({ ...entry, ExplicitHashKey })));
    }

    const { advice } = await result();
    expect(advice).toMatchObject({
      hotKeys: [],
      hotShards: [{ load: expect.closeTo(1.5), cause: "skew" }],
    });
  });

  it("names single puts and eager polling, and fails for the throttled reads", async () => {
    const { broker, kinesis, entries, poller, result } = await observing({ streams: { s: 1 } });
    const poll = await poller();

    await repeat(50, 50, broker, async () => {
      await kinesis.putRecord({ StreamName: "s", ...entries(1)[0] });
      await poll();
    });

    const { habits, reads, threshold } = await result();
    expect(habits.map(({ name }) => name)).toEqual(["single-puts", "frequent-polls"]);
    expect(reads).toMatchObject({ calls: 50, throttled: 33 });
    expect(threshold.checks.map(({ passed }) => passed)).toEqual([true, false]);
  });

  it("follows a fan-out reader, whose reads share no limit", async () => {
    const { kinesis, put, entries, result } = await observing({ streams: { s: 1 } });
    const { StreamDescriptionSummary } = await kinesis.describeStreamSummary({ StreamName: "s" });
    const { Consumer } = await kinesis.registerStreamConsumer({
      StreamARN: StreamDescriptionSummary.StreamARN,
      ConsumerName: "c",
    });
    await put(entries(3));
    const { EventStream } = await kinesis.subscribeToShard({
      ConsumerARN: Consumer.ConsumerARN,
      ShardId: "shardId-000000000000",
      StartingPosition: { Type: "TRIM_HORIZON" },
    });
    await EventStream[Symbol.asyncIterator]().next();

    expect(await result({ maxThrottled: 0, maxReadLag: 1_000 })).toMatchObject({
      reads: { records: 3, throttled: 0 },
      maxReadLagMs: 0,
      threshold: { passed: true },
    });
  });

  it("counts the lag of a fan-out reader that has stopped beside a poller", async () => {
    const observed = await observing({ streams: [{ name: "s", shards: 1, consumers: ["c"] }] });
    const { broker, kinesis, put, entries, poller, result } = observed;
    const { StreamDescriptionSummary } = await kinesis.describeStreamSummary({ StreamName: "s" });
    const { Consumers } = await kinesis.listStreamConsumers({
      StreamARN: StreamDescriptionSummary.StreamARN,
    });
    await put(entries(1));
    const { EventStream } = await kinesis.subscribeToShard({
      ConsumerARN: Consumers[0].ConsumerARN,
      ShardId: "shardId-000000000000",
      StartingPosition: { Type: "TRIM_HORIZON" },
    });
    const events = EventStream[Symbol.asyncIterator]();
    await events.next();
    broker.faults.add({ eventError: "InternalFailureException" });
    const poll = await poller();
    await put(entries(1));
    await expect(events.next()).rejects.toThrow();
    await poll();
    broker.clock.advance({ hours: 2 });

    expect((await result({ maxReadLag: 60_000 })).maxReadLagMs).toBe(7_200_000);
  });

  it("counts the lag of a reader that has stopped", async () => {
    const { broker, put, entries, poller, result } = await observing({ streams: { s: 1 } });
    await (await poller())();
    await put(entries(1));
    broker.clock.advance({ hours: 2 });

    const { maxReadLagMs, threshold, timeline } = await result({ maxReadLag: 60_000 });

    expect([maxReadLagMs, threshold.passed]).toEqual([7_200_000, false]);
    expect(timeline.length).toBeLessThanOrEqual(300);
    expect(timeline[0]).toMatchObject({ accepted: 1, reads: { calls: 1 } });
  });

  it.each([
    ["nothing happened", async () => {}, "nothing was written to s or read from it"],
    [
      "a reader only found the stream empty",
      async ({ poller }) => (await poller())(),
      "nothing was written to s or read from it",
    ],
    [
      "every write was invalid",
      ({ put }) => put([{ PartitionKey: "k", Data: Buffer.alloc(2 ** 20) }]).catch(() => {}),
      "100% was refused",
    ],
    [
      "the stream was deleted",
      ({ kinesis }) => kinesis.deleteStream({ StreamName: "s" }),
      "deleted",
    ],
  ])("is no pass if %s", async (_, work, reason) => {
    const observed = await observing({ streams: { s: 1 } });

    await work(observed);

    const { passed, checks } = (await observed.result()).threshold;
    expect(passed).toBe(false);
    expect(checks).toContainEqual(
      expect.objectContaining({ passed: false, text: expect.stringContaining(reason) }),
    );
  });
});
