import { types } from "node:util";
import { CLIENT_HINTS } from "../../../common/src/client/connection.ts";
import { runtimeOf } from "../../../common/src/node-runtime.ts";
import {
  type Check,
  type Checks,
  checkOptions,
  either,
  matching,
  members,
  numberIn,
  required,
  text,
} from "../../../common/src/options.ts";
import type { Origin } from "../group/entries.ts";
import { latestGeneration } from "../group/lineage.ts";
import { originAfter, resolveStart, type StartTerms } from "../group/origin.ts";
import { GROUP_CHECKS, type GroupOptions, type StartingPoint, startingPoint } from "../options.ts";
import type { Stream } from "../reading/stream.ts";
import { retrying } from "../support/retry.ts";
import { lookUp } from "./backlog.ts";
import { confirmWrite } from "./confirm-write.ts";
import { requireOrigin } from "./standing.ts";
import { groupStoreOn, withStream } from "./with-stream.ts";

/** An age counts back from the clock of Kinesis. A sequence number is the first record to deliver. */
export type RewindTarget =
  StartingPoint | { readonly ageMs: number } | { readonly sequenceNumber: string };

export interface RewindOptions extends GroupOptions {
  readonly to: RewindTarget;
  /** Moves only this shard. A sequence number needs it, unless the stream has just one. */
  readonly shardId?: string | undefined;
}

/** A caller's `new Date()` may be this far ahead of Kinesis, and still mean now. */
const CLOCK_TOLERANCE_MS = 5_000;

function objectWith(name: string, check: Check): Check {
  const object = members({ [name]: required(check) });
  const accepts = (value: unknown): boolean => object.accepts(value) && name in (value as object);
  return { ...object, expected: `{ ${name} }`, accepts };
}

export const REWIND_CHECKS: Checks<RewindOptions> = {
  ...GROUP_CHECKS,
  to: required(
    either(
      startingPoint,
      objectWith("ageMs", numberIn(0)),
      objectWith("sequenceNumber", matching("a string of digits", /^\d+$/)),
    ),
  ),
  shardId: text,
};

/** Moves the group, back or forward, in one write. Running workers drain and then follow. */
export async function rewindGroup(options: RewindOptions): Promise<void> {
  const hints = { ...CLIENT_HINTS, dryRun: "Call previewRewind for a dry run." };
  checkOptions("rewindGroup", options, REWIND_CHECKS, { hints });
  const askedAtMs = runtimeOf(options).monotonicMs();
  await withStream(options, async (stream) => {
    const store = groupStoreOn(stream, options);
    // A write is refused only when someone else's has been made, so this cannot go on for long.
    for (let isMoved = false; !isMoved; ) {
      const { version, state } = await requireOrigin(stream, store, options.group);
      const origin = await rewound(stream, state, options, askedAtMs);
      isMoved = await retrying(stream, () =>
        confirmWrite(origin, store.putOrigin(version, origin), () => store.readOrigin()),
      );
    }
  });
}

/** The origin that the rewind would write in place of this one. */
export async function rewound(
  stream: Stream,
  origin: Origin,
  options: RewindOptions,
  askedAtMs: number,
): Promise<Origin> {
  const shardId = shardToMove(stream, options);
  const start = await startAt(stream, options.to, shardId, askedAtMs);
  if (shardId === undefined) return originAfter(origin, stream, start);
  if (origin.streamCreatedAtMs !== stream.createdAtMs) {
    throw new Error(
      "The stream was re-created since the group last ran, so rewind all its shards.",
    );
  }
  const last = start.startAfter?.[shardId];
  const own = {
    ...start,
    startAfter: last === undefined ? undefined : { [shardId]: last },
    generation: latestGeneration(origin) + 1,
  };
  return { ...origin, shardStarts: { ...origin.shardStarts, [shardId]: own } };
}

function shardToMove(stream: Stream, { to, shardId }: RewindOptions): string | undefined {
  if (shardId !== undefined) {
    if (!stream.shards.has(shardId)) throw new Error(`${stream.arn} has no shard "${shardId}".`);
    return shardId;
  }
  if (typeof to === "string" || !("sequenceNumber" in to)) return undefined;
  if (stream.shards.size === 1) return stream.newestShardId;
  throw new Error("A sequence number is a place in one shard, so name the shard.");
}

async function startAt(
  stream: Stream,
  to: RewindTarget,
  shardId: string | undefined,
  askedAtMs: number,
): Promise<StartTerms> {
  if (typeof to === "string") return retrying(stream, () => resolveStart(stream, to, askedAtMs));
  if ("sequenceNumber" in to) return startAtRecord(stream, shardId as string, to.sequenceNumber);
  const nowMs = stream.clock.reachedMs();
  const atMs = types.isDate(to) ? to.getTime() : Math.max(nowMs - to.ageMs, 0);
  if (atMs > nowMs + CLOCK_TOLERANCE_MS) {
    const [at, now] = [atMs, nowMs].map((ms) => new Date(ms).toISOString());
    throw new Error(`${at} is in the future: by the clock of Kinesis it is ${now}.`);
  }
  return resolveStart(stream, new Date(Math.min(atMs, nowMs)), askedAtMs);
}

async function startAtRecord(
  stream: Stream,
  shardId: string,
  sequenceNumber: string,
): Promise<StartTerms> {
  const record = await lookUp(stream, shardId, sequenceNumber);
  if (record === "foreign")
    throw new Error(`${sequenceNumber} is no sequence number of ${shardId}.`);
  if (!record) throw new Error(`${shardId} has no record ${sequenceNumber}. It may have expired.`);
  return { sequenceNumber, owedSinceMs: record.arrivalTimeMs, retentionMs: stream.retentionMs };
}
