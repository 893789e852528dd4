import {
  GET_RECORDS_MAX_BYTES,
  SHARD_READ_BYTES_PER_SECOND,
} from "../../../../common/src/limits.ts";
import { seededRandom } from "../../../../common/src/random.ts";
import { READ_DEBT_GRACE_MS, ShardReadLimit } from "../../../../common/src/shard-read-limit.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import { pollAgainInMs } from "../workload/schedule.ts";
import type { Readers } from "../workload/workload.ts";
import { callLoadOf, exceeds } from "./demand.ts";

/** Pollers that have found a way round each other drift, so a trial lasts only this many polls. */
const POLLS_PER_TRIAL = 30;
/** In all the trials of one load. */
const CALLS = 6_000;
/** Each load that is tried is this much higher than the last. */
const LOAD_STEP = 1.04;

/** What a shard's pollers meet. */
export interface Polls {
  /** The share of their calls. */
  readonly refused: number;
  /** The longest that a record waits. */
  readonly lagMs: number;
}

/** Up to this load on the byte limit, all the others' pages together hold off no poller. */
export function harmlessLoadOf({ count, pollMs, fanOut }: Readers): number {
  if (fanOut || count < 2) return 1;
  return Math.min(1, (READ_DEBT_GRACE_MS * count) / (count - 1) / pollMs);
}

/**
 * A large page holds off a shard's other pollers, who then find larger pages still. So calls are
 * refused well within the limits. This finds out how many, by trying pollers on the broker's limit.
 */
export class Collisions {
  readonly #readers: Readers;
  readonly #harmlessLoad: number;
  readonly #byLevel: Polls[] = [];

  /** Undefined for readers that cannot get in the way of each other, or of themselves. */
  static among(readers: Readers): Collisions | undefined {
    const mayCollide = (readers.count > 1 && !readers.fanOut) || exceeds(callLoadOf(readers));
    return mayCollide ? new Collisions(readers) : undefined;
  }

  private constructor(readers: Readers) {
    this.#readers = readers;
    this.#harmlessLoad = harmlessLoadOf(readers);
    if (!exceeds(callLoadOf(readers))) this.#byLevel[0] = { refused: 0, lagMs: readers.pollMs };
  }

  /** `readLoad` is of the limit on bytes. Above 1 the readers fall behind, and it counts as 1. */
  at(readLoad: number): Polls {
    const ratio = Math.min(1, readLoad) / this.#harmlessLoad;
    const level = exceeds(ratio) ? Math.ceil(Math.log(ratio) / Math.log(LOAD_STEP)) : 0;
    while (this.#byLevel.length <= level) this.#addLevel();
    return this.#byLevel[level] as Polls;
  }

  /** Chance must not make a higher load look better than a lower one. */
  #addLevel(): void {
    const tried = this.#tryOut(Math.min(1, this.#harmlessLoad * LOAD_STEP ** this.#byLevel.length));
    const lower = this.#byLevel.at(-1) ?? tried;
    this.#byLevel.push({
      refused: Math.max(tried.refused, lower.refused),
      lagMs: Math.max(tried.lagMs, lower.lagMs),
    });
  }

  /** They poll as those of `load` do. */
  #tryOut(readLoad: number): Polls {
    const { count, pollMs } = this.#readers;
    const bytesPerMs = (readLoad * SHARD_READ_BYTES_PER_SECOND) / SECOND_MS / count;
    const random = seededRandom(0);
    let [calls, refused, lagMs] = [0, 0, pollMs * Math.max(1, callLoadOf(this.#readers))];
    while (calls < CALLS) {
      const limit = new ShardReadLimit();
      const pollers = Array.from({ length: count }, () => ({
        atMs: Math.floor(random() * pollMs),
        readUpToMs: 0,
      }));
      for (let call = 0; call < Math.min(CALLS, count * POLLS_PER_TRIAL); call++, calls++) {
        const poller = pollers.reduce((first, each) => (each.atMs < first.atMs ? each : first));
        const unreadMs = poller.atMs - poller.readUpToMs;
        lagMs = Math.max(lagMs, unreadMs);
        if (limit.admit(poller.atMs)) {
          const readMs = Math.min(unreadMs, GET_RECORDS_MAX_BYTES / bytesPerMs);
          limit.charge(readMs * bytesPerMs, poller.atMs);
          poller.readUpToMs += readMs;
          poller.atMs += pollMs;
        } else {
          refused++;
          poller.atMs += Math.ceil(pollAgainInMs(pollMs, random));
        }
      }
    }
    return { refused: refused / calls, lagMs };
  }
}
