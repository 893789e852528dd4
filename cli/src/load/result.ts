import { count, duration, plural } from "../format.ts";
import type { GateFlags } from "../lab/flags.ts";
import { type Result, type Run, resultOf } from "../lab/report/result.ts";
import { aboutErrors } from "../lab/report/wording.ts";
import { describe, type Readers, warningsAbout, workloadJson } from "../lab/workload/workload.ts";
import type { Ending } from "./drive.ts";
import type { LoadRun } from "./load-run.ts";

/** A run still counts if it overruns by no more than this, or than a twentieth of its length. */
const OVERRUN_MS = 500;
const FULLY_BUSY = 0.85;

export interface LoadResult extends Result {
  readonly workload: ReturnType<typeof workloadJson>;
  readonly unsent: number;
  readonly keptUp: boolean;
  readonly generatorBusy: number;
  readonly interrupted: boolean;
  readonly firstThrottled: { readonly atMs: number; readonly rate: number } | undefined;
  readonly errors: Record<string, number>;
}

export function loadResultOf(
  run: LoadRun,
  ending: Ending,
  facts: Pick<Run, "outcome" | "analysis" | "onDemand">,
  gate: GateFlags,
): LoadResult {
  const { stream, workload, measurements } = run;
  const { schedule } = workload;
  const { sendingMs, interrupted, busy } = ending;
  const { unsent, firstThrottled: first } = measurements;
  const overrunMs = sendingMs - schedule.durationMs;
  const keptUp = unsent === 0 && overrunMs <= Math.max(OVERRUN_MS, schedule.durationMs / 20);
  const atMs = Number.isFinite(first) ? schedule.dueAtMs(first) : undefined;
  const result = resultOf(
    {
      command: "load",
      stream: stream.name,
      description: describe(workload),
      ...facts,
      hasLimits: stream.connection.hasLimits,
      doubts: [
        ...(keptUp && !interrupted ? [] : ["the load was not offered in full"]),
        ...(facts.outcome.total.accepted > 0 ? [] : ["no record was written"]),
        ...doubtsAboutLag(workload.readers, gate),
      ],
      moreFindings: [],
      warnings: [
        ...warningsOf(run, ending, keptUp),
        ...warningsAbout(workload, facts.analysis.shards.length),
      ],
    },
    gate,
  );
  return {
    ...result,
    workload: workloadJson(workload),
    unsent,
    keptUp,
    interrupted,
    generatorBusy: Math.round(busy * 100) / 100,
    firstThrottled:
      atMs === undefined
        ? undefined
        : { atMs: Math.round(atMs), rate: Math.round(schedule.rateAt(atMs)) },
    errors: Object.fromEntries(measurements.errors),
  };
}

/** A short run may see only a reader's first poll, which comes early. */
function doubtsAboutLag({ fanOut, pollMs }: Readers, { maxReadLag }: GateFlags): string[] {
  if (fanOut || maxReadLag === undefined || pollMs <= maxReadLag) return [];
  const allowed = `${duration(maxReadLag)} is allowed`;
  return [`a reader that polls every ${duration(pollMs)} lags by that much, and ${allowed}`];
}

function warningsOf({ measurements }: LoadRun, ending: Ending, keptUp: boolean): string[] {
  const { unsent, total } = measurements;
  const { sendingMs, interrupted, busy } = ending;
  const warnings: string[] = [];
  if (interrupted) warnings.push(`Interrupted after ${duration(sendingMs)}.`);
  if (!keptUp) {
    const left = unsent > 0 ? `, and left ${count(unsent)} unsent` : "";
    const cause =
      busy > FULLY_BUSY
        ? "It had no processor time to spare."
        : "The endpoint answered too slowly, or the machine was busy.";
    warnings.push(
      `The generator could not keep up: it offered ${plural(total.offered, "record")} in ${duration(sendingMs)}${left}. ${cause} "millrace plan" predicts a load of any size.`,
    );
  }
  return [...warnings, ...aboutErrors(Object.fromEntries(measurements.errors))];
}
