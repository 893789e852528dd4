import {
  GET_RECORDS_MAX_BYTES,
  GET_RECORDS_MAX_RECORDS,
} from "../../../../../../common/src/limits.ts";
import { formatShardId } from "../../../../../../common/src/shard-id.ts";
import { dryRunSucceeded, invalidArgument, throughputExceeded } from "../../../../kernel/errors.ts";
import { required } from "../../../../wire/schema/containers.ts";
import { boolean, integer, string } from "../../../../wire/schema/scalars.ts";
import type { Scope } from "../../accounts/scope.ts";
import { addressOf } from "../../accounts/stream-lookup.ts";
import {
  checkNotExpired,
  issueIterator,
  parseIterator,
  type ShardIterator,
} from "../../streams/records/iterators.ts";
import { readPage, readRateExceeded, realisticEmptyPage } from "../../streams/records/reads.ts";
import type { Shard } from "../../streams/shards/shard.ts";
import { shardDoesNotExist } from "../../streams/shards/shard-set.ts";
import { type Stream, streamUnderAccount } from "../../streams/stream.ts";
import { defineOperation } from "../operation.ts";
import { streamArn, streamId } from "../shared/members.ts";
import { recordList } from "../shared/record-list.ts";
import { childShards } from "../shared/stream-shapes.ts";

export const getRecords = defineOperation({
  name: "GetRecords",
  input: {
    Limit: integer({ min: 1, max: GET_RECORDS_MAX_RECORDS }),
    ShardIterator: required(string({ min: 1, max: 512 })),
    DryRun: boolean(),
    StreamId: streamId,
    StreamARN: streamArn,
  },
  target({ ShardIterator }) {
    const { accountId, streamName, shardIndex } = parseIterator(ShardIterator);
    return { accountId, stream: streamName, shardIds: [formatShardId(shardIndex)] };
  },

  handle({ ShardIterator, Limit, DryRun, StreamARN }, call) {
    const { account, faults, usage } = call;
    const iterator = parseIterator(ShardIterator);
    if (StreamARN) addressOf(call, { StreamARN, StreamName: iterator.streamName });
    if (DryRun) throw dryRunSucceeded("GetRecords");
    const nowMs = account.environment.clock.nowMs();
    checkNotExpired(iterator, nowMs);
    const { stream, shard } = locate(call, iterator);
    usage.stream = stream;
    const { throttle } = shard;
    if (throttle?.reads.admit(nowMs) === false) {
      usage.refusedRead(shard, throttle.reads.limitHit(nowMs));
      throw throughputExceeded(readRateExceeded(shard));
    }

    const limits = {
      maxRecords: Limit ?? GET_RECORDS_MAX_RECORDS,
      maxBytes: GET_RECORDS_MAX_BYTES,
    };
    const page = realisticEmptyPage(shard, iterator) ?? readPage(shard, iterator.position, limits);
    throttle?.reads.charge(page.sizeBytes, nowMs);
    usage.page = page;
    usage.poller = {
      chain: iterator.chain,
      userAgent: call.userAgent,
      position: iterator.position,
      limit: limits.maxRecords,
    };
    const reply = { MillisBehindLatest: page.millisBehindLatest, Records: recordList(page) };
    if (faults.strikePage("GetRecords", stream, shard.id)) return reply;
    if (page.isLast) return { ChildShards: childShards(stream, shard), ...reply };
    const next = { position: page.nextPosition, reachedMs: page.reachedMs };
    return { NextShardIterator: issueIterator(shard, next, iterator.chain), ...reply };
  },
});

function locate(scope: Scope, iterator: ShardIterator): { stream: Stream; shard: Shard } {
  const { accountId, streamName, streamSerial, streamCreatedAtMs, shardIndex, position } = iterator;
  const owner = scope.catalogue.existingAccount({ accountId, region: scope.account.region });
  const stream = owner?.streams.get(streamName);
  const isSame = stream?.serial === streamSerial && stream.state.createdAtMs === streamCreatedAtMs;
  const shard = isSame ? stream.shards.get(shardIndex) : undefined;
  if (stream === undefined || shard === undefined) {
    throw shardDoesNotExist(shardIndex, streamUnderAccount(streamName, accountId));
  }
  if (position > shard.log.endPosition) throw invalidArgument("Invalid ShardIterator.");
  return { stream, shard };
}
