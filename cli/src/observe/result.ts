import type { StreamDescriptionSummary } from "@aws-sdk/client-kinesis";
import { byRangeStart } from "../../../common/src/hash-key.ts";
import type { Observation, ObservedCounts } from "../../../common/src/observation.ts";
import { duration } from "../format.ts";
import { analyse, withAdvice } from "../lab/analysis/analysis.ts";
import type { GateFlags } from "../lab/flags.ts";
import type { Figures, Outcome } from "../lab/outcome.ts";
import { type Result, resultOf } from "../lab/report/result.ts";
import { aboutErrors } from "../lab/report/wording.ts";
import { type Habit, habitsOf } from "./habits.ts";
import { aboutUnread, lagGrewThroughout } from "./lag.ts";
import { observedPattern, rangeOf } from "./pattern.ts";
import { type Exit, failureOf } from "./program.ts";

const LAG_GREW = "the read lag grew for as long as the writes went on";

export interface Observed {
  readonly stream: string;
  readonly summary: StreamDescriptionSummary;
  readonly hasLimits: boolean;
  readonly words: readonly string[];
  /** Absent if no command was run. */
  readonly exit: Exit | undefined;
  readonly observation: Observation;
}

export interface ObserveResult extends Result {
  readonly habits: readonly Habit[];
  readonly exit: Exit | undefined;
  readonly interrupted: boolean;
  readonly errors: Observation["errors"];
}

export function observeResultOf(observed: Observed, gate: GateFlags): ObserveResult {
  const { stream, summary, hasLimits, words, exit, observation } = observed;
  const onDemand = summary.StreamModeDetails?.StreamMode === "ON_DEMAND";
  const openShards = observation.shards
    .filter(({ isOpen }) => isOpen)
    .map((shard) => ({ shardId: shard.shardId, range: rangeOf(shard) }))
    .sort(byRangeStart);
  const pattern = observedPattern(observation, summary.RecordDistributionStrategy === "AUTO");
  const outcome = outcomeOf(observation);
  const habits = habitsOf(observation, exit?.interrupted === false);
  const isLagGrowing = lagGrewThroughout(observation);
  const doubts = [
    exit && failureOf(exit),
    observation.wasDeleted && "the stream was deleted during the run",
    observation.total.accepted + observation.total.readRecords === 0 &&
      `nothing was written to ${stream} or read from it`,
  ].filter((doubt) => typeof doubt === "string");
  // A command's arguments may hold a secret, and a report is passed around.
  const subject = words[0] ? `${words[0]} ran` : "watched";
  const result = resultOf(
    {
      command: "observe",
      stream,
      description: `${subject} for ${duration(observation.elapsedMs)}`,
      onDemand,
      outcome,
      // One run of a program need not be the stream's peak, so it is no ground for a merge.
      analysis: withAdvice(analyse(openShards, pattern), {
        mayReshard: !onDemand,
        mayMerge: false,
      }),
      hasLimits,
      doubts: isLagGrowing && gate.maxReadLag !== undefined ? [...doubts, LAG_GREW] : doubts,
      moreFindings: [
        ...aboutUnread(observation),
        ...(isLagGrowing ? [`The readers do not keep up: ${LAG_GREW}.`] : []),
        ...habits.map(({ text }) => text),
      ],
      warnings: [
        ...doubts.map((doubt) => `The figures may mislead, since ${doubt}.`),
        ...aboutErrors(observation.errors),
      ],
    },
    gate,
  );
  const interrupted = exit?.interrupted ?? false;
  return { ...result, habits, exit, interrupted, errors: observation.errors };
}

function outcomeOf(observation: Observation): Outcome {
  const { total, shards, intervals, intervalMs, elapsedMs, writes } = observation;
  return {
    total: figuresOf(total),
    byShard: new Map(shards.map(({ shardId, counts }) => [shardId, figuresOf(counts)])),
    timeline: intervals.map((counts, index) => ({
      startMs: index * intervalMs,
      lengthMs: intervalMs,
      ...figuresOf(counts),
    })),
    elapsedMs: Math.max(elapsedMs, intervalMs),
    writingMs: writes.spanMs,
  };
}

function figuresOf(counts: ObservedCounts): Figures {
  const { accepted, throttled, failed, reads: calls, maxReadLagMs } = counts;
  const { throttledReads, failedReads, readRecords } = counts;
  const reads = { calls, throttled: throttledReads, failed: failedReads, records: readRecords };
  const offered = accepted + throttled + failed;
  return {
    offered,
    accepted,
    throttled,
    failed,
    reads: calls > 0 ? reads : undefined,
    maxReadLagMs,
  };
}
