import {
  describeGroup,
  listCheckpoints,
  listGroups,
  previewRewind,
  rewindGroup,
} from "millrace/consumer";
import { describe, expect } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../common/src/time.ts";
import {
  aggregated,
  intercepted,
  it,
  MODES,
  numbered,
  numberOf,
  numbersOf,
  range,
  rewriteReplies,
  StreamName,
  setUp,
  shard,
  sleep,
  sorted,
  until,
} from "./virtual.ts";

/** Runs a worker until it has done so many records, and stops it before the next. */
async function consume({ create }, count) {
  const consumer = create();
  const seen = [];
  const running = consumer.run({
    eachRecord(record) {
      if (seen.push(record) === count) consumer.stop();
    },
  });
  if (count === 0) await consumer.ready().then(() => consumer.stop());
  await running;
  return seen;
}

/** All that a worker is given in a lease term. */
async function remaining({ start }) {
  const consumer = start();
  await sleep(10_000);
  await consumer.stop();
  expect(consumer.heard.gap).toEqual([]);
  return consumer.seen;
}

const seconds = ({ lagMs }) => Math.round(lagMs / 1000);

describe("describing a group", () => {
  it("gives as lag the age of the oldest record not done, with no worker running", async () => {
    const kit = await setUp();
    const numbers = await kit.put(numbered(3));
    kit.broker.clock.advance({ minutes: 10 });
    await kit.put(numbered(2, { from: 3 }));
    kit.broker.clock.advance({ minutes: 5 });
    await consume(kit, 3);

    const described = await describeGroup(kit.group);
    expect(seconds(described)).toBe(300);
    expect(described).toMatchObject({
      group: "billing",
      lagIsUpperBound: false,
      workers: [],
      gaps: [],
    });
    expect(described.shards).toMatchObject([
      { state: "readable", owner: undefined, checkpoint: { sequenceNumber: numbers[2] } },
    ]);

    await consume(kit, 2);
    kit.broker.clock.advance({ hours: 1 });
    expect((await describeGroup(kit.group)).lagMs).toBe(0);
  });

  it.each(MODES)(
    "goes on from the place that a worker saved after a quiet hour, by %s",
    async (mode) => {
      const kit = await setUp();
      await kit.put(numbered(1));
      const consumer = kit.start({ mode });
      await until(() => consumer.seen.length === 1);
      kit.broker.clock.advance({ hours: 1 });
      await sleep(20_000);
      await consumer.stop();
      expect((await describeGroup(kit.group)).lagMs).toBe(0);
      await kit.put(numbered(1));
      kit.broker.clock.advance({ minutes: 1 });
      expect(seconds(await describeGroup(kit.group))).toBe(60);
    },
  );

  it("counts the rest of an aggregate, and a record of this very millisecond, as lag", async () => {
    const kit = await setUp();
    await kit.put([aggregated(numbered(5))]);
    await consume(kit, 2);
    kit.broker.clock.advance({ minutes: 1 });
    expect(seconds(await describeGroup(kit.group))).toBe(60);

    await consume(kit, 3);
    kit.broker.clock.freeze();
    await kit.put(numbered(1));
    expect((await describeGroup(kit.group)).lagMs).toBeGreaterThan(0);
  });

  it("follows a reshard, and shows the lag of children that wait", async () => {
    const kit = await setUp();
    await kit.put(numbered(2));
    await consume(kit, 1);
    kit.broker.clock.advance({ minutes: 1 });
    await kit.split();
    await kit.put(numbered(16, { from: 2 }));
    kit.broker.clock.advance({ minutes: 1 });
    const states = async () =>
      (await describeGroup(kit.group)).shards.map((one) => [one.state, seconds(one)]);
    expect(await states()).toEqual([
      ["readable", 120],
      ["waiting", 60],
      ["waiting", 60],
    ]);
    await remaining(kit);
    expect(await states()).toEqual([
      ["finished", 0],
      ["readable", 0],
      ["readable", 0],
    ]);
  });

  it("calls an owner alive only when it is seen to write, whatever its clock says", async () => {
    const kit = await setUp({ shards: 2 });
    const behind = kit.start({ workerName: "behind", skewMs: -HOUR_MS });
    const ahead = kit.start({ workerName: "ahead", skewMs: HOUR_MS });
    await until(() => [behind, ahead].every((one) => one.stats().shards.length === 1));
    const owners = async (options) => {
      const { shards } = await describeGroup({ ...kit.group, ...options });
      return Object.fromEntries(shards.map((one) => [one.owner.split("-")[0], one.ownerAlive]));
    };
    expect(await owners()).toEqual({ behind: true, ahead: true });
    expect(await owners({ watchMs: 0 })).toStrictEqual({ behind: undefined, ahead: undefined });
    ahead.process.kill();
    expect(await owners()).toEqual({ behind: true, ahead: false });
  });

  it("gives a bound, never 0, when the next record cannot be reached", async () => {
    const kit = await setUp({ throttle: true });
    await consume(kit, 0);
    kit.broker.clock.advance({ hours: 2 });
    rewriteReplies(kit.broker, "GetRecords", (reply) => ({
      ...reply,
      MillisBehindLatest: HOUR_MS,
    }));
    const crossing = await describeGroup(kit.group);
    expect([Math.round(crossing.lagMs / MINUTE_MS), crossing.lagIsUpperBound]).toEqual([60, true]);

    kit.broker.faults.add({
      operation: "GetRecords",
      error: "ProvisionedThroughputExceededException",
    });
    const throttled = await describeGroup(kit.group);
    expect([Math.round(throttled.lagMs / MINUTE_MS), throttled.lagIsUpperBound]).toEqual([
      120,
      true,
    ]);
  });

  it("fails when the stream cannot be read", async () => {
    const kit = await setUp();
    await consume(kit, 0);
    kit.broker.faults.add({ operation: "GetRecords", error: "InternalFailure" });
    await expect(describeGroup(kit.group)).rejects.toMatchObject({ name: "InternalFailure" });
  });

  it("tells of records that expired unread, and of a re-created stream", async () => {
    const kit = await setUp();
    await kit.put(numbered(2));
    await consume(kit, 1);
    kit.broker.clock.advance({ hours: 25 });
    expect((await describeGroup(kit.group)).gaps).toMatchObject([
      { reason: "retention", shardId: shard(0) },
    ]);

    await kit.kinesis.deleteStream({ StreamName });
    await kit.kinesis.createStream({ StreamName, ShardCount: 1 });
    await kit.put(numbered(1));
    kit.broker.clock.advance({ minutes: 1 });
    const described = await describeGroup(kit.group);
    expect([seconds(described), described.gaps[0].reason]).toEqual([60, "stream-recreated"]);
  });

  it.each([
    ["too late", 30, 1, 1],
    ["too late, with no checkpoint", 30, 0, 1],
    ["in time", 20, 1, 0],
  ])("agrees with a worker on gaps when retention is raised %s", async (_, hours, done, count) => {
    const kit = await setUp();
    await kit.put(numbered(done));
    await consume(kit, done);
    await kit.put(numbered(2));
    kit.broker.clock.advance({ hours });
    await kit.kinesis.increaseStreamRetentionPeriod({ StreamName, RetentionPeriodHours: 168 });
    kit.broker.clock.advance({ hours: 10 });
    expect((await describeGroup(kit.group)).gaps).toHaveLength(count);
    const { heard } = kit.start();
    await sleep(10_000);
    expect(heard.gap).toHaveLength(count);
  });

  it("refuses a group that has never run, and lists those that have", async () => {
    const kit = await setUp();
    const { group: _, ...ofStream } = kit.group;
    await expect(describeGroup(kit.group)).rejects.toThrow('no group named "billing"');
    expect(await listGroups(ofStream)).toEqual([]);
    await kit.kinesis.createStream({ StreamName: `${StreamName}-2`, ShardCount: 1 });
    for (const settings of [
      { group: "two words" },
      {},
      { group: "other", stream: `${StreamName}-2` },
    ]) {
      await kit.start(settings).ready();
    }
    expect(await listGroups(ofStream)).toEqual(["billing", "two words"]);
  });
});

