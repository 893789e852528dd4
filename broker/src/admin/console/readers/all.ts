import { asUserAgentToken, KCL } from "../../../../../common/src/user-agent.ts";
import { DEFAULT_ACCOUNT_ID } from "../../../kernel/caller.ts";
import type { FunctionFigures } from "../../../kernel/function-figures.ts";
import { lagsOf, totalLag } from "../../../services/kinesis/metering/lag.ts";
import { meterOf } from "../../../services/kinesis/metering/meters.ts";
import { Consumer } from "../../../services/kinesis/readers/consumers/consumer.ts";
import { Queue } from "../../../services/kinesis/readers/queues/queue.ts";
import type { Shard } from "../../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../../services/kinesis/streams/stream.ts";
import type { Internals } from "../../internals.ts";
import type { Reader } from "../messages.ts";
import type { Places } from "./places.ts";
import { pollingPlaces } from "./polling.ts";

export interface Readers {
  /** One for each application. */
  readonly readers: Reader[];
  /** For each shard, the longest lag of those that read it by position, or null if none does. */
  readonly lagsMs: (number | null)[];
}

export function readersOf(
  broker: Internals,
  stream: Stream,
  shards: readonly Shard[],
  checkpointed: readonly Places[],
): Readers {
  const { accountId, region, name } = stream.state;
  const isHome = accountId === DEFAULT_ACCOUNT_ID && region === broker.region;
  const functions = broker.functions().filter((each) => isHome && each.stream === name);

  // A checkpoint says more than a read does, so an application that has one is listed by that alone.
  const listed = new Set(
    [
      ...checkpointed.flatMap((each) => (each.kind === "KCL" ? [each.name, KCL] : each.name)),
      ...functions.map(({ group }) => group),
    ].map(asUserAgentToken),
  );
  const seen = [...stream.attached(Consumer).map(fanOutPlaces), ...pollingPlaces(stream, shards)];
  const placed = [...checkpointed, ...seen.filter((each) => !listed.has(each.name))];

  const worstMs = new Map<Shard, number>();
  const byPlace = placed.map(({ kind, name, note, positions, withDescendants }): Reader => {
    const lags = lagsOf(positions, shards, { withDescendants });
    const total = totalLag(lags);
    if (total === undefined) return { kind, name, note: "has not read" };
    for (const [shard, { ageMs }] of lags)
      worstMs.set(shard, Math.max(worstMs.get(shard) ?? 0, ageMs));
    const { open } = stream.shards;
    const covered = open.filter((shard) => lags.has(shard)).length;
    const share = covered < open.length ? `${covered} of ${open.length} shards` : undefined;
    return { kind, name, note: note ?? share, unread: total.records, lagMs: total.ageMs };
  });
  return {
    readers: [
      ...byPlace,
      ...stream.attached(Queue).map(queueReader),
      ...functions.map(functionReader),
    ],
    lagsMs: shards.map((shard) => worstMs.get(shard) ?? null),
  };
}

function fanOutPlaces(consumer: Consumer): Places {
  const { positions } = meterOf(consumer.stream).ofConsumer(consumer);
  return { kind: "fan-out", name: consumer.name, positions };
}

function queueReader(queue: Queue): Reader {
  const { backlog, inFlight, oldestAgeMs } = queue.figures();
  return { kind: "queue", name: queue.name, unread: backlog + inFlight, lagMs: oldestAgeMs };
}

function functionReader({ name, state, lagMs }: FunctionFigures): Reader {
  return { kind: "function", name, note: state === "running" ? undefined : state, lagMs };
}
