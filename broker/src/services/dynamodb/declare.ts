import { DEFAULT_ACCOUNT_ID } from "../../kernel/caller.ts";
import { BrokerError, ServiceError } from "../../kernel/errors.ts";
import { readInput } from "../../wire/schema/schema.ts";
import { CODEC } from "./codec.ts";
import type { DeclaredTable } from "./declared-table.ts";
import * as operations from "./operations/all.ts";
import { contextFor, type Operation } from "./operations/operation.ts";
import type { Catalogue } from "./tables/catalogue.ts";

const NO_DELAYS = { createMs: 0, updateMs: 0, deleteMs: 0 };

/** Makes the calls that a client would. A table that is already stored is left as it is. */
export function declareTable(catalogue: Catalogue, table: DeclaredTable, homeRegion: string): void {
  const {
    region = homeRegion,
    TimeToLiveSpecification,
    PointInTimeRecoverySpecification,
    KinesisStreamSpecification,
    ...definition
  } = table;
  const { TableName } = definition;
  const caller = { accountId: DEFAULT_ACCOUNT_ID, region };
  const refuse = (reason: string): Error =>
    new BrokerError(`Cannot create the table ${TableName}: ${reason}`);
  if (catalogue.find(caller, TableName)) return;

  const stray = Object.keys(definition).find((name) => !(name in operations.createTable.members));
  if (stray !== undefined) throw refuse(`CreateTable has no member named "${stray}".`);
  const { StreamArn, ...configuration } = KinesisStreamSpecification ?? {};
  if (KinesisStreamSpecification && !catalogue.parts.streams.has(`${StreamArn}`)) {
    throw refuse(`there is no stream ${StreamArn}.`);
  }

  const context = { ...contextFor(catalogue, caller), delays: NO_DELAYS };
  const call = ({ input, handle }: Operation, members: object): void => {
    // Through JSON, since reading an input changes it, and it is read again after each reset.
    const body = JSON.parse(JSON.stringify({ TableName, ...members }));
    handle(readInput(input, body, CODEC), context);
  };
  const create = (): void => {
    call(operations.createTable, definition);
    if (TimeToLiveSpecification?.Enabled) {
      call(operations.updateTimeToLive, { TimeToLiveSpecification });
    }
    if (PointInTimeRecoverySpecification) {
      call(operations.updateContinuousBackups, { PointInTimeRecoverySpecification });
    }
    if (StreamArn !== undefined) {
      const members = { StreamArn, EnableKinesisStreamingConfiguration: configuration };
      call(operations.enableKinesisStreamingDestination, members);
    }
  };
  try {
    // All or nothing, or the next start would find half a table, and leave it as it is.
    catalogue.parts.store.transaction(create);
  } catch (error) {
    throw error instanceof ServiceError ? refuse(error.message) : error;
  }
}
