import { ByteList } from "../../../kernel/byte-list.ts";
import { type ServiceError, THROUGHPUT_EXCEEDED } from "../../../kernel/errors.ts";
import type { PollerIdentity, ServedCall } from "./attachment.ts";
import type { Page } from "./records/reads.ts";
import { type Cause, type TurnedAway, Write } from "./records/write.ts";
import type { Shard } from "./shards/shard.ts";
import type { Stream } from "./stream.ts";

/** What one call did, noted as it goes, for the stream's attachments and the request log. */
export class Usage implements ServedCall {
  readonly operation: string;
  write: Write | undefined = undefined;
  stream: Stream | undefined = undefined;
  page: Page | undefined = undefined;
  throttledRead: Shard | undefined = undefined;
  poller: PollerIdentity | undefined = undefined;
  /** For each entry of a queue's batch call: why it failed, if it did. */
  entries: readonly (ServiceError | undefined)[] | undefined = undefined;
  latencyMs = 0;
  error: string | undefined = undefined;
  #turnedAway: TurnedAway | undefined;

  constructor(operation: string) {
    this.operation = operation;
  }

  /** Written, read, or acted on by a queue. */
  get records(): number {
    return this.page?.count ?? ((this.write ?? this.entries)?.length ?? 0) - this.refusedRecords;
  }

  get refusedRecords(): number {
    return this.write?.refusedCount ?? this.entries?.filter(Boolean).length ?? 0;
  }

  get turnedAway(): TurnedAway | undefined {
    return this.write?.turnedAway ?? this.#turnedAway;
  }

  refusedRead(shard: Shard, cause: Cause): void {
    if (this.operation === "GetRecords") this.throttledRead = shard;
    this.#turnedAway = { shard, cause, error: THROUGHPUT_EXCEEDED };
  }

  /** A fault that throttles a whole call counts as the real thing, so that alarms can be tried. */
  throttledByFault(shard: Shard): void {
    if (this.operation === "GetRecords") this.throttledRead = shard;
    if (this.operation !== "PutRecord") return;
    const arrivalMs = shard.stream.environment.clock.nowMs();
    const nothing = ByteList.single(undefined);
    this.write = new Write({ keys: nothing, data: nothing }, [shard], arrivalMs);
    this.write.refuse(0, "fault");
  }

  /** Tells the stream's attachments. `error` is the type that the whole call failed with. */
  settle(latencyMs: number, error: string | undefined): void {
    this.latencyMs = latencyMs;
    this.error = error;
    // Its commit failed, so nothing was written after all.
    if (error !== undefined && this.records > 0) this.write = undefined;
    for (const attachment of this.stream?.attachments ?? []) attachment.onCall?.(this);
  }
}
