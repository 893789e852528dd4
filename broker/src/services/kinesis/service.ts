import { type Caller, DEFAULT_ACCOUNT_ID } from "../../kernel/caller.ts";
import { BrokerError } from "../../kernel/errors.ts";
import type { Faults } from "../../kernel/faults.ts";
import type { Call, Client, Service, ServiceName } from "../../wire/service.ts";
import { Catalogue } from "./accounts/catalogue.ts";
import { KinesisCall } from "./call.ts";
import { declareStream } from "./declared.ts";
import type { DeclaredStream, SeedRecord } from "./declared-stream.ts";
import type { Environment } from "./environment.ts";
import * as all from "./operations/all.ts";
import type { Operation } from "./operations/operation.ts";
import { PROTOCOLS } from "./protocols.ts";
import { Buckets } from "./readers/channels/buckets.ts";
import { ChannelWriter } from "./readers/channels/writer.ts";
import { hasNeverBeenWritten, seed } from "./seeds.ts";
import { Sweeper } from "./streams/retention-sweeper.ts";
import type { Stream } from "./streams/stream.ts";

const OPERATIONS: readonly Operation[] = Object.values(all);

export const KINESIS: ServiceName = {
  name: "kinesis",
  signingName: "kinesis",
  title: "Kinesis",
  operationNames: OPERATIONS.map(({ name }) => name),
};

interface Settings {
  readonly dataDir?: string;
  readonly bucketsDir?: string;
  readonly streams: readonly DeclaredStream[];
  readonly records?: Readonly<Record<string, readonly SeedRecord[]>>;
  /** Of the declared streams that name none. */
  readonly region: string;
}

export class Kinesis implements Service<Operation> {
  readonly protocols = PROTOCOLS;
  readonly operations = OPERATIONS;
  readonly catalogue: Catalogue;
  readonly faults: Faults;
  readonly notices: string[] = [];
  readonly #settings: Settings;
  readonly #sweeper: Sweeper;

  constructor(environment: Environment, faults: Faults, settings: Settings) {
    this.catalogue = new Catalogue(environment, new Buckets(settings));
    this.faults = faults;
    this.#settings = settings;
    this.#sweeper = new Sweeper(environment, this.catalogue);
    this.declare();
  }

  call(operation: Operation, input: unknown, caller: Caller, client: Client): Call {
    return new KinesisCall(this, operation, input, caller, client);
  }

  reset(): void {
    this.catalogue.clear();
  }

  declare(): void {
    for (const declared of this.#settings.streams) {
      const region = declared.region ?? this.#settings.region;
      const account = this.catalogue.account({ accountId: DEFAULT_ACCOUNT_ID, region });
      this.notices.push(...declareStream(this.catalogue, account, declared));
    }
    for (const [stream, records] of this.#seeds()) {
      if (hasNeverBeenWritten(stream)) seed(stream, records);
    }
    this.#sweeper.sweep();
  }

  close(): void {
    this.#sweeper.stop();
  }

  /** Removes the records of every stream of that name, and puts back any that it was seeded with. */
  empty(nameOrArn: string): void {
    const seeds = this.#seeds();
    // Only durable records can be removed.
    this.catalogue.environment.store.commitRecords();
    for (const stream of this.#streamsNamed(nameOrArn)) {
      stream.empty();
      seed(stream, seeds.get(stream) ?? []);
    }
    this.#sweeper.sweep();
  }

  /** Resolves once channels have written all that is due, and rejects if one of them cannot. */
  async delivered(): Promise<void> {
    const writers = (): ChannelWriter[] =>
      this.catalogue.streams().flatMap((stream) => stream.attached(ChannelWriter));
    for (const writer of writers()) writer.plan();
    await this.catalogue.buckets.idle();
    const failures = writers().flatMap((writer) => writer.figures().lastError ?? []);
    if (failures.length > 0) throw new BrokerError(failures.join("\n"));
  }

  /** Where several regions or accounts have the name, the one that `clientConfig` reaches. */
  streamNamed(nameOrArn: string): Stream {
    const [only, ...others] = this.#streamsNamed(nameOrArn);
    const { region } = this.#settings;
    const home = this.catalogue.account({ accountId: DEFAULT_ACCOUNT_ID, region });
    const stream = others.length === 0 ? only : home.streams.get(nameOrArn);
    if (stream !== undefined) return stream;
    throw new BrokerError(`Several streams are named ${nameOrArn}. Give the ARN of one.`);
  }

  #seeds(): Map<Stream, readonly SeedRecord[]> {
    const { streams, records = {}, region: home } = this.#settings;
    const seeds = new Map<Stream, readonly SeedRecord[]>();
    for (const [name, itsRecords] of Object.entries(records)) {
      const declarations = streams.filter((declared) => declared.name === name);
      if (declarations.length === 0) {
        throw new BrokerError(`There are records for ${name}, but no such stream is declared.`);
      }
      for (const { region = home } of declarations) {
        const account = this.catalogue.account({ accountId: DEFAULT_ACCOUNT_ID, region });
        const stream = account.streams.get(name);
        if (stream?.isInService) seeds.set(stream, itsRecords);
      }
    }
    return seeds;
  }

  #streamsNamed(nameOrArn: string): Stream[] {
    const all = this.catalogue.streams();
    const streams = all.filter(({ name, arn }) => name === nameOrArn || arn === nameOrArn);
    if (streams.length > 0) return streams;
    throw new BrokerError(`There is no stream ${JSON.stringify(nameOrArn)}.`);
  }
}
