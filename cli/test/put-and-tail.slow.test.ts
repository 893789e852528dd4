import { once } from "node:events";
import { gzipSync } from "node:zlib";
import { describe, expect, it, vi } from "vitest";
import { fileOf, lab, PATIENTLY } from "./command.ts";

const texts = (records) => records.map(({ data }) => data.toString());
const numbers = (length, from = 0) => Array.from({ length }, (_, index) => `${from + index}`);

describe("millrace put", () => {
  it("puts an argument, and says where it went", async () => {
    const { broker, json } = await lab({ streams: { s: 2 } });

    const result = await json("put s héllo --key b");

    expect(result).toMatchObject({ partitionKey: "b", shardId: "shardId-000000000001" });
    expect(await broker.records("s")).toMatchObject([{ ...result, data: Buffer.from("héllo") }]);
  });

  it("puts the lines of a file as it was saved, in order under one key", async () => {
    const { broker, millrace } = await lab({ streams: { s: 2 } });
    const file = await fileOf("\ufeffone\r\n\r\n  two \r\nthree");

    const { stdout } = await millrace("put s --key k --file", file);

    expect(stdout).toBe("Put 3 records, 17 B.\n");
    expect(texts(await broker.records("s"))).toEqual(["one", "  two ", "three"]);
  });

  it("gets every line through a throttled shard", async () => {
    const { broker, pipe } = await lab({ streams: { s: 1 } });

    await pipe(numbers(1_500).join("\n"), "put s");

    expect(texts(await broker.records("s")).sort()).toEqual(numbers(1_500).sort());
  });

  it("sends a pipe's lines as they come, wherever its pieces end", async () => {
    const { broker, begin } = await lab({ streams: { s: 1 } });
    const { child, ended } = begin("put s --key-field id");
    const bytes = Buffer.from('{"id":1}\r\n{"id":"é"}\r\n{"id":"é"}\r\n{}');

    child.stdin.write(bytes.subarray(0, 9));
    await broker.waitForRecords("s", 1, { timeoutMs: PATIENTLY.timeout });
    child.stdin.write(bytes.subarray(9, 31));
    await broker.waitForRecords("s", 2, { timeoutMs: PATIENTLY.timeout });
    child.stdin.end(bytes.subarray(31));

    const { code, stderr } = await ended;
    expect(stderr).toBe(
      'millrace: Line 4 of standard input: The record has no field "id".\n' +
        "Put 3 records before stopping, with every line up to 3.\n",
    );
    expect(code).toBe(1);
    expect((await broker.records("s")).map((record) => record.partitionKey)).toEqual([
      "1",
      "é",
      "é",
    ]);
  });

  it("ends at a record that is refused, though the pipe stays open", async () => {
    const { begin } = await lab({ streams: { s: 1 } });
    const { child, ended } = begin("put s");

    child.stdin.write(`${"x".repeat(2 ** 20 + 1)}\n`);

    expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("Line 1 of") });
  });

  it("ends when an open quote has taken in more than a record holds", async () => {
    const { pipe } = await lab({ streams: { s: 1 } });
    const table = `n,k\n1,"a\n${"2,b\n".repeat(3_000_000)}`;

    const { code, stderr } = await pipe(table, "put s --key-field k");

    expect([code, stderr]).toEqual([1, expect.stringMatching(/Line 2 .* quote left open/)]);
  });

  it("takes the keys and the data of the AWS CLI's records", async () => {
    const { broker, pipe } = await lab({ streams: { s: 2 } });
    const Records = [{ Data: "/wA=", PartitionKey: "b", ExplicitHashKey: "0" }];

    const { stderr } = await pipe(JSON.stringify({ StreamName: "x", Records }, null, 4), "put s");

    expect(stderr).toBe("It was read as the AWS CLI's records.\n");
    expect(await broker.records("s")).toMatchObject([
      { partitionKey: "b", shardId: "shardId-000000000000", data: Buffer.from([255, 0]) },
    ]);
  });

  it("sends a gzip file as it is, unless told how to read it", async () => {
    const { broker, pipe } = await lab({ streams: { s: 1 } });
    const packed = gzipSync("one\ntwo\n");

    await pipe(packed, "put s");
    await pipe(packed, "put s --format lines --key k");

    const records = await broker.records("s");
    expect(records.map(({ data }) => data)).toEqual([
      packed,
      Buffer.from("one"),
      Buffer.from("two"),
    ]);
  });
});

