import { DEFAULT_ACCOUNT_ID } from "../../kernel/caller.ts";
import { meterOf, type ShardMeter } from "../../services/kinesis/metering/meters.ts";
import { Channel } from "../../services/kinesis/readers/channels/channel.ts";
import { Queue } from "../../services/kinesis/readers/queues/queue.ts";
import type { Shard } from "../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../services/kinesis/streams/stream.ts";
import type { Internals } from "../internals.ts";
import type {
  BrokerFacts,
  ChannelSummary,
  Frame,
  HotKey,
  QueueSummary,
  ShardLayout,
  StreamDetail,
  StreamSummary,
  Totals,
} from "./messages.ts";
import { readersOf } from "./readers/all.ts";
import type { Places } from "./readers/places.ts";

export interface Watched {
  readonly stream: Stream;
  readonly hotKeys: HotKey[];
  readonly checkpointed: readonly Places[];
}

/** Makes one page's frames, leaving out what that page has already been told. */
export class Frames {
  readonly #broker: Internals;
  #refusalsVersion: number | undefined;
  #layoutVersion: string | undefined;

  constructor(broker: Internals) {
    this.#broker = broker;
  }

  next(watched: Watched | undefined): Frame {
    const { catalogue, clock, environment, faults, requests } = this.#broker;
    const toldVersion = this.#refusalsVersion;
    this.#refusalsVersion = requests.refusals.version;
    if (watched === undefined) this.#layoutVersion = undefined;
    const faultIds = faults.ids();
    return {
      elapsedMs: environment.runtime.monotonicMs(),
      clock: { nowMs: clock.nowMs(), isFrozen: clock.isFrozen },
      broker: toldVersion === undefined ? factsOf(this.#broker) : undefined,
      faults: faults.list().map((fault, at) => ({ ...fault, id: faultIds[at] as number })),
      functions: this.#broker.functions(),
      refusals: toldVersion === this.#refusalsVersion ? undefined : requests.refusals.list(),
      streams: catalogue.streams().map(summaryOf),
      tables: this.#broker.dynamoDb.tables(),
      watched: watched && this.#detailOf(watched),
    };
  }

  #detailOf({ stream, hotKeys, checkpointed }: Watched): StreamDetail {
    const shards = stream.shards.listed();
    const meter = meterOf(stream);
    // A reshard raises the next index, and expiry lowers the count.
    const version = `${stream.serial}/${stream.state.nextShardIndex}/${shards.length}`;
    const isTold = version === this.#layoutVersion;
    this.#layoutVersion = version;
    return {
      serial: stream.serial,
      layout: isTold ? undefined : shards.map(layoutOf),
      totals: shards.map((shard) => totalsOfShard(meter.ofShard(shard))),
      ...readersOf(this.#broker, stream, shards, checkpointed),
      hotKeys,
      queues: stream.attached(Queue).map(summaryOfQueue),
      channel: stream.attached(Channel).map(summaryOfChannel)[0],
    };
  }
}

function factsOf({ environment, region, services }: Internals): BrokerFacts {
  return {
    accountId: DEFAULT_ACCOUNT_ID,
    region,
    throttles: environment.behaviour.throttle,
    services: services.modules.map(({ name, title, operationNames }) => ({
      name,
      title,
      operations: operationNames.toSorted(),
    })),
  };
}

function summaryOf(stream: Stream): StreamSummary {
  const { serial, arn, name, state, shards } = stream;
  const { metrics, throttledBytes } = meterOf(stream);
  return {
    serial,
    arn,
    name,
    accountId: state.accountId,
    region: state.region,
    status: state.status,
    isOnDemand: state.mode === "ON_DEMAND",
    needsKeys: state.distribution !== "AUTO",
    retentionHours: state.retentionHours,
    openShards: shards.open.length,
    totals: [
      metrics.total("IncomingRecords"),
      metrics.total("IncomingBytes"),
      metrics.total("WriteProvisionedThroughputExceeded"),
      throttledBytes,
      metrics.total("GetRecords.Success"),
      metrics.total("GetRecords.Bytes"),
      metrics.total("ReadProvisionedThroughputExceeded"),
    ],
  };
}

function summaryOfQueue(queue: Queue): QueueSummary {
  return { name: queue.name, status: queue.state.status, ...queue.figures() };
}

function summaryOfChannel(channel: Channel): ChannelSummary {
  const { name, status, output, freshnessSec } = channel.state;
  return { name, status, bucketArn: output.bucketArn, freshnessSec, ...channel.figures() };
}

function layoutOf({ state, isOpen }: Shard): ShardLayout {
  const { index, startingHashKey, endingHashKey, parents } = state;
  return { index, startingHashKey, endingHashKey, parents, isOpen };
}

function totalsOfShard(meter: ShardMeter): Totals {
  return [
    meter.incomingRecords,
    meter.incomingBytes,
    meter.throttledRecords,
    meter.throttledBytes,
    meter.reads,
    meter.readBytes,
    meter.throttledReads,
  ];
}
