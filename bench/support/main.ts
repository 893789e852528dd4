/** `npm run bench` measures all that docs/benchmarks.md gives. `-- NAME ARGUMENTS` runs bench/NAME.ts. */
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { inProject } from "./folders.ts";

const PUBLISHED = [
  "features",
  "peers",
  "interfaces",
  "start",
  "fan-out",
  "producer limits interfaces workloads throttled",
  "consumer main paced transactions",
  "consumer-fleet",
  "command-line",
  "lambda",
  "queues",
  "channels",
  "dynamodb",
  "scale",
  "pauses",
  "observability",
];

const names = readdirSync(inProject("bench")).flatMap((file) => /^(.+)\.ts$/.exec(file)?.[1] ?? []);

function run([name = "", ...args]: string[]): void {
  if (!names.includes(name)) {
    throw new Error(`There is no benchmark ${name}. There are: ${names.join(", ")}.`);
  }
  const argv = [...process.execArgv, inProject(`bench/${name}.ts`), ...args];
  const { status } = spawnSync(process.execPath, argv, { stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
}

const given = process.argv.slice(2);
if (given.length > 0) {
  run(given);
} else {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}, ${memory}`);
  for (const command of PUBLISHED) {
    console.log(`\n## ${command}`);
    run(command.split(" "));
  }
}
