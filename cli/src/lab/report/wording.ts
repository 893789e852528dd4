/** What the terminal and the HTML report both say of a result. */
import { bytes, type Column, count, duration, percent } from "../../format.ts";
import type { Sustainable } from "../analysis/analysis.ts";
import { keyText, LIMIT_TEXTS } from "./advice-text.ts";
import type { Result, ShardResult } from "./result.ts";

const LIMIT_WORDS = {
  "write-records": "records",
  "write-bytes": "bytes",
  "read-bytes": "reads",
  "read-page": "pages",
};

export function sustainableRate({ recordsPerSecond, bytesPerSecond }: Sustainable): string {
  return `${count(recordsPerSecond)} records/s (${bytes(bytesPerSecond)}/s)`;
}

export function bindingLimit({ shardId, limit }: Sustainable): string {
  if (limit === "read-calls") return "At any rate, the readers exceed a shard's 5 calls a second";
  return `${shardId} then reaches its ${LIMIT_TEXTS[limit]}`;
}

export function collisionText({ readersCollideAbove: rate }: Sustainable): string | undefined {
  if (rate === undefined) return undefined;
  return `Above ${count(rate)} records/s the readers can collide, and some reads are refused.`;
}

export function shardColumns(result: Result): Column<ShardResult>[] {
  const { failed, latencyMs, retry, reads, maxReadLagMs, shards } = result;
  const time = (ms: number | undefined): string => (ms === undefined ? "-" : duration(ms));
  const columns: (Column<ShardResult> | false)[] = [
    { title: "Shard", cell: (row) => row.shardId, isText: true },
    { title: "Of limit", cell: ({ load }) => (load === undefined ? "closed" : percent(load)) },
    shards.some(({ limit, load }) => load && limit !== "write-records") && {
      title: "On",
      cell: ({ limit, load }) => (limit && load ? LIMIT_WORDS[limit] : ""),
      isText: true,
    },
    { title: "Offered", cell: (row) => count(row.offered) },
    { title: "Accepted", cell: (row) => count(row.accepted) },
    { title: retry ? "Dropped" : "Throttled", cell: (row) => count(row.throttled) },
    failed > 0 && { title: "Failed", cell: (row) => count(row.failed) },
    !!retry && { title: "Max delay", cell: (row) => time(row.retry?.maxDelayMs) },
    !!latencyMs && { title: "p50", cell: (row) => time(row.latencyMs?.p50) },
    !!latencyMs && { title: "p99", cell: (row) => time(row.latencyMs?.p99) },
    !!reads && { title: "Reads refused", cell: (row) => count(row.reads?.throttled ?? 0) },
    maxReadLagMs !== undefined && { title: "Max lag", cell: (row) => time(row.maxReadLagMs) },
    shards.some(({ heaviestKey }) => heaviestKey) && {
      title: "Heaviest key",
      cell: ({ heaviestKey }) => (heaviestKey ? keyText(heaviestKey) : ""),
      isText: true,
    },
  ];
  return columns.filter((column) => column !== false);
}

export function aboutErrors(errors: Readonly<Record<string, number>>): string[] {
  const each = Object.entries(errors).map(([name, times]) => `${name} (${count(times)})`);
  return each.length > 0 ? [`Failures other than throttling: ${each.join(", ")}.`] : [];
}

/** Closed shards come last. */
export function busiestFirst(shards: readonly ShardResult[]): ShardResult[] {
  return shards.toSorted((a, b) => (b.load ?? -1) - (a.load ?? -1));
}

/** The share that a lasting load would have throttled, if that is news. */
export function lastingText({ lasting, throttled, offered }: Result): string | undefined {
  const isNews = lasting.throttled > (throttled / (offered || 1)) * 1.05;
  return isNews ? `${percent(lasting.throttled)} if the load lasted` : undefined;
}
