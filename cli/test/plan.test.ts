import { describe, expect, it } from "vitest";
import { hashKeyOf } from "../../common/src/hash-key.ts";
import { readSample } from "../src/lab/workload/sample.ts";
import { fileOf, run } from "./command.ts";
import { planned } from "./workloads.ts";

const times = (length, make) => Array.from({ length }, (_, index) => make(index));

describe("millrace plan", () => {
  it.each([
    ["--rate 4000 --size 100", 4, 5, "write-records"],
    ["--rate 1024 --size 1KB --headroom 0", 2, 2, "write-records"],
    ["--rate 512 --size 8KB", 4, 5, "write-bytes"],
    ["--rate 512 --size 8KB --consumers 5", 10, 13, "read-bytes"],
    ["--rate 512 --size 8KB --readers 5 --fan-out", 4, 5, "write-bytes"],
    ["--rate 2000 --poll 20s", 4, 5, "read-page"],
    ["--rate 0.5 --size 10", 1, 1, "write-records"],
  ])("sizes %s", async (flags, minimumShards, shards, limitedBy) => {
    expect(await planned(flags)).toMatchObject({ minimumShards, shards, limitedBy });
  });

  it("leads with the rate that can be sustained, and exits by the gate", async () => {
    const flags = "--rate 512 --size 8KB --consumers 5 --shards 9 --max-throttled 0%";

    const { code, stdout } = await run(["plan", ...flags.split(" ")]);

    expect(stdout).toMatch(/^Sustainable: 460 records\/s .* its read limit of 2 MiB\/s\.\n/);
    expect(stdout).toContain("Use 13 shards");
    expect(stdout).toContain("With enhanced fan-out, 5 shards would do.");
    // On 10 shards the readers would be within the limit, but would collide.
    expect(stdout).toContain("The fewest shards that pass the gate: 29, of equal width.");
    expect(stdout).toMatch(/\nFailed: [\d.]+% of the reads would be refused.* 0% is allowed\.\n$/);
    expect(code).toBe(2);
  });

  it("checks every shard's read limit", async () => {
    const plan = await planned("--rate 3000 --size 1KB --consumers 4 --keys zipf:1.2");

    expect(plan.spread.advice.hotShards).toMatchObject([
      { load: expect.closeTo(1.546), limit: "read-bytes" },
    ]);
  });

  it("rounds no whole number of shards up", async () => {
    const { findings } = await planned("--rate 4000 --keys zipf --shards 2");

    expect(findings[0]).toContain("this load fills 4 shards");
  });

  it.each([
    ["--readers 5", 2000, "write-records"],
    ["--readers 6", 0, "read-calls"],
    ["--poll 100ms", 0, "read-calls"],
    ["--readers 6 --fan-out", 2000, "write-records"],
    ["--poll 20s", 1000, "read-page"],
    ["--poll 20s --size 2KB", 512, "read-page"],
  ])("with %s, two shards sustain %i records/s", async (flags, recordsPerSecond, limit) => {
    const { sustainable } = await planned(`--shards 2 --rate 100 ${flags}`);

    expect(sustainable).toMatchObject({ recordsPerSecond, limit });
  });

  it.each([
    ["--readers 2", 204],
    ["--readers 2 --poll 400ms", undefined],
    ["--readers 2 --fan-out", undefined],
    ["--readers 1", undefined],
  ])("with %s, says that readers collide above %s records/s", async (flags, rate) => {
    const { sustainable } = await planned(`--shards 1 --rate 1 --size 2KB ${flags}`);

    expect(sustainable).toEqual(
      expect.objectContaining({ recordsPerSecond: 512, readersCollideAbove: rate }),
    );
  });

  it("takes no burst for capacity", async () => {
    const plan = await planned("--rate 500..4000 --duration 6s --shards 2");

    expect(plan.sustainable).toMatchObject({ recordsPerSecond: 2000, limit: "write-records" });
  });
});

