import fc from "fast-check";
import { listCheckpoints } from "millrace/consumer";
import { describe, expect } from "vitest";
import { balance } from "../src/group/balance.ts";
import {
  aggregated,
  byKey,
  heldBy,
  intercepted,
  it,
  latch,
  nowMs,
  numbered,
  numberOf,
  numbersOf,
  range,
  setUp,
  shard,
  sleep,
  sorted,
  until,
} from "./virtual.ts";

const countsOf = (workers) => sorted(workers.map((worker) => heldBy(worker).length)).join();
const isLeaseWrite = (method, partition) => method === "put" && partition.startsWith("leases");

describe("workers", () => {
  it("share the shards evenly as they join and leave", async () => {
    const { start } = await setUp({ shards: 7 });
    const workers = [start()];
    await until(() => countsOf(workers) === "7");
    workers.push(start(), start());
    await until(() => countsOf(workers) === "2,2,3");
    await workers.shift().stop();
    await until(() => countsOf(workers) === "3,4");
    expect(new Set(workers.flatMap(heldBy)).size).toBe(7);
  });

  it("get shares that are even, disjoint and complete, and keep what they can", () => {
    const holdings = fc.array(fc.option(fc.nat(5), { nil: undefined }), { maxLength: 30 });
    const property = fc.property(fc.integer({ min: 1, max: 6 }), holdings, (count, holders) => {
      const ids = range(0, count).map(String);
      const shardIds = holders.map((_, index) => shard(index));
      const before = new Map(
        ids.map((id) => [id, shardIds.filter((_, at) => ids[holders[at]] === id)]),
      );
      const after = balance(shardIds, before);
      const sizes = [...after.values()].map((share) => share.length);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
      expect([...after.values()].flat().sort()).toEqual(shardIds);
      for (const [id, share] of after) {
        const kept = share.filter((shardId) => before.get(id).includes(shardId));
        expect(kept).toHaveLength(Math.min(share.length, before.get(id).length));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it.each([1, 4])(
    "hand over in mid-flow with no record repeated, at concurrency %i",
    async (concurrency) => {
      const { start, put } = await setUp({ shards: 4 });
      const records = numbered(4_000, { keys: 40 });
      const ofKey = (key) => records.slice(2_000).filter((r) => r.partitionKey === `key-${key}`);
      await put([...records.slice(0, 2_000), ...range(0, 40).map((key) => aggregated(ofKey(key)))]);
      const seen = [];
      let isHurried = false;
      async function eachRecord(record) {
        if (!isHurried) await sleep(10 + (numberOf(record) % 20));
        seen.push(record);
      }
      const join = () => start({ leaseMs: 3_000 }, { concurrency, eachRecord });
      const first = join();
      await until(() => seen.length > 0);
      const second = join();
      await until(() => second.seen.length > 0);
      await first.stop();
      expect(seen.length).toBeLessThan(4_000);
      isHurried = true;
      await until(() => seen.length >= 4_000);
      await second.stop();

      expect(byKey(seen)).toEqual(byKey(records));
      expect(first.heard.release.map(({ reason }) => reason).sort()).toEqual([
        "handover",
        "handover",
        "stop",
        "stop",
      ]);
    },
  );

  it("wait for a slow call, however long, rather than run its keys on two at once", async () => {
    const { create, put } = await setUp({ shards: 2 });
    await put(numbered(2_000));
    const seen = [];
    async function eachBatch(records) {
      seen.push(...records);
      await sleep(50 * records.length);
    }
    const workers = [create(), create()];
    workers[0].run({ eachBatch });
    await until(() => seen.length > 0);
    workers[1].run({ eachBatch });
    await until(() => workers[0].stats().recordsDone + workers[1].stats().recordsDone === 2_000);
    expect(countsOf(workers)).toBe("1,1");
    expect(byKey(seen)).toEqual(byKey(numbered(2_000)));
  });

  it("of different groups each get every record", async () => {
    const { start, put } = await setUp({ shards: 2 });
    await put(numbered(20));
    const groups = [start({ group: "a" }), start({ group: "b" })];
    await until(() => groups.every(({ seen }) => seen.length === 20));
    expect(countsOf(groups)).toBe("2,2");
  });

  it("take all their leases before they read, which would hold the rest up", async () => {
    const { start, store } = await setUp({ shards: 50 });
    let takenAtMs = Infinity;
    const timed = intercepted(store, (call, method, partition) => {
      if (isLeaseWrite(method, partition)) takenAtMs = nowMs();
      return call();
    });
    const consumer = start({ store: timed });
    await until(() => consumer.calls("GetShardIterator").length === 50);
    expect(consumer.calls("GetShardIterator")[0].atMs).toBeGreaterThan(takenAtMs);
  });

  it("make as few store calls when idle on many shards as on one", async () => {
    const { start, store } = await setUp({ shards: 50 });
    const calls = [];
    const counted = intercepted(
      store,
      (call, method, partition) => calls.push([method, partition]) && call(),
    );
    await start({ store: counted }).ready();
    calls.length = 0;
    await until(() => calls.length >= 20);
    expect(calls.filter(([method, partition]) => isLeaseWrite(method, partition))).toEqual([]);
  });
});

describe("a handler that blocks the thread", () => {
  it("is called for each shard in turn", async () => {
    const { start, put } = await setUp({ shards: 2 });
    await put(numbered(400));
    const consumer = start({ leaseMs: 10_000 }, { eachRecord: () => consumer.process.freeze(15) });
    consumer.pause();
    await until(
      () => consumer.stats().shards.filter(({ bufferedBytes }) => bufferedBytes).length === 2,
    );
    consumer.resume();
    await until(() => consumer.seen.length >= 20);
    expect(new Set(consumer.seen.slice(10, 20).map(({ shardId }) => shardId)).size).toBe(2);
  });
});

describe("stop", () => {
  it("keeps the lease through a drain longer than its term, then checkpoints and releases", async () => {
    const { start, put, group } = await setUp();
    const [sequenceNumber] = await put(numbered(1));
    const [entered, slow] = [latch(), latch()];
    const settings = { leaseMs: 3_000, drainMs: 50_000 };
    const first = start(settings, { eachRecord: () => entered.open() ?? slow });
    await entered;
    const second = start(settings);
    const stopping = first.stop();
    await sleep(settings.leaseMs * 1.5);
    expect(heldBy(second)).toEqual([]);

    slow.open();
    await stopping;
    await until(() => heldBy(second).length === 1);
    await second.stop();
    expect(second.seen).toEqual([]);
    expect(await listCheckpoints(group)).toMatchObject([
      { owner: undefined, checkpoint: { sequenceNumber } },
    ]);
  });

  it("ends a consumer that is still starting, or was never run", async () => {
    const { broker, start, create } = await setUp();
    await create().stop();
    broker.faults.add({ operation: "DescribeStreamSummary", delayMs: 200_000 });
    const consumer = start({ leaseMs: 600_000 });
    await consumer.stop();
    await expect(consumer.running).resolves.toBeUndefined();
    await expect(consumer.ready()).rejects.toThrow(/stopped before it was ready/);
  });

  it("has one deadline for all its shards when the store has fallen silent", async () => {
    const { start } = await setUp({ shards: 128 });
    const consumer = start();
    await consumer.ready();
    consumer.storeLink.outage = "silent";
    const startMs = nowMs();
    await consumer.stop();
    expect(nowMs() - startMs).toBeLessThanOrEqual(10_001);
    expect(consumer.heard.warning.map(({ message }) => message)).toContainEqual(
      expect.stringMatching(/Could not save the last checkpoint .* no answer within/),
    );
  });

  it.each(["eachRecord", "eachBatch"])(
    "repeats nothing that %s finished beyond a record awaiting its retry",
    async (form) => {
      const { create, put } = await setUp();
      await put([...numbered(64), aggregated(numbered(64, { from: 64 }))]);
      const seen = [];
      // Each run gets a little further, and passes on what it was told as well as what it did.
      for (const [poison, concurrency] of [
        [0, 4],
        [0, 2],
        [70, 4],
        [-1, 1],
      ]) {
        const consumer = create();
        function handle(given) {
          if (numbersOf([given].flat()).includes(poison)) throw new Error("not yet");
          seen.push(...[given].flat());
        }
        consumer.run({ [form]: handle, concurrency, retryDelayMs: 30_000 });
        await sleep(3_000);
        await consumer.stop();
      }
      expect(byKey(seen)).toEqual(byKey(numbered(128)));
    },
  );

  it("repeats nothing that a stopped worker finished, though the next is killed", async () => {
    const { create, put } = await setUp();
    await put(numbered(16));
    const seen = [];
    for (const [poisons, end] of [
      [[0, 8], (worker) => worker.stop()],
      [[8], (worker) => worker.process.kill()],
      [[], (worker) => worker.stop()],
    ]) {
      const consumer = create();
      function eachRecord(record) {
        if (poisons.includes(numberOf(record))) throw new Error("not yet");
        seen.push(record);
      }
      consumer.run({ eachRecord, concurrency: 16, retryDelayMs: 30_000 });
      await sleep(20_000);
      await end(consumer);
    }
    expect(sorted(numbersOf(seen))).toEqual(range(0, 16));
  });
});

describe("a worker that is cut off from the store", () => {
  it("stops delivering, loses its shard, cannot move the checkpoint, and later rejoins", async () => {
    const { start, put, store, checkpointOf } = await setUp();
    const numbers = await put(numbered(4));
    let isCutOff = false;
    const flaky = intercepted(store, (call) =>
      isCutOff ? Promise.reject(new Error("down")) : call(),
    );
    const slow = latch();
    const contexts = [];
    const eachRecord = (record, context) =>
      numberOf(record) === 1 && contexts.push(context) && slow;
    const deposed = start({ store: flaky }, { eachRecord });
    await until(() => deposed.heard.checkpoint.length === 1 && contexts.length === 1);
    isCutOff = true;
    const epochs = [];
    const heir = start({}, { eachRecord: (_, { epoch }) => epochs.push(epoch) });
    await until(() => heir.heard.checkpoint.at(-1)?.sequenceNumber === numbers[3]);
    await until(() => contexts[0].signal.aborted);

    slow.open();
    isCutOff = false;
    await until(() => deposed.heard.release.length === 1);
    expect(deposed.heard.release[0].reason).toBe("lost");
    expect(numbersOf(deposed.seen)).toEqual([0, 1]);
    expect(numbersOf(heir.seen)).toEqual([1, 2, 3]);
    expect([contexts[0].epoch, epochs[0]]).toEqual([1, 2]);
    expect(await checkpointOf(0)).toEqual({ sequenceNumber: numbers[3] });

    await heir.stop();
    await put(numbered(1, { from: 4 }));
    await until(() => deposed.seen.length === 3);
    expect(numberOf(deposed.seen[2])).toBe(4);
  });
});

describe("a lease", () => {
  it("that is taken away aborts that shard's handler and no other", async () => {
    const { start, put, store } = await setUp({ shards: 2 });
    await put(numbered(40));
    const signals = new Map();
    const stuck = latch();
    let leases = "";
    const watched = intercepted(store, (call, method, partition) => {
      if (isLeaseWrite(method, partition)) leases = partition;
      return call();
    });
    const eachRecord = (_, { shardId, signal, epoch }) =>
      epoch === 1 && signals.set(shardId, signal) && stuck;
    const consumer = start({ store: watched }, { eachRecord });
    await until(() => signals.size === 2);
    const { version, value } = await store.get(leases, shard(0));
    const stolen = JSON.stringify({ ...JSON.parse(value), owner: "thief", epoch: 2 });
    await store.put(leases, shard(0), version, stolen);

    await until(() => consumer.heard.release.length > 0);
    expect(consumer.heard.release).toEqual([{ shardId: shard(0), reason: "lost" }]);
    expect([0, 1].map((index) => signals.get(shard(index)).aborted)).toEqual([true, false]);
    stuck.open();
  });

  it("survives writes that are made but seem to fail or be refused", async () => {
    const { start, put, store } = await setUp({ shards: 2 });
    let writes = 0;
    const lossy = intercepted(store, async (call, method) => {
      const outcome = await call();
      if (method !== "put") return outcome;
      if (++writes % 5 === 0) throw new Error("the reply was lost");
      // A driver that retries on its own sees its first attempt as a conflict.
      return writes % 5 !== 3 && outcome;
    });
    const consumer = start({ store: lossy, leaseMs: 2_000, checkpointIntervalMs: 0 });
    for (const round of range(0, 10)) {
      await put(numbered(20, { from: round * 20 }));
      await until(() => consumer.seen.length >= round * 20 + 20);
    }
    expect(consumer.heard.release).toEqual([]);
    expect(byKey(consumer.seen)).toEqual(byKey(numbered(200)));
  });

  it("is renewed before the next delivery after the event loop stalls past its term", async () => {
    const { start, put, store } = await setUp();
    await put(numbered(2));
    const happenings = [];
    const watched = intercepted(store, (call, method, _, key) => {
      if (method === "put" && key.startsWith("worker/")) happenings.push("heartbeat");
      return call();
    });
    function eachRecord(record) {
      if (numberOf(record) === 0) process.freeze(600);
      happenings.push(numberOf(record));
    }
    const delayed = intercepted(watched, (call) => sleep(30).then(call));
    const { seen, process } = start({ store: delayed, leaseMs: 500 }, { eachRecord });
    await until(() => seen.length === 2);
    expect(happenings.slice(happenings.indexOf(0), happenings.indexOf(1))).toContain("heartbeat");
  });
});
