import { type Cancel, nextTurn } from "../../../../../../common/src/runtime.ts";
import { SECOND_MS } from "../../../../../../common/src/time.ts";
import { BrokerError } from "../../../../kernel/errors.ts";
import type { Environment } from "../../environment.ts";
import type { Attachment } from "../../streams/attachment.ts";
import type { Shard } from "../../streams/shards/shard.ts";
import type { Stream } from "../../streams/stream.ts";
import { Batch } from "./batch.ts";
import type { Buckets } from "./buckets.ts";
import { stageBatch } from "./stage-batch.ts";
import { type ChannelState, PROGRESS, type Progress, type Totals, type Window } from "./state.ts";

/** The longest that a request waits while records are read and checked. */
const SLICE_MS = 4;
const RETRY_MS = SECOND_MS;

export interface ChannelFigures extends Totals {
  readonly recordsPending: number;
  /** Why the last try failed. Undefined again once one succeeds. */
  readonly lastError: string | undefined;
}

/**
 * Moves a channel's records into its buckets, each exactly once. A batch's objects are staged,
 * then its progress is committed, then the objects are renamed into place. A crash before the
 * commit repeats the batch, and one after it repeats only the renames.
 */
export class ChannelWriter implements Attachment {
  readonly #stream: Stream;
  readonly #buckets: Buckets;
  readonly #channel: () => ChannelState;
  readonly #environment: Environment;
  #progress: Progress;
  #hasTurn = false;
  #cancelWait: Cancel | undefined;
  /** Goes up when the batch in hand must not be delivered after all. */
  #epoch = 0;
  #isStopped = false;
  #lastError: string | undefined;

  constructor(stream: Stream, buckets: Buckets, channel: () => ChannelState, progress: Progress) {
    this.#stream = stream;
    this.#buckets = buckets;
    this.#channel = channel;
    this.#environment = stream.environment;
    this.#progress = progress;
    // The turn starts later, when the store has recovered its journal.
    this.#takeTurn();
  }

  /** Reads nothing from the store. */
  figures(): ChannelFigures {
    const recordsPending = this.#stream.shards
      .all()
      .reduce((sum, shard) => sum + shard.log.endPosition - this.#positionIn(shard), 0);
    return { ...this.#progress.totals, recordsPending, lastError: this.#lastError };
  }

  /**
   * When the oldest record that is still to be delivered arrived, or Infinity. It is kept past the
   * stream's retention, since one move of the clock can both make a record due and expire it.
   */
  oldestNeededMs(): number {
    return this.#stream.shards.all().reduce((oldestMs, shard) => {
      const { log } = shard;
      return Math.min(oldestMs, log.arrivalAt(log.seek(0, this.#positionIn(shard))) ?? Infinity);
    }, Infinity);
  }

  onRecords(): void {
    if (this.#cancelWait === undefined) this.plan();
  }

  onEmpty(): void {
    this.#epoch++;
  }

  /** Works out afresh when the next batch is due. After a failure, tries again at once. */
  plan(): void {
    const { clock, store } = this.#environment;
    if (this.#hasTurn || this.#isStopped || !store.isOpen) return;
    const { closesMs } = this.#nextWindow();
    this.#stopWaiting();
    if (closesMs <= clock.nowMs() || this.#lastError !== undefined) this.#takeTurn();
    else if (closesMs < Infinity) this.#cancelWait = clock.at(closesMs, () => this.#takeTurn());
  }

  stop(): void {
    this.#isStopped = true;
    this.#epoch++;
    this.#stopWaiting();
    this.#stream.attachments.delete(this);
  }

  #takeTurn(): void {
    const { runtime, store } = this.#environment;
    this.#stopWaiting();
    this.#hasTurn = true;
    this.#buckets.enqueue(async () => {
      try {
        if (!store.isOpen) this.stop();
        if (!this.#isStopped) await this.#deliverBatch();
        this.#hasTurn = false;
        this.#lastError = undefined;
        this.plan();
      } catch (error) {
        this.#hasTurn = false;
        if (this.#isStopped) return;
        this.#noteFailure(error as Error);
        // In real time, since a frozen clock does not keep a disk from being put right.
        this.#cancelWait = runtime.after(RETRY_MS, () => this.#takeTurn());
      }
    });
  }

  async #deliverBatch(): Promise<void> {
    const { clock, runtime, store } = this.#environment;
    const stream = this.#stream;
    const state = this.#channel();
    const epoch = this.#epoch;
    this.#publish();
    const window = this.#nextWindow();
    if (window.closesMs > clock.nowMs()) return;

    // A record that waits for its commit may belong in this window.
    await store.durable().catch(() => {});
    if (epoch !== this.#epoch) return;
    const batch = new Batch(window, state.format, stream.shards.all(), this.#progress.positions);
    while (!batch.isComplete) {
      const deadlineMs = runtime.monotonicMs() + SLICE_MS;
      batch.fill(() => runtime.monotonicMs() < deadlineMs);
      await nextTurn(runtime);
      if (epoch !== this.#epoch) return;
    }
    const progress = await stageBatch(this.#buckets, state, stream.name, batch, this.#progress);
    if (epoch !== this.#epoch) {
      for (const object of progress.staged) await this.#buckets.discard(object);
      return;
    }
    store.documents.put(PROGRESS, stream.serial, "", progress);
    this.#progress = progress;
    this.#publish();
  }

  #publish(): void {
    for (const object of this.#progress.staged) this.#buckets.publish(object);
  }

  #nextWindow(): Window {
    if (this.#progress.unfinished !== undefined) return this.#progress.unfinished;
    const opensMs = this.oldestNeededMs();
    return { opensMs, closesMs: opensMs + this.#channel().freshnessSec * SECOND_MS };
  }

  #positionIn({ index, log }: Shard): number {
    return Math.max(this.#progress.positions[index] ?? 0, log.startPosition);
  }

  #stopWaiting(): void {
    this.#cancelWait?.();
    this.#cancelWait = undefined;
  }

  #noteFailure(cause: Error): void {
    const message = `Channel ${this.#channel().name} cannot deliver, and will keep trying: ${cause.message}`;
    if (this.#lastError === undefined)
      this.#environment.runtime.report(new BrokerError(message, { cause }));
    this.#lastError = message;
  }
}
