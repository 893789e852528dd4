import { backoffMs } from "../../../common/src/backoff.ts";
import { checkOptions } from "../../../common/src/options.ts";
import { DecodeError } from "../errors.ts";
import { RUN_HINTS } from "../options.ts";
import type { ConsumerRecord } from "../record.ts";
import type { Store } from "../stores/store.ts";
import { withTimeout } from "../support/deadline.ts";
import { type Decoded, decodeAll } from "./decode.ts";
import {
  type AnyHandlers,
  HANDLER_CHECKS,
  type HandlerContext,
  MAX_RETRY_DELAY_MS,
} from "./handlers.ts";
import { Processor } from "./processor.ts";
import type { Lane } from "./round.ts";
import { checkTransactional, transact } from "./transaction.ts";

/** Lanes wait for one another at the end of a round. */
const RECORDS_PER_CONCURRENT_LANE = 32;
const RECORDS_PER_LONE_LANE = 1_000;

/** The three handlers of `run()`: retry, then bisect, then dead-letter or halt. */
export class HandlerProcessor extends Processor {
  readonly laneSize: number;
  readonly concurrency: number;
  readonly windowMs: number;
  readonly #eachRecord: AnyHandlers["eachRecord"];
  readonly #eachBatch: AnyHandlers["eachBatch"];
  readonly #eachTransaction: AnyHandlers["eachTransaction"];
  readonly #deadLetter: AnyHandlers["deadLetter"];
  readonly #callSize: number;
  readonly #maxRetries: number;
  readonly #retryDelayMs: number;
  readonly #timeoutMs: number | undefined;

  constructor(store: Store, options: AnyHandlers = {}) {
    super();
    checkOptions("run", options, HANDLER_CHECKS, { hints: RUN_HINTS });
    const {
      eachRecord,
      eachBatch,
      eachTransaction,
      batchSize,
      batchWindowMs,
      concurrency = 1,
    } = options;
    if ([eachRecord, eachBatch, eachTransaction].filter(Boolean).length !== 1) {
      throw new TypeError(
        "run() takes one of { eachRecord }, { eachBatch } and { eachTransaction }",
      );
    }
    if (eachTransaction) checkTransactional(options, store);
    if (eachRecord && (batchSize ?? batchWindowMs) !== undefined) {
      throw new TypeError("batchSize and batchWindowMs go with eachBatch, not eachRecord");
    }
    this.#eachRecord = eachRecord;
    this.#eachBatch = eachBatch;
    this.#eachTransaction = eachTransaction;
    this.#deadLetter = options.deadLetter;
    this.concurrency = concurrency;
    this.windowMs = batchWindowMs ?? 0;
    this.#callSize = eachRecord ? 1 : (batchSize ?? 500);
    const recordsPerLane = concurrency > 1 ? RECORDS_PER_CONCURRENT_LANE : RECORDS_PER_LONE_LANE;
    this.laneSize = eachRecord ? recordsPerLane : this.#callSize;
    this.#maxRetries = options.maxRetries ?? 5;
    this.#retryDelayMs = options.retryDelayMs ?? 200;
    this.#timeoutMs = options.handlerTimeoutMs;
  }

