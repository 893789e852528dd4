import { checksumOf, verify } from "../checksum.ts";
import type { Store } from "../store.ts";

/** A change to an item, as the record that a stream is to get. */
export interface ChangeRecord {
  readonly streamArn: string;
  readonly partitionKey: string;
  readonly json: string;
}

export interface QueuedChange extends ChangeRecord {
  /** Rises, and is never used again once it is durable. */
  readonly id: number;
}

/** Change records wait here, written with their items, until their stream has them on disk. */
export class Outbox {
  readonly #sql;

  constructor({ database }: Store) {
    this.#sql = {
      add: database.prepare("INSERT INTO item_changes VALUES (NULL, ?, ?, ?, ?)"),
      through: database.prepare<[number], QueuedChange & { checksum: number }>(`
        SELECT id, stream_arn AS streamArn, partition_key AS partitionKey, json, checksum
        FROM item_changes WHERE id <= ? ORDER BY id`),
      lastId: database.prepare("SELECT ifnull(max(id), 0) FROM item_changes").pluck(),
      deleteThrough: database.prepare("DELETE FROM item_changes WHERE id <= ? AND stream_arn = ?"),
      clear: database.prepare("DELETE FROM item_changes"),
    };
  }

  /** 0 if it is empty. */
  get lastId(): number {
    return this.#sql.lastId.get() as number;
  }

  /** Returns the record's id. */
  add({ streamArn, partitionKey, json }: ChangeRecord): number {
    const fields = [streamArn, partitionKey, json];
    return Number(this.#sql.add.run(...fields, checksumOf(fields)).lastInsertRowid);
  }

  /** Oldest first. Nothing may be written until the loop over this has ended. */
  *through(lastId: number): Generator<QueuedChange> {
    for (const row of this.#sql.through.iterate(lastId)) {
      verify("a table's change", row.checksum, [row.streamArn, row.partitionKey, row.json]);
      yield row;
    }
  }

  deleteThrough(lastId: number, streamArn: string): void {
    this.#sql.deleteThrough.run(lastId, streamArn);
  }

  clear(): void {
    this.#sql.clear.run();
  }
}
