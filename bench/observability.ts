// What metrics, the request log and the console cost. Arguments pick rows by their names' start.
import { type Close, slowPage, stalledPage, tailingPage, watchingPage } from "./support/pages.ts";
import { measureScale } from "./support/scrape-at-scale.ts";
import { buildSwitchedCli } from "./support/switched-cli.ts";
import { recordsPerSecond, STREAM, SwitchedLoad } from "./support/switched-load.ts";
import { figure, printHeader, printRow } from "./support/table.ts";
import { getRecords, putRecord, putRecords, type Workload } from "./support/workloads.ts";

const CASE_MS = 5_000;
const WARM_UP_MS = 1_500;
/** The feed does its work once a second, and a tailing page's request follows at once. */
const QUIET_AFTER_FRAME_MS = { from: 30, to: 980 };

const WORKLOADS: Record<string, Workload> = {
  "PutRecord, 300 B": putRecord(300),
  "PutRecords, 500 x 100 B, 500 shards": putRecords(500, 100, { shards: 500 }),
  "GetRecords, 2,000 x 300 B": getRecords(2_000, 300),
};

interface Case {
  readonly counts: boolean;
  readonly hasShardMetrics?: boolean;
  readonly pages: ((port: number, stream: string, onFrame: () => void) => Promise<Close>)[];
}

const CASES: Record<string, Case> = {
  "Off again": { counts: false, pages: [] },
  Default: { counts: true, pages: [] },
  "Console open": { counts: true, pages: [watchingPage] },
  "9 pages: tailing, slow and stalled": {
    counts: true,
    pages: [tailingPage, ...Array(4).fill([slowPage, stalledPage]).flat()],
  },
  // Last, since it stays on.
  "Shard-level CloudWatch metrics": { counts: true, pages: [], hasShardMetrics: true },
};

async function compare(cli: string, workload: Workload): Promise<string[]> {
  await using load = await SwitchedLoad.start(cli, workload);
  await load.run(WARM_UP_MS, true);
  const results: [number, number][] = [];
  for (const each of Object.values(CASES)) results.push(await run(load, each));
  const text = await (await fetch(`http://127.0.0.1:${load.port}/metrics`)).text();
  const [, counted] = text.match(`operation="${workload.operation}",status="200"} (\\d+)`) ?? [];
  load.checkCounted(Number(counted));
  return [figure(results[0]?.[0] ?? 0), ...results.map(([off, on]) => (on / off).toFixed(3))];
}

async function run(load: SwitchedLoad, each: Case): Promise<[number, number]> {
  const { counts, pages, hasShardMetrics } = each;
  if (hasShardMetrics) {
    await load.call("EnableEnhancedMonitoring", { StreamName: STREAM, ShardLevelMetrics: ["ALL"] });
    await load.run(WARM_UP_MS, true);
  }
  let frameMs: number | undefined;
  const onFrame = (): void => {
    frameMs = performance.now();
  };
  const isQuiet = (): boolean => {
    if (frameMs === undefined) return true;
    const sinceMs = performance.now() - frameMs;
    return sinceMs >= QUIET_AFTER_FRAME_MS.from && sinceMs < QUIET_AFTER_FRAME_MS.to;
  };
  const closers = await Promise.all(pages.map((open) => open(load.port, STREAM, onFrame)));
  const { off, on } = await load.run(CASE_MS, counts, isQuiet);
  for (const close of closers) close();
  return [recordsPerSecond(off), recordsPerSecond(on)];
}

const picks = process.argv.slice(2);
const isPicked = (name: string): boolean =>
  picks.length === 0 || picks.some((pick) => name.startsWith(pick));

const cli = await buildSwitchedCli("usage", "request-log");
printHeader("Workload", "Off, records/s", ...Object.keys(CASES));
for (const [name, workload] of Object.entries(WORKLOADS)) {
  if (isPicked(name)) printRow(name, ...(await compare(cli, workload)));
}

if (isPicked("Scale")) {
  printHeader("Broker", "Scrape size", "Scrape time", "Longest pause", "Heap growth");
  printRow("1,000 streams of 10 shards", ...(await measureScale(1_000, 10)));
  printRow("1 stream of 10,000 shards", ...(await measureScale(1, 10_000)));
}
