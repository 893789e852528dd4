import { attributeOf, type Item, type Value } from "../../../storage/tables/item.ts";
import type { Branch, Path, PathTree, Projection, Step } from "./tree.ts";

export function valueAt(item: Item, path: Path): Value | undefined {
  let value: Value | undefined = { M: item };
  for (const step of path) value &&= childOf(value, step);
  return value;
}

function childOf(parent: Value, step: Step): Value | undefined {
  if (typeof step === "number") return "L" in parent ? parent.L[step] : undefined;
  return "M" in parent ? attributeOf(parent.M, step) : undefined;
}

export function showPath(path: Path): string {
  return `[${path.map((step) => (typeof step === "number" ? `[${step}]` : step)).join(", ")}]`;
}

/** Returns why the path cannot join the tree, if it cannot. */
export function addPath<Leaf>(tree: PathTree<Leaf>, path: Path, leaf: Leaf): string | undefined {
  let level = tree;
  for (const [depth, step] of path.entries()) {
    const isLast = depth === path.length - 1;
    const [sibling] = level.values();
    if (sibling && typeof sibling.path[depth] !== typeof step) {
      return clash("conflict", sibling.path, path);
    }
    const known = level.get(step);
    if (known && (isLast || known.leaf !== undefined)) return clash("overlap", known.path, path);
    const branch = known ?? { path, leaf: isLast ? leaf : undefined, children: new Map() };
    level.set(step, branch);
    level = branch.children;
  }
  return undefined;
}

function clash(verb: string, one: Path, two: Path): string {
  return `Two document paths ${verb} with each other; must remove or rewrite one of these paths; path one: ${showPath(one)}, path two: ${showPath(two)}`;
}

/** The steps into a list come in the order of their indexes. */
export function inOrder<Leaf>(tree: PathTree<Leaf>): [Step, Branch<Leaf>][] {
  return [...tree].sort(([a], [b]) => (typeof a === "number" ? a - Number(b) : 0));
}

/** The parts of the item that the paths reach, each inside its own maps and lists. */
export function project(item: Item, projection: Projection): Item {
  return Object.fromEntries(projectChildren({ M: item }, projection));
}

function projectChildren(parent: Value, projection: Projection): [Step, Value][] {
  const found: [Step, Value][] = [];
  for (const [step, { leaf, children }] of "L" in parent ? inOrder(projection) : projection) {
    const child = childOf(parent, step);
    const part = child && leaf === undefined ? projectValue(child, children) : child;
    if (part) found.push([step, part]);
  }
  return found;
}

function projectValue(value: Value, projection: Projection): Value | undefined {
  const found = projectChildren(value, projection);
  if (found.length === 0) return undefined;
  return "L" in value ? { L: found.map(([, part]) => part) } : { M: Object.fromEntries(found) };
}