describe("millrace tail", () => {
  it("unpacks aggregates and keeps a key's order through reshards", async () => {
    const { pipe, millrace } = await lab({ streams: { s: 1 } });
    await pipe(numbers(50).join("\n"), "put s --key k --aggregate");
    await millrace("streams split s 0");
    await pipe(numbers(50, 50).join("\n"), "put s --key k --aggregate");
    await millrace("streams merge s 1 2");
    await millrace("put s 100 --key k");

    const { code, stdout } = await millrace("tail s --no-follow --json");

    const records = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(texts(records)).toEqual(numbers(101));
    expect(records[1]).toMatchObject({ partitionKey: "k", subSequenceNumber: 1, encoding: "utf8" });
    expect(code).toBe(0);
  });

  it("reads all of a backlog that is too young to show as lag", async () => {
    const { broker, pipe, millrace } = await lab({ streams: { s: 1 }, throttle: false });
    broker.clock.freeze();
    await pipe(numbers(25_000).join("\n"), "put s");

    const { stdout } = await millrace("tail s --no-follow");

    expect(stdout.trimEnd().split("\n").sort()).toEqual(numbers(25_000).sort());
  });

  it("follows from the latest record, and stops at a limit", async () => {
    const { kinesis, begin } = await lab({ streams: { s: 1 } });
    const put = (text) =>
      kinesis.putRecord({ StreamName: "s", PartitionKey: "k", Data: Buffer.from(text) });
    await put("old");
    const { child, ended } = begin("tail s --limit 2");

    await vi.waitFor(async () => {
      await put("new");
      expect(child.exitCode).toBe(0);
    }, PATIENTLY);

    expect((await ended).stdout).toBe("new\nnew\n");
  });

  it("starts at a time", async () => {
    const { broker, millrace } = await lab({ streams: { s: 1 } });
    await millrace("put s early");
    broker.clock.advance({ hours: 2 });
    await millrace("put s late");
    const between = new Date(broker.clock.nowMs() - 3_600_000).toISOString();

    expect((await millrace("tail s --no-follow --from", between)).stdout).toBe("late\n");
  });

  it("shows any data as text, unless asked for the bytes", async () => {
    const { kinesis, millrace } = await lab({ streams: { s: 1 } });
    const text = "a\tb\n\u001b[2J\u009b\u202e";
    const Records = [Buffer.from(text), Buffer.from([0xff, 0])].map((Data) => ({
      PartitionKey: "\u0085",
      Data,
    }));
    await kinesis.putRecords({ StreamName: "s", Records });

    expect((await millrace("tail s --no-follow")).stdout).toBe(
      "a\tb\\u000a\\u001b[2J\\u009b\\u202e\nbase64:/wA=\n",
    );
    const lines = (await millrace("tail s --no-follow --json")).stdout.trimEnd().split("\n");
    expect(lines.join("")).toMatch(/^[ -~]+$/);
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { partitionKey: "\u0085", encoding: "utf8", data: text },
      { encoding: "base64", data: "/wA=" },
    ]);
    expect((await millrace("tail s --no-follow --raw -n 1")).stdout).toBe(`${text}\n`);
  });

  it("filters by key, by shard and by time, and shows keys", async () => {
    const { broker, millrace } = await lab({ streams: { s: 2 } });
    const agoMs = (minutes) => Date.now() - minutes * 60_000;
    // The key "a" is in the first shard, and so is "é". "b" is in the second.
    const [, second] = await broker.put("s", [
      { partitionKey: "a", data: "1", arrivalTimeMs: agoMs(30) },
      { partitionKey: "é", data: "2", arrivalTimeMs: agoMs(20) },
      { partitionKey: "b", data: "3", arrivalTimeMs: agoMs(20) },
      { partitionKey: "a", data: "4", arrivalTimeMs: agoMs(10) },
    ]);
    const shown = async (flags) =>
      (await millrace(`tail s ${flags}`)).stdout.split("\n").sort().join(" ").trim();

    expect(await shown("--no-follow --key a --key b --show-keys")).toBe("a\t1 a\t4 b\t3");
    expect(await shown("--from 25m --to 15m")).toBe("2 3");
    expect(await shown("--shard 0 --to 15m")).toBe("1 2");
    expect(await shown(`--shard 0 --sequence ${second.sequenceNumber}.. --no-follow`)).toBe("2 4");
  });

  it("follows one shard through a server's error and an iterator that expires", async () => {
    const { broker, begin } = await lab({ streams: { s: 1 } });
    const put = (data) => broker.put("s", [{ partitionKey: "k", data }]);
    await put("first");
    broker.faults.add({ operation: "GetRecords", error: "InternalFailure", times: 1 });
    const { child, ended } = begin("tail s --shard 0 --from trim-horizon --limit 2");
    await Promise.race([once(child.stdout, "data"), ended]);

    broker.clock.advance({ minutes: 6 });
    await put("second");

    expect(await ended).toMatchObject({ code: 0, stdout: "first\nsecond\n" });
  });

  it("stops at a time that is yet to come", async () => {
    const { broker, kinesis, begin } = await lab({ streams: { s: 1 }, throttle: false });
    // Every record then arrives before the end, however slow the machine is.
    broker.clock.freeze();
    const put = (data) => broker.put("s", [{ partitionKey: "k", data }]);
    await put("before");
    const to = new Date(Date.now() + 2_000).toISOString();
    await kinesis.updateShardCount({
      StreamName: "s",
      TargetShardCount: 2,
      ScalingType: "UNIFORM_SCALING",
    });
    await put("after");

    const { code, stdout } = await begin("tail s --from trim-horizon --to", to).ended;

    expect([code, stdout]).toEqual([0, "before\nafter\n"]);
  });

  it("unpacks gzip, unless it is damaged or would be huge", async () => {
    const { broker, millrace } = await lab({ streams: { s: 1 } });
    const all = [gzipSync("hi"), gzipSync("hi").subarray(0, 12), gzipSync(Buffer.alloc(17 << 20))];
    await broker.put(
      "s",
      all.map((data) => ({ partitionKey: "k", data })),
    );

    expect((await millrace("tail s --no-follow")).stdout).toMatch(
      /^gzip:hi\n(base64:H4sI.*\n){2}$/,
    );
    expect(JSON.parse((await millrace("tail s --no-follow --json -n 1")).stdout)).toMatchObject({
      data: all[0].toString("base64"),
      gunzipped: { encoding: "utf8", data: "hi" },
    });
  });

  it("ends quietly when its reader goes away", async () => {
    const { millrace, begin } = await lab({ streams: { s: 1 } });
    await millrace("put s first");
    const { child, ended } = begin("tail s --from trim-horizon");
    await once(child.stdout, "data");

    child.stdout.destroy();
    await millrace("put s second");

    expect(await ended).toEqual({ code: 0, stdout: "first\n", stderr: "" });
  });
});
