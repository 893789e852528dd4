import type { Output } from "../../../../../wire/schema/output.ts";
import type { Channel } from "../../../readers/channels/channel.ts";
import type { Destination } from "../../../readers/channels/state.ts";
import { creationTimestamp, streamIdentity } from "../../shared/stream-shapes.ts";

export function channelSummary(channel: Channel): Output {
  return {
    ...identity(channel),
    ChannelDestinationType: "S3",
    Streams: [streamIdentity(channel.stream)],
  };
}

export function channelDescription(channel: Channel): Output {
  const { roleArn, format, freshnessSec, output, deadLetters, keyId, logging } = channel.state;
  return {
    ...identity(channel),
    EncryptionConfiguration:
      keyId === undefined ? undefined : { EncryptionType: "KMS", KeyId: keyId },
    LoggingConfiguration: {
      CloudWatchLogs: {
        Enabled: logging.isEnabled,
        LogGroupName: logging.groupName,
        LogStreamName: logging.streamName,
      },
    },
    S3DestinationConfiguration: {
      DataFreshnessInSeconds: freshnessSec,
      DeadLetterQueueS3Configuration: {
        ...bucket(deadLetters),
        ErrorOutputPrefix: deadLetters.prefix,
      },
      StorageConfiguration: {
        ...bucket(output),
        CompressionType: output.compression,
        OutputKeyTemplate: output.keyTemplate,
        StorageClass: output.storageClass,
      },
    },
    ServiceExecutionRoleARN: roleArn,
    StreamConfigurationList: [
      { ...streamIdentity(channel.stream), RecordConfiguration: { RecordFormatType: format } },
    ],
  };
}

function identity({ arn, id, name, state }: Channel): Output {
  return {
    ChannelARN: arn,
    ChannelCreationTimestamp: creationTimestamp(state.createdAtMs),
    ChannelId: id,
    ChannelName: name,
    ChannelStatus: state.status,
  };
}

function bucket({ bucketArn, expectedOwner }: Destination): Output {
  return { BucketARN: bucketArn, ExpectedBucketOwner: expectedOwner };
}
