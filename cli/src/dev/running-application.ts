import { isDeepStrictEqual } from "node:util";
import { DescribeStreamConsumerCommand } from "@aws-sdk/client-kinesis";
import type { Broker, FunctionFigures } from "../../../broker/src/index.ts";
import {
  type Declarations,
  declarationsOf,
  undeclaredStream,
} from "../../../common/src/template/declarations.ts";
import { Template } from "../../../common/src/template/template.ts";
import type { Store } from "../../../consumer-kit/src/index.ts";
import { withStream } from "../client/stream.ts";
import type { ClientFlags } from "../client-flags.ts";
import { FileWatcher } from "../lambda/file-watcher.ts";
import type { HostFlags } from "../lambda/flags.ts";
import { note } from "../output.ts";
import type { ServeFlags } from "../serve/run.ts";
import type { EventSource } from "./event-source.ts";
import { type Application, applicationOf } from "./functions.ts";
import { RunningFunction } from "./running-function.ts";

interface Parts {
  readonly file: string;
  readonly flags: ServeFlags & HostFlags;
  readonly broker: Broker;
  readonly store: Store;
  /** The file for what a `DestinationConfig` would get. */
  readonly destination: string;
}

/** Runs a template's functions, and starts them again when the template is edited. */
export class RunningApplication {
  readonly #parts: Parts;
  readonly #target: ClientFlags;
  readonly #watcher = new FileWatcher();
  /** What the broker was started with. */
  readonly #declared: Declarations;
  #functions: RunningFunction[] = [];
  #reloading: Promise<void> | undefined;
  #isStopping = false;

  constructor(parts: Parts) {
    const { endpoint, region } = parts.broker.clientConfig;
    this.#parts = parts;
    this.#target = { endpoint, region };
    this.#watcher.remember([parts.file]);
    this.#declared = declarationsOf(this.#read());
  }

  /** Gives the logical ids that it runs, and a line about each function. */
  async start(): Promise<{ used: string[]; lines: string[] }> {
    const { functions, notRun } = await this.#load();
    this.#watch();
    return {
      used: [
        ...functions.flatMap(({ id, sources }) => [id, ...sources.map((one) => one.id)]),
        ...Object.keys(notRun),
      ],
      lines: [...this.#describe(notRun), ...this.#warnings()],
    };
  }

  figures(): FunctionFigures[] {
    return this.#functions.flatMap((each) => each.figures());
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#watcher.stop();
    await this.#reloading;
    await this.#stopFunctions();
  }

  #describe(notRun: Application["notRun"]): string[] {
    const lines = [
      ...this.#functions.flatMap((each) => each.describe()),
      ...Object.entries(notRun).map(([id, reason]) => `Not running ${id}: ${reason}`),
    ];
    return lines.length > 0 ? lines : ["No function of the template has a Kinesis event."];
  }

  /** Where the functions' calls would miss the streams and tables that were just declared. */
  #warnings(): string[] {
    const { flags, broker } = this.#parts;
    const hasTables = this.#declared.tables.length > 0;
    return (hasTables ? ["KINESIS", "DYNAMODB"] : ["KINESIS"]).flatMap((service) => {
      const name = `AWS_ENDPOINT_URL_${service}`;
      const own = process.env[name];
      if (own) {
        const isOurs = broker.endpoints.some((one) => portOf(one) === portOf(own));
        return isOurs ? [] : [`Functions call ${own}, not this broker, because ${name} is set.`];
      }
      return flags.realServices && service === "DYNAMODB"
        ? [`Functions use your real tables. For the local ones, set ${name}=${broker.endpoint}`]
        : [];
    });
  }

  /** Replaces the running functions, unless the template is wrong. */
  async #load(): Promise<Application> {
    const { flags, store, destination } = this.#parts;
    const application = applicationOf(this.#read(await this.#consumerArns()));
    const sources = application.functions.flatMap((declared) => declared.sources);
    const openShards = await this.#openShardsOf(sources);
    const surroundings = { flags, store, destination, sources, openShards, target: this.#target };
    const next = application.functions.map(
      (declared) => new RunningFunction(declared, surroundings),
    );
    await this.#stopFunctions();
    this.#functions = next;
    await Promise.all(next.map((each) => each.start()));
    return application;
  }

  #watch(): void {
    if (this.#isStopping) return;
    this.#watcher.watch([this.#parts.file], () => {
      this.#reloading = this.#reload()
        .catch((error) => note(`The template was not reloaded. ${error.message}`))
        .finally(() => this.#watch());
    });
  }

  async #reload(): Promise<void> {
    const { file } = this.#parts;
    const { streams, tables, names } = declarationsOf(this.#read());
    const declared = this.#declared;
    // Functions that were given its name would fail, and use up their retries.
    const added = Object.keys(names).find((id) => names[id] !== declared.names[id]);
    if (added) throw new Error(`${added} is new or renamed. Restart to declare it.`);
    if (!isDeepStrictEqual([streams, tables], [declared.streams, declared.tables])) {
      note(`The streams or tables of ${file} have changed. They are declared only at the start.`);
    }
    const { notRun } = await this.#load();
    note([`Reloaded ${file}.`, ...this.#describe(notRun)].join("\n"));
  }

  async #stopFunctions(): Promise<void> {
    await Promise.all(this.#functions.map((each) => each.stop()));
  }

  #read(known: Record<string, string> = {}): Template {
    const { file, flags } = this.#parts;
    const parameters = { ...known, ...flags.parameter };
    return new Template(file, { region: flags.region, parameters });
  }

  /** A consumer's ARN ends with the time of its registration, so the broker is asked for it. */
  async #consumerArns(): Promise<Record<string, string>> {
    const arns: Record<string, string> = {};
    for (const { id, name: ConsumerName, stream } of this.#declared.consumers) {
      const { ConsumerDescription } = await withStream(this.#target, stream, async (remote) => {
        const { StreamARN } = await remote.summary();
        return remote.connection.send(
          new DescribeStreamConsumerCommand({ StreamARN, ConsumerName }),
        );
      });
      arns[id] = arns[`${id}.ConsumerARN`] = ConsumerDescription?.ConsumerARN ?? "";
    }
    return arns;
  }

  /** Also checks that each stream exists, since it may belong to another stack. */
  async #openShardsOf(sources: readonly EventSource[]): Promise<Map<string, number>> {
    const counts = new Map(this.#declared.streams.map(({ name, shards = 1 }) => [name, shards]));
    for (const { stream, definition } of sources) {
      if (counts.has(stream)) continue;
      const summary = await withStream(this.#target, stream, (one) => one.summary()).catch(() => {
        throw undeclaredStream(definition, stream);
      });
      counts.set(stream, summary.OpenShardCount ?? 1);
    }
    return counts;
  }
}

/** One broker has several host names, such as localhost and 127.0.0.1. */
function portOf(endpoint: string): string | undefined {
  return /:(\d+)\/?$/.exec(endpoint)?.[1];
}
