// DynamoDB's calls beside dynalite, and in a large table.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { drive } from "./support/drive.ts";
import { type Emulator, launch, millrace } from "./support/emulators.ts";
import { inProject } from "./support/folders.ts";
import { isolateNetwork } from "./support/isolate.ts";
import { ROUNDS, takeTurns } from "./support/rounds.ts";
import { printHeader, printRow, ratio, spread } from "./support/table.ts";
import { encodeRequest, WireConnection } from "./support/wire-client.ts";

const { values: flags } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    seconds: { type: "string", default: "1" },
    rounds: { type: "string", default: `${ROUNDS}` },
  },
});

const API = { prefix: "DynamoDB_20120810", signingName: "dynamodb" };
const TableName = "bench";
const PARTITION_ITEMS = 100;
const BATCH_ITEMS = 25;
const REQUEST_COUNT = 10_000;

const dynalite: Emulator = ({ port }) => ({
  argv: ["node", inProject("node_modules/dynalite/cli.js"), `--port=${port}`, "--createTableMs=0"],
});

const keyOf = (index: number) => ({
  pk: { S: `partition-${Math.floor(index / PARTITION_ITEMS)}` },
  sk: { N: `${index % PARTITION_ITEMS}` },
});

/** About 300 bytes, and shaped like a lease. */
const itemOf = (index: number) => ({
  ...keyOf(index),
  leaseOwner: { S: "worker-1" },
  leaseCounter: { N: "0" },
  checkpoint: { S: "4".repeat(56) },
  parents: { SS: ["shardId-000000000001", "shardId-000000000002"] },
  note: { S: "x".repeat(120) },
});

interface Workload {
  readonly operation: string;
  readonly connections: number;
  input(index: number): object;
  /** What every good reply has in it. */
  readonly proof: RegExp;
}

const update: Workload = {
  operation: "UpdateItem",
  connections: 16,
  input: (index) => ({
    Key: keyOf(index),
    ConditionExpression: "leaseOwner = :owner AND attribute_exists(pk)",
    UpdateExpression: "SET leaseCounter = leaseCounter + :one",
    ExpressionAttributeValues: { ":owner": { S: "worker-1" }, ":one": { N: "1" } },
    ReturnValues: "ALL_NEW",
  }),
  proof: /"leaseCounter": ?\{"N": ?"[1-9]/,
};

const query = (count: number): Workload => ({
  operation: "Query",
  connections: 16,
  input: (index) => ({
    KeyConditionExpression: "pk = :pk AND sk < :count",
    ExpressionAttributeValues: { ":pk": keyOf(index).pk, ":count": { N: `${count}` } },
  }),
  proof: new RegExp(`"Count": ?${count}\\b`),
});

const WORKLOADS: Record<string, Workload> = {
  "Conditional UpdateItem": update,
  "Conditional UpdateItem, 1 connection": { ...update, connections: 1 },
  GetItem: {
    operation: "GetItem",
    connections: 16,
    input: (index) => ({ Key: keyOf(index), ConsistentRead: true }),
    proof: /"checkpoint"/,
  },
  "Query, 10 items": query(10),
  "Query, 100 items": query(100),
};

function request(operation: string, input: object): Buffer {
  const body = Buffer.from(JSON.stringify(input));
  return encodeRequest(operation, body, "application/x-amz-json-1.0", API);
}

async function send(connection: WireConnection, bytes: Buffer, proof = /^/): Promise<void> {
  const { status, body } = await connection.send(bytes);
  if (status === 200 && proof.test(body.toString("latin1"))) return;
  throw new Error(`The answer was ${status}: ${body.subarray(0, 300)}`);
}

async function connected<Result>(
  port: number,
  count: number,
  use: (connections: WireConnection[]) => Promise<Result>,
): Promise<Result> {
  const connections = Array.from({ length: count }, () => new WireConnection(port));
  try {
    return await use(connections);
  } finally {
    for (const connection of connections) connection.close();
  }
}

function call(port: number, operation: string, input: object): Promise<void> {
  return connected(port, 1, ([only]) => send(only as WireConnection, request(operation, input)));
}

const succeeds = (calling: Promise<void>) =>
  calling.then(
    () => true,
    () => false,
  );

async function startWithItems(emulator: Emulator, itemCount: number) {
  const running = await launch(emulator, (port) => succeeds(call(port, "ListTables", {})));
  await call(running.port, "CreateTable", {
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
    AttributeDefinitions: [
      { AttributeName: "pk", AttributeType: "S" },
      { AttributeName: "sk", AttributeType: "N" },
    ],
  });
  // dynalite makes a table active on a timer.
  await sleep(100);
  let next = 0;
  const fill = async (connection: WireConnection): Promise<void> => {
    while (next < itemCount) {
      const puts = Array.from({ length: BATCH_ITEMS }, () => ({
        PutRequest: { Item: itemOf(next++) },
      }));
      await send(connection, request("BatchWriteItem", { RequestItems: { [TableName]: puts } }));
    }
  };
  await connected(running.port, 4, (connections) => Promise.all(connections.map(fill)));
  return { ...running, itemCount };
}

type Contender = Awaited<ReturnType<typeof startWithItems>>;

function callsPerSecond({ port, itemCount }: Contender, workload: Workload): Promise<number> {
  const requests = Array.from({ length: REQUEST_COUNT }, () => {
    const index = Math.floor(Math.random() * itemCount);
    return request(workload.operation, { TableName, ...workload.input(index) });
  });
  return connected(port, workload.connections, (connections) => {
    const callers = connections.map(
      (connection) => (turn: number) =>
        send(connection, requests[turn % REQUEST_COUNT] as Buffer, workload.proof),
    );
    return drive(callers, 1, Number(flags.seconds));
  });
}

isolateNetwork();

const contenders: Contender[] = [];
try {
  contenders.push(await startWithItems(millrace(), 1_000));
  contenders.push(await startWithItems(dynalite, 1_000));
  contenders.push(await startWithItems(millrace(), 1_000_000));
  printHeader("Calls a second", "Millrace", "dynalite", "Ratio", "Millrace, a million items");
  for (const [title, workload] of Object.entries(WORKLOADS)) {
    if (!new RegExp(flags.only, "i").test(title)) continue;
    const [ours = [], theirs = [], large = []] = await takeTurns(
      contenders,
      (contender) => callsPerSecond(contender, workload),
      { rounds: Number(flags.rounds) },
    );
    printRow(title, spread(ours), spread(theirs), ratio(ours, theirs), spread(large));
  }
} finally {
  await Promise.all(contenders.map(({ stop }) => stop()));
}
