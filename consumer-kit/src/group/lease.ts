import { MINUTE_MS } from "../../../common/src/time.ts";
import { StoreError } from "../errors.ts";
import { type Checkpoint, type ConsumerRecord, checkpointAt, hasReached } from "../record.ts";
import { Condition } from "../support/condition.ts";
import { Limiter } from "../support/limiter.ts";
import { retrying } from "../support/retry.ts";
import type { WorkerContext } from "../worker-context.ts";
import {
  type DoneAheadState,
  type LeaseState,
  type Position,
  readThroughMs,
  type Start,
} from "./entries.ts";

/** An idle shard is written this often, so that its next reader need not cross the quiet time. */
const IDLE_SAVE_INTERVAL_MS = 10 * MINUTE_MS;

/** A shard that this worker has taken. Its writes go one at a time, and each is fenced. */
export class Lease {
  readonly shardId: string;
  saved: LeaseState;
  /** While it is, progress is ignored, because it would be lost with this worker. */
  isHeld = false;
  readonly #context: WorkerContext;
  readonly #changed = new Condition();
  readonly #writes = new Limiter(1);
  #version: number;
  /** Everything up to here is done. A record stands for its own place, which spares making one. */
  #done: Position | ConsumerRecord<unknown>;
  #doneThroughMs: number;
  #hasNewRecords = false;
  /** A transaction may have committed, or may yet. Nothing else is written until that is settled. */
  #isUnsure = false;
  /** Where such a transaction was last found to have moved the checkpoint. */
  #foundCommitted: Checkpoint | undefined;
  #onLost: (() => void) | undefined;
  #isClosed = false;
  #saving: Promise<void> | undefined;

  constructor(context: WorkerContext, shardId: string, version: number, state: LeaseState) {
    this.#context = context;
    this.shardId = shardId;
    this.#version = version;
    this.saved = state;
    this.#done = state;
    this.#doneThroughMs = state.doneThroughMs;
  }

  /** How far the shard is done, whether or not that is saved yet. */
  get position(): Position {
    const done = this.#done;
    if ("data" in done)
      return { checkpoint: checkpointAt(done), arrivalTimeMs: done.arrivalTimeMs };
    const { checkpoint, arrivalTimeMs, quietUntilMs, continuation } = done;
    return { checkpoint, arrivalTimeMs, quietUntilMs, continuation };
  }

  /** Saves progress in the background until the lease is released. */
  startSaving(start: Start, onLost: () => void): void {
    this.#onLost = onLost;
    this.#saving = this.#keepSaving(start).catch(this.#context.reporter.fail);
  }

