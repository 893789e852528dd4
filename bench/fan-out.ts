// From put to delivery by SubscribeToShard, and a backlog's rate.
import { setTimeout as sleep } from "node:timers/promises";
import type { _Record as KinesisRecord } from "@aws-sdk/client-kinesis";
import { stockClient } from "./support/drive-sdk.ts";
import { launch, millrace } from "./support/emulators.ts";
import { figure, printHeader, printRow, quantile } from "./support/table.ts";
import { WireConnection } from "./support/wire-client.ts";
import { putRecords, toJson, writesFor } from "./support/workloads.ts";

const StreamName = "bench";
const WARM_UP_PUTS = 300;
const TIMED_PUTS = 1_500;
const BACKLOG_CALLS = 1_000;

type Subscribe = (name: string) => Promise<AsyncGenerator<KinesisRecord[]>>;

async function withBroker(
  flags: string[],
  use: (writer: WireConnection, subscribe: Subscribe) => Promise<void>,
): Promise<void> {
  const { port, stop } = await launch(millrace("--stream", `${StreamName}:1`, ...flags));
  const kinesis = stockClient(port);
  const writer = new WireConnection(port);
  const subscribe: Subscribe = async (ConsumerName) => {
    const StreamARN = `arn:aws:kinesis:us-east-1:000000000000:stream/${StreamName}`;
    const { Consumer } = await kinesis.registerStreamConsumer({ StreamARN, ConsumerName });
    const { EventStream = [] } = await kinesis.subscribeToShard({
      ConsumerARN: Consumer?.ConsumerARN,
      ShardId: "shardId-000000000000",
      StartingPosition: { Type: "TRIM_HORIZON" },
    });
    return (async function* () {
      for await (const event of EventStream) yield event.SubscribeToShardEvent?.Records ?? [];
    })();
  };
  try {
    await use(writer, subscribe);
  } finally {
    writer.close();
    kinesis.destroy();
    await stop();
  }
}

/** Each record carries the moment at which its PutRecord call began. */
async function latenciesMs(events: AsyncGenerator<KinesisRecord[]>): Promise<number[]> {
  const all: number[] = [];
  for await (const records of events) {
    const nowMs = performance.now();
    for (const { Data = [] } of records) all.push(nowMs - Buffer.from(Data).readDoubleLE());
    if (all.length === WARM_UP_PUTS + TIMED_PUTS) return all.slice(WARM_UP_PUTS);
  }
  throw new Error("The subscription ended early");
}

printHeader("Put to delivery, ms", "Median", "p99", "Slowest");
for (const consumers of [1, 20]) {
  await withBroker([], async (writer, subscribe) => {
    const readers: Promise<number[]>[] = [];
    for (let n = 0; n < consumers; n++) readers.push(latenciesMs(await subscribe(`reader-${n}`)));
    for (let put = 0; put < WARM_UP_PUTS + TIMED_PUTS; put++) {
      const data = Buffer.alloc(300);
      data.writeDoubleLE(performance.now());
      await writer.call("PutRecord", {
        StreamName,
        PartitionKey: "k",
        Data: data.toString("base64"),
      });
      await sleep(4);
    }
    const all = (await Promise.all(readers)).flat();
    const title = consumers === 1 ? "One consumer" : `${consumers} consumers`;
    printRow(title, ...[0.5, 0.99, 1].map((share) => figure(quantile(all, share))));
  });
}

await withBroker(["--no-throttle"], async (writer, subscribe) => {
  const batch = putRecords(500, 300);
  const write = JSON.parse(`${toJson(writesFor(batch, StreamName)[0] ?? {})}`);
  for (let call = 0; call < BACKLOG_CALLS; call++) await writer.call("PutRecords", write);
  const startedMs = performance.now();
  let count = 0;
  for await (const records of await subscribe("reader")) {
    count += records.length;
    if (count === BACKLOG_CALLS * batch.records) break;
  }
  const perSecond = (count * 1000) / (performance.now() - startedMs);
  console.log(`\nA backlog of ${figure(count)} records: ${figure(perSecond)} a second`);
});
