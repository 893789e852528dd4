import { describe, expect, it, vi } from "vitest";
import { fileOf, lab, launch, PATIENTLY } from "./command.ts";

describe("millrace observe", () => {
  it.each([
    [0, 0],
    [3, 1],
  ])("points a command at the broker, and for its exit code %i gives %i", async (its, ours) => {
    const { broker } = await lab({ streams: { s: 1 } });
    const program = await fileOf(`
      console.log("from the program");
      fetch(process.env.AWS_ENDPOINT_URL_KINESIS, {
        method: "POST",
        headers: { "content-type": "application/x-amz-json-1.1", "x-amz-target": "Kinesis_20131202.PutRecord", "x-amz-date": "20270101T000000Z",
          authorization: "AWS4-HMAC-SHA256 Credential=local/20270101/" + process.env.AWS_REGION + "/kinesis/aws4_request, SignedHeaders=host, Signature=0" },
        body: JSON.stringify({ StreamName: "s", PartitionKey: "k", Data: "" }),
      }).then(() => process.exit(${its}));`);
    const flags = ["--json", "--max-throttled=0", `--endpoint=${broker.endpoint}`];

    const { code, stdout, stderr } = await launch(
      ["observe", "s", ...flags, "--", process.execPath, program, "--json"],
      { AWS_ENDPOINT_URL_KINESIS: "http://127.0.0.1:9" },
    ).ended;

    expect(JSON.parse(stdout)).toMatchObject({
      accepted: 1,
      exit: { code: its },
      threshold: { passed: its === 0 },
    });
    expect(stderr).toContain("from the program");
    expect(code).toBe(ours);
  });

  it("watches until it is stopped, if given no command", async () => {
    const { kinesis, begin } = await lab({ streams: { s: 1 } });
    const { child, output, ended } = begin("observe s --max-throttled 0");
    await vi.waitFor(() => expect(output.stderr).toContain("Watching s"), PATIENTLY);
    await kinesis.putRecord({ StreamName: "s", PartitionKey: "k", Data: Buffer.from("x") });

    child.kill("SIGINT");

    const { code, stdout } = await ended;
    expect(stdout).toMatch(/^Sustainable: 1,000 records.*\nOffered +1 record.*\nPassed: /s);
    expect(code).toBe(0);
  });
});
