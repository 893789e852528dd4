import { randomBytes } from "node:crypto";
import {
  DeregisterStreamConsumerCommand,
  DescribeStreamConsumerCommand,
  KinesisClient,
  type KinesisClientConfig,
  RegisterStreamConsumerCommand,
  type StartingPosition,
  SubscribeToShardCommand,
  type SubscribeToShardEvent,
  type SubscribeToShardEventStream,
} from "@aws-sdk/client-kinesis";
import { SUBSCRIPTION_TAKEOVER_MS } from "../../../common/src/limits.ts";
import { patiently } from "../client/stream.ts";
import type { LoadRun } from "./load-run.ts";
import type { Open } from "./reader.ts";

const ACTIVE_CHECK_MS = 250;

type Events = AsyncIterable<SubscribeToShardEventStream>;

/** The consumers of one run, which it registers and removes itself. */
export class FanOut {
  readonly #run: LoadRun;
  /** A subscription needs HTTP/2, which is what the SDK speaks when left to itself. */
  readonly #client: KinesisClient;
  readonly #consumerArns: string[] = [];

  constructor(run: LoadRun, clientConfig: KinesisClientConfig) {
    this.#run = run;
    this.#client = new KinesisClient({ ...clientConfig, maxAttempts: 1 });
  }

  async register(): Promise<Open> {
    const { stream } = this.#run;
    const { StreamARN } = await stream.summary();
    const ConsumerName = `millrace-load-${randomBytes(4).toString("hex")}`;
    const command = new RegisterStreamConsumerCommand({ StreamARN, ConsumerName });
    const { Consumer } = await patiently(() => stream.connection.send(command));
    const ConsumerARN = Consumer?.ConsumerARN as string;
    this.#consumerArns.push(ConsumerARN);
    const describe = () =>
      stream.connection.send(new DescribeStreamConsumerCommand({ ConsumerARN }));
    while ((await patiently(describe)).ConsumerDescription?.ConsumerStatus !== "ACTIVE") {
      if (!(await this.#run.sleep(ACTIVE_CHECK_MS))) break;
    }
    return async (shardId, Type) => {
      const events = await this.#subscribe(ConsumerARN, shardId, { Type });
      return async () => {
        await this.#follow(ConsumerARN, shardId, events, { Type });
        return this.#run.elapsedMs();
      };
    };
  }

  async close(): Promise<void> {
    const { connection } = this.#run.stream;
    this.#client.destroy();
    for (const ConsumerARN of this.#consumerArns) {
      await patiently(() => connection.send(new DeregisterStreamConsumerCommand({ ConsumerARN })));
    }
  }

  async #subscribe(ConsumerARN: string, ShardId: string, at: StartingPosition): Promise<Events> {
    const command = new SubscribeToShardCommand({ ConsumerARN, ShardId, StartingPosition: at });
    const reply = await this.#client.send(command, { abortSignal: this.#run.stopped });
    return reply.EventStream as Events;
  }

  async #follow(arn: string, shardId: string, first: Events, at: StartingPosition): Promise<void> {
    const run = this.#run;
    let cutOffAtMs: number | undefined;
    for (let events: Events | undefined = first; events; ) {
      const renewAtMs = run.elapsedMs() + SUBSCRIPTION_TAKEOVER_MS;
      try {
        for await (const { SubscribeToShardEvent: event } of events) {
          if (event === undefined) continue;
          cutOffAtMs = undefined;
          this.#count(shardId, event);
          if (event.ChildShards?.length) return;
          const SequenceNumber = event.ContinuationSequenceNumber;
          if (SequenceNumber) at = { Type: "AFTER_SEQUENCE_NUMBER", SequenceNumber };
        }
      } catch (error) {
        if (run.stopped.aborted) break;
        run.noteFailure(error);
        for (const counts of run.measurements.countsFor(shardId, run.elapsedMs())) {
          counts.reads++;
          counts.failedReads++;
        }
      }
      cutOffAtMs ??= run.elapsedMs();
      await run.sleep(Math.max(0, renewAtMs - run.elapsedMs()));
      events = await run.persist(() => this.#subscribe(arn, shardId, at));
    }
    if (cutOffAtMs !== undefined) run.addLagSince(shardId, cutOffAtMs);
  }

  /** The lag is the age of the event's oldest record, by the service's clock. */
  #count(shardId: string, { Records = [] }: SubscribeToShardEvent): void {
    const { stream, measurements } = this.#run;
    const { lastStamp, runtime } = stream.connection;
    const nowMs = lastStamp?.isMillrace
      ? (lastStamp.timeMs as number) + runtime.monotonicMs() - lastStamp.receivedAtMs
      : runtime.wallMs();
    for (const counts of measurements.countsFor(shardId, this.#run.elapsedMs())) {
      counts.reads++;
      counts.readRecords += Records.length;
      if (Records[0]) counts.addLag(nowMs - Number(Records[0].ApproximateArrivalTimestamp));
    }
  }
}
