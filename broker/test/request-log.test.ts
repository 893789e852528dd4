import type { BrokerOptions, LoggedRequest } from "millrace";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { serve } from "../../compat-tests/support/broker-process.ts";
import { start } from "../../compat-tests/support/fixtures.ts";
import { createQueue, FIRST_SHARD, iteratorAtStart, putMany, repeat } from "./support/observers.ts";

const THROTTLED = "ProvisionedThroughputExceededException";

async function startLogged(options?: BrokerOptions) {
  const log: LoggedRequest[] = [];
  const started = await start({
    streams: { orders: 1 },
    onRequest: (request) => log.push(request),
    ...options,
  });
  started.broker.clock.freeze();
  const reasons = () => log.flatMap(({ refusal }) => refusal?.reason ?? []);
  return { ...started, log, reasons };
}

describe("onRequest", () => {
  it("hears of calls that went through", async () => {
    const { broker, kinesis, log } = await startLogged();
    await putMany(kinesis, ["a", "b"]);
    await kinesis.describeStreamSummary({ StreamName: "orders" });
    const common = {
      stream: "orders",
      status: 200,
      timeMs: broker.clock.nowMs(),
      refusal: undefined,
    };
    expect(log).toMatchObject([
      { ...common, operation: "PutRecords", records: 2 },
      { ...common, operation: "DescribeStreamSummary", records: 0 },
    ]);
  });

  it("explains the entries that a queue refused", async () => {
    const { kinesis, log } = await startLogged({ streams: [{ name: "orders" }] });
    const QueueARN = await createQueue(kinesis);
    await putMany(kinesis, ["a", "b"]);
    const { QueueRecords } = await kinesis.receiveQueueRecords({ QueueARN });
    const Entries = [...QueueRecords, { ReceiptHandle: "damaged" }];
    await kinesis.acknowledgeQueueRecords({ QueueARN, Entries });
    expect(log.at(-1)).toMatchObject({
      stream: "orders",
      status: 200,
      records: 2,
      refusal: { error: "InvalidArgumentException", reason: "Invalid ReceiptHandle.", records: 1 },
    });
  });

  it("names the shard, the key and the limit when some entries are throttled", async () => {
    const { kinesis, log } = await startLogged();
    for (const length of [500, 498]) await putMany(kinesis, repeat("k", length));
    await putMany(kinesis, ["a", "b", "c", "d", "e"]);
    expect(log.at(-1)).toMatchObject({
      status: 200,
      records: 2,
      refusal: {
        error: THROTTLED,
        reason: expect.stringContaining("1,000 records/s"),
        shardId: FIRST_SHARD,
        partitionKey: "c",
        records: 3,
      },
    });
  });

  it("tells the other limits apart", async () => {
    const { broker, kinesis, reasons } = await startLogged();
    const six = (call: () => Promise<unknown>) =>
      Promise.allSettled(Array.from({ length: 6 }, call));
    const ShardIterator = await iteratorAtStart(kinesis);
    await six(() => kinesis.getRecords({ ShardIterator }));
    await putMany(kinesis, ["k", "k"], 1_000_000);
    broker.clock.advance({ seconds: 1 });
    await kinesis.getRecords({ ShardIterator });
    await expect(kinesis.getRecords({ ShardIterator })).rejects.toThrow("Rate exceeded");
    await six(() => iteratorAtStart(kinesis));
    expect(reasons()).toEqual(
      ["5 GetRecords calls/s", "1 MiB/s", "2 MiB/s", "5 GetShardIterator calls/s"].map((limit) =>
        expect.stringContaining(limit),
      ),
    );
  });

  it("explains errors, faults, requests that are not Kinesis calls and refused pages", async () => {
    const { broker, kinesis, log } = await startLogged();
    await expect(putMany(kinesis, ["k"], 1, "missing")).rejects.toThrow();
    broker.faults.add({ error: "InternalFailure", times: 1 });
    broker.faults.add({ drop: "request", times: 1 });
    for (const _ of [1, 2])
      await expect(kinesis.listShards({ StreamName: "orders" })).rejects.toThrow();
    await fetch(broker.endpoint, { method: "POST", body: "hello" });
    await fetch(broker.endpoint, { headers: { origin: "https://app.example.com" } });

    expect(log.map(({ stream, status, refusal }) => [stream, status, refusal?.reason])).toEqual([
      ["missing", 400, expect.stringContaining("Stream missing under account")],
      ["orders", 500, "Injected by a Millrace fault."],
      ["orders", 0, "A Millrace fault cut the connection."],
      [undefined, 403, expect.stringContaining("A Kinesis call is a POST")],
      [undefined, 403, expect.stringContaining("--allow-origin https://app.example.com")],
    ]);
  });

  it("reports a listener that throws, and still answers the call", async () => {
    const failures: unknown[] = [];
    const { kinesis } = await startLogged({
      onRequest: () => JSON.parse("{"),
      onError: (error) => failures.push(error),
    });
    expect((await putMany(kinesis, ["k"])).FailedRecordCount).toBe(0);
    expect(failures).toEqual([expect.any(SyntaxError)]);
  });

  it("prints nothing when it is left out", async () => {
    const printers = (["log", "warn", "error"] as const).map((name) => vi.spyOn(console, name));
    onTestFinished(() => void vi.restoreAllMocks());
    const { kinesis } = await start();
    await expect(putMany(kinesis, ["k"])).rejects.toThrow("not found");
    expect(printers.flatMap(({ mock }) => mock.calls)).toEqual([]);
  });
});

