import type { Statement } from "better-sqlite3";
import { getOrInsert } from "../../../../common/src/maps.ts";
import { checksumOf, verify } from "../checksum.ts";
import type { Store } from "../store.ts";
import type { Item } from "./item.ts";
import { EVERY_KEY, type Key, type KeyRange } from "./keys.ts";

/** An item's place in one index, and the size of what that index holds of it. */
export interface IndexEntry {
  readonly serial: number;
  readonly key: Key;
  readonly bytes: number;
}

export interface Totals {
  count: number;
  bytes: number;
}

type Row = [id: number, bytes: number, checksum: number, json: string];

/** An item as an index has found it. Many are sent on as they are stored, and never parsed. */
export class StoredItem {
  readonly id: number;
  readonly bytes: number;
  readonly json: string;
  #item: Item | undefined;

  constructor([id, bytes, checksum, json]: Row) {
    verify("an item", checksum, [id, json]);
    this.id = id;
    this.bytes = bytes;
    this.json = json;
  }

  get item(): Item {
    this.#item ??= JSON.parse(this.json) as Item;
    return this.#item;
  }
}

const FOUND = "SELECT id, bytes, checksum, json FROM item_keys CROSS JOIN items ON id = item";
const AT_KEY = "index_serial = ? AND key = ?";
const IN_RANGE = "index_serial = ? AND key >= ? AND key < ?";

const blob = (key: Key): Buffer => Buffer.from(key, "latin1");

/** The items of all tables. Each is stored once, and has an entry in every index that it is in. */
export class ItemStore {
  readonly #store: Store;
  readonly #sql;
  /** Counting an index takes a scan, so it is done once, and writes then keep the result up to date. */
  readonly #totals = new Map<number, Totals>();

  constructor(store: Store) {
    this.#store = store;
    const prepare = (sql: string): Statement => store.database.prepare(sql);
    this.#sql = {
      get: prepare(`${FOUND} WHERE ${AT_KEY}`).raw(),
      forward: prepare(`${FOUND} WHERE ${IN_RANGE} ORDER BY key`).raw(),
      backward: prepare(`${FOUND} WHERE ${IN_RANGE} ORDER BY key DESC`).raw(),
      count: prepare(
        `SELECT count(*) AS count, total(bytes) AS bytes FROM item_keys WHERE ${IN_RANGE}`,
      ),
      nextId: prepare("SELECT ifnull(max(id), 0) + 1 FROM items").pluck(),
      putItem: prepare("REPLACE INTO items VALUES (?, ?, ?)"),
      deleteItem: prepare("DELETE FROM items WHERE id = ?"),
      putKey: prepare("INSERT INTO item_keys VALUES (?, ?, ?, ?)"),
      deleteKey: prepare(`DELETE FROM item_keys WHERE ${AT_KEY}`),
      deleteItems: prepare(
        "DELETE FROM items WHERE id IN (SELECT item FROM item_keys WHERE index_serial = ?)",
      ),
      deleteKeys: prepare("DELETE FROM item_keys WHERE index_serial = ?"),
    };
  }

  get(serial: number, key: Key): StoredItem | undefined {
    const row = this.#sql.get.get(serial, blob(key)) as Row | undefined;
    return row && new StoredItem(row);
  }

  /** Nothing may be written until the loop over this has ended. */
  *scan(serial: number, { start, end }: KeyRange, isForward = true): Generator<StoredItem> {
    const statement = isForward ? this.#sql.forward : this.#sql.backward;
    for (const row of statement.iterate(serial, blob(start), blob(end))) {
      yield new StoredItem(row as Row);
    }
  }

  first(count: number, serial: number, range: KeyRange): StoredItem[] {
    const found: StoredItem[] = [];
    for (const item of this.scan(serial, range)) if (found.push(item) === count) break;
    return found;
  }

  totals(serial: number): Readonly<Totals> {
    return getOrInsert(this.#totals, serial, () => this.count(serial, EVERY_KEY));
  }

  count(serial: number, { start, end }: KeyRange): Totals {
    return this.#sql.count.get(serial, blob(start), blob(end)) as Totals;
  }

  /** Returns the item's id. */
  put(json: string, replaced: StoredItem | undefined): number {
    if (json.length > (replaced?.json.length ?? 0)) this.#store.checkSpace(json.length);
    const id = replaced?.id ?? (this.#sql.nextId.get() as number);
    this.#sql.putItem.run(id, checksumOf([id, json]), json);
    return id;
  }

  delete(id: number): void {
    this.#sql.deleteItem.run(id);
  }

  /** Changes an item's entry in one index. Undefined is no entry. */
  moveEntry(id: number, from: IndexEntry | undefined, to: IndexEntry | undefined): void {
    if (from?.key === to?.key && from?.bytes === to?.bytes) return;
    if (from) {
      this.#sql.deleteKey.run(from.serial, blob(from.key));
      this.#addToTotals(from, -1);
    }
    if (to) {
      this.#sql.putKey.run(to.serial, blob(to.key), id, to.bytes);
      this.#addToTotals(to, 1);
    }
  }

  deleteItemsIn(serial: number): void {
    this.#sql.deleteItems.run(serial);
  }

  deleteIndex(serial: number): void {
    this.#sql.deleteKeys.run(serial);
    this.#totals.delete(serial);
  }

  clear(): void {
    this.#store.database.exec("DELETE FROM items; DELETE FROM item_keys");
    this.#totals.clear();
  }

  #addToTotals({ serial, bytes }: IndexEntry, sign: 1 | -1): void {
    // Even if the index has not been counted yet: a count made before a rollback would include this.
    this.#store.afterRollback(this.#forgetTotals);
    const totals = this.#totals.get(serial);
    if (totals === undefined) return;
    totals.count += sign;
    totals.bytes += sign * bytes;
  }

  readonly #forgetTotals = (): void => this.#totals.clear();
}
