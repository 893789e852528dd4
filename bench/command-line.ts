// The commands that make load, plan for it and move records, each timed as a whole process.
import { spawnSync } from "node:child_process";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLI, launch, millrace } from "./support/emulators.ts";
import { repeat } from "./support/rounds.ts";
import { runSections } from "./support/sections.ts";
import { figure, printHeader, printRow, spread } from "./support/table.ts";

const LINES = 500_000;
const SAMPLE_RECORDS = 1_000_000;

const LOADS = [
  "--rate 200k --size 100",
  "--rate 100k --size 1000",
  "--rate 100k --size 100 --readers 1",
];

const DAY = "--shards 10000 --profile 1M:6h,1M..9M:4h,12M:10m,9M..1M:830m";
const PLANS = {
  "`plan` of a day": DAY,
  "The same, with Zipf keys, mixed sizes and readers": `${DAY} --keys zipf:0.5 --key-count 200000 --size 100..2KB --readers 3`,
  "The same day, with `--retry --max-throttled 1%`": `${DAY} --retry --max-throttled 1%`,
};

const REPORT_MEMORY =
  "data:text/javascript,process.on('exit', () => console.error('rss', process.resourceUsage().maxRSS))";

interface Run {
  readonly outputPath: string;
  readonly seconds: number;
  readonly peakMiB: number;
}

/** Runs a command with its output in a file, as after `>`. */
type Runner = (...args: string[]) => Run;

async function withBroker<Result>(
  flags: string[],
  work: (run: Runner, folder: string) => Result | Promise<Result>,
): Promise<Result> {
  const { port, folder, stop } = await launch(millrace(...flags));
  const env = { AWS_EC2_METADATA_DISABLED: "true", MILLRACE_ENDPOINT: `http://127.0.0.1:${port}` };
  const run: Runner = (...args) => {
    const outputPath = join(folder, `${args[0]}.out`);
    const output = openSync(outputPath, "w");
    const argv = ["--import", REPORT_MEMORY, CLI, ...args];
    const startedMs = performance.now();
    const { status, stderr } = spawnSync(process.execPath, argv, {
      env,
      stdio: ["ignore", output, "pipe"],
    });
    const seconds = (performance.now() - startedMs) / 1000;
    closeSync(output);
    // 2 is a load that failed its gate, which is a result like any other.
    if (status !== 0 && status !== 2) throw new Error(`millrace ${args.join(" ")}: ${stderr}`);
    return { outputPath, seconds, peakMiB: Number(/rss (\d+)/.exec(`${stderr}`)?.[1]) / 1024 };
  };
  try {
    return await work(run, folder);
  } finally {
    await stop();
  }
}

const outputOf = ({ outputPath }: Run): string => readFileSync(outputPath, "utf8");
const statedCount = (run: Run): number => JSON.parse(outputOf(run)).records;
const printedCount = (run: Run): number => outputOf(run).split("\n").length - 1;

function checked(run: Run, countOf: (run: Run) => number, expected: number): Run {
  const count = countOf(run);
  if (count !== expected) throw new Error(`${count} of ${expected} records went through`);
  return run;
}

/** Each round gives the same runs, by their titles. */
function printRuns(rounds: Record<string, Run>[]): void {
  printHeader("Command", "Seconds", "Peak MiB");
  for (const title of Object.keys(rounds[0] ?? {})) {
    const runs = rounds.map((round) => round[title] as Run);
    const peakMiB = Math.max(...runs.map((run) => run.peakMiB));
    printRow(title, spread(runs.map((run) => run.seconds)), figure(peakMiB));
  }
}

async function load(): Promise<void> {
  printHeader("`load` with", "Accepted a second", "p99 latency, ms");
  for (const flags of LOADS) {
    const results = await repeat(() =>
      withBroker(["--stream=s:250"], (run) =>
        JSON.parse(outputOf(run("load", "s", "--duration=5s", "--json", ...flags.split(" ")))),
      ),
    );
    printRow(
      `\`${flags}\``,
      spread(results.map((result) => result.acceptedPerSecond)),
      spread(results.map((result) => result.latencyMs.p99)),
    );
  }
}

async function plan(): Promise<void> {
  const rows = Array.from({ length: SAMPLE_RECORDS }, (_, id) => ({
    id,
    tenant: `tenant-${(id * 7919) % 100_000}`,
    note: "n".repeat(id % 300),
  }));
  const samples = {
    "JSON Lines": rows.map((row) => JSON.stringify(row)).join("\n"),
    CSV: ["id,tenant,note", ...rows.map((row) => Object.values(row).join(","))].join("\n"),
  };
  const round = (run: Runner, folder: string): Record<string, Run> => {
    const runs: Record<string, Run> = {};
    for (const [title, flags] of Object.entries(PLANS)) {
      runs[title] = run("plan", ...flags.split(" "));
    }
    for (const [kind, text] of Object.entries(samples)) {
      const path = join(folder, "sample");
      writeFileSync(path, text);
      const flags = ["--rate=50k", "--key-field=tenant", `--sample=${path}`];
      runs[`\`plan\` of a sample in ${kind}`] = run("plan", ...flags);
    }
    return runs;
  };
  printRuns(await repeat(() => withBroker([], round)));
}

async function lines(): Promise<void> {
  const text = Array.from({ length: LINES }, (_, id) =>
    JSON.stringify({
      id,
      customer: `customer-${(id * 7919) % 50_000}`,
      note: "n".repeat(id % 120),
    }),
  ).join("\n");
  const round = (run: Runner, folder: string): Record<string, Run> => {
    const path = join(folder, "lines.jsonl");
    writeFileSync(path, text);
    const put = (...args: string[]): Run =>
      checked(run("put", ...args, "--json", `--file=${path}`), statedCount, LINES);
    const tail = (...args: string[]): Run =>
      checked(run("tail", "s", "--no-follow", ...args), printedCount, LINES);
    return {
      "`put --key-field`": put("s", "--key-field=customer"),
      "`put --aggregate`": put("other", "--aggregate"),
      "`tail`": tail(),
      "`tail --json`": tail("--json"),
    };
  };
  const flags = ["--stream=s:8", "--stream=other:8", "--no-throttle"];
  printRuns(await repeat(() => withBroker(flags, round)));
}

async function copy(): Promise<void> {
  const round = (run: Runner): Record<string, Run> => {
    const filled = run("load", "s", "--rate=16384", "--duration=4s", "--size=4KB", "--json");
    const { accepted } = JSON.parse(outputOf(filled));
    const exported = run("export", "s");
    const imported = run("import", "copy", exported.outputPath, "--json");
    return { "`export`": exported, "`import`": checked(imported, statedCount, accepted) };
  };
  const flags = ["--stream=s:8", "--stream=copy:8", "--no-throttle"];
  printRuns(await repeat(() => withBroker(flags, round)));
}

await runSections({ load, plan, lines, copy });
