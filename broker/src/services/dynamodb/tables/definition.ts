import { validationError } from "../../../kernel/errors.ts";
import type { ScalarType } from "../../../storage/tables/item.ts";
import type {
  Index,
  KeyAttribute,
  SecondaryIndex,
  TableState,
  Throughput,
} from "../../../storage/tables/table-state.ts";
import { invalidParameter } from "../errors.ts";
import { sum } from "../values/sizes.ts";
import { keyNames } from "./indexes.ts";

// How CreateTable and UpdateTable read a table's keys and indexes.

const MAX_LOCAL_INDEXES = 5;
const MAX_GLOBAL_INDEXES = 20;
const MAX_INCLUDED_ATTRIBUTES = 100;
/** In each part of a global index's key. */
const MAX_GLOBAL_KEY_ATTRIBUTES = 4;

export type Definitions = readonly { AttributeName: string; AttributeType: ScalarType }[];
export type KeySchema = readonly { AttributeName: string; KeyType: "HASH" | "RANGE" }[];

export interface ThroughputInput {
  readonly ProvisionedThroughput?: Throughput["provisioned"];
  readonly OnDemandThroughput?: Throughput["onDemand"];
  readonly WarmThroughput?: Throughput["warm"];
}

export interface IndexInput extends ThroughputInput {
  readonly IndexName: string;
  readonly KeySchema: KeySchema;
  readonly Projection: {
    readonly ProjectionType?: "ALL" | "KEYS_ONLY" | "INCLUDE";
    readonly NonKeyAttributes?: readonly string[];
  };
}

type Keys = Pick<Index, "partition" | "sort">;

export function readKeys(schema: KeySchema, definitions: Definitions, maxPerPart = 1): Keys {
  const names = schema.map(({ AttributeName }) => AttributeName);
  const partitionCount = schema.findLastIndex(({ KeyType }) => KeyType === "HASH") + 1;
  const invalid = (reason: string): Error => validationError(`Invalid KeySchema: ${reason}`);
  if (schema[0]?.KeyType !== "HASH") {
    throw invalid("The first KeySchemaElement is not a HASH key type");
  }
  if (maxPerPart === 1 && schema[1]?.KeyType === "HASH") {
    throw invalid("The second KeySchemaElement is not a RANGE key type");
  }
  if (schema.slice(0, partitionCount).some(({ KeyType }) => KeyType === "RANGE")) {
    throw invalid("All HASH key attributes must come before the RANGE key attributes");
  }
  if (Math.max(partitionCount, schema.length - partitionCount) > maxPerPart) {
    throw invalid(`At most ${maxPerPart} HASH and ${maxPerPart} RANGE key attributes are allowed`);
  }
  if (new Set(names).size < names.length) {
    throw validationError(
      "Both the Hash Key and the Range Key element in the KeySchema have the same name",
    );
  }
  const attributes = names.map((name): KeyAttribute => {
    const type = definitions.find(({ AttributeName }) => AttributeName === name)?.AttributeType;
    if (type) return { name, type };
    throw invalidParameter(
      `Some index key attributes are not defined in AttributeDefinitions. Keys: [${names.join(", ")}], AttributeDefinitions: [${definitions.map((each) => each.AttributeName).join(", ")}]`,
    );
  });
  return { partition: attributes.slice(0, partitionCount), sort: attributes.slice(partitionCount) };
}

export function readIndex(
  input: IndexInput,
  definitions: Definitions,
  given: Pick<SecondaryIndex, "serial" | "isGlobal" | "activeAtMs">,
): SecondaryIndex {
  const { ProjectionType: type, NonKeyAttributes: included } = input.Projection;
  if (type === undefined) throw invalidParameter("Unknown ProjectionType: null");
  if ((type === "INCLUDE") !== (included !== undefined)) {
    const how = included ? "specified" : "not specified";
    throw invalidParameter(`ProjectionType is ${type}, but NonKeyAttributes is ${how}`);
  }
  return {
    ...given,
    ...readKeys(input.KeySchema, definitions, given.isGlobal ? MAX_GLOBAL_KEY_ATTRIBUTES : 1),
    name: input.IndexName,
    included: type === "ALL" ? undefined : (included ?? []),
    throughput: withThroughput({}, input),
  };
}

export function withThroughput(current: Throughput, input: ThroughputInput): Throughput {
  const { ProvisionedThroughput, OnDemandThroughput, WarmThroughput } = input;
  return {
    provisioned: ProvisionedThroughput ?? current.provisioned,
    onDemand: maximumsOf({ ...current.onDemand, ...OnDemandThroughput }),
    warm: WarmThroughput ? { ...current.warm, ...WarmThroughput } : current.warm,
  };
}

