import { spawn } from "node:child_process";
import { once } from "node:events";
import fs, { cpSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { crc32 } from "node:zlib";
import Sqlite from "better-sqlite3";
import { startBroker } from "millrace";
import { expect, it, vi } from "vitest";
import { start, temporaryFolder } from "../support/fixtures.ts";
import { drain, firstPage, KIB, MIB, shardId } from "../support/orders.ts";
import { expectRetryable, filesIn, replaceInFs } from "./support.ts";

const FIXTURE = fileURLToPath(new URL("fixtures/format-1/data", import.meta.url));
const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
/** Of "orders". It is open, and the fixture has nothing in it. */
const SHARD = 2;
const ARRIVAL_MS = Date.UTC(2500, 0, 1, 0, 1);
const textAt = (position: number) => `${position}`.padEnd(100 * KIB, ".");

/** The released fixture, with so many more records in chunks of their own. */
async function format1Folder(count: number): Promise<string> {
  const dataDir = await temporaryFolder();
  cpSync(FIXTURE, dataDir, { recursive: true });
  const database = new Sqlite(join(dataDir, "millrace.db"));
  const insert = database.prepare("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)");
  database.transaction(() => {
    for (let position = 1; position <= count; position++) {
      const record = Buffer.from(`${"\0".repeat(12)}k${textAt(position)}`);
      record.writeUIntLE(100 * KIB, 0, 3);
      record.writeUInt16LE(1, 4);
      record.writeUIntLE(ARRIVAL_MS, 6, 6);
      const fields = [1, SHARD, position, position + 1, ARRIVAL_MS];
      insert.run(...fields, crc32(record, crc32(fields.join())), record);
    }
  })();
  database.close();
  return dataDir;
}

it("survives kill -9 at each stage, shows its progress, and gives the old space back", async () => {
  const dataDir = await format1Folder(700);
  for (const [stage, delayMs] of [
    [": 0%", 0],
    [": 50%", 0],
    [": 95%", 0],
    ["old copy", 0],
    ["old copy", 40],
  ] as const) {
    const child = spawn(process.execPath, [CLI, "--port", "0", "--data", dataDir]);
    let output = "";
    // A kill that comes late finds the upgrade done, and then the next start has nothing to show.
    const isReady = once(child.stdout, "data");
    const isAtStage = new Promise((resolve) =>
      child.stderr.on("data", (text) => {
        output += text;
        if (output.includes(stage)) resolve(undefined);
      }),
    );
    const exited = once(child, "exit");
    await Promise.race([isReady, isAtStage, exited.then(() => expect.fail(output))]);
    if (stage === ": 0%") expect(output).toMatch(/Upgrading the data folder to format 2: 0%/);
    await sleep(delayMs);
    child.kill("SIGKILL");
    await exited;
  }

  const { kinesis } = await start({ dataDir, throttle: false, onProgress() {} });
  const records = await drain(kinesis, shardId(SHARD));
  expect(records).toHaveLength(700);
  expect(records.findIndex(({ Data }, index) => `${Buffer.from(Data)}` !== textAt(index + 1))).toBe(
    -1,
  );
  const databaseBytes = () => statSync(join(dataDir, "millrace.db")).size;
  await expect.poll(databaseBytes, { timeout: 60_000 }).toBeLessThan(MIB);
});

it("does not begin without the space for a copy", async () => {
  const dataDir = await format1Folder(50);
  const before = filesIn(dataDir);
  const { statfsSync } = fs;
  replaceInFs({ statfsSync: (path) => ({ ...statfsSync(path), bsize: KIB, bavail: 4 * KIB }) });

  await expect(startBroker({ dataDir })).rejects.toThrow(
    /needs more than 7 MiB free, and the disk has 4 MiB/,
  );

  expect(filesIn(dataDir)).toEqual(before);
});

it.for([
  ["among others", 3],
  ["at the end of its shard", 5],
])("a damaged record %s stays unreadable, and keeps its place", async ([, damaged]) => {
  const dataDir = await format1Folder(5);
  const database = new Sqlite(join(dataDir, "millrace.db"));
  database.exec(
    `UPDATE chunks SET records = zeroblob(9) WHERE shard = ${SHARD} AND first_position = ${damaged}`,
  );
  database.close();
  const [onProgress, onError] = [vi.fn(), vi.fn()];

  const { kinesis } = await start({ dataDir, throttle: false, onProgress, onError });

  expect(onProgress).toHaveBeenCalledWith(
    expect.stringContaining(`Damaged records of ${shardId(SHARD)} in orders`),
  );
  const ShardId = shardId(SHARD);
  const before = await firstPage(kinesis, { ShardId });
  expect(before.Records).toHaveLength(damaged - 1);
  const ShardIterator = before.NextShardIterator;
  await expectRetryable(kinesis.getRecords({ ShardIterator }), /store is damaged/);

  // One more on a sequence number's counter adds 2^80.
  const numberAt = (position: number) =>
    String(BigInt(before.Records[0].SequenceNumber) + (BigInt(position - 1) << 80n));
  const after = await firstPage(kinesis, {
    ShardId,
    ShardIteratorType: "AFTER_SEQUENCE_NUMBER",
    StartingSequenceNumber: numberAt(damaged),
  });
  expect(after.Records.map(({ SequenceNumber }) => SequenceNumber)).toEqual(
    [4, 5].filter((position) => position > damaged).map(numberAt),
  );
});

it("stops at damage that hides which records it struck, and leaves the folder in format 1", async () => {
  // A folder this large gets no integrity check, which would find the damage sooner.
  const dataDir = await format1Folder(700);
  const path = join(dataDir, "millrace.db");
  const bytes = fs.readFileSync(path);
  const arrival = Buffer.alloc(6);
  arrival.writeUIntBE(ARRIVAL_MS, 0, 6);
  bytes[bytes.lastIndexOf(arrival, bytes.indexOf("k7.....")) + 5] ^= 1;
  fs.writeFileSync(path, bytes);
  const before = filesIn(dataDir);

  await expect(startBroker({ dataDir, onProgress() {} })).rejects.toThrow(
    /stored records whose place is unknown/,
  );

  expect(filesIn(dataDir)).toEqual(before);
});
