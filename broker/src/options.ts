import { totalmem } from "node:os";
import { MIB, STREAM_NAME } from "../../common/src/limits.ts";
import {
  anyObject,
  type Checks,
  callback,
  checkOptions,
  checkValue,
  either,
  flag,
  listOf,
  matching,
  members,
  recordOf,
  required,
  satisfying,
  text,
  wholeNumber,
} from "../../common/src/options.ts";
import { KEY, RECORD_CHECKS } from "./admin/put-records.ts";
import { BrokerError, ServiceError } from "./kernel/errors.ts";
import type { FunctionFigures } from "./kernel/function-figures.ts";
import type { LoggedRequest } from "./kernel/logged-request.ts";
import type { DeclaredTable } from "./services/dynamodb/declared-table.ts";
import type { Delays } from "./services/kinesis/behaviour.ts";
import type { DeclaredStream, SeedRecord } from "./services/kinesis/declared-stream.ts";

export interface BrokerOptions {
  /** Names with their shard counts, or a list. A stream that is already stored is left as it is. */
  streams?: Record<string, number> | DeclaredStream[];
  /** By the name of a declared stream: what it holds when new, and again after every reset. */
  records?: Record<string, SeedRecord[]>;
  /** The path of a CloudFormation or SAM template, whose streams, consumers and tables are declared. */
  template?: string;
  /** For the template's parameters, and for values in it that only a real account could give. */
  parameters?: Record<string, string | number | boolean>;
  /** DynamoDB tables, each as CreateTable takes it. One that is already stored is left as it is. */
  tables?: DeclaredTable[];
  /** One port or several. Default: any free port. */
  port?: number | number[];
  /** Default: localhost, which is both 127.0.0.1 and ::1. */
  host?: string;
  /** The folder to store in. Default: none, so that everything is in memory. */
  dataDir?: string;
  /**
   * Where channels deliver, a subfolder for each bucket. Default: `buckets` in the data folder, or
   * without one a temporary folder that goes when the broker closes.
   */
  bucketsDir?: string;
  /** Whether shards have AWS's rate limits. Default: true. */
  throttle?: boolean;
  /** AWS's delays, control-plane rates, daily quotas and empty pages. Default: false. */
  realistic?: boolean;
  /** How long streams stay CREATING, UPDATING and DELETING, in place of what `realistic` sets. */
  delays?: Partial<Delays>;
  /** Open provisioned shards per account and region. Default: AWS's for the region. */
  shardLimit?: number;
  /** Of the declared streams and tables, and of `clientConfig`. Every other region is served too. */
  region?: string;
  /** Web origins, other than loopback, whose pages may call the broker. */
  allowOrigins?: string[];
  /** Where an in-memory broker refuses more records. Default: half the memory, up to 4,096. */
  memoryLimitMiB?: number;
  /** Your own certificate and key, in PEM. Default: a pair made for this installation. */
  tls?: { cert: string; key: string };
  /** Makes fault probabilities and realistic empty pages repeatable. */
  seed?: number;
  /** Hears of failures that no client caused, such as a full disk. Default: print them. */
  onError?: (error: unknown) => void;
  /** Hears how far the upgrade of an older data folder has come. Default: print it. */
  onProgress?: (message: string) => void;
  /** Hears of every call, with the reason if it was refused. Default: nothing is logged. */
  onRequest?: (request: LoggedRequest) => void;
  /** @internal How `millrace dev` shows its functions in the console. */
  functions?: () => FunctionFigures[];
}

type Optional =
  | "records"
  | "template"
  | "parameters"
  | "functions"
  | "dataDir"
  | "bucketsDir"
  | "tls"
  | "seed"
  | "onRequest"
  | "shardLimit";

export type Settings = Required<Omit<BrokerOptions, Optional | "streams" | "port">> &
  Pick<BrokerOptions, Optional> & { streams: DeclaredStream[]; ports: number[] };

const REGION = matching("a region, such as us-east-1", /^[\w-]{1,64}$/);
const PORT = wholeNumber(0, 65_535);
const NAME = matching("up to 128 letters, digits, dots, hyphens or underscores", STREAM_NAME);

const CHECKS: Checks<BrokerOptions> = {
  streams: either(
    listOf(
      members<DeclaredStream>({
        name: required(NAME),
        shards: wholeNumber(1),
        region: REGION,
        retentionHours: wholeNumber(24, 8_760),
        maxRecordSizeKiB: wholeNumber(1_024, 10_240),
        tags: recordOf(matching("a string", /^/)),
        consumers: listOf(NAME),
      }),
    ),
    recordOf(wholeNumber(1)),
  ),
  records: recordOf(listOf(members<SeedRecord>({ partitionKey: required(KEY), ...RECORD_CHECKS }))),
  template: text,
  parameters: recordOf(satisfying("text or a number", (value) => !(value instanceof Object))),
  tables: listOf(anyObject),
  port: either(PORT, listOf(PORT)),
  host: text,
  dataDir: text,
  bucketsDir: text,
  throttle: flag,
  realistic: flag,
  delays: members<Delays>({
    createMs: wholeNumber(0),
    updateMs: wholeNumber(0),
    deleteMs: wholeNumber(0),
  }),
  shardLimit: wholeNumber(0),
  region: REGION,
  allowOrigins: listOf(text),
  memoryLimitMiB: wholeNumber(1),
  tls: anyObject,
  seed: satisfying("a number", Number.isFinite),
  onError: callback,
  onProgress: callback,
  onRequest: callback,
  functions: callback,
};

export function settingsFrom(options: BrokerOptions): Settings {
  checkOptions("The broker", options, CHECKS, { error: BrokerError });
  const {
    streams = [],
    tables = [],
    port = 0,
    host = "localhost",
    throttle = true,
    realistic = false,
    delays = {},
    region = "us-east-1",
    allowOrigins = [],
    memoryLimitMiB = Math.min(4_096, Math.floor(usableMemoryBytes() / 2 / MIB)),
    onError = printError,
    onProgress = (message) => console.error("millrace:", message),
  } = options;

  const ports = [port].flat();
  if (ports.length === 0) throw new BrokerError("The broker needs at least one port.");
  if (options.parameters && !options.template) throw new BrokerError("Parameters need a template.");
  const declared: DeclaredStream[] = Array.isArray(streams)
    ? streams
    : Object.entries(streams).map(([name, shards]) => ({ name, shards }));
  const shardCount = wholeNumber(1, options.shardLimit ?? 20_000);
  for (const { name, shards } of declared) {
    checkValue("A stream's name", name, NAME, BrokerError);
    checkValue(`The shard count of ${name}`, shards, shardCount, BrokerError);
  }
  return {
    ...options,
    streams: declared,
    tables,
    ports,
    host,
    throttle,
    realistic,
    delays,
    region,
    allowOrigins,
    memoryLimitMiB,
    onError,
    onProgress,
  };
}

/** In a container, the machine's memory can be far more than the process is allowed. */
function usableMemoryBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

function printError(error: unknown): void {
  const isExplained = error instanceof BrokerError || error instanceof ServiceError;
  console.error("millrace:", isExplained ? error.message : error);
}
