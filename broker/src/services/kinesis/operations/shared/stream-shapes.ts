import { formatShardId } from "../../../../../../common/src/shard-id.ts";
import { epochSeconds, SECOND_MS } from "../../../../../../common/src/time.ts";
import type { Output } from "../../../../wire/schema/output.ts";
import { closingSecond } from "../../streams/shards/resharding.ts";
import type { Shard } from "../../streams/shards/shard.ts";
import type { Stream } from "../../streams/stream.ts";

/** AWS reports creation times in whole seconds. */
export function creationTimestamp(epochMs: number): Date {
  return new Date(epochSeconds(epochMs) * SECOND_MS);
}

export function streamIdentity({ arn, state }: Stream): Output {
  return { StreamARN: arn, StreamCreationTimestamp: creationTimestamp(state.createdAtMs) };
}

export function streamSummary(stream: Stream): Output {
  const { name, state } = stream;
  return {
    ...streamIdentity(stream),
    StreamModeDetails: { StreamMode: state.mode },
    StreamName: name,
    StreamStatus: state.status,
  };
}

export function streamDetails(stream: Stream): Output {
  const { keyId, shardMetrics, retentionHours } = stream.state;
  return {
    EncryptionType: keyId === null ? "NONE" : "KMS",
    EnhancedMonitoring: [{ ShardLevelMetrics: shardMetrics }],
    KeyId: keyId ?? undefined,
    RetentionPeriodHours: retentionHours,
    ...streamSummary(stream),
  };
}

/** Replies to writes name the encryption type only if there is one. */
export function encryptionOf({ state }: Stream): "KMS" | undefined {
  return state.keyId === null ? undefined : "KMS";
}

export function warmThroughputOf({ state }: Stream): Output | undefined {
  const target = state.change?.settings?.warmMiBps ?? state.warmMiBps;
  if (target === null) return undefined;
  return { CurrentMiBps: state.warmMiBps ?? 0, TargetMiBps: target };
}

export function shardDescription(shard: Shard): Output {
  const { state, sequenceNumbers } = shard;
  const [parent, adjacentParent] = state.parents.map(formatShardId);
  const closedSec = state.closed && closingSecond(state, state.closed.atMs);
  return {
    AdjacentParentShardId: adjacentParent,
    HashKeyRange: hashKeyRange(shard),
    ParentShardId: parent,
    SequenceNumberRange: {
      EndingSequenceNumber: closedSec === undefined ? undefined : sequenceNumbers.ending(closedSec),
      StartingSequenceNumber: sequenceNumbers.starting(),
    },
    ShardId: shard.id,
  };
}

export function childShards({ shards }: Stream, parent: Shard): Output[] {
  return shards.childrenOf(parent).map((child) => ({
    HashKeyRange: hashKeyRange(child),
    ParentShards: child.state.parents.map(formatShardId),
    ShardId: child.id,
  }));
}

function hashKeyRange({ state }: Shard): Output {
  return { EndingHashKey: state.endingHashKey, StartingHashKey: state.startingHashKey };
}
