import type {
  ClockControl,
  NewRecord,
  PutResult,
  StreamRecord,
  WaitedFor,
  WaitOptions,
} from "./admin/control-types.ts";
import type { Fault } from "./kernel/faults.ts";

/** All that a `KinesisClient` or a kit needs to reach the broker, and nothing else. */
export interface ClientConfig {
  endpoint: string;
  region: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
}

export interface FaultControl {
  add(fault: Fault): void;
  /** The faults that can still strike. */
  list(): Fault[];
  clear(): void;
}

/** What was made of a template. Both are by logical id. */
export interface TemplateSummary {
  /** Of its streams, stream consumers and tables. */
  readonly names: Readonly<Record<string, string>>;
  /** The type of each other resource, and what is left out of a table, as in `Totals.StreamSpecification`. */
  readonly skipped: Readonly<Record<string, string>>;
}

export interface Broker extends AsyncDisposable {
  /** Of the first port. The same port also speaks TLS. */
  readonly endpoint: string;
  /** One for each port. */
  readonly endpoints: readonly string[];
  readonly port: number;
  readonly clientConfig: ClientConfig;
  /** What the start found that you should know, such as a declared stream that is stored otherwise. */
  readonly notices: readonly string[];
  /** Set if the broker was given a template. */
  readonly template: TemplateSummary | undefined;
  readonly clock: ClockControl;
  readonly faults: FaultControl;
  /** Where channels deliver, a subfolder for each bucket. It is made at the first delivery. */
  readonly bucketsDir: string;
  /** Resolves once channels have written all that is due. Rejects if one of them cannot. */
  delivered(): Promise<void>;
  /**
   * Returns to the state at start: the declared streams, empty, no faults and the system's time.
   * Given a stream, empties that one and leaves all else.
   */
  reset(scope?: { stream?: string }): Promise<void>;
  /** Writes all of the records or none, in order. It spends no limits, and no fault strikes it. */
  put(stream: string, records: readonly NewRecord[]): Promise<PutResult[]>;
  /**
   * The stream's records in order of arrival, with aggregates unpacked. Reading them does not
   * count against the shards' limits.
   */
  records(stream: string): Promise<StreamRecord[]>;
  /** The same, once there are at least so many, or once one satisfies the predicate. */
  waitForRecords(
    stream: string,
    waitedFor: WaitedFor,
    options?: WaitOptions,
  ): Promise<StreamRecord[]>;
  /** The TLS certificate in PEM, for a client's trust store. */
  certificate(): Promise<string>;
  /** Answers the writes that it has taken, then cuts every connection. */
  close(): Promise<void>;
}