describe("rewinding a group", () => {
  it.each(MODES)(
    "moves one shard to a sequence number under a running worker, by %s",
    async (mode) => {
      const kit = await setUp({ shards: 2 });
      await kit.put(numbered(40));
      const { seen, heard } = kit.start({ mode });
      await until(() => seen.length === 40);
      const replayed = seen.filter(({ shardId }) => shardId === shard(1)).slice(3);
      await rewindGroup({
        ...kit.group,
        shardId: shard(1),
        to: { sequenceNumber: replayed[0].sequenceNumber },
      });
      await sleep(30_000);
      expect(numbersOf(seen.slice(40))).toEqual(numbersOf(replayed));
      expect(heard.release).toEqual([{ shardId: shard(1), reason: "rewind" }]);
    },
  );

  it("replays a finished parent alone", async () => {
    const kit = await setUp();
    await kit.put(numbered(3));
    await kit.split();
    await kit.put(numbered(8, { from: 3 }));
    await remaining(kit);
    await rewindGroup({ ...kit.group, shardId: shard(0), to: "trim-horizon" });
    expect(numbersOf(await remaining(kit))).toEqual([0, 1, 2]);
  });

  it("counts an age back from the clock of Kinesis", async () => {
    const kit = await setUp();
    await kit.put(numbered(2));
    kit.broker.clock.advance({ hours: 5 });
    await kit.put(numbered(2, { from: 2 }));
    await consume(kit, 4);
    await rewindGroup({ ...kit.group, to: { ageMs: HOUR_MS } });
    expect(numbersOf(await remaining(kit))).toEqual([2, 3]);
  });

  it("gives up on a sequence number in a shard that refuses every read", async () => {
    const kit = await setUp();
    const [sequenceNumber] = await kit.put(numbered(1));
    await consume(kit, 1);
    kit.broker.faults.add({
      operation: "GetRecords",
      error: "ProvisionedThroughputExceededException",
    });
    await expect(rewindGroup({ ...kit.group, to: { sequenceNumber } })).rejects.toThrow(
      `Could not read ${shard(0)}`,
    );
  });

  it("moves the group once, though the reply to its write is lost", async () => {
    const kit = await setUp();
    await kit.put(numbered(3));
    const consumer = kit.start();
    await consumer.caughtUp();
    let puts = 0;
    const store = intercepted(kit.store, async (call, method) => {
      const result = await call();
      if (method === "put" && puts++ === 0) await sleep(60_000);
      return result;
    });
    await rewindGroup({ ...kit.group, store, to: "trim-horizon" });
    await consumer.caughtUp();
    expect(numbersOf(consumer.seen)).toEqual([0, 1, 2, 0, 1, 2]);
  });

  it("keeps both of two rewinds made at once", async () => {
    const kit = await setUp({ shards: 2 });
    await kit.put(numbered(20));
    await consume(kit, 20);
    await Promise.all(
      [0, 1].map((n) => rewindGroup({ ...kit.group, shardId: shard(n), to: "trim-horizon" })),
    );
    expect(sorted(numbersOf(await remaining(kit)))).toEqual(range(0, 20));
  });

  it("refuses what it cannot do, and changes nothing", async () => {
    const kit = await setUp({ shards: 2 });
    await kit.put(numbered(20));
    const { sequenceNumber } = (await consume(kit, 20)).find(({ shardId }) => shardId === shard(0));
    const before = await listCheckpoints(kit.group);
    for (const [options, message] of [
      [{ to: { sequenceNumber } }, "name the shard"],
      [{ to: { sequenceNumber }, shardId: shard(1) }, `no sequence number of ${shard(1)}`],
      [{ to: "latest", shardId: shard(2) }, "has no shard"],
      [{ to: { ageMs: 1, sequenceNumber } }, 'no option named "sequenceNumber"'],
      [{ to: { ageMs: -1 } }, "to.ageMs must be"],
      [{ to: new Date(Number.NaN) }, "to must be"],
      [{ to: new Date(kit.broker.clock.nowMs() + HOUR_MS) }, "in the future"],
      [{ to: "latest", group: "biling" }, "no group named"],
      [{ to: "latest", dryRun: true }, "Call previewRewind"],
    ]) {
      await expect(rewindGroup({ ...kit.group, ...options })).rejects.toThrow(message);
    }
    expect(await listCheckpoints(kit.group)).toEqual(before);
  });
});