/** A maximum of -1 is none. */
function maximumsOf(given: NonNullable<Throughput["onDemand"]>): Throughput["onDemand"] {
  const kept = Object.entries(given).filter(([, units]) => units !== undefined && units !== -1);
  const [tooLow] = kept.find(([, units]) => units < 1) ?? [];
  if (tooLow) {
    throw invalidParameter(`Requested ${tooLow} for OnDemandThroughput is outside of valid range`);
  }
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** The rules that hold between a table's parts, whichever call has put them together. */
export function checkTable(table: TableState): void {
  const { indexes } = table;
  const twice = indexes.find(
    ({ name }, at) => indexes.findIndex((other) => other.name === name) < at,
  );
  if (twice) throw invalidParameter(`Duplicate index name: ${twice.name}`);
  const locals = indexes.filter(({ isGlobal }) => !isGlobal);
  if (locals.length > MAX_LOCAL_INDEXES) {
    throw invalidParameter(
      `Number of LocalSecondaryIndexes exceeds per-table limit of ${MAX_LOCAL_INDEXES}`,
    );
  }
  if (indexes.length - locals.length > MAX_GLOBAL_INDEXES) {
    throw invalidParameter(
      `GlobalSecondaryIndex count exceeds the per-table limit of ${MAX_GLOBAL_INDEXES}`,
    );
  }
  const includedCount = sum(indexes, ({ included }) => included?.length ?? 0);
  if (includedCount > MAX_INCLUDED_ATTRIBUTES) {
    throw invalidParameter(
      `Number of projected attributes in all indexes exceeds limit of ${MAX_INCLUDED_ATTRIBUTES}, number of projected attributes:${includedCount}`,
    );
  }
  for (const index of locals) checkLocalIndex(table.primary, index);
  checkBilling(table);
}

function checkLocalIndex(primary: Index, { name, partition, sort }: SecondaryIndex): void {
  if (primary.sort.length === 0) {
    throw invalidParameter(
      "Table KeySchema does not have a range key, which is required when specifying a LocalSecondaryIndex",
    );
  }
  if (sort.length === 0) {
    throw invalidParameter(`Index KeySchema does not have a range key for index: ${name}`);
  }
  const [ours, theirs] = [partition[0]?.name, primary.partition[0]?.name];
  if (ours !== theirs) {
    throw invalidParameter(
      `Index KeySchema does not have the same leading hash key as table KeySchema for index: ${name}. index hash key: ${ours}, table hash key: ${theirs}`,
    );
  }
}

function checkBilling({ primary, indexes, onDemandSinceMs }: TableState): void {
  const isOnDemand = onDemandSinceMs !== undefined;
  const isWrong = ({ throughput }: Index): boolean => isOnDemand === !!throughput.provisioned;
  if (isWrong(primary)) {
    throw invalidParameter(
      isOnDemand
        ? "Neither ReadCapacityUnits nor WriteCapacityUnits can be specified when BillingMode is PAY_PER_REQUEST"
        : "ReadCapacityUnits and WriteCapacityUnits must both be specified when BillingMode is PROVISIONED",
    );
  }
  const [maximum] = [primary, ...indexes].flatMap(({ throughput }) =>
    Object.keys(throughput.onDemand ?? {}),
  );
  if (maximum && !isOnDemand) {
    throw invalidParameter(
      `${maximum} for OnDemandThroughput cannot be specified when the table BillingMode is PROVISIONED`,
    );
  }
  const name = indexes.find((index) => index.isGlobal && isWrong(index))?.name;
  if (name === undefined) return;
  throw invalidParameter(
    isOnDemand
      ? `ProvisionedThroughput should not be specified for index: ${name} when BillingMode is PAY_PER_REQUEST`
      : `ProvisionedThroughput must be specified for index: ${name}`,
  );
}

export function checkAllDefinitionsUsed(table: TableState, definitions: Definitions): void {
  const used = keyNames(table.primary, ...table.indexes);
  if (used.length === definitions.length) return;
  throw invalidParameter(
    table.indexes.length === 0
      ? "Number of attributes in KeySchema does not exactly match number of attributes defined in AttributeDefinitions"
      : `Some AttributeDefinitions are not used. AttributeDefinitions: [${definitions.map((each) => each.AttributeName).join(", ")}], keys used: [${used.join(", ")}]`,
  );
}
