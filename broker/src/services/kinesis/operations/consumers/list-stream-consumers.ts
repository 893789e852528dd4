import { required } from "../../../../wire/schema/containers.ts";
import { timestamp } from "../../../../wire/schema/scalars.ts";
import { findStreamCreatedAt } from "../../accounts/stream-lookup.ts";
import { Consumer } from "../../readers/consumers/consumer.ts";
import { defineOperation } from "../operation.ts";
import { nextToken, pageSize, streamArn, streamId } from "../shared/members.ts";
import { pageByName } from "../shared/paging.ts";
import { consumerSummary } from "./shared.ts";

export const listStreamConsumers = defineOperation({
  name: "ListStreamConsumers",
  rate: { perSecond: 5, perStream: true },
  input: {
    NextToken: nextToken,
    MaxResults: pageSize,
    StreamCreationTimestamp: timestamp(),
    StreamId: streamId,
    StreamARN: required(streamArn),
  },

  handle(input, call) {
    const stream = findStreamCreatedAt(call, input);
    const page = pageByName(`consumers/${stream.serial}`, stream, stream.attached(Consumer), input);
    return { Consumers: page.items.map(consumerSummary), NextToken: page.NextToken };
  },
});
