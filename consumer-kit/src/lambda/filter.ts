/** Lambda's filter criteria: which records a function is given. */
import type { ConsumerRecord } from "../record.ts";
import { isObject, parseJson } from "./filter-json.ts";
import { compileRule, readsSpelling, type Test } from "./filter-rules.ts";

export interface FilterCriteria {
  /** A record goes to the function if it matches any of them. Each pattern is JSON text. */
  readonly Filters?: readonly Filter[];
}

interface Filter {
  readonly Pattern: string;
}

/** Lambda's quota is 5, and can be raised to this. */
const MAX_FILTERS = 10;
const MAX_PATTERN_LENGTH = 4_096;
/** Keeps a record of nothing but brackets from overflowing the stack. */
const MAX_ARRAY_DEPTH = 20;

/** What a pattern may name, besides `data`. */
const METADATA = [
  "partitionKey",
  "sequenceNumber",
  "approximateArrivalTimestamp",
  "kinesisSchemaVersion",
];

/** Throws a TypeError for a pattern that Lambda would refuse, or that could match no record. */
export function compileFilter(given: readonly Filter[]): (record: ConsumerRecord) => boolean {
  if (given.length > MAX_FILTERS) {
    throw new TypeError(`A mapping takes at most ${MAX_FILTERS} filters, not ${given.length}.`);
  }
  const filters = given.map(({ Pattern }) => compileOne(Pattern));
  const readsData = filters.some((filter) => filter.readsData);
  // Keeping each number's spelling makes parsing many times slower.
  const parse = filters.some((filter) => filter.readsSpelling) ? parseJson : JSON.parse;
  return (record) => {
    const data = readsData ? parsed(record.data, parse) : undefined;
    const subject = {
      data,
      partitionKey: record.partitionKey,
      sequenceNumber: record.sequenceNumber,
      approximateArrivalTimestamp: record.arrivalTimeMs / 1000,
      kinesisSchemaVersion: "1.0",
    };
    // Data that is not JSON fails any pattern for data, even one that asks for a field to be absent.
    return filters.some(
      ({ test, readsData }) => !(readsData && data === undefined) && test(subject),
    );
  };
}

function compileOne(text: string): { test: Test; readsData: boolean; readsSpelling: boolean } {
  try {
    if (text.length > MAX_PATTERN_LENGTH)
      throw new Error(`It is over ${MAX_PATTERN_LENGTH} characters`);
    const pattern = parseJson(text);
    const test = compileFields(pattern, "");
    const fields = topFields(pattern as object);
    const stray = fields.find((name) => name !== "data" && !METADATA.includes(name));
    if (stray !== undefined) {
      throw new Error(`A record has no ${stray}. The fields of its JSON go under "data"`);
    }
    return { test, readsData: fields.includes("data"), readsSpelling: readsSpelling(pattern) };
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new TypeError(`The filter pattern ${text.slice(0, 200)} is not valid. ${reason}.`, {
      cause,
    });
  }
}

function topFields(pattern: object): string[] {
  return Object.entries(pattern).flatMap(([name, value]) =>
    name === "$or" ? value.flatMap(topFields) : [name],
  );
}

/** Every field must match. In an array of objects, they must all match in one of them. */
function compileFields(pattern: unknown, path: string): Test {
  if (!isObject(pattern) || Object.keys(pattern).length === 0) {
    throw new Error(`${path || "It"} must be an object with fields, or a list such as ["value"]`);
  }
  const tests = Object.entries(pattern).map(([name, part]): Test => {
    const inner = path ? `${path}.${name}` : name;
    if (name === "$or") return compileOr(part, inner);
    const test = Array.isArray(part) ? compileLeaf(part, inner) : compileFields(part, inner);
    return (subject) => test(memberOf(subject, name));
  });
  const matches: Test = (subject) => tests.every((test) => test(subject));
  return (subject) =>
    Array.isArray(subject) && subject.length > 0
      ? subject.flat(MAX_ARRAY_DEPTH).some(matches)
      : matches(subject);
}

function compileOr(branches: unknown, path: string): Test {
  if (!Array.isArray(branches) || branches.length < 2) {
    throw new Error(`${path} must be a list of two or more patterns`);
  }
  const tests = branches.map((branch) => compileFields(branch, path));
  return (subject) => tests.some((test) => test(subject));
}

/** Any rule may match, on any item of an array. An object is no value, so it counts as absent. */
function compileLeaf(rules: unknown[], path: string): Test {
  if (rules.length === 0) throw new Error(`${path} is an empty list`);
  const tests = rules.map((rule) => compileRule(rule, path));
  const matches: Test = (value) => tests.some((test) => test(value));
  return (field) => {
    if (!Array.isArray(field)) return matches(isObject(field) ? undefined : field);
    const values = field.flat(MAX_ARRAY_DEPTH).filter((value) => !isObject(value));
    return values.length === 0 ? matches(undefined) : values.some(matches);
  };
}

/** As in EventBridge, a name with dots also stands for the nested fields. */
function memberOf(subject: unknown, name: string): unknown {
  if (!isObject(subject)) return undefined;
  if (Object.hasOwn(subject, name)) return subject[name];
  const dot = name.indexOf(".");
  if (dot === -1) return undefined;
  return memberOf(memberOf(subject, name.slice(0, dot)), name.slice(dot + 1));
}

function parsed(data: Buffer, parse: (text: string) => unknown): unknown {
  try {
    return parse(data.toString());
  } catch {
    return undefined;
  }
}
