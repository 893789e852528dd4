import { lambdaMapping } from "millrace/consumer";
import { describe, expect } from "vitest";
import {
  aggregated,
  byKey,
  it,
  latch,
  numbered,
  StreamName,
  setUp,
  shard,
  sleep,
  until,
} from "./virtual.ts";

const streamArn = "arn:aws:kinesis:us-east-1:000000000000:stream/orders";
const textOf = ({ kinesis }) => Buffer.from(kinesis.data, "base64").toString();
const failing = (...records) => ({
  batchItemFailures: records.map(({ kinesis }) => ({ itemIdentifier: kinesis.sequenceNumber })),
});

/** Runs the handler over records 0 to `count` - 1, and returns each event as a string of digits. */
async function invocations(count, handler, options = {}) {
  const { create, put } = await setUp();
  const numbers = await put(numbered(count));
  const events = [];
  const failures = [];
  const consumer = create();
  const onFailure = (failure) => failures.push(failure);
  const logged = ({ Records }) => handler(Records, events.push(Records.map(textOf).join("")));
  consumer.run(lambdaMapping(logged, { onFailure, ...options }));
  await until(() => consumer.stats().recordsDone === count);
  return { events, failures, numbers, consumer };
}

function throwOn(text) {
  return (records) => {
    if (records.map(textOf).includes(text)) throw new Error("poison");
  };
}

describe("the event", () => {
  it("has exactly AWS's members, and comes with a context", async () => {
    const { broker, create, put } = await setUp();
    broker.clock.freeze();
    const [sequenceNumber] = await put([{ partitionKey: "k1", data: "hi" }]);
    const calls = [];
    create().run(
      lambdaMapping((event, context) => calls.push({ event, context }), { timeoutInSeconds: 60 }),
    );
    await until(() => calls.length === 1);

    expect(calls[0].event).toStrictEqual({
      Records: [
        {
          kinesis: {
            kinesisSchemaVersion: "1.0",
            partitionKey: "k1",
            sequenceNumber,
            data: "aGk=",
            approximateArrivalTimestamp: broker.clock.nowMs() / 1000,
          },
          eventSource: "aws:kinesis",
          eventVersion: "1.0",
          eventID: `${shard(0)}:${sequenceNumber}`,
          eventName: "aws:kinesis:record",
          invokeIdentityArn: "arn:aws:iam::000000000000:role/billing",
          awsRegion: "us-east-1",
          eventSourceARN: streamArn,
        },
      ],
    });
    const { context } = calls[0];
    expect(context.invokedFunctionArn).toBe(
      "arn:aws:lambda:us-east-1:000000000000:function:billing",
    );
    expect(context.getRemainingTimeInMillis()).toBeGreaterThan(20_000);
    expect(context.getRemainingTimeInMillis()).toBeLessThan(60_000);
  });

  it("holds at most batchSize records", async () => {
    expect((await invocations(7, () => {}, { batchSize: 3 })).events).toEqual(["012", "345", "6"]);
  });

  it("holds at most 6 MiB", async () => {
    const { create, put } = await setUp();
    await put(numbered(10, { padTo: 700_000 }));
    const events = [];
    create().run(lambdaMapping((event) => events.push(event)));
    await until(() => events.flatMap(({ Records }) => Records).length === 10);
    expect(events.map(({ Records }) => Records.length)).toEqual([6, 4]);
    expect(JSON.stringify(events[0]).length).toBeLessThan(6 * 2 ** 20);
  });

  it("waits for the batching window to fill it", async () => {
    const { create, put } = await setUp();
    const sizes = [];
    const consumer = create();
    const options = { batchSize: 3, maximumBatchingWindowInSeconds: 300 };
    consumer.run(lambdaMapping(({ Records }) => sizes.push(Records.length), options));
    await put(numbered(1));
    await until(() => consumer.stats().bufferedBytes > 0);
    await put(numbered(2));
    await until(() => sizes.length === 1);
    expect(sizes).toEqual([3]);
  });

  it("has aggregates packed under polling and unpacked under fan-out", async () => {
    const { create, put } = await setUp();
    const aggregate = aggregated(numbered(3, { keys: 1 }));
    await put([aggregate]);
    const got = {};
    for (const mode of ["polling", "fan-out"]) {
      create({ mode, group: mode }).run(
        lambdaMapping(({ Records }) => Object.assign(got, { [mode]: Records })),
      );
    }
    await until(() => Object.keys(got).length === 2);
    expect(got.polling.map(({ kinesis }) => kinesis.data)).toEqual([
      aggregate.data.toString("base64"),
    ]);
    expect(got["fan-out"].map(textOf)).toEqual(["0", "1", "2"]);
  });
});

