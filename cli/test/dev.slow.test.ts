import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Kinesis } from "@aws-sdk/client-kinesis";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { PATIENTLY } from "./command.ts";
import { lettersTo, project, TEXT } from "./handlers.ts";

/** A SAM template with the stream orders, and these functions and other resources. */
const template = (resources, top = "") => `Transform: AWS::Serverless-2016-10-31
${top}
Resources:
  Orders: { Type: AWS::Kinesis::Stream, Properties: { Name: orders, ShardCount: 1 } }
${resources}`;

const reader = (id, properties, event = "") => `  ${id}:
    Type: AWS::Serverless::Function
    Properties:
      ${properties.join("\n      ")}
      Events:
        In:
          Type: Kinesis
          Properties: { Stream: !GetAtt Orders.Arn, StartingPosition: TRIM_HORIZON, ${event} }
`;

const NODE = ["Runtime: nodejs22.x", "Handler: app.handler"];

async function dev({ begin, env = {} }, ...flags) {
  const running = begin(["dev", "--port", "0", ...flags], env);
  await running.sees(/^Ready\.$/m);
  const [, endpoint] = /Console: (\S+)\//.exec(running.output.stdout);
  const credentials = { accessKeyId: "local", secretAccessKey: "local" };
  const kinesis = new Kinesis({ endpoint, region: "us-east-1", credentials });
  onTestFinished(() => kinesis.destroy());
  return {
    ...running,
    put: (letters) => kinesis.putRecords(lettersTo("orders", letters)),
    control: async (path, init?) => (await fetch(`${endpoint}/_millrace/${path}`, init)).json(),
  };
}

