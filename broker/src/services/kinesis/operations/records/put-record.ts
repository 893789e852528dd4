import { giveBack } from "../../../../../../common/src/fast/buffer-pool.ts";
import { epochSeconds } from "../../../../../../common/src/time.ts";
import { dryRunSucceeded, invalidArgument, throughputExceeded } from "../../../../kernel/errors.ts";
import { boolean } from "../../../../wire/schema/scalars.ts";
import { Appended } from "../../../../wire/service.ts";
import { parseSequenceNumber } from "../../streams/records/sequence-numbers.ts";
import {
  append,
  route,
  singleEntry,
  spendLimits,
  writeRateExceeded,
} from "../../streams/records/writes.ts";
import type { Stream } from "../../streams/stream.ts";
import { defineOperation } from "../operation.ts";
import { recordEntry, sequenceNumber, streamReference } from "../shared/members.ts";
import { encryptionOf } from "../shared/stream-shapes.ts";
import { findStreamToWrite, writeTarget } from "./shared.ts";

const topLevel = (): string => "";

export const putRecord = defineOperation({
  name: "PutRecord",
  input: {
    ...recordEntry,
    SequenceNumberForOrdering: sequenceNumber,
    DryRun: boolean(),
    ...streamReference,
  },
  target: (input, scope) => writeTarget(scope, input, singleEntry(input)),

  handle(input, call) {
    const { usage } = call;
    const entries = singleEntry(input);
    const stream = findStreamToWrite(call, input, entries, topLevel);
    usage.stream = stream;
    const write = route(stream, entries, topLevel);
    if (input.DryRun) throw dryRunSucceeded("PutRecord");
    checkOrdering(stream, input.SequenceNumberForOrdering, write.arrivalMs);

    usage.write = write;
    spendLimits(write);
    const shard = write.shardOf(0);
    const [position] = append(stream, write);
    // Data that starts further in is a part of the request's body, which is not ours to give back.
    if (input.Data.byteOffset === 0) giveBack(input.Data);
    if (position === undefined) throw throughputExceeded(writeRateExceeded(shard));
    const SequenceNumber = shard.sequenceNumbers.of(position, write.arrivalMs);
    return new Appended({
      EncryptionType: encryptionOf(stream),
      SequenceNumber,
      ShardId: shard.id,
    });
  },
});

/** Numbers rise anyway, so AWS only checks that this one could have been issued. */
function checkOrdering(stream: Stream, after: string | undefined, nowMs: number): void {
  if (after === undefined || after === "0") return;
  const fields = parseSequenceNumber(after);
  // A shard made by quick reshards is dated ahead of the clock, and so is its starting number.
  if (fields && fields.writtenSec <= Math.max(epochSeconds(nowMs), fields.shardCreatedSec)) return;
  throw invalidArgument(
    `ExclusiveMinimumSequenceNumber ${after} used in PutRecord on stream ${stream.description} is invalid.`,
  );
}
