import { STREAM_NAME } from "../../../common/src/limits.ts";
import {
  type Checks,
  checkOptions,
  either,
  matching,
  numberIn,
  oneOf,
  satisfying,
  wholeNumber,
} from "../../../common/src/options.ts";
import { formatShardId, parseShardId } from "../../../common/src/shard-id.ts";
import { MINUTE_MS } from "../../../common/src/time.ts";
import { BrokerError, INTERNAL_FAILURE, THROUGHPUT_EXCEEDED } from "./errors.ts";

/** Which calls of a service a fault strikes, and what it does. A filter left out matches all. */
export interface Fault {
  /** Such as `dynamodb`. Left out, it is `kinesis`. */
  service?: string;
  operation?: string;
  /** A name, which matches in every account and region, or an ARN. */
  stream?: string;
  /** A DynamoDB table. */
  table?: string;
  shardId?: string;
  /**
   * The type to answer with. On PutRecords, throttling and InternalFailure strike single entries.
   * So does InternalFailureException on the queue operations that take receipt handles.
   */
  error?: string;
  /** Cuts the connection: before the call is carried out, or after, in place of its reply. */
  drop?: "request" | "reply";
  /** A GetRecords reply or a fan-out event has its records, but no next position and no children. */
  omitNextPosition?: true;
  /** The type of an error that ends a fan-out subscription, in place of its next event. */
  eventError?: string;
  /** Holds the call back for this much real time, whatever the broker's clock does. */
  delayMs?: number;
  /** How many calls, entries or events are still to be struck. Unlimited if left out. */
  times?: number;
  /** The chance that each matching call, entry or event is struck. 1 if left out. */
  probability?: number;
}

/** What a call touches. */
export interface CallTarget {
  readonly stream: string | undefined;
  readonly streamArn?: string | undefined;
  readonly shardIds: readonly string[];
  readonly tables?: readonly string[];
}

export const NO_TARGET: CallTarget = { stream: undefined, shardIds: [] };

interface NamedStream {
  readonly name: string;
  readonly arn: string;
}

interface ServiceName {
  readonly name: string;
  readonly title: string;
  readonly operationNames: readonly string[];
}

export type FaultEffect = Pick<Fault, "error" | "drop"> & { delayMs: number };

/** Shorter than the time after which an idle connection is closed. */
const MAX_DELAY_MS = 4 * MINUTE_MS;
const MAX_FAULTS = 1_000;
const TAKES_RECEIPT_HANDLES = /^(Acknowledge|Restore|Update).*QueueRecords/;

const STREAM_ARN = /^arn:aws[a-z-]*:kinesis:[\w-]+:\d{12}:stream\/[\w.-]{1,128}$/;

const DEFAULT_SERVICE = "kinesis";
/** The fields that only one service has. */
const OWNERS = {
  stream: DEFAULT_SERVICE,
  shardId: DEFAULT_SERVICE,
  omitNextPosition: DEFAULT_SERVICE,
  eventError: DEFAULT_SERVICE,
  table: "dynamodb",
} as const;
const EFFECTS = ["error", "drop", "delayMs", "omitNextPosition", "eventError"] as const;

const errorType = matching("an error type, such as InternalFailure", /^[A-Z][A-Za-z]{1,127}$/);

export class Faults {
  readonly #services: readonly ServiceName[];
  readonly #random: () => number;
  /** By id, oldest first. */
  readonly #faults = new Map<number, Fault>();
  #lastId = 0;

  constructor(services: readonly ServiceName[], random: () => number) {
    this.#services = services;
    this.#random = random;
  }

  get isEmpty(): boolean {
    return this.#faults.size === 0;
  }

  add(fault: Fault): void {
    this.#check(fault);
    const index = fault.shardId === undefined ? undefined : parseShardId(fault.shardId);
    const added = { ...fault, ...(index !== undefined && { shardId: formatShardId(index) }) };
    this.#faults.set(++this.#lastId, added);
  }

