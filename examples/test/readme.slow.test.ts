import { exec, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { temporaryFolder } from "../../compat-tests/support/fixtures.ts";

const ROOT = join(import.meta.dirname, "../..");
const linesOf = (text: string) => text.split("\n").filter(Boolean);
const read = (path: string) => readFileSync(join(ROOT, path), "utf8").replaceAll("\r", "");
const ciCommands = linesOf(read(".ci/run").replace(/ --.*/g, ""));

/** An empty project with Millrace installed. */
async function emptyProject(): Promise<string> {
  const folder = await temporaryFolder();
  const modules = join(folder, "node_modules");
  mkdirSync(join(modules, ".bin"), { recursive: true });
  symlinkSync(ROOT, join(modules, "millrace"));
  symlinkSync(join(ROOT, "dist/cli.js"), join(modules, ".bin/millrace"));
  symlinkSync(join(ROOT, "node_modules/@aws-sdk"), join(modules, "@aws-sdk"));
  return folder;
}

/** On a free port, because the reader's own broker may have the usual one. */
async function npmStart(): Promise<string> {
  const env = { ...process.env, MILLRACE_PORT: "0", MILLRACE_DATA: await temporaryFolder() };
  const child = spawn("npm", ["start"], { cwd: ROOT, env, detached: true });
  const closed = once(child, "close");
  onTestFinished(async () => {
    process.kill(-child.pid, "SIGINT");
    await closed;
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  await vi.waitFor(() => expect(output).toContain("Ready."), { timeout: 30_000 });
  return /http:\/\/127\.0\.0\.1:\d+/.exec(output)[0];
}

it("does what the README's code blocks say, in their order", async ({ signal }) => {
  const cwd = await emptyProject();
  let endpoint = "";
  const type = async (command: string) => {
    expect(endpoint, `the broker's endpoint at ${command}`).not.toBe("");
    const env = { ...process.env, MILLRACE_ENDPOINT: endpoint, npm_config_offline: "true" };
    return (await promisify(exec)(command, { cwd, env, signal })).stdout;
  };

  const runProgram = async (code: string) => {
    writeFileSync(join(cwd, "block.mjs"), code.replaceAll("http://127.0.0.1:4567", endpoint));
    const promised = [...code.matchAll(/console\.log\(.*\/\/ (.*)/g)].map((match) => match[1]);
    expect(linesOf(await type("node block.mjs"))).toEqual(promised);
  };
  const runCommands = async (code: string) => {
    for (const command of linesOf(code.replace(/ *#.*/g, ""))) {
      if (command === "npm start") endpoint = await npmStart();
      // This test is inside `npm ci` and `npm test`, so it can only see that CI runs them.
      else if (command.startsWith("npm ")) expect(ciCommands).toContain(command);
      else await type(command);
    }
  };

  const runners = { js: runProgram, sh: runCommands };
  const blocks = [...read("README.md").matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  expect(new Set(blocks.map((block) => block[1]))).toEqual(new Set(Object.keys(runners)));
  for (const [, language, code] of blocks) await runners[language](code);
}, 120_000);
