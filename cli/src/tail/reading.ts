import { isRetryable } from "../../../common/src/client/errors.ts";
import type { ConsumerRecord, StartingPoint } from "../../../consumer-kit/src/index.ts";
import { note } from "../output.ts";

const WARNING_INTERVAL_MS = 30_000;

/** What to read of a stream or of one shard, and what to do with it. */
export interface Reading {
  readonly from: StartingPoint;
  /** Records that arrived later are left out. May be infinite. */
  readonly toMs: number;
  /** Whether to wait for more at the newest record, if it is not yet `toMs`. */
  readonly follow: boolean;
  /** Reading waits for it, so a slow reader of a pipe holds back the reading of the stream. */
  onRecords(records: readonly ConsumerRecord[]): Promise<void>;
  readonly signal: AbortSignal;
}

/** Prints only a few, since an outage fails every shard's calls many times a second. */
export function warningPrinter(): (warning: { message: string; cause?: unknown }) => void {
  let quietUntilMs = 0;
  return ({ message, cause }) => {
    if (performance.now() < quietUntilMs) return;
    quietUntilMs = performance.now() + WARNING_INTERVAL_MS;
    note(`Warning: ${message}.${isRetryable(cause) ? " Still trying." : ""}`);
  };
}
