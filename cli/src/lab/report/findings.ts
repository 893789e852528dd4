/** What is wrong, a sentence or two at a time. */
import {
  SHARD_READ_BYTES_PER_SECOND,
  SHARD_READ_CALLS_PER_SECOND,
} from "../../../../common/src/limits.ts";
import { bytes, count, duration, percent, plural } from "../../format.ts";
import { MAX_SHARDS } from "../analysis/advice.ts";
import type { AdvisedAnalysis } from "../analysis/analysis.ts";
import { harmlessLoadOf } from "../analysis/collisions.ts";
import { busiestOf, callLoadOf, exceeds, readLoadOf } from "../analysis/demand.ts";
import type { Outcome } from "../outcome.ts";
import type { Readers } from "../workload/workload.ts";
import { aboutOverload } from "./advice-text.ts";

const OR_FAN_OUT = "or use enhanced fan-out, which gives each reader a limit of its own.";

interface Facts {
  readonly outcome: Outcome;
  readonly analysis: AdvisedAnalysis;
  readonly onDemand: boolean;
  readonly hasLimits: boolean;
}

export function findingsOf(facts: Facts, isPredicted: boolean): string[] {
  const { analysis, outcome } = facts;
  const writes = outcome.total.offered > 0 ? aboutWrites(facts, isPredicted) : [];
  return [...writes, ...aboutReads(outcome, analysis, isPredicted)];
}

function aboutWrites(facts: Facts, isPredicted: boolean): string[] {
  const { outcome, analysis, onDemand, hasLimits } = facts;
  const { advice, lasting, shards } = analysis;
  const { throttled, retry } = outcome.total;
  const scaling = isPredicted ? aboutScaling(facts) : [];
  if (advice.hotShards.length === 0)
    return scaling.length > 0 ? scaling : [aboutFittingLoad(facts)];

  const isOverWriteLimit = lasting.throttled > 0;
  const isOnlyWriteBound = advice.hotShards.every(({ limit }) => limit.startsWith("write"));
  if (retry && throttled === 0 && !isOverWriteLimit && isOnlyWriteBound) {
    const peak = `At its peak the load is ${percent(busiestOf(shards).load)} of a shard's limit`;
    const wait = `up to ${duration(retry.maxDelayMs)}`;
    return [`${peak}, and its mean fits. Retries absorb the peak, and records wait ${wait}.`];
  }
  const sentences = [...scaling, ...aboutOverload(advice)];
  if (isOverWriteLimit && throttled === 0 && hasLimits) {
    const cushion = retry ? "The backlog" : "A shard's burst";
    sentences.push(`${cushion} hides the excess in a run this short, but not if the load lasts.`);
  }
  if (onDemand && !isPredicted) {
    sentences.push("An on-demand stream splits its own shards, which takes it some minutes.");
  } else if (exceeds(advice.load, MAX_SHARDS)) {
    sentences.push(`A stream scales to at most ${count(MAX_SHARDS)} shards.`);
  }
  return sentences;
}

function aboutScaling({ outcome, analysis }: Facts): string[] {
  const { total, byShard } = outcome;
  const inClosedShards = analysis.shards.reduce(
    (rest, { shardId }) => rest - (byShard.get(shardId)?.throttled ?? 0),
    total.throttled,
  );
  if (byShard.size === analysis.shards.length || inClosedShards < byShard.size) return [];
  return [
    `The traffic grows faster than the stream scales, which costs ${percent(inClosedShards / total.offered)} of the records. Set the stream's warm throughput before the traffic comes.`,
  ];
}

function aboutFittingLoad({ outcome, analysis }: Facts): string {
  if (outcome.total.throttled === 0 && analysis.lasting.throttled === 0) {
    return "No shard is over its write limit.";
  }
  if (analysis.hasRealTiming && analysis.lasting.throttled > 0) {
    return "Evenly paced, this load would fit. It comes in bursts, and a shard takes at most a second's worth at once. Pace the producer, or have it retry.";
  }
  return "This load is within every open shard's limit, so something else throttled it: another writer, a reshard during the run, a fault, a stopped clock, or records near a shard's whole second of bytes.";
}

function aboutReads({ total }: Outcome, analysis: AdvisedAnalysis, isPredicted: boolean): string[] {
  const { demand, shards } = analysis;
  const { readers } = demand;
  const { reads } = total;
  const readLoad = shards.reduce((most, shard) => Math.max(most, readLoadOf(shard, demand)), 0);
  const callLoad = callLoadOf(readers);
  const sentences: string[] = [];
  if (exceeds(readLoad) && shards.some(({ limit }) => limit === "read-bytes")) {
    const needed = bytes(readLoad * SHARD_READ_BYTES_PER_SECOND);
    const remedy = analysis.advice.hotKeys.length > 0 ? "Spread the hot keys" : "Add shards";
    sentences.push(
      `The readers need ${needed}/s of the busiest shard, which gives 2 MiB/s. ${remedy}, ${OR_FAN_OUT}`,
    );
  }
  if (exceeds(callLoad)) {
    const calls = count(callLoad * SHARD_READ_CALLS_PER_SECOND);
    sentences.push(
      `The readers call each shard ${calls} times a second, and it allows 5. More shards do not help. Poll at most once in ${duration(readers.pollMs * callLoad)}, ${OR_FAN_OUT}`,
    );
  }
  if (shards.some(({ limit, load }) => limit === "read-page" && exceeds(load))) {
    sentences.push(
      `More gathers in a shard in ${duration(readers.pollMs)} than one read returns, so the readers fall behind. Poll more often.`,
    );
  }
  const isRefused = Boolean(reads?.throttled) || analysis.lasting.throttledReads > 0;
  if (sentences.length === 0 && isRefused) sentences.push(aboutFittingReads(readers, readLoad));
  if (!reads?.throttled) return sentences;
  const refused = `${count(reads.throttled)} of ${plural(reads.calls, "read")} ${isPredicted ? "would be" : "were"} throttled.`;
  return sentences.with(0, `${refused} ${sentences[0]}`);
}

function aboutFittingReads(readers: Readers, readLoad: number): string {
  if (readLoad <= harmlessLoadOf(readers)) {
    return "On average the readers are within the limits, so the cause is a burst of calls, a large read, another reader or a fault.";
  }
  const pollMs = readers.pollMs * callLoadOf(readers);
  const remedy =
    readLoad <= harmlessLoadOf({ ...readers, pollMs })
      ? `Poll once in ${duration(pollMs)}`
      : `Add shards until they read at most ${percent(harmlessLoadOf(readers))} of that from each`;
  return `The readers collide: a large read holds off a shard's other readers until it is paid for at 2 MiB/s. ${remedy}, ${OR_FAN_OUT}`;
}
