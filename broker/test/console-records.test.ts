import { gzipSync } from "node:zlib";
import fc from "fast-check";
import type { Broker } from "millrace";
import { unpack } from "msgpackr";
import { describe, expect, it } from "vitest";
import { encodeAggregate } from "../../common/src/aggregate.ts";
import { nodeRuntime, withRuntime } from "../../common/src/node-runtime.ts";
import type { Runtime } from "../../common/src/runtime.ts";
import { arnOf, start, temporaryFolder } from "../../compat-tests/support/fixtures.ts";
import type { RecordPage } from "../src/admin/console/messages.ts";
import { iteratorAtStart, putMany } from "./support/observers.ts";

async function browse(
  { endpoint }: Broker,
  query: object = {},
  subject = "shard" in query ? "records" : "search",
) {
  const search = new URLSearchParams({ stream: arnOf("orders"), ...query });
  const response = await fetch(`${endpoint}/_millrace/console/${subject}?${search}`);
  if (!response.ok) throw new Error((await response.json()).message);
  return unpack(Buffer.from(await response.arrayBuffer()));
}

const keysOf = ({ records }: RecordPage) => records.map(({ parts }) => parts[0].partitionKey);
const numbered = (length: number) => Array.from({ length }, (_, n) => `${n}`);

describe("browsing records", () => {
  it("lists the newest fifty of a stream, however they are spread over shards", async () => {
    const { broker } = await start({ streams: { orders: 70 } });
    broker.clock.freeze();
    const writes = fc.array(fc.nat(200), { maxLength: 90, size: "max" });
    const property = fc.asyncProperty(writes, fc.constantFrom(3, 200), async (keys, spread) => {
      await broker.reset({ stream: "orders" });
      const written = [];
      for (const key of keys) {
        // Records that arrive in the same millisecond are in order too.
        broker.clock.advance(Number(key % 7 === 0));
        const [put] = await broker.put("orders", [{ partitionKey: `${key % spread}`, data: "" }]);
        written.unshift(put.sequenceNumber);
      }
      const { records }: RecordPage = await browse(broker);
      expect(records.map(({ sequenceNumber }) => sequenceNumber)).toEqual(written.slice(0, 50));
    });
    await fc.assert(property, { seed: 1, numRuns: 8 });
  });

  it("still knows which are newest after a restart", async () => {
    const options = { dataDir: await temporaryFolder(), streams: { orders: 8 } };
    const { broker, kinesis } = await start(options);
    for (const key of numbered(12)) {
      broker.clock.advance(1);
      await putMany(kinesis, [key]);
    }
    await broker.close();
    expect(keysOf(await browse((await start(options)).broker))).toEqual(numbered(12).reverse());
  });

  it.each([9, 300_000])("pages both ways through records of %i bytes", async (sizeBytes) => {
    const { broker, kinesis } = await start({ streams: { orders: 1 }, throttle: false });
    for (let n = 0; n < 60; n += 20)
      await putMany(kinesis, numbered(60).slice(n, n + 20), sizeBytes);
    const { span } = await browse(broker, { shard: 0 });
    const [backwards, forwards] = [[], []];
    while (backwards.length < 60) {
      backwards.push(
        ...keysOf(await browse(broker, { shard: 0, before: span.end - backwards.length })),
      );
    }
    while (forwards.length < 60) {
      forwards.unshift(
        ...keysOf(await browse(broker, { shard: 0, from: span.start + forwards.length })),
      );
    }
    expect(backwards).toEqual(numbered(60).reverse());
    expect(forwards).toEqual(backwards);
  });

  it("spends none of the read budget, and hides what has expired", async () => {
    const { broker, kinesis } = await start({ streams: { orders: 1 } });
    broker.clock.freeze();
    await putMany(kinesis, ["k"], 1_000_000);
    for (let n = 0; n < 6; n++) {
      expect(keysOf(await browse(broker))).toEqual(["k"]);
      await browse(broker, { shard: 0, position: 1 }, "record");
    }
    const ShardIterator = await iteratorAtStart(kinesis);
    expect((await kinesis.getRecords({ ShardIterator })).Records).toHaveLength(1);

    broker.clock.advance({ hours: 25 });
    expect(keysOf(await browse(broker))).toEqual([]);
    await expect(browse(broker, { shard: 0, position: 1 }, "record")).rejects.toThrow("expired");
  });

  it("unpacks an aggregate, in part for a list and whole on its own", async () => {
    const { broker, kinesis } = await start({ streams: { orders: 1 } });
    const Data = encodeAggregate(
      numbered(5).map((partitionKey) => ({ partitionKey, data: "x".repeat(600) })),
    );
    await kinesis.putRecord({ StreamName: "orders", PartitionKey: "k", Data });
    await kinesis.putRecord({
      StreamName: "orders",
      PartitionKey: "cut",
      Data: Data.subarray(0, 99),
    });

    const [damaged, listed] = (await browse(broker)).records;
    const whole = await browse(broker, { shard: 0, position: listed.position }, "record");
    expect(damaged).toMatchObject({ packs: undefined, damage: expect.any(String) });
    expect([listed.packs, listed.parts.length, listed.parts[0].data.length]).toEqual([5, 3, 512]);
    expect([whole.parts.length, whole.parts[4].data.length]).toEqual([5, 600]);
  });

  it("says what is wrong with a query", async () => {
    const { broker } = await start({ streams: { orders: 1 } });
    await expect(browse(broker, { stream: "other" })).rejects.toThrow("The stream is gone.");
    await expect(browse(broker, { shard: 0, before: "x" })).rejects.toThrow("whole number");
  });
});

