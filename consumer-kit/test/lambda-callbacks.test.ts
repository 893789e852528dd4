// These handlers use Node's own timers and thread pool, so they run in real time.
import { gunzip, gzipSync } from "node:zlib";
import { lambdaMapping } from "millrace/consumer";
import { describe, expect, it, vi } from "vitest";
import { numbered, setUp, until } from "./harness.ts";

describe("a mapping", () => {
  it("waits for a handler that calls back", async () => {
    const { create, put } = await setUp();
    await put(numbered(1));
    const errors = [new Error("first"), null];
    const consumer = create();
    consumer.run(
      lambdaMapping((_event, _context, callback) => void setTimeout(callback, 5, errors.shift())),
    );
    await until(() => consumer.stats().recordsDone === 1);
    expect(consumer.heard.retry.map(({ error }) => error.message)).toEqual(["first"]);
  });

  const hidden =
    (inner) =>
    (...args) =>
      inner(...args);
  const fail = (done) => () => done(new Error("later"));
  it.each([
    ["from a timer", hidden((_, __, callback) => void setTimeout(fail(callback), 20))],
    [
      "after a promise",
      hidden(
        (_, __, callback) => void Promise.resolve().then(() => setTimeout(fail(callback), 20)),
      ),
    ],
    [
      "from the thread pool",
      hidden((_, __, callback) => gunzip(gzipSync(Buffer.alloc(1e7)), fail(callback))),
    ],
    ["through its context", (_, context) => void setTimeout(fail(context.fail), 20)],
  ])("hears a failure %s, whatever parameters the handler shows", async (_, handler) => {
    const { create, put } = await setUp();
    await put(numbered(1));
    const consumer = create();
    consumer.run(lambdaMapping(handler, { maximumRetryAttempts: 0 }));
    await until(() => consumer.stats().recordsDone === 1);
    expect(consumer.heard.deadLetter.map(({ error }) => error.message)).toEqual(["later"]);
  });

  it("ends the call of a handler that never calls back when its work has ended", async () => {
    const { create, put } = await setUp();
    await put(numbered(2));
    const steps = [];
    const handler = vi.fn(() => {
      steps.push("call");
      setTimeout(() => steps.push("timer"), 20);
    });
    const consumer = create();
    consumer.run(lambdaMapping(handler, { batchSize: 1 }));
    await until(() => consumer.stats().recordsDone === 2);
    expect(steps).toEqual(["call", "timer", "call", "timer"]);
  });
});
