import * as sdk from "@aws-sdk/client-dynamodb";
import { startBroker } from "millrace";
import { describe, expect, it } from "vitest";
import { expectRefusal, IN_USE, NOT_FOUND, THROTTLED } from "../support/errors.ts";
import { arnOf, temporaryFolder } from "../support/fixtures.ts";
import { FILLED, fillTables, readTables } from "./stored-tables.ts";
import {
  connect,
  definitions,
  expectInvalid,
  keys,
  N,
  putAll,
  S,
  scanAll,
  startWith,
  TableName,
  table,
} from "./support.ts";

const TABLE = table("pk:S");
const ARN = "arn:aws:dynamodb:us-east-1:000000000000:table/things";
const Key = { pk: S("a") };
const TimeToLiveSpecification = { Enabled: true, AttributeName: "ttl" };
const units = (count) => ({ ReadCapacityUnits: count, WriteCapacityUnits: count });
const described = async (db) => (await db.describeTable({ TableName })).Table;
const names = async (db) => (await scanAll(db)).map(({ pk }) => pk.S).sort();

describe("tables", () => {
  it("describes what was created and then updated", async () => {
    const { db } = await startWith({
      ...TABLE,
      BillingMode: undefined,
      ProvisionedThroughput: units(5),
      DeletionProtectionEnabled: true,
    });
    await db.putItem({ TableName, Item: { ...Key, n: N(-123.45) } });
    expect(await described(db)).toMatchObject({
      TableArn: ARN,
      TableStatus: "ACTIVE",
      KeySchema: TABLE.KeySchema,
      ProvisionedThroughput: units(5),
      ItemCount: 1,
      TableSizeBytes: 9,
    });
    await expectRefusal(db.createTable(TABLE), IN_USE);
    await expectInvalid(db.deleteTable({ TableName }), /protected against deletion/);
    await expectInvalid(
      db.updateTable({ TableName, ProvisionedThroughput: units(5) }),
      /will not change/,
    );

    await db.updateTable({
      TableName,
      BillingMode: "PAY_PER_REQUEST",
      TableClass: "STANDARD_INFREQUENT_ACCESS",
      DeletionProtectionEnabled: false,
    });
    expect(await described(db)).toMatchObject({
      BillingModeSummary: { BillingMode: "PAY_PER_REQUEST" },
      ProvisionedThroughput: units(0),
      TableClassSummary: { TableClass: "STANDARD_INFREQUENT_ACCESS" },
    });

    await db.deleteTable({ TableName });
    await expectRefusal(described(db), NOT_FOUND);
    await db.createTable(TABLE);
    expect(await scanAll(db)).toEqual([]);
  });

  it("takes away a maximum throughput that is set to -1", async () => {
    const OnDemandThroughput = { MaxReadRequestUnits: 5, MaxWriteRequestUnits: 6 };
    const { db } = await startWith({ ...TABLE, OnDemandThroughput });
    const update = async (OnDemandThroughput) => {
      await db.updateTable({ TableName, OnDemandThroughput });
      return (await described(db)).OnDemandThroughput;
    };

    expect(await update({ MaxReadRequestUnits: -1 })).toEqual({ MaxWriteRequestUnits: 6 });
    expect(await update({ MaxWriteRequestUnits: -1 })).toBeUndefined();
  });

  it("keeps an attribute's type when a new index defines it otherwise", async () => {
    const { db } = await startWith(TABLE);
    const Create = {
      IndexName: "late",
      KeySchema: keys("g", "pk"),
      Projection: { ProjectionType: "ALL" },
    };

    await db.updateTable({
      TableName,
      AttributeDefinitions: definitions("pk:N", "g:N"),
      GlobalSecondaryIndexUpdates: [{ Create }],
    });
    await putAll(db, [{ ...Key, g: N(1) }]);

    expect((await described(db)).AttributeDefinitions).toEqual(definitions("pk:S", "g:N"));
    expect(await scanAll(db, "late")).toHaveLength(1);
  });

  it("refuses definitions that AWS does", async () => {
    const { db } = await startWith();
    const index = {
      IndexName: "index",
      KeySchema: keys("pk"),
      Projection: { ProjectionType: "ALL" },
    };
    for (const [change, message] of [
      [{ TableName: "ab" }, /length greater than or equal to 3/],
      [{ KeySchema: keys("other") }, /not defined in AttributeDefinitions/],
      [{ KeySchema: keys("pk", "sk").reverse() }, /first KeySchemaElement/],
      [{ AttributeDefinitions: definitions("pk:S", "spare:S") }, /does not exactly match/],
      [{ BillingMode: "PROVISIONED" }, /must both be specified/],
      [{ ProvisionedThroughput: units(1) }, /Neither ReadCapacityUnits/],
      [
        { OnDemandThroughput: { MaxReadRequestUnits: 0 } },
        /MaxReadRequestUnits .* outside of valid range/,
      ],
      [
        {
          BillingMode: "PROVISIONED",
          ProvisionedThroughput: units(1),
          OnDemandThroughput: { MaxReadRequestUnits: 1 },
        },
        /MaxReadRequestUnits for OnDemandThroughput cannot be specified/,
      ],
      [{ GlobalSecondaryIndexes: [] }, /is empty/],
      [{ GlobalSecondaryIndexes: [index, index] }, /Duplicate index name/],
      [{ LocalSecondaryIndexes: [index] }, /does not have a range key/],
    ]) {
      await expectInvalid(db.createTable({ ...TABLE, ...change }), message);
    }
    expect((await db.listTables({})).TableNames).toEqual([]);
  });

  it("lists each account's and region's own, in pages", async () => {
    const { db, broker } = await startWith();
    for (const name of ["ccc", "aaa", "things"])
      await db.createTable({ ...TABLE, TableName: name });
    const credentials = { accessKeyId: "111111111111", secretAccessKey: "local" };
    const stranger = connect({ ...broker.clientConfig, credentials });
    const abroad = connect({ ...broker.clientConfig, region: "eu-west-1" });

    const first = await db.listTables({ Limit: 2 });
    const second = await db.listTables({ ExclusiveStartTableName: first.LastEvaluatedTableName });

    expect([first.TableNames, second.TableNames]).toEqual([["aaa", "ccc"], ["things"]]);
    for (const other of [stranger, abroad]) {
      expect((await other.listTables({})).TableNames).toEqual([]);
      await expectRefusal(other.getItem({ TableName, Key }), NOT_FOUND);
    }
    await stranger.putItem({ TableName: ARN, Item: Key });
    expect(await scanAll(db)).toEqual([Key]);
  });

  it("passes through AWS's states by the broker's clock when realistic", async () => {
    const { db, clock } = await startWith(undefined, { realistic: true });
    clock.freeze();
    await db.createTable(TABLE);
    expect((await described(db)).TableStatus).toBe("CREATING");
    await expectRefusal(db.putItem({ TableName, Item: Key }), NOT_FOUND);
    await expectRefusal(db.deleteTable({ TableName }), IN_USE);

    clock.advance({ seconds: 5 });
    const Create = {
      IndexName: "late",
      KeySchema: keys("g"),
      Projection: { ProjectionType: "ALL" },
    };
    await db.updateTable({
      TableName,
      AttributeDefinitions: definitions("g:S"),
      GlobalSecondaryIndexUpdates: [{ Create }],
    });
    await db.putItem({ TableName, Item: { ...Key, g: S("g") } });
    await expectInvalid(scanAll(db, "late"), /backfilling/);

    clock.advance({ seconds: 5 });
    expect(await scanAll(db, "late")).toHaveLength(1);
    await db.deleteTable({ TableName });
    expect((await described(db)).TableStatus).toBe("DELETING");

    clock.advance({ seconds: 5 });
    await expectRefusal(described(db), NOT_FOUND);
  });

  it("keeps tags and backup settings", async () => {
    const tag = (Key, Value) => ({ Key, Value });
    const { db } = await startWith({ ...TABLE, Tags: [tag("a", "1"), tag("b", "2")] });
    const recovery = async () =>
      (await db.describeContinuousBackups({ TableName })).ContinuousBackupsDescription
        .PointInTimeRecoveryDescription;
    expect(await recovery()).toEqual({ PointInTimeRecoveryStatus: "DISABLED" });

    await db.tagResource({ ResourceArn: ARN, Tags: [tag("b", "3")] });
    await db.untagResource({ ResourceArn: ARN, TagKeys: ["a"] });
    await db.updateContinuousBackups({
      TableName,
      PointInTimeRecoverySpecification: {
        PointInTimeRecoveryEnabled: true,
        RecoveryPeriodInDays: 7,
      },
    });

    expect((await db.listTagsOfResource({ ResourceArn: ARN })).Tags).toEqual([tag("b", "3")]);
    expect(await recovery()).toMatchObject({
      PointInTimeRecoveryStatus: "ENABLED",
      RecoveryPeriodInDays: 7,
    });
  });

  it("either serves each of the SDK's operations, faults included, or refuses it by name", async () => {
    const { db, broker } = await startWith();
    let servedCount = 0;
    for (const [name, Command] of Object.entries(sdk)) {
      const operation = /^(\w+)Command$/.exec(name)?.[1];
      if (operation === undefined) continue;
      const answer = await db.send(new Command({})).catch((error) => error);
      const addFault = () => broker.faults.add({ service: "dynamodb", operation, delayMs: 1 });
      if (answer.name === "UnknownOperationException") {
        expect(answer.message).toBe(`Millrace's DynamoDB does not serve ${operation}.`);
        expect(addFault).toThrow();
      } else {
        addFault();
        servedCount += 1;
      }
    }

    expect(servedCount).toBe(26);
    await expectInvalid(
      db.createTable({ ...TABLE, StreamSpecification: { StreamEnabled: true } }),
      /does not serve DynamoDB Streams/,
    );
    await expectInvalid(
      db.updateTable({ TableName, ReplicaUpdates: [] }),
      /does not serve replicas/,
    );
  });
});

