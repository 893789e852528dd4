import { ON_DEMAND_FIRST_SHARDS } from "../../../common/src/on-demand.ts";
import { count, percent, plural } from "../format.ts";
import { MAX_SHARDS } from "../lab/analysis/advice.ts";
import { withAdvice } from "../lab/analysis/analysis.ts";
import { type Demand, evenShards, type ShardDemand } from "../lab/analysis/demand.ts";
import { hasGate } from "../lab/analysis/gate.ts";
import type { GateFlags, OutputFlags, WorkloadFlags } from "../lab/flags.ts";
import { checkOutput, type Presentation, publish } from "../lab/report/publish.ts";
import { type Result, resultOf } from "../lab/report/result.ts";
import { describe, warningsAbout, workloadJson, workloadOf } from "../lab/workload/workload.ts";
import { fewestShards } from "./fewest.ts";
import { meets, Predictor } from "./predictor.ts";
import { sizingOf } from "./sizing.ts";
import { fewestFinding, sizingText, splitPointsText } from "./wording.ts";

export interface PlanFlags extends WorkloadFlags, GateFlags, OutputFlags {
  shards?: number;
  consumers?: number;
  headroom: number;
  onDemand?: true;
  scaleAfter: number;
}

export async function plan(flags: PlanFlags): Promise<void> {
  await checkOutput(flags);
  const { result, presentation } = await planOf(flags);
  await publish(result, flags, presentation);
}

export async function planOf(
  flags: PlanFlags,
): Promise<{ result: Result; presentation: Presentation }> {
  const { headroom, onDemand = false } = flags;
  if (headroom === 1) throw new Error("--headroom must be less than 100%.");
  const workload = await workloadOf(
    { ...flags, readers: flags.readers ?? flags.consumers },
    { readers: 1, sizeCountsKey: true },
  );
  const predictor = new Predictor(workload);
  const { demand } = predictor;
  const sizing = sizingOf(demand, headroom, workload.traffic.size.to);
  const shardCount =
    flags.shards ?? (onDemand ? ON_DEMAND_FIRST_SHARDS : Math.min(sizing.shards, MAX_SHARDS));
  const { outcome, analysis } = predictor.predict(
    evenShards(shardCount),
    onDemand ? flags.scaleAfter : undefined,
  );

  const [gate, goal] = hasGate(flags)
    ? [flags, "pass the gate"]
    : [{ maxLoad: 1 - headroom }, `leave ${percent(headroom)} headroom`];
  const known = meets(gate, outcome.total, analysis) ? shardCount : undefined;
  const bounds = { maxLoad: gate.maxLoad ?? Infinity, known };
  const fewest = onDemand
    ? undefined
    : fewestShards(demand, bounds, (shards) => predictor.passes(shards, gate));
  const shape = onDemand
    ? `on demand, from ${count(shardCount)} to ${plural(analysis.shards.length, "shard")}`
    : `on ${plural(shardCount, "equal shard")}`;
  const result = resultOf(
    {
      command: "plan",
      stream: "STREAM",
      description: `${describe(workload)}; ${shape}`,
      onDemand,
      outcome,
      analysis: withAdvice(analysis, { mayReshard: !onDemand, mayMerge: false }),
      hasLimits: true,
      doubts: [],
      moreFindings: onDemand ? [] : [fewestFinding(fewest, goal)],
      warnings: warningsAbout(workload, analysis.shards.length),
    },
    flags,
  );
  const { sustainable, threshold, findings, warnings, advice } = result;
  const presentation = {
    targetFlags: "",
    before: onDemand ? [] : sizingText(sizing, headroom),
    // With no key that recurs, equal shards are all alike.
    hidesShards: demand.space.keys.length === 0 && flags.shards === undefined,
    after: fewest ? splitPointsText(fewest) : [],
    json: {
      sustainable,
      ...sizing,
      fewest,
      threshold,
      findings,
      warnings,
      workload: workloadJson(workload),
      predicted: predictedOf(result),
      spread: {
        keys: workload.traffic.description,
        shards: spreadOf(result, analysis.shards, analysis.demand),
        advice,
      },
    },
  };
  return { result, presentation };
}

function predictedOf(result: Result): object {
  const { offered, accepted, throttled, retry, reads, maxReadLagMs, lasting, shards, timeline } =
    result;
  return { offered, accepted, throttled, retry, reads, maxReadLagMs, lasting, shards, timeline };
}

function spreadOf({ shards }: Result, open: readonly ShardDemand[], demand: Demand): object[] {
  const results = shards.slice(-open.length);
  return open.map(({ shardId, range, share, load, limit }, index) => ({
    shardId,
    keys: demand.space.keysIn(range).length,
    share,
    recordsPerSecond: share * demand.recordsPerSecond,
    load,
    limit,
    heaviestKey: results[index]?.heaviestKey,
  }));
}
