import type { ConsumerRecord } from "../record.ts";

/** How many records come before the first that the reply calls failed. Throws if it is malformed. */
export function countSucceeded(reply: unknown, records: readonly ConsumerRecord[]): number {
  // Such as JSON that was encoded twice, or that has Python's NaN in it.
  if (typeof reply === "string" && reply.includes("itemIdentifier")) {
    throw new Error("The reply lists failed items, but is text and not a JSON object");
  }
  const failures = (reply as { batchItemFailures?: unknown } | undefined)?.batchItemFailures ?? [];
  if (!Array.isArray(failures)) throw new Error("batchItemFailures is not an array");
  if (failures.length === 0) return records.length;
  const failed = new Set(failures.map((failure) => failure?.itemIdentifier));
  const sent = new Set(records.map(({ sequenceNumber }) => sequenceNumber));
  for (const identifier of failed) {
    if (!sent.has(identifier)) {
      throw new Error(
        `batchItemFailures has the itemIdentifier ${JSON.stringify(identifier)}, which is not a sequence number of the batch`,
      );
    }
  }
  return records.findIndex(({ sequenceNumber }) => failed.has(sequenceNumber));
}
