import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { encodeAggregate } from "../../common/src/aggregate.ts";
import { start, temporaryFolder } from "../../compat-tests/support/fixtures.ts";
import { Placement } from "../src/export/placement.ts";
import { lab } from "./command.ts";

const texts = (records) => records.map(({ data }) => data.toString());

describe("millrace export and import", () => {
  it("keep keys, bytes, placement and each key's order, through a reshard", async () => {
    const { broker, kinesis, millrace, pipe } = await lab({ streams: { from: 1, to: 2 } });
    const odd = ["", " ", "\ufeff\r\n\0\u009b\u2028", Buffer.from([0xff, 0])].map((each) =>
      Buffer.from(each),
    );
    await broker.put(
      "from",
      odd.map((data) => ({ partitionKey: "b", data })),
    );
    const moved = (data) => ({ partitionKey: "e", data, explicitHashKey: "0" });
    await broker.put("from", [moved("before")]);
    await kinesis.updateShardCount({
      StreamName: "from",
      TargetShardCount: 2,
      ScalingType: "UNIFORM_SCALING",
    });
    const packed = ["one", "two"].map((data) => ({ partitionKey: "b", data }));
    await broker.put("from", [
      { partitionKey: "b", data: encodeAggregate(packed) },
      { partitionKey: "😀 c", data: "placed", explicitHashKey: "0" },
      { partitionKey: "d", data: "placed too", explicitHashKey: "0" },
      moved("after"),
    ]);

    const exported = await millrace("export from");
    const imported = await pipe(gzipSync(exported.stdout), "import to -");

    expect([exported.stderr, imported.code]).toEqual(["Exported 10 records.\n", 0]);
    const all = await broker.records("to");
    const [before, after] = all.filter(({ partitionKey }) => partitionKey === "e");
    expect([texts([before, after]), after.shardId]).toEqual([["before", "after"], before.shardId]);
    const records = all.filter(({ partitionKey }) => partitionKey !== "e");
    const inShard = (index) => records.filter(({ shardId }) => shardId.endsWith(`${index}`));
    expect(
      inShard(0)
        .map(({ partitionKey }) => partitionKey)
        .sort(),
    ).toEqual(["d", "😀 c"]);
    expect(inShard(1).map(({ data }) => data)).toEqual([
      ...odd,
      Buffer.from("one"),
      Buffer.from("two"),
    ]);
  });
});

describe("an exported record's hash key", () => {
  const HALF = 2n ** 127n;
  const shard = (shardId, start, end, parentShardIds, isOpen = false) => ({
    shardId,
    range: { start, end: end - 1n },
    parentShardIds,
    isOpen,
  });
  // The key "b" hashes to the upper half.
  const placed = (shards, ...shardIds) => {
    const placement = new Placement(shards);
    return shardIds.map((shardId) => placement.hashKeyFor({ shardId, partitionKey: "b" }));
  };
  const halves = [shard("low", 0n, HALF, ["all"]), shard("high", HALF, 2n * HALF, ["all"])];
  const shards = [
    shard("all", 0n, 2n * HALF, []),
    ...halves,
    shard("again", 0n, 2n * HALF, ["low", "high"], true),
  ];
  const inLowHalf = expect.toSatisfy((hashKey) => BigInt(hashKey) < HALF);

  it("stays the same for a key that a split shows to be placed", () => {
    expect(placed(shards, "all", "low", "low")).toEqual([undefined, undefined, undefined]);
  });

  it("stays the same for a placed key that a merge hides", () => {
    const [before, after] = placed(shards, "low", "again");

    expect([before, after]).toEqual([inLowHalf, before]);
  });

  it("differs for a key that is spread over shards", () => {
    expect(placed(shards, "all", "high", "low", "high")).toEqual([
      undefined,
      undefined,
      inLowHalf,
      undefined,
    ]);
  });
});

describe("a seeded stream", () => {
  const records = { s: [{ partitionKey: "k", data: "seed" }] };

  it.each([[{ stream: "s" }], [undefined]])(
    "has its records again after reset(%j)",
    async (scope) => {
      const { broker } = await start({ streams: { s: 1 }, records });
      await broker.put("s", [{ partitionKey: "k", data: "later" }]);
      expect(texts(await broker.records("s"))).toEqual(["seed", "later"]);

      await broker.reset(scope);

      expect(texts(await broker.records("s"))).toEqual(["seed"]);
    },
  );

  it("is not seeded again when it is found stored", async () => {
    const options = { streams: { s: 2 }, records, dataDir: await temporaryFolder() };
    await (await start(options)).broker.close();

    expect(texts(await (await start(options)).broker.records("s"))).toEqual(["seed"]);
  });

  it.each([
    [{ other: [] }, "no such stream is declared"],
    [{ s: [{ partitionKey: "k", data: "x".repeat(2 ** 20) }] }, "Record 1 for s is larger"],
    [{ s: [{ data: "" }] }, "partitionKey"],
  ])("is refused with the cause (%#)", async (records, message) => {
    await expect(start({ streams: { s: 1 }, records })).rejects.toThrow(message);
  });
});
