import { asUserAgentToken, KCL } from "../../../../../common/src/user-agent.ts";
import { DEFAULT_ACCOUNT_ID } from "../../../kernel/caller.ts";
import type { FunctionFigures } from "../../../kernel/function-figures.ts";
import { Consumer } from "../../../services/kinesis/readers/consumers/consumer.ts";
import { Queue } from "../../../services/kinesis/readers/queues/queue.ts";
import type { Shard } from "../../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../../services/kinesis/streams/stream.ts";
import type { Internals } from "../../internals.ts";
import type { Reader } from "../messages.ts";
import { backlogsOf, type Places } from "./places.ts";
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
  const seen = [...fanOutPlaces(stream, shards), ...pollingPlaces(stream, shards)];
  const placed = [...checkpointed, ...seen.filter((each) => !listed.has(each.name))];

  const worstMs = new Map<Shard, number>();
  const byPlace = placed.map((places): Reader => {
    const backlogs = backlogsOf(places, shards);
    let unread = 0;
    let lagMs = 0;
    for (const [shard, { records, ageMs }] of backlogs) {
      unread += records;
      lagMs = Math.max(lagMs, ageMs);
      worstMs.set(shard, Math.max(worstMs.get(shard) ?? 0, ageMs));
    }
    const { kind, name } = places;
    if (backlogs.size === 0) return { kind, name, note: "has not read" };
    const { open } = stream.shards;
    const covered = open.filter((shard) => backlogs.has(shard)).length;
    const share = covered < open.length ? `${covered} of ${open.length} shards` : undefined;
    return { kind, name, note: places.note ?? share, unread, lagMs };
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

function fanOutPlaces(stream: Stream, shards: readonly Shard[]): Places[] {
  return stream.attached(Consumer).map(({ name, meter }) => {
    const read = shards.filter((shard) => meter.byShard.has(shard));
    const positions = new Map(
      read.map((shard) => [shard, meter.byShard.get(shard)?.position ?? 0]),
    );
    return { kind: "fan-out", name, positions };
  });
}

function queueReader(queue: Queue): Reader {
  const { backlog, inFlight, oldestAgeMs } = queue.figures();
  return { kind: "queue", name: queue.name, unread: backlog + inFlight, lagMs: oldestAgeMs };
}

function functionReader({ name, state, lagMs }: FunctionFigures): Reader {
  return { kind: "function", name, note: state === "running" ? undefined : state, lagMs };
}
