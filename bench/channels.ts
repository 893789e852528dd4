// How fast a channel delivers a backlog, and how long that holds up other calls.
import { randomInt, randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { Kinesis, type S3CompressionType } from "@aws-sdk/client-kinesis";
import { startBroker } from "millrace";
import { newDataFolder } from "./support/folders.ts";
import { takeTurns } from "./support/rounds.ts";
import { figure, printHeader, printRow, spread } from "./support/table.ts";

const BACKLOG_BYTES = 16 * 2 ** 20;
const PER_CALL = 500;
const ACCOUNT = "000000000000";
const StreamARN = `arn:aws:kinesis:us-east-1:${ACCOUNT}:stream/events`;

const shortId = (): string => Math.random().toString(36).slice(2, 7);
const orderLine = (): object => ({
  id: randomUUID(),
  customer: shortId(),
  status: "awaiting-payment",
  cents: randomInt(100_000),
});

/** V8 interns each short string that it parses, so a list of distinct ones is slow to check. */
const RECORDS: Record<string, () => unknown> = {
  "2 order lines": () => Array.from({ length: 2 }, orderLine),
  "80 order lines": () => Array.from({ length: 80 }, orderLine),
  "1,000 short ids": () => Array.from({ length: 1_000 }, shortId),
};

async function measure(
  makeRecord: () => Buffer,
  CompressionType: S3CompressionType,
): Promise<{ megabytesPerSecond: number; pauseMs: number }> {
  const dataDir = newDataFolder();
  const broker = await startBroker({ dataDir, streams: [{ name: "events" }], throttle: false });
  const kinesis = new Kinesis(broker.clientConfig);
  broker.clock.freeze();
  await kinesis.createChannel({
    ChannelName: "archive",
    ServiceExecutionRoleARN: `arn:aws:iam::${ACCOUNT}:role/delivery`,
    StreamConfigurationList: [{ StreamARN, RecordConfiguration: { RecordFormatType: "JSON" } }],
    S3DestinationConfiguration: {
      StorageConfiguration: {
        BucketARN: "arn:aws:s3:::lake",
        ExpectedBucketOwner: ACCOUNT,
        CompressionType,
      },
    },
  });

  const recordBytes = makeRecord().length;
  const callCount = Math.ceil(BACKLOG_BYTES / recordBytes / PER_CALL);
  for (let call = 0; call < callCount; call++) {
    const Records = Array.from({ length: PER_CALL }, (_, n) => ({
      PartitionKey: `${n}`,
      Data: makeRecord(),
    }));
    await kinesis.putRecords({ StreamARN, Records });
  }
  const pauses = monitorEventLoopDelay({ resolution: 1 });
  pauses.enable();
  const startedMs = performance.now();
  broker.clock.advance({ minutes: 5 });
  await broker.delivered();
  const deliveryMs = performance.now() - startedMs;
  pauses.disable();

  kinesis.destroy();
  await broker.close();
  rmSync(dataDir, { recursive: true });
  const megabytesPerSecond = (callCount * PER_CALL * recordBytes) / deliveryMs / 1_000;
  return { megabytesPerSecond, pauseMs: pauses.max / 1e6 };
}

const COMPRESSIONS = ["NONE", "GZIP", "ZSTD"] as const;

printHeader("MB a second", ...COMPRESSIONS, "Longest pause, ms");
for (const [name, makeValue] of Object.entries(RECORDS)) {
  const makeRecord = (): Buffer => Buffer.from(JSON.stringify(makeValue()));
  const results = await takeTurns(COMPRESSIONS, (compression) => measure(makeRecord, compression));
  printRow(
    `${name}, ${figure(makeRecord().length)} B`,
    ...results.map((rounds) => spread(rounds.map((round) => round.megabytesPerSecond))),
    figure(Math.max(...results.flat().map((round) => round.pauseMs))),
  );
}
