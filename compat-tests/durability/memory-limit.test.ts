import { expect, it, onTestFinished, vi } from "vitest";
import {
  drain,
  firstPage,
  KIB,
  MIB,
  put,
  StreamName,
  startWithOrders,
  texts,
} from "../support/orders.ts";
import { expectRetryable } from "./support.ts";

it.for([
  ["a reset", ({ broker }) => broker.reset({ stream: StreamName })],
  ["expiry", ({ clock }) => clock.advance({ hours: 25 })],
])("a store in memory refuses records at its limit, until %s makes room", async ([, makeRoom]) => {
  const started = await startWithOrders(1, { memoryLimitMiB: 2 });
  const { kinesis } = started;
  const write = () => put(kinesis, Buffer.alloc(500 * KIB));
  for (let count = 0; count < 4; count++) await write();

  await expectRetryable(write(), /in-memory store has reached its limit of 2 MiB/);
  expect(await drain(kinesis)).toHaveLength(4);

  await makeRoom(started);
  await vi.waitFor(write, 10_000);
  expect(await drain(kinesis)).toHaveLength(1);
});

it.for([
  ["of everything", undefined],
  ["of one stream", { stream: StreamName }],
])("a reset %s puts the seeds back in a store that is at its limit", async ([, scope]) => {
  const records = { orders: [{ partitionKey: "k", data: "seed" }] };
  const { broker, kinesis } = await startWithOrders(1, { memoryLimitMiB: 2, records });
  for (let count = 0; count < 4; count++) await put(kinesis, Buffer.alloc(500 * KIB));
  await expectRetryable(put(kinesis, "refused"), /reached its limit/);

  await broker.reset(scope);

  expect(texts(await firstPage(kinesis))).toEqual(["seed"]);
});

it("a put with several arrival times that crosses the limit is not cut short", async () => {
  const { broker, kinesis } = await startWithOrders(1, { memoryLimitMiB: 2 });
  const data = Buffer.alloc(500 * KIB);
  const arrivals = [6, 5, 4, 3, 2, 1].map((minutes) => Date.now() - minutes * 60_000);

  await broker.put(
    StreamName,
    arrivals.map((arrivalTimeMs) => ({ partitionKey: "k", data, arrivalTimeMs })),
  );

  expect(await drain(kinesis)).toHaveLength(6);
});

it("in a container, the limit is half of what the process is allowed", async () => {
  const allowed = vi.spyOn(process, "constrainedMemory").mockReturnValue(2 * MIB);
  onTestFinished(() => allowed.mockRestore());
  const { kinesis } = await startWithOrders(1, { throttle: false });
  await put(kinesis, Buffer.alloc(1_000 * KIB));

  await expectRetryable(put(kinesis, "refused"), /reached its limit of 1 MiB/);
});

it("a refused write whose reply is dropped is not logged as written", async () => {
  const onRequest = vi.fn();
  const { broker, kinesis } = await startWithOrders(1, { memoryLimitMiB: 1, onRequest });
  await put(kinesis, Buffer.alloc(1_000 * KIB));
  broker.faults.add({ drop: "reply" });

  await expect(put(kinesis, "refused")).rejects.toThrow();

  expect(onRequest.mock.lastCall?.[0]).toMatchObject({
    status: 0,
    records: 0,
    refusal: { error: "ConnectionDropped" },
  });
});
