import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { type BrokerProcess, serve } from "../support/broker-process.ts";
import { temporaryFolder } from "../support/fixtures.ts";
import { createChannel, keysIn, linesIn, objectsIn, put } from "./support.ts";

function advance({ endpoint }: BrokerProcess, advanceMs: number) {
  return fetch(`${endpoint}/_millrace/clock`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ advanceMs }),
  });
}

async function storedBroker() {
  const [data, buckets] = [await temporaryFolder(), await temporaryFolder()];
  const flags = ["--data", data, "--buckets", buckets, "--stream", "orders", "--no-throttle"];
  return { boot: () => serve(flags), buckets, lake: join(buckets, "lake") };
}

describe("after kill -9", () => {
  it("every record is delivered once, wherever in a batch the kill lands", async () => {
    const { boot, buckets, lake } = await storedBroker();
    let broker = await boot();
    await createChannel(broker.kinesis, { storage: { CompressionType: "GZIP" } });
    // Node 20's first `fetch` never settles if a kill closes its connection at once.
    await advance(broker, 0);
    const written: string[] = [];
    for (const delayMs of [0, 10, 25, 50, 100]) {
      const labels = Array.from({ length: 400 }, (_, n) => `${delayMs}-${n}`);
      written.push(...labels);
      await put(
        broker.kinesis,
        labels.map((label) => label.padEnd(10_000)),
      );
      const cut = advance(broker, 300_000).catch(() => {});
      await sleep(delayMs);
      await broker.stop("SIGKILL");
      await cut;
      broker = await boot();
    }
    await advance(broker, 300_000);
    const text = objectsIn(lake).map((object) => gunzipSync(object));
    expect(text.join("").trim().split(/\s+/).sort()).toEqual(written.sort());
    expect(keysIn(join(buckets, ".staging"))).toEqual([]);
  });

  it("a batch that was committed but not yet in place appears, even in a cleared bucket", async () => {
    const { boot, lake } = await storedBroker();
    const first = await boot();
    const { id } = await createChannel(first.kinesis, { storage: { OutputKeyTemplate: "part" } });
    const obstacle = join(lake, `part-0000000001-${id}`);
    await mkdir(obstacle, { recursive: true });
    await put(first.kinesis, ["a"]);
    await advance(first, 300_000);
    await first.stop("SIGKILL");
    expect(keysIn(lake)).toEqual([]);

    await rm(lake, { recursive: true });
    await advance(await boot(), 300_000);
    expect(linesIn(lake)).toEqual(["a"]);
  });

  it("an object that was taken away does not come back, and waiting records do", async () => {
    const { boot, lake } = await storedBroker();
    const first = await boot();
    await createChannel(first.kinesis);
    await put(first.kinesis, ["taken"]);
    await advance(first, 300_000);
    await put(first.kinesis, ["waiting"]);
    await first.stop("SIGKILL");
    await rm(lake, { recursive: true });

    await advance(await boot(), 300_000);
    expect(linesIn(lake)).toEqual(["waiting"]);
  });
});
