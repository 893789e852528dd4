import { MIB } from "../../../../../common/src/limits.ts";
import { ServiceError, validationError } from "../../../kernel/errors.ts";
import type { Item } from "../../../storage/tables/item.ts";
import type { StoredItem } from "../../../storage/tables/item-store.ts";
import type { Key, KeyRange } from "../../../storage/tables/keys.ts";
import type { Index, SecondaryIndex } from "../../../storage/tables/table-state.ts";
import type { Output, WriteValue } from "../../../wire/schema/output.ts";
import { invalidParameter } from "../errors.ts";
import { holds } from "../expressions/conditions.ts";
import { legacyProjection } from "../expressions/legacy.ts";
import type { Expressions } from "../expressions/request.ts";
import type { Projection } from "../expressions/tree.ts";
import { checkKey, encodeKey, keyNames, projectedNames } from "../tables/indexes.ts";
import type { Table } from "../tables/table.ts";
import { itemBytes } from "../values/sizes.ts";
import { pick } from "../values/values.ts";
import { bytesCharged, type CapacityDetail, ConsumedCapacity } from "./capacity.ts";
import { itemOutput, storedOutput } from "./output.ts";

const PAGE_BYTES = MIB;

export interface PageRequest {
  readonly IndexName?: string;
  readonly Select?: "SPECIFIC_ATTRIBUTES" | "COUNT" | "ALL_ATTRIBUTES" | "ALL_PROJECTED_ATTRIBUTES";
  readonly Limit?: number;
  readonly ConsistentRead?: boolean;
  readonly ExclusiveStartKey?: Item;
  readonly ReturnConsumedCapacity?: CapacityDetail;
}

/** What Query and Scan have in common: one page of a table or of one of its indexes. */
export class PageReader {
  readonly index: Index;
  readonly #table: Table;
  readonly #request: PageRequest;
  readonly #filter: Expressions["condition"];
  readonly #projection: Projection | undefined;
  /** The attributes that the filter can see, if it cannot see all. */
  readonly #held: string[] | undefined;
  /** Whether a local index is asked for more than it holds, and so reads each item from the table. */
  readonly #fetches: boolean;

  constructor(table: Table, request: PageRequest, { condition, projection }: Expressions) {
    const secondary = findIndex(table, request);
    this.index = secondary ?? table.state.primary;
    this.#table = table;
    this.#request = request;
    this.#filter = condition;
    this.#projection = chooseProjection(table, secondary, request, projection);
    this.#held = secondary && projectedNames(table.state, secondary);
    const wanted = this.#projection && ([...this.#projection.keys()] as string[]);
    this.#fetches = wanted ? this.notHeld(wanted).length > 0 : this.#held !== undefined;
  }

  /** Where `ExclusiveStartKey` is in the index. */
  get startKey(): Key | undefined {
    const key = this.#request.ExclusiveStartKey;
    if (key === undefined) return undefined;
    try {
      checkKey(key, ...this.#keyed);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      throw validationError(`The provided starting key is invalid: ${error.message}`);
    }
    return this.#keyed.map((index) => encodeKey(index, key)).join("");
  }

  /** Those of the attributes that the index does not hold. */
  notHeld(names: readonly string[]): string[] {
    return names.filter((name) => this.#held && !this.#held.includes(name));
  }

  read(range: KeyRange, isForward: boolean): Output {
    const { Limit, Select, ConsistentRead, ReturnConsumedCapacity } = this.#request;
    const items: WriteValue[] = [];
    let [count, scannedCount, bytes, fetchedBytes] = [0, 0, 0, 0];
    let last: StoredItem | undefined;
    for (const stored of this.#table.parts.items.scan(this.index.serial, range, isForward)) {
      scannedCount += 1;
      bytes += stored.bytes;
      if (this.#passes(stored)) {
        count += 1;
        if (this.#fetches) fetchedBytes += bytesCharged(itemBytes(stored.item));
        if (Select !== "COUNT") items.push(storedOutput(stored, this.#projection));
      }
      // AWS does not look ahead, so a full page has a last key even if nothing follows it.
      if (scannedCount === Limit || bytes + fetchedBytes >= PAGE_BYTES) {
        last = stored;
        break;
      }
    }
    const capacity = new ConsumedCapacity(ReturnConsumedCapacity);
    if (fetchedBytes > 0) capacity.read(this.#table, fetchedBytes, ConsistentRead);
    return {
      ConsumedCapacity: capacity.read(this.#table, bytes, ConsistentRead, this.index).describe(),
      Count: count,
      Items: Select === "COUNT" ? undefined : items,
      LastEvaluatedKey: last && itemOutput(pick(last.item, keyNames(...this.#keyed))),
      ScannedCount: scannedCount,
    };
  }

  /** The indexes whose keys, joined, say where an item is. */
  get #keyed(): Index[] {
    const { primary } = this.#table.state;
    return this.index === primary ? [primary] : [this.index, primary];
  }

  #passes(stored: StoredItem): boolean {
    if (this.#filter === undefined) return true;
    return holds(this.#filter, this.#held ? pick(stored.item, this.#held) : stored.item);
  }
}

function findIndex(table: Table, request: PageRequest): SecondaryIndex | undefined {
  const { IndexName: name, ConsistentRead } = request;
  if (name === undefined) return undefined;
  const index = table.state.indexes.find((each) => each.name === name);
  if (!index) throw validationError(`The table does not have the specified index: ${name}`);
  if (index.isGlobal && ConsistentRead) {
    throw validationError("Consistent reads are not supported on global secondary indexes");
  }
  if (table.parts.clock.nowMs() < index.activeAtMs) {
    throw validationError(`Cannot read from backfilling global secondary index: ${name}`);
  }
  return index;
}

/** A local index fetches what it does not hold from the table. A global one cannot. */
function chooseProjection(
  { state }: Table,
  index: SecondaryIndex | undefined,
  { Select }: PageRequest,
  asked: Projection | undefined,
): Projection | undefined {
  if (asked && Select && Select !== "SPECIFIC_ATTRIBUTES") {
    const what = Select === "COUNT" ? "only the Count" : Select;
    throw validationError(`Cannot specify the ProjectionExpression when choosing to get ${what}`);
  }
  if (!asked && Select === "SPECIFIC_ATTRIBUTES") {
    throw validationError(
      "Must specify the AttributesToGet or ProjectionExpression when choosing to get SPECIFIC_ATTRIBUTES",
    );
  }
  if (!index && Select === "ALL_PROJECTED_ATTRIBUTES") {
    throw validationError(
      "ALL_PROJECTED_ATTRIBUTES can be used only when Querying using an IndexName",
    );
  }
  const held = index && projectedNames(state, index);
  if (!held) return asked;
  if (index.isGlobal && Select === "ALL_ATTRIBUTES") {
    throw invalidParameter(
      `Select type ALL_ATTRIBUTES is not supported for global secondary index ${index.name} because its projection type is not ALL`,
    );
  }
  const missing = [...(asked?.keys() ?? [])].filter((name) => !held.includes(`${name}`));
  if (index.isGlobal && missing.length > 0) {
    throw invalidParameter(
      `Global secondary index ${index.name} does not project [${missing.join(", ")}]`,
    );
  }
  return asked ?? (Select === "ALL_ATTRIBUTES" ? undefined : legacyProjection([...new Set(held)]));
}
