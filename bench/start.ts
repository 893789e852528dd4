// Starting and closing a broker inside a process.
import { startBroker } from "millrace";
import { repeat } from "./support/rounds.ts";
import { figure, median, printHeader, printRow, quantile } from "./support/table.ts";
import { WireConnection } from "./support/wire-client.ts";

const ROUNDS = 200;

async function startCallAndCloseMs(): Promise<number> {
  const startedMs = performance.now();
  const broker = await startBroker({ streams: { orders: 4 } });
  const connection = new WireConnection(broker.port);
  await connection.call("PutRecord", { StreamName: "orders", PartitionKey: "k", Data: "" });
  connection.close();
  await broker.close();
  return performance.now() - startedMs;
}

const [first = 0, ...later] = await repeat(startCallAndCloseMs, 1 + ROUNDS);
printHeader(
  "Start, one PutRecord and close, ms",
  "First in a process",
  "Median after",
  "p99 after",
);
printRow("In memory, 4 shards", ...[first, median(later), quantile(later, 0.99)].map(figure));
