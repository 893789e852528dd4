// How long the broker's longest jobs hold up every other call.
import { rmSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { type Broker, startBroker } from "millrace";
import { newDataFolder } from "./support/folders.ts";
import { repeat } from "./support/rounds.ts";
import { printHeader, printRow, spread } from "./support/table.ts";
import { WireConnection } from "./support/wire-client.ts";

type Job = (broker: Broker, connection: WireConnection) => Promise<unknown>;

const StreamName = "wide";
const create: Job = (_, connection) =>
  connection.call("CreateStream", { StreamName, ShardCount: 10_000 });
const createMany: Job = async (_, connection) => {
  for (let n = 0; n < 5_000; n++)
    await connection.call("CreateStream", { StreamName: `s${n}`, ShardCount: 1 });
};
const rescale: Job = (_, connection) =>
  connection.call("UpdateShardCount", {
    StreamName,
    TargetShardCount: 5_000,
    ScalingType: "UNIFORM_SCALING",
  });

const CASES: [title: string, prepare: Job | undefined, job: Job][] = [
  ["Create 10,000 shards", undefined, create],
  ["Rescale 10,000 shards to 5,000", create, rescale],
  [
    "Delete 10,000 shards",
    create,
    (_, connection) => connection.call("DeleteStream", { StreamName }),
  ],
  ["Reset 5,000 streams", createMany, (broker) => broker.reset()],
];

async function longestPauseMs(prepare: Job | undefined, job: Job): Promise<number> {
  const dataDir = newDataFolder();
  const broker = await startBroker({ dataDir });
  const connection = new WireConnection(broker.port);
  await prepare?.(broker, connection);
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await sleep(20);
  await job(broker, connection);
  await sleep(200);
  delays.disable();
  connection.close();
  await broker.close();
  rmSync(dataDir, { recursive: true });
  return delays.max / 1e6;
}

printHeader("On disk", "Longest pause, ms");
for (const [title, prepare, job] of CASES) {
  printRow(title, spread(await repeat(() => longestPauseMs(prepare, job))));
}
