// What publishing `AWS/Kinesis` metrics costs a write. Arguments pick rows by their names' start.
import { CloudWatch } from "@aws-sdk/client-cloudwatch";
import { HOUR_MS } from "../common/src/time.ts";
import { buildSwitchedCli } from "./support/switched-cli.ts";
import { recordsPerSecond, STREAM, SwitchedLoad, type Turn } from "./support/switched-load.ts";
import { figure, median, printHeader, printRow } from "./support/table.ts";
import { putRecord, putRecords, type Workload } from "./support/workloads.ts";

const CASE_MS = 6_000;
const WARM_UP_MS = 1_000;

const WORKLOADS: Record<string, Workload> = {
  "PutRecord, 300 B": putRecord(300),
  "PutRecords, 500 x 100 B, 500 shards": putRecords(500, 100, { shards: 500 }),
};

async function compare(cli: string, workload: Workload): Promise<string[]> {
  await using load = await SwitchedLoad.start(cli, workload);
  await load.run(WARM_UP_MS, true);
  const results = [await load.run(CASE_MS, false), await load.run(CASE_MS, true)];
  await load.call("EnableEnhancedMonitoring", { StreamName: STREAM, ShardLevelMetrics: ["ALL"] });
  await load.run(WARM_UP_MS, true);
  results.push(await load.run(CASE_MS, true));
  load.checkCounted(await publishedCalls(load.port, workload));
  const ratios = results.map(({ off, on }) => (medianRate(on) / medianRate(off)).toFixed(3));
  return [figure(medianRate(results[0]?.off ?? [])), ...ratios];
}

/** A few long stalls, in whichever half they fall, move the mean by more than the cost in question. */
function medianRate(turns: readonly Turn[]): number {
  return median(turns.map((turn) => recordsPerSecond([turn])));
}

async function publishedCalls(port: number, { operation }: Workload): Promise<number> {
  const cloudWatch = new CloudWatch({
    endpoint: `http://127.0.0.1:${port}`,
    region: "us-east-1",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
  });
  const { Datapoints = [] } = await cloudWatch.getMetricStatistics({
    Namespace: "AWS/Kinesis",
    MetricName: `${operation}.Success`,
    Dimensions: [{ Name: "StreamName", Value: STREAM }],
    StartTime: new Date(Date.now() - HOUR_MS),
    EndTime: new Date(Date.now() + HOUR_MS),
    Period: 60,
    Statistics: ["Sum"],
  });
  cloudWatch.destroy();
  return Datapoints.reduce((total, { Sum = 0 }) => total + Sum, 0);
}

const picks = process.argv.slice(2);
const cli = await buildSwitchedCli("meters", "enhanced-monitoring");
printHeader("Workload", "Off, records/s", "Off again", "Default", "Enhanced monitoring");
for (const [name, workload] of Object.entries(WORKLOADS)) {
  const isPicked = picks.length === 0 || picks.some((pick) => name.startsWith(pick));
  if (isPicked) printRow(name, ...(await compare(cli, workload)));
}
