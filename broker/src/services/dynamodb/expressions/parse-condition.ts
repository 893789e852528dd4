import type { Value } from "../../../storage/tables/item.ts";
import { compare, SCALAR_TYPES, SET_TYPES, TYPES, type Type, typeOf } from "../values/values.ts";
import type { Parser } from "./parser.ts";
import { showPath } from "./paths.ts";
import { COMPARATORS, type Condition, type Operand, type Predicate, type Test } from "./tree.ts";

const MAX_IN_OPERANDS = 100;

const FUNCTIONS = [
  "attribute_exists",
  "attribute_not_exists",
  "attribute_type",
  "begins_with",
  "contains",
  "size",
] as const;

/** The types that each test takes, where it does not take all. */
export const OPERAND_TYPES: Partial<Record<Test, readonly Type[]>> = {
  "<": SCALAR_TYPES,
  "<=": SCALAR_TYPES,
  ">": SCALAR_TYPES,
  ">=": SCALAR_TYPES,
  BETWEEN: SCALAR_TYPES,
  begins_with: ["S", "B"],
  attribute_type: ["S"],
};

const SIZED_TYPES: readonly Type[] = ["S", "B", "L", "M", ...SET_TYPES];

/** Parentheses can hold a condition or an operand, and the parser learns which only at their end. */
type Node = Condition | Operand;

/** From the loosest binding to the tightest: OR, AND, NOT, then comparisons and functions. */
export function parseCondition(parser: Parser): Condition {
  const condition = asCondition(parser, disjunction(parser));
  parser.expectEnd();
  return condition;
}

function disjunction(parser: Parser): Node {
  return chain(parser, "OR", conjunction);
}

function conjunction(parser: Parser): Node {
  return chain(parser, "AND", negation);
}

function chain(parser: Parser, kind: "AND" | "OR", read: (parser: Parser) => Node): Node {
  let node = read(parser);
  while (parser.acceptOperator(kind)) {
    node = { kind, left: asCondition(parser, node), right: asCondition(parser, read(parser)) };
  }
  return node;
}

function negation(parser: Parser): Node {
  if (!parser.acceptOperator("NOT")) return comparison(parser);
  return { kind: "NOT", condition: asCondition(parser, negation(parser)) };
}

function comparison(parser: Parser): Node {
  const first = primary(parser);
  const kind = INFIX.find((operator) => parser.acceptOperator(operator));
  if (kind === undefined) return first;
  return checked(parser, { kind, operands: [asOperand(parser, first), ...rest(parser, kind)] });
}

const INFIX = [...COMPARATORS, "BETWEEN", "IN"] as const;

function rest(parser: Parser, kind: Test): Operand[] {
  if (kind === "IN") {
    parser.expect("(");
    const choices = parser.commaSeparated(() => operand(parser));
    parser.expect(")");
    if (choices.length <= MAX_IN_OPERANDS) return choices;
    throw parser.invalid(
      `The IN operator is provided with too many operands; number of operands: ${choices.length}`,
    );
  }
  const second = operand(parser);
  if (kind !== "BETWEEN") return [second];
  parser.expect("AND");
  return [second, operand(parser)];
}

function operand(parser: Parser): Operand {
  return asOperand(parser, primary(parser));
}

function primary(parser: Parser): Node {
  const inner = parser.parenthesized(() => disjunction(parser));
  if (inner) return inner;
  const call = parser.call(FUNCTIONS, () => operand(parser));
  if (call === undefined) return parser.pathOrValue();
  const { name, operands } = call;
  if (name.startsWith("attribute_")) parser.checkIsPath(name, operands[0]);
  if (name !== "size") return checked(parser, { kind: name, operands });
  parser.checkType(name, operands[0], SIZED_TYPES);
  return { kind: name, operand: operands[0] };
}

function isOperand(node: Node): node is Operand {
  return node.kind === "path" || node.kind === "value" || node.kind === "size";
}

function asCondition(parser: Parser, node: Node): Condition {
  if (isOperand(node)) throw misplaced(parser, node);
  return node;
}

function asOperand(parser: Parser, node: Node): Operand {
  if (!isOperand(node)) throw misplaced(parser, node);
  return node;
}

function misplaced(parser: Parser, { kind }: Node): Error {
  if (!FUNCTIONS.some((name) => name === kind)) return parser.syntaxError();
  return parser.invalid(
    `The function is not allowed to be used this way in an expression; function: ${kind}`,
  );
}

/** Refuses what is wrong whatever the item holds. */
function checked(parser: Parser, predicate: Predicate): Predicate {
  const { kind, operands } = predicate;
  const [first, second, third] = operands;
  for (const each of operands) parser.checkType(kind, each, OPERAND_TYPES[kind] ?? TYPES);
  if (first.kind === "path" && operands.length === 2 && second?.kind === "path") {
    const shown = showPath(first.path);
    if (shown === showPath(second.path)) {
      throw parser.invalid(
        `The first operand must be distinct from the remaining operands for this operator or function; operator: ${kind}, first operand: ${shown}`,
      );
    }
  }
  if (second?.kind !== "value") return predicate;
  if (kind === "attribute_type") checkTypeName(parser, second.value);
  if (kind === "BETWEEN" && third?.kind === "value") checkBounds(parser, second.value, third.value);
  return predicate;
}

function checkTypeName(parser: Parser, name: Value): void {
  if (!("S" in name) || TYPES.includes(name.S as Type)) return;
  throw parser.invalid(
    `Invalid attribute type name found; type: ${name.S}, valid types: {${TYPES.join()}}`,
  );
}

function checkBounds(parser: Parser, lower: Value, upper: Value): void {
  if (compare(lower, upper) <= 0) return;
  const need =
    typeOf(lower) === typeOf(upper)
      ? "upper bound to be greater than or equal to lower bound"
      : "same data type for lower and upper bounds";
  const show = (value: Value): string => `AttributeValue: {${Object.entries(value)[0]?.join(":")}}`;
  throw parser.invalid(
    `The BETWEEN operator requires ${need}; lower bound operand: ${show(lower)}, upper bound operand: ${show(upper)}`,
  );
}
