import {
  attributeOf,
  type Item,
  type Scalar,
  type ScalarType,
  type Value,
} from "../../../storage/tables/item.ts";
import { encodeValue } from "../../../storage/tables/keys.ts";

/** In the order of AWS's messages. */
export const TYPES = ["B", "NULL", "SS", "BOOL", "L", "BS", "N", "NS", "S", "M"] as const;
export type Type = (typeof TYPES)[number];

export const SCALAR_TYPES: readonly Type[] = ["S", "N", "B"];
export const SET_TYPES: readonly Type[] = ["SS", "NS", "BS"];

export function typeOf(value: Value): Type {
  return Object.keys(value)[0] as Type;
}

export function isScalar(value: Value): value is Scalar {
  return "S" in value || "N" in value || "B" in value;
}

export function textOf(value: Scalar): string {
  return "S" in value ? value.S : "N" in value ? value.N : value.B;
}

/** Undefined unless the value is a set. */
export function membersOf(value: Value): readonly string[] | undefined {
  return "SS" in value ? value.SS : "NS" in value ? value.NS : "BS" in value ? value.BS : undefined;
}

/** Each member once, in the order in which AWS returns them: that of sort keys. */
export function inSetOrder(type: ScalarType, members: readonly string[]): string[] {
  const byKey = new Map(members.map((text) => [encodeValue({ [type]: text } as Scalar), text]));
  return [...byKey.keys()].sort().map((key) => byKey.get(key) as string);
}

export function areEqual(a: Value, b: Value): boolean {
  if (typeOf(a) !== typeOf(b)) return false;
  if ("M" in a && "M" in b) return areEqualItems(a.M, b.M);
  if ("L" in a && "L" in b) {
    return a.L.length === b.L.length && a.L.every((each, at) => areEqual(each, b.L[at] as Value));
  }
  const [ours, theirs] = [membersOf(a), membersOf(b)];
  if (ours && theirs) {
    return ours.length === theirs.length && new Set([...ours, ...theirs]).size === ours.length;
  }
  return Object.values(a)[0] === Object.values(b)[0];
}

export function areEqualItems(a: Item, b: Item): boolean {
  const entries = Object.entries(a);
  return (
    entries.length === Object.keys(b).length &&
    entries.every(([name, value]) => {
      const other = attributeOf(b, name);
      return other !== undefined && areEqual(value, other);
    })
  );
}

/** Negative, zero or positive. NaN if the two have no order, so that every comparison is false. */
export function compare(a: Value | undefined, b: Value | undefined): number {
  if (!a || !b || !isScalar(a) || !isScalar(b) || typeOf(a) !== typeOf(b)) return Number.NaN;
  const [left, right] = [encodeValue(a), encodeValue(b)];
  return left < right ? -1 : left > right ? 1 : 0;
}

/** Those of the named attributes that the item has. */
export function pick(item: Item, names: readonly string[]): Item {
  const present = names.filter((name) => Object.hasOwn(item, name));
  return Object.fromEntries(present.map((name) => [name, item[name] as Value]));
}
