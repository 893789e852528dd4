/**
 * Run once for each new checkpoint format: `tsx make-fixture.ts fixtures/format-N PATH/dist`, with
 * the build that writes it. It needs PostgreSQL. A format that has been released is never made again.
 */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import Sqlite from "better-sqlite3";
import { startBroker } from "millrace";
import type { Store } from "millrace/consumer";
import { startPostgres } from "../interop/support/postgres.ts";
import { DATA_FOLDER, GROUP, DYNAMODB_TABLE as TableName, UNFINISHED } from "./scene.ts";

/** Long enough for the worker to finish what it can, and to checkpoint. */
const SETTLING_MS = 5_000;

const [folder = "", dist = ""] = process.argv.slice(2);
const kit: typeof import("millrace/consumer") = await import(resolve(dist, "consumer.mjs"));
mkdirSync(folder, { recursive: true });

const scratch = mkdtempSync(join(tmpdir(), "millrace-"));
cpSync(DATA_FOLDER, scratch, { recursive: true });
const { clientConfig } = await startBroker({ dataDir: scratch, throttle: false });
const postgres = await startPostgres();
const { connectionString } = postgres;
const sqlitePath = join(scratch, "leases.db");

const stores: Store[] = [
  await kit.sqliteStore(sqlitePath),
  await kit.dynamoDbStore({ table: TableName, clientConfig }),
  await kit.postgresStore({ connectionString }),
];
for (const store of stores) {
  void kit.createConsumer({ ...GROUP, store, clientConfig, workerName: "dead" }).run({
    eachRecord: ({ data }) => (`${data}` === UNFINISHED[0] ? new Promise(() => {}) : undefined),
  });
}
await sleep(SETTLING_MS);

// A copy taken while the worker runs is what its death would leave.
new Sqlite(sqlitePath).prepare("VACUUM INTO ?").run(join(folder, "sqlite.db"));

const dynamoDb = new DynamoDB(clientConfig);
const { KeySchema, AttributeDefinitions } =
  (await dynamoDb.describeTable({ TableName })).Table ?? {};
const { Items } = await dynamoDb.scan({ TableName });
const table = JSON.stringify({ KeySchema, AttributeDefinitions, Items }, null, 2);
writeFileSync(join(folder, "dynamodb.json"), table);

const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", connectionString]).toString();
const statements = dump.match(/^(CREATE|INSERT|ALTER) .*?;$/gms) ?? [];
writeFileSync(join(folder, "postgres.sql"), `${statements.join("\n")}\n`);

await postgres.close();
rmSync(scratch, { recursive: true });
process.exit();
