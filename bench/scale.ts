/**
 * A large store against an empty one. `scale.ts GB` fills a store and measures it. To do that in
 * stages, add a folder and a stage: `scale.ts 20 FOLDER fill`, then `measure`, then `expire`.
 */
import { readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { KIB, MIB } from "../common/src/limits.ts";
import { HOUR_MS, SECOND_MS } from "../common/src/time.ts";
import { checkReply, driveHttp1 } from "./support/drive.ts";
import { type Emulator, launch, millrace, type Running } from "./support/emulators.ts";
import { bytesIn, newDataFolder } from "./support/folders.ts";
import { takeTurns } from "./support/rounds.ts";
import { figure, printHeader, printRow, quantile, ratio, spread } from "./support/table.ts";
import { encodeRequest, WireConnection } from "./support/wire-client.ts";
import * as workloads from "./support/workloads.ts";

const [gigabytes = "2", folder = newDataFolder(), stage] = process.argv.slice(2);
const BULK = workloads.putRecords(500, 1_000, { shards: 16 });
const WORKLOADS = {
  "PutRecord, 300 B": workloads.putRecord(300),
  "PutRecords, 400 x 150 B": workloads.putRecords(400, 150),
  "GetRecords, 2,000 x 300 B": workloads.getRecords(2_000, 300),
};
const SECONDS = 1;

const emptyStore = millrace("--no-throttle");
const largeStore: Emulator = (ports) => emptyStore(ports, folder);

async function withBroker(emulator: Emulator, use: (broker: Running) => Promise<void>) {
  const broker = await launch(emulator);
  await use(broker).finally(broker.stop);
}

function printPeakMemory(during: string, { child }: Running): void {
  const peakKiB = Number(
    /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1],
  );
  console.log(`Peak resident memory ${during}: ${figure((peakKiB * KIB) / MIB)} MiB`);
}

async function fill(broker: Running): Promise<void> {
  const inputs = await workloads.prepare(broker.port, BULK, "bulk");
  while (bytesIn(folder) < Number(gigabytes) * 1e9)
    await driveHttp1(broker.port, BULK, inputs, 0.5);
  printPeakMemory(`while storing ${figure(bytesIn(folder) / 1e9)} GB`, broker);
}

async function compare(large: Running, empty: Running): Promise<void> {
  console.log(
    `Start after kill -9: ${figure(large.startMs)} ms (empty: ${figure(empty.startMs)} ms)`,
  );
  printHeader("Records a second", "Empty", "Large", "Ratio");
  for (const [name, workload] of Object.entries(WORKLOADS)) {
    const stream = `measured-${Date.now()}`;
    const sides = [];
    for (const { port } of [empty, large]) {
      sides.push({ port, inputs: await workloads.prepare(port, workload, stream) });
    }
    const [base = [], rates = []] = await takeTurns(sides, ({ port, inputs }) =>
      driveHttp1(port, workload, inputs, SECONDS),
    );
    printRow(name, spread(base), spread(rates), ratio(rates, base));
  }
  printPeakMemory("under these loads", large);
}

/** Expires everything, and times a PutRecord every 5 ms until the space is back. */
async function expire(broker: Running): Promise<void> {
  const probe = workloads.putRecord(300);
  const [input = {}] = await workloads.prepare(broker.port, probe, `probe-${Date.now()}`);
  const request = encodeRequest(probe.operation, workloads.toJson(input));
  const idle: WireConnection[] = [];
  const latenciesMs: number[] = [];
  // Calls do not wait for each other, so a long pause counts against every call that it delays.
  const call = async (): Promise<void> => {
    const connection = idle.pop() ?? new WireConnection(broker.port);
    const sentMs = performance.now();
    checkReply(probe, await connection.send(request));
    latenciesMs.push(performance.now() - sentMs);
    idle.push(connection);
  };

  const storedBytes = bytesIn(folder);
  const body = JSON.stringify({ advanceMs: 25 * HOUR_MS });
  await fetch(`http://127.0.0.1:${broker.port}/_millrace/clock`, { method: "POST", body });
  const startedMs = performance.now();
  const calls = [];
  for (; bytesIn(folder) > storedBytes / 100; await sleep(5)) calls.push(call());
  const seconds = (performance.now() - startedMs) / SECOND_MS;
  await Promise.all(calls);
  for (const connection of idle) connection.close();

  const [p50, p99, max] = [0.5, 0.99, 1].map((share) => figure(quantile(latenciesMs, share)));
  console.log(`99% of ${figure(storedBytes / 1e9)} GB came back in ${figure(seconds)} s`);
  console.log(`PutRecord meanwhile: p50 ${p50} ms, p99 ${p99} ms, longest ${max} ms`);
  printPeakMemory("meanwhile", broker);
}

const STAGES: Record<string, (large: Running) => Promise<void>> = {
  fill,
  measure: (large) => withBroker(emptyStore, (empty) => compare(large, empty)),
  expire,
};
for (const name of stage === undefined ? Object.keys(STAGES) : [stage]) {
  const run = STAGES[name];
  if (run === undefined) throw new Error(`The stages are ${Object.keys(STAGES).join(", ")}.`);
  await withBroker(largeStore, run);
}
if (process.argv[3] === undefined) rmSync(folder, { recursive: true });
