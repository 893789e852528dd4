import { describe, expect, it } from "vitest";
import { observing, repeat } from "./observing.ts";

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
