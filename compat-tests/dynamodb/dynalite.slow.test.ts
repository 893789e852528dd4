// The same seeded writes and reads go to Millrace and to dynalite. Expressions are left to the
// test beside moto, since dynalite crashes on many that name a missing attribute.
import { once } from "node:events";
import dynalite from "dynalite";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import {
  B,
  connect,
  definitions,
  keys,
  N,
  pagesOf,
  S,
  startWith,
  TableName,
  table,
} from "./support.ts";

const SEED = Number(process.env.MILLRACE_SEED ?? 1);
const from = fc.constantFrom;
const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });

const TABLE = {
  ...table("pk:S", "sk:N"),
  AttributeDefinitions: definitions("pk:S", "sk:N", "s:S", "b:B"),
  LocalSecondaryIndexes: [
    {
      IndexName: "near",
      KeySchema: keys("pk", "b"),
      Projection: { ProjectionType: "INCLUDE", NonKeyAttributes: ["n"] },
    },
  ],
  GlobalSecondaryIndexes: [
    { IndexName: "far", KeySchema: keys("s", "sk"), Projection: { ProjectionType: "ALL" } },
  ],
};

const partition = from(S("p"), S("q"));
const number = from("-10", "-1.50", "-0", ".001", "007", "1e1", "9".repeat(20)).map(N);
/** dynalite's conditions take two spellings of a number for two numbers. */
const plainNumber = from("-10", "-1.5", "0", "0.001", "7", "10").map(N);
const text = from("a", "ab", "é").map(S);
const bytes = from(B(0), B(1), B(1, 0), B(1, 2), B(255));
const set = fc.subarray(["x", "y", "z"], { minLength: 1 }).map((SS) => ({ SS }));
const Key = fc.record({ pk: partition, sk: number });

function comparison(value, ...operators) {
  const orders = ["EQ", "LT", "LE", "GT", "GE", ...operators];
  return fc.tuple(from(...orders), value, value).map(([ComparisonOperator, one, two]) => ({
    ComparisonOperator,
    AttributeValueList: ComparisonOperator === "BETWEEN" ? [one, two] : [one],
  }));
}

const equals = (value) =>
  value.map((each) => ({ ComparisonOperator: "EQ", AttributeValueList: [each] }));
const filter = fc.record({ n: comparison(plainNumber, "NE", "IN", "BETWEEN") });
const action = (Value, ...actions) => sometimes(fc.record({ Action: from(...actions), Value }));
const putOrRemove = (value) => fc.oneof(action(value, "PUT"), from({ Action: "DELETE" }));

const write = fc.oneof(
  fc.tuple(
    from("updateItem"),
    fc.record({
      Key,
      AttributeUpdates: fc.record({
        n: fc.record({ Action: from("PUT", "ADD"), Value: number }),
        ss: action(set, "PUT", "ADD", "DELETE"),
        s: putOrRemove(text),
        b: putOrRemove(bytes),
      }),
      Expected: fc.oneof(from(undefined), filter),
      ReturnValues: from("ALL_OLD", "ALL_NEW", "UPDATED_NEW"),
    }),
  ),
  fc.tuple(
    from("putItem"),
    fc.record({
      Item: fc.record({ pk: partition, sk: number, s: text, b: bytes, n: number }),
      ReturnValues: from("ALL_OLD"),
    }),
  ),
  fc.tuple(
    from("deleteItem"),
    fc.record({ Key, Expected: sometimes(filter), ReturnValues: from("ALL_OLD") }),
  ),
);

const numberRange = sometimes(comparison(plainNumber, "BETWEEN"));
const query = fc
  .tuple(
    fc.oneof(
      fc.record({ KeyConditions: fc.record({ pk: equals(partition), sk: numberRange }) }),
      fc.record({
        IndexName: from("near"),
        KeyConditions: fc.record({
          pk: equals(partition),
          b: sometimes(comparison(bytes, "BETWEEN", "BEGINS_WITH")),
        }),
      }),
      fc.record({
        IndexName: from("far"),
        KeyConditions: fc.record({ s: equals(text), sk: numberRange }),
      }),
    ),
    fc.record({
      ScanIndexForward: fc.boolean(),
      Limit: from(1, 2, undefined),
      QueryFilter: fc.oneof(from(undefined), filter),
    }),
  )
  .map(([where, how]) => ({ ...where, ...how }));

/** Items with equal index keys come in no set order, so the order is shown by the sort key alone. */
async function readAll(db, request) {
  const pages = await pagesOf((ExclusiveStartKey) =>
    db.query({ TableName, ...request, ExclusiveStartKey }),
  );
  const items = pages.flatMap(({ Items }) => Items);
  return {
    order: items.map(({ b, sk }) => (request.IndexName === "near" ? b : sk)),
    items: new Set(items),
    scanned: pages.map(({ ScannedCount }) => ScannedCount).filter(Boolean),
  };
}

function refusal(error) {
  if (error.$metadata?.httpStatusCode !== 400) throw error;
  return error.name;
}

/** dynalite keeps a set's members as they were added. */
function sortSets(answer) {
  for (const item of [answer?.Attributes, ...(answer?.items ?? [])]) item?.ss?.SS.sort();
  return answer;
}

it("answers seeded writes and queries as dynalite does", async () => {
  const { db, broker } = await startWith(TABLE);
  const server = dynalite({ createTableMs: 0 });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const peer = connect({
    ...broker.clientConfig,
    endpoint: `http://127.0.0.1:${server.address().port}`,
  });
  await peer.createTable(TABLE);
  await expect
    .poll(async () => (await peer.describeTable({ TableName })).Table.TableStatus)
    .toBe("ACTIVE");

  async function askBoth(request, ask) {
    const [ours, theirs] = await Promise.all(
      [db, peer].map((client) => ask(client).catch(refusal)),
    );
    expect(ours, JSON.stringify(request)).toEqual(sortSets(theirs));
    return ours;
  }

  const steps = fc.sample(fc.tuple(write, query), { seed: SEED, numRuns: 400 });
  let foundCount = 0;
  for (const [[operation, input], request] of steps) {
    await askBoth(input, async (client) => {
      const { Attributes } = await client[operation]({ TableName, ...input });
      return { Attributes };
    });
    const { items } = await askBoth(request, (client) => readAll(client, request));
    if (items?.size > 0) foundCount += 1;
  }

  // Agreeing to refuse, or to find nothing, would show little.
  expect(foundCount).toBeGreaterThan(steps.length / 3);
});
