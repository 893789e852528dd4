// Receiving from a queue, at three sizes of backlog.
import { execFileSync } from "node:child_process";
import { launch, millrace, type Running } from "./support/emulators.ts";
import { repeat, takeTurns } from "./support/rounds.ts";
import { figure, median, printHeader, printRow, spread } from "./support/table.ts";
import { WireConnection } from "./support/wire-client.ts";

const BACKLOGS = [10_000, 100_000, 1_000_000];
const RECORD_BYTES = 200;
const PUT_RECORDS = 500;
/** Each round takes this many records and puts as many back, so the backlog keeps its size. */
const ROUND_RECORDS = 2_000;
const WORKERS = 20;

const StreamARN = "arn:aws:kinesis:us-east-1:000000000000:stream/jobs";
const Data = Buffer.alloc(RECORD_BYTES, "x").toString("base64");
const Records = Array.from({ length: PUT_RECORDS }, (_, n) => ({ PartitionKey: `k${n}`, Data }));

/** A broker of its own, on disk, with one queue that is `backlog` records behind. */
class Subject {
  readonly backlog: number;
  readonly #broker: Running;
  readonly #connections: WireConnection[];
  readonly #first: WireConnection;
  #queueArn = "";

  constructor(backlog: number, broker: Running) {
    this.backlog = backlog;
    this.#broker = broker;
    this.#connections = Array.from({ length: WORKERS }, () => new WireConnection(broker.port));
    this.#first = this.#connections[0] as WireConnection;
  }

  async prepare(): Promise<void> {
    const StreamModeDetails = { StreamMode: "ON_DEMAND" };
    await this.#first.call("CreateStream", { StreamName: "jobs", StreamModeDetails });
    const created = await this.#first.call<{ QueueDescription: { QueueARN: string } }>(
      "CreateQueue",
      { QueueName: "work", StreamConfigurationList: [{ StreamARN }] },
    );
    this.#queueArn = created.QueueDescription.QueueARN;
    await this.#put(this.backlog);
  }

  async round(): Promise<{ receiveMs: number; recordsPerSecond: number }> {
    const receivesMs = await repeat(() => this.#cycle(this.#first), ROUND_RECORDS / 10);
    await this.#put(ROUND_RECORDS);

    const startedMs = performance.now();
    await Promise.all(
      this.#connections.map(async (connection) => {
        for (let taken = 0; taken < ROUND_RECORDS / WORKERS; taken += 10)
          await this.#cycle(connection);
      }),
    );
    const recordsPerSecond = (ROUND_RECORDS * 1000) / (performance.now() - startedMs);
    await this.#put(ROUND_RECORDS);
    return { receiveMs: median(receivesMs), recordsPerSecond };
  }

  residentMiB(): number {
    return Number(execFileSync("ps", ["-o", "rss=", "-p", `${this.#broker.child.pid}`])) / 1024;
  }

  stop(): Promise<void> {
    for (const connection of this.#connections) connection.close();
    return this.#broker.stop();
  }

  async #put(count: number): Promise<void> {
    for (let sent = 0; sent < count; sent += PUT_RECORDS) {
      const reply = await this.#first.call<{ FailedRecordCount: number }>("PutRecords", {
        StreamARN,
        Records,
      });
      if (reply.FailedRecordCount > 0) throw new Error("The stream refused records");
    }
  }

  /** Receives ten records and acknowledges them. Returns how long the receive took. */
  async #cycle(connection: WireConnection): Promise<number> {
    const QueueARN = this.#queueArn;
    const startedMs = performance.now();
    const { QueueRecords } = await connection.call<{ QueueRecords: { ReceiptHandle: string }[] }>(
      "ReceiveQueueRecords",
      { QueueARN },
    );
    const receivedMs = performance.now();
    const Entries = QueueRecords.map(({ ReceiptHandle }) => ({ ReceiptHandle }));
    const { Successful } = await connection.call<{ Successful: unknown[] }>(
      "AcknowledgeQueueRecords",
      { QueueARN, Entries },
    );
    if (Successful.length !== 10) throw new Error(`Only ${Successful.length} records went through`);
    return receivedMs - startedMs;
  }
}

const subjects: Subject[] = [];
try {
  for (const backlog of BACKLOGS) {
    subjects.push(new Subject(backlog, await launch(millrace("--no-throttle"))));
    await subjects.at(-1)?.prepare();
  }
  const results = await takeTurns(subjects, (each) => each.round(), { warmUps: 3, rounds: 5 });

  printHeader("Backlog", "Receive, ms", `Records a second, ${WORKERS} workers`, "Resident, MiB");
  for (const [index, subject] of subjects.entries()) {
    const rounds = results[index] ?? [];
    printRow(
      figure(subject.backlog),
      spread(rounds.map((round) => round.receiveMs)),
      spread(rounds.map((round) => round.recordsPerSecond)),
      figure(subject.residentMiB()),
    );
  }
} finally {
  await Promise.all(subjects.map((subject) => subject.stop()));
}
