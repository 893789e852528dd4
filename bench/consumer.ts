// The consumer kit on a backlog, beside a bare GetRecords loop and lifion-kinesis.
// Arguments pick sections by name.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ClientConfig } from "millrace";
import { postgresStore, sqliteStore } from "millrace/consumer";
import { type Backlog, withBacklog } from "./consumer/backlog.ts";
import { asOnAws, bareLoop, type Contender, kit, lifion } from "./consumer/contenders.ts";
import { postgresWriters, sqliteWriters } from "./consumer/writers.ts";
import { takeTurns } from "./support/rounds.ts";
import { runSections } from "./support/sections.ts";
import { printHeader, printRow, ratio, spread } from "./support/table.ts";

const folder = mkdtempSync(join(tmpdir(), "millrace-bench-"));
const store = await sqliteStore(join(folder, "leases.db"));

interface Rates {
  readonly perSecond: number;
  /** Of this process, in which the broker is not. */
  readonly perCpuSecond: number;
}

/** Reads a whole backlog once. */
type Trial = () => Promise<Rates>;

function printRatesHeader(): void {
  printHeader("Backlog", "Reader", "Records/s", "Ratio", "Records/CPU s", "Ratio");
}

function trialsOn(
  clientConfig: ClientConfig,
  { records }: Backlog,
  contenders: Record<string, Contender>,
): [name: string, Trial][] {
  return Object.entries(contenders).map(([name, contender]) => [
    name,
    async () => {
      const startMs = performance.now();
      const startCpu = process.cpuUsage();
      const count = await contender(clientConfig, records);
      if (count !== records) throw new Error(`${name} read ${count} records`);
      const { user, system } = process.cpuUsage(startCpu);
      return {
        perSecond: (1000 * count) / (performance.now() - startMs),
        perCpuSecond: (1e6 * count) / (user + system),
      };
    },
  ]);
}

/** The trials take turns after a warm-up round. Ratios are to the first. */
async function race(title: string, trials: [name: string, Trial][]): Promise<void> {
  const rates = await takeTurns(trials, ([, trial]) => trial(), { warmUps: 1 });
  const cellsOf = (index: number, unit: keyof Rates): string[] => {
    const [own = [], first = []] = [index, 0].map((at) => rates[at]?.map((one) => one[unit]));
    return [spread(own), ratio(own, first)];
  };
  for (const [index, [name]] of trials.entries()) {
    printRow(title, name, ...cellsOf(index, "perSecond"), ...cellsOf(index, "perCpuSecond"));
  }
}

function compare(
  title: string,
  backlog: Backlog,
  contenders: Record<string, Contender>,
): Promise<void> {
  return withBacklog(backlog, (config) => race(title, trialsOn(config, backlog, contenders)));
}

async function main(): Promise<void> {
  printRatesHeader();
  const plain = { shards: 4, records: 240_000, dataBytes: 150 };
  const aggregated = { ...plain, records: 2 * plain.records, isAggregated: true };
  await withBacklog(plain, (plainConfig) =>
    withBacklog(aggregated, (aggregatedConfig) =>
      race("150 B", [
        ...trialsOn(plainConfig, plain, {
          "Bare loop": bareLoop,
          eachRecord: kit(store, "eachRecord"),
          eachBatch: kit(store, "eachBatch"),
          "for await": kit(store, "for await"),
          "eachRecord, fan-out": kit(store, "eachRecord", { mode: "fan-out" }),
          Lambda: kit(store, "Lambda"),
        }),
        ...trialsOn(aggregatedConfig, aggregated, {
          "eachRecord, aggregated": kit(store, "eachRecord"),
          "eachBatch, aggregated": kit(store, "eachBatch"),
        }),
      ]),
    ),
  );
}

/** Enough shards that the limits of each leave the reader with work to do. */
async function paced(): Promise<void> {
  printRatesHeader();
  const plain = { shards: 32, records: 160_000, dataBytes: 150 };
  const aggregated = { ...plain, records: 2 * plain.records, isAggregated: true };
  const reader = asOnAws(kit(store, "eachRecord"));
  await withBacklog(plain, (plainConfig) =>
    withBacklog(aggregated, (aggregatedConfig) =>
      race("150 B, 32 shards", [
        ...trialsOn(plainConfig, plain, { "Bare loop": bareLoop, eachRecord: reader }),
        ...trialsOn(aggregatedConfig, aggregated, { "eachRecord, aggregated": reader }),
      ]),
    ),
  );
}

async function peer(): Promise<void> {
  printRatesHeader();
  await using installed = await lifion();
  for (const isAggregated of [false, true]) {
    const backlog = { shards: 4, records: 80_000, dataBytes: 150, isAggregated };
    await compare(isAggregated ? "150 B, aggregated" : "150 B", backlog, {
      "lifion-kinesis": installed.contender(isAggregated),
      eachRecord: kit(store, "eachRecord"),
    });
  }
}

async function varied(): Promise<void> {
  printRatesHeader();
  const backlogs: Record<string, Backlog> = {
    "20 B, 1 shard": { shards: 1, records: 300_000, dataBytes: 20 },
    "3 KB, 16 shards": { shards: 16, records: 50_000, dataBytes: 3_000 },
    "100 KB, 2 shards": { shards: 2, records: 1_500, dataBytes: 100_000 },
    "150 B, 64 shards": { shards: 64, records: 300_000, dataBytes: 150 },
    "150 B, 500 shards": { shards: 500, records: 300_000, dataBytes: 150 },
  };
  for (const [title, backlog] of Object.entries(backlogs)) {
    await compare(title, backlog, { "Bare loop": bareLoop, eachRecord: kit(store, "eachRecord") });
  }
}

/** PostgreSQL is measured if BENCH_POSTGRES has a connection string. */
async function transactions(): Promise<void> {
  printRatesHeader();
  const backlog = { shards: 4, records: 50_000, dataBytes: 150 };
  await compare("SQLite", backlog, sqliteWriters(store, join(folder, "leases.db")));
  const connectionString = process.env.BENCH_POSTGRES;
  if (!connectionString) return console.log("PostgreSQL was not measured: set BENCH_POSTGRES.");
  const postgres = await postgresStore({ connectionString });
  await compare("PostgreSQL", backlog, await postgresWriters(postgres, connectionString));
}

await runSections({ main, paced, peer, varied, transactions });
await store.close();
rmSync(folder, { recursive: true });
// lifion-kinesis leaves timers behind.
process.exit();
