import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { temporaryFolder } from "../../compat-tests/support/fixtures.ts";
import { fileOf, jsonOf, lab, launch, PATIENTLY, steadyClock } from "./command.ts";

const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);

describe("millrace load", () => {
  it("counts what was offered, accepted and throttled, as the broker did", async () => {
    const { broker, json } = await lab({ streams: { s: 1 } });
    broker.clock.freeze();

    const result = await json("load s --rate 2500 --size 50 --duration 600ms");

    expect(result).toMatchObject({ offered: 1500, accepted: 1000, throttled: 500, failed: 0 });
    expect(result.shards).toMatchObject([{ offered: 1500, throttled: 500, load: 2.5 }]);
    expect(result.timeline.map(({ offered }) => offered)).toEqual([625, 625, 250]);
    expect(result.latencyMs.p50).toBeGreaterThan(0);
    const records = await broker.records("s");
    expect(records).toHaveLength(1000);
    expect(new Set(records.map(({ data }) => data.length))).toEqual(new Set([50]));
  });

  it("ramps the rate, varies the size, and credits each shard with its own records", async () => {
    const { broker, json } = await lab({ streams: { s: 3 } });

    const result = await json("load s --rate 0..1600 --size 10..30 --duration 500ms --keys zipf");

    expect(result.timeline.map(({ offered }) => offered)).toEqual([100, 300]);
    const records = await broker.records("s");
    const sizes = records.map(({ data }) => data.length);
    expect([Math.min(...sizes), Math.max(...sizes)]).toEqual([10, 30]);
    for (const { shardId, accepted } of result.shards) {
      expect(records.filter((record) => record.shardId === shardId)).toHaveLength(accepted);
    }
    // The first of 10,000 ranks has 1 / 9.79 of the records.
    const top = records.filter(({ partitionKey }) => partitionKey === "key-1");
    expect(Math.abs(top.length - 400 / 9.79)).toBeLessThan(2);
  });

  it("keeps offering at the rate while replies are slow", async () => {
    const { broker } = await lab({ streams: { s: 1 } });
    broker.faults.add({ operation: "PutRecords", delayMs: 700 });
    const line = `load s --rate 500 --duration 500ms --json --endpoint ${broker.endpoint}`;

    const result = jsonOf(await launch(line.split(" "), steadyClock(700)).ended);

    expect(result).toMatchObject({ offered: 250, accepted: 250, unsent: 0 });
    expect(result.latencyMs.p50).toBeGreaterThan(690);
  });

  it("says when it could not keep up, and then fails the threshold", async () => {
    const { broker, begin } = await lab({ streams: { s: 1 }, throttle: false });
    const { child, ended } = begin("load s --rate 100 --duration 6s --max-throttled 0 --json");
    await broker.waitForRecords("s", 1, { timeoutMs: PATIENTLY.timeout });
    child.kill("SIGSTOP");
    setTimeout(() => child.kill("SIGCONT"), 1_500);

    const { code, stdout, stderr } = await ended;

    const result = JSON.parse(stdout);
    expect(result).toMatchObject({ keptUp: false, throttled: 0, threshold: { passed: false } });
    expect(result.offered + result.unsent).toBe(600);
    expect(result.latencyMs.max).toBeGreaterThan(900);
    expect(stderr).toContain("could not keep up");
    expect(code).toBe(2);
  });

  it("fails the gate for an excess that a shard's burst hides", async () => {
    const { millrace } = await lab({ streams: { s: 1 } });

    const { code, stdout } = await millrace(
      "load s --rate 1080 --duration 500ms --max-throttled 0%",
    );

    expect(stdout).toMatch(/^Sustainable: 1,000 records\/s .* write limit of 1,000 records\/s/);
    expect(stdout).toMatch(/shardId-000000000000 +108% +540 +540 +0 /);
    expect(stdout).toContain("0% was refused, 7.4% would be if the load lasted, and 0% is allowed");
    expect(code).toBe(2);
  });

  it("judges by AWS's limits when the broker's are off", async () => {
    const { millrace } = await lab({ streams: { s: 1 }, throttle: false });

    const ended = await millrace("load s --rate 3000 --duration 500ms --max-throttled 0%");

    expect(ended.stdout).toContain("66.7% would be if the load lasted");
    expect(ended.stderr).toContain("The broker's limits are off");
    expect(ended.code).toBe(2);
  });

  it("passes a load that fits, and follows a profile", async () => {
    const { millrace } = await lab({ streams: { s: 1 } });

    const { code, stdout } = await millrace(
      "load s --profile 200:250ms,0:250ms,800:250ms --max-throttled 0 --max-load 80% --json",
    );

    const { timeline, threshold, keptUp } = JSON.parse(stdout);
    expect(timeline.map(({ offered }) => offered)).toEqual([50, 0, 200]);
    expect(threshold.checks.filter(({ name }) => name !== "evidence")).toMatchObject([
      { name: "writes", passed: true },
      { name: "load", passed: true },
    ]);
    // A run that a busy machine stalls rightly passes no gate.
    expect(code).toBe(keptUp ? 0 : 2);
  });

  it("replays a sample's keys, sizes and timing", async () => {
    const { broker, json } = await lab({ streams: { s: 1 } });
    const rows = [
      "c,30,2027-01-31 09:00:06.0",
      "a,10,2027-01-31 09:00:00.0",
      "b,20,2027-01-31 09:00:00.5",
    ];
    const sample = await fileOf(["Tenant,Bytes,At", ...rows].join("\r\n"));

    const { timeline } = await json(
      "load s --key-field tenant --size-field bytes --time-field at --speed 10 --sample",
      sample,
    );

    expect(timeline.map(({ offered }) => offered)).toEqual([2, 0, 1, 0]);
    const records = await broker.records("s");
    expect(records.map(({ partitionKey, data }) => partitionKey + data.length).sort()).toEqual([
      "a10",
      "b20",
      "c30",
    ]);
  });

  it("retries what is refused, and reports the backlog and the delay", async () => {
    const { broker, json } = await lab({ streams: { s: 1 } });
    broker.faults.add({ operation: "PutRecords", error: "InternalFailure", times: 7 });

    const result = await json("load s --rate 20000 --duration 100ms --retry");

    expect(result).toMatchObject({ accepted: 2000, failed: 0, retry: { dropped: 0 } });
    expect(result.retry.maxDelayMs).toBeGreaterThan(900);
    expect(result.retry.maxBacklog).toBeGreaterThan(0);
    expect(result.lasting.throttled).toBeCloseTo(0.95);
    const keys = (await broker.records("s")).map(({ partitionKey }) => partitionKey);
    expect([keys.length, new Set(keys).size]).toEqual([2000, 2000]);
  });

  it("drops what it could not deliver in time", async () => {
    const { broker, json } = await lab({ streams: { s: 1 } });
    broker.clock.freeze();

    const result = await json("load s --rate 5000 --duration 250ms --retry-for 2s");

    expect(result).toMatchObject({ accepted: 1000, throttled: 250, retry: { dropped: 250 } });
  });

  it("packs each shard's records into aggregates, which a reader unpacks", async () => {
    const { json, millrace } = await lab({ streams: { s: 2 } });

    const result = await json("load s --rate 10k --duration 500ms --size 20 --aggregate");

    expect(result).toMatchObject({ accepted: 5000, sustainable: { limit: "write-bytes" } });
    const { stdout } = await millrace("tail s --no-follow");
    expect(stdout).toBe(`${"x".repeat(20)}\n`.repeat(5000));
  });

  it("reads by fan-out, and leaves no consumer behind", async () => {
    const { json, kinesis } = await lab({ streams: { s: 2 } });

    const { reads } = await json("load s --profile 200:250ms,0:4s --readers 2 --fan-out");

    expect(reads).toMatchObject({ records: 100, throttled: 0, failed: 0 });
    expect(reads.lagMs.max).toBeGreaterThan(0);
    const summary = await kinesis.describeStreamSummary({ StreamName: "s" });
    expect(summary.StreamDescriptionSummary.ConsumerCount).toBe(0);
  });

  it("counts the lag of a subscription that never comes back", async () => {
    const { broker, begin } = await lab({ streams: { s: 2 } });
    broker.faults.add({ shardId: "shardId-000000000001", eventError: "InternalFailureException" });

    const { ended } = begin("load s --rate 100 --duration 4s --readers 1 --fan-out --json");

    expect(jsonOf(await ended).maxReadLagMs).toBeGreaterThan(2_000);
  });

  it("counts the lag of a child shard that cannot be opened", async () => {
    const { broker, kinesis, begin } = await lab({ streams: { s: 1 }, throttle: false });
    const { child, ended } = begin(
      "load s --rate 400 --duration 1m --readers 1 --poll 20ms --json",
    );
    await broker.waitForRecords("s", 1, { timeoutMs: PATIENTLY.timeout });
    broker.faults.add({ operation: "GetShardIterator", error: "InternalFailure" });
    const scaling = { TargetShardCount: 2, ScalingType: "UNIFORM_SCALING" };
    await kinesis.updateShardCount({ StreamName: "s", ...scaling });
    const before = (await broker.records("s")).length;
    await broker.waitForRecords("s", before + 800, { timeoutMs: PATIENTLY.timeout });
    child.kill("SIGINT");

    const { shards } = JSON.parse((await ended).stdout);

    expect(shards.at(-1).maxReadLagMs).toBeGreaterThan(500);
  });

  it("fails a read lag that the run was too short to show", async () => {
    const { millrace } = await lab({ streams: { s: 1 } });

    const { code, stdout } = await millrace(
      "load s --rate 100 --duration 500ms --readers 1 --poll 600ms --max-read-lag 550ms",
    );

    expect(stdout).toContain("Failed: a reader that polls every 600 ms lags by that much");
    expect(code).toBe(2);
  });

  it("counts the wait for a slow read as lag", async () => {
    const { broker, begin } = await lab({ streams: { s: 1 } });
    broker.faults.add({ operation: "GetRecords", delayMs: 3_000 });

    const { ended } = begin("load s --rate 100 --duration 2s --readers 1 --poll 50ms --json");

    expect(jsonOf(await ended).maxReadLagMs).toBeGreaterThan(2_900);
  });

  it("counts other failures apart from throttling", async () => {
    const { broker, json } = await lab({ streams: { s: 1 } });
    broker.faults.add({ operation: "PutRecords", error: "InternalFailure", times: 7 });

    expect(await json("load s --rate 200 --duration 250ms")).toMatchObject({
      offered: 50,
      accepted: 43,
      throttled: 0,
      failed: 7,
      errors: { InternalFailure: 7 },
    });
  });

  it("passes no gate if every write failed", async () => {
    const { broker, millrace } = await lab({ streams: { s: 1 } });
    broker.faults.add({ operation: "PutRecords", error: "InternalFailure" });

    const { code, stdout } = await millrace("load s --rate 100 --duration 100ms --max-load 80%");

    expect(stdout).toContain("Failed: no record was written");
    expect(code).toBe(2);
  });

  it("stops at an error that every call would meet", async () => {
    const { millrace } = await lab({ streams: { s: 1 } });

    const { code, stderr } = await millrace("load s --rate 5 --size 2MB --duration 1h");

    expect(stderr).toContain("less than or equal to 1048576");
    expect(code).toBe(1);
  });

  it("shows readers competing for a shard's calls, and their lag", async () => {
    const { broker, json, millrace } = await lab({ streams: { s: 1 } });
    broker.clock.freeze();
    const line = "load s --rate 100 --duration 3s --readers 3 --poll 50ms";

    const { reads, shards } = await json(line);

    expect(reads.calls - reads.throttled).toBe(5);
    expect(reads.lagMs.max).toBeGreaterThan(50);
    expect(shards[0].reads).toEqual(reads);
    broker.clock.advance({ seconds: 1 });
    const { code, stdout } = await millrace(`${line} --max-throttled 0%`);
    expect(stdout).toMatch(/Failed: .*% of the reads was refused/);
    expect(code).toBe(2);
    expect(stdout.replace(/\s+/g, " ")).toContain("Poll at most once in 600 ms");
  });

  it("follows a reshard through a failed call, and prints what it has at Ctrl-C", async () => {
    const { broker, kinesis, begin } = await lab({ streams: { s: 1 }, throttle: false });
    const { child, ended } = begin(
      "load s --rate 400 --duration 1m --readers 1 --poll 20ms --json",
    );
    await broker.waitForRecords("s", 1, { timeoutMs: PATIENTLY.timeout });
    broker.faults.add({ operation: "GetShardIterator", error: "InternalFailure", times: 1 });
    await kinesis.updateShardCount({
      StreamName: "s",
      TargetShardCount: 2,
      ScalingType: "UNIFORM_SCALING",
    });
    const before = (await broker.records("s")).length;
    await broker.waitForRecords("s", before + 1_600, { timeoutMs: PATIENTLY.timeout });
    child.kill("SIGINT");

    const { code, stdout } = await ended;

    const { shards, accepted, interrupted, errors } = JSON.parse(stdout);
    expect(errors).toEqual({ InternalFailure: 1 });
    expect([code, interrupted]).toEqual([130, true]);
    expect(shards.map(({ load }) => load)).toEqual([undefined, 0.2, 0.2]);
    expect(shards.map(({ reads }) => reads.records > 0)).toEqual([true, true, true]);
    expect(await broker.records("s")).toHaveLength(accepted);
    expect(sum(shards, "accepted")).toBe(accepted);
  });

  it("reports progress to a log, apart from the result", async () => {
    const { begin } = await lab({ streams: { s: 1 } });
    const { output } = begin("load s --rate 10 --duration 1m --json");

    await vi.waitFor(
      () => expect(output.stderr).toMatch(/^\d+\/60 s +10\/s +\d+ accepted/),
      PATIENTLY,
    );
    expect(output.stdout).toBe("");
  });

  it("keeps keys as text in the terminal and in the report", async () => {
    const { millrace } = await lab({ streams: { s: 1 } });
    const keys = await fileOf("</script><img src=x>\u001b[2J\u009b\u202e\n");
    const report = join(await temporaryFolder(), "report.html");

    const { stdout } = await millrace(
      "load s --rate 2000 --duration 100ms",
      `--keys-file=${keys}`,
      `--report=${report}`,
    );

    expect(stdout).toContain(String.raw`"</script><img src=x>\u001b[2J\u009b\u202e"`);
    const page = await readFile(report, "utf8");
    expect(page).toContain("&#60;/script&#62;&#60;img src=x&#62;");
    expect(page).not.toContain("<img");
  });

  it.each([
    ["--rate 0", "above zero"],
    ["--profile 500", "RATE:TIME"],
    ["--rate 10 --max-read-lag 1s", "needs --readers"],
    ["--rate fast", "records a second"],
    ["--rate 10 --duration 6", "with a unit"],
    ["--rate 10 --size 11MB", "up to 10MB"],
    ["--rate 10 --max-throttled 1", "percentage"],
    ["--rate 10 --keys ids.txt", "--keys-file"],
    ["--rate 10 --apply", "Add --yes"],
    ["--rate 10 --report /no/such/folder/r.html", "Cannot write the report"],
  ])("refuses %s before writing anything", async (flags, message) => {
    const { broker, millrace } = await lab({ streams: { s: 1 } });

    const ended = await millrace(`load s ${flags}`);

    expect(() => jsonOf(ended)).toThrow(message);
    expect(await broker.records("s")).toEqual([]);
  });
});
