/**
 * The stored format: each entry is a JSON object with a `format` number. Format 1 had the origin,
 * workers and leases, each with fewer members, and is read as it is.
 */
import { DamagedEntryError, NewerFormatError } from "../errors.ts";
import type { Checkpoint } from "../record.ts";
import type { StoreEntry } from "../stores/store.ts";

export const FORMAT = 2;

/** Where reading begins. Times in entries are by the clock of Kinesis, unless they say otherwise. */
export interface Start {
  /** Rises with each rewind and each new stream of the same name, voiding earlier progress. */
  readonly generation: number;
  /** A record that arrived after this and expired unread is a gap. */
  readonly owedSinceMs: number;
  /** The stream's retention when the start was fixed. */
  readonly retentionMs?: number | undefined;
  /** The first arrival time to deliver. Absent for the trim horizon. */
  readonly startAtMs?: number | undefined;
  /** By shard, the last record that arrived at `startAtMs` and yet before the start was fixed. */
  readonly startAfter?: Readonly<Record<string, string>> | undefined;
  /** The first record to deliver, in the start of a single shard. */
  readonly sequenceNumber?: string | undefined;
}

/** The start of the whole group. */
export interface Origin extends Start {
  readonly streamCreatedAtMs: number;
  /** Shards that have since been rewound on their own. */
  readonly shardStarts?: Readonly<Record<string, Start>> | undefined;
  /** The group began under format 1, which kept all its leases in one partition. */
  readonly beganInFormat1?: boolean | undefined;
}

/** A worker is alive while it keeps rewriting its entry, and its leases last as long. */
export interface WorkerState {
  readonly leaseMs: number;
  /** Counts its heartbeats. The entry's version would start again after an eviction. */
  readonly beat?: number;
  /** By its own wall clock. Only ever shown. */
  readonly beatAtMs?: number;
  /** It is stopping, and wants no share of the shards. */
  readonly leaving: boolean;
  /** It cannot read the stream, so others should. */
  readonly blind?: boolean;
  /** The shards that it holds or is about to take. A lease on any other is void. */
  readonly claims?: ShardNumbers;
  /** Shards of its share that it has found finished, under this latest generation. */
  readonly finished?: { readonly generation: number; readonly shards: ShardNumbers };
}

/** The numbers in shard ids, which take a fifth of the space. */
export type ShardNumbers = readonly number[];

/** The shards that the leader wants a worker to read. */
export interface ShareState {
  readonly shards: ShardNumbers;
}

/** The leader rewrites this at each look, and another worker takes over when it does not. */
export interface LeaderState {
  /** Absent once the leader has stopped. */
  readonly workerId?: string | undefined;
  /** By its own wall clock. */
  readonly writtenAtMs: number;
  /** It cannot list the shards, so another should lead. */
  readonly cutOff?: boolean;
  readonly silences: readonly Silence[];
}

/** A worker's heartbeat has been watched for so long, and has not moved. */
export interface Silence {
  readonly workerId: string;
  readonly beat: number;
  readonly forMs: number;
}

/** A place in a shard, and what is known of the stretch that follows it. */
export interface Position {
  readonly checkpoint?: Checkpoint | undefined;
  /** When the checkpoint's record arrived. */
  readonly arrivalTimeMs?: number | undefined;
  /** A read found no record after the checkpoint, up to this time. */
  readonly quietUntilMs?: number | undefined;
  /** Fan-out's own mark for such a place. */
  readonly continuation?: string | undefined;
}

/**
 * No record that is owed and arrived before this time follows the position. Unlike `doneThroughMs`,
 * it rests on records and on reads of the tip, never on how far behind an empty page says it is.
 */
export function readThroughMs(
  start: Start,
  { arrivalTimeMs = 0, quietUntilMs = 0 }: Position,
): number {
  return Math.max(start.owedSinceMs, arrivalTimeMs, quietUntilMs);
}

export interface Progress extends Position {
  readonly generation: number;
  /** By the wall clock of the worker that saved it. Only ever shown. */
  readonly checkpointedAtMs?: number | undefined;
  /** Every record that arrived before this is done, or was reported as a gap. It never falls. */
  readonly doneThroughMs: number;
  /** The shortest retention that the stream has been seen to have since `doneThroughMs` moved. */
  readonly retentionMs?: number | undefined;
  readonly doneAhead?: DoneAheadState | undefined;
  readonly finished?: boolean | undefined;
}

/** Records beyond the checkpoint that are done. */
export interface DoneAheadState {
  readonly lastSequenceNumber: string;
  readonly digests: readonly string[];
}

export interface LeaseState extends Progress {
  readonly owner?: string | undefined;
  /** Rises each time the shard is taken. */
  readonly epoch: number;
}

export interface Stored<State> {
  readonly version: number;
  readonly format: number;
  readonly state: State;
}

/** Says whether a parsed entry has what its readers rely on. It may also throw. */
type Validator<State> = (state: State) => boolean;

const areNumbers = (...values: unknown[]): boolean => values.every(Number.isFinite);
const isDecimal = (text = "0"): boolean => /^\d+$/.test(text);

const isStart: Validator<Start> = ({ generation, owedSinceMs, startAtMs = 0, sequenceNumber }) =>
  areNumbers(generation, owedSinceMs, startAtMs) && isDecimal(sequenceNumber);

export const isOrigin: Validator<Origin> = (origin) =>
  areNumbers(origin.streamCreatedAtMs) &&
  [origin, ...Object.values(origin.shardStarts ?? {})].every(isStart);

export const isWorker: Validator<WorkerState> = ({ leaseMs, claims = [], finished }) =>
  areNumbers(leaseMs, ...claims, ...(finished?.shards ?? []));

export const isShare: Validator<ShareState> = ({ shards }) => areNumbers(...shards);

export const isLeader: Validator<LeaderState> = ({ writtenAtMs, silences }) =>
  areNumbers(writtenAtMs, ...silences.map(({ forMs }) => forMs));

export const isLease: Validator<LeaseState> = (lease) => {
  const { generation, epoch, doneThroughMs, checkpoint, quietUntilMs = 0, doneAhead } = lease;
  return (
    areNumbers(generation, epoch, doneThroughMs, quietUntilMs) &&
    areNumbers(checkpoint?.subSequenceNumber ?? 0) &&
    (checkpoint === undefined || isDecimal(`${checkpoint.sequenceNumber}`)) &&
    isDecimal(doneAhead?.lastSequenceNumber)
  );
};

export function serialize(state: object): string {
  return JSON.stringify({ format: FORMAT, ...state });
}

export function parse<State>(
  { key, version, value }: StoreEntry,
  isValid: Validator<State>,
): Stored<State> {
  const subject = `The checkpoint store's entry "${key}"`;
  try {
    const { format, ...state } = JSON.parse(value);
    if (format > FORMAT) throw new NewerFormatError(subject, format, FORMAT);
    if (!(format >= 1 && isValid(state))) throw new Error("a member is missing or invalid");
    return { version, format, state };
  } catch (cause) {
    throw cause instanceof NewerFormatError ? cause : new DamagedEntryError(subject, cause);
  }
}
