import { pause } from "../../../../../../../common/src/runtime.ts";
import { injected } from "../../../../../kernel/errors.ts";
import {
  list,
  type Members,
  required,
  type Structure,
  structure,
} from "../../../../../wire/schema/containers.ts";
import type { Output } from "../../../../../wire/schema/output.ts";
import { string } from "../../../../../wire/schema/scalars.ts";
import { findServingQueue } from "../../../accounts/resource-lookup.ts";
import type { EntryFailure, Receipts } from "../../../readers/queues/receipts.ts";
import type { Subqueue } from "../../../readers/queues/subqueues.ts";
import { defineOperation, type Operation } from "../../operation.ts";
import { queueReference, RECORDS_PER_CALL } from "./members.ts";

const receiptEntry = { ReceiptHandle: required(string({ min: 1, max: 1_024 })) };

type ReceiptEntry = Structure<typeof receiptEntry>;

/** An operation on a list of receipt handles, with a result for each. */
export function defineReceiptBatch<M extends Members>(definition: {
  readonly name: string;
  readonly subqueue: Subqueue;
  /** What an entry holds besides its handle. */
  readonly entry?: M;
  apply(receipts: Receipts, entry: ReceiptEntry & Structure<M>): EntryFailure;
}): Operation {
  const { name, subqueue, apply } = definition;
  const entry = structure({ ...receiptEntry, ...definition.entry });
  return defineOperation({
    name,
    input: { ...queueReference, Entries: required(list(entry, RECORDS_PER_CALL)) },

    async handle({ QueueARN, Entries }, call) {
      const queue = findServingQueue(call, QueueARN);
      const entries = Entries as (ReceiptEntry & Structure<M>)[];
      const struck = entries.map(() => call.faults.strikeEntry(name, queue.stream));
      const failures = await queue.withReceipts(subqueue, (receipts) =>
        entries.map((each, index) => {
          const error = struck[index]?.error;
          return error === undefined ? apply(receipts, each) : injected(error);
        }),
      );
      call.usage.entries = failures;
      const delayMs = Math.max(...struck.map((fault) => fault?.delayMs ?? 0));
      if (delayMs > 0) await pause(queue.environment.runtime, delayMs);

      const Failed: Output[] = [];
      const Successful: Output[] = [];
      entries.forEach(({ ReceiptHandle }, index) => {
        const failure = failures[index];
        if (failure === undefined) Successful.push({ ReceiptHandle });
        else Failed.push({ ErrorCode: failure.type, ErrorMessage: failure.message, ReceiptHandle });
      });
      return { Failed, Successful };
    },
  });
}
