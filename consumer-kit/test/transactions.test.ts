import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { StoreError } from "millrace/consumer";
import { afterAll, describe, expect, it } from "vitest";
import { numbered, range, until } from "./harness.ts";
import { describeTransactions, setUpEffects } from "./transaction-suite.ts";

const folder = await mkdtemp(join(tmpdir(), "millrace-transactions-"));
afterAll(() => rm(folder, { recursive: true }));
const path = join(folder, "app.db");

describeTransactions("SQLite", path);

describe("a commit whose outcome is unknown", () => {
  it("takes effect once, whether it was made, was not, or arrives late", async () => {
    const { put, run, write, effects, group } = await setUpEffects("SQLite", path);
    await put(numbered(12));
    const { store } = group;
    const late = [];
    let commits = 0;
    async function commit(fenced, work) {
      for (const arrive of late.splice(0)) await arrive();
      const fate = ["made", "lost", "late", "sound"][commits++ % 4];
      if (fate === "sound") return store.transactions.commit(fenced, work);
      if (fate === "made") await store.transactions.commit(fenced, work);
      if (fate === "late")
        late.push(() => store.transactions.commit(fenced, (tx) => write(tx, [{ data: -1 }])));
      throw new StoreError(new Error("the connection broke"));
    }
    const consumer = run(
      { batchSize: 2, maxRetries: 0, eachTransaction: (records, { tx }) => write(tx, records) },
      { store: { ...store, transactions: { ...store.transactions, commit } }, leaseMs: 1_000 },
    );
    await consumer.caughtUp();
    await consumer.stop();
    expect(await effects()).toEqual(range(0, 12));
    expect(consumer.heard.warning[0].message).toMatch(/Could not commit .* the connection broke/);
  });
});

describe("a checkpoint that is of another stream", () => {
  it("does not make this stream's records, which have lower numbers, pass for committed", async () => {
    const { kinesis, put, run, write, effects, group } = await setUpEffects("SQLite", path);
    const handlers = { eachTransaction: (records, { tx }) => write(tx, records) };
    const first = run(handlers);
    await first.ready();
    await first.stop();
    await kinesis.createStream({ StreamName: "later", ShardCount: 1 });
    const foreign = { StreamName: "later", PartitionKey: "k", Data: Buffer.of(0) };
    const checkpoint = { sequenceNumber: (await kinesis.putRecord(foreign)).SequenceNumber };
    const { store } = group;
    const partition = (await store.partitions("leases")).find((name) => name.endsWith(group.group));
    const [{ key, version, value }] = await store.list(partition);
    await store.put(partition, key, version, JSON.stringify({ ...JSON.parse(value), checkpoint }));

    await put(numbered(3));
    const next = run(handlers, { checkpointIntervalMs: 60_000 });
    await until(() => next.stats().recordsDone === 3);
    await next.stop();
    expect(next.heard.gap).toMatchObject([{ reason: "stream-recreated" }]);
    expect(await effects()).toEqual([0, 1, 2]);
  });
});

describe("eachTransaction refuses", () => {
  it.each([
    ["an async handler on SQLite", () => ({ async eachTransaction() {} }), /must be synchronous/],
    [
      "a promise on SQLite",
      (write) => ({ eachTransaction: (records, { tx }) => Promise.resolve(write(tx, records)) }),
      /must be synchronous/,
    ],
    ["concurrency", () => ({ eachTransaction() {}, concurrency: 2 }), /takes no concurrency/],
  ])("%s", async (_, handlers, message) => {
    const { put, run, write, effects } = await setUpEffects("SQLite", path);
    await put(numbered(1));
    await expect(run(handlers(write)).running).rejects.toThrow(message);
    expect(await effects()).toEqual([]);
  });
});
