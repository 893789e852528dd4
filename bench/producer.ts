/** The producer kit beside a hand-written PutRecords loop. Arguments pick sections by name. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import {
  KinesisClient,
  type KinesisClientConfig,
  PutRecordsCommand,
  type PutRecordsRequestEntry,
} from "@aws-sdk/client-kinesis";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { createProducer, type Producer, type ProducerOptions } from "millrace/producer";
import { repeat, takeTurns } from "./support/rounds.ts";
import { runSections } from "./support/sections.ts";
import { printHeader, printRow, ratio, spread } from "./support/table.ts";

const STREAM = "bench";
const MIB = 2 ** 20;
/** The protobuf tags, lengths and key index around a small record in an aggregate. */
const FRAMING_BYTES = 11;

interface Workload {
  readonly shards: number;
  readonly dataBytes: number;
  /** Left out, every record has a key of its own. */
  readonly keys?: number;
}
type Source = Iterable<{ partitionKey: string; data: Buffer }>;
interface Traffic {
  readonly sentRecords: number;
  readonly entries: number;
  readonly throttledEntries: number;
}
/** Returns once every record of the source is acknowledged. */
type Contender = (clientConfig: KinesisClientConfig, source: Source) => Promise<Traffic>;

/** What a competent user would write: four calls at a time, on connections that are kept alive. */
function sdkLoop(): Contender {
  return async (clientConfig, source) => {
    const client = new KinesisClient({ ...clientConfig, requestHandler: new NodeHttpHandler() });
    const traffic = { sentRecords: 0, entries: 0, throttledEntries: 0 };
    const records = source[Symbol.iterator]();
    const loop = async (): Promise<void> => {
      for (let Records: PutRecordsRequestEntry[] = []; ; ) {
        while (Records.length < 500) {
          const { done, value } = records.next();
          if (done) break;
          Records.push({ PartitionKey: value.partitionKey, Data: value.data });
        }
        if (Records.length === 0) return;
        const reply = await client.send(new PutRecordsCommand({ StreamName: STREAM, Records }));
        traffic.entries += Records.length;
        Records = Records.filter((_, index) => reply.Records?.[index]?.ErrorCode);
        traffic.throttledEntries += Records.length;
      }
    };
    await Promise.all([loop(), loop(), loop(), loop()]);
    client.destroy();
    return { ...traffic, sentRecords: traffic.entries - traffic.throttledEntries };
  };
}

type Feed = (producer: Producer, source: Source) => Promise<unknown>;
const sendAll: Feed = (producer, source) => producer.sendAll(source);
const writable: Feed = (producer, source) => pipeline(Readable.from(source), producer.writable());
const send: Feed = async (producer, source) => {
  let count = 0;
  for (const record of source) {
    void producer.send(record);
    if (producer.isFull) await producer.ready();
    else if (++count % 2_000 === 0) await setImmediate();
  }
};

function kit(feed: Feed, options: Partial<ProducerOptions> = {}, producers = 1): Contender {
  return async (clientConfig, source) => {
    const all = Array.from({ length: producers }, () =>
      createProducer({ stream: STREAM, clientConfig, ...options }),
    );
    await Promise.all(all.map((producer) => feed(producer, source).then(() => producer.close())));
    const sum = (counter: keyof Traffic): number =>
      all.reduce((total, { stats }) => total + stats[counter], 0);
    return {
      sentRecords: sum("sentRecords"),
      entries: sum("entries"),
      throttledEntries: sum("throttledEntries"),
    };
  };
}

const keyOf = (index: number): string => `device-${String(index).padStart(7, "0")}`;

/** Sends `count` records to a fresh broker in a process of its own. */
async function time(contender: Contender, workload: Workload, count: number, broker: Broker) {
  const data = Buffer.alloc(workload.dataBytes, "millrace");
  let next = 0;
  function* source(): Source {
    while (next < count) yield { partitionKey: keyOf(next++ % (workload.keys ?? count)), data };
  }
  await broker.reset();
  const startMs = performance.now();
  const startUsage = process.cpuUsage();
  const traffic = await contender(broker.clientConfig, source());
  const seconds = (performance.now() - startMs) / 1_000;
  if (traffic.sentRecords !== count) throw new Error(`${traffic.sentRecords} of ${count} arrived`);
  const { user, system } = process.cpuUsage(startUsage);
  return { ...traffic, seconds, rate: count / seconds, cpuRate: (count * 1e6) / (user + system) };
}

