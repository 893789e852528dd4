import { expect, it, onTestFinished } from "vitest";
import { Connection } from "../../common/src/client/connection.ts";
import { getRecords } from "../../common/src/client/get-records.ts";
import { RecordWriter } from "../../common/src/client/put-records.ts";
import { seededRandom } from "../../common/src/random.ts";
import { start } from "../../compat-tests/support/fixtures.ts";
import { pollAgainInMs, SEND_EVERY_MS } from "../src/lab/workload/schedule.ts";
import { workloadOf } from "../src/lab/workload/workload.ts";
import { EntryMaker } from "../src/load/entries.ts";
import { fileOf } from "./command.ts";
import { planFlags, planned } from "./workloads.ts";

const SEEDS = Number(process.env.MILLRACE_SEEDS ?? 10);

/** Offers the records that `load` would, with the broker's clock moved by hand. */
async function throttledByBroker(line, stream) {
  const workload = await workloadOf(planFlags(line), { readers: 0, sizeCountsKey: false });
  const { broker } = await start({ streams: [{ name: "s", ...stream }] });
  broker.clock.freeze();
  const connection = new Connection({ clientConfig: broker.clientConfig });
  onTestFinished(() => connection.close());
  const writer = new RecordWriter(connection, { StreamName: "s" });
  const maker = new EntryMaker(workload.traffic);
  const { schedule } = workload;
  const tickMs = stream.shards ? SEND_EVERY_MS : 200;
  let [next, throttled] = [0, 0];
  for (let atMs = tickMs; next < schedule.total; atMs += tickMs) {
    broker.clock.advance(tickMs);
    while (next < schedule.dueBefore(atMs)) {
      const length = Math.min(500, schedule.dueBefore(atMs) - next);
      const { results } = await writer.put(Array.from({ length }, () => maker.single(next++)));
      throttled += results.filter(({ ErrorCode }) => ErrorCode).length;
    }
  }
  return throttled / schedule.total;
}

async function randomWorkload(seed) {
  const random = seededRandom(seed);
  const between = (low, high) => Math.round(low * (high / low) ** random());
  const oneOf = (...choices) => choices[Math.floor(random() * choices.length)];
  const shards = between(1, 4);
  const tenants = Array.from({ length: between(3, 40) }, () => between(50, 12_000));
  const rows = Array.from({ length: 2_000 }, () => {
    const tenant = between(1, tenants.length) - 1;
    return `t${tenant},${between(tenants[tenant] / 2, tenants[tenant])}`;
  });
  const sample = await fileOf(["k,size", ...rows].join("\n"));
  const size = between(50, 6_000);
  const keys = oneOf("uniform", "zipf", "zipf:1.4", "hot:40%");
  const traffic = oneOf(
    `--size ${size} --keys ${keys}`,
    `--size 20..${2 * size} --keys ${keys}`,
    `--sample ${sample} --key-field k --size-field size`,
  );
  const { sustainable } = await planned(`--shards ${shards} --rate 1 ${traffic}`);
  const rate = () => between(sustainable.recordsPerSecond * 0.7, sustainable.recordsPerSecond * 4);
  const stage = () => `${oneOf(rate(), `${rate()}..${rate()}`)}:${between(600, 1_800)}ms`;
  return {
    shards,
    line: `--shards ${shards} --profile ${stage()},${stage()},${stage()} ${traffic}`,
  };
}

it.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "predicts the broker's throttled share to within 2 points (seed %i)",
  async (seed) => {
    const { shards, line } = await randomWorkload(seed);

    const { predicted } = await planned(line);

    const measured = await throttledByBroker(line, { shards });
    expect(Math.abs(predicted.throttled / predicted.offered - measured), line).toBeLessThan(0.02);
  },
);

it("predicts the throttled share of a replay with bursts", async () => {
  const random = seededRandom(1);
  let atMs = 0;
  const rows = Array.from({ length: 12_000 }, (_, index) => {
    atMs += random() * (index % 6_000 < 5_000 ? 0.2 : 3);
    return `t${Math.floor(20 * random() ** 2)},${Math.floor(2_000 * random())},${atMs.toFixed(2)}`;
  });
  const sample = await fileOf(["k,size,at", ...rows].join("\n"));
  const line = `--shards 2 --sample ${sample} --key-field k --size-field size --time-field at --time-unit ms`;

  const { predicted } = await planned(line);

  const measured = await throttledByBroker(line, { shards: 2 });
  expect(measured).toBeGreaterThan(0.1);
  expect(Math.abs(predicted.throttled / predicted.offered - measured)).toBeLessThan(0.02);
});

it("predicts the throttled share of an on-demand stream as it scales", async () => {
  const line = "--scale-after 1m --rate 5000 --size 10 --duration 80s";

  const { predicted } = await planned(line);

  expect(predicted.timeline.at(-1).openShards).toBeGreaterThan(4);
  const measured = await throttledByBroker(line, {});
  expect(measured).toBeGreaterThan(0.02);
  expect(Math.abs(predicted.throttled / predicted.offered - measured)).toBeLessThan(0.02);
});

/** Runs pollers against the broker, on many shards at once so that chance evens out. */
async function readsRefusedByBroker({ shards, readers, bytesPerSecond, seconds }) {
  const { broker, kinesis } = await start({ streams: { s: shards } });
  broker.clock.freeze();
  const connection = new Connection({ clientConfig: broker.clientConfig });
  onTestFinished(() => connection.close());
  const random = seededRandom(1);
  const stream = { StreamName: "s" };
  const { Shards } = await kinesis.listShards(stream);
  const pollers = [];
  for (const { ShardId } of Shards.flatMap((shard) => Array(readers).fill(shard))) {
    const from = { ...stream, ShardId, ShardIteratorType: "LATEST" };
    const { ShardIterator } = await kinesis.getShardIterator(from);
    pollers.push({ iterator: ShardIterator, atMs: random() * 1_000 });
  }
  const tickMs = 25;
  const data = Buffer.alloc((bytesPerSecond * tickMs) / 1_000);
  const entries = Shards.map(({ HashKeyRange }) => ({
    partitionKey: "k",
    explicitHashKey: HashKeyRange.StartingHashKey,
    data,
  }));
  let [calls, refused] = [0, 0];
  for (let atMs = tickMs; atMs <= seconds * 1_000; atMs += tickMs) {
    broker.clock.advance(tickMs);
    await broker.put("s", entries);
    for (const poller of pollers.filter((each) => each.atMs <= atMs)) {
      const request = { stream, iterator: poller.iterator, makeRecord: () => null };
      const reply = await getRecords(connection, request).catch(() => undefined);
      calls++;
      if (reply) poller.iterator = reply.nextIterator;
      else refused++;
      poller.atMs += reply ? 1_000 : pollAgainInMs(1_000, random);
    }
  }
  return refused / calls;
}

it("predicts the share of reads that collide", async () => {
  const [readers, bytesPerSecond] = [3, 560_000];
  const line = `--shards 1 --rate 100 --size ${bytesPerSecond / 100} --readers ${readers}`;

  const { predicted } = await planned(`${line} --duration 30s`);

  const measured = await readsRefusedByBroker({ shards: 8, readers, bytesPerSecond, seconds: 30 });
  expect(measured).toBeGreaterThan(0.3);
  expect(Math.abs(predicted.reads.throttled / predicted.reads.calls - measured)).toBeLessThan(0.1);
});
