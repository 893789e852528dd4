import type { LoggedRequest, Refusal } from "../../../broker/src/index.ts";
import { MIB } from "../../../common/src/limits.ts";
import { SECOND_MS } from "../../../common/src/time.ts";
import { plural } from "../format.ts";
import { printable } from "../printable.ts";

export type LogLevel = "refusals" | "all" | "none";

const SUMMARY_MS = 5 * SECOND_MS;
const MAX_KINDS = 10;

export interface RequestPrinter {
  readonly onRequest: ((request: LoggedRequest) => void) | undefined;
  /** Prints what has been held back. */
  flush(): void;
}

export function requestPrinter(level: LogLevel): RequestPrinter {
  if (level === "refusals") return new RefusalPrinter();
  const onRequest = (request: LoggedRequest): void => print(request, describe(request));
  return { onRequest: level === "all" ? onRequest : undefined, flush() {} };
}

interface Repeats {
  latest: LoggedRequest;
  calls: number;
  records: number;
}

/** Prints the first refusal of each kind at once, and then one line a kind every few seconds. */
class RefusalPrinter implements RequestPrinter {
  readonly #kinds = new Map<string, Repeats>();
  #others: Repeats | undefined;
  #timer: NodeJS.Timeout | undefined;

  readonly onRequest = (request: LoggedRequest): void => {
    const { operation, stream, table, refusal } = request;
    if (refusal === undefined) return;
    this.#timer ??= setTimeout(() => this.flush(), SUMMARY_MS).unref();
    const kind = `${operation} ${stream ?? table} ${refusal.error} ${refusal.reason}`;
    let repeats = this.#kinds.get(kind);
    if (repeats === undefined && this.#kinds.size < MAX_KINDS) {
      this.#kinds.set(kind, { latest: request, calls: 0, records: 0 });
      print(request, describe(request));
      return;
    }
    repeats ??= this.#others ??= { latest: request, calls: 0, records: 0 };
    repeats.latest = request;
    repeats.calls += 1;
    repeats.records += refusal.records;
  };

  flush(): void {
    clearTimeout(this.#timer);
    for (const [kind, repeats] of this.#kinds) {
      if (repeats.calls === 0) this.#kinds.delete(kind);
      else print(repeats.latest, `${describe(repeats.latest)} [${summarise(repeats)} like this]`);
      repeats.calls = 0;
      repeats.records = 0;
    }
    const others = this.#others;
    if (others !== undefined) print(others.latest, `[${summarise(others)} of other kinds]`);
    this.#others = undefined;
    this.#timer =
      this.#kinds.size > 0 ? setTimeout(() => this.flush(), SUMMARY_MS).unref() : undefined;
  }
}

function describe(request: LoggedRequest): string {
  const { service, operation, stream, table, durationMs, records, refusal } = request;
  const call = [service !== "kinesis" && service, operation ?? "Request", stream ?? table]
    .filter(Boolean)
    .join(" ");
  if (refusal !== undefined) return `${call}: ${explain(refusal, records)}`;
  const moved = records > 0 ? `, ${plural(records, "record")}` : "";
  return `${call}: OK${moved}, ${durationMs.toFixed(1)} ms`;
}

function explain(
  { error, reason, shardId, partitionKey, records }: Refusal,
  taken: number,
): string {
  const details = [
    records + taken > 1 && records > 0 && `${records} of ${records + taken} records`,
    shardId,
    partitionKey !== undefined && `key ${JSON.stringify(partitionKey)}`,
  ].filter(Boolean);
  return `${error}${details.length > 0 ? ` (${details.join(", ")})` : ""}: ${reason}`;
}

function summarise({ calls, records }: Repeats): string {
  const refusals = plural(calls, "more refusal");
  return records > calls ? `${refusals}, of ${plural(records, "record")},` : refusals;
}

function print({ timeMs }: LoggedRequest, text: string): void {
  // Lines for a pipe that nobody reads would pile up in memory.
  if (process.stderr.writableLength > MIB) return;
  console.error("%s %s", new Date(timeMs).toISOString(), printable(text));
}