describe("batchItemFailures", () => {
  it("retries from the lowest record named, successes included", async () => {
    const { events } = await invocations(
      6,
      (records, call) => call === 1 && failing(records[4], records[2]),
    );
    expect(events).toEqual(["012345", "2345"]);
  });

  it.each([null, {}, { batchItemFailures: null }, { batchItemFailures: [] }, "ok"])(
    "takes %j for success",
    async (reply) => {
      expect((await invocations(2, () => reply)).events).toEqual(["01"]);
    },
  );

  it.each([
    [{ itemIdentifier: "" }],
    [{ itemIdentifier: null }],
    [{ id: "1" }],
    [{ itemIdentifier: "7" }],
    [null],
  ])("takes the item %j for a failure of the whole batch", async (item) => {
    const { events } = await invocations(
      2,
      (_, call) => call === 1 && { batchItemFailures: [item] },
    );
    expect(events).toEqual(["01", "01"]);
  });

  it("fails the whole batch if it lists failed items as text", async () => {
    const handler = (records, call) => call === 1 && JSON.stringify(failing(records[1]));
    expect((await invocations(2, handler)).events).toEqual(["01", "01"]);
  });

  it("is ignored when reporting is off", async () => {
    const { events } = await invocations(2, (records) => failing(...records), {
      reportBatchItemFailures: false,
    });
    expect(events).toEqual(["01"]);
  });

  it("chooses where a bisection splits", async () => {
    const handler = (records) => failing(...records.filter((record) => textOf(record) === "4"));
    const options = { bisectBatchOnFunctionError: true, maximumRetryAttempts: 0 };
    const { events, failures } = await invocations(6, handler, options);
    expect(events).toEqual(["012345", "45", "4", "5"]);
    expect(failures).toMatchObject([{ KinesisBatchInfo: { batchSize: 1 } }]);
  });
});

describe("a function that fails", () => {
  it("has its batch discarded to onFailure after maximumRetryAttempts", async () => {
    const options = { batchSize: 3, maximumRetryAttempts: 2 };
    const { events, failures, numbers } = await invocations(4, throwOn("1"), options);
    expect(events).toEqual(["012", "012", "012", "3"]);
    expect(failures).toMatchObject([
      {
        requestContext: { condition: "RetryAttemptsExhausted", approximateInvokeCount: 3 },
        responseContext: { functionError: "Unhandled" },
        KinesisBatchInfo: {
          shardId: shard(0),
          startSequenceNumber: numbers[0],
          endSequenceNumber: numbers[2],
          batchSize: 3,
          streamArn,
        },
      },
    ]);
    expect(JSON.parse(failures[0].payload).Records.map(textOf)).toEqual(["0", "1", "2"]);
  });

  it("is bisected without using up retries", async () => {
    const options = { bisectBatchOnFunctionError: true, maximumRetryAttempts: 1 };
    const { events, failures } = await invocations(8, throwOn("2"), options);
    expect(events).toEqual(["01234567", "0123", "01", "23", "2", "2", "3", "4567"]);
    expect(failures).toHaveLength(1);
  });

  it("is retried after its timeout", async () => {
    const { events, consumer } = await invocations(1, (_, call) => call === 1 && latch(), {
      timeoutInSeconds: 1,
    });
    expect(events).toEqual(["0", "0"]);
    expect(consumer.heard.retry[0].error.name).toBe("TimeoutError");
  });

  it("is retried until its records pass maximumRecordAgeInSeconds by the service's clock", async () => {
    const { broker, create, put } = await setUp();
    await put(numbered(2));
    const failures = [];
    const consumer = create();
    const options = {
      maximumRecordAgeInSeconds: 600,
      onFailure: (failure) => failures.push(failure),
    };
    consumer.run(lambdaMapping(({ Records }) => throwOn("0")(Records), options));
    await until(() => consumer.heard.retry.length >= 2);
    expect(failures).toEqual([]);
    broker.clock.advance({ minutes: 11 });
    await until(() => failures.length === 1);
    expect(failures).toMatchObject([
      { requestContext: { condition: "RecordAgeExceeded" }, KinesisBatchInfo: { batchSize: 2 } },
    ]);
  });

  it("is given up on when its records expire, and not before", async () => {
    const { broker, kinesis, create, put } = await setUp();
    await put(numbered(1));
    const consumer = create();
    consumer.run(lambdaMapping(({ Records }) => throwOn("0")(Records)));
    await until(() => consumer.heard.retry.length > 0);
    await kinesis.increaseStreamRetentionPeriod({ StreamName, RetentionPeriodHours: 48 });
    broker.clock.advance({ hours: 25 });
    const retries = consumer.heard.retry.length;
    await until(() => consumer.heard.retry.length >= retries + 2);
    expect(consumer.heard.deadLetter).toEqual([]);
    broker.clock.advance({ hours: 24 });
    await until(() => consumer.heard.deadLetter.length === 1);
    expect(consumer.heard.retry.length).toBeLessThanOrEqual(retries + 3);
  });

  it("never gets a record that is too large for an event", async () => {
    const { kinesis, create, put } = await setUp();
    await kinesis.updateMaxRecordSize({ StreamARN: streamArn, MaxRecordSizeInKiB: 10_240 });
    const [, large] = await put(
      ["0", Buffer.alloc(5 * 2 ** 20), "2"].map((data) => ({ partitionKey: "k", data })),
    );
    const [seen, failures] = [[], []];
    const onFailure = (failure) => failures.push(failure);
    create().run(lambdaMapping(({ Records }) => seen.push(...Records.map(textOf)), { onFailure }));
    await until(() => seen.length === 2);
    expect(seen).toEqual(["0", "2"]);
    expect(failures).toMatchObject([
      {
        requestContext: { condition: "MaximumPayloadSizeExceeded", approximateInvokeCount: 0 },
        KinesisBatchInfo: { startSequenceNumber: large, batchSize: 1 },
      },
    ]);
  });

  it("halts the shard if onFailure throws", async () => {
    const { create, put, checkpointOf } = await setUp();
    await put(numbered(1));
    const onFailure = () => Promise.reject(new Error("the queue is down"));
    const mapping = lambdaMapping(({ Records }) => throwOn("0")(Records), {
      maximumRetryAttempts: 0,
      onFailure,
    });
    await expect(create().run(mapping)).rejects.toThrow(/halted .* the queue is down/);
    expect(await checkpointOf(0)).toBeUndefined();
  });
});

