/** The flags that `load`, `plan` and `observe` share. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { SECOND_MS } from "../../../common/src/time.ts";
import { listOf, wholeNumber } from "../parsers.ts";
import {
  countUpTo,
  durationMs,
  percentage,
  recordBytes,
  recordsPerSecond,
  type Span,
  spanOf,
} from "../quantities.ts";
import { type Format, formatOption, TIME_UNITS_MS, type TimeUnit } from "../records/flags.ts";

export const MAX_DISTINCT_KEYS = 2_000_000;
const MAX_READERS = 1_000;

export type KeyPattern =
  | { readonly kind: "uniform" }
  | { readonly kind: "zipf"; readonly exponent: number }
  | { readonly kind: "hot"; readonly share: number };

export interface Stage {
  /** In records a second. */
  readonly rate: Span;
  readonly durationMs: number;
}

export interface WorkloadFlags {
  rate?: Span;
  duration: number;
  profile?: Stage[];
  size: Span;
  keys?: KeyPattern;
  keyCount?: number;
  keysFile?: string;
  sample?: string;
  format?: Format;
  keyField?: string;
  sizeField?: string;
  timeField?: string;
  timeUnit?: TimeUnit;
  speed?: number;
  retry?: true;
  retryFor: number;
  aggregate?: true;
  readers?: number;
  poll: number;
  fanOut?: true;
}

export interface GateFlags {
  maxThrottled?: number;
  maxLoad?: number;
  maxReadLag?: number;
}

export interface OutputFlags {
  json?: true;
  report?: string;
}

export const EXIT_CODES_HELP =
  "Exit codes: 0 done, 1 could not run, 2 the gate was not passed, 130 interrupted.";

/** `sizeHelp` says whether a size counts the key. */
export function addWorkloadFlags(command: Command, sizeHelp: string): Command {
  const timed = (flags: string, help: string, seconds: number): Option =>
    new Option(flags, help).default(seconds * SECOND_MS, `${seconds}s`).argParser(durationMs);
  return command
    .optionsGroup("Rate:")
    .option("--rate <records/s>", "a steady rate, or FROM..TO for a ramp", spanOf(recordsPerSecond))
    .addOption(timed("--duration <time>", "how long the rate lasts", 10))
    .addOption(
      new Option("--profile <stages>", "steps and ramps, such as 500:30s,5000:5s,500..2k:1m")
        .argParser(listOf(stage))
        .conflicts(["rate", "duration"]),
    )
    .addOption(
      new Option("--time-field <path>", "replay the sample's own timing").conflicts([
        "rate",
        "duration",
        "profile",
      ]),
    )
    .addOption(
      new Option("--time-unit <unit>", "of times that are small numbers").choices(
        Object.keys(TIME_UNITS_MS),
      ),
    )
    .option("--speed <factor>", "replay it this many times as fast", speed)
    .optionsGroup("Keys and sizes:")
    .addOption(
      new Option("--sample <file>", "take both from real records; - for a pipe").conflicts([
        "size",
        "keys",
        "keyCount",
        "keysFile",
      ]),
    )
    .option("--key-field <path>", "the field or column that holds each record's key")
    .option("--size-field <path>", "the one that holds its size (default: its length)")
    .addOption(formatOption())
    .addOption(
      new Option("--size <bytes>", `${sizeHelp}, or MIN..MAX`)
        .default({ from: 100, to: 100 }, "100")
        .argParser(spanOf(recordBytes)),
    )
    .option("--keys <pattern>", "uniform (the default), zipf[:1.2] or hot[:80%]", keyPattern)
    .option("--key-count <n>", "how many distinct keys to use", countUpTo(MAX_DISTINCT_KEYS))
    .addOption(
      new Option(
        "--keys-file <file>",
        "a key on each line, repeated as often as it occurs; - for a pipe",
      ).conflicts(["keys", "keyCount"]),
    )
    .optionsGroup("Producer and readers:")
    .option("--retry", "queue what a shard cannot take yet, and send it later")
    .addOption(
      timed("--retry-for <time>", "drop a record after this long", 30).implies({ retry: true }),
    )
    .option("--aggregate", "pack each shard's records into aggregates of up to 50 KiB")
    .option("--readers <n>", "applications that each read every record", readers)
    .addOption(timed("--poll <time>", "between one reader's reads of a shard", 1))
    .addOption(new Option("--fan-out", "the readers use enhanced fan-out").conflicts("poll"));
}

export function addGateFlags(command: Command): Command {
  return command
    .optionsGroup("Gate:")
    .option("--max-throttled <percent>", "of writes and of reads, now or if it lasted", percentage)
    .option("--max-load <percent>", "of its limit, for the busiest shard", percentage)
    .option("--max-read-lag <time>", "for the slowest reader", durationMs)
    .optionsGroup("Options:")
    .option("--json", "print the result as JSON")
    .option("--report <file>", "write an HTML report with plots");
}

export function readers(text: string): number {
  const count = wholeNumber(text);
  if (count <= MAX_READERS) return count;
  throw new InvalidArgumentError(`It must be at most ${MAX_READERS}.`);
}

function stage(text: string): Stage {
  const [rate = "", time, ...rest] = text.split(":");
  if (time === undefined || rest.length > 0) {
    throw new InvalidArgumentError(
      "Write each stage as RATE:TIME or FROM..TO:TIME, as in 500:30s.",
    );
  }
  return { rate: spanOf(recordsPerSecond)(rate), durationMs: durationMs(time) };
}

function speed(text: string): number {
  const factor = Number(text.replace(/x\s*$/i, ""));
  if (factor > 0 && Number.isFinite(factor)) return factor;
  throw new InvalidArgumentError("Write a number above zero, such as 10 or 0.5.");
}

function keyPattern(text: string): KeyPattern {
  const [kind, value, ...rest] = text.toLowerCase().split(":");
  if (rest.length === 0) {
    const exponent = Number(value ?? 1);
    if (kind === "uniform" && value === undefined) return { kind };
    if (kind === "hot") return { kind, share: percentage(value ?? "80%") };
    if (kind === "zipf" && exponent > 0 && exponent <= 10) return { kind, exponent };
  }
  throw new InvalidArgumentError(
    "Write uniform, zipf, zipf:1.2 (an exponent up to 10), hot or hot:50%. For a file, use --keys-file.",
  );
}
