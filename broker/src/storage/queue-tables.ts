import type { Database, Statement } from "better-sqlite3";
import { getOrInsert } from "../../../common/src/maps.ts";

const DELIVERY = `phase, arrival_ms AS arrivalMs, shard, position, hidden_until_ms AS hiddenUntilMs,
  received_ms AS receivedMs, first_received_ms AS firstReceivedMs, receive_count AS receiveCount, receipt`;
const IN_PHASE = "queue = ? AND phase = ?";
const OF_RECORD = "arrival_ms = ? AND shard = ? AND position = ?";
const BY_LAPSE = "deliveries INDEXED BY deliveries_by_lapse";

/** The driver does not export its own name for this type, and declarations need one. */
export interface Prepared extends Statement {}

function prepareStatements(database: Database) {
  const prepare = (sql: string): Prepared => database.prepare(sql);
  return {
    insert: prepare("INSERT INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
    delete: prepare(`DELETE FROM deliveries WHERE ${IN_PHASE} AND ${OF_RECORD}`),
    find: prepare(`SELECT ${DELIVERY} FROM deliveries WHERE ${IN_PHASE} AND ${OF_RECORD}`),
    oldest: prepare(`
      SELECT ${DELIVERY} FROM deliveries WHERE ${IN_PHASE}
      ORDER BY arrival_ms, shard, position LIMIT 1`),
    counts: prepare("SELECT phase, count(*) FROM deliveries WHERE queue = ? GROUP BY phase").raw(),
    nextLapse: prepare(`
      SELECT hidden_until_ms FROM ${BY_LAPSE} WHERE queue = ? AND hidden_until_ms IS NOT NULL
      ORDER BY hidden_until_ms LIMIT 1`).pluck(),
    lapse: prepare(`
      UPDATE ${BY_LAPSE} SET phase = ?, hidden_until_ms = NULL
      WHERE ${IN_PHASE} AND hidden_until_ms <= ? AND receive_count >= ?`),
    move: prepare(`UPDATE deliveries SET phase = ? WHERE ${IN_PHASE} AND receive_count >= ?`),
    deleteBefore: prepare(`DELETE FROM deliveries WHERE ${IN_PHASE} AND arrival_ms < ?`),
    cursors: prepare("SELECT shard, position FROM cursors WHERE queue = ?").raw(),
    setCursor: prepare("REPLACE INTO cursors VALUES (?, ?, ?)"),
    deleteCursor: prepare("DELETE FROM cursors WHERE queue = ? AND shard = ?"),
  };
}

/** What is kept in memory of one queue's rows. */
export interface QueueSummary {
  /** Deliveries, by phase. */
  readonly counts: Map<number, number>;
  /** Positions, by shard index. */
  readonly cursors: Map<number, number>;
}

/** The tables that all queues share. Each queue works on them through its `QueueProgress`. */
export class QueueTables {
  readonly #database: Database;
  readonly #summaries = new Map<number, QueueSummary>();
  #statements: ReturnType<typeof prepareStatements> | undefined;

  readonly #afterRollback: (undo: () => void) => void;

  constructor(database: Database, afterRollback: (undo: () => void) => void) {
    this.#afterRollback = afterRollback;
    this.#database = database;
  }

  /** Prepared on first use, so that a broker without queues starts no slower. */
  get statements(): ReturnType<typeof prepareStatements> {
    this.#statements ??= prepareStatements(this.#database);
    return this.#statements;
  }

  summary(queue: number): QueueSummary {
    return getOrInsert(this.#summaries, queue, () => ({
      counts: new Map(this.statements.counts.all(queue) as [number, number][]),
      cursors: new Map(this.statements.cursors.all(queue) as [number, number][]),
    }));
  }

  forgetSummary(queue: number): void {
    this.#summaries.delete(queue);
  }

  /** A summary changes with the rows, ahead of the commit, so a rollback leaves it wrong. */
  summaryToChange(queue: number): QueueSummary {
    this.#afterRollback(this.#forgetSummaries);
    return this.summary(queue);
  }

  clear(): void {
    this.#database.exec("DELETE FROM deliveries; DELETE FROM cursors");
    this.#afterRollback(this.#forgetSummaries);
    this.#forgetSummaries();
  }

  readonly #forgetSummaries = (): void => this.#summaries.clear();
}
