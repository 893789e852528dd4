// What each emulator does, found by trying it. Each runs with the settings that let it do the most.
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import * as sdk from "@aws-sdk/client-kinesis";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { decode, encode } from "cborg";
import { type Emulator, install, launch, millrace, PEERS } from "./support/emulators.ts";
import { newDataFolder } from "./support/folders.ts";
import { isolateNetwork } from "./support/isolate.ts";
import { printHeader, printRow } from "./support/table.ts";
import { headersFor, JSON_TYPE } from "./support/wire-client.ts";

const PATIENCE_MS = 120_000;
const KILLS = 5;
const THROTTLED = "ProvisionedThroughputExceededException";
const StreamName = "probe";
const ShardId = "shardId-000000000000";
const RECORD = { PartitionKey: "k", Data: Buffer.from("hello") };

const OPERATIONS = Object.keys(sdk).flatMap((name) => /^([A-Z]\w+)Command$/.exec(name)?.[1] ?? []);

function peer(
  name: string,
  more: (folder: string) => { flags?: string[]; env?: object },
): Emulator {
  return (ports, folder) => {
    const usual = (PEERS[name] as Emulator)(ports, folder);
    const { flags = [], env } = more(folder);
    return { ...usual, argv: [...usual.argv, ...flags], env: { ...usual.env, ...env } };
  };
}

const EMULATORS: Record<string, Emulator> = {
  Millrace: millrace(),
  kinesalite: peer("kinesalite", (folder) => ({ flags: [`--path=${folder}`] })),
  "kinesis-mock": peer("kinesis-local", (folder) => ({
    env: { SHOULD_PERSIST_DATA: "true", PERSIST_PATH: folder, PERSIST_INTERVAL: "10ms" },
  })),
  ferrokinesis: peer("ferrokinesis-disk", () => ({ flags: ["--enforce-limits=true"] })),
  moto: peer("moto", () => ({})),
};

/** One emulator on one folder, which can be killed and started again. */
class Subject {
  readonly #folder = newDataFolder();
  readonly #emulator: Emulator;
  #stop = async (): Promise<void> => {};
  endpoint = "";

  constructor(emulator: Emulator) {
    this.#emulator = (ports) => emulator(ports, this.#folder);
  }