describe("time to live", () => {
  it("deletes items as the broker's clock passes their time", async () => {
    const { db, clock } = await startWith(TABLE);
    clock.freeze();
    const nowSec = clock.nowMs() / 1_000;
    const expiring = (pk, seconds) => ({ pk: S(pk), ttl: N(Math.round(nowSec + seconds)) });
    const kept = [
      { pk: S("text"), ttl: S("1") },
      { pk: S("zero"), ttl: N(0) },
    ];
    await putAll(db, [...kept, expiring("before", 60), expiring("renewed", 60)]);
    await db.updateTimeToLive({ TableName, TimeToLiveSpecification });
    await putAll(db, [expiring("after", 30), expiring("renewed", 600)]);

    clock.advance({ seconds: 29 });
    expect(await names(db)).toEqual(["after", "before", "renewed", "text", "zero"]);
    clock.advance({ seconds: 2 });
    expect(await names(db)).toEqual(["before", "renewed", "text", "zero"]);
    clock.advance({ seconds: 30 });
    expect(await names(db)).toEqual(["renewed", "text", "zero"]);

    await putAll(
      db,
      Array.from({ length: 600 }, (_, at) => expiring(`${at}`, 700 + at)),
    );
    clock.advance({ days: 3_000 });
    expect(await names(db)).toEqual(["text", "zero"]);
  });

  it("stops when it is disabled", async () => {
    const { db, clock } = await startWith(TABLE);
    const update = (Enabled) =>
      db.updateTimeToLive({
        TableName,
        TimeToLiveSpecification: { Enabled, AttributeName: "ttl" },
      });
    await update(true);
    await expectInvalid(update(true), "TimeToLive is already enabled");
    await putAll(db, [{ ...Key, ttl: N(clock.nowMs() / 1_000 + 600) }]);

    await update(false);
    clock.advance({ hours: 1 });

    expect(await names(db)).toEqual(["a"]);
    const { TimeToLiveDescription } = await db.describeTimeToLive({ TableName });
    expect(TimeToLiveDescription).toEqual({ TimeToLiveStatus: "DISABLED" });
  });
});