describe("a mapping", () => {
  it("gives a handler one call at a time, over all shards and mappings", async () => {
    const { create, put } = await setUp({ shards: 4 });
    await put(numbered(80));
    let [inHand, most, handled] = [0, 0, 0];
    async function handler({ Records }) {
      most = Math.max(most, ++inHand);
      await sleep(2);
      inHand--;
      handled += Records.length;
    }
    for (const group of ["a", "b"]) {
      create({ group }).run(lambdaMapping(handler, { batchSize: 5, parallelizationFactor: 2 }));
    }
    await until(() => handled === 160);
    expect(most).toBe(1);
  });

  it.each([
    [2, [expect.stringContaining("singleKey")]],
    [1, []],
  ])("warns of parallel batches of aggregates that mix keys (%i)", async (keys, warnings) => {
    const { create, put } = await setUp();
    await put([aggregated(numbered(4, { keys }))]);
    const consumer = create();
    consumer.run(lambdaMapping(async () => {}, { parallelizationFactor: 4 }));
    await until(() => consumer.stats().recordsDone === 1);
    expect(consumer.heard.warning.map(({ message }) => message)).toEqual(warnings);
  });

  it.each([
    [{ MaximumRetryAttempts: 0 }, 'Did you mean "maximumRetryAttempts"?'],
    [{ FunctionResponseTypes: [] }, "Use reportBatchItemFailures"],
    [{ filterCriteria: { filters: [] } }, 'Did you mean "Filters"?'],
    [{ tumblingWindowInSeconds: 60, parallelizationFactor: 2 }, "a parallelization factor of 1"],
  ])("refuses %j", (options, message) => {
    expect(() => lambdaMapping(() => {}, options)).toThrow(message);
  });

  it("takes a library's promise from a handler that could also call back", async () => {
    const { create, put } = await setUp();
    await put(numbered(1));
    const consumer = create();
    // biome-ignore lint/suspicious/noThenProperty: it stands for a promise that is not the built-in one
    consumer.run(lambdaMapping((_event, _context, _callback) => ({ then: (done) => done() })));
    await until(() => consumer.stats().recordsDone === 1);
    expect(consumer.heard.retry).toEqual([]);
  });

  it("runs parallelizationFactor batches at a time, in order per key", async () => {
    const { create, put } = await setUp();
    await put(numbered(120));
    const allStarted = latch();
    const seen = [];
    let calls = 0;
    async function handler({ Records }) {
      if (++calls === 3) allStarted.open();
      await allStarted;
      seen.push(...Records.map((record) => ({ ...record.kinesis, data: textOf(record) })));
    }
    create().run(
      lambdaMapping(handler, { parallelizationFactor: 3, batchSize: 10, maxConcurrentCalls: 3 }),
    );
    await until(() => seen.length === 120);
    expect(byKey(seen)).toEqual(byKey(numbered(120)));
  });

  it("refuses settings outside AWS's ranges", () => {
    const refused = [
      { batchSize: 10_001 },
      { maximumRecordAgeInSeconds: 59 },
      { parallelizationFactor: 11 },
    ];
    for (const options of refused) {
      expect(() => lambdaMapping(() => {}, options)).toThrow(`${Object.keys(options)} must be`);
    }
  });
});
