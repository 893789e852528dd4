import { once } from "node:events";
import { readFileSync } from "node:fs";
import { symlink } from "node:fs/promises";
import { get } from "node:http";
import { join } from "node:path";
import { sqliteStore } from "millrace/consumer";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { start } from "../../compat-tests/support/fixtures.ts";
import { PATIENTLY } from "./command.ts";
import { lettersTo, project, TEXT } from "./handlers.ts";

/** The project can import this repository's packages. */
async function setUp(files, shards = 1) {
  const { broker, kinesis } = await start({ streams: { orders: shards }, throttle: false });
  const { begin, folder, write } = await project(files);
  await symlink(join(import.meta.dirname, "../../node_modules"), join(folder, "node_modules"));
  return {
    broker,
    folder,
    write,
    put: (letters) => kinesis.putRecords(lettersTo("orders", letters)),
    async putNumbers(count) {
      for (let from = 0; from < count; from += 100) {
        const numbers = Array.from({ length: 100 }, (_, at) => String(from + at));
        const Records = numbers.map((text) => ({ PartitionKey: text, Data: Buffer.from(text) }));
        await kinesis.putRecords({ StreamName: "orders", Records });
      }
    },
    invoke: (line, env?) =>
      begin(["invoke", "orders", "--endpoint", broker.endpoint, ...line.split(" ")], env),
  };
}

/** Source text. It is true once for each name, however many processes ask. */
const FIRST_TIME = `const fs = process.getBuiltinModule("fs");
const isFirstTime = (name) => fs.mkdirSync(String(name), { recursive: true }) !== undefined;`;

const linesOf = (text) => text.trim().split("\n");

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

describe("execution environments", () => {
  it("lose nothing with Powertools' batch processor at module scope, under middy", async () => {
    const source = `import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
      import middy from "@middy/core";
      import type { KinesisStreamHandler, KinesisStreamRecord } from "aws-lambda";
      ${FIRST_TIME}
      const processor = new BatchProcessor(EventType.KinesisDataStreams);
      async function handleRecord(record: KinesisStreamRecord): Promise<void> {
        const number = Number(atob(record.kinesis.data));
        await new Promise((resolve) => setTimeout(resolve, number % 7));
        if (number % 10 === 0 && isFirstTime(number)) throw new Error("not yet");
        console.log(number, process.pid);
      }
      export const handler: KinesisStreamHandler = middy((event, context) =>
        processPartialResponse(event, handleRecord, processor, { context }));`;
    const { putNumbers, invoke } = await setUp({ "handler.mts": source }, 4);
    await putNumbers(2_000);
    const { output, stopAt } = invoke("handler.mts --max-environments 3");
    const column = (at) => new Set(linesOf(output.stdout).map((line) => line.split(" ")[at]));
    await vi.waitFor(() => expect(column(0).size).toBe(2_000), PATIENTLY);
    expect((await stopAt("")).stderr).toContain("Records handled: 2000. Discarded: 0.");
    expect(column(1).size).toBe(3);
  });

  it("fail the call in hand however it goes wrong, and the mapping lives on", async () => {
    const source = `${FIRST_TIME}
      const mishaps = {
        r: () => void Promise.reject(new Error("left behind")),
        t: () => new Promise(() => setTimeout(() => { throw new Error("in a timer"); })),
        e: () => process.exit(0),
        k: () => process.kill(process.pid, "SIGKILL"),
        s: () => { for (;;); },
        l: () => "x".repeat(7 * 2 ** 20),
        c: () => globalThis,
      };
      if (isFirstTime("warming") || isFirstTime("starting")) throw new Error("while starting");
      export async function handler(event) {
        const letter = ${TEXT};
        return isFirstTime(letter) ? mishaps[letter]() : console.log(letter);
      }`;
    const { put, invoke } = await setUp({ "h.mjs": source });
    await put("rtekslc");
    const { code, stdout, stderr } = await invoke("h.mjs --batch-size 1 --timeout 2").stopAt(
      /^c$/m,
    );
    expect([code, linesOf(stdout).join("")]).toEqual([0, "rtekslc"]);
    expect([...stderr.matchAll(/^Retrying .* from \d+: (.*)/gm)].map(([, why]) => why)).toEqual([
      "while starting",
      "Runtime.UnhandledPromiseRejection: Error: left behind",
      "in a timer",
      "Runtime.ExitError: The runtime exited with status 0",
      "Runtime.ExitError: The runtime was killed by SIGKILL",
      "Sandbox.Timedout: Task timed out after 2.00 seconds",
      expect.stringContaining("ResponseSizeTooLarge"),
      expect.stringContaining("circular structure"),
    ]);
  });

  it("let a call finish at Ctrl-C, and end it at the second", async () => {
    const source = `${FIRST_TIME}
      export async function handler() {
        console.log("begun");
        while (!fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 10));
        console.log("finished");
      }`;
    const { put, invoke, write } = await setUp({ "h.mjs": source });
    await put("a");
    const [patient, hasty] = [invoke("h.mjs"), invoke("h.mjs")];
    for (const { sees, child } of [patient, hasty]) {
      await sees("begun");
      child.kill("SIGINT");
    }
    expect(await hasty.stopAt("Ctrl-C again")).toMatchObject({ code: 130, stdout: "begun\n" });
    await write("go", "");
    expect(await patient.ended).toMatchObject({
      code: 0,
      stdout: "begun\nfinished\n",
      stderr: expect.stringContaining("Records handled: 1."),
    });
  });

  it("answer no web page", async () => {
    const source = `console.log("at", process.env.AWS_LAMBDA_RUNTIME_API); export const handler = async () => {};`;
    const { invoke } = await setUp({ "h.mjs": source });
    const { sees, output } = invoke("h.mjs");
    await sees(/at \S+\n/);
    const url = `http://${output.stdout.slice(3, -1)}/2018-06-01/runtime/invocation/next`;
    for (const headers of [{ "sec-fetch-site": "cross-site" }, { host: "127.0.0.1.example" }]) {
      const [response] = await once(get(url, { headers }), "response");
      expect(response.resume().statusCode).toBe(403);
    }
  });

  it("do not outlive a command that is killed, and nor do their children", async () => {
    const source = `import { spawn } from "node:child_process";
      export async function handler() {
        console.log("pids", process.pid, spawn("sleep", ["600"]).pid);
        for (;;);
      }`;
    const { put, invoke } = await setUp({ "h.mjs": source });
    await put("a");
    const { sees, output, child } = invoke("h.mjs");
    await sees(/pids \d+ \d+\n/);
    const pids = output.stdout.match(/\d+/g);
    expect(pids.map(isRunning)).toEqual([true, true]);
    child.kill("SIGKILL");
    await vi.waitFor(() => expect(pids.map(isRunning)).toEqual([false, false]), PATIENTLY);
  });
});

