import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { DAY_MS } from "../../../common/src/time.ts";
import {
  type Consumer,
  type ConsumerOptions,
  createConsumer,
  type Failure,
  type LambdaFailureRecord,
  type LambdaFunction,
  type LambdaMapping,
  type LambdaOptions,
  lambdaMapping,
} from "../../../consumer-kit/src/index.ts";
import { clientConfigOf } from "../client/target.ts";
import { type ClientFlags, targetFlagsOf } from "../client-flags.ts";
import { plural } from "../format.ts";
import { pollIntervalFor } from "../polling.ts";
import { FunctionError } from "./function-error.ts";

export interface TriggerOptions {
  readonly target: ClientFlags;
  readonly source: Pick<ConsumerOptions, "stream" | "group" | "from" | "mode" | "store">;
  readonly mapping: LambdaOptions;
  /** How many triggers poll the stream, and so share its reads. */
  readonly pollers?: number;
  readonly openShards: number;
  /** Gets a line of JSON for each discarded batch. */
  readonly failureFile: string | undefined;
  readonly say: (text: string) => void;
}

/** Four of the five reads a second that a shard allows. */
const LOCAL_POLL_INTERVAL_MS = 250;
/** A real stream has other readers, which need their share. */
const AWS_POLL_INTERVAL_MS = 500;

/** An event source mapping as the commands run it: it says what it retries and what it discards. */
export class Trigger {
  readonly consumer: Consumer;
  readonly mapping: LambdaMapping;
  readonly #options: TriggerOptions;
  /** A stack is worth showing once. */
  #lastDetail = "";

  constructor(target: LambdaFunction, options: TriggerOptions) {
    const { source, say, openShards, pollers = 1 } = options;
    const { aws } = options.target;
    this.#options = options;
    const onFailure = (failure: LambdaFailureRecord): void => this.#save(failure);
    try {
      this.mapping = lambdaMapping(target, { ...options.mapping, onFailure });
    } catch (cause) {
      // The kit's TypeError is about what the user wrote, so it needs no stack.
      throw new Error((cause as Error).message, { cause });
    }
    this.consumer = createConsumer({
      ...source,
      clientConfig: clientConfigOf(options.target),
      pollIntervalMs: pollIntervalFor(
        openShards,
        aws ? AWS_POLL_INTERVAL_MS : LOCAL_POLL_INTERVAL_MS * pollers,
      ),
      // A call in hand finishes, within the function's own timeout.
      drainMs: DAY_MS,
    })
      .on("retry", (failure) => say(`Retrying ${this.#describe(failure)}`))
      .on("deadLetter", (failure) =>
        say(`Discarded ${this.#describe(failure)}\n${this.#howToSee(failure)}`),
      )
      .on("gap", ({ message }) => say(message))
      .on("warning", ({ message }) => say(message));
  }

  run(): Promise<void> {
    return this.consumer.run(this.mapping);
  }

  totals(): string {
    const { handled, discarded, filteredOut } = this.mapping.stats();
    const filtered = filteredOut > 0 ? ` Filtered out: ${filteredOut}.` : "";
    return `Records handled: ${handled}. Discarded: ${discarded}.${filtered}`;
  }

  #save(failure: LambdaFailureRecord): void {
    const { failureFile } = this.#options;
    if (!failureFile) return;
    mkdirSync(dirname(failureFile), { recursive: true, mode: 0o700 });
    // The batch is checkpointed once this returns, so the line must be on disk.
    appendFileSync(failureFile, `${JSON.stringify(failure)}\n`, { flush: true });
  }

  #describe({ shardId, records, error }: Failure): string {
    const batch = records[0]
      ? `${plural(records.length, "record")} of ${shardId} from ${records[0].sequenceNumber}`
      : `the final call of a window of ${shardId}`;
    const { name, message } = error as Error;
    const detail = error instanceof FunctionError ? error.detail : message;
    const isRepeat = detail === this.#lastDetail;
    this.#lastDetail = detail;
    return `${batch}: ${name === "Error" ? "" : `${name}: `}${isRepeat ? message : detail}`;
  }

  #howToSee({ shardId, records }: Failure): string {
    const { source, target } = this.#options;
    const range = `--sequence ${records[0]?.sequenceNumber}..${records.at(-1)?.sequenceNumber}`;
    return `To see them: millrace tail ${source.stream} --shard ${shardId} ${range}${targetFlagsOf(target)}`;
  }
}

/** A failure file that cannot be written is better found at the start than at the first discard. */
export function checkWritable(failureFile: string | undefined): void {
  if (failureFile) appendFileSync(failureFile, "");
}
