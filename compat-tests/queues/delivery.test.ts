import { describe, expect, it } from "vitest";
import {
  createQueue,
  numbered,
  put,
  queueInput,
  StreamARN,
  startWithQueue,
  textOf,
  texts,
} from "./support.ts";

describe("ReceiveQueueRecords", () => {
  it("delivers a record with its metadata, and again when its timeout ends", async () => {
    const { kinesis, clock, queue } = await startWithQueue();
    const arrived = new Date(clock.nowMs());
    await put(kinesis, "a");
    clock.advance({ seconds: 2 });
    const firstReceived = new Date(clock.nowMs());

    const [first] = await queue.receive();
    clock.advance({ milliseconds: 29_999 });
    await put(kinesis, "b");
    const meanwhile = await queue.receive();
    clock.advance({ milliseconds: 1 });
    const second = await queue.receive();

    expect(first).toEqual({
      ReceiptHandle: expect.stringMatching(/^\S{1,1024}$/),
      RecordId: expect.stringMatching(/^[a-z0-9]{32}$/),
      PartitionKey: "a",
      Data: new TextEncoder().encode("a"),
      ApproximateArrivalTimestamp: arrived,
      FirstReceiveTimestamp: firstReceived,
      ReceiveCount: 1,
    });
    expect(texts(meanwhile)).toEqual(["b"]);
    expect(second).toEqual([{ ...first, ReceiptHandle: expect.any(String), ReceiveCount: 2 }]);
    expect(second[0]?.ReceiptHandle).not.toBe(first?.ReceiptHandle);
  });

  it("keeps to Limit, to ten by default, and to the call's own timeout", async () => {
    const { kinesis, clock, queue } = await startWithQueue();
    await put(kinesis, ...numbered(13));

    const few = await queue.receive({ Limit: 2, VisibilityTimeoutSeconds: 5 });
    const many = await queue.receive();
    const rest = await queue.receive();
    clock.advance({ seconds: 5 });

    expect([few.length, many.length, rest.length]).toEqual([2, 10, 1]);
    expect(texts(await queue.receive())).toEqual(texts(few));
  });

  it.for([
    { Limit: 0 },
    { Limit: 11 },
    { WaitTimeSeconds: 0 },
    { WaitTimeSeconds: 21 },
    { VisibilityTimeoutSeconds: -1 },
  ])("refuses %o", async (options) => {
    const { queue } = await startWithQueue();
    await expect(queue.receive(options)).rejects.toMatchObject({ name: "ValidationException" });
  });

  it("holds at most 10 MiB of data in a reply, on a first delivery and a second", async () => {
    const { kinesis, clock, queue } = await startWithQueue();
    await kinesis.updateMaxRecordSize({ StreamARN, MaxRecordSizeInKiB: 10_240 });
    for (const PartitionKey of ["a", "b", "c"]) {
      await kinesis.putRecord({ StreamARN, PartitionKey, Data: Buffer.alloc(4 << 20) });
    }
    const sizes = async () => [(await queue.receive()).length, (await queue.receive()).length];

    expect(await sizes()).toEqual([2, 1]);
    clock.advance({ seconds: 30 });
    expect(await sizes()).toEqual([2, 1]);
  });

  it("gives each queue every record, under the same RecordId", async () => {
    const { kinesis, queue } = await startWithQueue();
    const other = await createQueue(kinesis, queueInput("other"));
    await put(kinesis, ...numbered(5));
    const ids = (records: { RecordId?: string }[]) => new Set(records.map((r) => r.RecordId));

    const mine = await queue.receive();
    await queue.acknowledge(mine);

    expect(ids(mine).size).toBe(5);
    expect(ids(await other.receive())).toEqual(ids(mine));
  });

  it("never gives two receivers the same record", async () => {
    const { kinesis, clock, queue } = await startWithQueue();
    const sent = numbered(1_500);
    const seen: string[] = [];
    const work = async () => {
      while (seen.length < sent.length) seen.push(...texts(await queue.receive({ Limit: 7 })));
      // Ends the waits of the other workers.
      clock.advance({ seconds: 1 });
    };

    await Promise.all([...Array.from({ length: 12 }, work), put(kinesis, ...sent)]);

    expect(seen.sort()).toEqual(sent);
  });

  it("gives a quiet shard its turn beside a deep one", async () => {
    const { kinesis, queue } = await startWithQueue();
    const Records = numbered(500).map((text) => ({
      PartitionKey: "k",
      ExplicitHashKey: "0",
      Data: Buffer.from(text),
    }));
    for (let n = 0; n < 4; n++) await kinesis.putRecords({ StreamARN, Records });
    await queue.receive();
    const ExplicitHashKey = String(2n ** 128n - 1n);
    await kinesis.putRecord({
      StreamARN,
      PartitionKey: "k",
      ExplicitHashKey,
      Data: Buffer.from("quiet"),
    });

    const seen = [];
    for (let n = 0; n < 26; n++) seen.push(...(await queue.receive()).map(textOf));

    expect(seen).toContain("quiet");
  });
});

