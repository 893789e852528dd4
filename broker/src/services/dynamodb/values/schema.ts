import { validationError } from "../../../kernel/errors.ts";
import type { Item, ScalarType, Value } from "../../../storage/tables/item.ts";
import { boolean, string } from "../../../wire/schema/scalars.ts";
import { isStructure, type Reading, type Schema, wrongType } from "../../../wire/schema/schema.ts";
import { invalidParameter } from "../errors.ts";
import { canonicalNumber } from "./numbers.ts";
import { MAX_DEPTH, nestedTooDeep } from "./sizes.ts";
import { inSetOrder, TYPES, type Type } from "./values.ts";

/** Checks a value and gives it in its one spelling. */
export const attributeValue: Schema<Value> = {
  read: (value, reading) => readValue(value, reading, 1),
};

/** An item, a key, or an expression's values. */
export const attributeMap: Schema<Item> = {
  read: (value, reading) => readMap(value, reading, 1),
};

type ReadScalar = Schema<string>["read"];

const readText = string().read;
const readFlag = boolean().read;
const readNumber: ReadScalar = (content, reading) => canonicalNumber(readText(content, reading));
const readBinary: ReadScalar = (content, { wire }) => {
  const bytes = wire.blob(content);
  if (bytes) return bytes.toString("base64");
  throw wrongType(content, () => "only base-64-encoded strings are convertible to bytes");
};

/** The complaints are AWS's, to the letter. */
const SETS = {
  S: { readMember: readText, ifEmpty: "An string set  may not be empty" },
  N: { readMember: readNumber, ifEmpty: "An number set  may not be empty" },
  B: { readMember: readBinary, ifEmpty: "Binary sets should not be empty" },
};

const READERS: Record<Type, (content: unknown, reading: Reading, depth: number) => Value> = {
  S: (content, reading) => ({ S: readText(content, reading) }),
  N: (content, reading) => ({ N: readNumber(content, reading) }),
  B: (content, reading) => ({ B: readBinary(content, reading) }),
  SS: (content, reading) => ({ SS: readSet("S", content, reading) }),
  NS: (content, reading) => ({ NS: readSet("N", content, reading) }),
  BS: (content, reading) => ({ BS: readSet("B", content, reading) }),
  M: (content, reading, depth) => ({ M: readMap(content, reading, depth + 1) }),
  L: (content, reading, depth) => ({
    L: asList(content).map((each) => readValue(each, reading, depth + 1)),
  }),
  BOOL: (content, reading) => ({ BOOL: readFlag(content, reading) }),
  NULL(content, reading) {
    if (readFlag(content, reading)) return { NULL: true };
    throw invalidParameter("Null attribute value types must have the value of true");
  },
};

const ONE_TYPE = "must contain exactly one of the supported datatypes";

function readValue(value: unknown, reading: Reading, depth: number): Value {
  if (depth > MAX_DEPTH) throw nestedTooDeep();
  const members = value ?? {};
  if (!isStructure(members)) throw wrongType(value, () => "Unexpected value type in payload");
  const [type, second] = Object.keys(members).filter(
    (name): name is Type => members[name] !== null && TYPES.includes(name as Type),
  );
  if (type === undefined) throw validationError(`Supplied AttributeValue is empty, ${ONE_TYPE}`);
  if (second !== undefined) {
    throw validationError(`Supplied AttributeValue has more than one datatypes set, ${ONE_TYPE}`);
  }
  return READERS[type](members[type], reading, depth);
}

function readMap(map: unknown, reading: Reading, depth: number): Item {
  if (!isStructure(map)) throw wrongType(map, () => "Expected map or null");
  for (const name in map) {
    if (name === "") throw invalidParameter("Empty attribute name");
    map[name] = readValue(map[name], reading, depth);
  }
  return map as Item;
}

function readSet(type: ScalarType, content: unknown, reading: Reading): string[] {
  const { readMember, ifEmpty } = SETS[type];
  const given = asList(content).map((each) => readMember(each, reading));
  if (given.length === 0) throw invalidParameter(ifEmpty);
  const members = inSetOrder(type, given);
  if (members.length === given.length) return members;
  throw invalidParameter(`Input collection [${given.join(", ")}] contains duplicates.`);
}

function asList(content: unknown): unknown[] {
  if (!Array.isArray(content)) throw wrongType(content, () => "Expected list or null");
  return content;
}