describe("the prediction", () => {
  it("spends a shard's burst, and earns it back in quiet time", async () => {
    const { predicted } = await planned("--shards 1 --profile 3000:2s,0:500ms,3000:1s");

    // 1,000 in hand and 2,000 more, then 500 earned and 1,000 more.
    expect(predicted).toMatchObject({ offered: 9000, accepted: 4500, throttled: 4500 });
  });

  it("does not lose a short spike in a long day", async () => {
    const { predicted } = await planned("--shards 1 --profile 10:12h,5000:1s,10:12h");

    expect(predicted.throttled).toBe(3000);
  });

  it("follows a retrying producer's backlog up and down", async () => {
    const { predicted } = await planned("--shards 1 --profile 3000:5s,0:20s --retry");

    expect(predicted.retry).toEqual({ maxBacklog: 9000, maxDelayMs: 9000, dropped: 0 });
    const backlogAt = (ms) => predicted.timeline.find(({ startMs }) => startMs === ms).retry;
    expect(backlogAt(10_000).maxBacklog).toBe(3990);
    expect(backlogAt(14_000).maxBacklog).toBe(0);
  });

  it("drops what a producer cannot deliver in time, and holds it until then", async () => {
    const { predicted } = await planned("--shards 1 --rate 3000 --duration 1m --retry-for 10s");

    // The shard takes its burst and 70 seconds' worth.
    expect(predicted).toMatchObject({ accepted: 71_000, retry: { maxDelayMs: 10_000 } });
    expect(predicted.retry.maxBacklog).toBe(30_000);
  });

  it("shows readers falling behind, unless they use fan-out", async () => {
    const flags = "--shards 1 --rate 512 --size 2KB --duration 1m --readers 3 --max-read-lag 5m";

    const [polling, fanOut] = [await planned(flags), await planned(`${flags} --fan-out`)];

    // They get two thirds of what is written, and collisions add to the wait.
    expect(polling.predicted.maxReadLagMs).toBeGreaterThan(31_000);
    expect(fanOut.predicted.maxReadLagMs).toBe(0);
    expect([polling.threshold.passed, fanOut.threshold.passed]).toEqual([false, true]);
  });

  it("adds what a reader's pages leave behind to its lag", async () => {
    const { predicted } = await planned("--shards 1 --rate 1000 --poll 20s --duration 1m");

    // It gets half of what is written, so a minute's records take it another minute.
    expect(predicted.maxReadLagMs).toBe(80_000);
  });

  it.each([
    ["--rate 1000 --poll 20s", "than one read returns, so the readers fall behind"],
    ["--rate 164 --size 2KB --readers 3", "at 2 MiB/s. Poll once in 600 ms, or"],
    ["--rate 256 --size 2KB --readers 3", "Add shards until they read at most 30% of that"],
  ])("says what the readers would meet with %s", async (flags, finding) => {
    const { findings } = await planned(`--shards 1 ${flags}`);

    expect(findings).toContainEqual(expect.stringContaining(finding));
  });

  it("does not blame the readers for records that a shard refuses", async () => {
    const { findings } = await planned("--shards 1 --rate 20k");

    expect(findings.join()).not.toContain("read");
  });

  it("doubles a busy on-demand stream every 15 minutes", async () => {
    const { predicted, findings } = await planned("--on-demand --rate 12k --duration 1h");

    expect([...new Set(predicted.timeline.map(({ openShards }) => openShards))]).toEqual([
      4, 8, 16, 32,
    ]);
    expect(predicted.throttled / 900 / (8_000 + 4_000)).toBeCloseTo(1);
    expect(findings[0]).toContain("grows faster than the stream scales");
  });

  it("finds a replay's bursts, though its mean fits", async () => {
    const lines = [...times(1_500, () => '{"k":"a","t":0.001}'), '{"k":"a","t":60}'];
    const sample = await fileOf(lines.join("\n"));

    const plan = await planned(
      `--shards 1 --sample ${sample} --key-field k --time-field t --time-unit s --max-throttled 1%`,
    );

    expect(plan.predicted).toMatchObject({ offered: 1501, throttled: 500 });
    expect(plan.threshold.passed).toBe(false);
  });
});