type Broker = Awaited<ReturnType<typeof forkBroker>>;

async function forkBroker({ shards }: Workload, throttle: boolean) {
  const options = JSON.stringify({ streams: { [STREAM]: shards }, throttle });
  const child = fork(new URL("support/forked-broker.ts", import.meta.url), [options]);
  const [clientConfig] = (await once(child, "message")) as [KinesisClientConfig];
  return {
    clientConfig,
    reset: () => child.send("reset") && once(child, "message"),
    close: () => child.kill() && once(child, "exit"),
  };
}

/**
 * The contenders take turns, and each is sized by its last round to run for about a second. With
 * limits on, the kit does all that it does on AWS, and the shards must be enough not to bind.
 */
async function compare(
  workload: Workload & { readonly limits?: boolean },
  contenders: Record<string, Contender>,
): Promise<void> {
  const broker = await forkBroker(workload, workload.limits ?? false);
  const counts = new Map<Contender, number>();
  const runs = await takeTurns(
    Object.values(contenders),
    async (contender) => {
      const count = counts.get(contender) ?? (16 * MIB) / workload.dataBytes;
      const run = await time(contender, workload, Math.round(count), broker);
      counts.set(contender, run.rate);
      return run;
    },
    { warmUps: 1 },
  );
  await broker.close();

  const rates = runs.map((each) => each.map((run) => run.rate));
  printHeader(JSON.stringify(workload), "Records a second", "Ratio", "Records per CPU second");
  for (const [index, name] of Object.keys(contenders).entries()) {
    const [own = [], cpuRates = []] = [rates[index], runs[index]?.map((run) => run.cpuRate)];
    printRow(name, spread(own), ratio(own, rates[0] ?? []), spread(cpuRates));
  }
}

/** Capacity counts the second's worth that each bucket starts with, so that it cannot flatter. */
async function fill(workload: Workload, contenders: Record<string, Contender>): Promise<void> {
  const broker = await forkBroker(workload, true);
  printHeader(JSON.stringify(workload), "Capacity used", "Entries refused");
  for (const [name, contender] of Object.entries(contenders)) {
    const recordBytes = workload.dataBytes + keyOf(0).length;
    const perShard = name.includes("aggregated")
      ? MIB / (recordBytes + FRAMING_BYTES)
      : Math.min(1_000, MIB / recordBytes);
    const capacity = workload.shards * perShard;
    const runs = await repeat(() => time(contender, workload, Math.round(capacity * 6), broker));
    printRow(
      name,
      percents(runs.map((run) => run.sentRecords / (capacity * (run.seconds + 1)))),
      percents(runs.map((run) => run.throttledEntries / run.entries)),
    );
  }
  await broker.close();
}

const percents = (shares: number[]): string =>
  `${(100 * Math.min(...shares)).toFixed(1)} to ${(100 * Math.max(...shares)).toFixed(1)}%`;

const aggregation = true;
const main = {
  "SDK loop": sdkLoop(),
  sendAll: kit(sendAll),
  "sendAll, aggregated": kit(sendAll, { aggregation }),
};

await runSections({
  limits: () => compare({ shards: 500, dataBytes: 150, limits: true }, main),
  interfaces: () =>
    compare(
      { shards: 8, dataBytes: 150 },
      {
        ...main,
        send: kit(send),
        "send, aggregated": kit(send, { aggregation }),
        writable: kit(writable),
        "writable, aggregated": kit(writable, { aggregation }),
      },
    ),
  async workloads() {
    await compare(
      { shards: 8, dataBytes: 150, keys: 100 },
      { ...main, "sendAll, unordered": kit(sendAll, { ordered: false }) },
    );
    await compare({ shards: 8, dataBytes: 5_000 }, main);
  },
  async throttled() {
    await fill(
      { shards: 4, dataBytes: 150 },
      { ...main, "sendAll, three producers": kit(sendAll, {}, 3) },
    );
  },
});
