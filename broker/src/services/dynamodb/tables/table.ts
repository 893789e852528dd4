import { type Owner, partitionOf } from "../../../kernel/caller.ts";
import { NO_STREAM } from "../../../storage/documents.ts";
import type { Item } from "../../../storage/tables/item.ts";
import type { IndexEntry, ItemStore, StoredItem } from "../../../storage/tables/item-store.ts";
import { afterPrefix, EVERY_KEY, type Key } from "../../../storage/tables/keys.ts";
import { type Destination, TABLE, type TableState } from "../../../storage/tables/table-state.ts";
import { changeRecord } from "../changes/record.ts";
import type { Relay } from "../changes/relay.ts";
import type { Environment } from "../environment.ts";
import { Expiry } from "./expiry.ts";
import { checkKey, encodeKey, expiryEntry, type KeyedItem, secondaryEntry } from "./indexes.ts";

/** What all tables share. */
export interface TableParts extends Environment {
  readonly items: ItemStore;
  readonly relay: Relay;
}

/** One item, before and after a write. Undefined is no item. */
export interface Change {
  readonly key: Key;
  readonly before: StoredItem | undefined;
  readonly after: KeyedItem | undefined;
}

const BACKFILL_PAGE_ITEMS = 100;

export function tableArn({ accountId, region }: Owner, name: string): string {
  return `arn:${partitionOf(region)}:dynamodb:${region}:${accountId}:table/${name}`;
}

export class Table {
  readonly arn: string;
  readonly parts: TableParts;
  readonly #expiry: Expiry;
  #state: TableState;
  #indexers: Map<number, Indexer>;
  #lastChangeMicros = 0;

  constructor(state: TableState, parts: TableParts) {
    this.arn = tableArn(state, state.name);
    this.parts = parts;
    this.#state = state;
    this.#indexers = indexersOf(state);
    this.#expiry = new Expiry(parts, (before) => {
      const key = encodeKey(this.#state.primary, before.item);
      this.apply({ key, before, after: undefined }, "expiry");
    });
    this.#expiry.follow(state.timeToLive);
  }

  get state(): TableState {
    return this.#state;
  }

  get status(): "ACTIVE" | TableState["change"]["status"] {
    const { status, dueMs } = this.#state.change;
    return status === "DELETING" || this.parts.clock.nowMs() < dueMs ? status : "ACTIVE";
  }

  /** Checks a request's `Key`, and encodes it. */
  keyOf(key: Item): Key {
    checkKey(key, this.#state.primary);
    return encodeKey(this.#state.primary, key);
  }

  get(key: Key): StoredItem | undefined {
    return this.parts.items.get(this.#state.primary.serial, key);
  }

  /** Writes the item, its index entries and its change record. Call it inside `store.append`. */
  apply({ key, before, after }: Change, cause: "request" | "expiry" = "request"): void {
    const { items, relay, clock } = this.parts;
    const json = after && JSON.stringify(after.item);
    if (json === before?.json) return;
    const id = json === undefined ? (before as StoredItem).id : items.put(json, before);
    if (json === undefined) items.delete(id);

    const old = before && { item: before.item, key, bytes: before.bytes };
    for (const entryOf of this.#indexers.values()) {
      items.moveEntry(id, old && entryOf(old), after && entryOf(after));
    }
    if (after) this.#expiry.notice(after.item);

    const nowMs = clock.nowMs();
    const nowMicros = Math.max(nowMs * 1_000, this.#lastChangeMicros + 1);
    this.#lastChangeMicros = nowMicros;
    const record = changeRecord(this.#state, { old, after, cause, nowMs, nowMicros });
    if (record) relay.send(record);
  }

  /** Stores the new state, builds the indexes that it adds and deletes those that it lacks. */
  update(changes: Partial<TableState>): void {
    const { store, items } = this.parts;
    const state = { ...this.#state, ...changes };
    const [had, has] = [this.#indexers, indexersOf(state)];
    store.transaction(() => {
      store.documents.put(TABLE, NO_STREAM, this.arn, state);
      for (const serial of had.keys()) if (!has.has(serial)) items.deleteIndex(serial);
      for (const [serial, entryOf] of has) if (!had.has(serial)) this.#backfill(entryOf);
    });
    this.#state = state;
    this.#indexers = has;
    this.#expiry.follow(state.timeToLive);
  }

  setDestination(destination: Destination): void {
    const others = this.#state.destinations.filter(
      (each) => each.streamArn !== destination.streamArn,
    );
    this.update({ destinations: [destination, ...others] });
  }

  /** Deletes all that is stored of the table. Call it inside a transaction. */
  erase(): void {
    const { store, items } = this.parts;
    store.documents.delete(TABLE, NO_STREAM, this.arn);
    items.deleteItemsIn(this.#state.primary.serial);
    for (const serial of this.#indexers.keys()) items.deleteIndex(serial);
  }

  close(): void {
    this.#expiry.follow(undefined);
  }

  #backfill(entryOf: Indexer): void {
    const { items } = this.parts;
    const { primary } = this.#state;
    let range = EVERY_KEY;
    for (;;) {
      const page = items.first(BACKFILL_PAGE_ITEMS, primary.serial, range);
      if (page.length === 0) return;
      for (const { id, item, bytes } of page) {
        const key = encodeKey(primary, item);
        items.moveEntry(id, undefined, entryOf({ item, key, bytes }));
        range = { start: afterPrefix(key), end: range.end };
      }
    }
  }
}

/** Gives an item's entry in one index, if it has one there. */
type Indexer = (item: KeyedItem) => IndexEntry | undefined;

/** For each index that a table keeps, by its serial number. */
export function indexersOf(state: TableState): Map<number, Indexer> {
  const { primary, indexes, timeToLive } = state;
  const { serial } = primary;
  const indexers = new Map<number, Indexer>([
    [serial, ({ key, bytes }) => ({ serial, key, bytes })],
  ]);
  for (const index of indexes) {
    indexers.set(index.serial, (item) => secondaryEntry(state, index, item));
  }
  if (timeToLive) indexers.set(timeToLive.serial, (item) => expiryEntry(timeToLive, item));
  return indexers;
}
