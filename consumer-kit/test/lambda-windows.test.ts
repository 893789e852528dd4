import { lambdaMapping } from "millrace/consumer";
import { describe, expect } from "vitest";
import { it, MODES, setUp, shard, until } from "./virtual.ts";

/** The clock stands one second into a minute. The handler's state is the letters that it has seen. */
async function setUpWindows() {
  const { broker, create, put, ...rest } = await setUp();
  broker.clock.freeze();
  broker.clock.advance(61_000 - (broker.clock.nowMs() % 60_000));
  const startMs = broker.clock.nowMs() - 1_000;
  const finals = [];
  return {
    ...rest,
    startMs,
    finals,
    closed: () => finals.map(({ state }) => state.letters),
    nextMinute: () => broker.clock.advance({ minutes: 1 }),
    put: (letters) => put([...letters].map((data) => ({ partitionKey: "k", data }))),
    run({ after = () => {}, mode = "polling", ...options } = {}) {
      const consumer = create({ mode });
      async function handler(event) {
        const { Records, state, isFinalInvokeForWindow } = event;
        state.letters =
          (state.letters ?? "") + Records.map(({ kinesis }) => atob(kinesis.data)).join("");
        const reply = after(event) ?? { state };
        if (isFinalInvokeForWindow) finals.push(event);
        return reply;
      }
      consumer.run(lambdaMapping(handler, { tumblingWindowInSeconds: 60, ...options }));
      return consumer;
    },
  };
}

describe("tumbling windows", () => {
  it.each(MODES)("pass state on, and end with a final call, under %s", async (mode) => {
    const { put, nextMinute, run, finals, closed, startMs } = await setUpWindows();
    await put("abc");
    nextMinute();
    await put("d");
    nextMinute();
    run({ batchSize: 2, mode });
    await until(() => finals.length === 2);
    expect(closed()).toEqual(["abc", "d"]);
    const iso = (ms) => new Date(ms).toISOString().replace(".000Z", "Z");
    expect(finals[0]).toStrictEqual({
      Records: [],
      window: { start: iso(startMs), end: iso(startMs + 60_000) },
      state: { letters: "abc" },
      shardId: shard(0),
      eventSourceARN: "arn:aws:kinesis:us-east-1:000000000000:stream/orders",
      isFinalInvokeForWindow: true,
      isWindowTerminatedEarly: false,
    });
  });

  it("checkpoint only after the final call, so a restart loses no state", async () => {
    const { put, nextMinute, run, closed, checkpointOf } = await setUpWindows();
    const [a] = await put("a");
    nextMinute();
    await put("bc");
    const first = run();
    await until(() => first.stats().recordsDone === 3);
    await first.stop();
    expect(await checkpointOf(0)).toEqual({ sequenceNumber: a });

    const [d] = await put("d");
    run();
    nextMinute();
    await until(async () => (await checkpointOf(0)).sequenceNumber === d);
    expect(closed()).toEqual(["a", "bcd"]);
  });

  it("close when the shard ends, and start empty in its children", async () => {
    const { put, split, nextMinute, run, finals, closed } = await setUpWindows();
    await put("ab");
    await split(0);
    await put("c");
    const consumer = run();
    await until(() => consumer.stats().recordsDone === 3);
    expect(closed()).toEqual(["ab"]);
    nextMinute();
    await until(() => finals.length === 2);
    expect(closed()).toEqual(["ab", "c"]);
    expect(finals[1].shardId).not.toBe(shard(0));
  });

  it("keep nothing of a failed call, and retry the final call until it succeeds", async () => {
    const { put, nextMinute, run, closed } = await setUpWindows();
    await put("ab");
    nextMinute();
    let calls = 0;
    function after() {
      if (++calls === 2) return { state: undefined };
      if (calls === 4 || calls === 5) throw new Error("final");
    }
    const consumer = run({ after, batchSize: 1, maximumRetryAttempts: 1 });
    await until(() => closed().length === 1);
    expect(closed()).toEqual(["ab"]);
    expect(consumer.heard.retry.map(({ error }) => error.message)).toEqual([
      expect.stringContaining("must have an object named state"),
      "final",
      "final",
    ]);
  });

  it("end early when the state passes 1 MiB", async () => {
    const { put, nextMinute, run, finals } = await setUpWindows();
    await put("abc");
    nextMinute();
    const after = ({ state }) =>
      state.letters === "ab" ? { state: { ...state, pad: "x".repeat(2 ** 20) } } : undefined;
    run({ after, batchSize: 1 });
    await until(() => finals.length === 2);
    expect(finals.map((event) => [event.state.letters, event.isWindowTerminatedEarly])).toEqual([
      ["ab", true],
      ["c", false],
    ]);
  });
});