describe("searching records", () => {
  it("finds by key, text and time, inside aggregates and gzip too", async () => {
    const { broker } = await start({ streams: { orders: 4 } });
    broker.clock.freeze();
    const nowMs = broker.clock.nowMs();
    const packed = [
      { partitionKey: "c", data: "tea" },
      { partitionKey: "a", data: Buffer.from("café au lait") },
    ];
    await broker.put("orders", [
      { partitionKey: "a", data: "café noir", arrivalTimeMs: nowMs - 3 },
      { partitionKey: "b", data: gzipSync("café crème"), arrivalTimeMs: nowMs - 2 },
      { partitionKey: "c", data: encodeAggregate(packed), arrivalTimeMs: nowMs - 1 },
      { partitionKey: "ab", data: "water" },
    ]);
    const found = async (query) =>
      (await browse(broker, query)).records.flatMap(({ parts }) =>
        parts.map(({ data }) => `${data}`),
      );

    expect(await found({ text: "café" })).toEqual(["café au lait", "café crème", "café noir"]);
    expect(await found({ key: "a" })).toEqual(["café au lait", "café noir"]);
    expect(await found({ key: "a", text: "noir" })).toEqual(["café noir"]);
    expect(await found({ fromMs: nowMs - 2, toMs: nowMs - 2 })).toEqual(["café crème"]);
  });

  it("stops at a bound, and goes on from there without missing or repeating a record", async () => {
    const { broker } = await start({ streams: { orders: 5 } });
    broker.clock.freeze();
    const records = numbered(45_000).map((n) => ({
      partitionKey: n,
      data: n % 1_000 ? "" : "hit",
    }));
    await broker.put("orders", records);

    const pages = [await browse(broker, { text: "hit" })];
    while (pages.at(-1).next)
      pages.push(await browse(broker, { text: "hit", mark: pages.at(-1).next }));

    expect(pages.map(({ scanned }) => scanned)).toEqual([20_000, 20_000, 5_000]);
    expect(pages.flatMap(keysOf).sort((a, b) => a - b)).toEqual(
      numbered(45).map((n) => `${n * 1_000}`),
    );
  });

  it("leaves gzip that would unpack past the bound as it is, and counts the attempt", async () => {
    const { broker } = await start({ streams: { orders: 1 } });
    const data = gzipSync(Buffer.alloc(17 * 2 ** 20));
    await broker.put("orders", Array(3).fill({ partitionKey: "k", data }));

    expect(await browse(broker)).toMatchObject({
      records: [{ parts: [{ isGzip: false, sizeBytes: data.length }] }],
      scanned: 1,
    });
  });

  it("finds the same when it has to give way after every record", async () => {
    const runtime = nodeRuntime(undefined, (error) => void Promise.reject(error));
    let [elapsedMs, turns] = [0, 0];
    const slow: Runtime = {
      ...runtime,
      monotonicMs: () => (elapsedMs += 1_000),
      defer(task) {
        turns += 1;
        return runtime.defer(task);
      },
    };
    const { broker } = await start(withRuntime({ streams: { orders: 3 } }, slow));
    const records = numbered(30).map((n) => ({ partitionKey: n, data: n % 2 ? "" : "hit" }));
    for (const record of records) await broker.put("orders", [record]);
    turns = 0;

    const page = await browse(broker, { text: "hit" });

    expect(keysOf(page)).toEqual(numbered(15).map((n) => `${28 - 2 * n}`));
    expect(page.scanned).toBe(30);
    expect(turns).toBeGreaterThanOrEqual(29);
  });
});

describe("the console's page", () => {
  it("comes with all that it loads, and under a policy that allows nothing else", async () => {
    const { broker } = await start();
    const page = await fetch(broker.endpoint);
    expect(page.headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; script-src 'self';/,
    );
    const paths = Array.from(
      (await page.text()).matchAll(/(?:href|src)="(.*?)"/g),
      ([, path]) => path,
    );
    const replies = await Promise.all(paths.map((path) => fetch(`${broker.endpoint}${path}`)));
    expect(replies.map(({ headers }) => headers.get("content-type")?.split(";")[0])).toEqual([
      "image/svg+xml",
      "text/css",
      "text/javascript",
    ]);
  });
});
