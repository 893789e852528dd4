import { Kinesis } from "@aws-sdk/client-kinesis";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { OBSERVATIONS_PATH } from "../../common/src/observation.ts";
import { start } from "../../compat-tests/support/fixtures.ts";
import { callControl } from "../src/client/control.ts";
import { observeResultOf } from "../src/observe/result.ts";
import { fileOf, lab, launch, PATIENTLY } from "./command.ts";

/** Observes a stream whose clock moves only by hand, with the real SDK as the user's program. */
async function observing(options) {
  const { broker, kinesis } = await start(options);
  broker.clock.freeze();
  const summary = (await kinesis.describeStreamSummary({ StreamName: "s" }))
    .StreamDescriptionSummary;
  const call = (method, path, body?) =>
    callControl(broker.endpoint, method, OBSERVATIONS_PATH + path, body);
  const { id } = await call("POST", "", { streamArn: summary.StreamARN });
  let made = 0;
  return {
    broker,
    kinesis,
    entries: (length, keyOf = (id) => `key-${id}`) =>
      Array.from({ length }, () => ({ PartitionKey: keyOf(++made), Data: Buffer.from(`${made}`) })),
    /** Returns the entries that were refused. */
    async put(Records) {
      const reply = await kinesis.putRecords({ StreamName: "s", Records });
      return Records.filter((_, index) => reply.Records[index].ErrorCode);
    },
    /** With `reopens`, it asks for a new iterator before each call. */
    async poller({ shard = 0, name = "app", from = "LATEST", Limit, reopens = false } = {}) {
      const client = new Kinesis({ ...broker.clientConfig, maxAttempts: 1, userAgentAppId: name });
      onTestFinished(() => client.destroy());
      const open = async (ShardIteratorType, StartingSequenceNumber?) => {
        const start = { ShardIteratorType, StartingSequenceNumber };
        const ShardId = `shardId-00000000000${shard}`;
        return (await client.getShardIterator({ StreamName: "s", ShardId, ...start }))
          .ShardIterator;
      };
      let ShardIterator = await open(from);
      return async () => {
        const reply = await client.getRecords({ ShardIterator, Limit }).catch(() => undefined);
        const last = reply?.Records.at(-1)?.SequenceNumber;
        ShardIterator = reply?.NextShardIterator ?? ShardIterator;
        if (reopens && last) ShardIterator = await open("AFTER_SEQUENCE_NUMBER", last);
      };
    },
    async result(gate = { maxThrottled: 0 }) {
      const observation = await call("DELETE", `/${id}`);
      const exit = { code: 0, signal: null, interrupted: false };
      const hasLimits = options.throttle ?? true;
      return observeResultOf(
        { stream: "s", summary, hasLimits, words: ["app"], exit, observation },
        gate,
      );
    },
  };
}

async function repeat(times, everyMs, { clock }, work) {
  for (let turn = 0; turn < times; turn++) {
    await work(turn);
    clock.advance(everyMs);
  }
}

