import type { Fault } from "../../kernel/faults.ts";
import type { FunctionFigures } from "../../kernel/function-figures.ts";
import type { RefusalGroup } from "../../kernel/recent-refusals.ts";
import type { TableSummary } from "../../services/dynamodb/table-summary.ts";
import type { ChannelFigures } from "../../services/kinesis/readers/channels/writer.ts";
import type { QueueFigures } from "../../services/kinesis/readers/queues/deliveries.ts";

// What the broker and the console's page say to each other. Both ship in one package, so this can
// change freely.

export const CONSOLE_PATH = "/_millrace/console";
export const FEED_PATH = `${CONSOLE_PATH}/feed`;

/** Asks for one more frame. A page that stops asking is sent nothing. */
export interface FrameRequest {
  /** The ARN of the stream to have in detail. */
  readonly watch?: string | undefined;
}

/** Running totals. The page works out rates, so a frame that it misses loses nothing. */
export type Totals = [
  writtenRecords: number,
  writtenBytes: number,
  throttledRecords: number,
  throttledBytes: number,
  reads: number,
  readBytes: number,
  throttledReads: number,
];

export interface Frame {
  /** Real time, from no particular moment. */
  readonly elapsedMs: number;
  readonly clock: { readonly nowMs: number; readonly isFrozen: boolean };
  /** Only in a connection's first frame. */
  readonly broker: BrokerFacts | undefined;
  readonly faults: (Fault & { readonly id: number })[];
  readonly functions: FunctionFigures[];
  /** Only when they have changed. */
  readonly refusals: RefusalGroup[] | undefined;
  readonly streams: StreamSummary[];
  readonly tables: TableSummary[];
  readonly watched: StreamDetail | undefined;
}

export interface BrokerFacts {
  readonly accountId: string;
  readonly region: string;
  readonly throttles: boolean;
  /** Kinesis first. */
  readonly services: ServiceFacts[];
}

export interface ServiceFacts {
  readonly name: string;
  readonly title: string;
  readonly operations: string[];
}

export interface StreamSummary {
  readonly serial: number;
  readonly arn: string;
  readonly name: string;
  readonly accountId: string;
  readonly region: string;
  readonly status: string;
  readonly isOnDemand: boolean;
  readonly needsKeys: boolean;
  readonly retentionHours: number;
  readonly openShards: number;
  readonly totals: Totals;
}

export interface StreamDetail {
  readonly serial: number;
  /** In index order, and only when it has changed. */
  readonly layout: ShardLayout[] | undefined;
  /** In the order of the layout. */
  readonly totals: Totals[];
  readonly lagsMs: (number | null)[];
  readonly readers: Reader[];
  readonly hotKeys: HotKey[];
  readonly queues: QueueSummary[];
  readonly channel: ChannelSummary | undefined;
}

export interface QueueSummary extends QueueFigures {
  readonly name: string;
  readonly status: string;
}

export interface ChannelSummary extends ChannelFigures {
  readonly name: string;
  readonly status: string;
  readonly bucketArn: string;
  readonly freshnessSec: number;
}

export interface ShardLayout {
  readonly index: number;
  readonly startingHashKey: string;
  readonly endingHashKey: string;
  readonly parents: readonly number[];
  readonly isOpen: boolean;
}

/** An application that reads a stream. A figure that is not known is left out. */
export interface Reader {
  readonly kind: "group" | "KCL" | "fan-out" | "polling" | "queue" | "function";
  readonly name: string;
  readonly note?: string | undefined;
  /** The records that it has yet to read or, if it has checkpoints, to finish. */
  readonly unread?: number | undefined;
  /** The age of the oldest of those. */
  readonly lagMs?: number | undefined;
}

/** Rates are of what was offered, throttled or not. */
export interface HotKey {
  readonly partitionKey: string;
  readonly shardIndex: number;
  readonly recordsPerSecond: number;
  readonly bytesPerSecond: number;
  readonly isEstimate: boolean;
}

/** A record's place in the order in which the whole stream was written. */
export type Mark = readonly [arrivalMs: number, order: number, position: number];

/** A record must match all that is given. Both times are included. */
export interface Search {
  readonly key?: string | undefined;
  readonly text?: string | undefined;
  readonly fromMs?: number | undefined;
  readonly toMs?: number | undefined;
}

export interface PageCall {
  readonly accountId: string;
  readonly region: string;
  readonly service: "kinesis" | "dynamodb";
  readonly operation: string;
  readonly input: object;
}

export interface RecordPage {
  /** The newest first. */
  readonly records: ShownRecord[];
  /** The positions that the shard holds, the end excluded. Only for a page of one shard. */
  readonly span?: { readonly start: number; readonly end: number } | undefined;
  /** For a search: how many records it looked through, and where it goes on if there are more. */
  readonly scanned?: number;
  readonly next?: Mark | undefined;
}

export interface ShownRecord {
  readonly shardIndex: number;
  readonly position: number;
  readonly sequenceNumber: string;
  readonly arrivalMs: number;
  readonly sizeBytes: number;
  /** How many records it packs, if it is an aggregate. */
  readonly packs: number | undefined;
  /** Why it is shown as it is, although it starts like an aggregate. */
  readonly damage: string | undefined;
  /** The record itself, or what it packs. A page has only the first few. */
  readonly parts: RecordPart[];
  /** The bytes of an opened record, if they are not those of its one part. */
  readonly stored: Uint8Array | undefined;
}

export interface RecordPart {
  readonly partitionKey: string | undefined;
  readonly sizeBytes: number;
  /** A page has only the start of it. */
  readonly data: Uint8Array;
  /** The data and its size are then as unpacked. */
  readonly isGzip: boolean;
  readonly isJson: boolean;
}
