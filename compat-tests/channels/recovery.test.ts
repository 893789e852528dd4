import { rm, writeFile } from "node:fs/promises";
import { describe, expect, it } from "vitest";
import { temporaryFolder } from "../support/fixtures.ts";
import { HeldTimers } from "../support/held-timers.ts";
import { createChannel, linesIn, put, reshard, startWithStream } from "./support.ts";

describe("a bucket that cannot be written", () => {
  it("is reported once, and gets its records when mended, even after they expired", async () => {
    const failures: unknown[] = [];
    const timers = new HeldTimers();
    const { broker, kinesis, pass, lake } = await startWithStream(
      timers.given({
        bucketsDir: await temporaryFolder(),
        onError: (error) => failures.push(error),
      }),
    );
    await writeFile(lake, "a file in place of the bucket");
    await createChannel(kinesis);
    await put(kinesis, ["a"], "key");
    await expect(pass(300)).rejects.toThrow(/archive cannot.*lake/);
    await put(kinesis, ["b"], "key");
    await reshard(kinesis, 8);
    broker.clock.advance({ days: 2 });
    // Long enough for a sweep of the expired shards and for a second try.
    await timers.pass(1_200);
    await expect(broker.delivered()).rejects.toThrow(/archive cannot.*lake/);
    expect(failures).toMatchObject([{ message: expect.stringMatching(/archive cannot.*lake/) }]);

    await rm(lake);
    await timers.pass(1_000);
    // Unlike `delivered`, this waits without trying again.
    await fetch(`${broker.endpoint}/_millrace/clock`, { method: "POST", body: '{"advanceMs":0}' });
    expect(linesIn(lake)).toEqual(["a", "b"]);
  });
});
