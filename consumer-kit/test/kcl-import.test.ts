import {
  describeGroup,
  importGroup,
  kclLeaseTable,
  listCheckpoints,
  listGroups,
} from "millrace/consumer";
import { describe, expect, it as inRealTime, onTestFinished } from "vitest";
import { setUp as setUpInRealTime } from "./harness.ts";
import { createLeaseTable } from "./lease-tables.ts";
import {
  aggregated,
  byKey,
  intercepted,
  it,
  numbered,
  numbersOf,
  range,
  StreamName,
  setUp,
  shard,
  sleep,
  sorted,
} from "./virtual.ts";

/** Leases by shard number, each a checkpoint or some members. They may be changed while it is read. */
function tableOf({ broker }, leases) {
  return {
    name: "billing",
    createdAtMs: broker.clock.nowMs(),
    readLeases: async () =>
      Object.entries(leases).map(([index, lease]) => ({
        shardId: shard(Number(index)),
        counter: 0,
        subSequenceNumber: 0,
        ...(typeof lease === "string" ? { checkpoint: lease } : lease),
      })),
  };
}

/** What a worker is given after the import. It would see nothing if the import had set no start. */
async function importAndRead(kit, from, options) {
  await importGroup({ ...kit.group, from, ...options });
  const { seen, heard } = kit.start({ from: "latest" });
  await sleep(30_000);
  expect(heard.gap).toEqual([]);
  return seen;
}