describe("AcknowledgeQueueRecords", () => {
  it("reports each entry by itself, and an acknowledged record stays away", async () => {
    const { kinesis, clock, queue } = await startWithQueue();
    await put(kinesis, "a", "b");
    const [done, left] = await queue.receive();
    const ReceiptHandle = done?.ReceiptHandle;

    const { Successful, Failed } = await queue.acknowledge([
      { ReceiptHandle: "junk" },
      { ReceiptHandle },
    ]);
    clock.advance({ minutes: 1 });

    expect(Successful).toEqual([{ ReceiptHandle }]);
    expect(Failed).toEqual([
      {
        ReceiptHandle: "junk",
        ErrorCode: "InvalidArgumentException",
        ErrorMessage: "Invalid ReceiptHandle.",
      },
    ]);
    expect(await queue.receive()).toMatchObject([{ RecordId: left?.RecordId }]);
  });

  it("refuses a handle once the record has been received again", async () => {
    const { kinesis, clock, queue } = await startWithQueue();
    await put(kinesis, "a");
    const stale = await queue.receive({ VisibilityTimeoutSeconds: 0 });
    await queue.receive();

    const { Successful, Failed } = await queue.acknowledge(stale);
    clock.advance({ seconds: 30 });

    expect(Successful).toEqual([]);
    expect(Failed).toMatchObject([{ ErrorCode: "InvalidArgumentException" }]);
    expect(await queue.receive()).toMatchObject([{ ReceiveCount: 3 }]);
  });

  it.for([0, 11])("refuses %i entries", async (count) => {
    const { queue } = await startWithQueue();
    const entries = numbered(count).map((ReceiptHandle) => ({ ReceiptHandle }));
    await expect(queue.acknowledge(entries)).rejects.toMatchObject({ name: "ValidationException" });
  });
});

describe("UpdateQueueRecordsVisibility", () => {
  it("counts from now, up to 12 hours after the receive", async () => {
    const { kinesis, clock, queue } = await startWithQueue();
    await put(kinesis, "a");
    const held = await queue.receive();
    clock.advance({ seconds: 20 });

    const tooLong = await queue.hide(held, 43_181);
    const longest = await queue.hide(held, 43_180);
    clock.advance({ seconds: 43_179 });
    await put(kinesis, "b");

    expect(tooLong.Failed).toMatchObject([{ ErrorCode: "InvalidArgumentException" }]);
    expect(longest.Successful).toHaveLength(1);
    expect(texts(await queue.receive())).toEqual(["b"]);
    clock.advance({ seconds: 1 });
    expect(texts(await queue.receive())).toEqual(["a"]);
  });

  it("does not bring back an acknowledged record", async () => {
    const { kinesis, queue } = await startWithQueue();
    await put(kinesis, "a");
    const held = await queue.receive();
    await queue.acknowledge(held);

    expect((await queue.hide(held, 0)).Failed).toMatchObject([
      { ErrorCode: "ResourceNotFoundException" },
    ]);
    await put(kinesis, "b");
    expect(texts(await queue.receive())).toEqual(["b"]);
  });
});