  async start(): Promise<void> {
    const { port, stop } = await launch(this.#emulator);
    this.endpoint = `http://127.0.0.1:${port}`;
    this.#stop = stop;
  }

  kill(): Promise<void> {
    return this.#stop();
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.#folder, { recursive: true });
  }

  get clientConfig() {
    const credentials = { accessKeyId: "local", secretAccessKey: "local" };
    return { endpoint: this.endpoint, region: "us-east-1", credentials, maxAttempts: 1 };
  }

  /** Over HTTP/1.1, which all of them speak. */
  get kinesis(): sdk.Kinesis {
    return new sdk.Kinesis({ ...this.clientConfig, requestHandler: new NodeHttpHandler() });
  }

  post(operation: string, body: string | Uint8Array, type = JSON_TYPE): Promise<Response> {
    return fetch(this.endpoint, { method: "POST", headers: headersFor(operation, type), body });
  }
}

async function createStream({ kinesis }: Subject): Promise<string> {
  await kinesis.createStream({ StreamName, ShardCount: 1 });
  const waiter = { client: kinesis, minDelay: 0.1, maxDelay: 0.5, maxWaitTime: PATIENCE_MS / 1000 };
  const { reason } = await sdk.waitUntilStreamExists(waiter, { StreamName });
  return reason.StreamDescription.StreamARN;
}

async function oldestIterator({ kinesis }: Subject): Promise<string | undefined> {
  const start = { StreamName, ShardId, ShardIteratorType: "TRIM_HORIZON" } as const;
  return (await kinesis.getShardIterator(start)).ShardIterator;
}

async function recordsIn(subject: Subject): Promise<sdk._Record[]> {
  const ShardIterator = await oldestIterator(subject);
  return (await subject.kinesis.getRecords({ ShardIterator })).Records ?? [];
}

const isRecord = (data: unknown): boolean => data instanceof Uint8Array && RECORD.Data.equals(data);

/**
 * An operation counts if its answer differs from the answer to one that does not exist. moto gives
 * that same answer to input that it does not expect, so each is tried with and without a stream.
 */
async function countOperations(subject: Subject): Promise<number> {
  const StreamARN = await createStream(subject);
  const ShardIterator = await oldestIterator(subject);
  const inputs = [
    { StreamName: "absent", ResourceARN: `${StreamARN}-absent`, NewStartingHashKey: "1" },
    { StreamName, StreamARN, ShardIterator, ConsumerName: "c", ShardCount: 1 },
  ];
  const answerTo = async (operation: string, input: object): Promise<string> => {
    const reply = await subject.post(operation, JSON.stringify(input));
    return `${reply.status} ${(await reply.text()).replaceAll(operation, "")}`;
  };
  const isRecognised = async (operation: string): Promise<boolean> => {
    for (const input of inputs) {
      if ((await answerTo(operation, input)) !== (await answerTo("Unheard", input))) return true;
    }
    return false;
  };
  let count = 0;
  for (const operation of OPERATIONS) if (await isRecognised(operation)) count++;
  return count;
}

/** Offers one shard 3.6 MB in one call. */
async function throttlesWrites(subject: Subject): Promise<boolean> {
  await createStream(subject);
  const Records = Array(4).fill({ ...RECORD, Data: Buffer.alloc(900_000) });
  const reply = await subject.kinesis.putRecords({ StreamName, Records });
  return reply.Records?.some((entry) => entry.ErrorCode === THROTTLED) === true;
}

/** Makes 30 calls to one shard at once. */
async function throttlesReads(subject: Subject): Promise<boolean> {
  await createStream(subject);
  const ShardIterator = await oldestIterator(subject);
  const calls = Array.from({ length: 30 }, () => subject.kinesis.getRecords({ ShardIterator }));
  const outcomes = await Promise.allSettled(calls);
  return outcomes.some((one) => one.status === "rejected" && one.reason.name === THROTTLED);
}

async function fansOut(subject: Subject): Promise<boolean> {
  const { kinesis } = subject;
  const StreamARN = await createStream(subject);
  await kinesis.putRecord({ StreamName, ...RECORD });
  const { Consumer } = await kinesis.registerStreamConsumer({ StreamARN, ConsumerName: "c" });
  const ConsumerARN = Consumer?.ConsumerARN;
  const describe = () => kinesis.describeStreamConsumer({ ConsumerARN });
  while ((await describe()).ConsumerDescription?.ConsumerStatus !== "ACTIVE") await sleep(100);

  const StartingPosition = { Type: "TRIM_HORIZON" } as const;
  const { EventStream = [] } = await kinesis.subscribeToShard({
    ConsumerARN,
    ShardId,
    StartingPosition,
  });
  for await (const event of EventStream) {
    if (isRecord(event.SubscribeToShardEvent?.Records?.[0]?.Data)) return true;
  }
  return false;
}

/** Writes a record in CBOR, as the Java SDKs do. */
async function speaksCbor(subject: Subject): Promise<boolean> {
  await createStream(subject);
  const body = encode({ StreamName, ...RECORD });
  const reply = await subject.post("PutRecord", body, "application/x-amz-cbor-1.1");
  const { SequenceNumber } = decode(new Uint8Array(await reply.arrayBuffer()));
  const [record] = await recordsIn(subject);
  if (!isRecord(record?.Data)) throw new Error(`It came back as ${JSON.stringify(record?.Data)}`);
  return record?.SequenceNumber === SequenceNumber;
}

/** The JavaScript SDK speaks HTTP/2 to Kinesis unless it is told otherwise. */
async function servesStockSdk(subject: Subject): Promise<boolean> {
  await createStream(subject);
  const { StreamNames = [] } = await new sdk.Kinesis(subject.clientConfig).listStreams({});
  return StreamNames.includes(StreamName);
}

/** Kills it as soon as a burst of writes has been acknowledged, several times over. */
async function survivesKills(subject: Subject): Promise<boolean> {
  await createStream(subject);
  const acknowledged: (string | undefined)[] = [];
  for (let kill = 0; kill < KILLS; kill++) {
    const { kinesis } = subject;
    const puts = Array.from({ length: 50 }, () => kinesis.putRecord({ StreamName, ...RECORD }));
    acknowledged.push(...(await Promise.all(puts)).map((reply) => reply.SequenceNumber));
    await subject.kill();
    await subject.start();
    const kept = new Set((await recordsIn(subject)).map((record) => record.SequenceNumber));
    const lost = acknowledged.filter((number) => !kept.has(number)).length;
    if (lost > 0) throw new Error(`${lost} of ${acknowledged.length} records were lost`);
  }
  return true;
}

async function servesDynamoDb(subject: Subject): Promise<boolean> {
  const dynamoDb = new DynamoDB(subject.clientConfig);
  const [TableName, Key] = ["leases", { id: { S: "a" } }];
  await dynamoDb.createTable({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
    AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
  });
  await dynamoDb.putItem({ TableName, Item: Key });
  return (await dynamoDb.getItem({ TableName, Key })).Item?.id?.S === "a";
}

type Probe = (subject: Subject) => Promise<boolean | number>;

const PROBES: Record<string, Probe> = {
  [`Operations recognised, of ${OPERATIONS.length}`]: countOperations,
  "Throttles a shard's writes": throttlesWrites,
  "Throttles a shard's reads": throttlesReads,
  "Enhanced fan-out": fansOut,
  "A CBOR write reads back in JSON": speaksCbor,
  "HTTP/2 without TLS, the JavaScript SDK's default": servesStockSdk,
  "Keeps acknowledged records after `kill -9`": survivesKills,
  "DynamoDB on the same port": servesDynamoDb,
};

/** Why each probe that threw did so, so that a fault in a probe cannot pass for a lack. */
const reasons: string[] = [];

async function cellFor(name: string, emulator: Emulator, probe: Probe): Promise<string> {
  const subject = new Subject(emulator);
  await subject.start();
  try {
    const timeUp = sleep(PATIENCE_MS, undefined, { ref: false });
    const result = await Promise.race([probe(subject), timeUp]);
    if (result === undefined) return "Timed out";
    return typeof result === "number" ? `${result}` : result ? "Yes" : "No";
  } catch (error) {
    reasons.push(`- ${name}, ${probe.name}: ${String(error).split("\n")[0]}`);
    return "No";
  } finally {
    await subject.remove();
  }
}

Object.values(EMULATORS).forEach(install);
isolateNetwork();

printHeader("", ...Object.keys(EMULATORS));
for (const [feature, probe] of Object.entries(PROBES)) {
  const cells: string[] = [];
  for (const [name, emulator] of Object.entries(EMULATORS)) {
    cells.push(await cellFor(name, emulator, probe));
  }
  printRow(feature, ...cells);
}
console.log(`\n${reasons.join("\n")}`);