it("takes a killed command off the roster of its --store, and leaves a live one", async () => {
  const { invoke, folder } = await setUp({ "h.mjs": "export const handler = async () => {};" });
  const begin = async () => {
    const running = invoke("h.mjs --store positions.db");
    await running.sees("Invoking");
    return running;
  };
  const [killed, live] = [await begin(), await begin()];
  killed.child.kill("SIGKILL");
  await killed.ended;
  const next = await begin();
  const store = await sqliteStore(join(folder, "positions.db"));
  onTestFinished(() => store.close());
  const roster = await store.list((await store.partitions("roster "))[0]);
  const pids = roster.flatMap(({ key }) => /^worker.*-(\d+)-\w+$/.exec(key)?.[1] ?? []);
  expect(new Set(pids.map(Number))).toEqual(new Set([live.child.pid, next.child.pid]));
});

describe("a Node handler", () => {
  it("ends its call as under AWS's runtime client, in every style", async () => {
    const source = `const later = (task) => void setTimeout(task, 20);
      const failing = ({ Records }) => ({ batchItemFailures: [{ itemIdentifier: Records[0].kinesis.sequenceNumber }] });
      const styles = {
        a: (event, context, callback) => later(() => callback(new Error("called back"))),
        b: (event, context) => later(() => context.fail("failed by context")),
        c: (event, context, callback) => later(() => callback(null, failing(event))),
        d: (event, context, callback) => { callback(); later(() => console.log("d waits")); },
        e: () => later(() => console.log("e never calls back")),
        f: (event) => failing(event),
        g: async (event, context, callback) => { callback(new Error("first wins")); },
        h: (event, context, callback) => {
          context.callbackWaitsForEmptyEventLoop = false;
          setInterval(() => {}, 1000);
          callback();
        },
        z: async () => {},
      };
      const inner = (event, ...rest) => {
        console.log(${TEXT});
        return styles[${TEXT}](event, ...rest);
      };
      exports.handler = (...args) => inner(...args);`;
    const { put, invoke } = await setUp({ "h.js": source });
    await put("abcdefghz");
    const flags = "--batch-size 1 --max-retries 0 --runtime nodejs22.x";
    const { stdout, stderr } = await invoke(`h.js ${flags}`).stopAt(/^z$/m);
    expect(linesOf(stdout).join()).toBe("a,b,c,d,d waits,e,e never calls back,f,g,h,z");
    expect([...stderr.matchAll(/^Discarded .* from \d+: (.*)/gm)].map(([, why]) => why)).toEqual([
      "called back",
      "failed by context",
      expect.stringContaining("batchItemFailures names"),
      "first wins",
    ]);
    expect(stderr).toContain("Lambda ignores what a handler returns unless it is async");
  });

  it("has its return value taken, and no callback, from Node 24", async () => {
    const source = `setInterval(() => {}, 1000);
      exports.handler = () => ({ batchItemFailures: [{}] });
      exports.old = (event, context, callback) => callback();`;
    const { put, invoke } = await setUp({ "h.js": source });
    await put("a");
    await invoke("h.js --runtime nodejs24.x").stopAt(/Retrying .* itemIdentifier undefined/);
    expect(await invoke("h.js --runtime nodejs24.x --export old").ended).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Lambda has none from Node 24"),
    });
  });

  it.each([
    ["CommonJS", "{}", ""],
    ["ESM", '{ "type": "module" }', ""],
    ["top-level await", "{}", "await 0;"],
  ])("in TypeScript, as %s, has stack traces of its own lines", async (_, manifest, start) => {
    const { put, invoke, folder } = await setUp({
      "package.json": manifest,
      "tsconfig.json": '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
      "src/check.ts": `enum Kind { Bad }\n\nexport function check(): never {\n  throw new Error(Kind[0] + __dirname);\n}`,
      "src/h.ts": `import { Kinesis } from "@aws-sdk/client-kinesis"; import { check } from "@/check";${start}
        export const handler = async (): Promise<void> => { new Kinesis(); check(); };`,
    });
    await put("a");
    const { stderr } = await invoke("src/h.ts").stopAt("Retrying");
    expect(stderr).toContain(`: Bad${folder}/src\n    at check (${folder}/src/check.ts:4:9)`);
    expect(stderr).toContain(`(${folder}/src/h.ts:2:`);
  });

  it("gets Lambda's context, and reaches only the broker unless told otherwise", async () => {
    const source = `export const handler = async (event, context) => console.log(JSON.stringify(
      { ...process.env, ...context, leftMs: context.getRemainingTimeInMillis() }));`;
    const { broker, put, invoke } = await setUp({ "h.mjs": source });
    await put("a");
    const users = {
      AWS_ACCESS_KEY_ID: "mine",
      AWS_PROFILE: "mine",
      AWS_SESSION_TOKEN: "mine",
      AWS_ENDPOINT_URL_S3: "http://127.0.0.1:9",
    };
    const seenWith = async (flags) => {
      const line = `h.mjs --group ship --region us-east-1 ${flags}`;
      const running = invoke(line, { ...users, AWS_REGION: "eu-west-1" });
      return JSON.parse((await running.stopAt(/leftMs.*\n/)).stdout);
    };

    const local = await seenWith("--timeout 600");
    expect(local).toMatchObject({
      AWS_ACCESS_KEY_ID: "local",
      AWS_ENDPOINT_URL: broker.endpoint,
      AWS_ENDPOINT_URL_KINESIS: broker.endpoint,
      AWS_ENDPOINT_URL_S3: users.AWS_ENDPOINT_URL_S3,
      AWS_REGION: "us-east-1",
      AWS_LAMBDA_FUNCTION_NAME: "ship",
      _HANDLER: "h.handler",
      functionName: "ship",
      invokedFunctionArn: "arn:aws:lambda:us-east-1:000000000000:function:ship",
      logGroupName: "/aws/lambda/ship",
      leftMs: expect.toSatisfy((ms) => ms > 0 && ms <= 600_000),
    });
    expect(Object.values(local)).not.toContain("mine");

    const real = await seenWith("--real-services");
    expect(real).toMatchObject({
      ...users,
      AWS_ENDPOINT_URL_KINESIS: broker.endpoint,
      AWS_REGION: "us-east-1",
    });
    expect(real).not.toHaveProperty("AWS_ENDPOINT_URL");
  });
});

