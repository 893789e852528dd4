import type { Output } from "../../../../../wire/schema/output.ts";
import type { Queue } from "../../../readers/queues/queue.ts";
import { streamIdentity } from "../../shared/stream-shapes.ts";

export function queueSummary(queue: Queue): Output {
  return { ...queueDetails(queue), Streams: [streamIdentity(queue.stream)] };
}

function queueDetails({ arn, name, state }: Queue): Output {
  return {
    QueueARN: arn,
    QueueCreationTimestamp: new Date(state.createdAtMs),
    QueueName: name,
    QueueStatus: state.status,
  };
}

export function queueDescription(queue: Queue, status = queue.state.status): Output {
  const { start, sinceMs, settings, nextSettings = settings } = queue.state;
  const { visibilitySec, maxReceives } = nextSettings;
  const startMs = status === "CREATING" ? start.requestedMs : sinceMs;
  return {
    ...queueDetails(queue),
    QueueAttributes: {
      DeadLetterConfiguration:
        maxReceives === null
          ? { TargetType: "NONE" }
          : { MaxReceiveCount: maxReceives, TargetType: "BUILT_IN" },
      VisibilityTimeoutSeconds: visibilitySec,
    },
    QueueStatus: status,
    StreamConfigurationList: [
      {
        StartingPosition: {
          Timestamp: startMs === undefined ? undefined : new Date(startMs),
          Type: start.type,
        },
        StreamARN: queue.stream.arn,
      },
    ],
  };
}
