import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  definitions,
  expectInvalid,
  keys,
  N,
  pagesOf,
  putAll,
  S,
  scanAll,
  startWith,
  TableName,
  table,
  usedIn,
} from "./support.ts";

const range = (count) => Array.from({ length: count }, (_, at) => at);
const itemsOf = (pages) => pages.flatMap(({ Items }) => Items);

function query(db, KeyConditionExpression, values, more = {}) {
  const ExpressionAttributeValues = usedIn(values, KeyConditionExpression, more.FilterExpression);
  return db.query({ TableName, KeyConditionExpression, ExpressionAttributeValues, ...more });
}

const compareBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** For each type of key: awkward values, and an order that shares no code with the broker's. */
const KINDS = {
  N: {
    values: fc
      .tuple(fc.integer({ min: -120, max: 120 }), fc.constantFrom(-130, -2, -1, 0, 1, 123))
      .map(([digits, exponent]) => `${digits}e${exponent}`),
    compare: (a, b) => Number(a) - Number(b),
  },
  S: {
    values: fc.string({
      unit: fc.constantFrom("\0", "\x01", "a", "ÿ", "\uffff", "😀"),
      minLength: 1,
      maxLength: 3,
    }),
    compare: compareBytes,
  },
  B: {
    values: fc
      .array(fc.constantFrom(0, 1, 254, 255), { minLength: 1, maxLength: 3 })
      .map((bytes) => Uint8Array.from(bytes)),
    compare: compareBytes,
  },
};

describe("Query", () => {
  it.for(Object.keys(KINDS))("selects and pages sort keys of type %s by value", async (type) => {
    const { values, compare } = KINDS[type];
    const { db } = await startWith(table("pk:S", `sk:${type}`));
    const stored = fc
      .sample(values, { seed: 1, numRuns: 60 })
      .sort(compare)
      .filter((value, at, all) => at === 0 || compare(all[at - 1], value) !== 0);
    const itemsIn = (pk) =>
      stored.map((value, at) => ({ pk: S(pk), sk: { [type]: value }, at: N(at) }));
    await putAll(db, ["p", "p\0", "pp"].flatMap(itemsIn));
    const tests = {
      "sk = :a": (sk, a) => compare(sk, a) === 0,
      "sk < :a": (sk, a) => compare(sk, a) < 0,
      "sk <= :a": (sk, a) => compare(sk, a) <= 0,
      ":a < sk": (sk, a) => compare(sk, a) > 0,
      "sk >= :a": (sk, a) => compare(sk, a) >= 0,
      "sk BETWEEN :a AND :b": (sk, a, b) => compare(sk, a) >= 0 && compare(sk, b) <= 0,
      ...(type !== "N" && {
        "begins_with(sk, :a)": (sk, a) =>
          compare(Buffer.from(sk).subarray(0, Buffer.from(a).length), a) === 0,
      }),
    };

    const bound = fc.oneof(values, fc.constantFrom(...stored));
    const property = fc.asyncProperty(
      fc.constantFrom(...Object.keys(tests)),
      fc.tuple(bound, bound),
      fc.boolean(),
      async (test, bounds, ScanIndexForward) => {
        const [a, b] = bounds.toSorted(compare);
        const given = { ":pk": S("p"), ":a": { [type]: a }, ":b": { [type]: b } };
        const pages = await pagesOf((ExclusiveStartKey) =>
          query(db, `pk = :pk AND ${test}`, given, {
            ScanIndexForward,
            ExclusiveStartKey,
            Limit: 20,
          }),
        );
        const expected = range(stored.length).filter((at) => tests[test](stored[at], a, b));
        const found = itemsOf(pages).map(({ at }) => Number(at.N));
        expect(found).toEqual(ScanIndexForward ? expected : expected.reverse());
      },
    );
    await fc.assert(property, { seed: 2, numRuns: 50 });
  });

  it("applies Limit before the filter, and does not look past a full page", async () => {
    const { db } = await startWith(table("pk:S", "sk:N"));
    await putAll(
      db,
      range(6).map((at) => ({ pk: S("p"), sk: N(at), v: N(at) })),
    );

    const pages = await pagesOf((ExclusiveStartKey) =>
      query(
        db,
        "pk = :p",
        { ":p": S("p"), ":v": N(3) },
        { FilterExpression: "v > :v", Limit: 3, Select: "COUNT", ExclusiveStartKey },
      ),
    );

    expect(pages.map((page) => [page.Count, page.ScannedCount, page.Items])).toEqual([
      [0, 3, undefined],
      [2, 3, undefined],
      [0, 0, undefined],
    ]);
  });

  it("ends a page at 1 MB of items read", async () => {
    const { db } = await startWith(table("pk:S", "sk:N"));
    await putAll(
      db,
      range(12).map((at) => ({ pk: S("p"), sk: N(at), v: S("x".repeat(100_000)) })),
    );

    const pages = await pagesOf((ExclusiveStartKey) =>
      query(db, "pk = :p", { ":p": S("p") }, { ProjectionExpression: "sk", ExclusiveStartKey }),
    );

    expect(pages.map(({ Count }) => Count)).toEqual([11, 1]);
    expect(pages[0].LastEvaluatedKey).toEqual({ pk: S("p"), sk: N(10) });
  });

  it("refuses key conditions, filters and starting keys that do not fit the table", async () => {
    const { db } = await startWith(table("pk:S", "sk:N"));
    const values = { ":p": S("p"), ":n": N(1) };
    for (const [text, message, more] of [
      ["sk = :n", /missed key schema element: pk/],
      ["pk = :p AND v = :n", /missed key schema element: sk/],
      ["pk > :p", /not supported/],
      ["pk = :p OR sk = :n", /Invalid operator .* OR/],
      ["pk = :p AND sk <> :n", /Invalid operator/],
      ["pk = :p AND sk > :n AND sk < :n", /one condition per key/],
      ["pk = :p AND sk = :n AND v = :n", /conditions \(3\) exceeds .* schema \(2\)/],
      ["pk = :n", /does not match schema type/],
      ["pk.x = :p", /nested attributes/],
      ["pk = :p", /non-primary key attributes/, { FilterExpression: "sk = :n" }],
      ["pk = :p", /starting key is invalid/, { ExclusiveStartKey: { pk: S("p") } }],
      ["pk = :p", /outside query boundaries/, { ExclusiveStartKey: { pk: S("q"), sk: N(1) } }],
      [
        "pk = :p AND sk > :n",
        /range key predicate/,
        { ExclusiveStartKey: { pk: S("p"), sk: N(1) } },
      ],
      ["pk = :p", /does not have the specified index/, { IndexName: "absent" }],
    ]) {
      await expectInvalid(query(db, text, values, more), message);
    }
  });
});

