// Two workers share a stream through a split and a poison record, and checkpoint to SQLite.
import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Kinesis } from "@aws-sdk/client-kinesis";
import { startBroker } from "millrace";
import { createConsumer, listCheckpoints, sqliteStore } from "millrace/consumer";
import { createProducer } from "millrace/producer";

const ORDERS = 200;

const broker = await startBroker({ streams: { orders: 2 } });
const { clientConfig } = broker;
const producer = createProducer({ stream: "orders", clientConfig });
const sendOrders = (from, count) =>
  producer.sendAll(
    Array.from({ length: count }, (_, index) => ({
      partitionKey: `customer-${index % 20}`,
      data: JSON.stringify({ id: from + index }),
    })),
  );

await producer.send({ partitionKey: "customer-7", data: "not JSON" });
await sendOrders(0, ORDERS / 2);
const kinesis = new Kinesis(clientConfig);
const NewStartingHashKey = String(2n ** 126n);
await kinesis.splitShard({
  StreamName: "orders",
  ShardToSplit: "shardId-000000000000",
  NewStartingHashKey,
});
await sendOrders(ORDERS / 2, ORDERS / 2);
await producer.close();

const folder = await mkdtemp(join(tmpdir(), "millrace-example-"));
const store = await sqliteStore(join(folder, "leases.db"));
const group = { stream: "orders", group: "billing", store, clientConfig };
const billed = [];

const workers = ["first", "second"].map((workerName) =>
  createConsumer({ ...group, from: "trim-horizon", workerName, decode: (data) => JSON.parse(data) })
    .on("acquire", ({ shardId }) => console.log(`${workerName} took ${shardId}`))
    .on("release", ({ shardId, reason }) =>
      console.log(`${workerName} left ${shardId}: ${reason}`),
    ),
);
const runs = workers.map((worker) =>
  worker.run({
    eachRecord: ({ value }) => billed.push(value.id),
    deadLetter: ({ record, error }) => console.log(`Set aside "${record.data}": ${error.name}`),
  }),
);
// It waits for the whole group, whichever worker holds each shard.
await workers[0].caughtUp();
await Promise.all(workers.map((worker) => worker.stop()));
await Promise.all(runs);

assert.equal(new Set(billed).size, ORDERS);
console.table(await listCheckpoints(group), ["shardId", "state", "checkpointedAt"]);
await store.close();
await broker.close();
await rm(folder, { recursive: true });
