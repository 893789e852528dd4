import { MIB } from "../../../../../common/src/limits.ts";
import { getOrInsert } from "../../../../../common/src/maps.ts";
import type { Scalar } from "../../../storage/tables/item.ts";
import type { Totals } from "../../../storage/tables/item-store.ts";
import { encodePartition, prefixRange } from "../../../storage/tables/keys.ts";
import { Float, type Output } from "../../../wire/schema/output.ts";
import { sum } from "../values/sizes.ts";
import { pick } from "../values/values.ts";
import { itemOutput } from "./output.ts";
import type { Write } from "./writes.ts";

const GIB = 1_024 * MIB;

/** The size of all that shares a write's partition key. Only a table with a local index has one. */
export function collectionMetrics({ table, keyed }: Write): Output | undefined {
  const { primary, indexes } = table.state;
  const locals = indexes.filter(({ isGlobal }) => !isGlobal);
  if (locals.length === 0) return undefined;
  const names = primary.partition.map(({ name }) => name);
  const key = pick(keyed, names);
  const range = prefixRange(encodePartition(Object.values(key) as Scalar[]));
  const { items } = table.parts;
  const gibibytes = (measure: (serial: number) => Totals): number =>
    Math.floor(sum([primary, ...locals], ({ serial }) => measure(serial).bytes) / GIB);
  // Measuring a collection reads all its keys, and there is no need while the whole table is small.
  const isSmall = gibibytes((serial) => items.totals(serial)) === 0;
  const lower = isSmall ? 0 : gibibytes((serial) => items.count(serial, range));
  return {
    ItemCollectionKey: itemOutput(key),
    SizeEstimateRangeGB: [new Float(lower), new Float(lower + 1)],
  };
}

/** By table, for the calls that write many items. */
export function allCollectionMetrics(writes: readonly Write[]): Output | undefined {
  const byTable = new Map<string, Output[]>();
  for (const write of writes) {
    const { name } = write.table.state;
    const metrics = collectionMetrics(write);
    if (metrics) getOrInsert(byTable, name, () => []).push(metrics);
  }
  return byTable.size > 0 ? Object.fromEntries(byTable) : undefined;
}
