import { once } from "node:events";
import { createServer } from "node:http";
import { InternalFailureException, ListStreamsCommand } from "@aws-sdk/client-kinesis";
import { describe, expect, it, onTestFinished } from "vitest";
import { Connection } from "../src/client/connection.ts";
import { isRetryable } from "../src/client/errors.ts";

const DATE = "Tue, 01 Jan 2030 00:00:07 GMT";
const credentials = { accessKeyId: "local", secretAccessKey: "local" };

/** Its every call gets this reply, with no network. */
function answeredBy(statusCode, headers, body = {}) {
  const handle = async () => ({
    response: { statusCode, headers, body: Buffer.from(JSON.stringify(body)) },
  });
  const endpoint = "http://127.0.0.1:9";
  return new Connection({
    clientConfig: { endpoint, region: "us-east-1", credentials, requestHandler: { handle } },
  });
}

describe("a reply's headers", () => {
  it.each([
    [{ "x-millrace": "time=123; limits=off", date: DATE }, 123, true, false],
    [{ "x-millrace": "later=1;limits=on;time=0" }, 0, true, true],
    [{ "x-millrace": "time=soon", date: DATE }, Date.parse(DATE), false, true],
    [{ date: DATE }, Date.parse(DATE), false, true],
    [{}, undefined, false, true],
  ])("give the service's time and limits: %o", async (headers, timeMs, isMillrace, hasLimits) => {
    const connection = answeredBy(200, headers);
    const stamps = [];
    await connection.send(new ListStreamsCommand(), { onStamp: (stamp) => stamps.push(stamp) });

    expect(stamps).toMatchObject([{ timeMs, isMillrace, hasLimits }]);
    expect(connection).toMatchObject({ hasLimits, hasWorked: true });
  });

  it("are read from a refusal too, which does not count as having worked", async () => {
    const refusal = { __type: "AccessDeniedException" };
    const connection = answeredBy(400, { "x-millrace": "time=5; limits=off" }, refusal);
    const error = await connection.send(new ListStreamsCommand()).catch((thrown) => thrown);

    expect(connection).toMatchObject({ lastStamp: { timeMs: 5 }, hasWorked: false });
    expect(isRetryable(error, { hasWorked: true })).toBe(false);
  });
});

it("keeps a connection for each of hundreds of shards", async () => {
  const CALLS = 300;
  const waiting = [];
  const server = createServer((_, response) => {
    if (waiting.push(response) === CALLS) for (const each of waiting.splice(0)) each.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const connection = new Connection({
    clientConfig: { endpoint, region: "us-east-1", credentials },
  });
  onTestFinished(() => {
    connection.close();
    server.close();
  });
  let opened = 0;
  server.on("connection", () => opened++);

  for (let round = 0; round < 2; round++) {
    await Promise.all(
      Array.from({ length: CALLS }, () => connection.send(new ListStreamsCommand())),
    );
  }
  expect(opened).toBe(CALLS);
});

it("a server's fault with no status, as inside an event stream, is retryable", () => {
  expect(isRetryable(new InternalFailureException({ message: "", $metadata: {} }))).toBe(true);
});
