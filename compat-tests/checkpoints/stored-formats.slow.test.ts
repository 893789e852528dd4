// Every release must go on from the checkpoints of all earlier ones.
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { dynamoDbStore, sqliteStore } from "millrace/consumer";
import { describe, it, onTestFinished } from "vitest";
import { start, temporaryFolder } from "../support/fixtures.ts";
import { DYNAMODB_TABLE as TableName } from "./scene.ts";
import { expectGroupToResume, FORMATS, inFixture } from "./support.ts";

describe.for(FORMATS)("a group with checkpoints of %s resumes", (format) => {
  it("from SQLite", async () => {
    const path = join(await temporaryFolder(), "leases.db");
    copyFileSync(inFixture(format, "sqlite.db"), path);

    await expectGroupToResume(await sqliteStore(path));
  });

  it("from DynamoDB", async () => {
    const { Items, ...keys } = JSON.parse(readFileSync(inFixture(format, "dynamodb.json"), "utf8"));
    const tables = [{ TableName, BillingMode: "PAY_PER_REQUEST", ...keys }];
    const { clientConfig } = (await start({ tables })).broker;
    const dynamoDb = new DynamoDB(clientConfig);
    onTestFinished(() => dynamoDb.destroy());
    for (const Item of Items) await dynamoDb.putItem({ TableName, Item });

    await expectGroupToResume(await dynamoDbStore({ table: TableName, clientConfig }));
  });
});
