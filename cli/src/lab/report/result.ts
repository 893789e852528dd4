import { SECOND_MS } from "../../../../common/src/time.ts";
import type { Advice } from "../analysis/advice.ts";
import type { AdvisedAnalysis, Sustainable } from "../analysis/analysis.ts";
import { heaviestKeysIn, type KeyLoad, type Limit } from "../analysis/demand.ts";
import { judge, type Threshold } from "../analysis/gate.ts";
import type { Lasting } from "../analysis/lasting.ts";
import type { GateFlags } from "../flags.ts";
import { type Figures, type Interval, NOTHING, type Outcome } from "../outcome.ts";
import { findingsOf } from "./findings.ts";

export interface ShardResult extends Figures {
  readonly shardId: string;
  /** At the peak rate. These are absent for a shard that closed during the run. */
  readonly load?: number;
  readonly limit?: Limit;
  readonly heaviestKey?: KeyLoad | undefined;
}

/** What `load`, `plan` and `observe` all report, in the shape that `--json` prints. */
export interface Result extends Figures {
  readonly command: "load" | "plan" | "observe";
  readonly stream: string;
  /** Of the workload. */
  readonly description: string;
  readonly onDemand: boolean;
  readonly sustainable: Sustainable | undefined;
  readonly lasting: Lasting;
  readonly elapsedMs: number;
  readonly offeredPerSecond: number;
  readonly acceptedPerSecond: number;
  readonly threshold: Threshold | undefined;
  /** What is wrong, in sentences. */
  readonly findings: readonly string[];
  /** Reasons not to take the figures at face value. */
  readonly warnings: readonly string[];
  readonly advice: Advice;
  readonly shards: readonly ShardResult[];
  readonly timeline: readonly Interval[];
}

export interface Run extends Pick<Result, "command" | "stream" | "description" | "onDemand"> {
  readonly outcome: Outcome;
  readonly analysis: AdvisedAnalysis;
  readonly hasLimits: boolean;
  /** Why the run can pass no gate. Each is a clause. */
  readonly doubts: readonly string[];
  readonly moreFindings: readonly string[];
  readonly warnings: readonly string[];
}

const LIMITS_OFF =
  "The broker's limits are off, so it throttled nothing. The advice and the gate go by AWS's limits.";

export function resultOf(run: Run, gate: GateFlags): Result {
  const { command, stream, description, onDemand, outcome, analysis, doubts } = run;
  const { total, elapsedMs, writingMs = elapsedMs, timeline } = outcome;
  const perSecond = (records: number): number => Math.round((records * SECOND_MS) / writingMs) || 0;
  const hasTraffic = analysis.demand.recordsPerSecond > 0;
  return {
    command,
    stream,
    description,
    onDemand,
    sustainable: hasTraffic ? analysis.sustainable : undefined,
    ...total,
    lasting: analysis.lasting,
    elapsedMs: Math.round(elapsedMs),
    offeredPerSecond: perSecond(total.offered),
    acceptedPerSecond: perSecond(total.accepted),
    threshold: judge({ total, analysis, isPredicted: command === "plan", doubts }, gate),
    findings: [...findingsOf(run, command === "plan"), ...run.moreFindings],
    warnings: [...run.warnings, ...(run.hasLimits ? [] : [LIMITS_OFF])],
    advice: analysis.advice,
    shards: shardResults(outcome, analysis),
    timeline,
  };
}

/** The open shards in hash order, after any that closed during the run. */
function shardResults({ byShard }: Outcome, { shards, demand }: AdvisedAnalysis): ShardResult[] {
  const open = new Set(shards.map(({ shardId }) => shardId));
  const closed = [...byShard.keys()].filter((shardId) => !open.has(shardId)).sort();
  const figuresOf = (shardId: string): Figures => byShard.get(shardId) ?? NOTHING;
  return [
    ...closed.map((shardId) => ({ shardId, ...figuresOf(shardId) })),
    ...shards.map(({ shardId, range, load, limit }) => ({
      shardId,
      ...figuresOf(shardId),
      load,
      limit,
      heaviestKey: heaviestKeysIn(range, demand)[0],
    })),
  ];
}
