/**
 * The producer kit beside AWS's Kinesis Producer Library, both aggregating, over TLS. It needs the
 * interop tests' Java, from `compat-tests/interop/install.sh`, and runs only under
 * `compat-tests/interop/loopback-only.sh`.
 */
import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { KinesisClientConfig } from "@aws-sdk/client-kinesis";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { startBroker } from "millrace";
import { createProducer } from "millrace/producer";
import { setup as isolate } from "../compat-tests/interop/support/environment.ts";
import { printHeader, printRow, ratio, spread } from "./support/table.ts";

const STREAM = "bench";
const SHARDS = 100;
const DATA_BYTES = 150;
const COUNT = 200_000;
const WARM_UP_ROUNDS = 3;
const ROUNDS = WARM_UP_ROUNDS + 3;

type Round = { readonly seconds: number; readonly cpuSeconds: number };
const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

async function kitRounds(config: KinesisClientConfig, ca: string): Promise<Round[]> {
  const data = Buffer.alloc(DATA_BYTES);
  function* source() {
    for (let n = 0; n < COUNT; n++) yield { partitionKey: `device-${1_000_000 + n}`, data };
  }
  const requestHandler = new NodeHttpHandler({ httpsAgent: { ca } });
  const endpoint = String(config.endpoint).replace("http:", "https:");
  const clientConfig = { ...config, endpoint, requestHandler };
  const producer = createProducer({ stream: STREAM, clientConfig, aggregation: true });
  const rounds: Round[] = [];
  while (rounds.length < ROUNDS) {
    const [startMs, startUsage] = [performance.now(), process.cpuUsage()];
    await producer.sendAll(source());
    const { user, system } = process.cpuUsage(startUsage);
    rounds.push({
      seconds: (performance.now() - startMs) / 1e3,
      cpuSeconds: (user + system) / 1e6,
    });
  }
  await producer.close();
  requestHandler.destroy();
  return rounds;
}

async function kplRounds({ endpoint }: KinesisClientConfig, ca: string): Promise<Round[]> {
  const folder = mkdtempSync(join(tmpdir(), "millrace-kpl-"));
  try {
    const caFile = join(folder, "millrace.pem");
    writeFileSync(caFile, ca);
    const classpath = readFileSync(pathOf("../compat-tests/interop/.cache/classpath"), "utf8");
    const program = [
      `-Djava.io.tmpdir=${folder}`,
      "-cp",
      classpath,
      pathOf("producer/KplRate.java"),
    ];
    const settings = [endpoint, caFile, STREAM, ROUNDS, COUNT, DATA_BYTES].map(String);
    const { stdout } = await promisify(execFile)("java", [...program, ...settings]);
    return Array.from(stdout.matchAll(/^round (\S+) (\S+)$/gm), ([, seconds, cpuSeconds]) => ({
      seconds: Number(seconds),
      cpuSeconds: Number(cpuSeconds),
    }));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

isolate();
// Every broker of an installation has the same certificate.
const sibling = await startBroker();
const certificate = await sibling.certificate();
await sibling.close();

printHeader("Contender", "Records/s", "Records per CPU second", "Ratio");
let baseline: number[] | undefined;
for (const [name, run] of Object.entries({ KPL: kplRounds, "sendAll, aggregated": kitRounds })) {
  const options = JSON.stringify({ streams: { [STREAM]: SHARDS } });
  const broker = fork(pathOf("support/forked-broker.ts"), [options]);
  const [clientConfig] = await once(broker, "message");
  const rounds = (await run(clientConfig, certificate).finally(() => broker.kill())).slice(
    WARM_UP_ROUNDS,
  );
  const rates = rounds.map(({ seconds }) => COUNT / seconds);
  const cpuRates = rounds.map(({ cpuSeconds }) => COUNT / cpuSeconds);
  baseline ??= cpuRates;
  printRow(name, spread(rates), spread(cpuRates), ratio(cpuRates, baseline));
}
