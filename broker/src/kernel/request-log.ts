import { getOrInsert } from "../../../common/src/maps.ts";
import type { Runtime } from "../../../common/src/runtime.ts";
import { DEFAULT_ACCOUNT_ID, type Owner } from "./caller.ts";
import type { Clock } from "./clock.ts";
import { INJECTED, ServiceError } from "./errors.ts";
import type { LoggedRequest, Refusal } from "./logged-request.ts";
import { RecentRefusals } from "./recent-refusals.ts";

export type Failure = Pick<ServiceError, "type" | "message" | "status">;

/** What a service knows of a call, beyond how it ended. */
export interface CallSummary {
  /** Of the stream's owner, who need not be the caller. */
  readonly accountId?: string | undefined;
  readonly refusedKeys?: readonly string[] | undefined;
  readonly stream?: string | undefined;
  readonly table?: string | undefined;
  /** Written or read. */
  readonly records?: number;
  /** Where the service has more to say than the error does, or refused only a part of the call. */
  readonly refusal?: Refusal | undefined;
}

export interface EndedCall {
  readonly service?: string | undefined;
  readonly operation?: string | undefined;
  readonly caller?: Owner | undefined;
  readonly durationMs?: number;
  readonly failure?: Failure | undefined;
  readonly summary?: CallSummary | undefined;
}

export interface CallCount {
  readonly service: string | undefined;
  readonly operation: string | undefined;
  readonly status: number;
  count: number;
}

export const CONNECTION_DROPPED = new ServiceError(
  "ConnectionDropped",
  "A Millrace fault cut the connection.",
  0,
);

const UNKNOWN_ACCOUNT = `No client has called as the account in that ARN. An access key of 12 digits acts as that account, and any other key as ${DEFAULT_ACCOUNT_ID}.`;

/** AWS sends these with no message. */
const UNSPOKEN_REASONS: Record<string, string> = {
  UnknownOperationException: "The request names no operation that its service has.",
  SerializationException: "The body is not a JSON or CBOR object.",
  InternalFailure: "The broker failed, and has reported why.",
};

/** A validation message can list hundreds of entries. */
const MAX_REASON_LENGTH = 500;

/** Where every call ends up: in the counts, among the recent refusals, and with the listener. */
export class RequestLog {
  readonly refusals = new RecentRefusals();
  /** By operation. Few services and statuses share one, so a list is the quickest to search. */
  readonly #counts = new Map<string | undefined, CallCount[]>();
  readonly #clock: Clock;
  readonly #report: Runtime["report"];
  readonly #listener: ((request: LoggedRequest) => void) | undefined;

  constructor(
    clock: Clock,
    report: Runtime["report"],
    listener?: (request: LoggedRequest) => void,
  ) {
    this.#clock = clock;
    this.#report = report;
    this.#listener = listener;
  }

  counts(): CallCount[] {
    return [...this.#counts.values()].flat();
  }

  record({ service, operation, caller, durationMs = 0, failure, summary }: EndedCall): void {
    const status = failure?.status ?? 200;
    this.#countOf(service, operation, status).count += 1;

    const refusal = summary?.refusal ?? refusalOf(failure);
    if (refusal === undefined && this.#listener === undefined) return;
    const request: LoggedRequest = {
      timeMs: this.#clock.nowMs(),
      service,
      operation,
      accountId: summary?.accountId ?? caller?.accountId,
      region: caller?.region,
      stream: summary?.stream,
      table: summary?.table,
      status,
      durationMs,
      records: summary?.records ?? 0,
      refusal,
    };
    if (refusal !== undefined) this.refusals.add(request, refusal, summary?.refusedKeys);
    try {
      this.#listener?.(request);
    } catch (error) {
      this.#report(error);
    }
  }

  #countOf(service: string | undefined, operation: string | undefined, status: number): CallCount {
    const counts = getOrInsert(this.#counts, operation, (): CallCount[] => []);
    for (const each of counts) if (each.status === status && each.service === service) return each;
    const first = { service, operation, status, count: 0 };
    counts.push(first);
    return first;
  }
}

export function refusalOf(failure: Failure | undefined, records = 0): Refusal | undefined {
  if (failure === undefined || failure.type === "DryRunOperationException") return undefined;
  const { type, message } = failure;
  const isUnknownAccount = type === "UnrecognizedClientException" && message !== INJECTED;
  const reason = isUnknownAccount ? UNKNOWN_ACCOUNT : message || UNSPOKEN_REASONS[type] || type;
  return { error: type, reason: shorten(reason), records };
}

function shorten(text: string): string {
  if (text.length <= MAX_REASON_LENGTH) return text;
  // A slice would keep the whole text alive.
  return structuredClone(`${text.slice(0, MAX_REASON_LENGTH)}…`);
}
