import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { fileOf, jsonOf, lab, launch, steadyClock } from "./command.ts";

describe("where client commands go", () => {
  it("owes nothing to the environment's endpoint, region, profile or credentials", async () => {
    const meant = await lab({ streams: { s: 1 } });
    const other = await lab({ streams: { s: 1 } });
    const { endpoint } = other.broker;
    const profile = `[profile p]\nregion=eu-west-1\nendpoint_url=${endpoint}\nuse_fips_endpoint=true`;
    const env = {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_KINESIS: endpoint,
      AWS_REGION: "eu-west-1",
      // The broker takes a key of 12 digits for an account, which would have no such stream.
      AWS_ACCESS_KEY_ID: "111111111111",
      AWS_SECRET_ACCESS_KEY: "dummy",
      AWS_USE_DUALSTACK_ENDPOINT: "true",
      AWS_PROFILE: "p",
      AWS_CONFIG_FILE: await fileOf(profile),
      ...steadyClock(),
    };

    for (const line of ["load s --rate 100 --duration 100ms", "put s x", "tail s --no-follow"]) {
      const args = [...line.split(" "), "--endpoint", meant.broker.endpoint];
      expect(await launch(args, env).ended).toMatchObject({ code: 0, stderr: "" });
    }

    expect(await meant.broker.records("s")).toHaveLength(11);
    expect(await other.broker.records("s")).toEqual([]);
  });

  it("is where the SDK's own settings lead with --aws, where a delete needs confirming", async () => {
    const { broker } = await lab({ streams: { s: 1 }, region: "eu-west-1" });
    const env = {
      AWS_ENDPOINT_URL: broker.endpoint,
      AWS_REGION: "eu-west-1",
      AWS_ACCESS_KEY_ID: "local",
      AWS_SECRET_ACCESS_KEY: "local",
      AWS_CONFIG_FILE: await fileOf(""),
    };

    const refused = await launch(["streams", "delete", "s", "--aws"], env).ended;
    const listed = await launch(["streams", "--aws", "--json"], env).ended;

    expect(refused.stderr).toContain("Add --yes");
    expect(jsonOf(listed)).toMatchObject([{ name: "s" }]);
  });

  it.each(["streams", "put s x", "tail s", "reset", "load s --rate 1"])(
    "%s says so when no broker is running",
    async (line) => {
      const { broker, millrace } = await lab({});
      await broker.close();

      expect(await millrace(line)).toEqual({
        code: 1,
        stdout: "",
        stderr: `millrace: No broker is running at ${broker.endpoint}. Start one with "millrace serve", or name another with --endpoint.\n`,
      });
    },
  );

  const PAGE = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>";
  it.each([
    ["closes each connection at once", (socket) => socket.destroy(), "Cannot reach"],
    ["serves a web page", (socket) => socket.resume().end(PAGE), "needs a Millrace broker"],
  ])("reset fails on a port that %s", async (_, onConnection, message) => {
    const server = createServer(onConnection).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const endpoint = `http://127.0.0.1:${server.address().port}`;

    const result = await launch(["reset", "--endpoint", endpoint]).ended;

    expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
  });
});
