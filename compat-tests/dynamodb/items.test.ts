import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { expectRefusal, NOT_FOUND } from "../support/errors.ts";
import {
  B,
  definitions,
  expectInvalid,
  keys,
  L,
  M,
  N,
  putAll,
  S,
  scanAll,
  startWith,
  TableName,
  table,
} from "./support.ts";

const Key = { pk: S("a") };
const KIB = 1_024;
const start = (options?) => startWith(table("pk:S"), options);
/** An item that AWS counts as exactly this many bytes. */
const itemOf = (bytes, pk = "a") => ({ pk: S(pk), v: S("x".repeat(bytes - 3 - pk.length)) });

describe("values", () => {
  it("gives back every type as it was put", async () => {
    const { db } = await start();
    const Item = {
      ...Key,
      text: S('é\u0000"😀'),
      empty: S(""),
      number: N("-0.001"),
      bytes: B(0, 255),
      yes: { BOOL: true },
      nothing: { NULL: true },
      texts: { SS: ["", "a", "b"] },
      numbers: { NS: ["1", "2.5"] },
      blobs: { BS: [Uint8Array.of(1), Uint8Array.of(2)] },
      nested: M({ list: L(M({}), L(), N(1)) }),
    };

    await db.putItem({ TableName, Item });

    expect((await db.getItem({ TableName, Key })).Item).toEqual(Item);
    expect((await db.getItem({ TableName, Key: { pk: S("b") } })).Item).toBeUndefined();
  });

  it("gives back a set's members in order of value, not as they were written", async () => {
    const { db } = await start();
    const [low, high] = [Uint8Array.of(1, 0), Uint8Array.of(255)];
    const sets = {
      ss: { SS: ["😀", "b"] },
      ns: { NS: ["10", "-1", "9"] },
      bs: { BS: [high, low] },
    };
    await db.putItem({ TableName, Item: { ...Key, ...sets } });

    const { Attributes } = await db.updateItem({
      TableName,
      Key,
      UpdateExpression: "ADD ss :more",
      ExpressionAttributeValues: { ":more": { SS: ["\uffff", "a", "b"] } },
      ReturnValues: "ALL_NEW",
    });

    expect(Attributes).toEqual({
      ...Key,
      ss: { SS: ["a", "b", "\uffff", "😀"] },
      ns: { NS: ["-1", "9", "10"] },
      bs: { BS: [low, high] },
    });
  });

  it("spells each number one way, and keeps 38 digits", async () => {
    const { db } = await start();
    const spellings = [
      ["+007.50", "7.5"],
      ["-0", "0"],
      ["1E3", "1000"],
      [".5e-2", "0.005"],
      ["1e-130", `0.${"0".repeat(129)}1`],
      [`${"9".repeat(38)}e88`, "9".repeat(38) + "0".repeat(88)],
    ];

    await db.putItem({
      TableName,
      Item: { ...Key, v: L(...spellings.map(([given]) => N(given))) },
    });

    const { Item } = await db.getItem({ TableName, Key });
    expect(Item.v).toEqual(L(...spellings.map(([, kept]) => N(kept))));
  });

  it("adds as whole numbers do, with no rounding", async () => {
    const { db } = await start();
    const big = fc.bigInt({ min: -(10n ** 37n), max: 10n ** 37n });
    const property = fc.asyncProperty(big, big, async (a, b) => {
      const { Attributes } = await db.updateItem({
        TableName,
        Key,
        UpdateExpression: "SET plus = :a + :b, minus_ = :a - :b",
        ExpressionAttributeValues: { ":a": N(`${a}e5`), ":b": N(`${b}e5`) },
        ReturnValues: "UPDATED_NEW",
      });
      const scaled = (whole) => N(`${whole * 100_000n}`);
      expect(Attributes).toEqual({ plus: scaled(a + b), minus_: scaled(a - b) });
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("refuses the values that AWS does", async () => {
    const { db } = await start();
    const nested = (depth) => (depth === 1 ? N(1) : L(nested(depth - 1)));
    const put = (v) => db.putItem({ TableName, Item: { ...Key, v } });

    await put(nested(32));
    for (const [value, message] of [
      [nested(33), /Nesting Levels/],
      [N("1".repeat(39)), /more than 38 significant digits/],
      [N("1e126"), /Number overflow/],
      [N("1e99999999999999999999"), /Number overflow/],
      [N("1e-131"), /Number underflow/],
      [N("0x10"), /cannot be converted to a numeric value: 0x10/],
      [{ SS: [] }, /may not be empty/],
      [{ NS: ["1", "1.0"] }, /contains duplicates/],
      [{ NULL: false }, /must have the value of true/],
      [{}, /Supplied AttributeValue is empty/],
      [{ S: "a", N: "1" }, /more than one datatypes/],
    ]) {
      await expectInvalid(put(value), message);
    }
  });

  it("treats the names of JavaScript's own properties as any others", async () => {
    const { db } = await start();
    await db.updateItem({
      TableName,
      Key,
      ConditionExpression: "attribute_not_exists(#a) AND attribute_not_exists(toString)",
      UpdateExpression: "ADD #a :one, toString :one",
      ExpressionAttributeNames: { "#a": "__proto__" },
      ExpressionAttributeValues: { ":one": N(1) },
    });

    const { Count } = await db.scan({
      TableName,
      FilterExpression: "#a = toString",
      ExpressionAttributeNames: { "#a": "__proto__" },
      Select: "COUNT",
    });
    expect(Count).toBe(1);
  });
});

describe("writing an item", () => {
  it("takes 400 KB and no more, put or updated", async () => {
    const { db } = await start();
    await db.putItem({ TableName, Item: itemOf(400 * KIB) });

    await expectInvalid(
      db.putItem({ TableName, Item: itemOf(400 * KIB + 1) }),
      "Item size has exceeded the maximum allowed size",
    );
    await expectInvalid(
      db.updateItem({ TableName, Key, AttributeUpdates: { w: { Value: S("") } } }),
      "Item size to update has exceeded the maximum allowed size",
    );
  });

  it("counts what local indexes hold of it against the 400 KB, but not global ones", async () => {
    const index = (IndexName, ...key) => [
      { IndexName, KeySchema: keys(...key), Projection: { ProjectionType: "ALL" } },
    ];
    const { db } = await startWith({
      ...table("pk:S", "sk:N"),
      AttributeDefinitions: definitions("pk:S", "sk:N", "l:N"),
      LocalSecondaryIndexes: index("near", "pk", "l"),
      GlobalSecondaryIndexes: index("far", "sk"),
    });
    const key = { ...Key, sk: N(1) };
    const Item = { ...itemOf(210 * KIB), ...key };
    await db.putItem({ TableName, Item });

    await expectInvalid(db.putItem({ TableName, Item: { ...Item, l: N(1) } }), /Item size has/);
    await expectInvalid(
      db.updateItem({ TableName, Key: key, UpdateExpression: "SET l = sk" }),
      /Item size to update/,
    );
  });

  it("takes an item of 200,000 list elements, and strings full of commas", async () => {
    const { db } = await start();
    await db.putItem({ TableName, Item: { ...Key, v: { L: Array(200_000).fill(S("")) } } });
    await putAll(
      db,
      [..."bcdefg"].map((pk) => ({ pk: S(pk), v: S(",".repeat(399 * KIB)) })),
    );

    expect((await db.describeTable({ TableName })).Table.ItemCount).toBe(7);
  });

  it("checks keys", async () => {
    const { db } = await startWith(table("pk:S", "sk:B"));
    const put = (Item) => db.putItem({ TableName, Item });
    const sk = B(1);

    await put({ pk: S("é".repeat(1_024)), sk: B(...Array(1_024).fill(1)) });
    await expectInvalid(put(Key), /Missing the key sk in the item/);
    await expectInvalid(put({ pk: N(1), sk }), /Type mismatch for key pk expected: S actual: N/);
    await expectInvalid(put({ pk: S(""), sk }), /cannot contain an empty string value. Key: pk/);
    await expectInvalid(put({ pk: S("é".repeat(1_025)), sk }), /Size of hashkey/);
    await expectInvalid(put({ ...Key, sk: B(...Array(1_025).fill(1)) }), /all range keys/);
    for (const wrong of [Key, { ...Key, sk, extra: sk }, { ...Key, sk: S("a") }]) {
      await expectInvalid(db.getItem({ TableName, Key: wrong }), /does not match the schema/);
    }
    await expectInvalid(
      db.updateItem({ TableName, Key: { ...Key, sk }, UpdateExpression: "REMOVE sk" }),
      /Cannot update attribute sk/,
    );
    await expectRefusal(db.getItem({ TableName: "other", Key }), NOT_FOUND);
  });

  it("returns each form of ReturnValues", async () => {
    const { db } = await start();
    const old = { ...Key, m: M({ x: N(1), y: N(2) }), gone: N(3), kept: N(4) };
    const updated = { ...Key, m: M({ x: N(9), y: N(2) }), added: N(9), kept: N(4) };
    const forms = {
      NONE: undefined,
      ALL_OLD: old,
      UPDATED_OLD: { m: M({ x: N(1) }), gone: N(3) },
      UPDATED_NEW: { m: M({ x: N(9) }), added: N(9) },
      ALL_NEW: updated,
    };
    for (const [ReturnValues, expected] of Object.entries(forms)) {
      await db.putItem({ TableName, Item: old });
      const { Attributes } = await db.updateItem({
        TableName,
        Key,
        UpdateExpression: "SET m.x = :v, added = :v REMOVE gone",
        ExpressionAttributeValues: { ":v": N(9) },
        ReturnValues,
      });
      expect(Attributes, ReturnValues).toEqual(expected);
    }

    const ReturnValues = "ALL_OLD";
    expect((await db.putItem({ TableName, Item: old, ReturnValues })).Attributes).toEqual(updated);
    expect((await db.deleteItem({ TableName, Key, ReturnValues })).Attributes).toEqual(old);
    expect((await db.deleteItem({ TableName, Key, ReturnValues })).Attributes).toBeUndefined();
    await expectInvalid(db.deleteItem({ TableName, Key, ReturnValues: "ALL_NEW" }), /ALL_OLD or/);
  });

  it("gives the item with a failed condition only when asked", async () => {
    const { db } = await start();
    const Item = { ...Key, v: B(7) };
    await db.putItem({ TableName, Item });
    const put = (choice) =>
      db
        .putItem({
          TableName,
          Item: Key,
          ConditionExpression: "attribute_not_exists(pk)",
          ReturnValuesOnConditionCheckFailure: choice,
        })
        .catch((error) => [error.name, error.Item]);

    expect(await put("ALL_OLD")).toEqual(["ConditionalCheckFailedException", Item]);
    expect(await put("NONE")).toEqual(["ConditionalCheckFailedException", undefined]);
    expect(await scanAll(db)).toEqual([Item]);
  });

  it("creates a missing item by an update, unless that only removes", async () => {
    const { db } = await start();
    await db.updateItem({ TableName, Key, UpdateExpression: "REMOVE v" });
    expect(await scanAll(db)).toEqual([]);

    await db.updateItem({ TableName, Key });
    expect(await scanAll(db)).toEqual([Key]);
  });

  it("lets one of many racing writers win", async () => {
    const { db } = await start();
    const results = await Promise.allSettled(
      Array.from({ length: 20 }, (_, writer) =>
        db.putItem({
          TableName,
          Item: { ...Key, v: N(writer) },
          Expected: { pk: { Exists: false } },
        }),
      ),
    );

    const winners = results.flatMap(({ status }, writer) => (status === "fulfilled" ? writer : []));
    expect(winners).toHaveLength(1);
    expect(await scanAll(db)).toEqual([{ ...Key, v: N(winners[0]) }]);
  });

  it("reports the capacity that AWS would charge", async () => {
    const { db } = await startWith({
      ...table("pk:S", "sk:N"),
      AttributeDefinitions: definitions("pk:S", "sk:N", "g:N"),
      LocalSecondaryIndexes: [
        { IndexName: "near", KeySchema: keys("pk", "g"), Projection: { ProjectionType: "ALL" } },
      ],
      GlobalSecondaryIndexes: [
        { IndexName: "far", KeySchema: keys("g"), Projection: { ProjectionType: "KEYS_ONLY" } },
      ],
    });
    const key = { ...Key, sk: N(1) };
    const put = (g) =>
      db.putItem({
        TableName,
        Item: { ...itemOf(4_500), ...key, g: N(g) },
        ReturnConsumedCapacity: "INDEXES",
        ReturnItemCollectionMetrics: "SIZE",
      });
    const read = async (ConsistentRead) =>
      (await db.getItem({ TableName, Key: key, ConsistentRead, ReturnConsumedCapacity: "TOTAL" }))
        .ConsumedCapacity.CapacityUnits;

    expect(await put(1)).toMatchObject({
      ConsumedCapacity: {
        CapacityUnits: 11,
        Table: { CapacityUnits: 5 },
        LocalSecondaryIndexes: { near: { CapacityUnits: 5 } },
        GlobalSecondaryIndexes: { far: { CapacityUnits: 1 } },
      },
      ItemCollectionMetrics: { ItemCollectionKey: Key, SizeEstimateRangeGB: [0, 1] },
    });
    expect((await put(1)).ConsumedCapacity.CapacityUnits).toBe(5);
    expect((await put(2)).ConsumedCapacity.CapacityUnits).toBe(17);
    expect([await read(true), await read(false)]).toEqual([2, 1]);
  });
});

describe("batches", () => {
  it("writes and reads across tables", async () => {
    const { db } = await start();
    await db.createTable({ ...table("id:N"), TableName: "others" });
    await db.putItem({ TableName, Item: { pk: S("old") } });

    const { UnprocessedItems } = await db.batchWriteItem({
      RequestItems: {
        things: [{ PutRequest: { Item: Key } }, { DeleteRequest: { Key: { pk: S("old") } } }],
        others: [{ PutRequest: { Item: { id: N(1), v: N(2) } } }],
      },
    });
    const { Responses, UnprocessedKeys } = await db.batchGetItem({
      RequestItems: {
        things: { Keys: [Key, { pk: S("old") }] },
        others: { Keys: [{ id: N("1.0") }], ProjectionExpression: "v" },
      },
    });

    expect(Responses).toEqual({ things: [Key], others: [{ v: N(2) }] });
    expect([UnprocessedItems, UnprocessedKeys]).toEqual([{}, {}]);
  });

  it("writes nothing of a batch that has one bad request", async () => {
    const { db } = await start();
    const write = (...items) =>
      db.batchWriteItem({
        RequestItems: { things: items.map((Item) => ({ PutRequest: { Item } })) },
      });

    await expectInvalid(write(Key, { pk: N(1) }), /key element does not match the schema/);
    await expectInvalid(write(Key, Key), /contains duplicates/);
    await expectInvalid(
      write(...Array.from({ length: 26 }, (_, at) => ({ pk: S(`${at}`) }))),
      /25/,
    );
    expect(await scanAll(db)).toEqual([]);
  });

  it("leaves the keys past 16 MB unprocessed", async () => {
    const { db } = await start();
    const items = Array.from({ length: 42 }, (_, at) => itemOf(400 * KIB, `${at}`));
    await putAll(db, items);
    const request = { ProjectionExpression: "#k", ExpressionAttributeNames: { "#k": "pk" } };
    const Keys = items.map(({ pk }) => ({ pk }));

    const first = await db.batchGetItem({ RequestItems: { things: { ...request, Keys } } });
    const second = await db.batchGetItem({ RequestItems: first.UnprocessedKeys });

    expect([first.Responses.things, second.Responses.things]).toEqual([
      Keys.slice(0, 40),
      Keys.slice(40),
    ]);
  });
});

describe("transactions", () => {
  const other = { pk: S("b") };
  const increment = {
    Update: {
      TableName,
      Key,
      UpdateExpression: "ADD n :one",
      ExpressionAttributeValues: { ":one": N(1) },
    },
  };

  it("applies all four kinds of action, and reads in the order asked", async () => {
    const { db } = await start();
    await putAll(db, [other, { pk: S("checked") }]);

    await db.transactWriteItems({
      TransactItems: [
        increment,
        { Delete: { TableName, Key: other } },
        { Put: { TableName, Item: { pk: S("new") } } },
        {
          ConditionCheck: {
            TableName,
            Key: { pk: S("checked") },
            ConditionExpression: "attribute_exists(pk)",
          },
        },
      ],
    });

    const TransactItems = ["new", "b", "a", "checked"].map((pk) => ({
      Get: { TableName, Key: { pk: S(pk) } },
    }));
    expect((await db.transactGetItems({ TransactItems })).Responses).toEqual([
      { Item: { pk: S("new") } },
      {},
      { Item: { ...Key, n: N(1) } },
      { Item: { pk: S("checked") } },
    ]);
  });

  it("applies none if one fails, and gives a reason for each", async () => {
    const { db } = await start();
    await putAll(db, [other]);

    const error = await db
      .transactWriteItems({
        TransactItems: [
          increment,
          {
            Delete: {
              TableName,
              Key: other,
              ConditionExpression: "attribute_exists(v)",
              ReturnValuesOnConditionCheckFailure: "ALL_OLD",
            },
          },
          { Update: { TableName, Key: { pk: S("c") }, UpdateExpression: "SET v = absent" } },
        ],
      })
      .catch((thrown) => thrown);

    expect(error.name).toBe("TransactionCanceledException");
    expect(error.message).toMatch("[None, ConditionalCheckFailed, ValidationError]");
    expect(error.CancellationReasons).toEqual([
      { Code: "None" },
      { Code: "ConditionalCheckFailed", Message: "The conditional request failed", Item: other },
      { Code: "ValidationError", Message: expect.stringContaining("does not exist in the item") },
    ]);
    expect(await scanAll(db)).toEqual([other]);
  });

  it("cancels for a key that does not fit the table, and refuses an empty one", async () => {
    const { db } = await start();
    const write = (action) => db.transactWriteItems({ TransactItems: [increment, action] });
    const get = (key) => ({ Get: { TableName, Key: key } });
    const wrong = { pk: N(1) };

    for (const [call, message] of [
      [() => write({ Put: { TableName, Item: wrong } }), /Type mismatch for key pk/],
      [() => write({ Delete: { TableName, Key: wrong } }), /does not match the schema/],
      [() => db.transactGetItems({ TransactItems: [get(Key), get({})] }), /does not match/],
    ]) {
      await expect(call()).rejects.toMatchObject({
        name: "TransactionCanceledException",
        CancellationReasons: [
          { Code: "None" },
          { Code: "ValidationError", Message: expect.stringMatching(message) },
        ],
      });
    }
    await expectInvalid(write({ Delete: { TableName, Key: { pk: S("") } } }), /empty string/);
    expect(await scanAll(db)).toEqual([]);
  });

  it("says whether its capacity was for reading or writing", async () => {
    const { db } = await start();
    const ReturnConsumedCapacity = "INDEXES";
    const Get = { TableName, Key, ProjectionExpression: "absent" };

    const wrote = await db.transactWriteItems({
      TransactItems: [increment],
      ReturnConsumedCapacity,
    });
    const read = await db.transactGetItems({ TransactItems: [{ Get }], ReturnConsumedCapacity });

    const consumed = (units) => [{ TableName, ...units, Table: units }];
    expect(wrote.ConsumedCapacity).toEqual(consumed({ CapacityUnits: 2, WriteCapacityUnits: 2 }));
    expect(read.ConsumedCapacity).toEqual(consumed({ CapacityUnits: 2, ReadCapacityUnits: 2 }));
    expect(read.Responses).toEqual([{}]);
  });

  it("knows a repeat whose attributes come in another order", async () => {
    const { db } = await start();
    const send = (Item) =>
      db.transactWriteItems({
        ClientRequestToken: "t",
        TransactItems: [
          { Put: { TableName, Item, ConditionExpression: "attribute_not_exists(pk)" } },
        ],
      });

    await send({ ...Key, m: M({ x: N(1), y: N(2) }) });
    await send({ m: M({ y: N(2), x: N(1) }), ...Key });

    await expectRefusal(
      send({ ...Key, m: M({ x: N(2), y: N(1) }) }),
      "IdempotentParameterMismatchException",
    );
  });

  it("refuses two actions on one item, and more than 4 MB", async () => {
    const { db } = await start();
    const large = Array.from({ length: 11 }, (_, at) => ({
      Put: { TableName, Item: itemOf(400 * KIB, `${at}`) },
    }));

    await expectInvalid(
      db.transactWriteItems({ TransactItems: [increment, increment] }),
      /multiple operations/,
    );
    await expectInvalid(db.transactWriteItems({ TransactItems: large }), /larger than 4 MB/);
    expect(await scanAll(db)).toEqual([]);
  });

  it("applies a token's transaction once in ten minutes", async () => {
    const { db, clock } = await start();
    const send = (action) =>
      db.transactWriteItems({ ClientRequestToken: "t", TransactItems: [action] });

    await send(increment);
    await send(increment);
    await expectRefusal(
      send({ Put: { TableName, Item: Key } }),
      "IdempotentParameterMismatchException",
    );
    expect(await scanAll(db)).toEqual([{ ...Key, n: N(1) }]);

    clock.advance({ minutes: 10 });
    await send(increment);
    expect(await scanAll(db)).toEqual([{ ...Key, n: N(2) }]);
  });
});