it("Scan's segments share out every item once", async () => {
  const { db } = await startWith(table("pk:N"));
  await putAll(
    db,
    range(200).map((at) => ({ pk: N(at) })),
  );
  const scan = (Segment, ExclusiveStartKey) =>
    db.scan({ TableName, Segment, TotalSegments: 3, Limit: 30, ExclusiveStartKey });

  const segments = await Promise.all(
    range(3).map(async (segment) => itemsOf(await pagesOf((key) => scan(segment, key)))),
  );

  const found = segments.flat().map(({ pk }) => Number(pk.N));
  expect(found.sort((a, b) => a - b)).toEqual(range(200));
  for (const { length } of segments) expect(length).toBeGreaterThan(40);
  await expectInvalid(scan(0, segments[1][0]), /correct Segment/);
  await expectInvalid(scan(3), /must be less than/);
});

describe("indexes", () => {
  const index = (IndexName, key, ProjectionType, NonKeyAttributes?) => ({
    IndexName,
    KeySchema: keys(...key),
    Projection: { ProjectionType, NonKeyAttributes },
  });
  const INDEXED = {
    ...table("pk:S", "sk:N"),
    AttributeDefinitions: definitions("pk:S", "sk:N", "g:S"),
    LocalSecondaryIndexes: [index("near", ["pk", "g"], "KEYS_ONLY")],
    GlobalSecondaryIndexes: [
      index("all", ["g", "sk"], "ALL"),
      index("keys", ["g"], "KEYS_ONLY"),
      index("some", ["g"], "INCLUDE", ["v"]),
    ],
  };
  const keysOnly = { pk: S("p"), sk: N(1), g: S("g") };
  const Item = { ...keysOnly, v: N(2), w: N(3) };

  it("holds what each projection says, and only a local one fetches more", async () => {
    const { db } = await startWith(INDEXED);
    await putAll(db, [Item, { pk: S("p"), sk: N(2) }]);
    const values = { ":p": S("p"), ":g": S("g") };
    const near = (more) => query(db, "pk = :p", values, { IndexName: "near", ...more });
    const some = (more) => query(db, "g = :g", values, { IndexName: "some", ...more });

    expect(await scanAll(db, "all")).toEqual([Item]);
    expect(await scanAll(db, "keys")).toEqual([keysOnly]);
    expect((await some()).Items).toEqual([{ ...keysOnly, v: N(2) }]);
    expect((await near()).Items).toEqual([keysOnly]);
    expect((await near({ Select: "ALL_ATTRIBUTES", ConsistentRead: true })).Items).toEqual([Item]);
    await expectInvalid(some({ Select: "ALL_ATTRIBUTES" }), /projection type is not ALL/);
    await expectInvalid(some({ ProjectionExpression: "w" }), /does not project \[w\]/);
    await expectInvalid(some({ FilterExpression: "w = :g" }), /filter attributes: \[w\]/);
    await expectInvalid(some({ ConsistentRead: true }), /Consistent reads are not supported/);
    await expectInvalid(db.putItem({ TableName, Item: { ...Item, g: N(1) } }), /Index Key g/);
    await expectInvalid(db.putItem({ TableName, Item: { ...Item, g: S("") } }), /index key/);
  });

  it("counts what a local one fetches against the page and the capacity", async () => {
    const { db } = await startWith(INDEXED);
    await putAll(
      db,
      range(300).map((at) => ({ ...Item, sk: N(at) })),
    );
    const near = (more) =>
      query(
        db,
        "pk = :p",
        { ":p": S("p") },
        { IndexName: "near", ReturnConsumedCapacity: "INDEXES", ...more },
      );

    const held = await near({ ProjectionExpression: "g" });
    const fetched = await near({ ProjectionExpression: "w" });

    expect([held.Count, held.ConsumedCapacity.Table.CapacityUnits]).toEqual([300, 0]);
    // Each fetch counts as 4 KB, however small its item.
    expect([fetched.Count, fetched.ConsumedCapacity.Table.CapacityUnits]).toEqual([256, 128]);
    expect(fetched.LastEvaluatedKey).toEqual({ ...keysOnly, sk: N(255) });
  });

  it("follows any run of writes, and pages through equal keys", async () => {
    const { db } = await startWith(INDEXED);
    await db.describeTable({ TableName });
    const model = new Map();
    const step = fc.tuple(fc.nat(11), fc.constantFrom("a", "b", "ab", "remove", "delete"));
    for (const [sk, what] of fc.sample(step, { seed: 3, numRuns: 120 })) {
      const Key = { pk: S("p"), sk: N(sk) };
      if (what === "delete") await db.deleteItem({ TableName, Key });
      else {
        const g = what === "remove" ? { Action: "DELETE" } : { Value: S(what) };
        await db.updateItem({ TableName, Key, AttributeUpdates: { g } });
      }
      model.set(sk, what);
    }

    let indexedCount = 0;
    for (const g of ["a", "b", "ab"]) {
      const pages = await pagesOf((ExclusiveStartKey) =>
        query(db, "g = :g", { ":g": S(g) }, { IndexName: "keys", Limit: 1, ExclusiveStartKey }),
      );
      const expected = range(12).filter((sk) => model.get(sk) === g);
      expect(itemsOf(pages).map(({ sk }) => Number(sk.N))).toEqual(expected);
      indexedCount += expected.length;
    }
    const { Table } = await db.describeTable({ TableName });
    expect(indexedCount).toBeGreaterThan(3);
    expect(Table.GlobalSecondaryIndexes.map(({ ItemCount }) => ItemCount)).toEqual(
      Array(3).fill(indexedCount),
    );
  });

  it("builds one that is added later, leaving out the items that do not fit it", async () => {
    const { db } = await startWith(table("pk:N"));
    const misfit = { pk: N(-1), g: N(1) };
    await putAll(db, [misfit, ...range(250).map((at) => ({ pk: N(at), g: S("g") }))]);
    const update = (change) =>
      db.updateTable({
        TableName,
        AttributeDefinitions: definitions("g:S"),
        GlobalSecondaryIndexUpdates: [change],
      });

    await update({ Create: index("late", ["g"], "KEYS_ONLY") });
    await db.updateItem({
      TableName,
      Key: { pk: N(-1) },
      AttributeUpdates: { v: { Value: N(1) } },
    });
    expect(await scanAll(db, "late")).toHaveLength(250);

    await update({ Delete: { IndexName: "late" } });
    await expectInvalid(scanAll(db, "late"), /does not have the specified index/);
    expect((await db.describeTable({ TableName })).Table.AttributeDefinitions).toEqual(
      definitions("pk:N"),
    );
  });

  it("takes several attributes in each part of a global key", async () => {
    const KeySchema = [...keys("a"), ...keys("b", "c", "d")];
    const { db } = await startWith({
      ...table("pk:N"),
      AttributeDefinitions: definitions("pk:N", "a:N", "b:N", "c:N", "d:N"),
      GlobalSecondaryIndexes: [{ ...index("wide", [], "ALL"), KeySchema }],
    });
    const bits = (at) =>
      Object.fromEntries([..."dcba"].map((name, bit) => [name, N((at >> bit) & 1)]));
    await putAll(
      db,
      range(16).map((at) => ({ pk: N(at), ...bits(at) })),
    );
    const find = async (text) => {
      const { Items } = await query(db, text, { ":0": N(0), ":1": N(1) }, { IndexName: "wide" });
      return Items.map(({ pk }) => Number(pk.N));
    };

    const needsEqualC = /attributes c must have equality conditions .* on key attribute d/;
    expect(await find("a = :1 AND b = :0")).toEqual([8, 9, 10, 11]);
    expect(await find("a = :1 AND b = :0 AND c > :0")).toEqual([10, 11]);
    expect(await find("a = :1 AND b = :0 AND c = :0 AND d >= :1")).toEqual([9]);
    await expectInvalid(find("a = :1 AND b = :0 AND d = :1"), needsEqualC);
    await expectInvalid(find("a = :1 AND b = :0 AND c > :0 AND d = :1"), needsEqualC);
  });
});