  async process(lane: Lane): Promise<void> {
    const { gate, lease, settings } = lane.shard;
    const context = { shardId: lease.shardId, epoch: lease.saved.epoch, signal: gate.signal };
    // The ends of the halves that bisection has yet to get through, nearest last.
    const halves: number[] = [];
    let attempts = 0;
    let retryEnd: number | undefined;
    while (lane.position < lane.records.length) {
      while ((halves.at(-1) ?? Number.POSITIVE_INFINITY) <= lane.position) halves.pop();
      const end =
        retryEnd ?? halves.at(-1) ?? Math.min(lane.position + this.#callSize, lane.records.length);
      try {
        attempts++;
        let batch = decodeAll(lane.records.slice(lane.position, end), settings.decode);
        if (batch instanceof Promise) batch = await batch;
        while (!lane.mayCall) if (!(await lane.wait())) return;
        if (!this.#eachTransaction) await this.#call(lane, batch, context);
        else if (!(await this.#commit(lane, batch, context))) {
          // The handler is not at fault, so this try does not count.
          attempts--;
          continue;
        }
        lane.finish(end);
      } catch (error) {
        if (gate.isAborted) return;
        const count = end - lane.position;
        // A half has had its retries as part of the whole, but a lone record gets its own.
        const mayRetry = !(error instanceof DecodeError) && (count === 1 || halves.length === 0);
        if (count === 0) {
          lane.shard.reporter.warn("eachBatch threw after marking all its records done", error);
        } else if (mayRetry && attempts <= this.#maxRetries) {
          retryEnd = end;
          if (await this.#backOff(lane, end, error, attempts)) continue;
          return;
        } else if (count > 1) {
          halves.push(end, lane.position + Math.ceil(count / 2));
        } else if (!(await this.#giveUp(lane, error, attempts, context))) return;
      }
      attempts = 0;
      retryEnd = undefined;
    }
  }

  #call(lane: Lane, batch: Decoded, context: HandlerContext): unknown {
    if (this.#timeoutMs === undefined) return this.#invoke(lane, batch, context);
    return withTimeout(lane.shard.runtime, this.#timeoutMs, context.signal, (signal) =>
      this.#invoke(lane, batch, { ...context, signal }),
    );
  }

  #commit(lane: Lane, batch: Decoded, context: HandlerContext): Promise<boolean> {
    const { runtime, settings } = lane.shard;
    const timeoutMs = settings.store.transactions?.isSynchronous ? undefined : this.#timeoutMs;
    return transact(lane.shard, batch.at(-1) as ConsumerRecord<unknown>, (tx) => {
      const invoke = (signal: AbortSignal): unknown =>
        this.#eachTransaction?.([...batch], { ...context, signal, tx });
      return timeoutMs === undefined
        ? invoke(context.signal)
        : withTimeout(runtime, timeoutMs, context.signal, invoke);
    });
  }

  #invoke(lane: Lane, batch: Decoded, context: HandlerContext): unknown {
    if (this.#eachRecord) return this.#eachRecord(batch[0] as ConsumerRecord<unknown>, context);
    return this.#invokeOnBatch(lane, batch, context);
  }

  async #invokeOnBatch(lane: Lane, batch: Decoded, context: HandlerContext): Promise<void> {
    const { position } = lane;
    let hasEnded = false;
    const markDone = (record: ConsumerRecord<unknown>): void => {
      // From the first that is not done, or marking each in turn would take quadratic time.
      const index = batch.indexOf(record, lane.position - position);
      if (index === -1 && batch.includes(record)) return;
      if (index === -1) throw new TypeError("markDone takes one of the batch's own records");
      // Work that outlives its call has no say: the lane has moved on to a retry.
      if (!hasEnded && !context.signal.aborted) lane.finish(position + index + 1);
    };
    try {
      // The handler may sort or empty its array.
      await this.#eachBatch?.([...batch], { ...context, markDone });
    } finally {
      hasEnded = true;
    }
  }

  #backOff(lane: Lane, end: number, error: unknown, attempts: number): Promise<boolean> {
    const { runtime, gate, lease, reporter } = lane.shard;
    const records = lane.records.slice(lane.position, end);
    reporter.retry({ shardId: lease.shardId, records, error, attempts });
    const backoff = { firstMs: this.#retryDelayMs, maxMs: MAX_RETRY_DELAY_MS };
    return gate.backOff(backoffMs(runtime, Math.min(attempts, 32), backoff));
  }

  /** Says whether the lane goes on. */
  async #giveUp(
    lane: Lane,
    error: unknown,
    attempts: number,
    context: HandlerContext,
  ): Promise<boolean> {
    const { gate, reporter } = lane.shard;
    if (!this.#deadLetter) return lane.halt(error);
    const record = lane.records[lane.position] as ConsumerRecord;
    const { shardId } = context;
    // Even while draining, so that a record is not put through all its tries a second time.
    while (!lane.shard.membership.isValid) if (!(await lane.wait())) return false;
    try {
      await this.#deadLetter({ shardId, record, error, attempts }, context);
    } catch (deadLetterError) {
      return !gate.isAborted && lane.halt(deadLetterError);
    }
    lane.finish(lane.position + 1);
    reporter.counters.deadLetters++;
    reporter.emit("deadLetter", { shardId, records: [record], error, attempts });
    return true;
  }
}
