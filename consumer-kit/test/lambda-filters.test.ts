import { lambdaMapping } from "millrace/consumer";
import { describe, expect } from "vitest";
import { it, setUp, until } from "./virtual.ts";

const criteria = (...patterns) => ({ Filters: patterns.map((Pattern) => ({ Pattern })) });
const textOf = ({ kinesis }) => atob(kinesis.data);

/** The data that reaches the handler. */
async function passing(patterns, data) {
  const { create, put } = await setUp();
  await put(data.map((text, index) => ({ partitionKey: `key-${index}`, data: text })));
  const seen = [];
  const handler = async ({ Records }) => void seen.push(...Records.map(textOf));
  const mapping = lambdaMapping(handler, { filterCriteria: criteria(...patterns) });
  create().run(mapping);
  await until(() => mapping.stats().handled + mapping.stats().filteredOut === data.length);
  return seen;
}

describe("filter criteria", () => {
  // Each row is the rule for the field v, values that match it, and values that do not.
  it.each([
    ["[null]", ["null"], ['""', "0", undefined]],
    ['[""]', ['""'], ["null", undefined]],
    ['["a", true]', ['"a"', "true", '["b", ["a"]]'], ['"A"', '"true"', "[]"]],
    ["[300]", ["300"], ["300.0", "3.0e2", '"300"']],
    [
      "[1.50, 12345678901234567890]",
      ["1.50", "12345678901234567890"],
      ["1.5", "12345678901234567891"],
    ],
    ['[{"equals-ignore-case": "Al"}]', ['"aL"'], ['"Ali"']],
    ['[{"anything-but": ["a", 1]}]', ['"b"', "2", "null", '["a", "b"]'], ['"a"', "1", undefined]],
    ['[{"anything-but": {"prefix": "us-"}}]', ['"eu-1"'], ['"us-1"']],
    ['[{"numeric": ["=", 100]}]', ["100", "1e2", "100.0"], ['"100"', "101"]],
    ['[{"numeric": [">", 10.0, "<=", 20]}]', ["10.5", "20"], ["10", "21", "null"]],
    ['[{"exists": true}]', ["null", "0", "[1]"], [undefined, '{"w": 1}', "[]"]],
    ['[{"exists": false}]', [undefined, '{"w": 1}'], ["null", "0"]],
    ['[{"prefix": "us-"}, {"suffix": ".png"}]', ['"us-1"', '"a.png"'], ['"US-1"', "1"]],
    ['{"a": [1], "b": [2]}', ['[{"a": 1, "b": 2}]'], ['[{"a": 1}, {"b": 2}]', '{"a": 1}']],
    ['{"$or": [{"a": [1]}, {"b": [2]}]}', ['{"a": 1}', '{"b": 2}'], ['{"a": 2}']],
  ])("follow the rule %s", async (rule, matching, others) => {
    const record = (value) => (value === undefined ? "{}" : `{"v": ${value}, "text": "x: 1.0"}`);
    const data = [...others, ...matching].map(record);
    expect(await passing([`{"data": {"v": ${rule}}}`], data)).toEqual(matching.map(record));
  });

  it("drop data that is not JSON, unless a pattern leaves the data alone", async () => {
    const patterns = ['{"data": {"v": [{"exists": false}]}}', '{"partitionKey": ["key-1"]}'];
    expect(await passing(patterns, ["plain", "kept", "{}", "{"])).toEqual(["kept", "{}"]);
  });

  it("fill a batch with matching records, and checkpoint past the rest", async () => {
    const { create, put, checkpointOf } = await setUp();
    const numbers = await put(
      [..."10010100"].map((n) => ({ partitionKey: "k", data: `{"n":${n}}` })),
    );
    const sizes = [];
    const options = { filterCriteria: criteria('{"data": {"n": [1]}}'), batchSize: 3 };
    create().run(lambdaMapping(({ Records }) => sizes.push(Records.length), options));
    await until(async () => (await checkpointOf(0))?.sequenceNumber === numbers.at(-1));
    expect(sizes).toEqual([3]);
  });

  it.each([
    ["{", /is not valid/],
    ['{"data": {"v": "a"}}', /data.v must be an object with fields, or a list/],
    ['{"data": {"v": []}}', /data.v is an empty list/],
    ['{"data": {"v": [{"wildcard": "a*"}]}}', /Lambda has prefix, suffix/],
    ['{"data": {"v": [{"numeric": [">", "1"]}]}}', /numeric does not take that/],
    ['{"$or": [{"data": {"v": [1]}}]}', /two or more patterns/],
    ['{"type": ["order"]}', /A record has no type. The fields of its JSON go under "data"/],
  ])("refuse %s", (pattern, message) => {
    expect(() => lambdaMapping(() => {}, { filterCriteria: criteria(pattern) })).toThrow(message);
  });
});