// Neither handler opens a socket or asks a name server, whether or not it is stopped.
describe.each([
  {
    file: "h.mjs",
    source: `import { lookup } from "node:dns"; import { promisify } from "node:util";
      export async function handler() {
        if (!lookup.isFake) process.exit(1);
        for (const host of ["sqs.us-east-1.AmazonAWS.com", "amazonaws.com.example"]) {
          console.log(await promisify(lookup)(host).then(({ address }) => address, (error) => error.message));
        }
      }`,
  },
  {
    file: "h.py",
    source: `import sys
def handler(event, context):
    for host in ["sqs.us-east-1.AmazonAWS.com", "amazonaws.com.example"]:
        try:
            sys.audit("socket.getaddrinfo", host, 443, 0, 0, 0)
            print("127.0.0.1")
        except RuntimeError as error:
            print(error)`,
  },
])("AWS's host names, in $file", ({ file, source }) => {
  const resolver = `const dns = require("node:dns");
    dns.lookup = Object.setPrototypeOf((...args) => process.nextTick(args.at(-1), null, "127.0.0.1", 4), dns.lookup);
    dns.lookup.isFake = true;`;

  it.each([
    ["are refused", "", /^sqs\S+ is AWS itself.* --real-services.\n127.0.0.1\n$/],
    ["are let through with --real-services", " --real-services", /^(127.0.0.1\n){2}$/],
  ])("%s", async (_, flags, expected) => {
    const { put, invoke } = await setUp({ [file]: source, "resolver.cjs": resolver });
    await put("a");
    const running = invoke(file + flags, { NODE_OPTIONS: "--require ./resolver.cjs" });
    expect((await running.stopAt(/127.0.0.1\n/)).stdout).toMatch(expected);
  });
});