describe("importing a KCL application", () => {
  it.each([
    ["a plain record", 0, 0, 1],
    ["the first record of an aggregate", 1, 0, 2],
    ["the middle of an aggregate", 1, 2, 4],
    ["the last record of an aggregate", 1, 4, 6],
  ])("goes on after %s", async (_, index, subSequenceNumber, next) => {
    const kit = await setUp();
    const numbers = await kit.put([
      ...numbered(1),
      aggregated(numbered(5, { from: 1 })),
      ...numbered(2, { from: 6 }),
    ]);
    const from = tableOf(kit, { 0: { checkpoint: numbers[index], subSequenceNumber } });
    expect(numbersOf(await importAndRead(kit, from))).toEqual(range(next, 8));
  });

  /** Shard 0 has records 0 to 15, its children 1 and 2 the next 16, and their child 3 the last 16. */
  it.each([
    ["a parent that has not begun", { 0: "TRIM_HORIZON" }, 0],
    [
      "children that have leases, and wait",
      { 0: "TRIM_HORIZON", 1: "TRIM_HORIZON", 2: "TRIM_HORIZON" },
      0,
    ],
    ["a gap in the leases below an unfinished shard", { 0: "TRIM_HORIZON", 3: "TRIM_HORIZON" }, 0],
    ["a finished parent whose children have no leases", { 0: "SHARD_END" }, 16],
    ["a parent whose lease was deleted", { 1: "TRIM_HORIZON", 2: "TRIM_HORIZON" }, 16],
    ["one of two parents' leases deleted", { 2: "SHARD_END", 3: "TRIM_HORIZON" }, 32],
    ["two generations of deleted leases", { 3: "TRIM_HORIZON" }, 32],
  ])("keeps each key's order with %s", async (_, leases, next) => {
    const kit = await setUp();
    const records = numbered(48);
    await kit.put(records.slice(0, 16));
    await kit.split();
    await kit.put(records.slice(16, 32));
    await kit.merge(1, 2);
    await kit.put(records.slice(32));
    expect(byKey(await importAndRead(kit, tableOf(kit, leases)))).toEqual(
      byKey(records.slice(next)),
    );
  });

  it("starts a shard left at LATEST from when the table was made", async () => {
    const kit = await setUp();
    await kit.put(numbered(2));
    await sleep(1_000);
    const from = tableOf(kit, { 0: "LATEST" });
    await kit.put(numbered(2, { from: 2 }));
    await sleep(1_000);
    expect((await describeGroup({ ...kit.group, store: from })).lagIsUpperBound).toBe(true);
    expect(numbersOf(await importAndRead(kit, from))).toEqual([2, 3]);
  });

  it("needs the time for a shard left at AT_TIMESTAMP, and applies it to the children", async () => {
    const kit = await setUp();
    await kit.put(numbered(4));
    await kit.split();
    await kit.put(numbered(8, { from: 4 }));
    await sleep(1_000);
    const startAt = new Date(kit.broker.clock.nowMs());
    await kit.put(numbered(8, { from: 12 }));
    const from = tableOf(kit, { 0: "AT_TIMESTAMP" });
    await expect(importGroup({ ...kit.group, from })).rejects.toThrow("only in its configuration");
    expect(sorted(numbersOf(await importAndRead(kit, from, { startAt })))).toEqual(range(12, 20));
  });

  it("reports a gap for a checkpoint that has expired, as its worker then does", async () => {
    const kit = await setUp();
    const [checkpoint] = await kit.put(numbered(2));
    kit.broker.clock.advance({ hours: 25 });
    await kit.put(numbered(1, { from: 2 }));
    const { gaps } = await importGroup({ ...kit.group, from: tableOf(kit, { 0: checkpoint }) });
    const { seen, heard, calls } = kit.start();
    await sleep(30_000);
    expect(numbersOf(seen)).toEqual([2]);
    // AWS may never get away from an expired sequence number.
    expect(calls("GetShardIterator")[0].input.ShardIteratorType).toBe("AT_TIMESTAMP");
    expect([gaps, heard.gap]).toMatchObject([[{ reason: "retention" }], [{ reason: "retention" }]]);
  });

  it("refuses while a lease is being renewed, and tells a live owner from a dead one", async () => {
    const kit = await setUp({ shards: 2 });
    const leases = {
      0: { checkpoint: "TRIM_HORIZON", owner: "dead" },
      1: { checkpoint: "TRIM_HORIZON", owner: "live", counter: 0 },
    };
    const from = tableOf(kit, leases);
    const renewSoon = () => sleep(3_300).then(() => leases[1].counter++);
    renewSoon();
    await expect(importGroup({ ...kit.group, from })).rejects.toThrow("still renewing");
    expect(await listCheckpoints(kit.group)).toEqual([]);
    renewSoon();
    expect((await describeGroup({ ...kit.group, store: from })).shards).toMatchObject([
      { owner: "dead", ownerAlive: false },
      { owner: "live", ownerAlive: true },
    ]);
  });

  it.each([
    ["a worker whose failover time is two minutes", { counter: 1 }],
    ["a standby worker that takes over", { counter: 1, owner: "standby" }],
  ])("refuses, by default, for %s", async (_, change) => {
    const kit = await setUp();
    const leases = { 0: { checkpoint: "TRIM_HORIZON", owner: "first" } };
    void sleep(40_000).then(() => Object.assign(leases[0], change));
    const importing = importGroup({ ...kit.group, from: tableOf(kit, leases) });
    await expect(importing).rejects.toThrow("still renewing");
  });

  it("reads a shard with no lease whose parent expired unfinished", async () => {
    const kit = await setUp();
    await kit.split();
    kit.broker.clock.advance({ hours: 25 });
    await kit.put(numbered(16));
    await kit.merge(1, 2);
    const from = tableOf(kit, { 0: "TRIM_HORIZON", 3: "TRIM_HORIZON" });
    const { gaps } = await importGroup({ ...kit.group, from });
    expect(gaps).toMatchObject([{ shardId: shard(0) }]);
    const { seen } = kit.start();
    await sleep(30_000);
    expect(sorted(numbersOf(seen))).toEqual(range(0, 16));
  });

  it("refuses leases that are not of the stream", async () => {
    const kit = await setUp({ shards: 2 });
    await kit.kinesis.createStream({ StreamName: "other", ShardCount: 1 });
    const record = { StreamName: "other", PartitionKey: "k", Data: Buffer.from("1") };
    const { SequenceNumber } = await kit.kinesis.putRecord(record);
    await kit.put(numbered(16));
    for (const [leases, message] of [
      [{}, "holds no lease"],
      [{ 0: SequenceNumber }, "has no record"],
      [{ 0: "SHARD_END" }, "has not ended"],
      [{ 2: "TRIM_HORIZON" }, `has no ${shard(2)}`],
      [{ 1: { checkpoint: "TRIM_HORIZON", startingHashKey: "7" } }, "other hash keys"],
      [{ 0: "SOON" }, "is not a lease"],
    ]) {
      await expect(importGroup({ ...kit.group, from: tableOf(kit, leases) })).rejects.toThrow(
        message,
      );
    }
    expect(await listCheckpoints(kit.group)).toEqual([]);
  });

  it("gives way to a worker that starts the group during the watch", async () => {
    const kit = await setUp();
    const [checkpoint] = await kit.put(numbered(2));
    const importing = importGroup({ ...kit.group, from: tableOf(kit, { 0: checkpoint }) });
    await sleep(2_000);
    const { seen, heard } = kit.start();
    await expect(importing).rejects.toThrow("already has a group");
    expect([numbersOf(seen), heard.release]).toEqual([[0, 1], []]);
  });

  it("succeeds when the store's driver repeats writes whose replies were lost", async () => {
    const kit = await setUp();
    const numbers = await kit.put(numbered(4));
    const store = intercepted(kit.store, (call) => call().then(call));
    expect(numbersOf(await importAndRead(kit, tableOf(kit, { 0: numbers[2] }), { store }))).toEqual(
      [3],
    );
  });

  it("never overwrites a group, and leaves none if it is cut short", async () => {
    const kit = await setUp();
    const numbers = await kit.put(numbered(4));
    const store = intercepted(kit.store, (call, method, _, key) =>
      method === "put" && key === "origin" ? Promise.reject(new Error("gone")) : call(),
    );
    await expect(
      importGroup({ ...kit.group, store, from: tableOf(kit, { 0: numbers[2] }) }),
    ).rejects.toThrow("gone");
    expect(await listCheckpoints(kit.group)).toEqual([]);
    const from = tableOf(kit, { 0: "TRIM_HORIZON" });
    expect(numbersOf(await importAndRead(kit, from))).toEqual(range(0, 4));
    await expect(importGroup({ ...kit.group, from })).rejects.toThrow("already has a group");
  });
});

