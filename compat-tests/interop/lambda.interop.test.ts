import { cp, symlink } from "node:fs/promises";
import { join } from "node:path";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { Kinesis } from "@aws-sdk/client-kinesis";
import { describe, expect, onTestFinished } from "vitest";
import { it } from "./support/fixtures.ts";
import { Program, run } from "./support/program.ts";
import { millrace } from "./support/toolchains.ts";

const here = (path: string): string => join(import.meta.dirname, path);

function begin(command, options): Program {
  const program = new Program(command, options);
  onTestFinished(() => program.stop());
  return program;
}

describe("AWS's own runtime clients", () => {
  const clients = [
    {
      name: "awslambdaric",
      command: [
        here(".cache/lambda_python/bin/python"),
        "-B",
        "-m",
        "awslambdaric",
        "handler.handle",
      ],
      crash: "The runtime exited with status 3",
      frame: /handler\.py", line \d+/,
    },
    {
      name: "aws-lambda-go",
      command: [here(".cache/lambda_go")],
      crash: "it crashed",
      frame: /main\.go:\d+/,
    },
  ];

  it.for(clients)(
    "$name takes calls, and is retried",
    async (client, { broker, kinesis, folder }) => {
      const StreamName = "orders";
      const words = ["first", "fail", "crash", "report", "last"];
      await kinesis.createStream({ StreamName, ShardCount: 1 });
      const Records = words.map((word) => ({ PartitionKey: "k", Data: Buffer.from(word) }));
      await kinesis.putRecords({ StreamName, Records });

      const flags = ["--endpoint", broker.endpoint, "--group", "ship", "--batch-size", "1"];
      const program = begin(millrace("invoke", StreamName, ...flags, "--", ...client.command), {
        cwd: folder,
        env: { PYTHONPATH: here("lambda/python") },
      });
      const handled = () => program.lines.filter((line) => line.includes("function:ship"));
      await program.until(() => handled().length === words.length);
      await program.stop("SIGINT");

      const arn = "arn:aws:lambda:us-east-1:000000000000:function:ship";
      expect(handled()).toEqual(words.map((word) => `${word} ship ${arn}`));
      expect(program.log.match(/^Retrying.*/gm)).toEqual(
        ["it failed", client.crash, "batchItemFailures"].map((why) => expect.stringContaining(why)),
      );
      expect(program.log).toMatch(client.frame);
      expect(program.log).toContain("Records handled: 5. Discarded: 0.");
    },
  );
});

it("runs what cdk synth writes", async ({ folder }) => {
  await cp(here("lambda/cdk"), folder, { recursive: true });
  await symlink(here(".cache/cdk/node_modules"), join(folder, "node_modules"));
  const quiet = [
    "--no-notices",
    "--no-version-reporting",
    "--no-lookups",
    "--no-ec2creds",
    "--quiet",
  ];
  await run([join(folder, "node_modules/.bin/cdk"), "synth", "--app", "node app.cjs", ...quiet], {
    cwd: folder,
    env: {
      CDK_DISABLE_CLI_TELEMETRY: "true",
      CDK_DISABLE_VERSION_CHECK: "true",
      CDK_HOME: folder,
      // It asks STS for the account, and does without one.
      AWS_ENDPOINT_URL: "http://127.0.0.1:9",
    },
  });

  const dev = begin(millrace("dev", "cdk.out", "--in-memory", "--port", "0"), {
    cwd: folder,
  });
  await dev.until(() => dev.lines.includes("Ready."));
  expect(dev.lines.join("\n")).toMatch(
    /StreamSpecification \(DynamoDB Streams\).*JOBS is a stand-in.*failures.jsonl stands in for its DestinationConfig/s,
  );
  const [endpoint] = /http:\/\/\S+/.exec(dev.lines[0]);
  const [kinesis, dynamodb] = [new Kinesis({ endpoint }), new DynamoDB({ endpoint })];
  const StreamName = "orders";
  expect(
    (await kinesis.describeStreamSummary({ StreamName })).StreamDescriptionSummary,
  ).toMatchObject({
    OpenShardCount: 2,
    RetentionPeriodHours: 48,
  });
  expect((await kinesis.listTagsForStream({ StreamName })).Tags).toEqual([
    { Key: "team", Value: "shop" },
  ]);

  for (const paid of [false, true]) {
    const Data = Buffer.from(JSON.stringify({ paid }));
    await kinesis.putRecord({
      StreamName,
      PartitionKey: `paid-${paid}`,
      ExplicitHashKey: "0",
      Data,
    });
  }
  const audited = () => dev.lines.filter((line) => line.startsWith("[Audit"));
  await dev.until(() => audited().length > 0);
  expect(audited()).toEqual([expect.stringMatching(/\] INSERT paid-true$/)]);
  const [TableName] = (await dynamodb.listTables({})).TableNames;
  expect((await dynamodb.scan({ TableName })).Items).toEqual([{ id: { S: "paid-true" } }]);
});