describe("--watch", () => {
  it("lets a call finish, and holds the shard while an import does not compile", async () => {
    const { put, invoke, write } = await setUp({
      "version.ts": "export const version: number = 1;",
      "h.ts": `import { existsSync } from "node:fs"; import { version } from "./version.js";
        export async function handler(event) {
          console.log("begun");
          while (!existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 10));
          console.log(${TEXT} + version);
        }`,
    });
    const { sees, stopAt } = invoke("h.ts --watch --max-retries 0");
    await put("a");
    await sees("begun");
    await write("version.ts", "export const version: = 2;");
    await sees(/SyntaxError: .*version.ts:1:22.*wait for the next edit/s);
    await put("b");
    await write("go", "");
    await write("version.ts", 'export { version } from "./later";');
    await sees(/Cannot find module '.\/later'/);
    await write("later.ts", "export const version = 3;");
    const { stdout, stderr } = await stopAt("b3");
    expect(stdout).toBe("begun\na1\nbegun\nb3\n");
    expect(stderr).toContain("Records handled: 2. Discarded: 0.");
  });

  it("notices an edit that is made while the code is first loading", async () => {
    const { put, invoke, write } = await setUp({
      "h.mjs": `import { existsSync } from "node:fs";
        console.log("loading");
        while (!existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 10));
        export const handler = async () => console.log("old");`,
    });
    const { sees, stopAt } = invoke("h.mjs --watch");
    await sees("loading");
    await write("h.mjs", 'export const handler = async () => console.log("new");');
    await write("go", "");
    await sees("Reloaded");
    await put("a");
    expect((await stopAt("new\n")).stdout).toBe("loading\nnew\n");
  });

  it("runs and follows JavaScript that computes the names of its imports", async () => {
    const { put, invoke, write } = await setUp({
      "kinds/a.js": 'module.exports = "first";',
      "kinds/notes.md": "# Not a module",
      "kinds/unused.js": "<Not />",
      "h.js": `exports.handler = async (event) => {
        const kind = ${TEXT};
        console.log(kind === "a" ? require("./kinds/" + kind) : require("./absent/" + kind));
      };`,
    });
    const { sees, stopAt } = invoke("h.js --watch");
    await put("a");
    await sees("first");
    await write("kinds/a.js", 'module.exports = "second";');
    await sees("Reloaded");
    await put("a");
    expect((await stopAt("second")).stdout).toBe("first\nsecond\n");
  });

  it("holds a shard for Python too, and can stop meanwhile", async () => {
    const handler = (body) => `def handler(event, context):\n    ${body}\n`;
    const { put, invoke, write } = await setUp({ "app.py": handler("print(") });
    await put("a");
    const { sees, stopAt } = invoke("app.py --watch --max-retries 0");
    await sees(/could not be loaded: .*app.py, line 2/);
    await write("app.py", handler('print(context.function_name, len(event["Records"]))'));
    await sees("millrace-invoke 1\n");
    await write("app.py", "import not_installed");
    await sees("No module named 'not_installed'");
    await put("b");
    expect(await stopAt("")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("Records handled: 1. Discarded: 0."),
    });
  });
});