describe("an observation", () => {
  it("passes a producer that fits, whatever the size of its batches", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });

    broker.clock.advance({ minutes: 1 });
    await repeat(3, 1_000, broker, async () => [await put(entries(450)), await put(entries(450))]);

    expect(await result()).toMatchObject({
      accepted: 2700,
      acceptedPerSecond: 900,
      shards: [{ load: expect.closeTo(0.9), heaviestKey: undefined }],
      sustainable: { recordsPerSecond: 1000 },
      habits: [],
      threshold: { passed: true },
    });
  });

  it("fails an excess that the shard's burst hid", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });

    await repeat(20, 100, broker, () => put(entries(108)));

    expect(await result()).toMatchObject({
      throttled: 0,
      lasting: { throttled: expect.closeTo(0.074) },
      threshold: { passed: false },
    });
  });

  it("finds the bursts that AWS would refuse, on a broker with no limits", async () => {
    const { broker, put, entries, result } = await observing({
      streams: { s: 1 },
      throttle: false,
    });

    await repeat(2, 10_000, broker, () => repeat(4, 0, broker, () => put(entries(500))));

    expect(await result()).toMatchObject({
      throttled: 0,
      lasting: { throttled: 0.5 },
      threshold: { passed: false },
    });
  });

  it("names a hot key, and the refused records that never came again", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 2 } });

    await repeat(8, 250, broker, () => put(entries(500, (id) => (id % 5 ? "hot" : `key-${id}`))));

    const { advice, habits, throttled } = await result();
    expect(advice.hotKeys).toMatchObject([{ key: "hot", share: 0.8, load: expect.closeTo(1.6) }]);
    expect(throttled).toBeGreaterThan(500);
    expect(habits).toMatchObject([{ name: "lost-records" }]);
    expect(habits[0].text).toContain(`${throttled} records`);
  });

  it("takes a retry for neither a loss nor more demand", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });
    let refused = [];
    await repeat(3, 0, broker, async () => (refused = await put(entries(500))));
    while (refused.length > 0) {
      broker.clock.advance(100);
      refused = await put(refused);
    }

    expect(await result()).toMatchObject({
      accepted: 1500,
      throttled: 1500,
      shards: [{ load: expect.closeTo(1.5) }],
      habits: [],
    });
  });

  it("takes a batch that failed as a whole for as large as the others", async () => {
    const { broker, put, entries, result } = await observing({ streams: { s: 1 } });
    await put(entries(200));
    broker.faults.add({ operation: "PutRecords", error: "KMSThrottlingException" });

    await expect(put(entries(200))).rejects.toThrow();

    expect(await result({ maxThrottled: 0.01 })).toMatchObject({
      failed: 200,
      threshold: { passed: false },
    });
  });

  it("does not blame a key whose records were placed by hand", async () => {
    const { put, entries, result } = await observing({ streams: { s: 2 } });

    for (const ExplicitHashKey of ["0", "0", "0", String(2n ** 127n)]) {
      await put(entries(500, () => "a").map((entry) => ({ ...entry, ExplicitHashKey })));
    }

    const { advice } = await result();
    expect(advice).toMatchObject({
      hotKeys: [],
      hotShards: [{ load: expect.closeTo(1.5), cause: "skew" }],
    });
  });

  it("names single puts and eager polling, and fails for the throttled reads", async () => {
    const { broker, kinesis, entries, poller, result } = await observing({ streams: { s: 1 } });
    const poll = await poller();

    await repeat(50, 50, broker, async () => {
      await kinesis.putRecord({ StreamName: "s", ...entries(1)[0] });
      await poll();
    });

    const { habits, reads, threshold } = await result();
    expect(habits.map(({ name }) => name)).toEqual(["single-puts", "frequent-polls"]);
    expect(reads).toMatchObject({ calls: 50, throttled: 33 });
    expect(threshold.checks.map(({ passed }) => passed)).toEqual([true, false]);
  });

  it("follows a fan-out reader, whose reads share no limit", async () => {
    const { kinesis, put, entries, result } = await observing({ streams: { s: 1 } });
    const { StreamDescriptionSummary } = await kinesis.describeStreamSummary({ StreamName: "s" });
    const { Consumer } = await kinesis.registerStreamConsumer({
      StreamARN: StreamDescriptionSummary.StreamARN,
      ConsumerName: "c",
    });
    await put(entries(3));
    const { EventStream } = await kinesis.subscribeToShard({
      ConsumerARN: Consumer.ConsumerARN,
      ShardId: "shardId-000000000000",
      StartingPosition: { Type: "TRIM_HORIZON" },
    });
    await EventStream[Symbol.asyncIterator]().next();

    expect(await result({ maxThrottled: 0, maxReadLag: 1_000 })).toMatchObject({
      reads: { records: 3, throttled: 0 },
      maxReadLagMs: 0,
      threshold: { passed: true },
    });
  });

  it("counts the lag of a fan-out reader that has stopped beside a poller", async () => {
    const observed = await observing({ streams: [{ name: "s", shards: 1, consumers: ["c"] }] });
    const { broker, kinesis, put, entries, poller, result } = observed;
    const { StreamDescriptionSummary } = await kinesis.describeStreamSummary({ StreamName: "s" });
    const { Consumers } = await kinesis.listStreamConsumers({
      StreamARN: StreamDescriptionSummary.StreamARN,
    });
    await put(entries(1));
    const { EventStream } = await kinesis.subscribeToShard({
      ConsumerARN: Consumers[0].ConsumerARN,
      ShardId: "shardId-000000000000",
      StartingPosition: { Type: "TRIM_HORIZON" },
    });
    const events = EventStream[Symbol.asyncIterator]();
    await events.next();
    broker.faults.add({ eventError: "InternalFailureException" });
    const poll = await poller();
    await put(entries(1));
    await expect(events.next()).rejects.toThrow();
    await poll();
    broker.clock.advance({ hours: 2 });

    expect((await result({ maxReadLag: 60_000 })).maxReadLagMs).toBe(7_200_000);
  });

  it("counts the lag of a reader that has stopped", async () => {
    const { broker, put, entries, poller, result } = await observing({ streams: { s: 1 } });
    await (await poller())();
    await put(entries(1));
    broker.clock.advance({ hours: 2 });

    const { maxReadLagMs, threshold, timeline } = await result({ maxReadLag: 60_000 });

    expect([maxReadLagMs, threshold.passed]).toEqual([7_200_000, false]);
    expect(timeline.length).toBeLessThanOrEqual(300);
    expect(timeline[0]).toMatchObject({ accepted: 1, reads: { calls: 1 } });
  });

  it.each([
    ["nothing happened", async () => {}, "nothing was written to s or read from it"],
    [
      "a reader only found the stream empty",
      async ({ poller }) => (await poller())(),
      "nothing was written to s or read from it",
    ],
    [
      "every write was invalid",
      ({ put }) => put([{ PartitionKey: "k", Data: Buffer.alloc(2 ** 20) }]).catch(() => {}),
      "100% was refused",
    ],
    [
      "the stream was deleted",
      ({ kinesis }) => kinesis.deleteStream({ StreamName: "s" }),
      "deleted",
    ],
  ])("is no pass if %s", async (_, work, reason) => {
    const observed = await observing({ streams: { s: 1 } });

    await work(observed);

    const { passed, checks } = (await observed.result()).threshold;
    expect(passed).toBe(false);
    expect(checks).toContainEqual(
      expect.objectContaining({ passed: false, text: expect.stringContaining(reason) }),
    );
  });
});

