import { bytes, type Column, count, percent, plural, table } from "../format.ts";
import { MAX_SHARDS } from "../lab/analysis/advice.ts";
import { bullets } from "../lab/report/terminal.ts";
import type { Fewest } from "./fewest.ts";
import type { Need, Sizing } from "./sizing.ts";

const MAX_POINTS_SHOWN = 8;

const LIMIT_TITLES = {
  "write-records": "Records written",
  "write-bytes": "Bytes written",
  "read-bytes": "Bytes read",
  "read-page": "Full pages read",
};

const NEED_COLUMNS: Column<Need>[] = [
  { title: "Limit", cell: ({ name }) => LIMIT_TITLES[name], isText: true },
  { title: "Needed", cell: (row) => perSecond(row, row.perSecond) },
  { title: "One shard", cell: (row) => perSecond(row, row.perShard) },
  { title: "Shards", cell: (row) => count(row.shards) },
];

export function sizingText(sizing: Sizing, headroom: number): string[] {
  const { limits, shards, minimumShards, notes } = sizing;
  const use = `Use ${plural(shards, "shard")}, for ${percent(headroom)} headroom, if keys spread evenly.`;
  return [
    table(NEED_COLUMNS, limits),
    `${use} The least that can carry it is ${count(minimumShards)}.`,
    ...(notes.length > 0 ? [bullets(notes)] : []),
  ];
}

/** `goal` completes "the fewest shards that". */
export function fewestFinding(fewest: Fewest | undefined, goal: string): string {
  if (fewest === undefined) return `No layout of up to ${count(MAX_SHARDS)} shards would ${goal}.`;
  const { shards, equalShards } = fewest;
  const lead = `The fewest shards that ${goal}: ${count(shards)}`;
  if (equalShards === shards) return `${lead}, of equal width.`;
  const equal = equalShards ? `Equal shards would take ${count(equalShards)}` : "No equal ones do";
  return `${lead}, split to suit the keys. ${equal}.`;
}

export function splitPointsText({ shards, equalShards, splitPoints }: Fewest): string[] {
  if (equalShards === shards) return [];
  const rest = splitPoints.length - MAX_POINTS_SHOWN;
  const lines = [
    `For those ${plural(shards, "shard")}, split a stream of one shard at:`,
    ...splitPoints.slice(0, MAX_POINTS_SHOWN),
    ...(rest > 0 ? [`... and ${count(rest)} more. --json lists them all.`] : []),
  ];
  return [lines.join("\n  ")];
}

function perSecond({ name }: Need, value: number): string {
  if (name === "read-page") return `${count(value * 60)}/min`;
  return `${name === "write-records" ? count(value) : bytes(value)}/s`;
}