  /** This record and all before it are done. */
  advanceTo(record: ConsumerRecord<unknown>): void {
    if (this.#isClosed || this.isHeld) return;
    this.#done = record;
    if (record.arrivalTimeMs > this.#doneThroughMs) this.#doneThroughMs = record.arrivalTimeMs;
    if (this.#hasNewRecords) return;
    this.#hasNewRecords = true;
    this.#changed.notify();
  }

  /** Every record that arrived before this time is done, and so is all up to the position. */
  markDoneThrough(atMs: number, position?: Position): void {
    if (this.#isClosed || this.isHeld) return;
    this.#doneThroughMs = Math.max(this.#doneThroughMs, Math.floor(atMs));
    if (position) {
      this.#done = position;
      this.#hasNewRecords ||= this.#isNew(position);
    }
    this.#changed.notify();
  }

  /** Commits the work together with a checkpoint at the record, unless that has been done. Says whether it has. */
  commit(
    last: ConsumerRecord<unknown>,
    work: (tx: unknown) => unknown,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { store } = this.#context;
    const position = { checkpoint: checkpointAt(last), arrivalTimeMs: last.arrivalTimeMs };
    return this.#writes.run(async () => {
      if (!(await this.#settle())) {
        this.#onLost?.();
        return false;
      }
      // The saved checkpoint is no evidence, since it may be a higher number of another stream.
      if (hasReached(this.#foundCommitted, position.checkpoint)) return true;
      const state = this.#stateAt(position, Math.max(this.#doneThroughMs, last.arrivalTimeMs));
      try {
        this.#isUnsure = !(await store.putLeaseWith(
          this.shardId,
          this.#version,
          state,
          work,
          signal,
        ));
      } catch (error) {
        this.#isUnsure = error instanceof StoreError;
        throw error;
      }
      if (this.#isUnsure) return false;
      this.#done = state;
      this.#noteSaved(state);
      return true;
    });
  }

  /** The stream's retention may have changed. */
  review(): void {
    this.#changed.notify();
  }

  /** Saves the last checkpoint and frees the shard in one write. Says whether it was still ours. */
  async release(finished: boolean, doneAhead: DoneAheadState | undefined): Promise<boolean> {
    const { settings, store } = this.#context;
    this.#isClosed = true;
    this.#changed.notify();
    await this.#saving;
    const change = { owner: undefined, finished: finished || undefined, doneAhead };
    return retrying({ settings, signal: store.signal }, () => this.#save(change));
  }

  async #keepSaving(start: Start): Promise<void> {
    const { runtime, settings, reporter, stream } = this.#context;
    const isDue = (): boolean =>
      this.#hasNewRecords ||
      this.#doneThroughMs - this.saved.doneThroughMs > IDLE_SAVE_INTERVAL_MS ||
      readThroughMs(start, this.position) - readThroughMs(start, this.saved) >
        IDLE_SAVE_INTERVAL_MS ||
      stream.retentionMs < (this.saved.retentionMs ?? 0);
    for (;;) {
      await this.#changed.until(() => this.#isClosed || isDue());
      if (this.#isClosed) return;
      let waitMs = settings.checkpointIntervalMs;
      try {
        if (!(await this.#save({}))) return this.#onLost?.();
      } catch (error) {
        if (!(error instanceof StoreError)) throw error;
        reporter.warn(`Could not save the checkpoint of ${this.shardId}`, error);
        waitMs = settings.watchMs;
      }
      await this.#changed.within(runtime, waitMs, () => this.#isClosed);
    }
  }

  #save(change: Partial<LeaseState>): Promise<boolean> {
    return this.#writes.run(async () => (await this.#settle()) && this.#write(change));
  }

  /** Rewrites the stored lease, so that a transaction which has not committed never will. Says whether it is ours. */
  async #settle(): Promise<boolean> {
    const { store } = this.#context;
    while (this.#isUnsure) {
      const current = await store.readLease(this.shardId);
      if (current?.state.epoch !== this.saved.epoch) return false;
      const { version, state } = current;
      if (!(await store.putLease(this.shardId, version, state))) continue;
      this.#isUnsure = false;
      this.#version = version;
      if (state.checkpoint && this.#isNew(state)) {
        this.#foundCommitted = state.checkpoint;
        if (!hasReached(this.position.checkpoint, state.checkpoint)) this.#done = state;
      }
      this.#noteSaved(state);
    }
    return true;
  }

  async #write(change: Partial<LeaseState>): Promise<boolean> {
    const { store } = this.#context;
    const state = { ...this.#stateAt(this.position, this.#doneThroughMs), ...change };
    while (!(await store.putLease(this.shardId, this.#version, state))) {
      // A refusal may only mean that an earlier write of ours, which seemed to fail, was made.
      // Nobody else can write without raising the epoch.
      const current = await store.readLease(this.shardId);
      if (current?.state.epoch !== state.epoch) return false;
      this.#version = current.version;
    }
    this.#noteSaved(state);
    return true;
  }

  #stateAt(position: Position, doneThroughMs: number): LeaseState {
    const { runtime, stream } = this.#context;
    const { saved } = this;
    const { checkpoint, arrivalTimeMs, quietUntilMs, continuation } = position;
    const isNew = this.#isNew(position);
    const { doneAhead } = saved;
    const isNotePassed =
      doneAhead && hasReached(checkpoint, { sequenceNumber: doneAhead.lastSequenceNumber });
    const earlierRetentionMs = doneThroughMs > saved.doneThroughMs ? undefined : saved.retentionMs;
    return {
      ...saved,
      checkpoint,
      arrivalTimeMs,
      quietUntilMs,
      continuation,
      doneThroughMs,
      retentionMs: Math.min(stream.retentionMs, earlierRetentionMs ?? stream.retentionMs),
      checkpointedAtMs: isNew ? runtime.wallMs() : saved.checkpointedAtMs,
      doneAhead: isNotePassed ? undefined : doneAhead,
    };
  }

  #noteSaved(state: LeaseState): void {
    const moved = this.#isNew(state) ? state.checkpoint : undefined;
    this.#version++;
    this.saved = state;
    this.#doneThroughMs = Math.max(this.#doneThroughMs, state.doneThroughMs);
    this.#hasNewRecords = this.#isNew(this.position);
    if (moved) this.#context.reporter.emit("checkpoint", { shardId: this.shardId, ...moved });
  }

  #isNew({ checkpoint }: Position): boolean {
    const saved = this.saved.checkpoint;
    return (
      checkpoint?.sequenceNumber !== saved?.sequenceNumber ||
      checkpoint?.subSequenceNumber !== saved?.subSequenceNumber
    );
  }
}
