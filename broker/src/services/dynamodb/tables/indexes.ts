import { validationError } from "../../../kernel/errors.ts";
import { attributeOf, type Item, type Scalar, type Value } from "../../../storage/tables/item.ts";
import type { IndexEntry } from "../../../storage/tables/item-store.ts";
import { encodePartition, encodeValue, type Key } from "../../../storage/tables/keys.ts";
import type {
  Index,
  KeyAttribute,
  SecondaryIndex,
  TableState,
  TimeToLive,
} from "../../../storage/tables/table-state.ts";
import { INVALID_PARAMETER, invalidParameter, KeyMismatch } from "../errors.ts";
import { itemBytes, valueBytes } from "../values/sizes.ts";
import { pick, typeOf } from "../values/values.ts";

const MAX_PARTITION_KEY_BYTES = 2_048;
const MAX_SORT_KEY_BYTES = 1_024;

export function keyAttributes({ partition, sort }: Index): KeyAttribute[] {
  return [...partition, ...sort];
}

/** The names of the attributes that make up the keys of these indexes, each once. */
export function keyNames(...indexes: Index[]): string[] {
  const names: string[] = [];
  for (const index of indexes) {
    for (const { name } of keyAttributes(index)) if (!names.includes(name)) names.push(name);
  }
  return names;
}

/** The names of the attributes that an index holds. Undefined means all. */
export function projectedNames(table: TableState, index: SecondaryIndex): string[] | undefined {
  return index.included && [...keyNames(index, table.primary), ...index.included];
}

/** The item must have the index's key attributes. */
export function encodeKey({ partition, sort }: Index, item: Item): Key {
  const scalar = ({ name }: KeyAttribute): Scalar => item[name] as Scalar;
  return encodePartition(partition.map(scalar)) + sort.map(scalar).map(encodeValue).join("");
}

/** Checks a request's `Key`, which has the key attributes of these indexes and no others. */
export function checkKey(key: Item, ...indexes: Index[]): void {
  const hasType = ({ name, type }: KeyAttribute): boolean => type in (attributeOf(key, name) ?? {});
  const isWhole = indexes.every((index) => keyAttributes(index).every(hasType));
  if (!isWhole || Object.keys(key).length !== keyNames(...indexes).length) {
    throw new KeyMismatch("The provided key element does not match the schema");
  }
  for (const index of indexes) checkPrimaryKeyOf(key, index);
}

export function checkPrimaryKeyOf(item: Item, primary: Index): void {
  for (const attribute of keyAttributes(primary)) {
    const { name, type } = attribute;
    const value = attributeOf(item, name);
    if (value === undefined) {
      throw new KeyMismatch(`${INVALID_PARAMETER} Missing the key ${name} in the item`);
    }
    if (!(type in value)) {
      throw new KeyMismatch(
        `${INVALID_PARAMETER} Type mismatch for key ${name} expected: ${type} actual: ${typeOf(value)}`,
      );
    }
    checkKeyLength(primary, attribute, value);
  }
}

/** Unchanged attributes are not checked: an item that is older than the index may not fit it. */
export function checkIndexKeysOf(item: Item, index: SecondaryIndex, old?: Item): void {
  for (const attribute of keyAttributes(index)) {
    const { name, type } = attribute;
    const value = attributeOf(item, name);
    if (value === undefined || value === old?.[name]) continue;
    if (!(type in value)) {
      throw new KeyMismatch(
        `${INVALID_PARAMETER} Type mismatch for Index Key ${name} Expected: ${type} Actual: ${typeOf(value)} IndexName: ${index.name}`,
      );
    }
    if (valueBytes(value) === 0) {
      throw emptyKey(
        `A value specified for a secondary index key is not supported. ${cannotBeEmpty(attribute)} IndexName: ${index.name}, IndexKey: ${name}`,
      );
    }
    checkKeyLength(index, attribute, value);
  }
}

export function checkKeyLength(index: Index, attribute: KeyAttribute, value: Value): void {
  const bytes = valueBytes(value);
  if (bytes === 0) throw emptyKey(`${cannotBeEmpty(attribute)} Key: ${attribute.name}`);
  if (bytes <= maxBytes(index, attribute)) return;
  throw invalidParameter(
    index.partition.includes(attribute)
      ? `Size of hashkey has exceeded the maximum size limit of${MAX_PARTITION_KEY_BYTES} bytes`
      : `Aggregated size of all range keys has exceeded the size limit of ${MAX_SORT_KEY_BYTES} bytes`,
  );
}

function maxBytes({ partition }: Index, attribute: KeyAttribute): number {
  return partition.includes(attribute) ? MAX_PARTITION_KEY_BYTES : MAX_SORT_KEY_BYTES;
}

function cannotBeEmpty({ type }: KeyAttribute): string {
  const kind = type === "S" ? "string" : "binary";
  return `The AttributeValue for a key attribute cannot contain an empty ${kind} value.`;
}

function emptyKey(reason: string): Error {
  return validationError(`One or more parameter values are not valid. ${reason}`);
}

/** An item with its primary key and its size, from which its entry in any index follows. */
export interface KeyedItem {
  readonly item: Item;
  readonly key: Key;
  readonly bytes: number;
}

/** An item is left out of an index unless it has a valid value for each of its key attributes. */
export function secondaryEntry(
  table: TableState,
  index: SecondaryIndex,
  { item, key, bytes }: KeyedItem,
): IndexEntry | undefined {
  for (const attribute of keyAttributes(index)) {
    const value = attributeOf(item, attribute.name);
    const length = value && attribute.type in value ? valueBytes(value) : 0;
    if (length === 0 || length > maxBytes(index, attribute)) return undefined;
  }
  const names = projectedNames(table, index);
  return {
    serial: index.serial,
    // Many items can share an index's key, and the table's key tells them apart.
    key: encodeKey(index, item) + key,
    bytes: names ? itemBytes(pick(item, names)) : bytes,
  };
}

export function expiryEntry(
  { attribute, serial }: TimeToLive,
  { item, key }: KeyedItem,
): IndexEntry | undefined {
  const time = attributeOf(item, attribute);
  return time && "N" in time ? { serial, key: encodeValue(time) + key, bytes: 0 } : undefined;
}