describe("observed readers", () => {
  const LAG = { maxReadLag: 5_000 };
  const KCL = "amazon-kinesis-client-library";

  /** Writes a record a minute, which each of the pollers then reads. */
  const minutes = ({ broker, put, entries }, times, ...polls) =>
    repeat(times, 60_000, broker, async () => {
      await put(entries(1));
      for (const poll of polls) await poll();
    });

  it.each([
    ["of another client", { name: "other" }, 1],
    ["of the same client", {}, 1],
    ["of the same client that asks for a new iterator each time", { reopens: true }, 2],
    ["that takes one record at a time", { Limit: 1 }, 4],
  ])("include a poller that stops for good beside one %s", async (_, options, polls) => {
    const observed = await observing({ streams: { s: 1 } });
    const going = await observed.poller(options);
    const stopping = await observed.poller({ Limit: options.Limit });
    await minutes(observed, polls, going, stopping);

    await minutes(observed, 3, going);

    const { maxReadLagMs, threshold, findings } = await observed.result(LAG);
    expect([maxReadLagMs, threshold.passed]).toEqual([180_000, false]);
    expect(findings).toContain(
      'At the end, a record in shardId-000000000000 had waited 3 min for the reader "app", which is slow or has stopped.',
    );
  });

  it("include one of two KCL applications that stops", async () => {
    const observed = await observing({ streams: { s: 1 } });
    const [going, stopping] = [
      await observed.poller({ name: KCL }),
      await observed.poller({ name: KCL }),
    ];
    await minutes(observed, 2, going, stopping);

    await minutes(observed, 3, going);

    expect((await observed.result(LAG)).maxReadLagMs).toBe(180_000);
  });

  it.each([
    ["restarts", {}, false],
    ["hands its shard to another KCL worker", { name: KCL }, true],
    ["hands its shard to another worker of its group", { name: "millrace-group/g" }, true],
  ])("leave out the old iterator of a poller that %s", async (_, options, overlaps) => {
    const observed = await observing({ streams: { s: 1 } });
    const old = await observed.poller(options);
    await minutes(observed, 1, old);
    const next = await observed.poller(options);
    await next();
    if (overlaps) await old();

    await minutes(observed, 3, next);

    expect(await observed.result(LAG)).toMatchObject({ maxReadLagMs: 0 });
  });

  it("leave out a look at one record, and the many iterators of one poller", async () => {
    const observed = await observing({ streams: { s: 1 } });
    const polls = [await observed.poller(), await observed.poller({ reopens: true })];
    await minutes(observed, 1, ...polls);
    await (await observed.poller({ name: "monitor", from: "TRIM_HORIZON", Limit: 1 }))();

    await minutes(observed, 20, ...polls);

    expect(await observed.result(LAG)).toMatchObject({ maxReadLagMs: 0 });
  });

  it.each([
    [1, 120_000],
    [2, 0],
  ])("after a split, of which %i of 2 follow it, lag by %i ms", async (following, lagMs) => {
    const observed = await observing({ streams: { s: 1 } });
    const polls = [await observed.poller(), await observed.poller()];
    await minutes(observed, 2, ...polls);
    await observed.kinesis.splitShard({
      StreamName: "s",
      ShardToSplit: "shardId-000000000000",
      NewStartingHashKey: "2",
    });
    const followers = await Promise.all(
      polls.slice(-following).map(() => observed.poller({ shard: 2 })),
    );

    await minutes(observed, 2, ...followers);

    expect((await observed.result(LAG)).maxReadLagMs).toBe(lagMs);
  });

  it.each([
    [10, true],
    [5, false],
  ])("that take %i of the 10 records a second pass: %s", async (Limit, passed) => {
    const { broker, put, entries, poller, result } = await observing({ streams: { s: 1 } });
    const poll = await poller({ Limit });

    await repeat(9, 1_000, broker, async () => [await put(entries(10)), await poll()]);

    expect((await result({ maxReadLag: 60_000 })).threshold.passed).toBe(passed);
  });

  it.each([
    [200, { recordsPerSecond: 1000, limit: "write-records" }],
    [100, { recordsPerSecond: 0, limit: "read-calls" }],
    [20_000, { recordsPerSecond: 499, limit: "read-page" }],
  ])("that poll every %i ms sustain %j", async (everyMs, sustainable) => {
    const { broker, put, entries, poller, result } = await observing({ streams: { s: 1 } });
    const poll = await poller();
    await put(entries(1));

    await repeat(12, everyMs, broker, poll);

    expect(await result()).toMatchObject({ sustainable });
  });

  it("collide as they would on AWS, on a broker with no limits", async () => {
    const { broker, put, poller, result } = await observing({ streams: { s: 1 }, throttle: false });
    const polls = [await poller(), await poller()];

    await repeat(2, 2_000, broker, async () => {
      await put([{ PartitionKey: "k", Data: Buffer.alloc(500_000) }]);
      for (const poll of polls) await poll();
    });

    expect(await result()).toMatchObject({
      reads: { throttled: 0 },
      lasting: { throttledReads: 0.5 },
      threshold: { passed: false },
    });
  });

  it("fail the gate with calls that fail", async () => {
    const observed = await observing({ streams: { s: 1 } });
    observed.broker.faults.add({ operation: "GetRecords", error: "InternalFailure", times: 1 });

    await minutes(observed, 2, await observed.poller());

    expect(await observed.result({ maxThrottled: 0.1 })).toMatchObject({
      reads: { calls: 2, failed: 1 },
      threshold: { passed: false },
    });
  });
});

