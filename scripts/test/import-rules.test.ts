import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { breaches, cycles, SOURCE_FOLDERS } from "../import-rules.ts";

const ROOT = new URL("../../", import.meta.url);
const UNCHECKED_FOLDERS = /^(test|node_modules|\..*)$/;

function sourcesIn(folder: string): string[] {
  return readdirSync(new URL(folder, ROOT), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return UNCHECKED_FOLDERS.test(entry.name) ? [] : sourcesIn(path);
    return /\.[cm]?[jt]sx?$/.test(path) ? path : [];
  });
}

const SOURCES = new Map(
  SOURCE_FOLDERS.flatMap(sourcesIn).map((path) => [
    path,
    readFileSync(new URL(path, ROOT), "utf8"),
  ]),
);

it("no source file breaks an import rule", () => {
  expect([...SOURCES.keys()]).toContain(
    "broker/src/services/kinesis/operations/records/put-record.ts",
  );
  expect([...SOURCES].flatMap(([path, source]) => breaches(path, source))).toEqual([]);
});

it("no export can be assigned again, since the command's build copies their values", () => {
  const reassignable = [...SOURCES].filter(([, source]) => /^export (let|var) /m.test(source));
  expect(reassignable.map(([path]) => path)).toEqual([]);
});

it("no files import each other in a circle", () => {
  expect(cycles(SOURCES)).toEqual([]);
});

it("a circle is found, even through a type and a lazy import", () => {
  const sources = new Map([
    ["a.ts", 'import "./b.ts"; import "./c.ts";'],
    ["b.ts", 'import type { C } from "./c.ts";'],
    ["c.ts", 'await import("./b.ts");'],
  ]);

  expect(cycles(sources)).toEqual(["b.ts > c.ts > b.ts"]);
});

// biome-ignore format: a table reads best with a line to a row
it.for([
  ["common/src/a.ts", 'import type { A } from "../../broker/src/a.ts";', "nothing of ours"],
  ["broker/src/a.ts", 'export { a } from "../../cli/src/a.ts";', "broker imports only common"],
  ["producer-kit/src/a.ts", 'import { a } from "millrace";', "producer kit imports only"],
  ["consumer-kit/src/a.ts", 'import "../../producer-kit/src/index.ts";', "consumer kit imports only"],
  ["cli/src/a.ts", 'await import(\n"../../producer-kit/src/lane.ts");', "public entry points"],
  ["compat-tests/a.ts", 'import { a } from "../broker/src/index.ts";', "black-box"],
  ["broker/src/a.ts", 'await import("@aws-sdk/client-kinesis");', "AWS SDK"],
  ["broker/src/a.ts", 'import { a } from "../../common/src/client/errors.ts";', "AWS SDK"],
  ["common/src/a.ts", 'import { a } from "./client/errors.ts";', "AWS SDK"],
  ["broker/src/wire/a.ts", 'import type { Database } from "better-sqlite3";', "SQLite"],
  ["consumer-kit/src/stores/a.ts", "require('better-sqlite3');", "SQLite"],
  ["broker/src/services/a.ts", 'import { a } from "../wire/http/exchange.ts";', "no HTTP"],
  ["broker/src/storage/a.ts", 'process.getBuiltinModule("node:http2");', "no HTTP"],
  ["broker/src/storage/a.ts", 'import type { A } from "../wire/a.ts";', "wire is above storage"],
  ["broker/src/admin/a.ts", 'import type { A } from "../engine.ts";', "entry point is above admin"],
  ["broker/src/services/kinesis/streams/a.ts", 'import "../readers/a.ts";', "readers is above streams"],
  ["broker/src/services/sts/a.ts", 'import "../kinesis/a.ts";', "only through the entry point"],
  ["producer-kit/src/a.ts", "const { A } = process.env;", "the environment"],
  ["broker/src/a.ts", 'import { env } from "node:process";', "the environment"],
])("%s may not have %j", ([path, source, rule]) => {
  expect(breaches(path, source)).toEqual([expect.stringContaining(rule)]);
});
