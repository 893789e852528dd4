import { isObject, numberOf, spellingOf } from "./filter-json.ts";

/** `undefined` stands for a field that is absent. */
export type Test = (value: unknown) => boolean;

/** Gives `undefined` for an argument that the operator does not take. */
type Operator = (argument: unknown) => Test | undefined;

const COMPARISONS = new Map<unknown, (value: number, bound: number) => boolean>([
  ["=", (value, bound) => value === bound],
  ["<", (value, bound) => value < bound],
  ["<=", (value, bound) => value <= bound],
  [">", (value, bound) => value > bound],
  [">=", (value, bound) => value >= bound],
]);

const TEXT_OPERATORS = new Map<string, Operator>([
  ["prefix", (argument) => affix(argument, (value, text) => value.startsWith(text))],
  ["suffix", (argument) => affix(argument, (value, text) => value.endsWith(text))],
  ["equals-ignore-case", (text) => ignoringCase(text, (value, other) => value === other)],
]);

const OPERATORS = new Map<string, Operator>([
  ...TEXT_OPERATORS,
  ["anything-but", anythingBut],
  ["numeric", numeric],
  ["exists", exists],
]);

/** One item of a field's list: a value to equal, or an operator such as `{ "prefix": "a" }`. */
export function compileRule(rule: unknown, path: string): Test {
  const equality = equalTo(rule);
  if (equality) return equality;
  const [name, argument] = soleEntry(rule);
  const operator = OPERATORS.get(name);
  const test = operator?.(argument);
  if (test) return test;
  const advice = operator
    ? `${name} does not take that`
    : `Lambda has ${[...OPERATORS.keys()].join(", ")}`;
  throw new Error(`${path} has the rule ${JSON.stringify(rule)}: ${advice}`);
}

/** Whether a pattern, or a part of one, has a number that a value must be written like. */
export function readsSpelling(part: unknown): boolean {
  if (isObject(part)) return Object.values(part).some(readsSpelling);
  if (!Array.isArray(part)) return spellingOf(part) !== undefined;
  const isComparison = (rule: unknown): boolean =>
    isObject(rule) && numeric(rule.numeric) !== undefined;
  return part.some((rule) => !isComparison(rule) && readsSpelling(rule));
}

function soleEntry(value: unknown): [string, unknown] {
  const [entry, ...others] = isObject(value) ? Object.entries(value) : [];
  return entry && others.length === 0 ? entry : ["", undefined];
}

function equalTo(wanted: unknown): Test | undefined {
  if (isObject(wanted) || Array.isArray(wanted)) return undefined;
  const spelling = spellingOf(wanted);
  return (value) => (spelling === undefined ? value === wanted : spellingOf(value) === spelling);
}

type Relation = (value: string, text: string) => boolean;

function affix(argument: unknown, holds: Relation): Test | undefined {
  if (typeof argument === "string") {
    return (value) => typeof value === "string" && holds(value, argument);
  }
  const [name, text] = soleEntry(argument);
  return name === "equals-ignore-case" ? ignoringCase(text, holds) : undefined;
}

function ignoringCase(text: unknown, holds: Relation): Test | undefined {
  if (typeof text !== "string") return undefined;
  return (value) => typeof value === "string" && holds(value.toLowerCase(), text.toLowerCase());
}

function anythingBut(argument: unknown): Test | undefined {
  const [name, inner] = soleEntry(argument);
  const operator = isObject(argument) ? TEXT_OPERATORS.get(name) : equalTo;
  const tests = [isObject(argument) ? inner : argument].flat().map((item) => operator?.(item));
  if (tests.length === 0 || tests.includes(undefined)) return undefined;
  return (value) => value !== undefined && !tests.some((test) => test?.(value));
}

function numeric(terms: unknown): Test | undefined {
  if (!Array.isArray(terms) || (terms.length !== 2 && terms.length !== 4)) return undefined;
  const [compare, bound] = [COMPARISONS.get(terms[0]), numberOf(terms[1])];
  const rest = terms.length === 4 ? numeric(terms.slice(2)) : () => true;
  if (!compare || Number.isNaN(bound) || !rest) return undefined;
  return (value) => compare(numberOf(value), bound) && rest(value);
}

function exists(isWanted: unknown): Test | undefined {
  if (typeof isWanted !== "boolean") return undefined;
  return (value) => (value !== undefined) === isWanted;
}
