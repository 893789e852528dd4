import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { encodeAggregate } from "../../common/src/aggregate.ts";
import { entriesOf } from "../src/records/detect.ts";
import { RecordFile } from "../src/records/record-file.ts";
import { Source } from "../src/records/source.ts";
import { fileOf } from "./command.ts";

async function read(content, options = {}) {
  const records = [];
  const file = new RecordFile(new Source(await fileOf(content)), options);
  for await (const batch of file.batches()) records.push(...batch);
  return records;
}
const dataOf = async (...args) => (await read(...args)).map(({ data }) => data.toString());
const keysOf = async (content, keyField) =>
  (await read(content, { keyField })).map(({ partitionKey }) => partitionKey);
const pretty = (value) => JSON.stringify(value, null, 2);
/** A file is read in pieces of 64 KiB. */
const LONG = "a".repeat(2 ** 16 - 1);

describe("a file's records", () => {
  it.each([
    ["one object over several lines", pretty({ a: [1, "x y"] }), ['{"a":[1,"x y"]}']],
    ["several such objects", `${pretty({ a: 1 })}\n${pretty({ a: 2 })}`, ['{"a":1}', '{"a":2}']],
    ["an array", pretty([{ a: 1 }, { a: "]" }]), ['{"a":1}', '{"a":"]"}']],
    ["an array on one line", '[{"a": 1},{"a":2}]\n', ['{"a": 1}', '{"a":2}']],
    ["an array of numbers", "[\n1,\n12345678901234567890\n]", ["1", "12345678901234567890"]],
    ["an empty array", "[]", []],
    ["lines that are arrays", '["a"]\n["b"]', ['["a"]', '["b"]']],
    ["lines of JSON, as they stand", ' {"a": 1}\nnot JSON', [' {"a": 1}', "not JSON"]],
    ["a log", "[INFO] up\n[2027-01-31] {", ["[INFO] up", "[2027-01-31] {"]],
    ["a table, if no key is asked for", "id,k\n1,a", ["id,k", "1,a"]],
    ["another service's event", '{"Records":[{"s3":1}]}', ['{"Records":[{"s3":1}]}']],
    ["two files joined", '\ufeff{"a":1}\r\n\ufeff{"a":2}', ['{"a":1}', '{"a":2}']],
    ["lines with an end between two pieces", `${LONG}\r\n\ufeffb`, [LONG, "b"]],
    ["gzip", gzipSync("a\r\nb"), ["a", "b"]],
  ])("are found in %s", async (_, content, expected) => {
    expect(await dataOf(content)).toEqual(expected);
  });

  it("are found in pages of the AWS CLI's output, with their keys and times", async () => {
    const record = { Data: "aGk=", PartitionKey: "k", ApproximateArrivalTimestamp: 1.8e9 };
    const pages = [{ Records: [], MillisBehindLatest: 5 }, { Records: [record, record] }];

    const records = await read(pages.map(pretty).join("\n"), { timeField: "arrivalTime" });

    const expected = { data: Buffer.from("hi"), partitionKey: "k", timeMs: 1.8e12 };
    expect(records).toMatchObject([expected, expected]);
  });

  it("are unpacked from an aggregate that the AWS CLI read, and not from one to put", async () => {
    const inner = ["x", "y"].map((key) => ({ partitionKey: key, data: Buffer.from(key) }));
    const data = encodeAggregate(inner);
    const entry = { Data: data.toString("base64"), PartitionKey: "a" };
    const recordsOf = (more) => read(JSON.stringify({ Records: [{ ...entry, ...more }] }));

    expect(await recordsOf({ SequenceNumber: "1" })).toMatchObject(inner);
    expect(await recordsOf({ ExplicitHashKey: "7" })).toMatchObject([
      { data, explicitHashKey: "7" },
    ]);
  });

  it("are lines on request", async () => {
    expect(await dataOf("{\n}", { format: "lines" })).toEqual(["{", "}"]);
  });

  it.each([
    ['[{"a":1},\n{"a":', /Line 2 .* cut short.*--format lines/],
    ['{\n"a": 1 2\n}', /Line 1 .* not JSON.*--format lines/],
    ['{"Data":"not base64","PartitionKey":"k"}', "not base64"],
    ['{"Data":"","PartitionKey":"k"}\n{"a":1}', /Line 2 .* began as the AWS CLI's records/],
    ['{"version":2,"partitionKey":"k","encoding":"utf8","data":""}', "Upgrade Millrace"],
    [gzipSync("a\nb").subarray(0, -6), /Cannot read .* unexpected end/],
    [Buffer.from("\ufeffa\nb", "utf16le"), "not UTF-8"],
    [Buffer.from("a\nb", "utf16le"), "not UTF-8"],
    [Buffer.from("é\n", "latin1"), "not UTF-8"],
  ])("are refused with the cause (%#)", async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });

  it("are the same wherever the pieces of the file end", async () => {
    const text = fc.string({ unit: fc.constantFrom(...'ab"\\,[]{} \n'), maxLength: 8 });
    const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
    const notes = fc.array(text, { minLength: 1, maxLength: 6 });
    const property = fc.asyncProperty(
      notes,
      fc.nat(9),
      fc.boolean(),
      async (notes, size, isJson) => {
        const rows = notes.map((note) => ({ note, k: `<${note}>` }));
        const whole = isJson
          ? `${pretty(rows)}\n`
          : `note,k\n${rows.map(({ note, k }) => `${quoted(note)},${quoted(k)}\n`).join("")}`;
        async function* pieces() {
          for (let at = 0; at < whole.length; at += size + 1) yield whole.slice(at, at + size + 1);
        }
        const keys = [];
        for await (const batch of (await entriesOf(pieces(), undefined, "k")).batches) {
          keys.push(...batch.map((entry) => entry.field("k")));
        }
        expect(keys).toEqual(rows.map(({ k }) => k));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("a record's key", () => {
  it.each([
    ['{"a":{"b":"x"}}', "a.b", "x"],
    ['{"a.b":"x"}', "a.b", "x"],
    ['{"a":{"b.c":true}}', "a.b.c", "true"],
    ['{"Tenant":7}', "tenant", "7"],
    ['{"s":"1\\"2","id":123456789012345678901234567891}', "id", "123456789012345678901234567891"],
    ['{"partitionKey":"k","encoding":"utf8","data":"{\\"a\\":\\"x\\"}"}', "a", "x"],
    ["id\n9007199254740993", "id", "9007199254740993"],
  ])("is found in %s at %s", async (content, field, key) => {
    expect(await keysOf(content, field)).toEqual([key]);
  });

  it.each([
    ["commas", 'id,tenant\n1,"a,b"\n2,c'],
    ["a spreadsheet's semicolons", "\ufeffsep=;\r\nID;Tenant;\r\n1;a,b;\r\n;;\r\n2;c;\r\n"],
    ["tabs", 'note\t TENANT \n{"x":1}\ta,b\n\\N\tc'],
    ["a title above the header", 'Orders, by day\n\nid,tenant\n1,"a,b"\n2,c'],
    ["two files joined", 'id,tenant\n1,"a,b"\nid,tenant\n2,c'],
    ["two with byte-order marks", '\ufeffid,tenant\r\n1,"a,b"\r\n\ufeffid,tenant\r\n2,c'],
    ["sqlcmd's layout", "tenant;id\n------;--\na,b;1\nc;2\n\n(2 rows affected)\n"],
    ["mysql's layout", "+----+--------+\n| id | tenant |\n+----+--------+\n| 1 | a,b |\n| 2 | c |"],
    ["Markdown's layout", "| id | tenant |\n|---|:---|\n| 1 | a,b |\n| 2 | c |"],
    ["psql's layout", " id | tenant \n----+--------\n  1 | a,b\n  2 | c\n(2 rows)\n"],
  ])("is found in a table with %s", async (_, content) => {
    expect(await keysOf(content, "tenant")).toEqual(["a,b", "c"]);
  });

  it.each([
    ['{"a":1,"b":2}', 'no field "k". It has "a", "b".'],
    ['{"k":""}', "1 to 256 characters, not 0"],
    ['{"k":null}', "must be a string or a whole number"],
    ['{"k":"a"}\noops', /Line 2 .* not JSON/],
    ['// orders\n{"k":"a"}', /Line 1 .* not JSON, though the next line is/],
    ['1,"acme"\n2,"acme"', /no header names a column "k".*--key-field 2/],
    ['n,k\n"x\ny",a\n1,', /Line 4 .* nothing in the column "k"/],
    ["n,k\n1,5,a", "3 cells, and the table has 2 columns"],
    ['n,k\n1,"a\n2,b', /Line 2 .* never closed/],
    ["k,k\na,b", "More than one column"],
    ["k\n1.23457E+18", "lost its digits"],
  ])("is missed, with the cause, in %j", async (content, message) => {
    await expect(keysOf(content, "k")).rejects.toThrow(message);
  });
});

describe("a record's time", () => {
  const timeOf = async (time, timeUnit?) =>
    (await read(`k,t\na,${time}`, { keyField: "k", timeField: "t", timeUnit }))[0].timeMs;

  it.each([
    "2027-01-15T08:00:00.5Z",
    "2027-01-15 08:00:00.500",
    "2027-01-15 10:00:00.5+02",
    "2027-01-15 08:00:00.500000 UTC",
    "1800000000.5",
    "1800000000500",
    "1800000000500000000",
  ])("is read from %s", async (time) => {
    expect(await timeOf(time)).toBeCloseTo(1_800_000_000_500, 1);
  });

  it("is refused where it could mean two things", async () => {
    await expect(timeOf("01/02/2027 08:00")).rejects.toThrow("ISO 8601");
    await expect(timeOf("250")).rejects.toThrow("--time-unit");
    expect(await timeOf("250", "s")).toBe(250_000);
  });
});
