import type { Item } from "../../storage/tables/item.ts";
import { TABLE } from "../../storage/tables/table-state.ts";
import type { ServiceModule } from "../../wire/service.ts";
import type { Declarations } from "./declared-table.ts";
import type { Environment } from "./environment.ts";
import type { DynamoDb } from "./service.ts";
import type { TableSummary } from "./table-summary.ts";

export interface DynamoDbModule extends ServiceModule {
  /** Of every account and region. Asking does not load the service. */
  tables(): TableSummary[];
  /** None if the table has gone, or is too large to read in one step. */
  itemsOf(table: TableSummary): Item[];
}

/** All of DynamoDB that a broker loads before it has a table. */
export function dynamoDbModule(environment: Environment, declared: Declarations): DynamoDbModule {
  let service: DynamoDb | undefined;
  return {
    name: "dynamodb",
    signingName: "dynamodb",
    title: "DynamoDB",
    operationNames: [
      "BatchGetItem",
      "BatchWriteItem",
      "CreateTable",
      "DeleteItem",
      "DeleteTable",
      "DescribeContinuousBackups",
      "DescribeKinesisStreamingDestination",
      "DescribeTable",
      "DescribeTimeToLive",
      "DisableKinesisStreamingDestination",
      "EnableKinesisStreamingDestination",
      "GetItem",
      "ListTables",
      "ListTagsOfResource",
      "PutItem",
      "Query",
      "Scan",
      "TagResource",
      "TransactGetItems",
      "TransactWriteItems",
      "UntagResource",
      "UpdateContinuousBackups",
      "UpdateItem",
      "UpdateKinesisStreamingDestination",
      "UpdateTable",
      "UpdateTimeToLive",
    ],
    opensAtStart: declared.tables.length + environment.store.documents.all(TABLE).length > 0,
    async open() {
      service = new (await import("./service.ts")).DynamoDb(environment, declared);
      return service;
    },
    tables: () => service?.tables() ?? [],
    itemsOf: (table) => service?.itemsOf(table) ?? [],
  };
}
