import { setMaxListeners } from "node:events";
import { backoffMs, sleep } from "../../../common/src/backoff.ts";
import { isRetryable, isThrottled } from "../../../common/src/client/errors.ts";
import type { RemoteStream } from "../client/stream.ts";
import type { Workload } from "../lab/workload/workload.ts";
import { errorName, Measurements } from "./measurements.ts";

/** What the writer and the readers of one run share: its clock, its measurements and its end. */
export class LoadRun {
  readonly stream: RemoteStream;
  readonly workload: Workload;
  readonly measurements: Measurements;
  /** The error that ended the run early. */
  failure: unknown;
  readonly #stopping = new AbortController();
  #startedAtMs = performance.now();

  constructor(stream: RemoteStream, workload: Workload) {
    this.stream = stream;
    this.workload = workload;
    this.measurements = new Measurements(workload);
    // Every reader of every shard waits on it.
    setMaxListeners(0, this.stopped);
  }

  get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  start(): void {
    this.#startedAtMs = performance.now();
  }

  elapsedMs(): number {
    return performance.now() - this.#startedAtMs;
  }

  /** Ends early when the run stops. Says whether it slept the whole time. */
  sleep(ms: number): Promise<boolean> {
    return sleep(this.stream.connection.runtime, ms, this.stopped);
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** A passing failure is part of the result. One that every later call would meet ends the run. */
  stopIfLasting(error: unknown): void {
    if (this.stopped.aborted) return;
    if (isRetryable(error) && (error as NodeJS.ErrnoException).code !== "ECONNREFUSED") return;
    this.failure = error;
    this.stop();
  }

  noteFailure(error: unknown): void {
    if (this.stopped.aborted) return;
    this.stopIfLasting(error);
    if (!isThrottled(error)) this.measurements.addError(errorName(error));
  }

  /** For a reader that has had nothing since then, and so has no read to show its lag. */
  addLagSince(shardId: string, sinceMs: number): void {
    const nowMs = this.elapsedMs();
    for (const counts of this.measurements.countsFor(shardId, nowMs))
      counts.addLag(nowMs - sinceMs);
  }

  /** Repeats a call until it succeeds, and counts its failures. Gives nothing once stopped. */
  async persist<Result>(call: () => Promise<Result>): Promise<Result | undefined> {
    for (let failures = 1; !this.stopped.aborted; failures++) {
      try {
        return await call();
      } catch (error) {
        this.noteFailure(error);
        await this.sleep(backoffMs(this.stream.connection.runtime, failures));
      }
    }
    return undefined;
  }
}