describe("previewing a rewind", () => {
  const TARGETS = {
    "the oldest record": () => ({ to: "trim-horizon" }),
    "the newest record": () => ({ to: "latest" }),
    "an age": () => ({ to: { ageMs: 25 * MINUTE_MS } }),
    "one shard's end": () => ({ to: "latest", shardId: shard(1) }),
    "a sequence number": (numbers) => ({ to: { sequenceNumber: numbers[1] }, shardId: shard(0) }),
  };
  const cases = Object.keys(TARGETS).flatMap((target) => [3, 8, 20].map((done) => [target, done]));

  it.each(cases)("counts what going to %s does after %i records", async (target, doneCount) => {
    const kit = await setUp();
    const numbers = [];
    for (const batch of [
      numbered(1),
      [aggregated(numbered(5, { from: 1 }))],
      numbered(4, { from: 6 }),
    ]) {
      numbers.push(...(await kit.put(batch)));
      kit.broker.clock.advance({ minutes: 10 });
    }
    await kit.split();
    await kit.put(numbered(16, { from: 10 }));
    kit.broker.clock.advance({ seconds: 1 });
    const done = new Set(numbersOf(await consume(kit, doneCount)));

    const options = { ...kit.group, ...TARGETS[target](numbers) };
    const readOnly = intercepted(kit.store, (call, method) =>
      method === "put" ? expect.unreachable() : call(),
    );
    const moves = await previewRewind({ ...options, store: readOnly });
    await rewindGroup(options);
    const delivered = await remaining(kit);

    const total = (effect) =>
      moves.reduce((sum, move) => sum + (move.effect === effect ? move.records : 0), 0);
    const replayed = delivered.filter((record) => done.has(numberOf(record)));
    const skipped = range(0, 26).filter((n) => !done.has(n) && !numbersOf(delivered).includes(n));
    expect([total("replay"), total("skip")]).toEqual([replayed.length, skipped.length]);
    expect(moves.every(({ isComplete }) => isComplete)).toBe(true);
    const firstReplayed = moves.find(({ effect }) => effect === "replay")?.firstArrivedAt.getTime();
    expect(firstReplayed).toBe(replayed[0]?.arrivalTimeMs);
  });

  it("does not claim that nothing would change when it could not read", async () => {
    const kit = await setUp();
    await consume(kit, 0);
    kit.broker.faults.add({
      operation: "GetRecords",
      error: "ProvisionedThroughputExceededException",
    });
    const moves = await previewRewind({ ...kit.group, to: "latest" });
    expect(moves).toMatchObject([{ effect: "unknown", isComplete: false }]);
  });
});
