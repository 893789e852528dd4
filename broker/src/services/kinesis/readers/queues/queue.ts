import { hash } from "node:crypto";
import { resourceInUse, resourceNotFound, type ServiceError } from "../../../../kernel/errors.ts";
import { NO_STREAM } from "../../../../storage/documents.ts";
import { QueueProgress } from "../../../../storage/queue-progress.ts";
import { formatArn } from "../../resources/arn.ts";
import { checkActive, newLifeCycle } from "../../resources/resource.ts";
import type { Stream } from "../../streams/stream.ts";
import { Reader } from "../reader.ts";
import { Deliveries, type QueueFigures } from "./deliveries.ts";
import { Receipts } from "./receipts.ts";
import { Receivers } from "./receivers.ts";
import { LAST_QUEUE_SERIAL, QUEUES, type QueueSettings, type QueueState } from "./state.ts";
import { DEAD, LIVE, type Subqueue } from "./subqueues.ts";

const ID_LENGTH = 20;

export type NewQueue = Pick<QueueState, "name" | "start" | "settings" | "tags">;

export function queueNotFound(arn: string): ServiceError {
  return resourceNotFound(`Queue ${arn} not found.`);
}

/** `action` completes "Cannot …". */
export function checkNoQueues(stream: Stream, action: string): void {
  if (stream.attached(Queue).length === 0) return;
  throw resourceInUse(
    `Cannot ${action} stream ${stream.description} because it has queues. Delete them with DeleteQueue first.`,
  );
}

export class Queue extends Reader<QueueState> {
  readonly id: string;
  readonly arn: string;
  readonly receivers: Receivers;
  readonly #progress: QueueProgress;
  readonly #deliveries: Deliveries;

  static create(stream: Stream, given: NewQueue): Queue {
    const { behaviour, clock, store } = stream.environment;
    const createdAtMs = clock.nowMs();
    const serial = (store.documents.all(LAST_QUEUE_SERIAL, NO_STREAM)[0] ?? 0) + 1;
    const isLatest = given.start.type === "LATEST";
    const earliestMs = Math.max(stream.state.createdAtMs, stream.horizonMs());
    const state: QueueState = {
      ...given,
      serial,
      id: hash("md5", `${serial}/${createdAtMs}`).slice(0, ID_LENGTH),
      createdAtMs,
      sinceMs: isLatest ? createdAtMs : Math.max(earliestMs, given.start.requestedMs ?? 0),
      ...newLifeCycle(createdAtMs, behaviour.createMs),
    };
    store.transaction(() => {
      store.documents.put(LAST_QUEUE_SERIAL, NO_STREAM, "", serial);
      store.documents.put(QUEUES, stream.serial, state.id, state);
      if (!isLatest) return;
      // A time alone would let in earlier records of the same millisecond, or of a frozen clock.
      const progress = new QueueProgress(store.queueTables, serial);
      for (const { index, log } of stream.shards.all()) progress.setCursor(index, log.endPosition);
    });
    return stream.attach(new Queue(stream, state));
  }

  constructor(stream: Stream, state: QueueState) {
    super(stream, QUEUES, state.id, state);
    this.id = state.id;
    this.arn = formatArn(stream.state, `queue/${state.id}`);
    this.#progress = new QueueProgress(stream.environment.store.queueTables, state.serial);
    const settings = (): QueueSettings => this.state.settings;
    this.#deliveries = new Deliveries(stream, this.#progress, state.sinceMs, settings);
    this.receivers = new Receivers(stream.environment, this.#deliveries);
  }

  figures(): QueueFigures {
    return this.#deliveries.figures();
  }

  /** Resolves once what `use` did with the handles is on disk. */
  async withReceipts<Result>(from: Subqueue, use: (receipts: Receipts) => Result): Promise<Result> {
    const { behaviour, clock, store } = this.environment;
    const result = store.append(() => {
      const nowMs = clock.nowMs();
      this.#deliveries.catchUp(nowMs);
      return use(new Receipts(this.id, this.#progress, from, nowMs, behaviour.ignoresLateReceipts));
    });
    await store.durable();
    this.receivers.wake();
    return result;
  }

  /** Takes effect when the queue leaves UPDATING. */
  changeSettings(nextSettings: QueueSettings): void {
    checkActive(`Queue ${this.arn}`, this.state);
    this.beginUpdate({ nextSettings }, this.environment.behaviour.updateMs);
  }

  onRecords(): void {
    this.receivers.wake();
  }

  onEmpty(): void {
    this.#progress.clear();
  }

  onSweep(): void {
    this.#progress.removeArrivedBefore(this.stream.horizonMs());
    for (const index of this.#progress.cursors.keys()) {
      if (this.stream.shards.get(index) === undefined) this.#progress.deleteCursor(index);
    }
  }

  override delete(delayMs?: number): void {
    super.delete(delayMs);
    this.receivers.refuseAll(queueNotFound(this.arn));
  }

  protected override erase(): void {
    super.erase();
    this.#progress.clear();
  }

  override release(): void {
    super.release();
    this.receivers.refuseAll(queueNotFound(this.arn));
  }

  protected override complete(state: QueueState, dueMs: number): void {
    const settings = state.nextSettings ?? state.settings;
    const { maxReceives } = settings;
    this.activate({ settings, nextSettings: undefined }, () => {
      // Timeouts that have already ended are judged by the old limit first.
      this.#deliveries.catchUp(dueMs);
      if (maxReceives !== null) this.#progress.move(LIVE.visible, DEAD.visible, maxReceives);
    });
    this.receivers.wake();
  }
}
