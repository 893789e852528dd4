import { MIB } from "../../../../common/src/limits.ts";
import type { Caller } from "../../kernel/caller.ts";
import { NO_TARGET } from "../../kernel/faults.ts";
import type { Item } from "../../storage/tables/item.ts";
import { EVERY_KEY } from "../../storage/tables/keys.ts";
import type { Call, Result, Service } from "../../wire/service.ts";
import { declareTable } from "./declare.ts";
import type { Declarations } from "./declared-table.ts";
import type { Environment } from "./environment.ts";
import * as all from "./operations/all.ts";
import { contextFor, type Operation } from "./operations/operation.ts";
import { PROTOCOL } from "./protocol.ts";
import type { TableSummary } from "./table-summary.ts";
import { Catalogue } from "./tables/catalogue.ts";
import { summarize } from "./tables/description.ts";

/** Reading a table whole holds up every other call. */
const MAX_ITEMS_AT_ONCE = 20_000;
const MAX_BYTES_AT_ONCE = 8 * MIB;

export class DynamoDb implements Service<Operation> {
  readonly protocols = [PROTOCOL] as const;
  readonly operations: readonly Operation[] = Object.values(all);
  readonly catalogue: Catalogue;
  readonly #declared: Declarations;

  constructor(environment: Environment, declared: Declarations) {
    this.catalogue = new Catalogue(environment);
    this.#declared = declared;
    this.declare();
  }

  call(operation: Operation, input: unknown, caller: Caller): Call {
    const tables = (): string[] => tablesNamed(operation, input);
    return {
      run: () => this.#run(operation, input, caller),
      target: () => ({ ...NO_TARGET, tables: tables() }),
      settle: () => ({ table: tables()[0] }),
    };
  }

  tables(): TableSummary[] {
    return this.catalogue.all().map(summarize);
  }

  itemsOf(summary: TableSummary): Item[] {
    const { items } = this.catalogue.parts;
    const serial = this.catalogue.find(summary, summary.arn)?.state.primary.serial;
    if (serial === undefined) return [];
    const { count, bytes } = items.totals(serial);
    if (count > MAX_ITEMS_AT_ONCE || bytes > MAX_BYTES_AT_ONCE) return [];
    return Array.from(items.scan(serial, EVERY_KEY), ({ item }) => item);
  }

  reset(): void {
    this.catalogue.clear();
  }

  declare(): void {
    const { tables, region } = this.#declared;
    for (const table of tables) declareTable(this.catalogue, table, region);
  }

  close(): void {
    this.catalogue.close();
  }

  async #run(operation: Operation, input: unknown, caller: Caller): Promise<Result> {
    const { relay, store } = this.catalogue.parts;
    const { queuedCount } = relay;
    try {
      return operation.handle(input, contextFor(this.catalogue, caller));
    } finally {
      const hasQueued = relay.queuedCount > queuedCount;
      // Even a read or a refusal may rest on another call's write, so every answer waits for those.
      await store.durable();
      // Whoever has changed an item can then read the change from the stream at once.
      if (hasQueued) await relay.caughtUp();
    }
  }
}

function tablesNamed(operation: Operation, input: unknown): string[] {
  const { TableName } = input as { TableName?: string };
  const given = operation.tables?.(input) ?? (TableName === undefined ? [] : [TableName]);
  return given.map((nameOrArn) => nameOrArn.slice(nameOrArn.lastIndexOf("/") + 1));
}
