import { rewindGroup } from "millrace/consumer";
import { describe, expect } from "vitest";
import {
  aggregated,
  heldBy,
  it,
  latch,
  MODES,
  nowMs,
  numbered,
  numberOf,
  numbersOf,
  range,
  rewriteReplies,
  setUp,
  sleep,
  sorted,
  until,
} from "./virtual.ts";

describe.each(MODES)("under %s, caughtUp()", (mode) => {
  it("waits for records written just before it, and for no idle time", async () => {
    const { start, put } = await setUp({ shards: 3 });
    const consumer = start({ mode });
    await consumer.caughtUp();
    for (const from of [0, 10, 20]) {
      await put([...numbered(5, { from }), aggregated(numbered(5, { from: from + 5 }))]);
      const startMs = nowMs();
      await consumer.caughtUp();
      expect(consumer.seen).toHaveLength(from + 10);
      expect(nowMs() - startMs).toBeLessThan(2_000);
    }
  });

  it("waits for other workers, and for children that nobody has noticed yet", async () => {
    const { start, put, split } = await setUp({ shards: 2, realistic: true, posesAsAws: true });
    const workers = range(0, 2).map(() => start({ mode }, { eachRecord: () => sleep(300) }));
    await until(() => workers.every((worker) => heldBy(worker).length === 1));
    await put(numbered(200));
    await split(1);
    await sleep(28_000);
    await put(numbered(100, { from: 200 }));
    await workers[0].caughtUp();
    expect(sorted(numbersOf(workers.flatMap(({ seen }) => seen)))).toEqual(range(0, 300));
  });

  it("ends though later records keep the group behind", async () => {
    const { start, put } = await setUp();
    await put(numbered(20));
    const consumer = start({ mode }, { eachRecord: () => sleep(200) });
    let isCaughtUp = false;
    void consumer.caughtUp().then(() => {
      isCaughtUp = true;
    });
    for (let from = 20; !isCaughtUp; from++)
      await sleep(100).then(() => put(numbered(1, { from })));
    expect(consumer.seen.length).toBeGreaterThanOrEqual(20);
    expect(consumer.seen.length).toBeLessThan(30);
    expect(consumer.stats().lagMs).toBeGreaterThan(0);
  });
});

describe("caughtUp()", () => {
  it("answers at once when there is nothing to do", async () => {
    const { start } = await setUp({ shards: 3 });
    const consumer = start();
    const startMs = nowMs();
    await consumer.caughtUp();
    await consumer.caughtUp();
    expect(nowMs() - startMs).toBeLessThan(200);
  });

  it("tells old records from new under a frozen clock", async () => {
    const { broker, start, put } = await setUp();
    broker.clock.freeze();
    await put(numbered(3));
    const consumer = start({ from: "latest" });
    await consumer.caughtUp();
    await put(numbered(3, { from: 3 }));
    await consumer.caughtUp();
    expect(numbersOf(consumer.seen)).toEqual([3, 4, 5]);
  });

  it("is not held up by records that are rightly passed over", async () => {
    const { start, put } = await setUp({ shards: 2 });
    await put([aggregated(["a", "b"].map((partitionKey, n) => ({ partitionKey, data: `${n}` })))]);
    const consumer = start({ misroutedRecords: "skip" });
    await consumer.caughtUp();
    expect(numbersOf(consumer.seen)).toEqual([0]);
  });

  it("waits for a replay that was asked for before it", async () => {
    const { start, put, group } = await setUp();
    await put(numbered(5));
    const consumer = start();
    await consumer.caughtUp();
    await rewindGroup({ ...group, to: "trim-horizon" });
    await consumer.caughtUp();
    expect(consumer.seen).toHaveLength(10);
  });

  it("never polls from fan-out's continuation number, which AWS gives only for subscriptions", async () => {
    const { start, put } = await setUp();
    const [sequenceNumber] = await put(numbered(1));
    const consumer = start({ mode: "fan-out" });
    await sleep(30_000);
    await consumer.caughtUp();
    const opened = consumer.calls("GetShardIterator");
    expect(opened.map(({ input }) => input.StartingSequenceNumber)).toEqual([sequenceNumber]);
  });

  it("leaves the shard's reads to an owner that is crossing quiet time", async () => {
    const { broker, start } = await setUp({ realistic: true, throttle: true });
    const consumer = start();
    await consumer.caughtUp();
    broker.clock.advance({ hours: 20 });
    await sleep(2_000);
    await consumer.caughtUp();
    expect(
      consumer.calls("GetRecords").filter(({ input }) => input.Limit === 1).length,
    ).toBeLessThan(30);
  });

  it.each(["its own", "another worker's"])(
    "does not believe that %s reader is as near the tip as empty pages say",
    async (whose) => {
      const { broker, start, put } = await setUp({ realistic: true, throttle: true });
      broker.clock.advance({ hours: 5 });
      await put(numbered(1));
      broker.clock.advance({ hours: 1 });
      rewriteReplies(broker, "GetRecords", (reply) => ({
        ...reply,
        MillisBehindLatest: Math.min(reply.MillisBehindLatest, 1_000),
      }));
      const owner = start({ checkpointIntervalMs: 0 });
      await owner.ready();
      await (whose === "its own" ? owner : start()).caughtUp();
      expect(numbersOf(owner.seen)).toEqual([0]);
    },
  );

  it("learns from another worker, without delay, that it has crossed quiet time", async () => {
    const { broker, start } = await setUp({ realistic: true, throttle: true });
    broker.clock.advance({ hours: 20 });
    await start().ready();
    const other = start();
    const startMs = nowMs();
    await other.caughtUp();
    expect(nowMs() - startMs).toBeLessThan(30_000);
    expect(other.calls("GetRecords").length).toBeLessThan(5);
  });

  it("waits on AWS for a record that is acknowledged but cannot be read yet", async () => {
    const { broker, start, put } = await setUp({ posesAsAws: true });
    const consumer = start();
    await sleep(10_000);
    await put(numbered(1));
    const readableAtMs = nowMs() + 900;
    broker.intercept = async (operation, call, answer) => {
      const reply = await answer();
      if (operation !== "GetRecords" || nowMs() >= readableAtMs) return reply;
      const NextShardIterator = JSON.parse(call.body).ShardIterator;
      const empty = { Records: [], NextShardIterator, MillisBehindLatest: 0 };
      return { ...reply, body: Buffer.from(JSON.stringify(empty)) };
    };
    await consumer.caughtUp();
    expect(numbersOf(consumer.seen)).toEqual([0]);
  });

  it("makes no claim while reads fail", async () => {
    const { broker, start } = await setUp();
    const consumer = start();
    await consumer.caughtUp();
    broker.faults.add({ operation: "GetRecords", error: "InternalFailure" });
    const caughtUp = consumer.caughtUp();
    expect(await Promise.race([caughtUp, sleep(20_000, "waiting")])).toBe("waiting");
    broker.faults.clear();
    await caughtUp;
  });

  it("rejects when the consumer stops or fails first", async () => {
    const { start, put } = await setUp();
    await put(numbered(2));
    const stuck = start({ drainMs: 0 }, { eachRecord: () => latch() });
    void sleep(5_000).then(() => stuck.stop());
    await expect(stuck.caughtUp()).rejects.toThrow(/stopped before the group had caught up/);

    const eachRecord = (record) => numberOf(record) === 1 && Promise.reject(new Error("poison"));
    const failing = start({}, { eachRecord });
    const outcomes = await Promise.allSettled([failing.caughtUp(), failing.running]);
    expect(outcomes[0].reason.message).toMatch(/halted .*poison/);
  });
});