describe("changes in a stream", () => {
  const StreamArn = arnOf("changes");
  const streams = { changes: 2 };
  const STREAMED = { ...TABLE, TimeToLiveSpecification, KinesisStreamSpecification: { StreamArn } };
  const changesIn = async (broker, count = 0) =>
    (await broker.waitForRecords("changes", count)).map(({ data }) => JSON.parse(data.toString()));
  const destinationOf = async (db) =>
    (await db.describeKinesisStreamingDestination({ TableName })).KinesisDataStreamDestinations[0];

  it("has a record in AWS's format for each write that changed the item", async () => {
    const { db, broker, clock } = await startWith(TABLE, { streams });
    clock.freeze();
    const [first, second] = [
      { ...Key, v: N(1) },
      { ...Key, v: N(2) },
    ];
    await db.putItem({ TableName, Item: { pk: S("earlier") } });
    await db.enableKinesisStreamingDestination({ TableName, StreamArn });

    await db.putItem({ TableName, Item: first });
    await db.putItem({ TableName, Item: { v: N("1.0"), ...Key } });
    await db.transactWriteItems({ TransactItems: [{ Put: { TableName, Item: second } }] });
    await expect(
      db.deleteItem({ TableName, Key, Expected: { v: { Exists: false } } }),
    ).rejects.toThrow();
    await db.deleteItem({ TableName, Key });
    await db.deleteItem({ TableName, Key });

    const record = (eventName, images) => ({
      awsRegion: "us-east-1",
      eventID: expect.stringMatching(/^[0-9a-f-]{36}$/),
      eventName,
      userIdentity: null,
      recordFormat: "application/json",
      tableName: TableName,
      dynamodb: { ApproximateCreationDateTime: clock.nowMs(), Keys: Key, ...images },
      eventSource: "aws:dynamodb",
    });
    expect(await changesIn(broker)).toEqual([
      record("INSERT", { NewImage: first, SizeBytes: 9 }),
      record("MODIFY", { NewImage: second, OldImage: first, SizeBytes: 15 }),
      record("REMOVE", { OldImage: second, SizeBytes: 9 }),
    ]);
  });

  it("gives each table's changes to its own stream, once and in order", async () => {
    const others = {
      ...TABLE,
      TableName: "others",
      KinesisStreamSpecification: { StreamArn: arnOf("more") },
    };
    const { db, broker } = await startWith(undefined, {
      streams: { changes: 1, more: 1 },
      tables: [STREAMED, others],
    });
    const TransactItems = [..."abcdef"].map((pk, at) => ({
      Put: { TableName: at % 2 ? "others" : TableName, Item: { pk: S(pk) } },
    }));

    await db.transactWriteItems({ TransactItems });
    await db.putItem({ TableName, Item: { pk: S("g") } });

    const keysIn = async (stream) =>
      (await broker.waitForRecords(stream, 0)).map(
        ({ data }) => JSON.parse(`${data}`).dynamodb.Keys.pk.S,
      );
    expect([await keysIn("changes"), await keysIn("more")]).toEqual([[..."aceg"], [..."bdf"]]);
  });

  it("follows the destination's settings", async () => {
    const { db, broker, clock } = await startWith(undefined, { streams, tables: [STREAMED] });
    clock.freeze();
    await expectInvalid(
      db.enableKinesisStreamingDestination({ TableName, StreamArn }),
      /must be DISABLED/,
    );
    const precise = { ApproximateCreationDateTimePrecision: "MICROSECOND" };

    await db.updateKinesisStreamingDestination({
      TableName,
      StreamArn,
      UpdateKinesisStreamingConfiguration: precise,
    });
    await db.putItem({ TableName, Item: Key });
    await db.putItem({ TableName, Item: { ...Key, v: N(1) } });
    await db.disableKinesisStreamingDestination({ TableName, StreamArn });
    await db.deleteItem({ TableName, Key });

    expect(await changesIn(broker)).toMatchObject([
      { dynamodb: { ...precise, ApproximateCreationDateTime: clock.nowMs() * 1_000 } },
      // Readers put an item's changes in order by this.
      { dynamodb: { ...precise, ApproximateCreationDateTime: clock.nowMs() * 1_000 + 1 } },
    ]);
    expect(await destinationOf(db)).toEqual({
      StreamArn,
      DestinationStatus: "DISABLED",
      ...precise,
    });
  });

  it("says so when the stream is missing or has gone", async () => {
    const { db, kinesis } = await startWith(undefined, { streams, tables: [STREAMED] });
    await kinesis.deleteStream({ StreamName: "changes" });

    await db.putItem({ TableName, Item: Key });
    expect(await destinationOf(db)).toMatchObject({
      DestinationStatus: "DISABLED",
      DestinationStatusDescription: expect.stringContaining("deleted"),
    });
    await db.enableKinesisStreamingDestination({ TableName, StreamArn });
    expect((await destinationOf(db)).DestinationStatus).toBe("ENABLE_FAILED");
  });

  it("goes on expiring after a restart, before any call to DynamoDB", async () => {
    const dataDir = await temporaryFolder();
    const first = await startWith(undefined, { dataDir, streams, tables: [STREAMED] });
    await putAll(first.db, [{ ...Key, ttl: N(first.clock.nowMs() / 1_000 + 600) }]);
    await first.broker.close();

    const { broker, clock } = await startWith(undefined, { dataDir });
    clock.advance({ hours: 1 });

    expect(await changesIn(broker, 2)).toMatchObject([
      { eventName: "INSERT" },
      {
        eventName: "REMOVE",
        userIdentity: { type: "Service", principalId: "dynamodb.amazonaws.com" },
      },
    ]);
  });
});