describe("millrace serve --log", () => {
  async function serveLogged(...flags: string[]) {
    const broker = await serve(["--in-memory", "--stream", "orders:1", ...flags]);
    let text = "";
    broker.child.stderr?.on("data", (chunk) => {
      text += chunk;
    });
    const lines = async () => {
      await broker.stop("SIGTERM");
      return text
        .split("\n")
        .filter(Boolean)
        .map((line) => line.replace(/^\S+Z /, ""));
    };
    return { ...broker, lines };
  }

  const total = (lines: string[], pattern: RegExp) =>
    lines.reduce((sum, line) => sum + Number(pattern.exec(line)?.[1] ?? 0), 0);

  it("prints the first refusal, and folds the rest without losing count", async () => {
    const { endpoint, kinesis, lines } = await serveLogged();
    await fetch(`${endpoint}/_millrace/clock`, { method: "POST", body: '{"frozen":true}' });
    for (const _ of [1, 2]) await putMany(kinesis, repeat("k", 500));
    for (let n = 0; n < 100; n++) await putMany(kinesis, repeat("\u001b[2J\u009b\n", 2));

    const [first, ...summaries] = await lines();
    expect(first).toBe(
      `PutRecords orders: ${THROTTLED} (2 of 2 records, ${FIRST_SHARD}, key "\\u001b[2J\\u009b\\n"): The shard is over its write limit of 1,000 records/s.`,
    );
    expect(total(summaries, /\[(\d+) more refusal/)).toBe(99);
    expect(summaries.length).toBeLessThan(15);
  });

  it("does not flood when every refusal is different", async () => {
    const { kinesis, lines } = await serveLogged();
    await Promise.allSettled(
      Array.from({ length: 100 }, (_, n) => kinesis.listShards({ StreamName: `s${n}` })),
    );
    const printed = await lines();
    const single = printed.filter((line) => line.startsWith("ListShards")).length;
    expect(single + total(printed, /\[(\d+) more refusals? of other kinds/)).toBe(100);
    expect(single).toBeLessThan(50);
  });

  it.each([
    [
      "all",
      [
        expect.stringMatching(/^PutRecords orders: OK, 1 record, [\d.]+ ms$/),
        expect.stringContaining("ResourceNotFoundException"),
      ],
    ],
    ["none", []],
  ])("prints %s", async (level, expected) => {
    const { kinesis, lines } = await serveLogged("--log", level);
    await putMany(kinesis, ["k"]);
    await expect(putMany(kinesis, ["k"], 1, "missing")).rejects.toThrow();
    expect(await lines()).toEqual(expected);
  });

  it("goes on serving when its output is closed", async () => {
    const { child, kinesis } = await serve(["--in-memory", "--log", "all"]);
    child.stderr?.destroy();
    for (let n = 0; n < 5; n++) expect((await kinesis.listStreams({})).StreamNames).toEqual([]);
  });
});
