import type { Cancel } from "../../../common/src/runtime.ts";
import { StoreError } from "../errors.ts";
import type { ReleaseReason, ShardStats } from "../events.ts";
import type { Start } from "../group/entries.ts";
import type { Lease } from "../group/lease.ts";
import type { Processor, TimedWork } from "../handling/processor.ts";
import { Round, type ShardContext } from "../handling/round.ts";
import type { ReadAttempts } from "../reading/read-health.ts";
import { type Checkpoint, type ConsumerRecord, checkpointAt } from "../record.ts";
import type { WorkerContext } from "../worker-context.ts";
import { DoneAhead } from "./done-ahead.ts";
import { Gate } from "./gate.ts";
import { RecordQueue, type Unpack } from "./record-queue.ts";
import { ShardReader, type ShardToRead } from "./shard-reader.ts";
import { filtered, unpacker } from "./unpack.ts";

const KEEP_PACKED: Unpack = (fetched, into) => into.push(fetched);

/** One shard, from when its lease is taken until it is given up: read, handle, checkpoint. */
export class ShardRunner {
  readonly lease: Lease;
  readonly gate: Gate;
  readonly #context: ShardContext;
  readonly #start: Start;
  readonly #processor: Processor;
  readonly #queue: RecordQueue;
  readonly #reader: ShardReader;
  readonly #doneAhead: DoneAhead;
  #round: Round | undefined;
  /** Filled in when figures are next asked for, which spares each record a look at the clock. */
  #progressedAtMs: number | undefined;
  #reason: ReleaseReason | undefined;
  #cancelDrainLimit: Cancel | undefined;
  #hasWorkEnded = false;

