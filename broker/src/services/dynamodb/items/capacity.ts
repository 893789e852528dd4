import { KIB } from "../../../../../common/src/limits.ts";
import { getOrInsert } from "../../../../../common/src/maps.ts";
import type { Item } from "../../../storage/tables/item.ts";
import type { Index, SecondaryIndex } from "../../../storage/tables/table-state.ts";
import { Float, type Output } from "../../../wire/schema/output.ts";
import { projectedNames, secondaryEntry } from "../tables/indexes.ts";
import type { Change, Table } from "../tables/table.ts";
import { sum } from "../values/sizes.ts";
import { areEqualItems, pick } from "../values/values.ts";

export type CapacityDetail = "INDEXES" | "TOTAL" | "NONE";

const READ_UNIT_BYTES = 4 * KIB;
const WRITE_UNIT_BYTES = KIB;

const unitsFor = (bytes: number, unitBytes: number) => Math.max(1, Math.ceil(bytes / unitBytes));

/** A read is charged in whole units of 4 KB. */
export function bytesCharged(bytes: number): number {
  return unitsFor(bytes, READ_UNIT_BYTES) * READ_UNIT_BYTES;
}

/** What a call would cost on AWS, worked out only if the caller asks. */
export class ConsumedCapacity {
  readonly #detail: CapacityDetail;
  readonly #factor: number;
  #use: "Read" | "Write" = "Read";
  readonly #units = new Map<Table, Map<Index, number>>();

  /** A transaction costs double. */
  constructor(detail: CapacityDetail = "NONE", kind: "plain" | "transaction" = "plain") {
    this.#detail = detail;
    this.#factor = kind === "transaction" ? 2 : 1;
  }

  read(table: Table, bytes = 0, isConsistent = false, index: Index = table.state.primary): this {
    if (this.#detail === "NONE") return this;
    const units = unitsFor(bytes, READ_UNIT_BYTES) * this.#factor;
    this.#add(table, index, isConsistent ? units : units / 2);
    return this;
  }

  wrote(table: Table, change: Change): this {
    if (this.#detail === "NONE") return this;
    this.#use = "Write";
    const bytes = Math.max(change.before?.bytes ?? 0, change.after?.bytes ?? 0);
    this.#add(table, table.state.primary, unitsFor(bytes, WRITE_UNIT_BYTES) * this.#factor);
    for (const index of table.state.indexes) {
      const writes = indexWrites(table, index, change);
      for (const each of writes) this.#add(table, index, unitsFor(each, WRITE_UNIT_BYTES));
    }
    return this;
  }

  /** For a call to one table. */
  describe(): Output | undefined {
    return this.describeEach()?.[0];
  }

  describeEach(): Output[] | undefined {
    if (this.#detail === "NONE") return undefined;
    return [...this.#units].map(([{ state }, units]) => {
      const total = sum([...units.values()], (each) => each);
      const summary = { TableName: state.name, ...this.#describeUnits(total) };
      if (this.#detail === "TOTAL") return summary;
      const of = (index: Index): Output => this.#describeUnits(units.get(index) ?? 0);
      const ofIndexes = (isGlobal: boolean): Output | undefined => {
        const used = state.indexes.filter((each) => each.isGlobal === isGlobal && units.has(each));
        return used[0] && Object.fromEntries(used.map((index) => [index.name, of(index)]));
      };
      return {
        ...summary,
        Table: of(state.primary),
        LocalSecondaryIndexes: ofIndexes(false),
        GlobalSecondaryIndexes: ofIndexes(true),
      };
    });
  }

  /** Only a transaction says what the units were for. */
  #describeUnits(count: number): Output {
    const CapacityUnits = new Float(count);
    const use = this.#factor > 1 && { [`${this.#use}CapacityUnits`]: CapacityUnits };
    return { CapacityUnits, ...use };
  }

  #add(table: Table, index: Index, count: number): void {
    const units = getOrInsert(this.#units, table, () => new Map());
    units.set(index, (units.get(index) ?? 0) + count);
  }
}

/** The size of each write that a change costs an index: two if the item moves within it. */
function indexWrites({ state }: Table, index: SecondaryIndex, change: Change): number[] {
  const { key, before, after } = change;
  const from =
    before && secondaryEntry(state, index, { item: before.item, key, bytes: before.bytes });
  const to = after && secondaryEntry(state, index, after);
  const sizes = [from, to].flatMap((entry) => entry?.bytes ?? []);
  if (!before || !after || !from || from.key !== to?.key) return sizes;
  const names = projectedNames(state, index);
  const held = (item: Item): Item => (names ? pick(item, names) : item);
  return areEqualItems(held(before.item), held(after.item)) ? [] : [Math.max(...sizes)];
}
