import { decode, encode } from "cborg";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { kinesisCbor, standardCbor } from "../src/wire/encodings/cbor.ts";
import { decodeForm, formTypes } from "../src/wire/encodings/form.ts";
import { json11 } from "../src/wire/encodings/json.ts";
import { encodeXml } from "../src/wire/encodings/xml.ts";
import { list, map, structure, union } from "../src/wire/schema/containers.ts";
import { Float } from "../src/wire/schema/output.ts";
import { boolean, float, integer, string, timestamp } from "../src/wire/schema/scalars.ts";
import { readInput } from "../src/wire/schema/schema.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const text = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("__proto__", 'a"b', "\\"));
/** Through JSON and back, so that each is made of plain objects. */
const documents = fc
  .dictionary(text, fc.jsonValue({ stringUnit: "binary", maxDepth: 4 }))
  .map((value) => JSON.parse(JSON.stringify(value)));

const bytesOf = (body) => (typeof body === "string" ? Buffer.from(body, "latin1") : body);
const hex = (digits: string) => Buffer.from(digits, "hex");

describe("any document, whatever its keys,", () => {
  it("is written as JSON.stringify writes it", () => {
    const property = fc.property(documents, (document) => {
      expect(String(bytesOf(json11.encode(document)))).toBe(JSON.stringify(document));
    });
    fc.assert(property, SEEDED);
  });

  it("is written in CBOR that a library reads", () => {
    const plain = (value) => (value instanceof Map ? Object.fromEntries(value) : value);
    const property = fc.property(documents, (document) => {
      const read = decode(bytesOf(standardCbor.encode(document)), { useMaps: true });
      expect(JSON.parse(JSON.stringify(read, (_, value) => plain(value)))).toEqual(document);
    });
    fc.assert(property, SEEDED);
  });

  it("is read from the CBOR that a library writes, but not if that is cut short", () => {
    const property = fc.property(documents, fc.nat(), (document, cut) => {
      const bytes = Buffer.from(encode(document));
      expect(standardCbor.decode(bytes)).toEqual(document);
      expect(() => standardCbor.decode(bytes.subarray(0, cut % bytes.length))).toThrow();
    });
    fc.assert(property, SEEDED);
  });
});

it("JSON is limited in its items, and marks in its strings are not items", () => {
  const decoded = (value: unknown) => json11.decode(Buffer.from(JSON.stringify(value)));
  const marks = '\\",[{'.repeat(200_000);

  expect(decoded([marks])).toEqual([marks]);
  expect(decoded(Array(200_000).fill(0))).toHaveLength(200_000);
  expect(() => decoded(["\\", ...Array(200_000).fill(0)])).toThrow("more than 200000 items");
});

describe("CBOR", () => {
  it.for([
    ["f93e00", 1.5],
    ["f90001", 2 ** -24],
    ["f9fc00", Number.NEGATIVE_INFINITY],
    ["fa47c35000", 100_000],
  ])("reads the short float %s", ([digits, value]) => {
    expect(standardCbor.decode(hex(digits))).toBe(value);
  });

  it("has times in seconds, but for Kinesis in milliseconds", () => {
    const time = new Date(1_500);

    expect(bytesOf(standardCbor.encode({ t: time }))).toEqual(hex("bf6174c1fb3ff8000000000000ff"));
    expect(bytesOf(kinesisCbor.encode({ t: time }))).toEqual(hex("bf6174c11905dcff"));
    expect(standardCbor.timestampMs(standardCbor.decode(hex("c1f93e00")))).toBe(1_500);
  });

  it("keeps a whole double a double", () => {
    const bytes = bytesOf(standardCbor.encode({ n: new Float(1) }));

    expect(bytes).toEqual(hex("bf616efb3ff0000000000000ff"));
  });
});

describe("a form", () => {
  const item = structure({ Value: float(), At: timestamp(), On: boolean() });
  const shape = structure({ Name: string(), Items: list(item), None: list(integer()) });

  it("is typed by the schema, with its lists in the order of their numbers", () => {
    const form =
      "Items.member.10.Value=-1e3&Items.member.2.On=true&Items.member.2.At=1970-01-01T00%3A00%3A01Z&None=&Name=1+%C3%A9";

    expect(readInput(shape, decodeForm(form), formTypes)).toEqual({
      Name: "1 é",
      Items: [{ On: true, At: 1_000 }, { Value: -1_000 }],
      None: [],
    });
  });

  it.for(["Items.member.1.Value=", "Items=a", "Name=a&Name.b=c", "__proto__.a=b", "a.".repeat(40)])(
    "is refused as %s",
    (form) => {
      expect(() => readInput(shape, decodeForm(form), formTypes)).toThrow(
        expect.objectContaining({ type: "SerializationException" }),
      );
    },
  );
});

it("XML keeps text as text", () => {
  const xml = encodeXml("A", { Text: "<b>&\r\0🌊", Items: [1, true], Gone: undefined });

  expect(String(xml)).toBe(
    "<A><Text>&#60;b&#62;&#38;&#13;\ufffd🌊</Text><Items><member>1</member><member>true</member></Items></A>\n",
  );
});

describe("a union with a map", () => {
  const refuse = (count: number) => new Error(`${count} members`);
  const value = union({ S: string(), M: map(union({ S: string() }, refuse)) }, refuse);
  const read = (json: string) => readInput(value, JSON.parse(json), json11);

  it("takes any key", () => {
    expect(read('{"M":{"__proto__":{"S":"x"},"":{"S":"y"}}}')).toEqual({
      M: new Map([
        ["__proto__", { S: "x" }],
        ["", { S: "y" }],
      ]),
    });
  });

  it.for([
    ["{}", "0 members"],
    ['{"S":"","M":{}}', "2 members"],
    ['{"M":{"a":null}}', "Value null at 'm.a.member'"],
  ])("refuses %s", ([json, message]) => {
    expect(() => read(json)).toThrow(message);
  });
});

describe("a time in JSON", () => {
  const written = (epochMs: number) => `${json11.encode({ At: new Date(epochMs) })}`.slice(6, -1);

  it.each([
    [1_789_779_944_662, "1.789779944662E9"],
    [1_789_779_944_600, "1.7897799446E9"],
    [2_000_000_000_000, "2.0E9"],
    [999_999_999_999, "9.99999999999E8"],
    [10_000_000_000_000, "1.0E10"],
  ])("is its seconds as Java prints them: %d", (epochMs, expected) => {
    expect(written(epochMs)).toBe(expected);
  });

  it("is read back as the same time, whatever its digits", () => {
    const times = fc.tuple(fc.integer({ min: 1e11, max: 2e13 }), fc.constantFrom(1, 1e3, 1e9));
    const property = fc.property(times, ([ms, step]) => {
      const epochMs = ms - (ms % step);
      expect(written(epochMs)).toMatch(/^\d\.(0|\d*[1-9])E\d+$/);
      expect(JSON.parse(written(epochMs))).toBe(epochMs / 1_000);
    });
    fc.assert(property, SEEDED);
  });
});
