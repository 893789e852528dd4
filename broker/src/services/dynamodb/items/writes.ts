import { ServiceError, validationError } from "../../../kernel/errors.ts";
import type { Item } from "../../../storage/tables/item.ts";
import type { Key } from "../../../storage/tables/keys.ts";
import { invalidParameter } from "../errors.ts";
import { holds } from "../expressions/conditions.ts";
import type { Condition, Update } from "../expressions/tree.ts";
import { applyUpdate, onlyRemoves, updatedItemTooLarge } from "../expressions/updates.ts";
import {
  checkIndexKeysOf,
  checkPrimaryKeyOf,
  encodeKey,
  type KeyedItem,
  keyNames,
  secondaryEntry,
} from "../tables/indexes.ts";
import type { Change, Table } from "../tables/table.ts";
import { itemBytes, MAX_ITEM_BYTES, sum } from "../values/sizes.ts";

export interface ItemAddress {
  readonly table: Table;
  readonly key: Key;
}

/** A valid request to change one item, which has not yet looked at that item. */
export interface Write extends ItemAddress {
  /** An item that has the key's attributes. */
  readonly keyed: Item;
  /** What the item becomes. `old` and the result are undefined where there is no item. */
  next(old: KeyedItem | undefined): KeyedItem | undefined;
}

export const CONDITION_FAILED = "ConditionalCheckFailedException";

export function putting(table: Table, item: Item): Write {
  const { primary, indexes } = table.state;
  checkPrimaryKeyOf(item, primary);
  for (const index of indexes) checkIndexKeysOf(item, index);
  const after = { item, key: encodeKey(primary, item), bytes: itemBytes(item) };
  if (isTooLarge(table, after))
    throw validationError("Item size has exceeded the maximum allowed size");
  return { table, key: after.key, keyed: item, next: () => after };
}

export function deleting(table: Table, keyed: Item): Write {
  return { table, key: table.keyOf(keyed), keyed, next: () => undefined };
}

export function keeping(table: Table, keyed: Item): Write {
  return { table, key: table.keyOf(keyed), keyed, next: (old) => old };
}

export function updating(table: Table, keyed: Item, update: Update): Write {
  const { primary, indexes } = table.state;
  const key = table.keyOf(keyed);
  const name = keyNames(primary).find((each) => update.has(each));
  if (name !== undefined) {
    throw invalidParameter(`Cannot update attribute ${name}. This attribute is part of the key`);
  }
  const next = (old: KeyedItem | undefined): KeyedItem | undefined => {
    const item = applyUpdate(old?.item ?? keyed, update);
    if (!old && onlyRemoves(update)) return undefined;
    const after = { item, key, bytes: itemBytes(item) };
    if (isTooLarge(table, after)) throw updatedItemTooLarge();
    for (const index of indexes) checkIndexKeysOf(item, index, old?.item);
    return after;
  };
  return { table, key, keyed, next };
}

/** What local indexes hold of an item counts against its limit too. */
function isTooLarge({ state }: Table, item: KeyedItem): boolean {
  if (item.bytes > MAX_ITEM_BYTES) return true;
  const locals = state.indexes.filter(({ isGlobal }) => !isGlobal);
  const indexed = sum(locals, (index) => secondaryEntry(state, index, item)?.bytes ?? 0);
  return item.bytes + indexed > MAX_ITEM_BYTES;
}

/** Works out what the write would do, and throws if it cannot be done. It changes nothing. */
export function plan(
  { table, key, next }: Write,
  condition?: Condition,
  returnOnFailure?: "ALL_OLD" | "NONE",
): Change {
  const before = table.get(key);
  if (condition && !holds(condition, before?.item ?? {})) {
    const Item = returnOnFailure === "ALL_OLD" ? before?.item : undefined;
    throw new ServiceError(CONDITION_FAILED, "The conditional request failed", 400, { Item });
  }
  return { key, before, after: next(before && { item: before.item, key, bytes: before.bytes }) };
}

/** Whether two of these name the same item. */
export function hasDuplicates(items: readonly ItemAddress[]): boolean {
  return new Set(items.map(({ table, key }) => `${table.arn} ${key}`)).size < items.length;
}
