// Ships a large file line by line, is killed part-way, and resumes from its checkpoint with no gap.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startBroker } from "millrace";
import { createProducer, filePositionStore } from "millrace/producer";

const LINES = 50_000;
const NEWLINE = 0x0a;

/** Each line's position is the byte offset at which the next line starts. */
async function* linesOf(file, start) {
  let position = start;
  let rest = Buffer.alloc(0);
  const recordOf = (data) => ({ partitionKey: String(position), data, position });
  for await (const chunk of createReadStream(file, { start })) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      position += end + 1;
      yield recordOf(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
    }
  }
  position += rest.length;
  if (rest.length > 0) yield recordOf(rest);
}

async function ship({ file, clientConfig }) {
  const positionStore = filePositionStore(`${file}.position`);
  const start = (await positionStore.load()) ?? 0;
  console.log(`Shipping from byte ${start}`);
  const producer = createProducer({
    stream: "logs",
    clientConfig,
    aggregation: true,
    positionStore,
    saveIntervalMs: 100,
  });
  const lines = await producer.sendAll(linesOf(file, start));
  await producer.close();
  console.log(`Shipped ${lines} lines, up to byte ${producer.position}`);
}

// The rest stages the crash.
async function demonstrate() {
  const broker = await startBroker({ streams: { logs: 2 } });
  const folder = await mkdtemp(join(tmpdir(), "millrace-example-"));
  const file = join(folder, "access.log");
  const text = Array.from({ length: LINES }, (_, n) => `GET /items/${n} 200`.padEnd(99)).join("\n");
  await writeFile(file, text);
  const job = JSON.stringify({ file, clientConfig: broker.clientConfig });
  const startShipper = () => fork(new URL(import.meta.url), [job]);
  const checkpoint = filePositionStore(`${file}.position`);

  const first = startShipper();
  const firstEnded = once(first, "exit");
  while (first.exitCode === null && !((await checkpoint.load()) > text.length / 4)) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  first.kill("SIGKILL");
  await firstEnded;
  console.log("Killed the shipper");

  await once(startShipper(), "exit");
  assert.equal(await checkpoint.load(), text.length);
  await rm(folder, { recursive: true });
  await broker.close();
}

await (process.argv[2] ? ship(JSON.parse(process.argv[2])) : demonstrate());
