import type { Database } from "better-sqlite3";
import { createFormat1 } from "./create-format-1.ts";
import type { Upgrade } from "./upgrade.ts";
import { upgradeToFormat2 } from "./upgrade-to-format-2.ts";

/** Runs inside the one transaction that brings a store to the newest format. */
type Migration = (database: Database, upgrade: Upgrade) => void;

/**
 * Entry n takes a store from format version n to n + 1. A released entry never changes.
 * The newest format has these tables, besides DynamoDB's in tables/format.ts:
 *
 *   documents            the catalogue, as JSON by kind. The types are in each state.ts
 *   segments             the files that are part of the log
 *   log_starts           where a shard's log begins, once its oldest records have gone
 *   cursors, deliveries  each queue's place in each shard, and its unacknowledged records
 *   clock                the time, the number of commits and a checksum of the tables' definitions
 */
export const MIGRATIONS: readonly Migration[] = [createFormat1, upgradeToFormat2];
