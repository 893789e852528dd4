// Millrace through each of its interfaces, and at awkward sizes.
import { execFileSync } from "node:child_process";
import { parseArgs } from "node:util";
import { encode } from "cborg";
import { KIB } from "../common/src/limits.ts";
import { driveHttp1 } from "./support/drive.ts";
import { driveHttp2 } from "./support/drive-http2.ts";
import { driveSdk } from "./support/drive-sdk.ts";
import { CLI, launch, millrace, type Running } from "./support/emulators.ts";
import { takeTurns } from "./support/rounds.ts";
import { printHeader, printRow, ratio, spread } from "./support/table.ts";
import { WireConnection } from "./support/wire-client.ts";
import {
  getRecords,
  type Input,
  prepare,
  putRecord,
  putRecords,
  toJson,
  type Workload,
  writesFor,
} from "./support/workloads.ts";

const { values: flags } = parseArgs({
  options: { only: { type: "string", default: "" }, seconds: { type: "string", default: "1" } },
});
const seconds = Number(flags.seconds);
const wanted = new RegExp(flags.only, "i");

type Driver = (broker: Running, workload: Workload, inputs: Input[]) => Promise<number>;
type Preparer = (port: number, workload: Workload) => Promise<Input[]>;

const http1: Driver = ({ port }, workload, inputs) => driveHttp1(port, workload, inputs, seconds);

const INTERFACES: Record<string, Driver> = {
  "HTTP/1.1": http1,
  CBOR: ({ port }, workload, inputs) =>
    driveHttp1(port, workload, inputs, seconds, {
      encode: (input) => encode(input),
      contentType: "application/x-amz-cbor-1.1",
    }),
  TLS: ({ port, folder }, workload, inputs) =>
    driveHttp1(port, workload, inputs, seconds, {
      ca: `${execFileSync(process.execPath, [CLI, "certificate", "--data", folder])}`,
    }),
  "HTTP/2, pooled": ({ port }, workload, inputs) => driveHttp2(port, workload, inputs, seconds),
  "Stock SDK": ({ port }, workload, inputs) => driveSdk(port, workload, inputs, seconds),
};

async function measure(workload: Workload, driver: Driver, preparer: Preparer): Promise<number> {
  const broker = await launch(millrace("--no-throttle"));
  try {
    return await driver(broker, workload, await preparer(broker.port, workload));
  } finally {
    await broker.stop();
  }
}

const overStreams =
  (count: number): Preparer =>
  async (port, workload) => {
    const connection = new WireConnection(port);
    const names = Array.from({ length: count }, (_, index) => `bench-${index}`);
    for (const StreamName of names) {
      await connection.call("CreateStream", { StreamName, ShardCount: workload.shards });
    }
    connection.close();
    const writes = writesFor(workload, "");
    return names.map((StreamName, index) => ({ ...writes[index % writes.length], StreamName }));
  };

/** Fills one shard, and starts a read at every so many records all through it. */
const throughLargeShard =
  (totalRecords: number): Preparer =>
  async (port, { records, recordBytes }) => {
    const fill = putRecords(500, recordBytes, { shards: 1 });
    const writes = (await prepare(port, fill)).map((write) => JSON.parse(`${toJson(write)}`));
    const connection = new WireConnection(port);
    const reads: Input[] = [];
    for (let call = 0; call * fill.records < totalRecords; call++) {
      type Written = { Records: { SequenceNumber: string; ShardId: string }[] };
      const written = await connection.call<Written>("PutRecords", writes[call % writes.length]);
      const first = written.Records[call % fill.records];
      if (call % 10 !== 0 || (call + 1) * fill.records + records > totalRecords) continue;
      const iterator = await connection.call<Input>("GetShardIterator", {
        StreamName: "bench",
        ShardId: first?.ShardId,
        ShardIteratorType: "AT_SEQUENCE_NUMBER",
        StartingSequenceNumber: first?.SequenceNumber,
      });
      reads.push({ ...iterator, Limit: records });
    }
    connection.close();
    return reads;
  };

const small = putRecords(400, 150);
const medium = putRecords(200, 3_000);
const page = getRecords(2_000, 300);

printHeader("Records a second", ...Object.keys(INTERFACES));
for (const [title, workload] of Object.entries({
  "PutRecord, 300 B": putRecord(300),
  "PutRecords, 400 x 150 B": small,
  "PutRecords, 200 x 3 KB": medium,
  "GetRecords, 2,000 x 300 B": page,
})) {
  if (!wanted.test(title)) continue;
  const rates = await takeTurns(Object.values(INTERFACES), (driver) =>
    measure(workload, driver, prepare),
  );
  printRow(title, ...rates.map(spread));
}

const LARGE_BYTES = 1_023 * KIB;
const AWKWARD: [title: string, Workload, Preparer, ordinary: Workload][] = [
  ["Writing 1 MiB records", putRecord(LARGE_BYTES, { connections: 4 }), prepare, medium],
  ["Reading 1 MiB records", getRecords(4, LARGE_BYTES), prepare, getRecords(200, 3_000)],
  ["Writing to 10,000 shards", { ...small, shards: 10_000 }, prepare, small],
  ["Writing to 1,000 streams", small, overStreams(1_000), small],
  ["Reading all over a shard of 2,000,000 records", page, throughLargeShard(2_000_000), page],
];

const megabytesPerSecond = async ([workload, preparer]: [Workload, Preparer]): Promise<number> =>
  ((await measure(workload, http1, preparer)) * workload.recordBytes) / 1e6;

printHeader("Case", "MB a second", "Against the ordinary case");
for (const [title, workload, preparer, ordinary] of AWKWARD) {
  if (!wanted.test(title)) continue;
  const cases: [Workload, Preparer][] = [
    [workload, preparer],
    [ordinary, prepare],
  ];
  const [awkward = [], usual = []] = await takeTurns(cases, megabytesPerSecond);
  printRow(title, spread(awkward), ratio(awkward, usual));
}