describe("the gate", () => {
  it.each([
    ["--rate 1000 --max-throttled 0%", true],
    ["--rate 1001 --max-throttled 0%", false],
    ["--rate 0..1001 --max-throttled 0%", false],
    ["--rate 1250 --duration 1s --max-throttled 20%", true],
    ["--rate 1250 --duration 1s --max-throttled 19.99%", false],
    ["--rate 1100 --retry --max-throttled 0%", false],
    ["--profile 3000:2s,100:1m --retry --max-throttled 0%", true],
    ["--rate 5000 --size 20 --aggregate --max-throttled 0%", true],
    ["--rate 10 --readers 6 --max-throttled 0%", false],
    ["--rate 10 --readers 5 --max-throttled 0% --max-load 80%", true],
    ["--rate 10 --readers 6 --max-load 80%", false],
    ["--rate 200 --size 2KB --readers 2 --max-throttled 0% --max-read-lag 1s", true],
    ["--rate 384 --size 2KB --readers 2 --max-throttled 10%", false],
    ["--rate 384 --size 2KB --readers 2 --max-read-lag 3s", false],
    ["--rate 384 --size 2KB --readers 2 --poll 400ms --max-throttled 0%", true],
    ["--rate 800 --max-load 80%", true],
    ["--rate 801 --max-load 80%", false],
    ["--rate 10 --poll 2s --max-read-lag 1s", false],
    ["--rate 1000 --poll 10s --duration 1m --max-read-lag 5m", true],
    ["--rate 1000 --poll 20s --duration 1m --max-read-lag 5m", false],
    ["--on-demand --rate 300 --duration 1h --max-load 80%", true],
    ["--on-demand --rate 3000 --duration 1h --max-load 80%", false],
    ["--on-demand --rate 1100 --duration 1h --retry-for 1h --max-load 80%", false],
  ])("on one shard, with %s, passes: %s", async (flags, passed) => {
    expect((await planned(`--shards 1 ${flags}`)).threshold.passed).toBe(passed);
  });
});

describe("the fewest shards", () => {
  it.each([
    ["--rate 4000 --max-throttled 0%", 4],
    ["--rate 4001 --max-throttled 0%", 5],
    ["--rate 10k --max-throttled 21%", 8],
    ["--rate 4000 --max-load 50%", 8],
    ["--rate 1 --max-throttled 0%", 1],
    ["--rate 10M --max-throttled 0%", 10_000],
    ["--profile 9000:5s,500:1m --retry-for 10s --max-throttled 0%", 3],
  ])("for %s are %i", async (flags, shards) => {
    expect((await planned(flags)).fewest).toMatchObject({ shards, equalShards: shards });
  });

  it("are split to suit uneven keys, so that each holds no more than is allowed", async () => {
    const { fewest } = await planned("--rate 6000 --keys zipf --key-count 500 --max-load 90%");

    const weights = times(500, (index) => 1 / (index + 1));
    const total = weights.reduce((sum, weight) => sum + weight);
    const rates = times(fewest.shards, () => 0);
    weights.forEach((weight, index) => {
      const hashKey = hashKeyOf(`key-${index + 1}`);
      rates[fewest.splitPoints.filter((point) => point <= hashKey).length] +=
        (6000 * weight) / total;
    });
    expect(Math.max(...rates)).toBeLessThanOrEqual(900);
    expect(fewest.shards).toBeLessThanOrEqual(9);
    expect(fewest.equalShards).toBeGreaterThan(50);
  });

  it("do not exist beside a key that no shard can take", async () => {
    const { fewest, findings } = await planned("--rate 2000 --keys hot --max-throttled 1%");

    expect(fewest).toBeUndefined();
    expect(findings.at(-1)).toBe("No layout of up to 10,000 shards would pass the gate.");
  });
});

