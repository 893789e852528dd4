import { DEFAULT_MAX_RECORD_BYTES } from "../../../common/src/limits.ts";
import { getOrInsert } from "../../../common/src/maps.ts";
import { type Analysis, analyse } from "../lab/analysis/analysis.ts";
import { byLoad, type Demand, type Shard, type ShardDemand } from "../lab/analysis/demand.ts";
import { judge } from "../lab/analysis/gate.ts";
import { type Pattern, patternOf, withBursts } from "../lab/analysis/pattern.ts";
import type { GateFlags } from "../lab/flags.ts";
import { type Figures, NOTHING } from "../lab/outcome.ts";
import { type Prediction, simulate } from "../lab/simulation/simulate.ts";
import type { StandIn } from "../lab/simulation/simulated-shard.ts";
import { Profile } from "../lab/workload/profile.ts";
import type { Workload } from "../lab/workload/workload.ts";

/** Shards whose records and bytes differ by less than this share are simulated as one. */
const ALIKE = 0.001;

/** Says what one workload would do on any shards. */
export class Predictor {
  /** At the workload's peak, taking no short burst of a replay for one. */
  readonly demand: Demand;
  readonly #workload: Workload;
  readonly #pattern: Pattern;

  constructor(workload: Workload) {
    this.#workload = workload;
    this.#pattern = patternOf(workload, false);
    this.demand = withBursts(this.#pattern, workload, () => ({ total: NOTHING })).demand;
  }

  predict(
    openShards: readonly Shard[],
    scaleAfterMs?: number,
  ): { outcome: Prediction; analysis: Analysis } {
    const outcome = this.#simulate(openShards, scaleAfterMs);
    const pattern = withBursts(this.#pattern, this.#workload, () => outcome);
    return { outcome, analysis: analyse(outcome.openShards, pattern) };
  }

  /** Quicker than a prediction, and errs only on the safe side. */
  passes(openShards: readonly Shard[], gate: GateFlags): boolean {
    // Most layouts fail on the analysis alone, which takes a hundredth of a simulation's time.
    const steady = analyse(openShards, { ...this.#pattern, demand: this.demand });
    if (!meets(gate, { ...NOTHING, maxReadLagMs: 0 }, steady)) return false;
    if (this.#workload.schedule instanceof Profile) {
      const { retryForMs } = this.#workload;
      const isSettled = !retryForMs && !this.#pattern.collisions && gate.maxReadLag === undefined;
      return isSettled || meets(gate, this.#simulate(standInsFor(steady.shards)).total, steady);
    }
    const { outcome, analysis } = this.predict(openShards);
    return meets(gate, outcome.total, analysis);
  }

  #simulate(openShards: readonly StandIn[], scaleAfterMs?: number): Prediction {
    const maxRecordBytes = Math.max(DEFAULT_MAX_RECORD_BYTES, this.#workload.traffic.size.to);
    const stream = { openShards, maxRecordBytes, ignoresKeys: false, scaleAfterMs };
    return simulate(this.#workload, this.#pattern, stream);
  }
}

export function meets(gate: GateFlags, total: Figures, analysis: Analysis): boolean {
  return judge({ total, analysis, isPredicted: true, doubts: [] }, gate)?.passed === true;
}

/** The busiest of each set of shards that are alike. */
function standInsFor(shards: readonly ShardDemand[]): StandIn[] {
  const standIns = new Map<string, Shard & { copies: number }>();
  for (const { shardId, range, share, bytes } of shards.toSorted(byLoad)) {
    const kind = [share, bytes].map((amount) => Math.round(Math.log(amount) / ALIKE)).join();
    getOrInsert(standIns, kind, () => ({ shardId, range, copies: 0 })).copies++;
  }
  return [...standIns.values()];
}
