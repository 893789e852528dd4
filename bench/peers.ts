// Millrace against other emulators, or against other builds of itself.
import { parseArgs } from "node:util";
import { driveHttp1 } from "./support/drive.ts";
import { driveLifeCycles, driveSdk } from "./support/drive-sdk.ts";
import {
  bareNode,
  CLI,
  type Emulator,
  install,
  launch,
  PEERS,
  type Running,
} from "./support/emulators.ts";
import { isolateNetwork } from "./support/isolate.ts";
import { ROUNDS, takeTurns } from "./support/rounds.ts";
import { printHeader, printRow, ratio, spread } from "./support/table.ts";
import {
  followRecords,
  getRecords,
  prepare,
  putRecord,
  putRecords,
  type Workload,
  writesFor,
} from "./support/workloads.ts";

const { values: flags } = parseArgs({
  options: {
    /** `disk` or `memory`, or for another build, `disk:PATH/cli.js`. */
    ours: { type: "string", default: "disk,memory" },
    peers: { type: "string", default: "ferrokinesis,kinesalite" },
    only: { type: "string", default: "" },
    seconds: { type: "string", default: "1" },
    rounds: { type: "string", default: `${ROUNDS}` },
  },
});
const seconds = Number(flags.seconds);

/** Undefined where the row does not apply. */
type Row = (server: Running, emulator: Emulator) => Promise<number | undefined>;

const overHttp =
  (workload: Workload): Row =>
  async ({ port }, emulator) => {
    const isBare = emulator === bareNode;
    if (isBare && workload.operation === "GetRecords") return undefined;
    const inputs = isBare ? writesFor(workload, "bench") : await prepare(port, workload);
    return driveHttp1(port, workload, inputs, seconds);
  };

/** The stock SDK insists on HTTP/2. */
const LACKS_HTTP2 = [bareNode, PEERS.kinesalite, PEERS.moto];

const bySdk =
  (measure: (port: number) => Promise<number>): Row =>
  async ({ port }, emulator) =>
    LACKS_HTTP2.includes(emulator) ? undefined : measure(port);

const onePut = putRecord(300, { connections: 1 });
const START = "Start to first answer, ms";
const ROWS: Record<string, Row> = {
  "PutRecords, 400 x 150 B": overHttp(putRecords(400, 150)),
  "PutRecords, 400 x 150 B, 200 shards": overHttp(putRecords(400, 150, { shards: 200 })),
  "PutRecords, 200 x 3 KB": overHttp(putRecords(200, 3_000)),
  "GetRecords, 2,000 x 300 B": overHttp(followRecords(2_000, 300)),
  "PutRecord, 300 B, 16 connections": overHttp(putRecord(300)),
  "PutRecord, 300 B, 1 connection": overHttp(onePut),
  "PutRecord, 20 KB, 64 connections": overHttp(putRecord(20_000, { connections: 64 })),
  "PutRecords, 10 x 1 KB, 16 connections": overHttp(putRecords(10, 1_000, { connections: 16 })),
  "PutRecords, 500 x 20 B, 200-character keys": overHttp(putRecords(500, 20, { keyLength: 200 })),
  "PutRecords, 30 x 50 KB": overHttp(putRecords(30, 50_000)),
  "GetRecords, 1,000 x 300 B, written singly": overHttp(
    getRecords(1_000, 300, { pages: 5, isWrittenSingly: true }),
  ),
  "GetRecords, 10 x 300 B": overHttp(followRecords(10, 300)),
  "GetRecords, 10,000 x 50 B": overHttp(followRecords(10_000, 50)),
  "GetRecords, 100 x 20 KB": overHttp(followRecords(100, 20_000)),
  "Stock SDK, PutRecord, 1 caller": bySdk(async (port) =>
    driveSdk(port, onePut, await prepare(port, onePut), seconds),
  ),
  "Stock SDK, create, put, read and delete": bySdk((port) => driveLifeCycles(port, seconds)),
  [START]: async ({ startMs }) => startMs,
};

function millraceNamed(name: string): Emulator {
  const [mode, cli = CLI] = name.split(":");
  if (mode !== "disk" && mode !== "memory") throw new Error("--ours takes disk and memory");
  return ({ port }, folder) => ({
    argv: [
      "node",
      cli,
      "--port",
      port,
      "--no-throttle",
      ...(mode === "disk" ? ["--data", folder] : ["--in-memory"]),
    ],
  });
}

function peerNamed(name: string): Emulator {
  const peer = name === "bare" ? bareNode : PEERS[name];
  if (peer !== undefined) return peer;
  throw new Error(`The peers are ${Object.keys(PEERS).join(", ")}, and bare for Node's own server`);
}

const ourNames = flags.ours.split(",");
const peerNames = flags.peers.split(",").filter(Boolean);
const emulators = [...ourNames.map(millraceNamed), ...peerNames.map(peerNamed)];
emulators.forEach(install);
isolateNetwork();

const compared = peerNames.length > 0 ? ourNames : [];
printHeader(
  "Records a second",
  ...ourNames,
  ...peerNames,
  ...compared.map((name) => `${name} against ${peerNames[0]}`),
);
for (const [title, row] of Object.entries(ROWS)) {
  if (!new RegExp(flags.only, "i").test(title)) continue;
  const results = await takeTurns(
    emulators,
    async (emulator) => {
      const server = await launch(emulator);
      return row(server, emulator).finally(server.stop);
    },
    { rounds: Number(flags.rounds) * (title === START ? 3 : 1) },
  );
  const rates = results.map((each) => each.filter((rate) => rate !== undefined));
  const theirs = rates[ourNames.length] ?? [];
  // Above 1x is always better, so a time's ratio is the other way up.
  const against = (ours: number[]): string =>
    title === START ? ratio(theirs, ours) : ratio(ours, theirs);
  printRow(
    title,
    ...rates.map((each) => (each.length > 0 ? spread(each) : "")),
    ...compared.map((_, index) => (theirs.length > 0 ? against(rates[index] ?? []) : "")),
  );
}
