import { duration, percent } from "../../format.ts";
import type { GateFlags } from "../flags.ts";
import type { Figures } from "../outcome.ts";
import type { Analysis } from "./analysis.ts";
import { busiestOf, callLoadOf, exceeds } from "./demand.ts";

export interface Check {
  readonly name: "writes" | "reads" | "load" | "read-lag" | "evidence";
  readonly passed: boolean;
  /** A clause that gives the figure and what is allowed. */
  readonly text: string;
}

export interface Threshold {
  readonly maxThrottled: number | undefined;
  readonly maxLoad: number | undefined;
  readonly maxReadLagMs: number | undefined;
  readonly passed: boolean;
  readonly checks: readonly Check[];
}

export interface Evidence {
  readonly total: Figures;
  readonly analysis: Analysis;
  readonly isPredicted: boolean;
  /** Why the run proves nothing, however little was refused. Each is a clause. */
  readonly doubts: readonly string[];
}

export function hasGate({ maxThrottled, maxLoad, maxReadLag }: GateFlags): boolean {
  return (maxThrottled ?? maxLoad ?? maxReadLag) !== undefined;
}

export function judge(evidence: Evidence, gate: GateFlags): Threshold | undefined {
  if (!hasGate(gate)) return undefined;
  const { maxThrottled, maxLoad, maxReadLag } = gate;
  const checks: Check[] = [
    ...evidence.doubts.map((text): Check => ({ name: "evidence", passed: false, text })),
    ...(maxThrottled === undefined ? [] : checkThrottling(evidence, maxThrottled)),
    ...(maxLoad === undefined ? [] : [checkLoad(evidence, maxLoad)]),
    ...(maxReadLag === undefined ? [] : [checkReadLag(evidence, maxReadLag)]),
  ];
  const passed = checks.every((check) => check.passed);
  return { maxThrottled, maxLoad, maxReadLagMs: maxReadLag, passed, checks };
}

export function verdictOf({ passed, checks }: Threshold): string {
  const reasons = checks.filter((check) => check.passed === passed).map(({ text }) => text);
  return `${passed ? "Passed" : "Failed"}: ${reasons.join("; ")}.`;
}

function checkThrottling({ total, analysis, isPredicted }: Evidence, allowed: number): Check[] {
  const { lasting, demand } = analysis;
  const check = (name: Check["name"], what: string, share: number, ifLasted: number): Check => {
    const [now, later] = [share, ifLasted].map((each) => beside(each, allowed));
    const seen = `${now}${what} ${isPredicted ? "would be" : "was"} refused`;
    const lasted =
      ifLasted > share && later !== now ? `, ${later} would be if the load lasted` : "";
    const text = `${seen}${lasted}, and ${exactly(allowed)} is allowed`;
    return { name, passed: !exceeds(Math.max(share, ifLasted), allowed), text };
  };
  const { offered, accepted, reads } = total;
  const writes = check("writes", "", (offered - accepted) / (offered || 1), lasting.throttled);
  if (reads === undefined && demand.readers.count === 0) return [writes];
  const refusedReads = reads ? (reads.throttled + reads.failed) / (reads.calls || 1) : undefined;
  const share = refusedReads ?? (isPredicted ? lasting.throttledReads : 0);
  return [writes, check("reads", " of the reads", share, lasting.throttledReads)];
}

function checkLoad({ total, analysis, isPredicted }: Evidence, allowed: number): Check {
  const { load } = busiestOf(analysis.shards);
  // Polling at just the limit on calls is common and does no harm, so it needs no headroom.
  const callLoad = callLoadOf(analysis.demand.readers);
  if (exceeds(callLoad, Math.max(1, allowed))) {
    const figure = `the readers make ${percent(callLoad)} of the calls that a shard allows`;
    return { name: "load", passed: false, text: figure };
  }
  // The load is this workload's alone, on the shards that are open at the end.
  const wasFull = total.throttled > 0 || (isPredicted && Boolean(total.retry?.maxBacklog));
  if (wasFull && allowed <= 1 && !exceeds(load, allowed)) {
    const figure = `a shard ${isPredicted ? "would be" : "was"} over its limit for a time`;
    return { name: "load", passed: false, text: `${figure}, and ${exactly(allowed)} is allowed` };
  }
  const figure = `the busiest shard is at ${beside(load, allowed)} of its limit`;
  const text = `${figure}, and ${exactly(allowed)} is allowed`;
  return { name: "load", passed: !exceeds(load, allowed), text };
}

function checkReadLag({ total: { maxReadLagMs }, analysis }: Evidence, allowedMs: number): Check {
  const failed = (text: string): Check => ({ name: "read-lag", passed: false, text });
  if (analysis.lasting.readersFallBehind) {
    return failed("the readers' lag would grow without end if the load lasted");
  }
  if (maxReadLagMs === undefined) return failed("no record was read, so the lag is not known");
  const text = `the readers' lag reaches ${duration(maxReadLagMs)}, and ${duration(allowedMs)} is allowed`;
  return { name: "read-lag", passed: maxReadLagMs <= allowedMs, text };
}

/** With more digits where rounding would hide that it is over what is allowed. */
function beside(share: number, allowed: number): string {
  const seemsAllowed = Math.round(share * 1_000) / 1_000 <= allowed && allowed > 0;
  return exceeds(share, allowed) && seemsAllowed ? exactly(share) : percent(share);
}

function exactly(share: number): string {
  return `${Number((share * 100).toPrecision(6))}%`;
}
