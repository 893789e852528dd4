import fc from "fast-check";
import { DecodeError, ShardHaltedError } from "millrace/consumer";
import { describe, expect } from "vitest";
import {
  aggregated,
  byKey,
  collect,
  it,
  latch,
  numbered,
  numberOf,
  numbersOf,
  range,
  setUp,
  shard,
  sleep,
  sorted,
  until,
} from "./virtual.ts";

const QUICKLY = { maxRetries: 2, retryDelayMs: 1 };

function failOn(...poison) {
  return (given) => {
    if (numbersOf([given].flat()).some((number) => poison.includes(number)))
      throw new Error("poison");
  };
}

describe("a handler that throws", () => {
  it("is given the same record again, and no later one meanwhile", async () => {
    const { start, put } = await setUp();
    await put(numbered(3));
    const tried = [];
    const eachRecord = (record) => {
      if ([2, 3].includes(tried.push(numberOf(record)))) throw new Error("flaky");
    };
    const { seen, heard } = start({}, { ...QUICKLY, eachRecord });
    await until(() => seen.length === 3);
    expect(tried).toEqual([0, 1, 1, 1, 2]);
    expect(heard.retry.map(({ attempts }) => attempts)).toEqual([1, 2]);
  });

  it("ends the run if nobody listens for a halt, with the checkpoint just before the record", async () => {
    const { start, put, checkpointOf } = await setUp();
    const numbers = await put(numbered(5));
    const { running } = start({}, { ...QUICKLY, eachRecord: failOn(2) });
    const error = await running.catch((thrown) => thrown);

    expect(error).toBeInstanceOf(ShardHaltedError);
    expect(error.message).toBe(`${shard(0)} halted at record ${numbers[2]}: poison`);
    expect(await checkpointOf(0)).toEqual({ sequenceNumber: numbers[1] });
  });

  it("halts only its own shard for a listener, until it is resumed", async () => {
    const { start, put } = await setUp({ shards: 2 });
    await put(numbered(40));
    let eachRecord = failOn(0);
    const consumer = start({}, { ...QUICKLY, eachRecord: (record) => eachRecord(record) });
    const halts = collect(consumer, "halt");
    await until(() => halts.length === 1 && consumer.heard.checkpoint.length > 0);
    const { shardId } = halts[0];
    expect(consumer.seen.filter((record) => record.shardId === shardId)).toEqual([]);
    expect(consumer.stats().shards.find((held) => held.shardId === shardId).state).toBe("halted");

    eachRecord = () => {};
    consumer.resume(shardId);
    await until(() => consumer.seen.length === 40);
    expect(byKey(consumer.seen)).toEqual(byKey(numbered(40)));
  });

  it("passes a dead letter only once its callback has returned", async () => {
    const { start, put, checkpointOf } = await setUp();
    const numbers = await put(numbered(3));
    const stored = latch();
    const letters = [];
    const deadLetter = (letter) => letters.push(letter) && stored;
    const consumer = start({}, { ...QUICKLY, eachRecord: failOn(1), deadLetter });
    await until(() => letters.length === 1);
    await sleep(250);
    expect(letters).toMatchObject([{ attempts: 3, record: { sequenceNumber: numbers[1] } }]);
    expect(numbersOf(consumer.seen)).toEqual([0]);
    expect(await checkpointOf(0)).toEqual({ sequenceNumber: numbers[0] });

    stored.open();
    await until(() => consumer.seen.length === 2);
    expect(consumer.stats()).toMatchObject({ deadLetters: 1, retries: 2 });
  });

  it("halts if the dead-letter callback throws too", async () => {
    const { start, put, checkpointOf } = await setUp();
    await put(numbered(2));
    const deadLetter = () => Promise.reject(new Error("the queue is down"));
    const { running } = start({}, { ...QUICKLY, eachRecord: failOn(0), deadLetter });
    await expect(running).rejects.toThrow(/halted .*: the queue is down/);
    expect(await checkpointOf(0)).toBeUndefined();
  });

  it("is not retried through a stop, and its record is kept for the next run", async () => {
    const { start, put, checkpointOf } = await setUp();
    const numbers = await put(numbered(3));
    const consumer = start(
      {},
      { maxRetries: Infinity, retryDelayMs: 30_000, eachRecord: failOn(1) },
    );
    await until(() => consumer.heard.retry.length === 1);
    await consumer.stop();
    expect(consumer.heard.warning).toEqual([]);
    expect(await checkpointOf(0)).toEqual({ sequenceNumber: numbers[0] });
  });
});