  constructor(context: WorkerContext, processor: Processor, toRead: ShardToRead, lease: Lease) {
    const { settings, budget } = context;
    const keepsPacked = processor.packedWhenPolling && settings.mode === "polling";
    const unpack = keepsPacked
      ? KEEP_PACKED
      : unpacker(context, toRead.shard, lease.saved.checkpoint);
    this.lease = lease;
    this.gate = new Gate(context);
    this.#context = { ...context, gate: this.gate, lease };
    this.#start = toRead.start;
    this.#processor = processor;
    this.#queue = new RecordQueue(
      budget,
      processor.wants ? filtered(unpack, processor.wants) : unpack,
    );
    this.#reader = new ShardReader(context, toRead, lease.saved, this.#queue, this.gate.changed);
    this.#doneAhead = new DoneAhead(lease.saved.doneAhead);
  }

  get readAttempts(): ReadAttempts {
    return this.#reader.attempts;
  }

  /** The oldest record that has been fetched and is not done. */
  get oldestInHand(): ConsumerRecord | undefined {
    return this.#round?.oldestUndone ?? this.#queue.next;
  }

  /** About the furthest record that has been given to the handler. */
  get begun(): Checkpoint | undefined {
    const inHand = this.#round?.oldestUndone;
    return inHand ? checkpointAt(inHand) : this.lease.position.checkpoint;
  }

  /** Resolves when the shard is no longer this worker's. */
  async run(): Promise<ReleaseReason> {
    const { fail } = this.#context.reporter;
    let isFinished = false;
    this.lease.startSaving(this.#start, () => this.lose());
    this.#reader.run().catch(fail);
    this.#handleAll()
      .then((reachedEnd) => {
        isFinished = reachedEnd;
      }, fail)
      .finally(() => {
        this.#hasWorkEnded = true;
        this.gate.changed.notify();
      });
    await this.workEnded();
    this.#hasWorkEnded = true;
    this.gate.drain();
    this.#cancelDrainLimit?.();
    this.#reader.stop();
    this.#queue.close();
    if (!(await this.#release(isFinished))) return "lost";
    return isFinished ? "finished" : (this.#reason ?? "stop");
  }

  /** Resolves when only the release is left. A handler that ignores its signal is left behind. */
  workEnded(): Promise<void> {
    return this.gate.changed.until(() => this.#hasWorkEnded || this.gate.isAborted);
  }

  /**
   * Stops fetching, and lets calls under way finish. A hand-over waits as long as they take, since
   * balance is no reason to run one key on two workers at once.
   */
  drain(reason: ReleaseReason): void {
    if (this.#hasWorkEnded || this.gate.isAborted) return;
    const { runtime, settings, reporter } = this.#context;
    this.#reason ??= reason;
    if (reason !== "handover") {
      this.#cancelDrainLimit ??= runtime.after(settings.drainMs, () => {
        const message = `The handler of ${this.lease.shardId} did not return within drainMs (${settings.drainMs} ms)`;
        reporter.warn(`${message}, so its records will be delivered again`);
        this.#abort(reason, message);
      });
    }
    this.#reader.stop();
    this.gate.drain();
  }

  lose(): void {
    this.#abort("lost", `The lease on ${this.lease.shardId} was lost`);
  }

  stats(): ShardStats {
    const { runtime, stream } = this.#context;
    const { epoch, checkpoint, checkpointedAtMs } = this.lease.saved;
    const nowMs = runtime.monotonicMs();
    this.#progressedAtMs ??= nowMs;
    const oldest = this.oldestInHand;
    const lagMs = oldest
      ? Math.max(stream.clock.nowMs() - oldest.arrivalTimeMs, 1)
      : this.#reader.lagMs;
    return {
      shardId: this.lease.shardId,
      epoch,
      state: this.#state(),
      lagMs: Math.round(lagMs),
      bufferedBytes: this.#queue.bytes,
      checkpoint,
      checkpointAgeMs: checkpointedAtMs && Math.max(runtime.wallMs() - checkpointedAtMs, 0),
      stalledMs: this.#round ? Math.round(nowMs - this.#progressedAtMs) : 0,
    };
  }

  #abort(reason: ReleaseReason, message: string): void {
    if (this.#hasWorkEnded) return;
    this.#reason = reason;
    this.gate.abort(Object.assign(new Error(message), { name: "AbortError" }));
  }

  #state(): ShardStats["state"] {
    if (this.gate.isDraining) return "draining";
    if (this.gate.isHalted) return "halted";
    return this.gate.isPaused ? "paused" : "running";
  }

  /** Says whether it reached the end of a closed shard with every record done. */
  async #handleAll(): Promise<boolean> {
    const { runtime, gate, lease } = this.#context;
    const processor = this.#processor;
    const queue = this.#queue;
    const reader = this.#reader;
    const roundSize = processor.laneSize * processor.concurrency;
    const hasNoMoreComing = (): boolean => gate.isDraining || queue.isEnded;
    const advance = (record: ConsumerRecord): void => {
      this.#progressedAtMs = undefined;
      lease.advanceTo(record);
    };
    for (;;) {
      await gate.changed.until(() => {
        if (queue.next) lease.markDoneThrough(queue.next.arrivalTimeMs);
        else lease.markDoneThrough(reader.fetchedThroughMs, reader.position);
        return queue.next !== undefined || hasNoMoreComing() || this.#dueWork() !== undefined;
      });
      const due = this.#dueWork();
      if (due) {
        if (await due.run()) continue;
        return false;
      }
      if (processor.windowMs > 0) {
        const isFull = (): boolean => queue.has(roundSize) || reader.isWaitingForRoom;
        await gate.changed.within(runtime, processor.windowMs, () => hasNoMoreComing() || isFull());
      }
      if (!queue.next && hasNoMoreComing() && !this.#dueWork()) return queue.isEnded;
      if (gate.isDraining) return false;

      const round = new Round(queue.take(roundSize), this.#context, advance);
      round.skip(this.#doneAhead);
      this.#round = round;
      this.#progressedAtMs = runtime.monotonicMs();
      await Promise.all(round.lanes(processor.concurrency).map((lane) => processor.process(lane)));
      if (round.oldestUndone || gate.isAborted) return false;
      this.#round = undefined;
      queue.freeTaken();
      gate.changed.notify();
    }
  }

  #dueWork(): TimedWork | undefined {
    const work = this.#processor.timedWorkOn?.(this.#context);
    const { next, isEnded } = this.#queue;
    const throughMs = next?.arrivalTimeMs ?? (isEnded ? Infinity : this.#reader.fetchedThroughMs);
    return work && work.dueAtMs <= throughMs ? work : undefined;
  }

  /** The write is fenced, so it is worth trying even when the lease may have been lost. */
  async #release(isFinished: boolean): Promise<boolean> {
    const { reporter } = this.#context;
    try {
      return await this.lease.release(
        isFinished,
        this.#doneAhead.with(this.#round?.doneAhead() ?? []),
      );
    } catch (error) {
      const what = `Could not save the last checkpoint of ${this.lease.shardId}`;
      if (error instanceof StoreError) reporter.warn(`${what}, so some records may repeat`, error);
      else reporter.fail(error);
      return false;
    }
  }
}
