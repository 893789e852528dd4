import type { FunctionFigures } from "../../../broker/src/index.ts";
import type { LambdaFunction, Store } from "../../../consumer-kit/src/index.ts";
import type { ClientFlags } from "../client-flags.ts";
import type { HostFlags } from "../lambda/flags.ts";
import { FunctionHost } from "../lambda/host.ts";
import { Trigger } from "../lambda/trigger.ts";
import { functionEnvironment } from "../lambda/variables.ts";
import { note, print } from "../output.ts";
import type { EventSource } from "./event-source.ts";
import type { DeclaredFunction } from "./functions.ts";

export interface Surroundings {
  readonly flags: HostFlags;
  readonly target: ClientFlags;
  readonly store: Store;
  /** The file that stands in for the queue, topic or bucket of a `DestinationConfig`. */
  readonly destination: string;
  /** Of every function, since those that poll one stream share its reads. */
  readonly sources: readonly EventSource[];
  /** By stream. */
  readonly openShards: ReadonlyMap<string, number>;
}

/** The CDK's logical ids can be longer. They end with a hash, so their ends tell them apart. */
const MAX_GROUP_LENGTH = 128;

/** A template's function with its triggers. Every line that it causes starts with its name. */
export class RunningFunction {
  readonly #declared: DeclaredFunction;
  readonly #host: FunctionHost;
  readonly #triggers: readonly Trigger[];
  readonly #destination: string;
  readonly #stopped = new Set<Trigger>();
  #ended: Promise<unknown> | undefined;

  constructor(declared: DeclaredFunction, surroundings: Surroundings) {
    const { flags, target } = surroundings;
    const { code, handler, settings, reservedConcurrency = flags.maxEnvironments } = declared;
    this.#declared = declared;
    this.#destination = flags.onFailure ?? surroundings.destination;
    this.#host = new FunctionHost({
      code,
      label: handler,
      env: functionEnvironment(settings, { ...flags, endpoint: target.endpoint }),
      maxEnvironments: Math.min(flags.maxEnvironments, reservedConcurrency),
      watches: true,
      say: (text) => this.#say(text),
      onLine: (line) => print(`[${declared.id}] ${line}`),
    });
    this.#triggers = declared.sources.map((source) => this.#trigger(source, surroundings));
  }

  /** Resolves once a record put from now on will reach it. */
  async start(): Promise<void> {
    this.#ended = Promise.all(
      this.#triggers.map(async (trigger) => {
        await trigger.run().catch((error) => {
          this.#say(`Stopped: ${error.message}`);
          process.exitCode = 1;
        });
        this.#stopped.add(trigger);
      }),
    );
    await Promise.all([
      this.#host.start(),
      ...this.#triggers.map(({ consumer }) => consumer.ready()),
    ]);
  }

  /** Lets the calls in hand finish. */
  async stop(): Promise<void> {
    for (const { consumer } of this.#triggers) void consumer.stop();
    this.#host.drain();
    await this.#ended;
    await this.#host.close();
    for (const trigger of this.#triggers) this.#say(trigger.totals());
  }

  /** A line on whether it runs, and one for each way in which it differs from AWS. */
  describe(): string[] {
    const { id, sources, caveats } = this.#declared;
    const streams = sources.map(({ stream }) => stream).join(" and ");
    const destination = `${this.#destination} stands in for its DestinationConfig.`;
    const notes = sources.some((one) => one.hasDestination) ? [...caveats, destination] : caveats;
    return [
      this.#host.isLoaded
        ? `Running ${id} on ${streams}`
        : `Holding ${id} on ${streams} until its code loads`,
      ...notes.map((text) => `  ${text}`),
    ];
  }

  figures(): FunctionFigures[] {
    return this.#triggers.map((trigger, index) => {
      const { consumer, mapping } = trigger;
      const { calls, errors, handled, discarded } = mapping.stats();
      const { retries, lagMs, shards } = consumer.stats();
      const source = this.#declared.sources[index] as EventSource;
      return {
        name: this.#declared.id,
        stream: source.stream,
        group: source.consumer ?? source.id,
        state: this.#stopped.has(trigger) ? "stopped" : this.#host.isLoaded ? "running" : "held",
        calls,
        errors,
        retries,
        handled,
        discarded,
        lagMs: shards.length > 0 ? lagMs : undefined,
      };
    });
  }

  #trigger(source: EventSource, surroundings: Surroundings): Trigger {
    const { flags, target, store, sources, openShards } = surroundings;
    const { stream, consumer, from, options, definition } = source;
    const { settings, timeoutInSeconds } = this.#declared;
    const called = options.reportBatchItemFailures ? this.#host : this.#notingIgnored(source);
    try {
      return new Trigger(called, {
        target,
        // The kit reads by fan-out through the consumer that has its group's name.
        source: {
          stream,
          group: consumer ?? source.id.slice(-MAX_GROUP_LENGTH),
          from,
          mode: consumer ? "fan-out" : "polling",
          store,
        },
        mapping: { ...options, functionName: settings.name, timeoutInSeconds },
        pollers: sources.filter((other) => other.stream === stream && !other.consumer).length || 1,
        openShards: openShards.get(stream) ?? 1,
        failureFile: source.hasDestination ? this.#destination : flags.onFailure,
        say: (text) => this.#say(text),
      });
    } catch (error) {
      throw definition.error(`is refused: ${(error as Error).message.replace(/\.$/, "")}`);
    }
  }

  /** AWS passes over `batchItemFailures` in silence unless the mapping asks for them. */
  #notingIgnored({ definition }: EventSource): LambdaFunction {
    const check = (reply: unknown): unknown => {
      const failures = (reply as { batchItemFailures?: unknown } | null)?.batchItemFailures;
      if (Array.isArray(failures) && failures.length > 0) {
        this.#say(
          `The handler listed ${failures.length} in batchItemFailures, and AWS would ignore that and not retry. Add "FunctionResponseTypes: [ReportBatchItemFailures]" to ${definition.path}.`,
        );
      }
      return reply;
    };
    return {
      nextChange: () => this.#host.nextChange(),
      reserve: async () => {
        const { invoke, release } = await this.#host.reserve();
        return { invoke: (invocation) => invoke(invocation).then(check), release };
      },
    };
  }

  #say(text: string): void {
    note(text.replace(/^/gm, () => `[${this.#declared.id}] `));
  }
}
