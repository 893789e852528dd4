// What ListQueues and ListChannels share.
import { epochSeconds } from "../../../../../../common/src/time.ts";
import { list, required, type Structure, structure } from "../../../../wire/schema/containers.ts";
import { timestamp } from "../../../../wire/schema/scalars.ts";
import type { Stream } from "../../streams/stream.ts";
import { nextToken, pageSize, streamArn } from "./members.ts";

export const readerListing = {
  MaxResults: pageSize,
  NextToken: nextToken,
  StreamFilter: list(
    structure({ StreamARN: required(streamArn), StreamCreationTimestamp: timestamp() }),
    { min: 1, max: 10_000 },
  ),
};

export function passesFilter(
  { arn, state }: Stream,
  { StreamFilter }: Structure<typeof readerListing>,
): boolean {
  if (StreamFilter === undefined) return true;
  return StreamFilter.some(
    ({ StreamARN, StreamCreationTimestamp = state.createdAtMs }) =>
      StreamARN === arn &&
      epochSeconds(StreamCreationTimestamp) === epochSeconds(state.createdAtMs),
  );
}
