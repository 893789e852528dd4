import { backoffMs, sleep } from "../../../common/src/backoff.ts";
import { isNamed, isThrottled } from "../../../common/src/client/errors.ts";
import { SECOND_MS } from "../../../common/src/time.ts";
import { mayPass, NotYetError } from "../errors.ts";
import type { Reporter } from "../reporter.ts";
import { Condition } from "../support/condition.ts";
import { Ticker } from "../support/ticker.ts";
import type { Stream } from "./stream.ts";

/**
 * Keeps the stream's description fresh on a loop of its own, so a slow call delays no fail-over.
 * A whole account gets 20 descriptions a second, so every wait here has jitter, and most grow.
 */
export class StreamWatcher {
  readonly #stream: Stream;
  readonly #reporter: Reporter;
  readonly #ticker: Ticker;
  /** Keeps refreshes apart. */
  readonly #rest: Ticker;
  readonly #changed = new Condition();
  readonly #spacingMs: number;
  #begun = 0;
  /** Which of the refreshes begun was the last to succeed. */
  #succeeded = 0;
  #tryingSinceMs: number | undefined;
  #missingSinceMs: number | undefined;
  #suspicions = 0;
  #nextSuspicionAtMs = Number.NEGATIVE_INFINITY;

  constructor(stream: Stream, reporter: Reporter) {
    this.#stream = stream;
    this.#reporter = reporter;
    this.#ticker = new Ticker(stream.settings.runtime, stream.signal);
    this.#rest = new Ticker(stream.settings.runtime, stream.signal);
    this.#spacingMs = Math.min(stream.settings.watchMs, SECOND_MS);
    stream.signal.addEventListener("abort", () => this.#changed.notify());
  }

  /** Refreshes have been failing or hanging for a while. */
  get isOverdue(): boolean {
    const { runtime, patienceMs } = this.#stream.settings;
    const nowMs = runtime.monotonicMs();
    return nowMs - (this.#tryingSinceMs ?? nowMs) > patienceMs;
  }

  requestRefresh(): void {
    this.#ticker.wake();
  }

  /** Ends the rest that follows a good refresh, for the sake of a user who is waiting. */
  hurry(): void {
    this.#rest.wake();
  }

  /** A read failed in a way that a change of the stream might explain, but seldom does. */
  suspectChange(): void {
    const { runtime, resyncMs } = this.#stream.settings;
    const nowMs = runtime.monotonicMs();
    if (nowMs < this.#nextSuspicionAtMs) return;
    if (nowMs > this.#nextSuspicionAtMs + resyncMs) this.#suspicions = 0;
    const backoff = { firstMs: 4 * this.#spacingMs, maxMs: resyncMs };
    this.#nextSuspicionAtMs = nowMs + backoffMs(runtime, ++this.#suspicions, backoff);
    this.requestRefresh();
  }

  /** Resolves when the description is newer than this call, or when the signal aborts. */
  async refreshed(signal: AbortSignal): Promise<void> {
    const isRefreshed = this.#request();
    const wake = (): void => this.#changed.notify();
    signal.addEventListener("abort", wake);
    await this.#changed.until(() => isRefreshed() || signal.aborted);
    signal.removeEventListener("abort", wake);
  }

  /** The same for a caller that has other work to do. Rejects if it takes long. */
  async refreshedSoon(): Promise<void> {
    const { settings, signal } = this.#stream;
    const isRefreshed = this.#request();
    await this.#changed.within(
      settings.runtime,
      settings.patienceMs,
      () => isRefreshed() || signal.aborted,
    );
    if (!isRefreshed()) throw new NotYetError("The shards could not be listed");
  }

  /** Rejects if the stream is deleted, and not created again in time. */
  async run(onRefresh: () => void): Promise<void> {
    const { settings, signal } = this.#stream;
    const { runtime, resyncMs } = settings;
    let failures = 0;
    while (await this.#ticker.wait(resyncMs * (0.75 + runtime.random() / 4))) {
      this.#tryingSinceMs ??= runtime.monotonicMs();
      this.#begun++;
      if (await this.#tryRefresh()) {
        failures = 0;
        this.#tryingSinceMs = undefined;
        this.#succeeded = this.#begun;
        this.#changed.notify();
        onRefresh();
      } else {
        failures++;
        this.requestRefresh();
      }
      const backoff = { firstMs: this.#spacingMs, maxMs: resyncMs / 2 };
      const restMs = backoffMs(runtime, failures + 1, backoff);
      await (failures > 0 ? sleep(runtime, restMs, signal) : this.#rest.wait(restMs));
    }
  }

  #request(): () => boolean {
    const begun = this.#begun;
    this.requestRefresh();
    return () => this.#succeeded > begun;
  }

  async #tryRefresh(): Promise<boolean> {
    const { connection, settings, signal } = this.#stream;
    try {
      const isRefreshed = await this.#stream.refresh();
      this.#missingSinceMs = undefined;
      return isRefreshed;
    } catch (error) {
      if (signal.aborted) return false;
      if (isNamed(error, "ResourceNotFoundException")) {
        const nowMs = settings.runtime.monotonicMs();
        this.#missingSinceMs ??= nowMs;
        if (nowMs - this.#missingSinceMs > settings.patienceMs) throw error;
      } else if (!mayPass(error, connection)) throw error;
      if (!isThrottled(error) || this.isOverdue)
        this.#reporter.warn("Could not list the shards", error);
      return false;
    }
  }
}
