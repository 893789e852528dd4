import { validationError } from "../../../kernel/errors.ts";
import type { Scalar } from "../../../storage/tables/item.ts";
import {
  afterPrefix,
  encodePartition,
  encodePrefix,
  encodeValue,
  type Key,
  type KeyRange,
  prefixRange,
} from "../../../storage/tables/keys.ts";
import type { Index, KeyAttribute } from "../../../storage/tables/table-state.ts";
import { invalidParameter } from "../errors.ts";
import type { Condition, Predicate, Test } from "../expressions/tree.ts";
import { checkKeyLength, keyAttributes } from "../tables/indexes.ts";

/** A test of one key attribute against constants. */
interface Bound {
  readonly test: Test;
  readonly values: readonly Scalar[];
}

/** The tests that a key can take, and what each becomes when its operands change sides. */
const MIRRORED: Partial<Record<Condition["kind"], Test | null>> = {
  "=": "=",
  "<": ">",
  "<=": ">=",
  ">": "<",
  ">=": "<=",
  BETWEEN: null,
  begins_with: null,
};

export interface KeySelection {
  readonly partition: Key;
  readonly range: KeyRange;
}

/** The keys of an index that a query's key condition selects. */
export function selectKeys(index: Index, condition: Condition): KeySelection {
  const bounds = boundsIn(condition);
  const take = (attribute: KeyAttribute): Bound => {
    const bound = bounds.get(attribute.name);
    if (!bound)
      throw validationError(`Query condition missed key schema element: ${attribute.name}`);
    bounds.delete(attribute.name);
    for (const value of bound.values) {
      if (!(attribute.type in value)) {
        throw invalidParameter("Condition parameter type does not match schema type");
      }
      checkKeyLength(index, attribute, value);
    }
    return bound;
  };
  const takeEqual = (attribute: KeyAttribute): Scalar => {
    const { test, values } = take(attribute);
    if (test !== "=") throw notSupported();
    return values[0] as Scalar;
  };

  checkCount(bounds.size, keyAttributes(index).length);
  const partition = encodePartition(index.partition.map(takeEqual));
  checkSortPrefix(index, bounds);
  const used = index.sort.slice(0, bounds.size);
  const last = used.pop();
  const prefix = partition + used.map(takeEqual).map(encodeValue).join("");
  return { partition, range: last ? rangeOf(prefix, take(last)) : prefixRange(prefix) };
}

function checkCount(conditions: number, keys: number): void {
  if (conditions <= keys) return;
  if (conditions === 2) throw notSupported();
  throw validationError(
    `The number of query conditions (${conditions}) exceeds the number of key attributes defined in the schema (${keys})`,
  );
}

/** Sort attributes are used from the left, and only the last that is used may have a range. */
function checkSortPrefix({ sort }: Index, bounds: ReadonlyMap<string, Bound>): void {
  const named = sort.map(({ name }) => name);
  const last = named.findLastIndex((name) => bounds.has(name));
  const loose = named.filter((name, at) => at < last && bounds.get(name)?.test !== "=");
  if (loose.length === 0) return;
  throw validationError(
    `RANGE key attributes ${loose.join(", ")} must have equality conditions specified in the query because a condition is present on key attribute ${named[last]}`,
  );
}

function notSupported(): Error {
  return validationError("Query key condition not supported");
}

function boundsIn(condition: Condition, bounds = new Map<string, Bound>()): Map<string, Bound> {
  if (condition.kind === "AND") return boundsIn(condition.right, boundsIn(condition.left, bounds));
  const mirrored = MIRRORED[condition.kind];
  if (mirrored === undefined) {
    throw validationError(`Invalid operator used in KeyConditionExpression: ${condition.kind}`);
  }
  const { kind, operands } = condition as Predicate;
  const invalid = (reason: string): Error =>
    validationError(`Invalid condition in KeyConditionExpression: ${reason}`);
  if (operands.some((operand) => operand.kind === "size")) {
    throw validationError("KeyConditionExpressions cannot contain nested operations");
  }
  const [subject, another] = operands.filter((operand) => operand.kind === "path");
  if (!subject) throw invalid("No key attribute specified");
  if (another) throw invalid("Multiple attribute names used in one condition");
  const test = subject === operands[0] ? kind : mirrored;
  if (!test) throw invalid(`${kind} operator must have the key attribute as its first operand`);

  const [name, step] = subject.path;
  if (step !== undefined) {
    throw validationError(
      "Invalid KeyConditionExpression: KeyConditionExpressions cannot have conditions on nested attributes",
    );
  }
  if (bounds.has(name)) {
    throw validationError(
      "Invalid KeyConditionExpression: KeyConditionExpressions must only contain one condition per key",
    );
  }
  const values = operands.flatMap((each) => (each.kind === "value" ? [each.value as Scalar] : []));
  return bounds.set(name, { test, values });
}

function rangeOf(prefix: Key, { test, values }: Bound): KeyRange {
  const [first, last] = [values[0], values.at(-1)] as [Scalar, Scalar];
  if (test === "begins_with" && !("N" in first)) return prefixRange(prefix + encodePrefix(first));
  const all = prefixRange(prefix);
  const start = prefix + encodeValue(first);
  const end = afterPrefix(prefix + encodeValue(last));
  if (test === "<") return { start: all.start, end: start };
  if (test === "<=") return { start: all.start, end };
  if (test === ">") return { start: end, end: all.end };
  if (test === ">=") return { start, end: all.end };
  return { start, end };
}
