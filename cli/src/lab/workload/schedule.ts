/** When each record of a workload is due. Times count from 0, and rates are in records a second. */
export interface Schedule {
  readonly durationMs: number;
  readonly total: number;
  rateAt(atMs: number): number;
  /** How many records fall due before this time. */
  dueBefore(atMs: number): number;
  dueAtMs(index: number): number;
}

/** Whatever has fallen due is sent this often. */
export const SEND_EVERY_MS = 10;

/** A poller whose call failed calls again at another phase, or it would meet the same reader. */
export function pollAgainInMs(pollMs: number, random: () => number): number {
  return pollMs * (0.5 + random());
}

const MAX_INTERVALS = 300;
const INTERVAL_STEP_MS = 250;

/** The length of each interval of a run's timeline. */
export function intervalMsFor(durationMs: number): number {
  return Math.max(1, Math.ceil(durationMs / MAX_INTERVALS / INTERVAL_STEP_MS)) * INTERVAL_STEP_MS;
}
