import { dryRunSucceeded, injected, resourceInUse } from "../../../../kernel/errors.ts";
import type { Faults } from "../../../../kernel/faults.ts";
import { required, structure } from "../../../../wire/schema/containers.ts";
import type { Output } from "../../../../wire/schema/output.ts";
import { boolean, oneOf, timestamp } from "../../../../wire/schema/scalars.ts";
import { EventStream } from "../../../../wire/service.ts";
import { findConsumerToSubscribe } from "../../accounts/resource-lookup.ts";
import type { Consumer } from "../../readers/consumers/consumer.ts";
import type { Subscription } from "../../readers/consumers/subscription.ts";
import { resolvePosition, STARTING_POSITION_TYPES } from "../../streams/records/positions.ts";
import { defineOperation } from "../operation.ts";
import { name, sequenceNumber, streamId } from "../shared/members.ts";
import { recordList } from "../shared/record-list.ts";
import { childShards } from "../shared/stream-shapes.ts";
import { consumerArn } from "./shared.ts";

export const subscribeToShard = defineOperation({
  name: "SubscribeToShard",
  input: {
    ConsumerARN: required(consumerArn),
    ShardId: required(name),
    StartingPosition: required(
      structure({
        Type: required(oneOf(STARTING_POSITION_TYPES)),
        SequenceNumber: sequenceNumber,
        Timestamp: timestamp(),
      }),
    ),
    DryRun: boolean(),
    StreamId: streamId,
  },

  handle({ ConsumerARN, ShardId, StartingPosition, DryRun }, call) {
    const { faults, signal } = call;
    const consumer = findConsumerToSubscribe(call, ConsumerARN);
    const { stream, state } = consumer;
    if (state.status !== "ACTIVE") {
      throw resourceInUse(
        `Consumer ${consumer.name} with creation timestamp ${state.createdAtSec} under stream: ${stream.name} , account ${stream.state.accountId} is not in ACTIVE status.`,
      );
    }
    const shard = stream.shards.require(ShardId);
    if (DryRun) throw dryRunSucceeded("SubscribeToShard");

    const subscription = consumer.subscribe(shard, resolvePosition(shard, StartingPosition));
    if (signal.aborted) subscription.end();
    signal.addEventListener("abort", () => subscription.end());
    const events = eventsOf(subscription, consumer, faults);
    return new EventStream("SubscribeToShardEvent", events, subscription.ended);
  },
});

async function* eventsOf(
  subscription: Subscription,
  consumer: Consumer,
  faults: Faults,
): AsyncGenerator<Output> {
  const { stream } = consumer;
  for await (const { page, continuation } of subscription.events()) {
    const fault = faults.strikePage("SubscribeToShard", stream, page.shard.id);
    if (fault?.eventError !== undefined) throw injected(fault.eventError);
    for (const attachment of stream.attachments) attachment.onEvent?.(consumer, page);
    const event = { MillisBehindLatest: page.millisBehindLatest, Records: recordList(page) };
    if (fault?.omitNextPosition) return yield event;
    yield {
      ChildShards: page.isLast ? childShards(stream, page.shard) : undefined,
      ContinuationSequenceNumber: continuation,
      ...event,
    };
  }
}
