import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, it, vi } from "vitest";
import { CLI } from "../../compat-tests/support/broker-process.ts";
import { fileOf, lab, launch, PATIENTLY, run } from "./command.ts";

const VERSION_1 =
  '{"version":1,"partitionKey":"b","explicitHashKey":"7","arrivalTime":"2027-01-04T09:00:00.000Z","encoding":"base64","data":"/wA="}\n' +
  '{"version":1,"partitionKey":"b","arrivalTime":"2027-01-04T09:00:01.000Z","encoding":"utf8","data":"é"}\n';

const dataOf = (lines) =>
  lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).data);

describe("millrace export and import", () => {
  it("export a range of time", async () => {
    const { broker, millrace } = await lab({ streams: { s: 2 } });
    const records = [30, 20, 10].map((minutes) => ({
      partitionKey: "k",
      data: `${minutes}`,
      arrivalTimeMs: Date.now() - minutes * 60_000,
    }));
    await broker.put("s", records);

    const { stdout } = await millrace("export s --from 25m --to 15m");

    expect(JSON.parse(stdout)).toEqual({
      version: 1,
      partitionKey: "k",
      arrivalTime: new Date(records[1].arrivalTimeMs).toISOString(),
      encoding: "utf8",
      data: "20",
    });
  });

  it("fail an export whose records expire before it reads them", async () => {
    const { broker, begin } = await lab({ streams: { s: 1 } });
    await broker.put("s", [{ partitionKey: "k", data: "old" }]);
    broker.faults.add({ operation: "GetRecords", error: "InternalFailure" });
    const { output, ended } = begin("export s");
    await vi.waitFor(() => expect(output.stderr).toContain("Still trying"), PATIENTLY);

    broker.clock.advance({ hours: 25 });
    broker.faults.clear();

    const stderr = expect.stringContaining("expired before they were read");
    expect(await ended).toEqual({ code: 1, stdout: "", stderr });
  });

  it("import nothing from a file that has no keys", async () => {
    const { broker, pipe } = await lab({ streams: { s: 1 } });

    const { code, stderr } = await pipe('{"id":1}', "import s -");

    expect([code, stderr]).toEqual([1, expect.stringContaining("--key-field")]);
    expect(await broker.records("s")).toEqual([]);
  });

  it("say how far an import had come at SIGTERM", async () => {
    const { broker, begin } = await lab({ streams: { s: 1 } });
    const { child, ended } = begin("import s -");
    child.stdin.write(VERSION_1);
    await broker.waitForRecords("s", 2, { timeoutMs: PATIENTLY.timeout });

    child.kill("SIGTERM");

    expect(await ended).toMatchObject({
      code: 143,
      stderr: expect.stringContaining("before stopping"),
    });
  });

  it("leave the rest of a closed shard unread once it is past the range, but not its sibling", async () => {
    let pages = 0;
    const onRequest = ({ operation, records }) => {
      if (operation === "GetRecords" && records > 0) pages++;
    };
    const { broker, kinesis, millrace } = await lab({
      streams: { s: 2 },
      throttle: false,
      onRequest,
    });
    const early = { arrivalTimeMs: Date.now() - 2 * 3_600_000 };
    const many = (length, record) => Array.from({ length }, () => record);
    // The key "a" is in the first shard, and "b" in the second.
    await broker.put("s", [
      { ...early, partitionKey: "a", data: "early" },
      ...many(150, { partitionKey: "a", data: Buffer.alloc(1_000_000) }),
      ...many(25_000, { ...early, partitionKey: "b", data: "early" }),
    ]);
    await kinesis.updateShardCount({
      StreamName: "s",
      TargetShardCount: 1,
      ScalingType: "UNIFORM_SCALING",
    });

    const { stdout } = await millrace("export s --to 1h");

    expect(dataOf(stdout)).toEqual(many(25_001, "early"));
    // All of the first shard would be 15 pages.
    expect(pages).toBeLessThan(12);
  });

  it("fail with one line when the disk is full", async () => {
    const { broker } = await lab({ streams: { s: 1 } });
    await broker.put("s", [{ partitionKey: "k", data: "a" }]);
    const line = ["-c", '"$@" > /dev/full', "sh", process.execPath, CLI, "export", "s"];

    const running = promisify(execFile)("/bin/sh", [...line, "--endpoint", broker.endpoint]);

    await expect(running).rejects.toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^millrace: The output could not be written: ENOSPC.*\n$/),
    });
  });
});

describe("a seeded stream", () => {
  it("comes from an export under serve, and again after millrace reset", async () => {
    const seed = `--records=s=${await fileOf(VERSION_1)}`;
    const { output } = launch(["--in-memory", "--port=0", "--stream=s:2", seed]);
    await vi.waitFor(() => expect(output.stdout).toContain("Ready."), PATIENTLY);
    const endpoint = `--endpoint=${/http:\S+/.exec(output.stdout)[0]}`;
    const millrace = async (line) => (await run([...line.split(" "), endpoint])).stdout;
    expect(await millrace("streams create extra --retention 7d --json")).toContain(": 168");

    await millrace("reset");

    expect(await millrace("streams list")).not.toContain("extra");
    expect(await millrace("tail s --no-follow --shard 0 --show-keys")).toBe("b\tbase64:/wA=\n");
  });
});
