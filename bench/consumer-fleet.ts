// What a large group asks of its store, in DynamoDB's units, on virtual time.
// Arguments: workers and shards.
import { PutRecordsCommand } from "@aws-sdk/client-kinesis";
import { createConsumer, memoryStore, type Store, type StoreEntry } from "millrace/consumer";
import { Link, VirtualBroker, VirtualTime } from "../simulation/src/virtual/index.ts";
import { figure, printHeader, printRow } from "./support/table.ts";

const [workerCount = 250, shardCount = 5_000] = process.argv.slice(2).map(Number);
const JOINING_MS = 10_000;
const BUSY_SECONDS = 4;
/** Attribute names and the version. */
const ITEM_OVERHEAD_BYTES = 30;

const time = new VirtualTime(1);
const broker = new VirtualBroker(time, {
  streams: { bench: shardCount },
  shardLimit: shardCount,
  throttle: false,
  posesAsAws: true,
});
const shared = memoryStore();
/** By second and partition. */
const usage = new Map<string, { reads: number; writes: number }>();

function charge(
  kind: "reads" | "writes",
  partition: string,
  entries: Pick<StoreEntry, "key" | "value">[],
): void {
  const bytes = entries.reduce(
    (sum, { key, value }) =>
      sum + partition.length + key.length + value.length + ITEM_OVERHEAD_BYTES,
    0,
  );
  const slot = `${Math.floor(time.nowMs / 1_000)} ${partition}`;
  const units = usage.get(slot) ?? { reads: 0, writes: 0 };
  units[kind] += Math.max(Math.ceil(bytes / (kind === "reads" ? 4_096 : 1_024)), 1);
  usage.set(slot, units);
}

function metered(link: Link): Store {
  link.latencyMs = 2;
  return {
    ...shared,
    async list(partition) {
      const entries = await link.exchange(() => shared.list(partition));
      charge("reads", partition, entries);
      return entries;
    },
    async get(partition, key) {
      const entry = await link.exchange(() => shared.get(partition, key));
      charge("reads", partition, entry ? [entry] : []);
      return entry;
    },
    put(partition, key, version, value) {
      charge("writes", partition, [{ key, value }]);
      return link.exchange(() => shared.put(partition, key, version, value));
    },
    delete(partition, key, version) {
      charge("writes", partition, []);
      return link.exchange(() => shared.delete(partition, key, version));
    },
  };
}

async function phase(name: string, work: () => Promise<unknown>): Promise<void> {
  usage.clear();
  const startMs = time.nowMs;
  await work();
  await time.sleep(1_000 - (time.nowMs % 1_000));
  const seconds = (time.nowMs - startMs) / 1_000;
  const cells = (["reads", "writes"] as const).flatMap((kind) => {
    const units = [...usage.values()].map((slot) => slot[kind]);
    return [units.reduce((a, b) => a + b, 0) / seconds, Math.max(...units)].map(figure);
  });
  printRow(name, figure(seconds), ...cells);
}

const workers = Array.from({ length: workerCount }, () => {
  const { process, kitOptions } = broker.machine();
  const store = metered(new Link(time, process));
  // Fewer polls leave the store's load as it is, and take less simulating.
  const options = {
    stream: "bench",
    group: "fleet",
    from: "latest",
    pollIntervalMs: 1_000,
  } as const;
  return { process, consumer: createConsumer({ ...kitOptions, ...options, store }) };
});

async function untilShared(between: typeof workers): Promise<void> {
  const isShared = (): boolean => {
    const counts = between.map(({ consumer }) => consumer.stats().shards.length);
    return (
      counts.reduce((a, b) => a + b) === shardCount &&
      Math.max(...counts) - Math.min(...counts) <= 1
    );
  };
  while (!isShared()) await time.sleep(500);
}

async function writeToEveryShard(): Promise<void> {
  const { client } = broker.machine();
  const width = 2n ** 128n / BigInt(shardCount);
  const Records = Array.from({ length: shardCount }, (_, index) => ({
    PartitionKey: "k",
    ExplicitHashKey: `${BigInt(index) * width}`,
    Data: Buffer.from("x"),
  }));
  while (Records.length > 0)
    await client.send(
      new PutRecordsCommand({ StreamName: "bench", Records: Records.splice(0, 500) }),
    );
}

printHeader(
  "Phase",
  "Seconds",
  "Read units/s",
  "Most in a partition",
  "Write units/s",
  "Most in a partition",
);
await time.run(async () => {
  await phase("Starting", async () => {
    for (const { consumer } of workers) {
      void consumer.run({ eachRecord() {} }).catch((error) => time.fail(error));
      await time.sleep(JOINING_MS / workerCount);
    }
    await untilShared(workers);
  });
  await phase("Idle", () => time.sleep(2_500));
  await phase("Every shard busy", async () => {
    for (let second = 0; second < BUSY_SECONDS; second++)
      await Promise.all([writeToEveryShard(), time.sleep(999)]);
  });
  await phase("The leader is killed", () => {
    workers[0]?.process.kill();
    return untilShared(workers.slice(1));
  });
});
await broker.close();
