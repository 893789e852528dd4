import { isDeepStrictEqual, types } from "node:util";
import { sleep } from "../../../../common/src/backoff.ts";
import { CLIENT_HINTS } from "../../../../common/src/client/connection.ts";
import {
  type Checks,
  checkOptions,
  required,
  satisfying,
  wholeNumber,
} from "../../../../common/src/options.ts";
import { MINUTE_MS, SECOND_MS } from "../../../../common/src/time.ts";
import type { Gap } from "../../events.ts";
import { firstGeneration } from "../../group/origin.ts";
import { MAX_DURATION_MS } from "../../handling/handlers.ts";
import { GROUP_CHECKS, type GroupOptions } from "../../options.ts";
import type { Stream } from "../../reading/stream.ts";
import { allSettled } from "../../support/all-settled.ts";
import { checkpointOf, type ShardCheckpoint } from "../checkpoints.ts";
import { confirmWrite } from "../confirm-write.ts";
import { gapsOf } from "../gaps.ts";
import { groupStoreOn, withStream } from "../with-stream.ts";
import { A_LEASE_TABLE, type KclLeaseTable } from "./lease-table.ts";
import { type KclLeases, leasesOn } from "./leases.ts";
import { translate } from "./translate.ts";

export interface ImportOptions extends GroupOptions {
  readonly from: KclLeaseTable;
  /** How long the leases must stand still: a minute by default. */
  readonly watchMs?: number | undefined;
  /** For shards that KCL began at `LATEST` or `AT_TIMESTAMP` and never checkpointed. */
  readonly startAt?: Date | undefined;
}

export interface ImportedGroup {
  readonly shards: readonly (Pick<ShardCheckpoint, "shardId" | "state" | "checkpoint"> & {
    /** For a shard with no checkpoint, unless it starts at its oldest record. */
    readonly startAt: Date | undefined;
  })[];
  readonly gaps: readonly Gap[];
}

/**
 * The table does not say how often its workers renew, and a standby worker writes nothing until it
 * takes over, which at KCL's defaults can be 40 s after the owner has stopped.
 */
const DEFAULT_WATCH_MS = MINUTE_MS;

const IMPORT_CHECKS: Checks<ImportOptions> = {
  ...GROUP_CHECKS,
  from: required(A_LEASE_TABLE),
  watchMs: wholeNumber(1, MAX_DURATION_MS),
  startAt: satisfying("a valid Date", (at) => types.isDate(at) && !Number.isNaN(at.getTime())),
};

/** Makes a new group that goes on from where a stopped KCL application left off. */
export async function importGroup(options: ImportOptions): Promise<ImportedGroup> {
  checkOptions("importGroup", options, IMPORT_CHECKS, { hints: CLIENT_HINTS });
  const { group, from: table, watchMs = DEFAULT_WATCH_MS, startAt } = options;
  return withStream(options, async (stream) => {
    const store = groupStoreOn(stream, options);
    const taken = new Error(
      `The store already has a group named "${group}" on ${stream.arn}. Import under a new name, before any worker starts.`,
    );
    if (await store.readOrigin()) throw taken;
    if (startAt && startAt.getTime() > stream.clock.nowMs()) {
      throw new Error(
        `${startAt.toISOString()} is in the future, so KCL cannot have started then.`,
      );
    }
    const leftovers = await store.readLeases(stream.newestShardId);
    const kclLeases = await leasesOn(stream, table);
    const generation = firstGeneration(leftovers);
    const { standing, guesses } = await translate(stream, table, kclLeases, {
      generation,
      startAt,
    });
    const [timed] = [...guesses].find(([, position]) => position === "AT_TIMESTAMP") ?? [];
    if (timed && !startAt) {
      throw new Error(
        `KCL starts ${timed} at a time that is only in its configuration. Give it as startAt, or --start-at.`,
      );
    }
    await requireStill(stream, table, kclLeases, watchMs);

    // Leases count only under an origin of their generation, so the last write makes the whole import.
    if (await store.readOrigin()) throw taken;
    const written = await allSettled(
      Array.from(standing.leases, ([shardId, { state }]) => {
        const write = store.putLease(shardId, leftovers.get(shardId)?.version ?? 0, state);
        return confirmWrite(state, write, () => store.readLease(shardId));
      }),
    );
    if (written.includes(false)) throw taken;
    const { origin } = standing;
    if (!(await confirmWrite(origin, store.putOrigin(0, origin), () => store.readOrigin())))
      throw taken;

    const shards = Array.from(stream.shards.values(), (shard) => {
      const { shardId, state, checkpoint } = checkpointOf(shard, standing);
      const { startAtMs } = standing.placeIn(shard).start;
      return {
        shardId,
        state,
        checkpoint,
        startAt: startAtMs === undefined ? undefined : new Date(startAtMs),
      };
    });
    return { shards, gaps: await gapsOf(stream, standing) };
  });
}

/** A stopped worker leaves its name on its leases, so only watching tells it from a running one. */
async function requireStill(
  stream: Stream,
  table: KclLeaseTable,
  first: KclLeases,
  watchMs: number,
): Promise<void> {
  for (let watchedMs = 0; watchedMs < watchMs; ) {
    // Each look scans the table, and counters only rise, so the looks can thin out.
    const waitMs = Math.min(SECOND_MS + Math.floor(watchedMs / 4), watchMs - watchedMs);
    await sleep(stream.settings.runtime, waitMs);
    watchedMs += waitMs;
    if (isDeepStrictEqual(await leasesOn(stream, table), first)) continue;
    throw new Error(
      `KCL workers are still renewing their leases in ${table.name}. Stop them all, then import.`,
    );
  }
}