describe("the broker's controls", () => {
  it("keeps items, indexes, expiry times and transactions' tokens through a restart", async () => {
    const dataDir = await temporaryFolder();
    const first = await startWith(undefined, { dataDir });
    await fillTables(first.broker);
    await first.broker.close();

    const { broker } = await startWith(undefined, { dataDir });
    expect(await readTables(broker)).toEqual(FILLED);
  });

  it("resets stored tables that were never called, and declares its own again", async () => {
    const dataDir = await temporaryFolder();
    const first = await startWith({ ...TABLE, TableName: "stored" }, { dataDir, tables: [TABLE] });
    await putAll(first.db, [Key]);
    await first.broker.close();
    const second = await startWith(undefined, { dataDir, tables: [TABLE] });
    expect(await scanAll(second.db)).toEqual([Key]);

    await second.broker.reset();
    expect((await second.db.listTables({})).TableNames).toEqual([TableName]);
    expect(await described(second.db)).toMatchObject({ TableStatus: "ACTIVE", ItemCount: 0 });
    await second.broker.close();

    const third = await startWith(undefined, { dataDir });
    await third.broker.reset();
    expect((await third.db.listTables({})).TableNames).toEqual([]);
  });

  it("does not start with a table that cannot be made", async () => {
    for (const [change, reason] of [
      [{ KeySchema: keys("other") }, "not defined in AttributeDefinitions"],
      [{ BilingMode: "PROVISIONED" }, 'no member named "BilingMode"'],
      [{ KinesisStreamSpecification: { StreamArn: arnOf("absent") } }, "there is no stream"],
    ]) {
      const starting = startBroker({ tables: [{ ...TABLE, ...change }] });
      await expect(starting).rejects.toThrow(
        new RegExp(`Cannot create the table things: .*${reason}`),
      );
    }
  });

  it("lists tables with their sizes", async () => {
    const { db, broker } = await startWith();
    const list = async () => (await fetch(`${broker.endpoint}/_millrace/tables`)).json();
    expect(await list()).toEqual([]);

    await db.createTable(TABLE);
    await putAll(db, [Key]);

    expect(await list()).toEqual([
      {
        name: TableName,
        arn: ARN,
        accountId: "000000000000",
        region: "us-east-1",
        status: "ACTIVE",
        keys: ["pk"],
        indexes: [],
        itemCount: 1,
        sizeBytes: 3,
      },
    ]);
  });

  it("strikes one table with a fault, and logs the call", async () => {
    const logged = [];
    const { db, broker } = await startWith(TABLE, { onRequest: (call) => logged.push(call) });
    await db.createTable({ ...TABLE, TableName: "others" });
    broker.faults.add({ service: "dynamodb", table: TableName, error: THROTTLED });

    await db.putItem({ TableName: "others", Item: Key });
    await expectRefusal(putAll(db, [Key]), THROTTLED);

    expect(logged.at(-1)).toMatchObject({
      service: "dynamodb",
      operation: "BatchWriteItem",
      table: TableName,
    });
  });

  it("refuses to grow past the memory limit, keeps its counts true, and still shrinks", async () => {
    const { db } = await startWith(TABLE, { memoryLimitMiB: 2 });
    await described(db);
    const items = Array.from({ length: 10 }, (_, at) => ({
      pk: S(`${at}`),
      v: S("x".repeat(300_000)),
    }));

    await putAll(db, items);
    const [first, second] = items.map(({ pk }) => ({ pk }));

    const things = [{ DeleteRequest: { Key: first } }, { PutRequest: { Item: Key } }];
    await expect(db.batchWriteItem({ RequestItems: { things } })).rejects.toThrow("limit of 2 MiB");
    expect((await described(db)).ItemCount).toBe(10);

    await db.putItem({ TableName, Item: second });
    await db.deleteItem({ TableName, Key: first });
    expect((await described(db)).ItemCount).toBe(9);
  });
});
