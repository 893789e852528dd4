import { expect, it } from "vitest";
import { start, temporaryFolder } from "../support/fixtures.ts";
import {
  createQueue,
  deadAfter,
  numbered,
  put,
  queueAt,
  queueInput,
  StreamARN,
  startWithQueue,
  startWithStream,
  texts,
} from "./support.ts";

it("finishes a pending change after a restart", async () => {
  const options = { dataDir: await temporaryFolder(), delays: { updateMs: 60_000 } };
  const { broker, kinesis, queue } = await startWithQueue(undefined, options);
  await kinesis.updateQueue({ QueueARN: queue.QueueARN, QueueAttributes: deadAfter(9) });
  await broker.close();

  const restarted = await start(options);
  const again = queueAt(restarted.kinesis, queue.QueueARN);

  expect((await again.describe())?.QueueStatus).toBe("UPDATING");
  restarted.broker.clock.advance({ minutes: 1 });
  expect(await again.describe()).toMatchObject({
    QueueStatus: "ACTIVE",
    QueueAttributes: deadAfter(9),
  });
});

it("delivers each record once while a full store refuses the writes beside it", async () => {
  const { kinesis } = await startWithStream({ memoryLimitMiB: 16 });
  const sent = numbered(205);
  await put(kinesis, ...sent);
  const queue = await createQueue(kinesis, queueInput("work", { Type: "TRIM_HORIZON" }));
  const write = () =>
    kinesis.putRecord({ StreamARN, PartitionKey: "filler", Data: Buffer.from("x") });
  await kinesis.createStream({ StreamName: "ballast", ShardCount: 1 });
  const ballast = { StreamName: "ballast", PartitionKey: "k", Data: Buffer.alloc(1_000_000) };
  await Promise.allSettled(Array.from({ length: 18 }, () => kinesis.putRecord(ballast)));

  const replies = await Promise.all(
    Array.from({ length: 21 }, async () => {
      const [records] = await Promise.all([
        queue.receive(),
        expect(write()).rejects.toThrow(/limit of 16 MiB/),
      ]);
      return records;
    }),
  );

  expect(texts(replies.flat())).toEqual(sent);
});
