import { limitExceeded, resourceNotFound, validationError } from "../../../../kernel/errors.ts";
import type { Index, SecondaryIndex, TableState } from "../../../../storage/tables/table-state.ts";
import { list, required, union } from "../../../../wire/schema/containers.ts";
import type { ValueOf } from "../../../../wire/schema/schema.ts";
import { invalidParameter } from "../../errors.ts";
import {
  checkTable,
  type IndexInput,
  readIndex,
  type ThroughputInput,
  withThroughput,
} from "../../tables/definition.ts";
import { definitionsOf, describe } from "../../tables/description.ts";
import { defineOperation } from "../operation.ts";
import { name, shape, table as tableMember } from "../shared/members.ts";
import * as member from "./shared.ts";

const indexUpdate = union(
  {
    Create: member.globalIndex,
    Update: shape({ IndexName: required(name), ...member.throughput }),
    Delete: shape({ IndexName: required(name) }),
  },
  () =>
    invalidParameter(
      "One of GlobalSecondaryIndexUpdate.Update, GlobalSecondaryIndexUpdate.Create, GlobalSecondaryIndexUpdate.Delete must not be null",
    ),
);

export const updateTable = defineOperation({
  name: "UpdateTable",
  input: {
    ...tableMember,
    AttributeDefinitions: member.attributeDefinitions,
    GlobalSecondaryIndexUpdates: list(indexUpdate),
    ...member.settings,
    ReplicaUpdates: member.unserved("replicas"),
    MultiRegionConsistency: member.unserved("global tables"),
    GlobalTableWitnessUpdates: member.unserved("global tables"),
    DisassociationProtectionEnabled: member.unserved("global tables"),
    VectorIndexUpdates: member.unserved("vector indexes"),
  },

  handle(input, { catalogue, caller, clock, delays }) {
    const {
      TableName,
      AttributeDefinitions = [],
      GlobalSecondaryIndexUpdates = [],
      ...rest
    } = input;
    const settings = Object.values(rest).filter((value) => value !== undefined);
    if (settings.length + GlobalSecondaryIndexUpdates.length === 0) {
      throw validationError(
        "At least one of ProvisionedThroughput, BillingMode, UpdateStreamEnabled, GlobalSecondaryIndexUpdates or SSESpecification or ReplicaUpdates is required",
      );
    }
    const table = catalogue.require(caller, TableName);
    member.checkActive(table);
    const { state } = table;
    if (settings.length === 1 && GlobalSecondaryIndexUpdates.length === 0) {
      checkThroughputChanges(state.primary, input);
    }

    const dueMs = clock.nowMs() + delays.updateMs;
    const wasOnDemand = state.onDemandSinceMs !== undefined;
    const isOnDemand = input.BillingMode ? input.BillingMode === "PAY_PER_REQUEST" : wasOnDemand;
    // A change of billing mode drops the throughput of the old one.
    const carried = <Each extends Index>(index: Each): Each =>
      isOnDemand === wasOnDemand
        ? index
        : { ...index, throughput: { warm: index.throughput.warm } };
    // An attribute that is in a key already keeps its type, whatever the call says.
    const known = new Map(definitionsOf(state).map((each) => [each.AttributeName, each]));
    const definitions = AttributeDefinitions.map((each) => known.get(each.AttributeName) ?? each);
    const create = (index: IndexInput): SecondaryIndex =>
      readIndex(index, definitions, {
        serial: catalogue.nextSerial(),
        isGlobal: true,
        activeAtMs: dueMs,
      });
    const next: TableState = {
      ...state,
      ...member.withSettings(state, input, state),
      change: { status: "UPDATING", dueMs },
      onDemandSinceMs: isOnDemand ? (state.onDemandSinceMs ?? clock.nowMs()) : undefined,
      primary: retuned(carried(state.primary), input),
      indexes: updateIndexes(state.indexes.map(carried), GlobalSecondaryIndexUpdates, create),
    };
    checkTable(next);
    table.update(next);
    return { TableDescription: describe(table, "UPDATING") };
  },
});

function retuned<Each extends Index>(index: Each, input: ThroughputInput): Each {
  return { ...index, throughput: withThroughput(index.throughput, input) };
}

function updateIndexes(
  current: readonly SecondaryIndex[],
  updates: readonly ValueOf<typeof indexUpdate>[],
  create: (index: IndexInput) => SecondaryIndex,
): SecondaryIndex[] {
  if (updates.filter(({ Update }) => !Update).length > 1) {
    throw limitExceeded(
      "Subscriber limit exceeded: Only 1 online index can be created or deleted simultaneously per table",
    );
  }
  const indexes = new Map(current.map((index) => [index.name, index]));
  const existing = (name: string): SecondaryIndex => {
    const index = indexes.get(name);
    if (index?.isGlobal) return index;
    throw resourceNotFound(`Requested resource not found: Index: ${name} not found`);
  };
  for (const { Create, Update, Delete } of updates) {
    if (Create && indexes.has(Create.IndexName)) {
      throw invalidParameter("Attempting to create an index which already exists");
    }
    if (Create) indexes.set(Create.IndexName, create(Create));
    if (Update) indexes.set(Update.IndexName, retuned(existing(Update.IndexName), Update));
    if (Delete) indexes.delete(existing(Delete.IndexName).name);
  }
  return [...indexes.values()];
}

function checkThroughputChanges({ throughput }: Index, input: ThroughputInput): void {
  const [current, asked] = [throughput.provisioned, input.ProvisionedThroughput];
  if (!current || !asked) return;
  const { ReadCapacityUnits: reads, WriteCapacityUnits: writes } = current;
  if (asked.ReadCapacityUnits !== reads || asked.WriteCapacityUnits !== writes) return;
  throw validationError(
    `The provisioned throughput for the table will not change. The requested value equals the current value. Current ReadCapacityUnits provisioned for the table: ${reads}. Requested ReadCapacityUnits: ${reads}. Current WriteCapacityUnits provisioned for the table: ${writes}. Requested WriteCapacityUnits: ${writes}.`,
  );
}
