import { parseShardId } from "../../../../common/src/shard-id.ts";
import type { Owner } from "../../kernel/caller.ts";
import { INJECTED, ServiceError, THROUGHPUT_EXCEEDED } from "../../kernel/errors.ts";
import type { Faults } from "../../kernel/faults.ts";
import type { Refusal } from "../../kernel/logged-request.ts";
import { type CallSummary, type Failure, refusalOf } from "../../kernel/request-log.ts";
import type { Call, Client, Handled } from "../../wire/service.ts";
import type { Account } from "./accounts/account.ts";
import type { Catalogue } from "./accounts/catalogue.ts";
import type { Context, Operation } from "./operations/operation.ts";
import { streamOf, type Target, targetOf } from "./operations/target.ts";
import { formatArn } from "./resources/arn.ts";
import type { Cause } from "./streams/records/write.ts";
import { Usage } from "./streams/usage.ts";

const REASONS: Record<Cause, string> = {
  writeRecords: "The shard is over its write limit of 1,000 records/s.",
  writeBytes: "The shard is over its write limit of 1 MiB/s.",
  readCalls: "The shard is over its limit of 5 GetRecords calls/s, which all readers share.",
  readBytes: "The shard is over its read limit of 2 MiB/s, which all readers share.",
  iteratorCalls: "The shard is over its limit of 5 GetShardIterator calls/s.",
  fault: INJECTED,
};

/** Applies what all Kinesis operations share: call rates before, and meters after. */
export class KinesisCall implements Call, Context {
  readonly catalogue: Catalogue;
  readonly faults: Faults;
  readonly usage: Usage;
  readonly #operation: Operation;
  readonly #input: unknown;
  readonly #caller: Owner;
  readonly #client: Client;
  #account: Account | undefined;

  constructor(
    { catalogue, faults }: Pick<KinesisCall, "catalogue" | "faults">,
    operation: Operation,
    input: unknown,
    caller: Owner,
    client: Client,
  ) {
    this.catalogue = catalogue;
    this.faults = faults;
    this.usage = new Usage(operation.name);
    this.#operation = operation;
    this.#input = input;
    this.#caller = caller;
    this.#client = client;
  }

  get account(): Account {
    this.#account ??= this.catalogue.account(this.#caller);
    return this.#account;
  }

  get signal(): AbortSignal {
    return this.#client.signal;
  }

  get userAgent(): string {
    return this.#client.headers["user-agent"] ?? "";
  }

  run(): Handled {
    // A reset may have come while a fault held the call back.
    this.#account = undefined;
    const { name, rate } = this.#operation;
    if (rate !== undefined && this.catalogue.environment.behaviour.controlQuotas) {
      this.account.quotas.spendCall(name, rate, this.target().stream);
    }
    return this.#operation.handle(this.#input, this);
  }

  target(): Target {
    const target = targetOf(this.#operation, this.#input, this);
    const owner = { accountId: target.accountId, region: this.#caller.region };
    return { ...target, streamArn: target.stream && formatArn(owner, `stream/${target.stream}`) };
  }

  settle(failure: Failure | undefined, durationMs: number): CallSummary {
    const { usage } = this;
    const named = usage.stream === undefined ? this.#locate(failure) : undefined;
    usage.settle(durationMs, failure?.type);
    return {
      accountId: usage.stream?.state.accountId ?? named?.accountId,
      stream: usage.stream?.name ?? named?.stream,
      refusedKeys: usage.write?.sampleOfRefusedKeys(),
      records: failure === undefined ? usage.records : 0,
      refusal: this.#refusal(failure),
    };
  }

  /** For a call whose handler reached no stream. Returns what it named, if it got that far. */
  #locate(failure: Failure | undefined): Target | undefined {
    try {
      const target = this.target();
      const stream = streamOf(target, this);
      this.usage.stream = stream;
      if (failure?.type === THROUGHPUT_EXCEEDED && failure.message === INJECTED) {
        const shard = stream?.shards.get(parseShardId(target.shardIds[0] ?? "") ?? -1);
        if (shard !== undefined) this.usage.throttledByFault(shard);
      }
      return target;
    } catch (error) {
      if (error instanceof ServiceError) return undefined;
      throw error;
    }
  }

  #refusal(failure: Failure | undefined): Refusal | undefined {
    const { entries, turnedAway, refusedRecords: records } = this.usage;
    if (turnedAway === undefined || (failure !== undefined && failure.type !== turnedAway.error)) {
      return refusalOf(failure ?? entries?.find(Boolean), records);
    }
    const { error, cause, shard, partitionKey } = turnedAway;
    return { error, reason: REASONS[cause], shardId: shard.id, partitionKey, records };
  }
}