describe("millrace observe", () => {
  it.each([
    [0, 0],
    [3, 1],
  ])("points a command at the broker, and for its exit code %i gives %i", async (its, ours) => {
    const { broker } = await lab({ streams: { s: 1 } });
    const program = await fileOf(`
      console.log("from the program");
      fetch(process.env.AWS_ENDPOINT_URL_KINESIS, {
        method: "POST",
        headers: { "content-type": "application/x-amz-json-1.1", "x-amz-target": "Kinesis_20131202.PutRecord", "x-amz-date": "20270101T000000Z",
          authorization: "AWS4-HMAC-SHA256 Credential=local/20270101/" + process.env.AWS_REGION + "/kinesis/aws4_request, SignedHeaders=host, Signature=0" },
        body: JSON.stringify({ StreamName: "s", PartitionKey: "k", Data: "" }),
      }).then(() => process.exit(${its}));`);
    const flags = ["--json", "--max-throttled=0", `--endpoint=${broker.endpoint}`];

    const { code, stdout, stderr } = await launch(
      ["observe", "s", ...flags, "--", process.execPath, program, "--json"],
      { AWS_ENDPOINT_URL_KINESIS: "http://127.0.0.1:9" },
    ).ended;

    expect(JSON.parse(stdout)).toMatchObject({
      accepted: 1,
      exit: { code: its },
      threshold: { passed: its === 0 },
    });
    expect(stderr).toContain("from the program");
    expect(code).toBe(ours);
  });

  it("watches until it is stopped, if given no command", async () => {
    const { kinesis, begin } = await lab({ streams: { s: 1 } });
    const { child, output, ended } = begin("observe s --max-throttled 0");
    await vi.waitFor(() => expect(output.stderr).toContain("Watching s"), PATIENTLY);
    await kinesis.putRecord({ StreamName: "s", PartitionKey: "k", Data: Buffer.from("x") });

    child.kill("SIGINT");

    const { code, stdout } = await ended;
    expect(stdout).toMatch(/^Sustainable: 1,000 records.*\nOffered +1 record.*\nPassed: /s);
    expect(code).toBe(0);
  });
});
