// kill -9 leaves the system's cache intact, so it cannot show a missing sync. These tests stand
// between the broker and the system. The power cuts in broker/test show that the syncs are enough.
import fs from "node:fs";
import { expect, it, vi } from "vitest";
import { put as putJobs, startWithQueue } from "../queues/support.ts";
import { start, temporaryFolder } from "../support/fixtures.ts";
import { firstPage, KIB, put, split, startWithOrders, texts } from "../support/orders.ts";
import { exchange, http2, kinesisCall } from "../support/wire.ts";
import { expectRetryable, replaceInFs } from "./support.ts";

/** On Linux, a write to the log is its own sync. */
function failSyncs(): () => void {
  const fail = (): never => {
    throw Object.assign(new Error("EIO: i/o error"), { code: "EIO" });
  };
  return replaceInFs({ fdatasyncSync: fail, writeSync: fail });
}

/** Writes that arrive together, as these do on one connection, share a commit. */
function putTogether(endpoint: string, all: string[]) {
  const connection = http2(endpoint);
  return all.map((text) => {
    const input = { StreamName: "orders", PartitionKey: "k", Data: btoa(text) };
    return exchange(connection, kinesisCall("PutRecord", input));
  });
}

/** Holds back the writes that go to another thread, until each is given its outcome. */
async function startWithHeldWrites(onError?: () => void) {
  const dataDir = await temporaryFolder();
  const started = await startWithOrders(1, { dataDir, throttle: false, onError });
  const held: ((error?: Error) => void)[] = [];
  const { write } = fs;
  const restore = replaceInFs({
    write: (...args) => held.push((error) => (error ? args.at(-1)(error) : write(...args))),
  });
  const large = put(started.kinesis, LARGE);
  await vi.waitFor(() => expect(held).toHaveLength(1), 10_000);
  restore();
  return { ...started, dataDir, large, finish: held[0] };
}

const LARGE = "large".padEnd(100 * KIB, "-");

it("neither acknowledges nor shows a record until the write that syncs it has returned", async () => {
  const { broker, kinesis, large, finish } = await startWithHeldWrites();
  const writes = [large, ...putTogether(broker.endpoint, ["a", "b"])];
  const acknowledged = vi.fn();
  for (const reply of writes) void reply.then(acknowledged);

  for (let read = 0; read < 5; read++) expect(texts(await firstPage(kinesis))).toEqual([]);
  expect(await broker.records("orders")).toEqual([]);
  expect(acknowledged).not.toHaveBeenCalled();

  finish();
  await Promise.all(writes);
  expect(texts(await firstPage(kinesis))).toEqual([LARGE, "a", "b"]);
});

it("closes only when the write that is under way has ended, and answers it", async () => {
  const { broker, dataDir, large, finish } = await startWithHeldWrites();

  const closed = broker.close();
  await expect(start({ dataDir })).rejects.toThrow(/in use/);
  finish();

  await Promise.all([large, closed]);
  expect(texts(await firstPage((await start({ dataDir })).kinesis))).toEqual([LARGE]);
});

it("fails what has gathered behind a write that the disk refuses, and carries on", async () => {
  const { broker, kinesis, dataDir, large, finish } = await startWithHeldWrites(() => {});
  const connection = http2(broker.endpoint);
  const input = { StreamName: "orders", PartitionKey: "k", Data: btoa("behind") };
  const behind = exchange(connection, kinesisCall("PutRecord", input));
  // One connection's calls are read in order.
  await exchange(connection, kinesisCall("DescribeStreamSummary", { StreamName: "orders" }));

  finish(Object.assign(new Error("ENOSPC: no space"), { code: "ENOSPC", syscall: "write" }));

  await expectRetryable(large, /could not write/);
  expect(await behind).toMatchObject({ status: 500 });
  await put(kinesis, "after");
  await broker.close();
  expect(texts(await firstPage((await start({ dataDir })).kinesis))).toEqual(["after"]);
});

it("after a failed sync acknowledges and shows nothing more, until a restart", async () => {
  const onError = vi.fn();
  const dataDir = await temporaryFolder();
  const { broker, kinesis } = await startWithOrders(1, { dataDir, onError });
  await put(kinesis, "before");

  const mend = failSyncs();
  for (const reply of await Promise.all(putTogether(broker.endpoint, Array(8).fill("doubtful")))) {
    expect(reply).toMatchObject({ status: 500, text: expect.stringMatching(/could not sync/) });
  }
  mend();

  await expectRetryable(put(kinesis, "refused"), /until it is restarted/);
  await expectRetryable(split(kinesis), /until it is restarted/);
  expect(texts(await firstPage(kinesis))).toEqual(["before"]);
  expect(onError).toHaveBeenCalledOnce();
  await broker.close();
  const again = (await start({ dataDir })).kinesis;
  await put(again, "after");
  const kept = texts(await firstPage(again)).filter((text) => text !== "doubtful");
  expect(kept).toEqual(["before", "after"]);
});

it.for([
  ["a change to the catalogue", ({ kinesis }) => kinesis.createStream({ StreamName: "new" })],
  ["a receive", ({ queue }) => queue.receive()],
  ["an acknowledgement", ({ queue }, received) => queue.acknowledge(received)],
])("%s waits for its sync too", async ([, act]) => {
  const started = await startWithQueue(undefined, {
    dataDir: await temporaryFolder(),
    onError() {},
  });
  await putJobs(started.kinesis, "a", "b");
  const received = await started.queue.receive({ Limit: 1 });

  failSyncs();

  await expectRetryable(act(started, received), /could not sync/);
});

it("a stream's reset removes what still waits for its commit, such as the last reset's seeds", async () => {
  const records = { orders: [{ partitionKey: "k", data: "seed" }] };
  const { broker, kinesis } = await startWithOrders(1, { records });

  await Promise.all([
    broker.put("orders", [{ partitionKey: "k", data: "earlier" }]),
    broker.reset({ stream: "orders" }),
    broker.reset({ stream: "orders" }),
  ]);

  expect(texts(await firstPage(kinesis))).toEqual(["seed"]);
});

it("two resets at once do not double seeds that are written on another thread", async () => {
  const records = { orders: [{ partitionKey: "k", data: LARGE }] };
  const dataDir = await temporaryFolder();
  const { broker } = await startWithOrders(1, { dataDir, records });

  await Promise.all([broker.reset({ stream: "orders" }), broker.reset({ stream: "orders" })]);

  expect((await broker.records("orders")).length).toBe(1);
});

it("a start that fails writes nothing once it has let go of the folder", async () => {
  const dataDir = await temporaryFolder();
  const streams = [{ name: "small" }, { name: "large" }];
  const seeds = (sizeBytes) => [{ partitionKey: "k", data: Buffer.alloc(sizeBytes) }];
  const records = { small: seeds(1), large: seeds(2_000 * KIB) };

  await expect(start({ dataDir, streams, records })).rejects.toThrow(/is larger/);
  for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);

  expect(fs.readdirSync(`${dataDir}/records`)).toEqual([]);
});