describe("a file of keys", () => {
  const flags = "--rate 2400 --size 10 --shards 2";

  // The MD5 of "a" starts 0c, of "b" 92, and of "é" 66.
  it.each([
    ["plain", "a\na\nb\né\n", ""],
    ["with a byte-order mark and Windows line ends", "\ufeffa\r\na\r\nb\r\né", ""],
    ["with blank lines and stray spaces", "\n a\ra \t\n \nb\n\né\n\n", ""],
    ["as a column", '1,"a"\n2,"a"\n3,"b"\n4,"é"', " --key-field 2"],
  ])("is spread over the shards, %s", async (_, content, more) => {
    const { spread } = await planned(`${flags} --keys-file ${await fileOf(content)}${more}`);

    expect(spread.shards).toMatchObject([
      { keys: 2, recordsPerSecond: 1800, heaviestKey: { key: "a", share: 0.5 } },
      { keys: 1, recordsPerSecond: 600, heaviestKey: { key: "b" } },
    ]);
    expect(spread.advice.hotKeys).toEqual([{ key: "a", share: 0.5, load: 1.2 }]);
  });

  it.each([
    ["\n\n", "There are no keys in"],
    [`a\n\n${"k".repeat(257)}`, /Line 3 of .*: A partition key has 1 to 256/],
    ['{"id":1,"tenant":"acme"}\n{"id":2,"tenant":"acme"}', /like JSON Lines.*--key-field/],
    ['1,"acme"\n2,"acme"', /like rows of a table.*--key-field.*--format lines/],
    ['"acme"\n"acme"', "like quoted text"],
    ["  60 acme\n   4 zeta", "like counts beside keys"],
  ])("is refused if it holds no keys (%#)", async (content, message) => {
    await expect(planned(`${flags} --keys-file ${await fileOf(content)}`)).rejects.toThrow(message);
  });

  it("may hold anything with --format lines", async () => {
    const file = await fileOf("a,1\na,1\nb,2");

    const { spread } = await planned(`${flags} --keys-file ${file} --format lines`);

    expect(spread.advice.hotKeys).toMatchObject([{ key: "a,1" }]);
  });
});

describe("a sample", () => {
  it("points out keys that only look alike", async () => {
    const { summary } = await readSample(await fileOf("k\nacme\nzeta\nACME"), { keyField: "k" });

    expect(summary).toMatch(/with 3 keys.* count apart: "acme", "ACME"\.$/);
  });

  it.each([
    ["--rate 100", [expect.stringContaining("2 records is small for 4 shards")]],
    ["--time-field t --time-unit s", []],
  ])("that is small earns a warning only if it is repeated (%s)", async (flags, warnings) => {
    const sample = await fileOf("k,t\na,1\nb,2");

    const plan = await planned(`--shards 4 --sample ${sample} --key-field k ${flags}`);

    expect(plan.warnings).toEqual(warnings);
  });

  it("takes a size as a data frame saves it, but not one that may be in thousands", async () => {
    const read = async (size) =>
      readSample(await fileOf(`k,b\na,${size}`), { keyField: "k", sizeField: "b" });

    expect((await read("120.0")).size.to).toBe(120);
    expect((await read("1.20E+02")).size.to).toBe(120);
    await expect(read("1.000")).rejects.toThrow("whole number of bytes");
  });

  it("counts a tenant with large records as such, and says what it understood", async () => {
    const lines = times(100, (id) =>
      JSON.stringify({ tenant: id === 0 ? "b" : "a", note: "n".repeat(id === 0 ? 204_775 : 75) }),
    );
    const args = "plan --rate 1000 --shards 2 --sample - --key-field tenant --json".split(" ");

    const { stdout, stderr } = await run(args, lines.join("\n"));

    expect(stderr).toContain(
      'Read standard input, as JSON Lines: 100 records of 2.1 KiB on average, with 2 keys. The heaviest, "b", has 1% of the records and 95.4% of the bytes.',
    );
    expect(JSON.parse(stdout).sustainable).toMatchObject({
      recordsPerSecond: 512,
      limit: "write-bytes",
      shardId: "shardId-000000000001",
    });
  });
});