describe("a lease table in DynamoDB", () => {
  inRealTime("gives only the leases of this stream, when it holds several streams", async () => {
    const { broker, group, kinesis, put } = await setUpInRealTime();
    const [first, second] = await put(numbered(2));
    const { StreamDescriptionSummary } = await kinesis.describeStreamSummary({ StreamName });
    const account = StreamDescriptionSummary.StreamARN.split(":")[4];
    const lease = (streamName, checkpoint) => ({
      leaseKey: `${streamName}:${shard(0)}`,
      streamName,
      shardId: shard(0),
      checkpoint,
    });
    await createLeaseTable(broker, "several", [
      lease(`${account}:${StreamName}:1`, second),
      { ...lease(`${account}:${StreamName}:2`, first), leaseOwner: "next", checkpointOwner: "now" },
      lease(`${account}:${StreamName}-2:3`, "SHARD_END"),
      lease(`999999999999:${StreamName}:4`, "SHARD_END"),
      { leaseKey: "Leader", entityType: "LEADER" },
    ]);
    const store = await kclLeaseTable({ table: "several", clientConfig: broker.clientConfig });
    onTestFinished(() => store.close());
    const { shards } = await describeGroup({ ...group, store, watchMs: 0 });
    expect(shards).toMatchObject([{ owner: "now", checkpoint: { sequenceNumber: first } }]);
    expect(
      await listGroups({ stream: StreamName, store, clientConfig: broker.clientConfig }),
    ).toEqual(["several"]);
  });
});
