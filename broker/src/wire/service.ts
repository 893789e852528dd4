import type { Caller } from "../kernel/caller.ts";
import type { CallTarget } from "../kernel/faults.ts";
import type { CallSummary, Failure } from "../kernel/request-log.ts";
import type { Protocol } from "./protocols/protocol.ts";
import { type Members, type Structure, structure } from "./schema/containers.ts";
import type { Output } from "./schema/output.ts";
import type { Schema } from "./schema/schema.ts";

/** What is known of a service before its code has been loaded. */
export interface ServiceName {
  /** As in a signature's credential scope, such as `kinesis`. */
  readonly signingName: string;
  /** As users write it in a fault, and read it in the log and the metrics. */
  readonly name: string;
  /** As AWS writes it, such as `DynamoDB`. */
  readonly title: string;
  readonly operationNames: readonly string[];
}

export interface ServiceModule extends ServiceName {
  /** Called once: at start if `opensAtStart`, and otherwise at the service's first call. */
  open(): Service | Promise<Service>;
  /** A service that has anything stored or declared must say so, or a reset would miss it. */
  readonly opensAtStart?: boolean;
}

export interface Service<ItsOperation extends Operation<never> = Operation<never>> {
  /** The first that accepts a request reads it. If none does, the first of all words the error. */
  readonly protocols: readonly [Protocol, ...Protocol[]];
  readonly operations: readonly ItsOperation[];
  /** `input` has passed the operation's schema. Nothing is done until the call is run. */
  call(operation: ItsOperation, input: unknown, caller: Caller, client: Client): Call;
  /** For a service that says more of an operation it lacks than its protocol does. */
  unknownOperation?(name: string | undefined): Error;
  /** Deletes all that it holds. This runs inside the one durable step that resets every service. */
  reset?(): void;
  /** Runs after that step, to make again what the broker's options declare. */
  declare?(): void;
  close?(): void;
}

export interface Client {
  readonly headers: { readonly "user-agent"?: string | undefined };
  /** Aborts when the client has gone, or the broker is closing. */
  readonly signal: AbortSignal;
}

/** A valid request, on its way to its operation. */
export interface Call {
  run(): Handled;
  /** What faults are matched against, besides the service and the operation. */
  target?(): CallTarget;
  /** Counts the ended call in the service's own meters, and says what the log should show. */
  settle?(failure: Failure | undefined, durationMs: number): CallSummary;
}

/** A reply that is pushed to the client, event by event. */
export class EventStream {
  readonly eventType: string;
  readonly events: AsyncIterable<Output>;
  /** Aborts when the stream is over, even if the client has stopped reading it. */
  readonly ended: AbortSignal;

  constructor(eventType: string, events: AsyncIterable<Output>, ended: AbortSignal) {
    this.eventType = eventType;
    this.events = events;
    this.ended = ended;
  }
}

// biome-ignore lint/suspicious/noConfusingVoidType: handlers with no output have no return statement
export type Result = Output | EventStream | void;

/** An answer that rests on what has been appended to the store, and must wait until that is durable. */
export class Appended {
  readonly answer: Output;
  /** A fault's delay, which comes after the commit. */
  readonly delayMs: number;

  constructor(answer: Output, delayMs = 0) {
    this.answer = answer;
    this.delayMs = delayMs;
  }
}

/** A handler that appends cannot be async, or the commit that is waited for might be a later one. */
export type Handled = Result | Appended | Promise<Result>;

export interface Operation<Context, Input = unknown> {
  readonly name: string;
  readonly input: Schema<Input>;
  /** Set where AWS takes the call without a signature. */
  readonly isAnonymous?: boolean;
  handle(input: Input, context: Context): Handled;
}

export type Definition<Context, M extends Members> = Omit<
  Operation<Context, Structure<M>>,
  "input"
> & { readonly input: M };

/** Returns a service's own `defineOperation`, which infers a handler's input from its members. */
export function operationDefiner<Context>(): <M extends Members>(
  definition: Definition<Context, M>,
) => Operation<Context> {
  return (definition) => ({ ...definition, input: structure(definition.input) });
}
