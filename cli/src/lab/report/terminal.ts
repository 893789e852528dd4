import { count, duration, percent, plural, table } from "../../format.ts";
import { verdictOf } from "../analysis/gate.ts";
import type { Percentiles } from "../outcome.ts";
import { commandFor, proposalOf } from "./advice-text.ts";
import type { Result } from "./result.ts";
import {
  bindingLimit,
  busiestFirst,
  collisionText,
  lastingText,
  shardColumns,
  sustainableRate,
} from "./wording.ts";

const MAX_ROWS = 24;
const MAX_COMMANDS = 12;
const LINE_WIDTH = 96;

export interface Extras {
  /** Completes the proposed commands, so that they reach the same stream. */
  readonly targetFlags: string;
  /** Paragraphs for above the table of shards, and for above the verdict. */
  readonly before?: string[];
  readonly after?: string[];
  readonly hidesShards?: boolean;
}

export function summaryOf(
  result: Result,
  { targetFlags, before = [], after = [], hidesShards }: Extras,
): string {
  const { command, stream, description, sustainable, findings, advice, threshold } = result;
  const lead =
    sustainable && `Sustainable: ${sustainableRate(sustainable)}. ${bindingLimit(sustainable)}.`;
  return [
    [
      lead,
      sustainable && collisionText(sustainable),
      `${command === "plan" ? "Predicted" : stream}: ${description}`,
    ]
      .filter(Boolean)
      .join("\n"),
    ...before,
    !hidesShards && shardTable(result),
    totalsOf(result),
    bullets(findings),
    advice.steps.length > 0 && proposalText(result, targetFlags),
    ...after,
    threshold && verdictOf(threshold),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function bullets(sentences: readonly string[]): string {
  const line = new RegExp(`\\S.{0,${LINE_WIDTH}}(?= |$)|\\S+`, "g");
  return sentences.map((text) => `- ${text.match(line)?.join("\n  ")}`).join("\n");
}

/** Every shard of a small stream, in hash order, or else the busiest. */
function shardTable(result: Result): string {
  const { shards } = result;
  if (shards.length <= MAX_ROWS) return table(shardColumns(result), shards);
  const busiest = table(shardColumns(result), busiestFirst(shards).slice(0, MAX_ROWS / 2));
  const rest = plural(shards.length - MAX_ROWS / 2, "more shard");
  return `${busiest}\n... and ${rest}, none busier. --json lists them all.`;
}

function totalsOf(result: Result): string {
  const { offered, accepted, throttled, failed, latencyMs, retry, reads, maxReadLagMs } = result;
  const part = (records: number): string =>
    `${count(records)} (${percent(records / (offered || 1))})`;
  const lines = {
    Offered: `${plural(offered, "record")}, ${count(result.offeredPerSecond)}/s`,
    Accepted: `${part(accepted)}, ${count(result.acceptedPerSecond)}/s`,
    [retry ? "Dropped" : "Throttled"]: [part(throttled), lastingText(result)]
      .filter(Boolean)
      .join(", and "),
    Failed: failed > 0 && part(failed),
    Backlog:
      retry &&
      `up to ${plural(retry.maxBacklog, "record")}, with a delay of up to ${duration(retry.maxDelayMs)}`,
    Latency: latencyMs && times(latencyMs),
    Reads:
      reads &&
      `${plural(reads.calls, "call")}, ${count(reads.throttled)} throttled, ${plural(reads.records, "record")}`,
    "Read lag": reads?.lagMs
      ? times(reads.lagMs)
      : maxReadLagMs !== undefined && `up to ${duration(maxReadLagMs)}`,
  };
  return Object.entries(lines)
    .flatMap(([title, text]) => (text ? `${title.padEnd(11)}${text}` : []))
    .join("\n");
}

function times(percentiles: Percentiles): string {
  return Object.entries(percentiles)
    .map(([name, ms]) => `${name} ${duration(ms)}`)
    .join(", ");
}

function proposalText({ advice, stream }: Result, flags: string): string {
  const { steps } = advice;
  const commands = steps.slice(0, MAX_COMMANDS).map((step) => commandFor(step, stream) + flags);
  if (steps.length > MAX_COMMANDS) {
    commands.push(`... and ${count(steps.length - MAX_COMMANDS)} more. --json lists them all.`);
  }
  return [`Proposed: ${proposalOf(advice)}.`, ...commands].join("\n  ");
}
