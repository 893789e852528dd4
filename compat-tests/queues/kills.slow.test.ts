import { describe, expect, it } from "vitest";
import { serve } from "../support/broker-process.ts";
import { start, temporaryFolder } from "../support/fixtures.ts";
import {
  createQueue,
  createStream,
  deadAfter,
  numbered,
  put,
  queueAt,
  queueInput,
  texts,
} from "./support.ts";

async function serveQueue(flags: string[], maxReceives: number) {
  const broker = await serve(flags);
  await createStream(broker.kinesis);
  const QueueAttributes = { VisibilityTimeoutSeconds: 600, ...deadAfter(maxReceives) };
  return { broker, queue: await createQueue(broker.kinesis, { ...queueInput(), QueueAttributes }) };
}

describe("after kill -9", () => {
  it("holds, counts, handles and dead letters are as they were", async () => {
    const dataDir = await temporaryFolder();
    const { broker, queue } = await serveQueue(["--data", dataDir], 2);
    const deliver = async (text: string, VisibilityTimeoutSeconds?: number) => {
      await put(broker.kinesis, text);
      return queue.receive({ VisibilityTimeoutSeconds });
    };
    await queue.acknowledge(await deliver("acknowledged"));
    await deliver("abandoned");
    const held = await deliver("held");
    await deliver("dead", 0);
    await queue.receive({ VisibilityTimeoutSeconds: 0 });
    await put(broker.kinesis, "waiting");
    const described = await queue.describe();

    await broker.stop("SIGKILL");
    const restarted = await start({ dataDir });
    const again = queueAt(restarted.kinesis, queue.QueueARN);

    expect(await again.describe()).toEqual(described);
    expect(texts(await again.receive({ VisibilityTimeoutSeconds: 3_600 }))).toEqual(["waiting"]);
    expect(await again.receiveDead()).toMatchObject([{ PartitionKey: "dead", ReceiveCount: 3 }]);
    await again.acknowledge(held);
    restarted.broker.clock.advance({ seconds: 600 });
    expect(await again.receive()).toMatchObject([{ PartitionKey: "abandoned", ReceiveCount: 2 }]);
  });

  it("amid busy workers, no acknowledged record returns and every other does", async () => {
    const dataDir = await temporaryFolder();
    const { broker, queue } = await serveQueue(["--data", dataDir, "--no-throttle"], 6);
    const sent = numbered(2_000);
    await put(broker.kinesis, ...sent);
    const offered = new Set<string>();
    const confirmed = new Set<string>();
    const failures: unknown[] = [];
    const work = async (): Promise<never> => {
      while (true) {
        const done = (await queue.receive()).slice(0, 7);
        for (const text of texts(done)) offered.add(text);
        failures.push(...((await queue.acknowledge(done)).Failed as unknown[]));
        for (const text of texts(done)) confirmed.add(text);
        if (confirmed.size >= 500) broker.child.kill("SIGKILL");
      }
    };

    await Promise.allSettled(Array.from({ length: 8 }, work));
    await broker.stop("SIGKILL");
    const restarted = await start({ dataDir });
    restarted.broker.clock.advance({ seconds: 600 });
    const returned = texts(await queueAt(restarted.kinesis, queue.QueueARN).receiveAll());

    expect(failures).toEqual([]);
    expect(confirmed.size).toBeGreaterThanOrEqual(500);
    expect(returned.filter((text) => confirmed.has(text))).toEqual([]);
    // An acknowledgement that got no answer may or may not have landed.
    const unoffered = (all: string[]) => all.filter((text) => !offered.has(text));
    expect(unoffered(returned)).toEqual(unoffered(sent));
  });
});
