import type { Database } from "better-sqlite3";
import { MIB } from "../../../common/src/limits.ts";
import type { Runtime } from "../../../common/src/runtime.ts";
import { Clock, type ClockState } from "../kernel/clock.ts";
import { internalFailure } from "../kernel/errors.ts";
import { cannotOpen } from "./cannot-open.ts";
import { foldWriteAheadLog, freePages, releaseSomePages } from "./database-space.ts";
import { Disk } from "./disk.ts";
import { Documents } from "./documents.ts";
import { Health } from "./health.ts";
import type { RecordBatch } from "./log/range-buffer.ts";
import type { LogKey, Stamp } from "./log/range-header.ts";
import type { Steps } from "./log/reclaimer.ts";
import { RecordLog } from "./log/record-log.ts";
import type { LogSignals, ShardLog } from "./log/shard-log.ts";
import type { Medium } from "./medium.ts";
import { Memory } from "./memory.ts";
import { QueueTables } from "./queue-tables.ts";
import { clockWriter, readClock } from "./saved-clock.ts";
import { Transactions } from "./transactions.ts";

const SEGMENT_BYTES = 64 * MIB;
/** How much of a segment must be unwanted before the rest is copied to a new one. */
const WASTE_SHARE = 1 / 2;
const WASTE_SHARE_WHEN_LOW = 1 / 8;
/** Fewer free pages than this are soon used again. */
const MIN_FREED_PAGES = 64;

export interface StoreOptions {
  readonly runtime: Runtime;
  /** Without one, the store is in memory. */
  readonly dataDir: string | undefined;
  /** A store in memory refuses data beyond this size. */
  readonly memoryLimitBytes: number;
  readonly segmentBytes?: number;
  /** Hears how far the upgrade of an older folder has come. */
  onProgress(message: string): void;
}

/** All that the broker keeps. A write is first appended, and then durable. */
export class Store {
  readonly documents: Documents;
  readonly queueTables: QueueTables;
  readonly health: Health;
  /** After a restart it is past all that is stored. */
  readonly clock: Clock;
  /** For the classes in storage/ that own tables. Write only in `append` or `transaction`. */
  readonly database: Database;
  readonly #medium: Medium;
  readonly #transactions: Transactions;
  readonly #log: RecordLog;
  #isResetting = false;
  #isOpen = true;

  static open(options: StoreOptions): Store {
    const {
      runtime,
      dataDir,
      memoryLimitBytes,
      segmentBytes = SEGMENT_BYTES,
      onProgress,
    } = options;
    const health = new Health(runtime.report);
    let medium: Medium | undefined;
    try {
      medium =
        dataDir === undefined
          ? new Memory(memoryLimitBytes, segmentBytes)
          : new Disk(dataDir, health, { segmentBytes, onProgress });
      return new Store(medium, runtime, health);
    } catch (cause) {
      medium?.close(cause);
      throw cannotOpen(dataDir, cause);
    }
  }