describe("millrace dev", () => {
  it("runs Node, Python and custom functions with the template's settings", async () => {
    const globals = `Globals:
  Function:
    MemorySize: 256
    Environment: { Variables: { SHARED: all, OWN: global } }`;
    const resources = [
      reader("Typed", [
        "Runtime: nodejs22.x",
        "CodeUri: typed/",
        "Handler: app.handler",
        "Environment: { Variables: { OWN: !Ref Orders } }",
      ]).replace(
        "    Properties:",
        "    Metadata: { BuildMethod: esbuild, BuildProperties: { EntryPoints: [src/app.ts] } }\n$&",
      ),
      reader("Snake", ["Runtime: python3.12", "Handler: pkg.app.main"], "BatchSize: 1"),
      reader("Shell", ["Runtime: provided.al2023", "CodeUri: shell", "Handler: named"]),
      reader("Coffee", ["Runtime: java21", "Handler: App::run"]),
      reader("Off", NODE, "Enabled: false"),
      `  Audit: { Type: AWS::Kinesis::StreamConsumer, Properties: { ConsumerName: audit, StreamARN: !GetAtt Orders.Arn } }
  Inline:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: nodejs24.x
      Handler: index.handler
      Role: !GetAtt Role.Arn
      Code: { ZipFile: 'exports.handler = (event) => console.log(${TEXT})' }
  Pushed:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !GetAtt Inline.Arn
      EventSourceArn: !Ref Audit
      StartingPosition: LATEST
      FilterCriteria: { Filters: [{ Pattern: '{"data": [2]}' }] }
  Role: { Type: AWS::IAM::Role }`,
    ];
    const files = await project({
      "template.yaml": template(resources.join(""), globals),
      "typed/src/app.ts": `export async function handler(_: unknown, context: any) {
        const { SHARED, OWN } = process.env;
        console.log(SHARED, OWN, context.memoryLimitInMB, context.getRemainingTimeInMillis() <= 3000);
      }`,
      "pkg/app.py": `import os\ndef main(event, context):\n    print(len(event["Records"]), os.environ["OWN"])`,
      "shell/bootstrap": `#!${process.execPath}
        const api = "http://" + process.env.AWS_LAMBDA_RUNTIME_API + "/2018-06-01/runtime/invocation/";
        (async () => { for (;;) {
          const call = await fetch(api + "next");
          console.log(process.env._HANDLER, (await call.json()).Records.length);
          await fetch(api + call.headers.get("lambda-runtime-aws-request-id") + "/response", { method: "POST" });
        } })();`,
    });
    const { put, control, stopAt } = await dev(files, "--in-memory");
    await put("12");
    const figures = async () =>
      (await control("functions")).map((one) => `${one.name} ${one.calls} ${one.handled}`);
    const expected = ["Typed 1 2", "Snake 2 2", "Shell 1 2", "Inline 1 1"];
    await vi.waitFor(async () => expect(await figures()).toEqual(expected), PATIENTLY);

    const { code, stdout } = await stopAt("");
    expect(code).toBe(0);
    expect(stdout.match(/^\[.*/gm).sort()).toEqual([
      "[Inline] 2",
      "[Shell] named 2",
      "[Snake] 1 global",
      "[Snake] 1 global",
      "[Typed] all orders 256 true",
    ]);
    expect(stdout.match(/^(Skipped|Not running).*/gm)).toEqual([
      "Skipped: Role (AWS::IAM::Role)",
      expect.stringContaining("Not running Coffee: its runtime is java21"),
      "Not running Off: its Kinesis event is disabled",
    ]);
  });

  it("says when the template would ignore a reported failure, and follows edits to both", async () => {
    const handler = (version) => `export async function handler(event) {
      console.log(${TEXT}, ${version});
      return { batchItemFailures: [{ itemIdentifier: event.Records[0].kinesis.sequenceNumber }] };
    }`;
    const files = await project({
      "template.yaml": template(reader("Ship", NODE)),
      "app.mjs": handler(1),
    });
    const { put, sees, control } = await dev(files, "--in-memory");
    await put("a");
    await sees(/\[Ship\] .* AWS would ignore .* to Resources.Ship.Properties.Events.In.Properties/);

    await files.write("template.yaml", "Resources: [");
    await sees("The template was not reloaded");
    await files.write(
      "template.yaml",
      template("  Totals: { Type: AWS::Serverless::SimpleTable }"),
    );
    await sees("The template was not reloaded. Totals is new or renamed. Restart");
    const event = "FunctionResponseTypes: [ReportBatchItemFailures], MaximumRetryAttempts: 1";
    await files.write("template.yaml", template(reader("Ship", NODE, event)));
    await sees("[Ship] Records handled: 1. Discarded: 0.\nReloaded template.yaml.");
    await files.write("app.mjs", handler(2));
    await sees("[Ship] Reloaded app.handler.");
    await put("b");
    await sees("[Ship] b 2\n[Ship] b 2\n");
    await sees("[Ship] To see them: millrace tail orders");
    expect(await control("functions")).toMatchObject([
      {
        name: "Ship",
        stream: "orders",
        state: "running",
        calls: 2,
        errors: 2,
        retries: 1,
        discarded: 1,
      },
    ]);
  });

  it("goes on where it stopped, and through a reset", async () => {
    const files = await project({
      "template.yaml": template(reader("Ship", NODE)),
      "app.mjs": `export const handler = async (event) => console.log(${TEXT});`,
    });
    const first = await dev(files);
    await first.put("a");
    await first.stopAt("[Ship] a");

    const { put, sees, control, stopAt } = await dev(files);
    await put("b");
    await sees("[Ship] b");
    await control("reset", { method: "POST" });
    await put("c");
    expect((await stopAt("[Ship] c\n")).stdout.match(/^\[.*/gm)).toEqual(["[Ship] b", "[Ship] c"]);
  });

  it("starts beside what it skips, and says what each function lacks", async () => {
    const variables = "Environment: { Variables: { JOBS: !Ref Jobs, FILES: !Ref Files } }";
    const destination = "DestinationConfig: { OnFailure: { Destination: !GetAtt Jobs.Arn } }";
    const resources = [
      reader("Ship", [...NODE, variables, "Layers: [!Ref Shared]"], destination),
      "        Web: { Type: Api }\n",
      reader("Broken", ["Runtime: nodejs22.x", "Handler: app.missing"]),
      `  Elsewhere:
    Type: AWS::Lambda::EventSourceMapping
    Properties: { FunctionName: theirs, EventSourceArn: !GetAtt Orders.Arn, StartingPosition: LATEST }
  Jobs: { Type: AWS::SQS::Queue }
  Files: { Type: AWS::S3::Bucket }
  Shared: { Type: AWS::Serverless::LayerVersion }
  Totals: { Type: AWS::Serverless::SimpleTable }`,
    ];
    const files = await project({
      "Shop.template.json": template(resources.join("")),
      "app.mjs":
        "export const handler = async () => console.log(process.env.JOBS, process.env.FILES);",
    });
    const env = {
      AWS_ENDPOINT_URL_KINESIS: "http://127.0.0.1:9",
      AWS_EC2_METADATA_DISABLED: "true",
    };
    const flags = [
      "--in-memory",
      "--real-services",
      "--parameter=Files=mine",
      "--on-failure=failed.jsonl",
    ];
    const { put, stopAt } = await dev({ ...files, env }, ...flags);
    await put("a");
    const { stdout } = await stopAt("[Ship] https://jobs.invalid/ mine");
    expect(stdout).toContain(`Running Ship on orders
  JOBS is a stand-in, https://jobs.invalid/. To set it: --parameter Jobs=VALUE
  Its Api event Web is not run.
  Its layers are not loaded. Install their packages beside its code.
  failed.jsonl stands in for its DestinationConfig.
Holding Broken on orders until its code loads
Not running Elsewhere: its function, theirs, is not in the template
Functions call http://127.0.0.1:9, not this broker, because AWS_ENDPOINT_URL_KINESIS is set.
Functions use your real tables.`);
  });

  it("keeps what a DestinationConfig would be sent, with no flag", async () => {
    const event =
      "MaximumRetryAttempts: 0, DestinationConfig: { OnFailure: { Destination: !Ref Dead } }";
    const files = await project({
      "template.yaml": template(`${reader("Ship", NODE, event)}  Dead: { Type: AWS::SNS::Topic }`),
      "app.mjs": 'export const handler = async () => { throw new Error("no"); };',
    });
    const { put, stopAt } = await dev(files);
    await put("a");

    const { stdout } = await stopAt("[Ship] Discarded 1 record");

    const file = join(files.folder, ".millrace/failures.jsonl");
    expect(stdout).toContain(`${file} stands in for its DestinationConfig.`);
    const { payload } = JSON.parse(readFileSync(file, "utf8"));
    expect(JSON.parse(payload).Records[0].kinesis.data).toBe(btoa("a"));
  });

  it("has its shards at once after a kill, which leaves no temporary files", async () => {
    const files = await project({
      "template.yaml": template(reader("Ship", NODE)),
      "app.mjs": "export const handler = async () => {};",
    });
    const temporary = () => readdirSync(files.folder).filter((name) => /^millrace-fun/.test(name));
    const { child, ended } = await dev({ ...files, env: { TMPDIR: files.folder } });
    expect(temporary()).toHaveLength(1);
    child.kill("SIGKILL");
    await ended;
    await expect.poll(temporary, PATIENTLY).toEqual([]);

    // A function has a lag only while it holds a shard.
    const { control } = await dev(files);
    expect(await control("functions")).toMatchObject([{ lagMs: expect.any(Number) }]);
  });

  it("stops though a process that left a function's group holds its output open", async () => {
    const files = await project({
      "template.yaml": template(reader("Ship", NODE)),
      "app.mjs": `import { spawn } from "node:child_process";
        console.log("pid", spawn("sleep", ["600"], { detached: true, stdio: "inherit" }).pid);
        export const handler = async () => {};`,
    });
    const { sees, output, stopAt } = await dev(files, "--in-memory");
    await sees(/pid \d+\n/);
    onTestFinished(() => void process.kill(Number(/pid (\d+)/.exec(output.stdout)[1])));
    expect((await stopAt("")).code).toBe(0);
  });

  it.each([
    [undefined, /There is no template.yaml in this folder/],
    [
      reader("F", ["Runtime: nodejs22.x", "Handler: gone.handler"]),
      /F.Properties.Handler is gone.handler, but .* has no gone.js or/,
    ],
    [reader("F", [...NODE, "CodeUri: s3://bucket/key"]), /F.Properties.CodeUri is in S3/],
    [
      reader("F", [...NODE, "Environment: { Variables: { URL: !ImportValue url } }"]),
      /F.Properties.Environment.Variables.URL needs url, .* --parameter url=VALUE/,
    ],
    [reader("F", [...NODE, "Enviroment: {}"]), /Enviroment is not a property. The nearest is Env/],
    [
      `  C: { Type: AWS::Kinesis::StreamConsumer, Properties: { ConsumerName: c, StreamARN: !GetAtt Orders.Arn } }
${(reader("F", NODE) + reader("G", NODE)).replaceAll("!GetAtt Orders.Arn", "!Ref C")}`,
      /G.Properties.Events.In.Properties shares the consumer c with FIn/,
    ],
    [
      `  F: { Type: AWS::Lambda::Function, Properties: { Runtime: nodejs22.x, Handler: app.handler, Code: . } }
  M: { Type: AWS::Lambda::EventSourceMapping, Properties: { FunctionName: !Ref F, EventSourceArn: !Ref Orders } }`,
      /M.Properties.EventSourceArn must be the ARN of a stream or a consumer, not orders/,
    ],
    [reader("F", NODE, "Batchsize: 1"), /Batchsize is not a property. The nearest is BatchSize/],
    [
      reader("F", NODE, "MaximumRecordAgeInSeconds: 5"),
      /Events.In.Properties is refused: .* from 60/,
    ],
    [
      reader("F", NODE).replace("!GetAtt Orders.Arn", '"arn:aws:kinesis:us-east-1:1:stream/other"'),
      /reads other, which is not declared. Add --stream other:1/,
    ],
  ])("explains a template that cannot run (%#)", async (resources, message) => {
    const files = resources ? { "template.yaml": template(resources), "app.js": "" } : {};
    const { begin } = await project(files);
    expect(await begin(["dev", "--port", "0", "--in-memory"]).ended).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});
