import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { start } from "../../compat-tests/support/fixtures.ts";
import { jsonOf, run } from "./command.ts";
import { lettersTo, project, TEXT } from "./handlers.ts";

async function setUp(files) {
  const { broker, kinesis } = await start({ streams: { orders: 1 } });
  const { begin, folder } = await project(files);
  return {
    folder,
    put: (letters) => kinesis.putRecords(lettersTo("orders", letters)),
    millrace: (...args) => begin([...args, "--endpoint", broker.endpoint]),
    invoke: (...args) => begin(["invoke", "--endpoint", broker.endpoint, ...args]),
  };
}

describe("millrace invoke", () => {
  it("calls the handler in batches, stops on Ctrl-C, and resumes from --store", async () => {
    const source = `setInterval(() => {}, 1000); export const handler = async (event) => console.log(${TEXT});`;
    const { put, invoke } = await setUp({ "my handler#1.mjs": source });
    const args = ["orders", "./my handler#1.mjs", "--batch-size", "2", "--store", "leases.db"];
    await put("abc");
    const first = await invoke(...args).stopAt(/^c$/m);
    expect(first).toMatchObject({ code: 0, stdout: "ab\nc\n" });
    expect(first.stderr).toContain("Records handled: 3. Discarded: 0.");

    await put("de");
    expect(await invoke(...args).stopAt(/^de$/m)).toMatchObject({ code: 0, stdout: "de\n" });
  });

  it.each([
    ["sqlite:leases.db", "leases.db"],
    ["dynamodb:leases", "dynamodb:leases"],
  ])("shares the store %s with millrace groups, as %s", async (url, same) => {
    const { put, invoke, millrace } = await setUp({
      "h.mjs": "export const handler = async () => console.log('called');",
    });
    await put("a");
    await invoke("orders", "h.mjs", "--store", url).stopAt("called");

    const described = await millrace("groups", "orders", "--store", same, "--json").ended;

    expect(jsonOf(described)).toMatchObject([{ group: "millrace-invoke", lagMs: 0 }]);
  });

  it("bisects to a failing record, saves it, and prints a command that shows it", async () => {
    const source = `module.exports = Object.freeze({ main(event) {
      if (${TEXT}.includes("b")) throw new Error("bad\\x1b[2J");
      console.log(${TEXT});
    } });`;
    const { put, invoke, folder } = await setUp({ "h.cjs": source });
    await put("abcd");
    const flags = "--export main --bisect --max-retries 0 --fan-out --on-failure failed.jsonl";
    const { stdout, stderr } = await invoke("orders", "h.cjs", ...flags.split(" ")).stopAt(/^cd$/m);
    expect(stdout).toBe("a\ncd\n");
    expect(stderr).toMatch(/Discarded 1 record of shardId-0+ from \d+: bad\\u001b\[2J/);

    const failure = JSON.parse(await readFile(join(folder, "failed.jsonl"), "utf8"));
    expect(failure.requestContext.condition).toBe("RetryAttemptsExhausted");
    expect(JSON.parse(failure.payload).Records[0].kinesis.data).toBe(btoa("b"));
    const [, command] = /To see them: millrace (.*)/.exec(stderr);
    expect(await run(command.split(" "))).toMatchObject({ code: 0, stdout: "b\n" });
  });

  it.each([
    [["orders", "none.mjs"], /There is no file none.mjs/],
    [["orders", "h.mjs"], /exports no function named handler. Choose with --export .*: other/],
    [["orders", "broken.mjs"], /broken.mjs could not be loaded: SyntaxError: .*broken.mjs:1:1/s],
    [["orders", "h.mjs", "other"], /name one file, or put a command after --/],
    [["orders", "--", "./none"], /none could not be run/],
    [["missing", "h.mjs"], /Stream missing .* not found/],
    [["orders", "h.mjs", "--batch-window", "1500ms"], /whole seconds, from 0s to 300s/],
    [["orders", "h.mjs", "--store", "sqlite:"], /path of a SQLite store/],
    [["orders", "h.mjs", "--stroe=postgres://me:hunter2@127.0.0.1/db"], /postgres:\/\/\*\*\*@/],
    [
      ["orders", "h.mjs", "--store", "sqlite:h.mjs/postgres://me:hunter2@127.0.0.1/db"],
      /:\/\/\*\*\*@/,
    ],
    [["orders", "h.mjs", "--from", "5"], /Write latest, trim-horizon/],
  ])("explains %j", async (args, message) => {
    const { invoke } = await setUp({ "h.mjs": "export function other() {}", "broken.mjs": "{" });
    expect(await invoke(...args).ended).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});
