import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { connect as http2Connect } from "node:http2";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as tlsConnect } from "node:tls";
import { generate } from "selfsigned";
import { describe, expect } from "vitest";
import { CLI, serve } from "./support/broker-process.ts";
import { it, start, temporaryFolder } from "./support/fixtures.ts";
import { firstPage, StreamName, startWithOrders, texts } from "./support/orders.ts";
import { exchange, http1, http2, kinesisCall } from "./support/wire.ts";

function secureDial(endpoint, ca, options) {
  return () =>
    tlsConnect({ host: "127.0.0.1", port: Number(new URL(endpoint).port), ca, ...options });
}

const statusOver = async (transport) =>
  (await exchange(transport, kinesisCall("ListStreams", {}))).status;

describe("TLS", () => {
  it("lets a client that has said GOAWAY, as the SDK does, read its reply late", async () => {
    const { broker } = await startWithOrders(1, { dataDir: await temporaryFolder() });
    const ca = await broker.certificate();
    const session = http2Connect(broker.endpoint.replace("http:", "https:"), { ca });
    const { headers, body } = kinesisCall("ListStreams", {});
    const reply = session.request({ ...headers, ":method": "POST" }).end(body);
    await once(reply, "response");
    const closed = once(session, "close");

    session.close();
    // Nothing announces that the broker has left the connection open.
    await Promise.race([closed, sleep(200)]);

    expect(await text(reply)).toContain(StreamName);
    await closed;
  });

  it.for([
    { transport: http1, ALPNProtocols: ["http/1.1"] },
    { transport: http1, ALPNProtocols: [] },
    { transport: http2, ALPNProtocols: ["h2", "http/1.1"] },
    { transport: http2, ALPNProtocols: [] },
  ])(
    "serves $transport.name with ALPN $ALPNProtocols, beside plain text",
    async ({ transport, ALPNProtocols }) => {
      const { broker, kinesis } = await startWithOrders(1, { dataDir: await temporaryFolder() });
      const socket = secureDial(broker.endpoint, await broker.certificate(), { ALPNProtocols })();
      await once(socket, "secureConnect");
      expect(socket.alpnProtocol).toBe(ALPNProtocols[0] ?? false);
      // Node's HTTP/2 client will only use a TLS socket that it takes to have agreed on h2.
      socket.alpnProtocol ||= "h2";

      const call = kinesisCall("PutRecord", {
        StreamName,
        PartitionKey: "k",
        Data: btoa("secure"),
      });
      await exchange(
        transport(broker.endpoint, () => socket),
        call,
      );

      expect(texts(await firstPage(kinesis))).toEqual(["secure"]);
    },
  );

  it("has a certificate of its own for each folder, which lasts through a restart", async () => {
    const dataDir = await temporaryFolder();
    const first = (await start({ dataDir })).broker;
    const certificate = await first.certificate();
    await first.close();

    const again = (await start({ dataDir })).broker;
    const other = (await start({ dataDir: await temporaryFolder() })).broker;

    const overTls = ({ endpoint }) =>
      statusOver(http1(endpoint, secureDial(endpoint, certificate, { servername: "localhost" })));
    expect(certificate).not.toContain("PRIVATE KEY");
    expect(await overTls(again)).toBe(200);
    await expect(overTls(other)).rejects.toThrow(/self.signed/);
  });

  it("keeps an in-memory broker's key in the home folder, private, and only once it is wanted", async () => {
    const home = await temporaryFolder();
    const env = { HOME: home, USERPROFILE: home };
    const { endpoint } = await serve(["--in-memory"], env);
    expect(readdirSync(home)).toEqual([]);

    const exported = execFileSync(process.execPath, [CLI, "certificate", "--in-memory"], {
      env: { ...process.env, ...env },
    });

    expect(await statusOver(http1(endpoint, secureDial(endpoint, exported)))).toBe(200);
    expect(statSync(join(home, ".millrace", "tls.pem")).mode & 0o077).toBe(0);
  });

  it("serves the user's own certificate, and refuses one that it cannot use", async () => {
    const pems = await generate([{ name: "commonName", value: "own.test" }], {
      keyType: "ec",
      algorithm: "sha256",
      extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value: "own.test" }] }],
    });
    const { broker } = await start({ tls: { cert: pems.cert, key: pems.private } });

    expect(
      await statusOver(
        http1(broker.endpoint, secureDial(broker.endpoint, pems.cert, { servername: "own.test" })),
      ),
    ).toBe(200);
    await expect(start({ tls: { cert: pems.cert, key: "nonsense" } })).rejects.toThrow(
      /^Cannot use the TLS certificate/,
    );
  });
});