  list(): Fault[] {
    return structuredClone([...this.#faults.values()]);
  }

  /** Of the faults in `list`, in the same order. */
  ids(): number[] {
    return [...this.#faults.keys()];
  }

  remove(id: number): void {
    this.#faults.delete(id);
  }

  clear(): void {
    this.#faults.clear();
  }

  /** Delays add up. Of the faults that end a call, the oldest strikes and the others wait. */
  strikeCall(service: string, operation: string, target: CallTarget): FaultEffect {
    const effect: FaultEffect = { delayMs: 0 };
    for (const [id, fault] of this.#faults) {
      if ((fault.service ?? DEFAULT_SERVICE) !== service || pageOperationsOf(fault)) continue;
      const endsCall = fault.error !== undefined || fault.drop !== undefined;
      if (endsCall && (effect.error ?? effect.drop) !== undefined) continue;
      if (strikesEntries(fault, operation) || !this.#strikes(id, operation, target)) continue;
      effect.delayMs = Math.min(effect.delayMs + (fault.delayMs ?? 0), MAX_DELAY_MS);
      effect.error ??= fault.error;
      effect.drop ??= fault.drop;
    }
    return effect;
  }

  /** The fault, if any, that fails one entry of a Kinesis call on a list of records or receipt handles. */
  strikeEntry(operation: string, stream: NamedStream, shardId?: string): Fault | undefined {
    for (const [id, fault] of this.#faults) {
      if (!strikesEntries(fault, operation)) continue;
      if (this.#strikes(id, operation, targetIn(stream, shardId))) return fault;
    }
    return undefined;
  }

  /** The fault, if any, that spoils one GetRecords reply or fan-out event. */
  strikePage(operation: string, stream: NamedStream, shardId: string): Fault | undefined {
    for (const [id, fault] of this.#faults) {
      if (!pageOperationsOf(fault)?.includes(operation)) continue;
      if (this.#strikes(id, operation, targetIn(stream, shardId))) return fault;
    }
    return undefined;
  }

  #strikes(id: number, operation: string, target: CallTarget): boolean {
    const fault = this.#faults.get(id) as Fault;
    const { stream, streamArn, shardIds, tables } = target;
    const strikes =
      (fault.operation ?? operation) === operation &&
      (fault.stream === undefined || fault.stream === stream || fault.stream === streamArn) &&
      (fault.shardId === undefined || shardIds.includes(fault.shardId)) &&
      (fault.table === undefined || tables?.includes(fault.table) === true) &&
      this.#random() < (fault.probability ?? 1);
    if (strikes && fault.times !== undefined && --fault.times === 0) this.remove(id);
    return strikes;
  }

  #check(fault: Fault): void {
    const { service: name = DEFAULT_SERVICE } = fault ?? {};
    const service = this.#services.find((each) => each.name === name);
    const checks: Checks<Fault> = {
      service: oneOf(...this.#services.map((each) => each.name)),
      operation: satisfying(`one of ${service?.title}'s operations`, (value) =>
        Boolean(service?.operationNames.includes(value as string)),
      ),
      stream: either(matching("a stream's name", STREAM_NAME), matching("its ARN", STREAM_ARN)),
      table: matching("a table name", /^[\w.-]{3,255}$/),
      shardId: satisfying(
        "a shard id",
        (value) => typeof value === "string" && parseShardId(value) !== undefined,
      ),
      error: errorType,
      eventError: errorType,
      omitNextPosition: satisfying("true", (value) => value === true),
      drop: oneOf("request", "reply"),
      delayMs: numberIn(0, MAX_DELAY_MS),
      times: wholeNumber(1),
      probability: numberIn(0, 1),
    };
    checkOptions("A fault", fault, checks, { error: BrokerError });
    for (const [field, owner] of Object.entries(OWNERS)) {
      if (fault[field as keyof Fault] === undefined || owner === name) continue;
      throw new BrokerError(`A fault with ${field} needs service: "${owner}".`);
    }
    const effects = EFFECTS.filter((effect) => fault[effect] !== undefined);
    if (effects.length === 0) {
      throw new BrokerError(`A fault needs an effect: ${EFFECTS.join(", ")}.`);
    }
    const operations = pageOperationsOf(fault);
    if (operations && effects.length > 1) {
      throw new BrokerError(`A fault cannot have both ${effects.join(" and ")}.`);
    }
    if (operations && fault.operation !== undefined && !operations.includes(fault.operation)) {
      throw new BrokerError(`A fault with ${effects[0]} strikes only ${operations.join(" and ")}.`);
    }
    if (fault.error !== undefined && fault.drop !== undefined) {
      throw new BrokerError("A fault cannot both answer with an error and drop the connection.");
    }
    if (this.#faults.size >= MAX_FAULTS) {
      throw new BrokerError(`There are already ${MAX_FAULTS} faults. Clear them first.`);
    }
  }
}

function targetIn({ name, arn }: NamedStream, shardId: string | undefined): CallTarget {
  return { stream: name, streamArn: arn, shardIds: shardId === undefined ? [] : [shardId] };
}

/** Undefined unless the fault strikes pages of records rather than calls. */
function pageOperationsOf({ omitNextPosition, eventError }: Fault): string[] | undefined {
  if (omitNextPosition) return ["GetRecords", "SubscribeToShard"];
  return eventError === undefined ? undefined : ["SubscribeToShard"];
}

function strikesEntries({ service = DEFAULT_SERVICE, error }: Fault, operation: string): boolean {
  if (service !== DEFAULT_SERVICE) return false;
  if (error === "InternalFailureException") return TAKES_RECEIPT_HANDLES.test(operation);
  return (
    operation === "PutRecords" && (error === THROUGHPUT_EXCEEDED || error === INTERNAL_FAILURE)
  );
}
