import { MISSING_MEMBER_RULE } from "../../kernel/errors.ts";
import { type StringRules, string } from "./scalars.ts";
import {
  type Bounds,
  boundsRule,
  isStructure,
  nest,
  type Reading,
  type Schema,
  type ValueOf,
  violate,
  wrongType,
} from "./schema.ts";

export interface RequiredMember<Value> extends Schema<Value> {
  readonly isRequired: true;
}

export type Members = Record<string, Schema<unknown>>;

type RequiredNames<M extends Members> = {
  [Name in keyof M]: M[Name] extends RequiredMember<unknown> ? Name : never;
}[keyof M];

export type Structure<M extends Members> = {
  readonly [Name in RequiredNames<M>]: ValueOf<M[Name]>;
} & { readonly [Name in Exclude<keyof M, RequiredNames<M>>]?: ValueOf<M[Name]> };

export function required<Value>(schema: Schema<Value>): RequiredMember<Value> {
  return { ...schema, isRequired: true };
}

/** Unknown members are ignored, and `null` counts as absent. Violations come in member order. */
export function structure<M extends Members>(members: M): Schema<Structure<M>> {
  const fields = Object.entries(members).map(([name, schema]) => ({
    name,
    read: schema.read,
    isRequired: "isRequired" in schema,
    path: name.charAt(0).toLowerCase() + name.slice(1),
  }));
  const [bulkMember] = Object.entries(members).flatMap(([name, { layout, isBlob }]) =>
    layout || isBlob ? [{ name, layout }] : [],
  );
  return {
    bulkMember,
    read(value, reading) {
      if (!isStructure(value)) throw wrongType(value, () => "Expected null");
      for (const { name, read, isRequired, path } of fields) {
        const before = reading.violations.length;
        const member = value[name];
        if (member !== undefined && member !== null) value[name] = read(member, reading);
        else if (isRequired) violate(reading, MISSING_MEMBER_RULE, null);
        else if (member === null) value[name] = undefined;
        if (reading.violations.length > before) nest(reading, before, path);
      }
      return value as Structure<M>;
    },
  };
}

/** A list of structures, whose violations are reported one by one. */
export function list<Item>(item: Schema<Item>, bounds: Bounds = {}): Schema<Item[]> {
  return {
    read(value, reading) {
      const items = readList(value, reading, bounds);
      for (let index = 0; index < items.length; index++) {
        const before = reading.violations.length;
        if (items[index] === null) violate(reading, MISSING_MEMBER_RULE, null);
        else items[index] = item.read(items[index], reading);
        if (reading.violations.length > before) nest(reading, before, `${index + 1}.member`);
      }
      return items as Item[];
    },
  };
}

/** A list of strings, which is reported as a whole with every rule that its items have. */
export function stringList<Item extends string>(
  item: Schema<Item>,
  itemRules: string,
  bounds: Bounds,
): Schema<Item[]> {
  return {
    read(value, reading) {
      const items = readList(value, reading, bounds);
      if (!allValid(item, items, reading)) {
        violate(reading, `Member must satisfy constraint: [${itemRules}]`, showList(items));
      }
      return items as Item[];
    },
  };
}

/** Keys that the caller chooses. A Map holds them safely, even one named `__proto__`. */
export function map<Value>(
  values: Schema<Value>,
  keys: Schema<string> = string(),
  bounds: Bounds = {},
): Schema<Map<string, Value>> {
  return {
    read(value, reading) {
      if (!isStructure(value)) throw wrongType(value, () => "Expected map or null");
      const entries = new Map<string, Value>();
      for (const key in value) {
        keys.read(key, reading);
        const before = reading.violations.length;
        if (value[key] === null) violate(reading, MISSING_MEMBER_RULE, null);
        else entries.set(key, values.read(value[key], reading));
        if (reading.violations.length > before) nest(reading, before, `${key}.member`);
      }
      const rule = boundsRule("length", entries.size, bounds);
      if (rule !== undefined) violate(reading, rule);
      return entries;
    },
  };
}

export type Union<M extends Members> = {
  [Name in keyof M]: { readonly [Given in Name]: ValueOf<M[Name]> } & {
    readonly [Other in Exclude<keyof M, Name>]?: undefined;
  };
}[keyof M];

/** A structure with exactly one member. Services word the refusal of any other count differently. */
export function union<M extends Members>(
  members: M,
  refuse: (count: number) => Error,
): Schema<Union<M>> {
  const { read } = structure(members);
  const names = Object.keys(members);
  return {
    read(value, reading) {
      const given = read(value, reading) as Record<string, unknown>;
      const count = names.reduce((sum, name) => sum + Number(given[name] !== undefined), 0);
      if (count !== 1) throw refuse(count);
      return given as Union<M>;
    },
  };
}

export function stringMap(
  keys: Required<Bounds>,
  values: Required<Bounds>,
  bounds: Bounds,
): Schema<Map<string, string>> {
  const keySchema = string(keys);
  const valueSchema = string(values);
  return {
    read(value, reading) {
      if (!isStructure(value)) throw wrongType(value, () => "Expected map or null");
      const map = new Map(Object.entries(value).map(([key, text]) => [key, text ?? ""]));
      const rules = [
        !allValid(keySchema, [...map.keys()], reading) &&
          `Map keys must satisfy constraint: [${lengthRules(keys)}]`,
        !allValid(valueSchema, [...map.values()], reading) &&
          `Map value must satisfy constraint: [${lengthRules(values)}]`,
        boundsRule("length", map.size, bounds),
      ];
      for (const rule of rules) {
        if (rule) violate(reading, rule, `{${[...map].map((pair) => pair.join("=")).join(", ")}}`);
      }
      return map as Map<string, string>;
    },
  };
}

export function lengthRules({ min, max }: StringRules): string {
  return `Member must have length less than or equal to ${max}, Member must have length greater than or equal to ${min}`;
}

function readList(value: unknown, reading: Reading, bounds: Bounds): unknown[] {
  const items = reading.wire.list(value);
  if (items === undefined) throw wrongType(value, () => "Expected list or null");
  const rule = boundsRule("length", items.length, bounds);
  if (rule === undefined) return items;
  const isShown = items.every((item) => typeof item === "string");
  violate(reading, rule, isShown ? showList(items) : undefined);
  return items;
}

function allValid(schema: Schema<string>, values: unknown[], { wire }: Reading): boolean {
  const trial: Reading = { wire, violations: [] };
  for (const value of values) if (value !== null) schema.read(value, trial);
  return trial.violations.length === 0 && !values.includes(null);
}

function showList(items: unknown[]): string {
  return `[${items.map(String).join(", ")}]`;
}
