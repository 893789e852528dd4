import { describe, expect } from "vitest";
import { expectRefusal, IN_USE, INVALID, NOT_FOUND } from "./support/errors.ts";
import { ACCOUNT, it } from "./support/fixtures.ts";
import { HeldTimers } from "./support/held-timers.ts";
import {
  drain,
  firstPage,
  KIB,
  MIB,
  ORDERS,
  put,
  putMany,
  register,
  StreamName,
  shardId,
  split,
  startWithOrders,
  texts,
} from "./support/orders.ts";
import { subscribe } from "./support/subscriber.ts";
import { http1, http2, kinesisCall } from "./support/wire.ts";

async function withConsumer(options) {
  const started = await startWithOrders(1, options);
  return { ...started, consumer: await register(started.kinesis) };
}

const countRecords = (events) => events.flatMap((event) => event.Records).length;

describe("SubscribeToShard", () => {
  it("sends the backlog, then each new record as it is written", async () => {
    const { kinesis, consumer } = await withConsumer();
    await put(kinesis, "backlog");
    const events = await subscribe(kinesis, consumer);
    expect((await events.next()).Records).toEqual(await drain(kinesis));

    const { SequenceNumber } = await put(kinesis, "new");

    const event = await events.nextRecords();
    expect(texts(event)).toEqual(["new"]);
    expect(event).toEqual({
      ContinuationSequenceNumber: SequenceNumber,
      MillisBehindLatest: 0,
      Records: event.Records,
    });
  });

  it.for([
    ["TRIM_HORIZON", "abc"],
    ["AT_SEQUENCE_NUMBER", "bc"],
    ["AT_TIMESTAMP", "bc"],
    ["AFTER_SEQUENCE_NUMBER", "c"],
    ["LATEST", "c"],
  ])("starts from %s", async ([Type, expected]) => {
    const { kinesis, clock, consumer } = await withConsumer();
    await put(kinesis, "a");
    clock.advance(1);
    const { SequenceNumber } = await put(kinesis, "b");
    const position = {
      Type,
      ...(Type.endsWith("NUMBER") && { SequenceNumber }),
      ...(Type === "AT_TIMESTAMP" && { Timestamp: new Date(clock.nowMs()) }),
    };

    const events = await subscribe(kinesis, consumer, position);
    await put(kinesis, "c");
    await split(kinesis);

    expect((await events.toTheEnd()).flatMap(texts).join("")).toBe(expected);
  });

  it("refuses a bad position or shard before any frame", async () => {
    const { kinesis, consumer } = await withConsumer();

    await expectRefusal(
      subscribe(kinesis, consumer, { Type: "AT_SEQUENCE_NUMBER" }),
      INVALID,
      /^Must either specify .* AT_SEQUENCE_NUMBER and no StartingSequenceNumber\.$/,
    );
    await expectRefusal(
      subscribe(kinesis, consumer, { Type: "LATEST" }, shardId(9)),
      NOT_FOUND,
      `Could not find shard ${shardId(9)} in stream ${ORDERS}.`,
    );
  });

  it("sends idle events whose rising numbers resume with nothing lost or repeated", async () => {
    const { kinesis, clock, consumer } = await withConsumer();
    const numbers = [(await put(kinesis, "seen")).SequenceNumber];
    const events = await subscribe(kinesis, consumer, { Type: "LATEST" });

    for (let idle = 0; idle < 3; idle++) {
      clock.advance({ seconds: 5 });
      const event = await events.next();
      expect(event.Records).toEqual([]);
      expect(BigInt(event.ContinuationSequenceNumber)).toBeGreaterThan(BigInt(numbers.at(-1)));
      numbers.push(event.ContinuationSequenceNumber);
    }

    await put(kinesis, "unseen");
    for (const Type of ["AFTER_SEQUENCE_NUMBER", "AT_SEQUENCE_NUMBER"]) {
      const resumed = await subscribe(kinesis, await register(kinesis, Type), {
        Type,
        SequenceNumber: numbers.at(-1),
      });
      expect(texts(await resumed.next())).toEqual(["unseen"]);
    }
  });

  it("keeps a client from timing out while the clock is frozen", async () => {
    const timers = new HeldTimers();
    const { kinesis, consumer } = await withConsumer(timers.given());
    const events = await subscribe(kinesis, consumer);

    await timers.pass(5_000);
    const { Records, ContinuationSequenceNumber: SequenceNumber } = await events.next();

    expect(Records).toEqual([]);
    await put(kinesis, "first");
    const from = {
      ShardIteratorType: "AFTER_SEQUENCE_NUMBER",
      StartingSequenceNumber: SequenceNumber,
    };
    expect(texts(await firstPage(kinesis, from))).toEqual(["first"]);
  });

  it("does not say that a subscriber has caught up while a record waits for its budget", async () => {
    const timers = new HeldTimers();
    const { kinesis, clock, consumer } = await withConsumer(timers.given({ throttle: true }));
    for (let n = 0; n < 3; n++) {
      await put(kinesis, "x".repeat(MIB - 1));
      clock.advance({ seconds: 10 });
    }
    const events = await subscribe(kinesis, consumer);
    expect(countRecords([await events.next(), await events.next()])).toBe(2);

    await timers.pass(5_000);

    const idle = await events.next();
    expect([idle.Records.length, idle.MillisBehindLatest]).toEqual([0, 10_000]);
  });

  it("ends cleanly after five minutes", async () => {
    const { kinesis, clock, consumer } = await withConsumer();
    const events = await subscribe(kinesis, consumer);

    clock.advance({ seconds: 299 });
    await put(kinesis, "in time");
    expect(texts(await events.nextRecords())).toEqual(["in time"]);
    clock.advance({ seconds: 1 });
    await put(kinesis, "too late");

    expect(await events.nextRecords()).toBeUndefined();
  });

  it("refuses a second call for five seconds, then lets it take over", async () => {
    const { kinesis, clock, consumer } = await withConsumer();
    const first = await subscribe(kinesis, consumer);

    clock.advance(4999);
    await expectRefusal(
      subscribe(kinesis, consumer),
      IN_USE,
      `Another active subscription exists for this consumer: ${ACCOUNT}:orders:${shardId(0)}:billing`,
    );
    clock.advance(1);
    const second = await subscribe(kinesis, consumer);
    await put(kinesis, "x");

    expect(await first.nextRecords()).toBeUndefined();
    expect(texts(await second.nextRecords())).toEqual(["x"]);
  });

  it("still counts those five seconds after the first connection has closed", async () => {
    const { broker, kinesis, consumer } = await withConsumer();
    const input = {
      ConsumerARN: consumer,
      ShardId: shardId(0),
      StartingPosition: { Type: "LATEST" },
    };
    const { stream } = await http1(broker.endpoint)(kinesisCall("SubscribeToShard", input));

    stream.destroy();
    await put(kinesis, "x");

    await expectRefusal(subscribe(kinesis, consumer), IN_USE);
  });

  it("ends a closed shard with its children and no continuation number", async () => {
    const { kinesis, consumer, clock } = await withConsumer();
    await put(kinesis, "last");
    await split(kinesis);
    clock.advance({ seconds: 12 });

    const all = await (await subscribe(kinesis, consumer)).toTheEnd();

    const final = all.pop();
    expect(final).toEqual({
      Records: [],
      MillisBehindLatest: 12_000,
      ChildShards: (await firstPage(kinesis, { ShardIteratorType: "LATEST" })).ChildShards,
    });
    expect(all.flatMap(texts)).toEqual(["last"]);
    for (const event of all) expect(Object.keys(event)).not.toContain("ChildShards");
  });

  it("ends when its shard closes", async () => {
    const { kinesis, consumer } = await withConsumer();
    const events = await subscribe(kinesis, consumer);
    await put(kinesis, "last");
    await split(kinesis);

    const all = await events.toTheEnd();

    expect(all.flatMap(texts)).toEqual(["last"]);
    expect(all.at(-1).ChildShards).toHaveLength(2);
  });

  it("is refused to a consumer that never existed", async () => {
    const { kinesis, consumer } = await withConsumer();

    await expectRefusal(
      subscribe(kinesis, consumer.replace("billing", "nobody")),
      NOT_FOUND,
      "Consumer nobody under stream: orders, account 000000000000 not found.",
    );
  });

  it("goes on after the consumer is deregistered, and fails once the stream is deleted", async () => {
    const { kinesis, consumer } = await withConsumer();
    const events = await subscribe(kinesis, consumer);

    await kinesis.deregisterStreamConsumer({ ConsumerARN: consumer });
    await put(kinesis, "still");
    expect(texts(await events.nextRecords())).toEqual(["still"]);

    await kinesis.deleteStream({ StreamName });
    await expect(events.nextRecords()).rejects.toMatchObject({ name: NOT_FOUND });
  });

  it("gives each consumer 2 MiB/s of its own, apart from the pollers'", async () => {
    const { kinesis, clock, consumer } = await withConsumer({ throttle: true });
    for (let second = 0; second < 6; second++) {
      await putMany(kinesis, 4, 256 * KIB);
      clock.advance({ seconds: 1 });
    }
    await firstPage(kinesis);
    const subscribers = [
      await subscribe(kinesis, consumer),
      await subscribe(kinesis, await register(kinesis, "other")),
    ];
    const take = async (events, count) => {
      const taken = [];
      while (countRecords(taken) < count) taken.push(await events.nextRecords());
    };

    for (const events of subscribers) await take(events, 8);
    clock.advance({ seconds: 1 });
    for (const events of subscribers) await take(events, 8);
    // Ending them shows that no more had been sent.
    await kinesis.deleteStream({ StreamName, EnforceConsumerDeletion: true });

    for (const events of subscribers) {
      await expect(events.nextRecords()).rejects.toMatchObject({ name: NOT_FOUND });
    }
  });

  it.for([http1, http2])(
    "holds back from a subscriber that stops reading, over $name",
    async (transport) => {
      const { broker, kinesis, clock, consumer } = await withConsumer();
      const input = {
        ConsumerARN: consumer,
        ShardId: shardId(0),
        StartingPosition: { Type: "LATEST" },
      };
      const { stream } = await transport(broker.endpoint)(kinesisCall("SubscribeToShard", input));
      for (let call = 0; call < 10; call++) await putMany(kinesis, 16, 256 * KIB);
      clock.advance({ minutes: 5 });

      let receivedBytes = 0;
      for await (const chunk of stream) receivedBytes += chunk.length;

      // What the system's socket buffers took, of the 53 MiB that 40 MiB make in base64.
      expect(receivedBytes).toBeGreaterThan(256 * KIB);
      expect(receivedBytes).toBeLessThan(20 * MIB);
    },
  );
});