describe("a batch that throws", () => {
  it("is retried whole, then halved down to the record at fault", async () => {
    const { create, put } = await setUp();
    await put(numbered(8));
    const calls = [];
    const dead = [];
    const consumer = create();
    consumer.run({
      maxRetries: 1,
      retryDelayMs: 1,
      eachBatch: (records) => calls.push(numbersOf(records).join("")) && failOn(2)(records),
      deadLetter: ({ record }) => dead.push(numberOf(record)),
    });
    await until(() => consumer.stats().recordsDone === 8);
    expect(calls).toEqual(["01234567", "01234567", "0123", "01", "23", "2", "2", "3", "4567"]);
    expect(dead).toEqual([2]);
  });

  it("is retried only from after the record that it marked done", async () => {
    const { create, put } = await setUp();
    await put(numbered(5));
    const calls = [];
    create().run({
      ...QUICKLY,
      eachBatch(records, { markDone }) {
        if (calls.push(numbersOf(records)) > 1) return;
        markDone(records[2]);
        throw new Error("flaky");
      },
    });
    await until(() => calls.length === 2);
    expect(calls).toEqual([range(0, 5), [3, 4]]);
  });

  it("may mark a record that is done already, but not one of its own making", async () => {
    const { create, put } = await setUp();
    await put(numbered(3));
    const consumer = create();
    consumer.run({
      eachBatch(records, { markDone }) {
        for (const record of records.slice(0, 2).toReversed()) markDone(record);
        markDone({ ...records.at(-1) });
      },
    });
    await until(() => consumer.heard.retry.length > 0);
    const [{ records, error }] = consumer.heard.retry;
    expect(numbersOf(records)).toEqual([2]);
    expect(error.message).toMatch(/the batch's own records/);
    await consumer.stop();
  });

  it("goes on if its work marks records done after it has thrown", async () => {
    const { create, put } = await setUp();
    await put(numbered(20));
    const handled = [];
    let hasThrown = false;
    const consumer = create();
    consumer.run({
      concurrency: 2,
      batchSize: 5,
      eachBatch(records, { markDone }) {
        if (hasThrown) return handled.push(...records);
        hasThrown = true;
        void sleep(20).then(() => markDone(records.at(-1)));
        throw new Error("flaky");
      },
    });
    await until(() => consumer.stats().recordsDone === 20);
    expect(byKey(handled)).toEqual(byKey(numbered(20)));
  });

  it("leaves every record either handled once, in order, or dead-lettered", async () => {
    const { create, put } = await setUp();
    const records = numbered(60, { keys: 5 });
    await put([...records.slice(0, 20), aggregated(records.slice(20, 50)), ...records.slice(50)]);
    let runs = 0;
    const property = fc.asyncProperty(
      fc.uniqueArray(fc.nat(59), { maxLength: 8 }),
      fc.integer({ min: 1, max: 70 }),
      fc.integer({ min: 1, max: 4 }),
      async (poison, batchSize, concurrency) => {
        const handled = [];
        const dead = [];
        const consumer = create({ group: `group-${runs++}` });
        consumer.run({
          batchSize,
          concurrency,
          maxRetries: 0,
          eachBatch: (batch) => failOn(...poison)(batch) ?? handled.push(...batch),
          deadLetter: ({ record }) => dead.push(numberOf(record)),
        });
        await until(() => consumer.stats().recordsDone === 60);
        await consumer.stop();
        expect(sorted(dead)).toEqual(sorted(poison));
        expect(byKey(handled)).toEqual(byKey(records.filter((r) => !poison.includes(numberOf(r)))));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

describe.each([
  ["decode", (data) => JSON.parse(data)],
  ["an async decode", async (data) => JSON.parse(await sleep(5, data))],
])("%s", (_, decode) => {
  it("gives for await values, and ends it at a bad payload", async () => {
    const { create, put, checkpointOf } = await setUp();
    const numbers = await put(["[1]", "{oops"].map((data) => ({ partitionKey: "k", data })));
    const records = create({ decode })[Symbol.asyncIterator]();
    expect((await records.next()).value.value).toEqual([1]);
    await expect(records.next()).rejects.toThrow(/halted .* could not be decoded/);
    expect(await checkpointOf(0)).toEqual({ sequenceNumber: numbers[0] });
  });

  it.each(["eachRecord", "eachBatch"])(
    "gives %s values, and dead-letters a bad payload unretried",
    async (form) => {
      const { create, put } = await setUp();
      await put(['{"n":1}', "{oops", '{"n":3}'].map((data) => ({ partitionKey: "k", data })));
      const values = [];
      const letters = [];
      const consumer = create({ decode });
      consumer.run({
        [form]: (given) => values.push(...[given].flat().map(({ value }) => value)),
        deadLetter: (letter) => letters.push(letter),
      });
      await until(() => consumer.stats().recordsDone === 3);

      expect(values).toEqual([{ n: 1 }, { n: 3 }]);
      expect(letters).toMatchObject([
        { error: expect.any(DecodeError), record: { data: Buffer.from("{oops") } },
      ]);
      expect(consumer.heard.retry).toEqual([]);
    },
  );
});

describe("a handler that hangs", () => {
  it("is aborted at handlerTimeoutMs and tried again, even if it then returns", async () => {
    const { create, put } = await setUp();
    await put(numbered(1));
    const signals = [];
    const consumer = create();
    consumer.run({
      ...QUICKLY,
      handlerTimeoutMs: 50,
      eachRecord: (_, { signal }) =>
        signals.push(signal) === 1 && new Promise((done) => signal.addEventListener("abort", done)),
    });
    await until(() => consumer.stats().recordsDone === 1);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
    expect(consumer.heard.retry[0].error.name).toBe("TimeoutError");
  });

  it("is reported after six lease terms without progress", async () => {
    const { start, put } = await setUp();
    await put(numbered(1));
    const { heard } = start({ leaseMs: 200, drainMs: 0 }, { eachRecord: () => latch() });
    await until(() => heard.warning.length > 0);
    expect(heard.warning[0].message).toMatch(
      /No record of shardId-0+ has been finished for \d+ ms/,
    );
  });

  it("holds up a stop for drainMs only, and its record is not counted as done", async () => {
    const { start, put, checkpointOf } = await setUp();
    const numbers = await put(numbered(3));
    const signals = [];
    const eachRecord = (record, { signal }) =>
      numberOf(record) === 1 && signals.push(signal) && latch();
    const consumer = start({ drainMs: 50 }, { eachRecord });
    await until(() => signals.length === 1);
    await consumer.stop();

    expect(signals[0].aborted).toBe(true);
    expect(consumer.heard.warning[0].message).toMatch(/did not return within drainMs/);
    expect(await checkpointOf(0)).toEqual({ sequenceNumber: numbers[0] });
  });
});

describe("a listener that throws", () => {
  it("ends the run with its error, and the shards are released", async () => {
    const { start, put } = await setUp();
    await put(numbered(1));
    const consumer = start().on("checkpoint", () => failOn(0)({ data: "0" }));
    await expect(consumer.running).rejects.toThrow("poison");
    expect(consumer.heard.release).toEqual([{ shardId: shard(0), reason: "stop" }]);
  });
});
