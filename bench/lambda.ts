// `millrace dev`, from its start to a warm handler.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { inProject, newDataFolder } from "./support/folders.ts";
import { repeat } from "./support/rounds.ts";
import { runSections } from "./support/sections.ts";
import { figure, median, printHeader, printRow, quantile } from "./support/table.ts";
import { WireConnection } from "./support/wire-client.ts";

const BACKLOG = 200_000;

interface Setting {
  readonly shards?: number;
  readonly batchSize?: number;
  readonly isFanOut?: boolean;
  readonly flags?: readonly string[];
  readonly source?: string;
}

const announcing = (word: string): string =>
  `export const handler = async (): Promise<void> => console.log("${word}");`;

function templateOf({ shards = 1, batchSize = 100, isFanOut }: Setting): string {
  return `Resources:
  Orders: { Type: AWS::Kinesis::Stream, Properties: { Name: orders, ShardCount: ${shards} } }
  Pushed: { Type: AWS::Kinesis::StreamConsumer, Properties: { ConsumerName: pushed, StreamARN: !GetAtt Orders.Arn } }
  Handle:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: nodejs22.x
      Handler: app.handler
      Events:
        In:
          Type: Kinesis
          Properties:
            Stream: ${isFanOut ? "!Ref Pushed" : "!GetAtt Orders.Arn"}
            StartingPosition: TRIM_HORIZON
            BatchSize: ${batchSize}`;
}

interface Dev {
  readonly startedMs: number;
  edit(source: string): void;
  put(count?: number): Promise<unknown>;
  /** The time at which the handler next prints a line that matches. */
  hears(matches: string | ((line: string) => boolean)): Promise<number>;
}

/** The broker stores on disk, in a new folder. */
async function withDev<Result>(
  setting: Setting,
  use: (dev: Dev) => Promise<Result>,
): Promise<Result> {
  const cwd = newDataFolder();
  const edit = (source: string): void => writeFileSync(join(cwd, "app.ts"), source);
  edit(setting.source ?? announcing("called"));
  writeFileSync(join(cwd, "template.yaml"), templateOf(setting));

  const startedMs = performance.now();
  const args = [inProject("dist/cli.js"), "dev", "--port", "0", ...(setting.flags ?? [])];
  const child = spawn(process.execPath, args, { cwd, stdio: ["ignore", "pipe", "ignore"] });
  const lines = createInterface(child.stdout);
  const lineWith = (matches: Parameters<Dev["hears"]>[0]): Promise<string> =>
    new Promise((resolve) => {
      lines.on("line", function look(line) {
        if (!(typeof matches === "string" ? line.includes(matches) : matches(line))) return;
        lines.off("line", look);
        resolve(line);
      });
    });
  const connection = new WireConnection(Number(/:(\d+)/.exec(await lineWith("serving"))?.[1]));
  const Data = Buffer.alloc(100, "x").toString("base64");
  const recordsOf = (length: number): object[] =>
    Array.from({ length }, (_, index) => ({ PartitionKey: `key-${index}`, Data }));
  try {
    return await use({
      startedMs,
      edit,
      put: (count = 1) =>
        connection.call("PutRecords", { StreamName: "orders", Records: recordsOf(count) }),
      hears: (matches) => lineWith(matches).then(() => performance.now()),
    });
  } finally {
    connection.close();
    child.kill();
    await once(child, "close");
    rmSync(cwd, { recursive: true });
  }
}

async function putAndHear({ put, hears }: Dev): Promise<number> {
  const [heardMs] = await Promise.all([hears("called"), put()]);
  return heardMs;
}

function editToCall(dev: Dev): Promise<number[]> {
  return repeat(async (round) => {
    await sleep(Math.random() * 250);
    const editedMs = performance.now();
    dev.edit(announcing(`version ${round}.`));
    let heardMs: number | undefined;
    dev.hears(`version ${round}.`).then((atMs) => (heardMs = atMs));
    while (heardMs === undefined) await Promise.all([dev.put(), sleep(20)]);
    return heardMs - editedMs;
  }, 15);
}

/** The waits spread the puts evenly over the time between two polls. */
async function putToCall(dev: Dev, maxWaitMs: number): Promise<number[]> {
  await putAndHear(dev);
  return repeat(async (round) => {
    await sleep((round / 50) * maxWaitMs);
    const putMs = performance.now();
    return (await putAndHear(dev)) - putMs;
  }, 50);
}

/** The handler does not compile until the backlog is written, which holds its shards. */
async function drainRate(dev: Dev): Promise<number> {
  for (let count = 0; count < BACKLOG; count += 500) await dev.put(500);
  let remaining = BACKLOG;
  const firstMs = dev.hears("count");
  dev.edit(
    `export const handler = async (event: any) => console.log("count", event.Records.length);`,
  );
  const lastMs = await dev.hears((line) => {
    remaining -= Number(/count (\d+)/.exec(line)?.[1] ?? 0);
    return remaining === 0;
  });
  return BACKLOG / ((lastMs - (await firstMs)) / 1000);
}

function printSpread(name: string, values: number[]): void {
  printRow(name, ...[median(values), quantile(values, 0), quantile(values, 1)].map(figure));
}

async function latency(): Promise<void> {
  printHeader("ms", "Median", "Least", "Most");
  const start = (): Promise<number> =>
    withDev({}, async (dev) => (await putAndHear(dev)) - dev.startedMs);
  printSpread("Start to the first handled record", await repeat(start, 7));
  printSpread("Edit to the next call", await withDev({}, editToCall));
  printSpread("Put to handler, polling", await withDev({}, (dev) => putToCall(dev, 250)));
  printSpread(
    "Put to handler, fan-out",
    await withDev({ isFanOut: true }, (dev) => putToCall(dev, 50)),
  );
}

async function rate(): Promise<void> {
  printHeader("Records a second", "Median", "Least", "Most");
  for (const [shards, batchSize] of [
    [1, 100],
    [4, 100],
    [4, 1_000],
  ]) {
    const setting = { shards, batchSize, flags: ["--no-throttle"], source: "{" };
    const name = `${shards === 1 ? "One shard" : `${shards} shards`}, batches of ${batchSize}`;
    printSpread(name, await repeat(() => withDev(setting, drainRate)));
  }
}

await runSections({ latency, rate });
