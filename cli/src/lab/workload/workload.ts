import { bytes, count, duration, plural } from "../../format.ts";
import { note } from "../../output.ts";
import type { Span } from "../../quantities.ts";
import type { GateFlags, WorkloadFlags } from "../flags.ts";
import { generatedTraffic, sharesOf } from "./generated-traffic.ts";
import { meanRecordBytes, type Traffic } from "./key-mix.ts";
import { readKeysFile } from "./keys-file.ts";
import { Profile } from "./profile.ts";
import { Replay } from "./replay.ts";
import { readSample, type Sample } from "./sample.ts";

const STAGES_NAMED = 6;
/** With fewer, chance moves a shard's share by more than a tenth. */
const LEAST_RECORDS_PER_SHARD = 100;

export interface Readers {
  /** Applications that each read every record. */
  readonly count: number;
  readonly pollMs: number;
  readonly fanOut: boolean;
}

export interface Workload {
  readonly schedule: Profile | Replay;
  readonly traffic: Traffic | Sample;
  /** How long the producer keeps a record that a shard cannot take. 0 if it never retries. */
  readonly retryForMs: number;
  readonly aggregates: boolean;
  readonly readers: Readers;
}

export interface Defaults {
  readonly readers: number;
  readonly sizeCountsKey: boolean;
}

/** Flags that mean nothing without another. */
const NEEDS = [
  ["keyField", "--key-field", "--sample or --keys-file", ["sample", "keysFile"]],
  ["format", "--format", "--sample or --keys-file", ["sample", "keysFile"]],
  ["sizeField", "--size-field", "--sample", ["sample"]],
  ["timeField", "--time-field", "--sample", ["sample"]],
  ["timeUnit", "--time-unit", "--time-field", ["timeField"]],
  ["speed", "--speed", "--time-field", ["timeField"]],
] as const;

export async function workloadOf(
  flags: WorkloadFlags & GateFlags,
  defaults: Defaults,
): Promise<Workload> {
  for (const [name, flag, needed, others] of NEEDS) {
    const isAlone = flags[name] !== undefined && others.every((other) => !flags[other]);
    if (isAlone) throw new Error(`${flag} needs ${needed}.`);
  }
  const profile = flags.timeField ? undefined : profileOf(flags);
  const { fanOut = false, readers = fanOut ? 1 : defaults.readers } = flags;
  if (flags.maxReadLag !== undefined && readers === 0) {
    throw new Error("--max-read-lag needs --readers.");
  }
  const traffic = await trafficOf(flags, defaults);
  return {
    schedule: profile ?? new Replay((traffic as Sample).timesMs as Float64Array, flags.speed ?? 1),
    traffic,
    retryForMs: flags.retry ? flags.retryFor : 0,
    aggregates: flags.aggregate ?? false,
    readers: { count: readers, pollMs: flags.poll, fanOut },
  };
}

function profileOf({ profile, rate, duration: durationMs }: WorkloadFlags): Profile {
  const stages = profile ?? (rate && [{ rate, durationMs }]);
  if (!stages?.length) throw new Error("Give --rate, --profile, or --sample with --time-field.");
  const schedule = new Profile(stages);
  if (schedule.total === 0) throw new Error("The rate must be above zero.");
  return schedule;
}

async function trafficOf(flags: WorkloadFlags, { sizeCountsKey }: Defaults): Promise<Traffic> {
  if (flags.sample !== undefined) {
    const sample = await readSample(flags.sample, flags);
    note(sample.summary);
    return sample;
  }
  const shares =
    flags.keysFile === undefined
      ? sharesOf(flags.keys ?? { kind: "uniform" }, flags.keyCount)
      : await readKeysFile(flags.keysFile, flags);
  return generatedTraffic(shares, flags.size, sizeCountsKey);
}

export function describe({ schedule, traffic, retryForMs, aggregates, readers }: Workload): string {
  const reading = readers.fanOut ? "with fan-out" : `every ${duration(readers.pollMs)}`;
  return [
    `${ratesOf(schedule)} of ${span(traffic.size, bytes)} for ${duration(schedule.durationMs)}`,
    traffic.description,
    aggregates && "aggregated",
    retryForMs > 0 && `retried for ${duration(retryForMs)}`,
    readers.count > 0 && `${plural(readers.count, "reader")} ${reading}`,
  ]
    .filter(Boolean)
    .join("; ");
}

export function warningsAbout({ schedule, traffic }: Workload, openShards: number): string[] {
  const repeatsSample = "records" in traffic && schedule instanceof Profile;
  if (!repeatsSample || openShards === 1) return [];
  if (traffic.records >= openShards * LEAST_RECORDS_PER_SHARD) return [];
  return [
    `A sample of ${plural(traffic.records, "record")} is small for ${plural(openShards, "shard")}. Its keys are sent over and over, so chance alone may make some shards look hot.`,
  ];
}

/** The `workload` member of the JSON. */
export function workloadJson(workload: Workload) {
  const { schedule, traffic, retryForMs, aggregates, readers } = workload;
  const stages = schedule instanceof Profile ? schedule.stages : [];
  return {
    rate: stages.length === 1 ? stages[0]?.rate : undefined,
    profile: stages.map(({ rate, durationMs }) => ({ rate, durationMs })),
    size: traffic.size,
    recordBytes: meanRecordBytes(traffic.mix),
    durationMs: schedule.durationMs,
    keys: traffic.description,
    retryForMs,
    aggregates,
    readers: readers.count,
    pollMs: readers.pollMs,
    fanOut: readers.fanOut,
  };
}

function ratesOf(schedule: Profile | Replay): string {
  if (schedule instanceof Replay) return `a replay of ${plural(schedule.total, "record")}`;
  const { stages, peakRate } = schedule;
  if (stages.length > STAGES_NAMED) return `up to ${count(peakRate)} records/s`;
  return `${stages.map(({ rate }) => span(rate, count)).join(", then ")} records/s`;
}

function span({ from, to }: Span, format: (value: number) => string): string {
  return from === to ? format(from) : `${format(from)} to ${format(to)}`;
}
