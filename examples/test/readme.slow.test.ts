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

const ENDPOINT = "http://127.0.0.1:4567";

/** An empty project with Millrace and vitest installed. */
async function emptyProject(): Promise<string> {
  const folder = await temporaryFolder();
  const modules = join(folder, "node_modules");
  mkdirSync(join(modules, ".bin"), { recursive: true });
  symlinkSync(ROOT, join(modules, "millrace"));
  symlinkSync(join(ROOT, "dist/cli.js"), join(modules, ".bin/millrace"));
  for (const name of ["@aws-sdk", "vitest", ".bin/vitest"]) {
    symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
  }
  return folder;
}

const BARE_ENV = {
  PATH: process.env.PATH,
  AWS_EC2_METADATA_DISABLED: "true",
  npm_config_offline: "true",
};

/** On a free port, because the reader's own broker may have the usual one. */
async function serve(command: string, cwd: string): Promise<string> {
  const env = { ...BARE_ENV, MILLRACE_PORT: "0", MILLRACE_DATA: await temporaryFolder() };
  const child = spawn(command, { cwd, env, shell: true, detached: true });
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

/** The three services that KCL calls, with nothing set but the environment. */
const KCL_CALLS = `
  import { CloudWatch } from "@aws-sdk/client-cloudwatch";
  import { DynamoDB } from "@aws-sdk/client-dynamodb";
  import { Kinesis } from "@aws-sdk/client-kinesis";
  await new Kinesis().listStreams({});
  await new DynamoDB().listTables({});
  await new CloudWatch().listMetrics({});`;

it("does what the README's code blocks say, in their order", async ({ signal }) => {
  const cwd = await emptyProject();
  let endpoint = "";
  const type = async (command: string) => {
    expect(endpoint, `the broker's endpoint at ${command}`).not.toBe("");
    const env = { ...BARE_ENV, MILLRACE_ENDPOINT: endpoint };
    return (await promisify(exec)(command, { cwd, env, signal })).stdout;
  };

  const runProgram = async (code: string) => {
    if (code.includes('from "vitest"')) {
      writeFileSync(join(cwd, "block.test.mjs"), code);
      const report = JSON.parse(await type("npx vitest run --reporter=json"));
      return expect(report).toMatchObject({ numTotalTests: 1, numPassedTests: 1 });
    }
    writeFileSync(join(cwd, "block.mjs"), code);
    const promised = [...code.matchAll(/console\.log\(.*\/\/ (.*)/g)].map((match) => match[1]);
    expect(linesOf(await type("node block.mjs"))).toEqual(promised);
  };
  const runCommands = async (code: string) => {
    if (code.startsWith("export ")) {
      expect(code).toContain(`AWS_ENDPOINT_URL=${endpoint}`);
      writeFileSync(join(cwd, "calls.mjs"), KCL_CALLS);
      return type(`${code}node calls.mjs`);
    }
    for (const command of linesOf(code.replace(/ *#.*/g, ""))) {
      if (command === "npm start") endpoint = await serve(command, ROOT);
      else if (command.startsWith("npx millrace dev")) await serve(command, cwd);
      // Installing and testing cannot be done from inside a test, but CI does both.
      else if (command.startsWith("npm ")) expect(ciCommands).toContain(command);
      else await type(command);
    }
  };

  const runners = { js: runProgram, sh: runCommands };
  const blocks = [...read("README.md").matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  expect(new Set(blocks.map((block) => block[1]))).toEqual(new Set(Object.keys(runners)));
  for (const [, language, code] of blocks) {
    await runners[language](code.replaceAll(ENDPOINT, endpoint));
  }
});