  private constructor(medium: Medium, runtime: Runtime, health: Health) {
    const { database, folder, marks, segmentBytes } = medium;
    this.#medium = medium;
    this.database = database;
    this.health = health;
    const saved = readClock(database);
    const saveClock = clockWriter(database);
    const transactions = new Transactions(database, runtime, health, {
      finish: () =>
        saveClock(
          this.#isResetting ? { nowMs: runtime.wallMs(), offsetMs: 0 } : this.clock.state(),
        ),
      sync: (commit) => medium.sync(commit),
    });
    this.#transactions = transactions;
    this.documents = new Documents(database, (write) => transactions.transaction(write));
    this.queueTables = new QueueTables(database, (undo) => transactions.afterRollback(undo));
    this.#log = new RecordLog(
      { database, transactions, health, folder, marks },
      { runtime, segmentBytes },
    );
    this.clock = new Clock(runtime, this.#pastNewestRecords(saved));
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  get logCount(): number {
    return this.#log.logCount;
  }

  openLog(key: LogKey, signals: LogSignals): ShardLog {
    return this.#log.open(key, signals);
  }

  /** Once the shard's removal is durable. `reclaim` then gives back the space of its records. */
  dropLog(log: ShardLog): void {
    this.#log.drop(log);
  }

  /** Throws unless the store can take so many more bytes. Ask before adding data of any kind. */
  checkSpace(sizeBytes: number): void {
    if (!this.#isOpen) throw internalFailure();
    this.health.checkNotHalted();
    this.#medium.checkSpace(sizeBytes, this.#log.sizeBytes);
  }

  /**
   * Gives record n to `logs[n]`, if there is one. The positions that it returns, with 0 for the
   * others, must not reach a client until they are durable.
   */
  appendRecords(
    batch: RecordBatch,
    logs: readonly (ShardLog | undefined)[],
    stamp: Stamp,
  ): number[] {
    return this.#log.writer.append(batch, logs, stamp);
  }

  /** Does not wait for more to gather. On disk, a large commit still ends after this returns. */
  commitRecords(): void {
    this.#log.writer.commit();
  }

  /** Runs `write` now, whole or not at all. Later reads see it, though it is not yet durable. */
  append<Result>(write: () => Result): Result {
    return this.#transactions.append(write);
  }

  /** Resolves once all that has been appended is on disk, and rejects if it has been undone. */
  durable(): Promise<void> {
    // In this order, since beginning a segment commits the rows.
    const rows = this.#transactions.pending();
    const records = this.#log.writer.pending();
    return records && rows
      ? Promise.all([records, rows]).then(() => {})
      : (records ?? rows ?? Promise.resolve());
  }

  /** One atomic step, durable on return. Inside another write, it is part of that one. */
  transaction<Result>(write: () => Result): Result {
    return this.#transactions.transaction(write);
  }

  /** Inside a write: changes memory once the write is durable, or never. */
  afterCommit(change: () => void): void {
    this.#transactions.afterCommit(change);
  }

  /** Inside a write: takes back a change to memory if the write is undone. */
  afterRollback(undo: () => void): void {
    this.#transactions.afterRollback(undo);
  }

  /** Every commit saves it. This is for when the clock has moved and nothing else has. */
  saveClock(): void {
    this.transaction(() => {});
  }

  /**
   * One durable step that deletes every stream's documents and queue progress, runs `alongside`
   * and returns the clock to the system's time.
   */
  reset(alongside: () => void): void {
    const endReset = (): void => {
      this.#isResetting = false;
    };
    this.transaction(() => {
      this.#isResetting = true;
      this.afterRollback(endReset);
      this.afterCommit(endReset);
      this.documents.deleteAllStreams();
      this.queueTables.clear();
      alongside();
      // Last, so that the timers of what is gone have been cancelled.
      this.afterCommit(() => this.clock.returnToSystemTime());
    });
  }

  /** Gives back the space of what has been trimmed or deleted. Open every shard's log first. */
  *reclaim(): Steps {
    const { database } = this;
    const { isSpaceLow } = this.#medium;
    if (isSpaceLow) foldWriteAheadLog(database);
    yield* this.#log.reclaim(isSpaceLow ? WASTE_SHARE_WHEN_LOW : WASTE_SHARE, this.clock.nowMs());
    if (freePages(database) < MIN_FREED_PAGES) return;
    while (freePages(database) > 0) {
      this.transaction(() => releaseSomePages(database));
      yield;
    }
    foldWriteAheadLog(database);
  }

  /** What has been appended becomes durable first. */
  async close(): Promise<void> {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    const { writer } = this.#log;
    writer.commit();
    // A failed write is reported to its callers, and must not keep the broker from stopping.
    if (writer.isWriting) await writer.pending()?.catch(() => {});
    this.health.attempt(() => this.saveClock());
    if (!this.database.memory) this.health.attempt(() => this.#log.seal());
    this.abandon();
  }

  /** Closes without writing, as after a start that has failed. */
  abandon(): void {
    this.#isOpen = false;
    this.#log.close();
    this.#medium.close();
    // After the last commit, which can set timers.
    this.clock.stop();
  }

  /** Records are committed without the clock. A reset takes the clock back, and their streams away. */
  #pastNewestRecords(saved: ClockState): ClockState {
    const nowMs = this.#log.unsealedExtents
      .filter(
        ({ stream, lastArrivalMs }) =>
          lastArrivalMs > saved.nowMs && this.documents.hasStream(stream),
      )
      .reduce((latestMs, { lastArrivalMs }) => Math.max(latestMs, lastArrivalMs), saved.nowMs);
    return { ...saved, nowMs };
  }
}
