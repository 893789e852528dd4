import { expect, it, onTestFinished } from "vitest";
import { nodeRuntime } from "../../common/src/node-runtime.ts";
import { Engine } from "../src/engine.ts";
import { settingsFrom } from "../src/options.ts";
import { Queue } from "../src/services/kinesis/readers/queues/queue.ts";
import { LIVE } from "../src/services/kinesis/readers/queues/subqueues.ts";
import { DEFAULT_ACCOUNT_ID } from "../src/services/kinesis/resources/arn.ts";
import { append, route, singleEntry } from "../src/services/kinesis/streams/records/writes.ts";

it("reports a queue's figures as time passes, with nobody receiving", async () => {
  const settings = settingsFrom({});
  const engine = new Engine(settings, nodeRuntime(1, settings.onError));
  onTestFinished(() => engine.close());
  const { catalogue, clock, environment, region } = engine;
  clock.freeze();
  const account = catalogue.account({ accountId: DEFAULT_ACCOUNT_ID, region });
  const stream = catalogue.createStream(
    account,
    { name: "s", mode: "ON_DEMAND", shardCount: 2 },
    0,
  );
  const queue = Queue.create(stream, {
    name: "q",
    start: { type: "LATEST" },
    settings: { visibilitySec: 30, maxReceives: 2 },
    tags: [],
  });
  const writeToEachShard = (count: number) => {
    for (const { range } of stream.shards.open) {
      const entry = {
        PartitionKey: "k",
        ExplicitHashKey: `${range.start}`,
        Data: Buffer.from("x"),
      };
      for (let written = 0; written < count; written++) {
        const write = route(stream, singleEntry(entry), () => "");
        append(stream, write);
      }
    }
    return environment.store.durable();
  };
  const receive = (limit: number) =>
    queue.receivers.receive(
      { subqueue: LIVE, limit, visibilitySec: undefined },
      1_000,
      new AbortController().signal,
    );

  expect(queue.figures()).toEqual({ backlog: 0, inFlight: 0, deadLetters: 0, oldestAgeMs: 0 });
  await writeToEachShard(5);
  await receive(4);
  expect(queue.figures()).toEqual({ backlog: 6, inFlight: 4, deadLetters: 0, oldestAgeMs: 0 });
  clock.advance({ seconds: 30 });
  expect(queue.figures()).toEqual({
    backlog: 10,
    inFlight: 0,
    deadLetters: 0,
    oldestAgeMs: 30_000,
  });
  await receive(3);
  clock.advance({ seconds: 30 });
  await writeToEachShard(1);
  expect(queue.figures()).toEqual({ backlog: 9, inFlight: 0, deadLetters: 3, oldestAgeMs: 60_000 });
  clock.advance({ hours: 23, minutes: 59 });
  expect(queue.figures()).toEqual({
    backlog: 2,
    inFlight: 0,
    deadLetters: 0,
    oldestAgeMs: 86_340_000,
  });
});
