import { validationError } from "../../../kernel/errors.ts";
import {
  attributeOf,
  type Item,
  type ScalarType,
  type Value,
} from "../../../storage/tables/item.ts";
import { add, subtract } from "../values/numbers.ts";
import { MAX_ITEM_BYTES } from "../values/sizes.ts";
import { inSetOrder, membersOf, typeOf } from "../values/values.ts";
import { inOrder, valueAt } from "./paths.ts";
import type { Action, Branch, Formula, Update } from "./tree.ts";

/** Every path and every operand means what it did in `item`, whatever the other actions do. */
export function applyUpdate(item: Item, update: Update): Item {
  return updateMap(item, update, item);
}

/** An update that only takes away does not create an item that is missing. An empty one does. */
export function onlyRemoves(update: Update): boolean {
  const removes = ({ leaf }: Branch<Action>) => leaf?.kind === "REMOVE" || leaf?.kind === "DELETE";
  return update.size > 0 && [...update.values()].every(removes);
}

export function updatedItemTooLarge(): Error {
  return validationError("Item size to update has exceeded the maximum allowed size");
}

function updateMap(map: Item, update: Update, item: Item): Item {
  const attributes: Record<string, Value> = { ...map };
  for (const [step, branch] of update) {
    if (typeof step !== "string") throw invalidPath();
    const current = attributeOf(map, step);
    const value = updateValue(current, branch, item);
    if (!value) delete attributes[step];
    else if (current) attributes[step] = value;
    // Assigning a new `__proto__` would not make an attribute.
    else Object.defineProperty(attributes, step, { value, enumerable: true });
  }
  return attributes;
}

function updateList(list: readonly Value[], update: Update, item: Item): Value[] {
  const elements: (Value | undefined)[] = [...list];
  for (const [step, branch] of inOrder(update)) {
    if (typeof step !== "number") throw invalidPath();
    // An index past the end appends.
    elements[step < list.length ? step : elements.length] = updateValue(list[step], branch, item);
  }
  return elements.filter((element) => element !== undefined);
}

/** `value` and the result are undefined where there is no value. */
function updateValue(
  value: Value | undefined,
  { leaf, children }: Branch<Action>,
  item: Item,
): Value | undefined {
  if (leaf) return act(leaf, value, item);
  if (value && "M" in value) return { M: updateMap(value.M, children, item) };
  if (value && "L" in value) return { L: updateList(value.L, children, item) };
  throw invalidPath();
}

function act(action: Action, current: Value | undefined, item: Item): Value | undefined {
  if (action.kind === "SET") return evaluate(action.formula, item);
  if (action.kind === "REMOVE") return undefined;
  const { kind, value } = action;
  if (current === undefined) return kind === "ADD" ? value : undefined;
  if ("N" in current && "N" in value) return { N: add(current.N, value.N) };
  const type = typeOf(value);
  if (typeOf(current) !== type) throw wrongOperandType();

  const [had, given] = [membersOf(current) ?? [], new Set(membersOf(value))];
  const members =
    kind === "ADD"
      ? inSetOrder(type[0] as ScalarType, [...had, ...given])
      : had.filter((member) => !given.has(member));
  return members.length === 0 ? undefined : ({ [type]: members } as unknown as Value);
}

function evaluate(formula: Formula, item: Item): Value {
  if (formula.kind === "value") return formula.value;
  if (formula.kind === "path") {
    const value = valueAt(item, formula.path);
    if (value) return value;
    throw validationError(
      "The provided expression refers to an attribute that does not exist in the item",
    );
  }
  const { kind, left, right } = formula;
  if (kind === "if_not_exists") {
    return (left.kind === "path" && valueAt(item, left.path)) || evaluate(right, item);
  }
  const [a, b] = [evaluate(left, item), evaluate(right, item)];
  if (kind !== "list_append") {
    if (!("N" in a && "N" in b)) throw wrongOperandType();
    return { N: (kind === "+" ? add : subtract)(a.N, b.N) };
  }
  if (!("L" in a && "L" in b)) throw wrongOperandType();
  // Each element takes a byte at least. Nested appends would otherwise build millions.
  if (a.L.length + b.L.length > MAX_ITEM_BYTES) throw updatedItemTooLarge();
  return { L: a.L.concat(b.L) };
}

function invalidPath(): Error {
  return validationError(
    "The document path provided in the update expression is invalid for update",
  );
}

function wrongOperandType(): Error {
  return validationError("An operand in the update expression has an incorrect data type");
}
